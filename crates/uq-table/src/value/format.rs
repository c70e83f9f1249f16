//! How a table writes its values.

use serde::{Deserialize, Serialize};

/// The character between the integer and fractional parts of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// How a table writes its values. It is saved with a model, and is the default for later tables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValueFormat {
    /// Values that mean missing, besides an empty cell, `NA`, `N/A`, `NaN`, `null` and `none`.
    pub missing: Vec<String>,
    /// By default, the mark of the first number in which it is unambiguous.
    #[serde(deserialize_with = "Option::deserialize")]
    pub decimal: Option<DecimalMark>,
    /// A `strftime` format for dates. By default, any unambiguous common form is read.
    #[serde(deserialize_with = "Option::deserialize")]
    pub time_format: Option<String>,
}

impl ValueFormat {
    /// This format, with its unset fields taken from `defaults` and the missing values of both.
    #[must_use]
    pub fn apply_defaults(&self, defaults: &Self) -> Self {
        let added = self.missing.iter().filter(|value| !defaults.missing.contains(value));
        Self {
            missing: defaults.missing.iter().chain(added).cloned().collect(),
            decimal: self.decimal.or(defaults.decimal),
            time_format: self.time_format.clone().or_else(|| defaults.time_format.clone()),
        }
    }
}
