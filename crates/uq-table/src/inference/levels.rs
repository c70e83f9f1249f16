//! Parsing of one column of a training table, which collects a category's levels on the way.

use std::collections::HashMap;
use std::fmt::Display;

use crate::error::{Error, Result};
use crate::header::Header;
use crate::message;
use crate::record::Record;
use crate::schema::column::{Column, ColumnKind};
use crate::value::error::CellError;
use crate::value::parser::{Cell, ValueParser};
use crate::warning::Warning;

/// The maximum number of levels of a category or classes of a target.
pub const MAX_LEVELS: usize = 256;

/// With more distinct cells than this, a text column is an identifier or an error.
const MAX_CACHED_CELLS: usize = 4096;
/// A shorter column is judged as if it had this many values, so that two levels are never identifiers.
const MIN_IDENTIFIER_VALUE_COUNT: usize = 4;

/// Where the levels of a categorical column come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LevelSource {
    /// An existing schema. Any other level is an error.
    Schema,
    /// The rows.
    Rows,
    /// The rows, unless the column turns out to be an [identifier](ColumnParser::is_identifier).
    RowsUnlessIdentifier,
}

/// Parses one column of a training table, and collects its levels if it is categorical.
#[derive(Debug)]
pub struct ColumnParser {
    /// The column's index in the table.
    pub index: usize,
    /// The column, with the levels that have been collected.
    pub column: Column,
    /// The number of missing cells so far.
    pub missing_count: usize,
    level_source: LevelSource,
    value_count: usize,
    /// The value of each distinct cell of a categorical column.
    level_cache: HashMap<Vec<u8>, f64>,
}

impl ColumnParser {
    /// A parser of `column`, which is at `index` in the table.
    pub fn new(index: usize, column: Column, level_source: LevelSource) -> Self {
        let level_cache = HashMap::new();
        Self { index, column, missing_count: 0, level_source, value_count: 0, level_cache }
    }

    /// The column's [value](Column::parse_cell) in `record`, which is NaN if it is missing.
    ///
    /// # Errors
    /// If the cell is not of the column's type, or the column has too many levels.
    #[inline]
    pub fn parse_value(
        &mut self,
        record: &Record,
        parser: &mut ValueParser,
        header: &Header,
    ) -> Result<f64> {
        let cell = record.get_cell(self.index);
        let value = match self.column.kind {
            ColumnKind::Number if let Cell::Number(value) = parser.parse_number(cell) => value,
            ColumnKind::Category(_) if let Some(&value) = self.level_cache.get(cell) => value,
            _ => self.parse_uncached_value(record, parser, header)?,
        };
        self.missing_count += usize::from(value.is_nan());
        // Counting stops with the cache, so that `is_identifier` keeps its result.
        self.value_count += usize::from(!value.is_nan() && !self.is_cache_full());
        Ok(value)
    }

    fn is_cache_full(&self) -> bool {
        self.level_cache.len() > MAX_CACHED_CELLS
    }

    fn parse_uncached_value(
        &mut self,
        record: &Record,
        parser: &mut ValueParser,
        header: &Header,
    ) -> Result<f64> {
        // Only an identifier continues with a full cache, and its values are not used.
        if self.is_cache_full() {
            return Ok(0.0);
        }
        let cell = record.get_cell(self.index);
        let value = match &mut self.column.kind {
            ColumnKind::Category(levels) if self.level_source != LevelSource::Schema => (parser
                .parse_level(cell))
            .map(|level| level.map(|name| levels.insert_level(name) as f64))
            .map_err(CellError::Parse),
            _ => self.column.parse_cell(parser, cell),
        };
        let value = value
            .map_err(|error| header.locate_cell(record, self.index).create_error(error))?
            .unwrap_or(f64::NAN);
        if matches!(self.column.kind, ColumnKind::Category(_)) {
            self.level_cache.insert(cell.to_vec(), value);
            if self.is_cache_full() && !self.is_identifier() {
                let error = self.create_level_count_error("over 4,096");
                return Err(error.with_context(format_args!("line {}", record.line)));
            }
        }
        Ok(value)
    }

    fn create_level_count_error(&self, count: impl Display) -> Error {
        let name = &self.column.name;
        message!(
            "`{name}` has {count} different values, and a category or a class may have {MAX_LEVELS}; ",
            "use it another way, or not at all"
        )
        .into()
    }

    /// Whether the column was inferred to be an input, but has over half as many levels as values, as
    /// names or comments do.
    pub fn is_identifier(&self) -> bool {
        let value_count = self.value_count.max(MIN_IDENTIFIER_VALUE_COUNT);
        self.level_source == LevelSource::RowsUnlessIdentifier
            && self.column.get_levels().is_some_and(|levels| 2 * levels.len() > value_count)
    }

    /// Removes the collected levels that have no rows in `row_counts`, and sorts the others, numbers
    /// first, so that their order does not depend on the rows' order. Returns the new index of each old
    /// level, or an empty vector if the column has no collected levels.
    ///
    /// # Errors
    /// If over [`MAX_LEVELS`] remain.
    pub fn sort_levels(
        &mut self,
        row_counts: &[usize],
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<f64>> {
        let Some(names) = self.column.get_levels() else { return Ok(Vec::new()) };
        if self.level_source == LevelSource::Schema {
            return Ok(Vec::new());
        }
        let mut used: Vec<usize> =
            (0..names.len().min(row_counts.len())).filter(|&level| row_counts[level] > 0).collect();
        if used.len() > MAX_LEVELS {
            return Err(self.create_level_count_error(used.len()));
        }

        let select_names = |predicate: &dyn Fn(usize) -> bool| {
            let selected = used.iter().filter(|&&level| predicate(level));
            Some(selected.map(|&level| names[level].clone()).collect::<Vec<_>>())
                .filter(|names| !names.is_empty())
        };
        let has_case_variant = |level: usize| {
            let lowercase = names[level].to_lowercase();
            used.iter().any(|&other| other != level && names[other].to_lowercase() == lowercase)
        };
        let column = &self.column.name;
        if let Some(levels) = select_names(&|level| row_counts[level] == 1) {
            warnings.push(Warning::SingletonLevels { column: column.clone(), levels });
        }
        if let Some(levels) = select_names(&has_case_variant) {
            warnings.push(Warning::CaseVariantLevels { column: column.clone(), levels });
        }

        let parse_number = |level: usize| names[level].parse().unwrap_or(f64::INFINITY);
        used.sort_by(|&first, &second| {
            (parse_number(first).total_cmp(&parse_number(second)))
                .then(names[first].cmp(&names[second]))
        });
        let mut new_indices = vec![0.0; names.len()];
        for (new_index, &level) in used.iter().enumerate() {
            new_indices[level] = new_index as f64;
        }
        self.column.kind = ColumnKind::Category(used.iter().map(|&level| &names[level]).collect());
        Ok(new_indices)
    }
}
