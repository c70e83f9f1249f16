//! A table's column names, and the lookup of a column by name.

use std::collections::HashMap;
use std::fmt::{self, Display};

use crate::error::{Error, Result};
use crate::message;
use crate::message::Message;
use crate::record::Record;
use crate::text::{format_list, normalize_name, sanitize_text};
use crate::value::error::ParseError;

/// The Jaro-Winkler similarity above which a column is suggested for a misspelt name.
const MIN_SUGGESTION_SIMILARITY: f64 = 0.8;

/// A table's column names. An empty name marks a row index or a trailing separator.
#[derive(Clone, Debug)]
pub struct Header {
    names: Vec<String>,
    indices_by_normalized_name: HashMap<String, Vec<usize>>,
}

/// A cell's position and text, for messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellLocation {
    /// The line on which the row starts, counting from 1.
    pub line: u64,
    /// The column's index, counting from 0.
    pub column_index: usize,
    /// The column's name, [sanitised](sanitize_text).
    pub column_name: String,
    /// The cell's text, sanitised.
    pub text: String,
}

impl Header {
    /// A header with these `names`, in order.
    pub fn new(names: Vec<String>) -> Self {
        let mut indices_by_normalized_name = HashMap::<_, Vec<_>>::new();
        for (index, name) in names.iter().enumerate() {
            indices_by_normalized_name.entry(normalize_name(name)).or_default().push(index);
        }
        Self { names, indices_by_normalized_name }
    }

    /// The names, in order.
    pub fn get_names(&self) -> &[String] {
        &self.names
    }

    /// The index of the column called `name` or, if there is none, of the one whose name differs only
    /// in case, padding or quotes.
    ///
    /// # Errors
    /// Unless exactly one column matches.
    pub fn find_column(&self, name: &str) -> Result<usize> {
        let similar = self.indices_by_normalized_name.get(&normalize_name(name));
        let similar = similar.map_or(&[][..], Vec::as_slice);
        let exact: Vec<usize> =
            similar.iter().copied().filter(|&index| self.names[index] == name).take(2).collect();
        match if exact.is_empty() { similar } else { &exact } {
            [] => Err(create_unknown_column_error(name, &self.names)),
            &[index] => Ok(index),
            [first, second, ..] => {
                let [first, second] = [first + 1, second + 1];
                Err(message!("columns {first} and {second} are both called `{name}`; rename one")
                    .into())
            }
        }
    }

    /// The index of each of the `names`. Empty names are skipped.
    ///
    /// # Errors
    /// As [`find_column`](Self::find_column).
    pub fn find_columns(&self, names: &[String]) -> Result<Vec<usize>> {
        names.iter().filter(|name| !name.is_empty()).map(|name| self.find_column(name)).collect()
    }

    /// Checks that `record` has one cell for each column.
    ///
    /// # Errors
    /// If it has too few, or a further one that is not empty.
    pub fn check_cell_count(&self, record: &Record) -> Result<()> {
        if record.matches_columns(&self.names) {
            return Ok(());
        }
        let (line, found, expected) = (record.line, record.count_cells(), self.names.len());
        Err(message!(
            "line {line}: {found} cells under {expected} names; correct the line, or remove it"
        )
        .into())
    }

    /// A record from pairs of a column name and a cell. Columns that `row` omits are empty.
    ///
    /// # Errors
    /// If a name matches no column, or the same column as another name.
    pub fn create_record(&self, line: u64, row: &[(&str, &str)]) -> Result<Record> {
        let mut cells = vec![None; self.names.len()];
        for &(name, cell) in row {
            if cells[self.find_column(name)?].replace(cell).is_some() {
                return Err(message!("the row has two values for `{name}`; remove one").into());
            }
        }
        Ok(Record::from_cells(line, cells.into_iter().map(Option::unwrap_or_default)))
    }

    /// The location of the cell of `record` in column `column_index`.
    pub fn locate_cell(&self, record: &Record, column_index: usize) -> CellLocation {
        CellLocation {
            line: record.line,
            column_index,
            column_name: sanitize_text(self.names.get(column_index).map_or("", String::as_str)),
            text: sanitize_text(&String::from_utf8_lossy(record.get_cell(column_index))),
        }
    }
}

impl CellLocation {
    /// An error that states `problem` after the location, as in "is not a number".
    pub fn create_error(&self, problem: impl Into<Message>) -> Error {
        message!("{self} ", (problem)).into()
    }
}

impl Display for CellLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, column_index, column_name, text } = self;
        write!(f, "line {line}, column {} ({column_name}), `{text}`", column_index + 1)
    }
}

pub(crate) fn create_unknown_column_error(name: &str, names: &[String]) -> Error {
    let compute_similarity = |other: &&String| {
        strsim::jaro_winkler(&normalize_name(name), &normalize_name(&sanitize_text(other)))
    };
    let suggestion = (names.iter())
        .max_by(|first, second| compute_similarity(first).total_cmp(&compute_similarity(second)))
        .filter(|nearest| compute_similarity(nearest) > MIN_SUGGESTION_SIMILARITY);
    let advice = match (names, suggestion) {
        _ if names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) => {
            ParseError::describe_invalid_utf8()
        }
        ([only], _) if only.len() > name.len() + 1 && only.contains(name) => {
            message!("the header is all one name, so pass ", [separator])
        }
        (_, Some(nearest)) => message!("did you mean `", (sanitize_text(nearest)), "`?"),
        _ => message!("choose from ", (format_list(names.iter().filter(|name| !name.is_empty())))),
    };
    message!("there is no column `{name}`; ", (advice)).into()
}
