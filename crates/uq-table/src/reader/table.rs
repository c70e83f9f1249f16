//! The reader of records. On a live input it waits for no more than the row that is requested.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use super::decoder::Decoder;
use super::header_search::find_header;
use super::lines::LineReader;
use super::options::{HeaderOption, Separator};
use super::row_names::RowNames;
use super::source::TableSource;
use super::splitter::Splitter;
use crate::error::{Error, Result};
use crate::header::Header;
use crate::message;
use crate::record::Record;
use crate::sample::TableSample;
use crate::value::format::ValueFormat;
use crate::warning::Warning;

/// The maximum number of lines in a quoted cell. A quote that stays open longer is a literal.
const MAX_CELL_LINES: usize = 16;
const MAX_SAMPLE_ROWS: usize = 1000;
const MAX_SAMPLE_BYTES: usize = 16 << 20;
/// The number of malformed or blank rows after which sampling stops early.
const MAX_UNUSABLE_SAMPLE_ROWS: usize = 10;
/// The maximum number of blank or comment lines after a row of totals.
const MAX_TRAILING_LINES: usize = 1000;
const TOTALS_LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// How many rows of a live input the reader waits for before it returns its sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadMode {
    /// One, because each row is processed when it arrives.
    Incremental,
    /// The whole sample of up to 1,000, because the rows are processed together.
    Batch,
}

/// Reads delimited or aligned text, row by row.
pub struct TableReader {
    name: String,
    size: Option<u64>,
    format: ValueFormat,
    lines: LineReader,
    splitter: Splitter,
    header: Header,
    /// The rows that were read for the sample and have not been returned yet.
    buffered_records: VecDeque<Record>,
    /// Whether a row that is not the last had a label of totals. Such rows are then data.
    has_inner_totals_label: bool,
    warnings: Vec<Warning>,
}

impl TableReader {
    /// Finds the header, which is the line that names `expected_column`, and buffers the first rows.
    ///
    /// # Errors
    /// If reading fails, there is no such header, or the rows do not match it.
    pub fn open(source: TableSource, expected_column: &str, mode: ReadMode) -> Result<Self> {
        let name = source.name.clone();
        Self::read_preamble(source, expected_column, mode)
            .map_err(|error| error.with_source_name(name))
    }

    fn read_preamble(source: TableSource, expected_column: &str, mode: ReadMode) -> Result<Self> {
        let TableSource { name, size, options, input } = source;
        let mut lines = LineReader::new(Decoder::spawn_thread(input, options.encoding));
        let (mut names, separator) = find_header(&mut lines, expected_column, &options)?;
        let mut splitter = Splitter::new(separator);

        let mut row_names = None;
        if let Some(line) = lines.peek_line(0)?
            && !matches!(options.header, Some(HeaderOption::Names(_)))
        {
            let mut record = Record::default();
            splitter.split_row(line.bytes, &mut record, &names);
            if record.count_cells() == names.len() + 1 && !record.matches_columns(&names) {
                row_names = RowNames::detect_form(line.bytes, &record);
            }
        }
        let name_count = names.len();
        names.splice(..0, row_names.map(|_| String::new()));

        let mut reader = Self {
            name,
            size,
            format: options.format,
            lines,
            splitter,
            header: Header::new(names),
            buffered_records: VecDeque::new(),
            has_inner_totals_label: false,
            warnings: Vec::new(),
        };
        let row_count = match (mode, size) {
            (ReadMode::Incremental, None) => row_names.map_or(1, RowNames::get_required_row_count),
            _ => MAX_SAMPLE_ROWS,
        };
        reader.buffered_records = reader.read_sample(row_count)?;
        if let Some(row_names) = row_names {
            let records = reader.get_sample().records;
            if !row_names.matches_rows(&records) {
                return Err(create_width_error(records[0], name_count));
            }
            reader.warnings.push(Warning::RowNames);
        }
        Ok(reader)
    }

    /// Reads until `row_count` rows match the header.
    fn read_sample(&mut self, row_count: usize) -> Result<VecDeque<Record>> {
        let mut records = VecDeque::new();
        let (mut usable_count, mut byte_count) = (0, 0);
        while usable_count < row_count
            && records.len() < row_count + MAX_UNUSABLE_SAMPLE_ROWS
            && byte_count < MAX_SAMPLE_BYTES
        {
            let mut record = Record::default();
            match self.read_unbuffered_record(&mut record) {
                Ok(true) => {}
                Err(error) if usable_count == 0 => return Err(error.into()),
                // The caller gets a later error again, after it has processed the rows before it.
                Ok(false) | Err(_) => break,
            }
            let is_usable = record.matches_columns(self.header.get_names()) && !record.is_blank();
            usable_count += usize::from(is_usable);
            byte_count += record.estimate_size();
            records.push_back(record);
        }
        let names = self.header.get_names();
        match records.iter().find(|record| !record.matches_columns(names)) {
            Some(record) if usable_count == 0 => Err(create_width_error(record, names.len())),
            _ => Ok(records),
        }
    }

    /// The table's name in messages.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// The column names.
    pub fn get_header(&self) -> &Header {
        &self.header
    }

