//! What the first rows of a table show about each column's type.

use crate::header::Header;
use crate::record::Record;
use crate::value::format::ValueFormat;
use crate::value::parser::{Cell, ValueParser};
use crate::warning::Warning;

const MONTH_NAMES: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// A column is text if it has over this many times as many words as numbers, so that a sensor's
/// textual error codes do not make its column text.
const TEXT_TO_NUMBER_RATIO: usize = 3;
/// With fewer distinct values, cells such as `10%` are taken for the levels of a category.
const MIN_VALUES_WITH_UNIT: usize = 13;
/// With fewer distinct values, the spacing of the others cannot identify a missing-value code.
const MIN_VALUES_FOR_CODE_DETECTION: usize = 10;

/// A table's header and first rows, from which column types are inferred.
#[derive(Clone, Debug)]
pub struct TableSample<'a> {
    /// The table's name in messages.
    pub source_name: &'a str,
    /// The column names.
    pub header: &'a Header,
    /// The first rows that have one cell for each column.
    pub records: Vec<&'a Record>,
    /// The parser of the table's cells. The `infer_*` methods update it.
    pub parser: ValueParser,
}

impl<'a> TableSample<'a> {
    /// A sample of `records` that are in memory.
    pub fn new(
        source_name: &'a str,
        header: &'a Header,
        records: impl IntoIterator<Item = &'a Record>,
        format: &ValueFormat,
    ) -> Self {
        let records =
            records.into_iter().filter(|record| record.matches_columns(header.get_names()));
        Self { source_name, header, records: records.collect(), parser: ValueParser::new(format) }
    }

    /// The cells of one column.
    pub fn iter_cells(&self, column: usize) -> impl Iterator<Item = &'a [u8]> {
        self.records.iter().map(move |record| record.get_cell(column))
    }

    /// The cells of one column, parsed as numbers by a copy of the parser.
    pub fn iter_numbers(&self, column: usize) -> impl Iterator<Item = Cell> {
        let mut parser = self.parser.clone();
        self.iter_cells(column).map(move |cell| parser.parse_number(cell))
    }

    /// Whether a column holds text or dates, and not numbers.
    pub fn is_text_column(&self, column: usize) -> bool {
        let (mut text_count, mut number_count) = (0, 0);
        for cell in self.iter_numbers(column) {
            text_count += usize::from(cell == Cell::Text);
            number_count += usize::from(matches!(cell, Cell::Number(_) | Cell::Invalid(_)));
        }
        text_count > TEXT_TO_NUMBER_RATIO * number_count
    }

    /// Whether a column is text, and over three quarters of its cells look like dates or times of day.
    /// They need not be in a form that parses.
    pub fn is_date_column(&self, column: usize) -> bool {
        let mut parser = self.parser.clone();
        let is_date = |cell: &&[u8]| {
            parser.parse_number(cell) == Cell::Missing
                || has_date_syntax(cell)
                || parser.parse_timestamp(cell).is_ok()
        };
        self.is_text_column(column)
            && 4 * self.iter_cells(column).filter(is_date).count() > 3 * self.records.len()
    }

    /// Whether a text column holds many different numbers with one unit, such as `12%` or `$5`.
    pub(crate) fn has_unit(&self, column: usize) -> bool {
        let mut cells: Vec<&[u8]> =
            self.iter_cells(column).filter(|cell| cell.iter().any(u8::is_ascii_digit)).collect();
        cells.sort_unstable();
        cells.dedup();
        let extract_unit = |cell: &[u8]| -> Vec<u8> {
            cell.iter().copied().filter(|byte| !b"0123456789.,-".contains(byte)).collect()
        };
        // A word before a number is a name, such as `site 12`.
        cells.len() >= MIN_VALUES_WITH_UNIT
            && cells.iter().all(|cell| {
                !cell[0].is_ascii_alphabetic() && extract_unit(cell) == extract_unit(cells[0])
            })
    }

    /// Determines the decimal mark from a numeric column, unless it is already known.
    pub fn infer_number_format(&mut self, column: usize) {
        for record in &self.records {
            self.parser.parse_number(record.get_cell(column));
        }
    }

    /// Determines the order of day and month from a column of dates, unless it is already known.
    pub fn infer_date_order(&mut self, column: usize) {
        for record in &self.records {
            _ = self.parser.parse_date(record.get_cell(column));
        }
    }

    /// Reports the first of the numeric `columns` that seems to have a code for missing values.
    pub fn find_missing_code(&self, columns: &[usize]) -> Option<Warning> {
        columns.iter().find_map(|&column| {
            let numbers = self.iter_numbers(column).filter_map(|cell| match cell {
                Cell::Number(value) => Some(value),
                _ => None,
            });
            Some(Warning::SuspectedMissingCode {
                code: find_sentinel(numbers.collect())?,
                source_name: self.source_name.into(),
                column: self.header.get_names().get(column)?.clone(),
            })
        })
    }
}

/// Whether `cell` is digits between date or time separators, or has a month's name and a number.
fn has_date_syntax(cell: &[u8]) -> bool {
    let separator_count = cell.iter().filter(|byte| b"/:-.".contains(byte)).count();
    let is_numeric_date = cell.first().is_some_and(u8::is_ascii_digit)
        && cell.iter().all(|byte| byte.is_ascii_digit() || b"/:-. APM".contains(byte))
        && (separator_count > 1 || cell.contains(&b':'));
    let text = String::from_utf8_lossy(cell).to_lowercase();
    let iter_words = || text.split(|character: char| !character.is_alphanumeric());
    let is_month =
        |word: &str| word.len() >= 3 && MONTH_NAMES.iter().any(|month| month.starts_with(word));
    is_numeric_date
        || iter_words().any(is_month) && iter_words().any(|word| word.parse::<u16>().is_ok())
}

/// A repeated minimum or maximum that is further from the other `values` than they are from each
/// other, and is either all nines or the only negative value.
fn find_sentinel(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let runs: Vec<&[f64]> = values.chunk_by(|first, second| first == second).collect();
    let [lowest, second_lowest, .., second_highest, highest] = runs[..] else { return None };
    let is_sentinel = |run: &[f64], nearest: f64, furthest: f64| {
        let value = run[0];
        let is_all_nines =
            value.abs() >= 9.0 && value.to_string().bytes().all(|byte| b"-.9".contains(&byte));
        runs.len() >= MIN_VALUES_FOR_CODE_DETECTION
            && run.len() > 1
            && (value - nearest).abs() > (furthest - nearest).abs()
            && (is_all_nines || value < 0.0 && nearest >= 0.0)
    };
    if is_sentinel(lowest, second_lowest[0], highest[0]) {
        Some(lowest[0])
    } else {
        is_sentinel(highest, second_highest[0], lowest[0]).then_some(highest[0])
    }
}
