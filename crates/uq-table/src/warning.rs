//! Conditions in a table that do not stop a run.

use crate::message;
use crate::message::Message;
use crate::text::{format_list, sanitize_text};

/// A condition in a table that does not stop a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// Each row has one more cell than the header, which is read as R's row name.
    RowNames,
    /// The last row holds totals, and is skipped.
    TotalsRow {
        /// Its line.
        line: u64,
    },
    /// A repeated extreme value looks like a sentinel for a missing value.
    SuspectedMissingCode {
        /// The table's name.
        source_name: String,
        /// The first column that has one.
        column: String,
        /// The value.
        code: f64,
    },
    /// Some levels of a category occur in only one row.
    SingletonLevels {
        /// The category's column.
        column: String,
        /// The levels.
        levels: Vec<String>,
    },
    /// Some levels of a category differ only in case.
    CaseVariantLevels {
        /// The category's column.
        column: String,
        /// The levels.
        levels: Vec<String>,
    },
}

impl Warning {
    /// Whether it only reports how the table was read, and suggests no change.
    pub fn is_informational(&self) -> bool {
        matches!(self, Self::RowNames | Self::TotalsRow { .. })
    }

    /// The text.
    pub fn to_message(&self) -> Message {
        match self {
            Self::RowNames => message!(
                "the first cell of each row has no name above it, and is taken as R's row name"
            ),
            Self::TotalsRow { line } => message!("line {line} holds totals, and is skipped"),
            Self::SuspectedMissingCode { source_name, column, code } => {
                let column = sanitize_text(column);
                message!(
                    "{source_name}: `{column}` often has {code}, far from its other values; ",
                    "if that means missing, pass ",
                    [missing = code]
                )
            }
            Self::SingletonLevels { column, levels } => {
                let levels = format_list(levels);
                message!("in `{column}`, just one row has {levels}; check the spelling")
            }
            Self::CaseVariantLevels { column, levels } => {
                let levels = format_list(levels);
                message!("in `{column}`, {levels} differ only in case; check the spelling")
            }
        }
    }
}