    /// The input's size in bytes, unless it is live.
    pub fn get_size(&self) -> Option<u64> {
        self.size
    }

    /// The number of bytes that have been read from the input, before decompression.
    pub fn get_input_byte_count(&self) -> u64 {
        self.lines.decoder.get_input_byte_count()
    }

    /// The first rows. Call it before [`read_record`](Self::read_record), which consumes them.
    pub fn get_sample(&self) -> TableSample<'_> {
        let mut sample =
            TableSample::new(&self.name, &self.header, &self.buffered_records, &self.format);
        sample.parser.is_semicolon_delimited = self.splitter.separator == Separator::Byte(b';');
        sample
    }

    /// Sets how long a read waits for input before it [times out](Error::is_timeout). By default it waits
    /// indefinitely.
    pub fn set_read_timeout(&mut self, timeout: Duration) {
        self.lines.decoder.read_timeout = timeout;
    }

    /// Removes and returns the warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.warnings)
    }

    /// Reads the next row into `record`, and returns whether there was one. Empty lines, `#` comments,
    /// repeated headers and a last row of totals are skipped.
    ///
    /// # Errors
    /// If reading fails or times out. No data is lost, so the call can be repeated.
    pub fn read_record(&mut self, record: &mut Record) -> Result<bool> {
        if let Some(buffered) = self.buffered_records.pop_front() {
            *record = buffered;
            return Ok(true);
        }
        self.read_unbuffered_record(record)
            .map_err(|error| Error::from(error).with_source_name(&self.name))
    }

    fn read_unbuffered_record(&mut self, record: &mut Record) -> io::Result<bool> {
        while let Some((is_row, line_count)) = self.peek_record(record)? {
            let is_data = is_row
                && !self.is_repeated_header(record)
                && !self.is_totals_row(record, line_count)?;
            self.lines.consume_lines(line_count);
            if is_data {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A logger that restarts repeats the header, and so do concatenated files.
    fn is_repeated_header(&self, record: &Record) -> bool {
        let names = self.header.get_names().iter().skip_while(|name| name.is_empty());
        let cells = (record.iter_cells())
            .map(|cell| cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell));
        cells.skip_while(|cell| cell.is_empty()).eq(names.map(String::as_bytes))
    }

    /// Whether `record`, which spans `line_count` lines, is the last row and the only one with a label of
    /// totals.
    fn is_totals_row(&mut self, record: &Record, line_count: usize) -> io::Result<bool> {
        let label = record.iter_cells().find(|cell| !cell.is_empty()).unwrap_or_default();
        let label = label.strip_suffix(b":").unwrap_or(label);
        if self.has_inner_totals_label
            || !TOTALS_LABELS.iter().any(|totals| label.eq_ignore_ascii_case(totals.as_bytes()))
        {
            return Ok(false);
        }
        for offset in line_count..line_count + MAX_TRAILING_LINES {
            let Some(line) = self.lines.peek_line(offset)? else {
                self.warnings.push(Warning::TotalsRow { line: record.line });
                return Ok(true);
            };
            if !line.bytes.starts_with(b"#") && line.bytes.iter().any(u8::is_ascii_alphanumeric) {
                break;
            }
        }
        self.has_inner_totals_label = true;
        Ok(false)
    }

    /// Parses what starts on the next line. Returns whether it is a row, and the number of its lines.
    fn peek_record(&mut self, record: &mut Record) -> io::Result<Option<(bool, usize)>> {
        let names = self.header.get_names();
        let Some(line) = self.lines.peek_line(0)? else { return Ok(None) };
        // DOS programs end a file with Ctrl-Z.
        if line.bytes.starts_with(b"# ")
            || line.bytes == b"```"
            || line.bytes.iter().all(|byte| b" \x1a".contains(byte))
        {
            return Ok(Some((false, 1)));
        }
        record.line = line.number;
        if self.splitter.split_row(line.bytes, record, names) {
            // A row may start with #N/A or #12.
            return Ok(Some((!line.bytes.starts_with(b"#") || record.matches_columns(names), 1)));
        }
        let mut text = line.bytes.to_vec();
        let mut multiline_record = record.clone();
        for offset in 1..MAX_CELL_LINES {
            let Some(line) = self.lines.peek_line(offset)? else { break };
            // If a complete row follows, the open quote was a literal.
            if memchr::memchr_iter(b'"', line.bytes).count().is_multiple_of(2)
                && self.splitter.split_text(line.bytes, &mut multiline_record)
                && multiline_record.matches_columns(names)
            {
                break;
            }
            text.push(b'\n');
            text.extend(line.bytes);
            if self.splitter.split_text(&text, &mut multiline_record) {
                if !multiline_record.matches_columns(names) {
                    break;
                }
                *record = multiline_record;
                return Ok(Some((true, offset + 1)));
            }
        }
        Ok(Some((true, 1)))
    }
}

fn create_width_error(record: &Record, name_count: usize) -> Error {
    let (line, cell_count) = (record.line, record.count_cells());
    message!(
        "line {line}: rows have {cell_count} cells but the header has {name_count} names; ",
        "give each column one name, as with ",
        [header = "a,b,c"]
    )
    .into()
}
