//! Parsing of a table's cells, with its decimal mark inferred on the way.

use unicode_normalization::UnicodeNormalization;
use uq_core::check::LARGEST;

use super::date::DateParser;
use super::error::ParseError;
use super::format::{DecimalMark, ValueFormat};

/// The tokens that always mean missing, in any case.
const DEFAULT_MISSING_TOKENS: [&str; 7] = ["", "na", "n/a", "#n/a", "nan", "null", "none"];

/// The characters that may separate the digits of a number.
const DIGIT_SEPARATORS: [char; 6] = [',', '.', ' ', '\'', '\u{a0}', '\u{202f}'];

/// A longer numeric level is kept as text, because an `f64` could not distinguish it from others.
const MAX_NUMERIC_LEVEL_LENGTH: usize = 15;

/// A cell, parsed as a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// A finite number.
    Number(f64),
    /// Empty, or a missing-value token.
    Missing,
    /// Numeric syntax with no usable value.
    Invalid(ParseError),
    /// Anything else.
    Text,
}

/// What is known about a table's number syntax.
#[derive(Clone, Copy, Debug)]
struct NumberSyntax {
    /// `None` until a cell has determined the decimal mark.
    has_decimal_comma: Option<bool>,
    /// Whether `1,234` may have a thousands separator: `decimal` is set, or a cell had both marks.
    allows_grouping: bool,
}

/// Parses the cells of one table, which all have the same decimal mark and date order. The first
/// unambiguous cell determines each.
#[derive(Clone, Debug)]
pub struct ValueParser {
    /// [`ValueFormat::missing`], as text and as numbers.
    missing_tokens: Vec<String>,
    missing_numbers: Vec<f64>,
    syntax: NumberSyntax,
    /// In a table that semicolons delimit, an ambiguous comma is a decimal mark.
    pub(crate) is_semicolon_delimited: bool,
    dates: DateParser,
}

impl ValueParser {
    /// A parser that has seen no cell.
    pub fn new(format: &ValueFormat) -> Self {
        let missing_tokens: Vec<String> =
            format.missing.iter().map(|token| token.trim().into()).collect();
        let missing_numbers = missing_tokens
            .iter()
            .filter_map(|token| token.replace(',', ".").parse().ok())
            .collect();
        Self {
            missing_tokens,
            missing_numbers,
            syntax: NumberSyntax {
                has_decimal_comma: format.decimal.map(|mark| mark == DecimalMark::Comma),
                allows_grouping: format.decimal.is_some(),
            },
            is_semicolon_delimited: false,
            dates: DateParser::new(format.time_format.clone()),
        }
    }

    /// Parses a cell of a numeric column. It may determine the decimal mark.
    #[inline]
    pub fn parse_number(&mut self, cell: &[u8]) -> Cell {
        match self.parse_plain_number(cell) {
            Some(value) if value.abs() <= LARGEST && !self.missing_numbers.contains(&value) => {
                Cell::Number(value)
            }
            _ => self.parse_any_number(cell),
        }
    }

    /// Parses a date or a time as Unix time in seconds. It may determine the order of day and month.
    ///
    /// # Errors
    /// If its form is unknown or ambiguous.
    pub fn parse_date(&mut self, cell: &[u8]) -> Result<f64, ParseError> {
        self.dates.parse_date(&String::from_utf8_lossy(cell))
    }

    /// Parses a timestamp, which is a number in any unit or a [date](Self::parse_date).
    ///
    /// # Errors
    /// If it is neither.
    pub fn parse_timestamp(&mut self, cell: &[u8]) -> Result<f64, ParseError> {
        let Cell::Number(value) = self.peek_number(cell) else { return self.parse_date(cell) };
        // `time_format` may describe a number, such as 20240310.
        let text = str::from_utf8(cell).ok();
        Ok(text.and_then(|text| self.dates.parse_with_time_format(text)).unwrap_or(value))
    }

    /// Parses a category's level, which is `None` if it is missing. Numbers, whitespace and accents are
    /// normalised, so `1` and `1.0` are the same level.
    ///
    /// # Errors
    /// If the cell is not UTF-8.
    pub fn parse_level(&mut self, cell: &[u8]) -> Result<Option<String>, ParseError> {
        let text = str::from_utf8(cell).map_err(|_| ParseError::InvalidUtf8)?;
        let is_short_decimal = text.len() <= MAX_NUMERIC_LEVEL_LENGTH
            && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.,".contains(&byte));
        Ok(match self.peek_number(cell) {
            // `None` is a common level of a severity or a treatment.
            Cell::Missing if !text.eq_ignore_ascii_case("none") || self.is_missing_token(text) => {
                None
            }
            // Adding zero turns -0 into 0.
            Cell::Number(value) if is_short_decimal => Some((value + 0.0).to_string()),
            _ => {
                let words = text
                    .split(|character: char| character.is_whitespace() || character == '\0')
                    .filter(|word| !word.is_empty());
                Some(words.collect::<Vec<_>>().join(" ").nfc().collect())
            }
        })
    }

