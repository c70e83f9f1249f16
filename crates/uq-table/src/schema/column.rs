//! The type of one column, and the value of its cells.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::value::error::{CellError, ParseError};
use crate::value::parser::{Cell, ValueParser};

/// The unit of a [`ColumnKind::Date`] input, in seconds.
pub const SECONDS_PER_DAY: f64 = 86_400.0;

/// The type of a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnKind {
    /// A number.
    Number,
    /// A date or a time, whose value is in days since 1970.
    Date,
    /// A categorical variable, whose value is the index of its level.
    Category(Levels),
}

/// The levels of a categorical variable, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Levels {
    names: Vec<String>,
    indices: HashMap<String, usize>,
}

impl Levels {
    /// The levels, in order.
    pub fn get_names(&self) -> &[String] {
        &self.names
    }

    /// Returns the index of a level, which is appended if it is new.
    pub(crate) fn insert_level(&mut self, name: String) -> usize {
        *self.indices.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() - 1
        })
    }
}

impl From<Vec<String>> for Levels {
    fn from(names: Vec<String>) -> Self {
        Self { indices: names.iter().cloned().zip(0..).collect(), names }
    }
}

impl<T: Into<String>> FromIterator<T> for Levels {
    fn from_iter<I: IntoIterator<Item = T>>(names: I) -> Self {
        names.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}

impl From<Levels> for Vec<String> {
    fn from(levels: Levels) -> Self {
        levels.names
    }
}

/// A column that a model reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Column {
    /// Its name in the header.
    pub name: String,
    /// Its type.
    pub kind: ColumnKind,
    /// The minimum and maximum in the training rows, for a number or a date that is an input.
    #[serde(deserialize_with = "Option::deserialize")]
    pub training_range: Option<[f64; 2]>,
}

impl Column {
    /// A column with no training range.
    pub fn new(name: impl Into<String>, kind: ColumnKind) -> Self {
        Self { name: name.into(), kind, training_range: None }
    }

    /// The levels, if the column is categorical.
    pub fn get_levels(&self) -> Option<&[String]> {
        match &self.kind {
            ColumnKind::Category(levels) => Some(&levels.names),
            _ => None,
        }
    }

    /// The value of a cell, as its [`ColumnKind`] defines it, or `None` if it is missing.
    ///
    /// # Errors
    /// If the cell is not of the column's type, or is not one of its levels.
    #[inline]
    pub fn parse_cell(
        &self,
        parser: &mut ValueParser,
        cell: &[u8],
    ) -> Result<Option<f64>, CellError> {
        if let ColumnKind::Category(Levels { names, indices }) = &self.kind {
            let Some(level) = parser.parse_level(cell)? else { return Ok(None) };
            return match indices.get(&level) {
                Some(&index) => Ok(Some(index as f64)),
                None => Err(CellError::UnseenLevel { levels: names.clone() }),
            };
        }
        match (parser.parse_number(cell), &self.kind) {
            (Cell::Missing, _) => Ok(None),
            (_, ColumnKind::Date) => Ok(Some(parser.parse_date(cell)? / SECONDS_PER_DAY)),
            (Cell::Number(value), _) => Ok(Some(value)),
            (Cell::Invalid(error), _) => Err(error.into()),
            (Cell::Text, _) => Err(ParseError::NotANumber.into()),
        }
    }

    /// Extends the training range to include `[minimum, maximum]`.
    pub fn extend_range(&mut self, [minimum, maximum]: [f64; 2]) {
        let [lower, upper] = self.training_range.unwrap_or([minimum, maximum]);
        self.training_range = Some([lower.min(minimum), upper.max(maximum)]);
    }
}
