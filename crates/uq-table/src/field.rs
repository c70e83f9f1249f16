//! The cells of an output table, and their destination.

use std::io;

/// The destination of an output table, which receives it cell by cell, starting with the header.
pub trait RowWriter {
    /// Writes the next cell of the current row.
    ///
    /// # Errors
    /// If the output fails.
    fn write_field(&mut self, field: Field<'_>) -> io::Result<()>;

    /// Ends the current row.
    ///
    /// # Errors
    /// If the output fails.
    fn end_row(&mut self) -> io::Result<()>;
}

/// A typed cell of an output table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field<'a> {
    /// No value.
    Missing,
    /// A number, which may be infinite.
    Number(f64),
    /// A row number, or a flag as 0 or 1.
    Integer(u64),
    /// Text, which need not be UTF-8 if it is copied from the input.
    Text(&'a [u8]),
}

impl From<Option<f64>> for Field<'_> {
    fn from(value: Option<f64>) -> Self {
        value.map_or(Self::Missing, Self::Number)
    }
}

impl From<Option<bool>> for Field<'_> {
    fn from(flag: Option<bool>) -> Self {
        flag.map_or(Self::Missing, |flag| Self::Integer(flag.into()))
    }
}
