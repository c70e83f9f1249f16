//! Finds the header, and with it the separator, among titles and comments.

use std::cmp::Reverse;

use super::lines::LineReader;
use super::options::{HeaderOption, ReadOptions, Separator};
use super::splitter::Splitter;
use crate::error::{Error, Result};
use crate::header::create_unknown_column_error;
use crate::message;
use crate::record::Record;
use crate::text::normalize_name;
use crate::value::error::ParseError;

/// The tab is first, so that a table of one column has tabs, and a comma in it is a decimal mark.
const SEPARATORS: [Separator; 6] = [
    Separator::Byte(b'\t'),
    Separator::Byte(b','),
    Separator::Byte(b';'),
    Separator::Byte(b'|'),
    Separator::Whitespace,
    Separator::WideWhitespace,
];
const MAX_PREAMBLE_LINES: usize = 1000;
const MAX_PREAMBLE_BYTES: usize = 16 << 20;
const MAX_COLUMNS: usize = 1 << 16;
/// So many lines of equal width are rows, even if they are narrow or mostly text.
const MIN_UNIFORM_LINES: usize = 20;

/// A line, as one separator splits it.
#[derive(Clone)]
struct SplitLine {
    /// The line's index in the file, counting from 0.
    index: usize,
    is_comment: bool,
    separator: Separator,
    record: Record,
}

impl SplitLine {
    fn count_cells(&self) -> usize {
        self.record.count_cells()
    }

    /// The number of cells that start as a number or a date does.
    fn count_digit_cells(&self) -> usize {
        let starts_with_digit = |cell: &&[u8]| {
            cell.iter().find(|byte| !b"+-.".contains(byte)).is_some_and(u8::is_ascii_digit)
        };
        self.record.iter_cells().filter(starts_with_digit).count()
    }

    fn count_numbers(&self) -> usize {
        let is_number =
            |cell: &&[u8]| String::from_utf8_lossy(cell).replace(',', ".").parse::<f64>().is_ok();
        self.record.iter_cells().filter(is_number).count()
    }

    fn is_data(&self) -> bool {
        2 * self.count_digit_cells() > self.count_cells()
    }

    /// Whether a delimiter splits it. Whitespace does not count, because it also splits any title.
    fn is_delimited(&self) -> bool {
        matches!(self.separator, Separator::Byte(_)) && self.count_cells() > 1
    }

    fn to_names(&self) -> Vec<String> {
        self.record.iter_cells().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect()
    }

    fn contains_name(&self, normalized_name: &str) -> bool {
        (self.record.iter_cells())
            .any(|cell| normalize_name(&String::from_utf8_lossy(cell)) == normalized_name)
    }
}

/// How well a row matches a candidate's names, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RowMatch {
    None,
    WithRowName,
    Exact,
}

/// A line that may be the header, and the first row below it.
struct Candidate {
    line: SplitLine,
    names: Vec<String>,
    first_row: Option<SplitLine>,
}

impl Candidate {
    fn match_row(&self, row: &SplitLine) -> RowMatch {
        if row.record.matches_columns(&self.names) {
            RowMatch::Exact
        } else if row.count_cells() == self.names.len() + 1 {
            RowMatch::WithRowName
        } else {
            RowMatch::None
        }
    }

    /// Whether `row` is certainly a data row under this header.
    fn is_confirmed_by(&self, row: &SplitLine, expected_name: &str) -> bool {
        let is_plain_header = !self.line.is_comment && self.line.is_delimited();
        let is_not_header = || row.count_digit_cells() > 0 || !row.contains_name(expected_name);
        self.match_row(row) != RowMatch::None
            && (row.is_data() || is_plain_header && is_not_header())
    }

    /// A higher rank is more likely to be the header. It is `None` for a title.
    fn compute_rank(&self) -> Option<impl Ord + use<>> {
        let (row_match, number_count) = (self.first_row.as_ref())
            .map_or((RowMatch::Exact, 0), |row| (self.match_row(row), row.count_numbers()));
        let is_delimited = self.line.is_delimited();
        // If single spaces separate no further numbers, they are inside names and cells.
        let is_widely_spaced =
            self.line.separator == Separator::WideWhitespace && self.names.len() > 1;
        (is_delimited || row_match != RowMatch::None).then_some((
            !self.line.is_comment,
            is_delimited,
            row_match,
            number_count,
            is_widely_spaced,
            self.names.len(),
            Reverse(self.line.index),
        ))
    }
}

