//! Why a cell has no usable value.

use crate::message;
use crate::message::Message;
use crate::text::format_list;

/// Why a cell's text cannot be parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParseError {
    /// The column is numeric, and the cell is text.
    NotANumber,
    /// The number is infinite, or beyond ±1e100.
    OutOfRange,
    /// `1,234` could have a decimal comma or a thousands separator.
    AmbiguousDecimalMark,
    /// The decimal mark differs from that of earlier cells.
    InconsistentDecimalMark,
    /// The thousands separator and the decimal mark are swapped, compared with earlier cells.
    InconsistentGrouping,
    /// The date is in none of the forms that are recognised.
    UnknownDateFormat,
    /// `01/02/2024` could have the day or the month first.
    AmbiguousDateOrder,
    /// The order of day and month differs from that of earlier cells.
    InconsistentDateOrder,
    /// The date does not match [`time_format`](crate::ValueFormat::time_format).
    TimeFormatMismatch,
    /// The bytes are not UTF-8.
    InvalidUtf8,
}

/// Why a cell is not a value of its column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CellError {
    /// The text cannot be parsed.
    Parse(ParseError),
    /// The text is not one of the category's levels.
    UnseenLevel {
        /// The levels that the category has.
        levels: Vec<String>,
    },
}

impl ParseError {
    pub(crate) fn describe_invalid_utf8() -> Message {
        message!("the text is not UTF-8; pass its ", [encoding], ", such as windows-1252")
    }
}

/// The predicate of a sentence whose subject is the cell.
impl From<ParseError> for Message {
    fn from(error: ParseError) -> Self {
        match error {
            ParseError::NotANumber => {
                message!("is not a number; correct it, or name it in ", [missing])
            }
            ParseError::OutOfRange => message!("is not a finite number within ±1e100"),
            ParseError::AmbiguousDecimalMark => {
                message!("may have a decimal comma or a thousands separator; pass ", [decimal])
            }
            ParseError::InconsistentDecimalMark => message!(
                "has a different decimal mark from the rest, or a thousands separator; ",
                "correct it, or pass ",
                [decimal]
            ),
            ParseError::InconsistentGrouping => {
                message!("has its marks in another order than the rest; correct it")
            }
            ParseError::UnknownDateFormat => message!(
                "is not a date in a known form, such as 2024-03-10T18:00; pass ",
                [time_format]
            ),
            ParseError::AmbiguousDateOrder => message!(
                "may have the day or the month first; pass ",
                [time_format],
                ", such as '%d/%m/%Y %H:%M'"
            ),
            ParseError::InconsistentDateOrder => {
                message!("has the day and the month in another order than the rest")
            }
            ParseError::TimeFormatMismatch => message!("does not match ", [time_format]),
            ParseError::InvalidUtf8 => {
                message!("cannot be read: ", (ParseError::describe_invalid_utf8()))
            }
        }
    }
}

impl From<ParseError> for CellError {
    fn from(error: ParseError) -> Self {
        Self::Parse(error)
    }
}

/// The predicate of a sentence whose subject is the cell.
impl From<CellError> for Message {
    fn from(error: CellError) -> Self {
        match error {
            CellError::Parse(error) => error.into(),
            CellError::UnseenLevel { levels } => message!(
                "was not in the training rows, which had ",
                (format_list(&levels)),
                "; name it in ",
                [missing],
                " to skip its rows"
            ),
        }
    }
}