    /// Parses a cell of a text column, which must not determine the decimal mark.
    fn peek_number(&mut self, cell: &[u8]) -> Cell {
        let syntax = self.syntax;
        let value = self.parse_number(cell);
        self.syntax = syntax;
        value
    }

    fn is_missing_token(&self, text: &str) -> bool {
        self.missing_tokens.iter().any(|token| token.eq_ignore_ascii_case(text))
    }

    /// The fast path, for a number that is consistent with the known decimal mark or has none.
    #[inline]
    fn parse_plain_number(&self, cell: &[u8]) -> Option<f64> {
        if self.syntax.has_decimal_comma == Some(false) {
            return fast_float2::parse(cell).ok();
        }
        let mut buffer = [0; 32];
        let text = buffer.get_mut(..cell.len())?;
        for (output, &byte) in text.iter_mut().zip(cell) {
            *output = match byte {
                b'.' => return None,
                b',' if self.syntax.has_decimal_comma.is_some() => b'.',
                _ => byte,
            };
        }
        fast_float2::parse(text).ok()
    }

    fn parse_any_number(&mut self, cell: &[u8]) -> Cell {
        if cell.is_empty() {
            return Cell::Missing;
        }
        let Ok(text) = str::from_utf8(cell).map(str::trim) else { return Cell::Text };
        if let Some(ungrouped) = self.remove_thousands_separators(text) {
            return self.parse_any_number(ungrouped.as_bytes());
        }
        let parsed =
            text.parse().or_else(|_| text.replace(',', ".").replace('−', "-").parse::<f64>());
        let is_default_token =
            || DEFAULT_MISSING_TOKENS.iter().any(|token| token.eq_ignore_ascii_case(text));
        let value = match parsed {
            Ok(value) if self.missing_numbers.contains(&value) => return Cell::Missing,
            Ok(value) if !value.is_nan() => value,
            _ if is_default_token() || self.is_missing_token(text) => return Cell::Missing,
            _ if has_digit_groups(text) => return Cell::Invalid(ParseError::InconsistentGrouping),
            _ => return Cell::Text,
        };
        if value.abs() > LARGEST {
            return Cell::Invalid(ParseError::OutOfRange);
        }
        let has_comma = cell.contains(&b',');
        if has_comma || cell.contains(&b'.') {
            // 1,234 and 1.234 do not determine the mark. Until a cell does, each has its usual reading.
            if self.syntax.has_decimal_comma.is_none() && !has_digit_groups(text) {
                self.syntax.has_decimal_comma = Some(has_comma);
            }
            match self.syntax.has_decimal_comma {
                None if has_comma && !self.is_semicolon_delimited => {
                    return Cell::Invalid(ParseError::AmbiguousDecimalMark);
                }
                Some(has_decimal_comma) if has_decimal_comma != has_comma => {
                    return Cell::Invalid(ParseError::InconsistentDecimalMark);
                }
                _ => {}
            }
        }
        Cell::Number(value)
    }

    /// `text` without its thousands separators, if it unambiguously has some.
    fn remove_thousands_separators(&mut self, text: &str) -> Option<String> {
        let marks: Vec<char> =
            text.chars().filter(|mark| DIGIT_SEPARATORS.contains(mark)).collect();
        let (&separator, &last_mark) =
            marks.first().zip(marks.last()).filter(|_| has_digit_groups(text))?;
        let has_decimal_comma = match separator {
            ',' | '.' if marks.len() == 1 && !self.syntax.allows_grouping => return None,
            ',' | '.' => Some(separator == '.'),
            _ => self.syntax.has_decimal_comma,
        };
        let integer_part =
            if last_mark == separator { text } else { text.rsplit_once(last_mark)?.0 };
        let is_regular = integer_part.split(separator).skip(1).all(|digits| digits.len() == 3)
            && (last_mark == separator || ",.".contains(last_mark));
        let is_consistent =
            self.syntax.has_decimal_comma.is_none_or(|known| Some(known) == has_decimal_comma);
        if !is_regular || !is_consistent {
            return None;
        }
        self.syntax.has_decimal_comma = has_decimal_comma;
        self.syntax.allows_grouping |= ",.".contains(separator);
        Some(text.replace(separator, ""))
    }
}

/// Whether `text` starts like 1,234 or 1.234.567, has only digits and separators, and is not an IPv4
/// address.
fn has_digit_groups(text: &str) -> bool {
    let groups: Vec<&str> = text.trim_start_matches('-').split(DIGIT_SEPARATORS).collect();
    let [first, second, ..] = groups[..] else { return false };
    groups.iter().all(|group| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit()))
        && first.len() <= 3
        && !first.starts_with('0')
        && second.len() == 3
        && groups[1..groups.len() - 1].iter().all(|group| group.len() == 3)
        && text.matches('.').count() != 3
}
