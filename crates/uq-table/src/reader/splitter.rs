//! Splits a line into cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::options::Separator;
use crate::record::Record;

/// The delimiter that replaces each separating run of whitespace: ASCII's unit separator.
const WHITESPACE_DELIMITER: u8 = 0x1f;

/// Splits text into cells at one separator.
pub(super) struct Splitter {
    pub(super) separator: Separator,
    delimiter: u8,
    quote_parser: Box<Reader>,
    normalized_text: Vec<u8>,
}

impl Splitter {
    pub(super) fn new(separator: Separator) -> Self {
        let delimiter = match separator {
            Separator::Byte(byte) => byte,
            Separator::Whitespace | Separator::WideWhitespace => WHITESPACE_DELIMITER,
        };
        let quote_parser = Box::new(ReaderBuilder::new().delimiter(delimiter).build());
        Self { separator, delimiter, quote_parser, normalized_text: Vec::new() }
    }

    /// Writes the cells of `text` to `record`. Returns false if `text` ends inside quotes, which are then
    /// treated as ordinary characters.
    pub(super) fn split_text(&mut self, text: &[u8], record: &mut Record) -> bool {
        let has_quotes = memchr::memchr(b'"', text).is_some();
        let text = if has_quotes || self.delimiter == WHITESPACE_DELIMITER {
            self.normalize_text(text);
            &self.normalized_text
        } else {
            text
        };
        let Record { bytes, cell_ends, separator_length, .. } = record;
        if has_quotes {
            bytes.resize(text.len() + 1, 0);
            cell_ends.resize(memchr::memchr_iter(self.delimiter, text).count() + 1, 0);
            self.quote_parser.reset();
            let (_, _, byte_count, end_count) =
                self.quote_parser.read_record(text, bytes, cell_ends);
            let (result, ..) = self.quote_parser.read_record(
                b"\n",
                &mut bytes[byte_count..],
                &mut cell_ends[end_count..],
            );
            if result == ReadRecordResult::Record {
                bytes.truncate(byte_count);
                cell_ends.truncate(end_count + 1);
                *separator_length = 0;
                return true;
            }
        }
        text.clone_into(bytes);
        // Cells are short, so a branchless test of every byte is faster than a search for each delimiter.
        cell_ends.resize(text.len() + 1, 0);
        let mut end_count = 0;
        for (offset, &byte) in text.iter().enumerate() {
            cell_ends[end_count] = offset;
            end_count += usize::from(byte == self.delimiter);
        }
        cell_ends[end_count] = text.len();
        cell_ends.truncate(end_count + 1);
        *separator_length = 1;
        !has_quotes
    }

    /// As [`split_text`](Self::split_text), for a row of the columns `names`. Aligned cells may be one
    /// space apart or contain a space, so the other whitespace separator is tried if the first gives the
    /// wrong number of cells.
    pub(super) fn split_row(&mut self, text: &[u8], record: &mut Record, names: &[String]) -> bool {
        let are_quotes_closed = self.split_text(text, record);
        if self.delimiter != WHITESPACE_DELIMITER || record.matches_columns(names) {
            return are_quotes_closed;
        }
        let separator = self.separator;
        self.separator = match separator {
            Separator::WideWhitespace => Separator::Whitespace,
            _ => Separator::WideWhitespace,
        };
        let matches_columns = self.split_text(text, record) && record.matches_columns(names);
        self.separator = separator;
        matches_columns || self.split_text(text, record)
    }

    /// Removes the padding before each cell, which would hide an opening quote, and replaces each
    /// separating run of whitespace by the delimiter.
    fn normalize_text(&mut self, text: &[u8]) {
        let is_aligned = self.delimiter == WHITESPACE_DELIMITER;
        let text = if is_aligned { text.trim_ascii() } else { text };
        let is_space = |byte: &u8| *byte == b' ' || is_aligned && *byte == b'\t';
        let mut is_at_cell_start = true;
        let mut is_quoted_cell = false;
        let mut is_inside_quotes = false;
        self.normalized_text.clear();
        for (offset, &byte) in text.iter().enumerate() {
            let ends_cell = !is_inside_quotes
                && match self.separator {
                    Separator::Byte(delimiter) => byte == delimiter,
                    _ if is_at_cell_start || !is_space(&byte) => false,
                    Separator::Whitespace => true,
                    Separator::WideWhitespace => {
                        byte == b'\t' || text.get(offset + 1).is_some_and(is_space)
                    }
                };
            if ends_cell {
                self.normalized_text.push(self.delimiter);
                is_at_cell_start = true;
            } else if !(is_at_cell_start && is_space(&byte)) {
                is_quoted_cell = if is_at_cell_start { byte == b'"' } else { is_quoted_cell };
                is_inside_quotes ^= is_quoted_cell && byte == b'"';
                is_at_cell_start = false;
                self.normalized_text.push(byte);
            }
        }
    }
}
