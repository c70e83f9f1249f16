//! The CSV writer.

use core::fmt::NumBuffer;
use std::io::{self, Write};

use crate::field::{Field, RowWriter};

const BUFFER_SIZE: usize = 64 << 10;

/// Writes [`Field`]s as CSV. A number parses back to the same bits, and text that a spreadsheet would
/// run as a formula gets a leading apostrophe.
#[derive(Debug)]
pub struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    /// A buffered writer to `output`.
    pub fn new(output: W) -> Self {
        Self(csv::WriterBuilder::new().buffer_capacity(BUFFER_SIZE).from_writer(output))
    }

    /// Writes the buffered rows to the output.
    ///
    /// # Errors
    /// If the output fails.
    pub fn flush_rows(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write> RowWriter for CsvWriter<W> {
    fn write_field(&mut self, field: Field<'_>) -> io::Result<()> {
        let result = match field {
            Field::Missing => self.0.write_field(""),
            Field::Number(value) => self.0.write_field(ryu::Buffer::new().format(value)),
            Field::Integer(value) => self.0.write_field(value.format_into(&mut NumBuffer::new())),
            Field::Text(text) if is_formula(text) => self.0.write_field([b"'", text].concat()),
            Field::Text(text) => self.0.write_field(text),
        };
        result.map_err(to_io_error)
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.0.write_record(None::<&[u8]>).map_err(to_io_error)
    }
}

fn is_formula(text: &[u8]) -> bool {
    match text {
        [b'=' | b'+' | b'@', _, ..] => true,
        [b'-', _, ..] => !fast_float2::parse(text).is_ok_and(f64::is_finite),
        _ => false,
    }
}

/// csv's own conversion loses the error's kind, which distinguishes a closed pipe from a full disk.
fn to_io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}