/// Returns the names of the header that has `expected_column`, and the separator. `lines` is left at
/// the first row.
pub(super) fn find_header(
    lines: &mut LineReader,
    expected_column: &str,
    options: &ReadOptions,
) -> Result<(Vec<String>, Separator)> {
    let separators = match options.separator {
        Some(Separator::Whitespace) => &[Separator::Whitespace, Separator::WideWhitespace],
        Some(_) => options.separator.as_slice(),
        None => &SEPARATORS,
    };
    let mut splitters: Vec<Splitter> = separators.iter().copied().map(Splitter::new).collect();
    let expected_name = normalize_name(expected_column);
    let mut candidates = Vec::<Candidate>::new();
    let mut preamble = Vec::<SplitLine>::new();
    let mut byte_count = 0;
    for index in 0..MAX_PREAMBLE_LINES {
        let line = lines.peek_line(index)?.filter(|_| byte_count < MAX_PREAMBLE_BYTES);
        let Some(line) = line else { break };
        if line.bytes.contains(&0) && candidates.is_empty() {
            return Err(message!(
                "this is not a text table; save it as CSV, or if it is UTF-16 pass ",
                [encoding = "utf-16le"]
            )
            .into());
        }
        byte_count += line.bytes.len();
        let comment = line.bytes.strip_prefix(b"#").filter(|rest| !rest.starts_with(b"N/A"));
        let is_comment = comment.is_some();
        let split_line = |splitter: &mut Splitter| {
            let mut record = Record::default();
            splitter.split_text(comment.unwrap_or(line.bytes), &mut record);
            SplitLine { index, is_comment, separator: splitter.separator, record }
        };
        let splits: Vec<SplitLine> = splitters.iter_mut().map(split_line).collect();
        let widest =
            splits.iter().rev().max_by_key(|split| (split.is_delimited(), split.count_cells()));
        let Some(widest) = widest else { break };
        if widest.count_cells() > MAX_COLUMNS {
            let (line, cell_count) = (line.number, widest.count_cells());
            return Err(message!(
                "line {line} has {cell_count} cells, and the limit is 65,536 columns; ",
                "is this table transposed?"
            )
            .into());
        }
        if widest.record.is_blank() {
            continue;
        }
        match &options.header {
            Some(HeaderOption::Line(number)) if line.number < *number => continue,
            Some(HeaderOption::Names(names)) => {
                let is_row = |split: &&SplitLine| {
                    !split.is_comment
                        && split.record.matches_columns(names)
                        && split.count_digit_cells() > 0
                        && !split.contains_name(&expected_name)
                };
                if let Some(row) = splits.iter().find(is_row) {
                    lines.consume_lines(index);
                    return Ok((names.clone(), row.separator));
                }
            }
            _ => {}
        }

        if !is_comment {
            let mut is_confirmed = false;
            for candidate in &mut candidates {
                if let Some(row) =
                    splits.iter().find(|row| row.separator == candidate.line.separator)
                {
                    is_confirmed |= candidate.is_confirmed_by(row, &expected_name);
                    candidate.first_row.get_or_insert_with(|| row.clone());
                }
            }
            if is_confirmed || is_data_row(widest, &preamble) {
                break;
            }
        }
        let may_be_header = match &options.header {
            Some(HeaderOption::Line(number)) => line.number == *number,
            header => header.is_none(),
        };
        for split in
            splits.iter().filter(|split| may_be_header && split.contains_name(&expected_name))
        {
            let names = split.to_names();
            candidates.push(Candidate { line: split.clone(), names, first_row: None });
        }
        preamble.push(widest.clone());
    }

    let best = (candidates.into_iter().rev())
        .filter_map(|candidate| Some((candidate.compute_rank()?, candidate)))
        .max_by(|(first, _), (second, _)| first.cmp(second));
    let Some((_, Candidate { line, names, .. })) = best else {
        return Err(create_search_error(&preamble, expected_column, options));
    };
    if names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
        let error = Error::from(ParseError::describe_invalid_utf8());
        return Err(error.with_context(format_args!("line {}", line.index + 1)));
    }
    lines.consume_lines(line.index + 1);
    Ok((names, line.separator))
}

/// Whether `line` is clearly a row, so that the search need not wait for more of a live input.
fn is_data_row(line: &SplitLine, preamble: &[SplitLine]) -> bool {
    let cell_count = line.count_cells();
    let uniform_count =
        preamble.iter().rev().take_while(|earlier| earlier.count_cells() == cell_count).count();
    let required_count = if line.is_data() && cell_count > 2 { 1 } else { MIN_UNIFORM_LINES };
    line.count_digit_cells() > 0 && uniform_count >= required_count
}

fn create_search_error(
    preamble: &[SplitLine],
    expected_column: &str,
    options: &ReadOptions,
) -> Error {
    let text_lines = preamble.iter().take_while(|line| {
        line.is_comment
            || !line.is_data()
            || line.count_numbers() == 0
            || line.count_cells() < 2 && preamble.len() > 1
    });
    let likeliest_header =
        text_lines.filter(|line| line.count_numbers() < line.count_cells()).max_by_key(|line| {
            (
                line.is_delimited(),
                !line.is_comment,
                line.count_cells(),
                Reverse(line.count_digit_cells()),
                Reverse(line.index),
            )
        });
    let message = match (&options.header, likeliest_header) {
        (Some(HeaderOption::Line(number)), _) if preamble.is_empty() => {
            message!("no header was found on line {number}; check ", [header])
        }
        _ if preamble.is_empty() => {
            message!("there is no table; it needs a header line, then a line for each row")
        }
        (Some(HeaderOption::Names(names)), _) => {
            let name_count = names.len();
            message!("no row has {name_count} cells; give ", [header], " one name for each column")
        }
        (_, None) => message!(
            "the table has no header; add a first line that names the columns, or pass ",
            [header = "a,b,c"]
        ),
        (_, Some(line)) if line.contains_name(&normalize_name(expected_column)) => {
            let number = line.index + 1;
            message!(
                "line {number}: the rows do not line up with these names; pass ",
                [header = "a,b,c"],
                " or ",
                [separator]
            )
        }
        (_, Some(line)) => return create_unknown_column_error(expected_column, &line.to_names()),
    };
    message.into()
}
