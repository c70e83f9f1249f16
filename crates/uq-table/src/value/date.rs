//! Parsing of dates and times.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::error::ParseError;

const UNAMBIGUOUS_FORMATS: [&str; 9] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
];
const DAY_FIRST_FORMATS: [&str; 2] = ["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST_FORMATS: [&str; 2] = ["%m/%d/%Y", "%m-%d-%Y"];
const TIME_OF_DAY_FORMATS: [&str; 5] =
    ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f UTC"];

/// A year of two digits could be any field of the date, so it is not accepted.
const MIN_YEAR: i16 = 1000;

/// Parses the dates of one table, which all have the day and the month in the same order.
#[derive(Clone, Debug)]
pub(super) struct DateParser {
    time_format: Option<String>,
    /// `None` until a date has determined the order.
    is_day_first: Option<bool>,
}

impl DateParser {
    pub(super) fn new(time_format: Option<String>) -> Self {
        Self { time_format, is_day_first: None }
    }

    /// Returns Unix time in seconds. A time with no offset is read as UTC.
    pub(super) fn parse_date(&mut self, text: &str) -> Result<f64, ParseError> {
        if let Some(seconds) = self.parse_with_time_format(text).or_else(|| parse_iso_8601(text)) {
            return Ok(seconds);
        } else if self.time_format.is_some() {
            return Err(ParseError::TimeFormatMismatch);
        }
        let parse_any =
            |formats: &[&str]| formats.iter().find_map(|format| parse_date_time(format, text));
        match (parse_any(&DAY_FIRST_FORMATS), parse_any(&MONTH_FIRST_FORMATS), self.is_day_first) {
            (None, None, _) => parse_any(&UNAMBIGUOUS_FORMATS).ok_or(ParseError::UnknownDateFormat),
            (Some(seconds), _, Some(true)) | (_, Some(seconds), Some(false)) => Ok(seconds),
            (_, _, Some(_)) => Err(ParseError::InconsistentDateOrder),
            (Some(day_first), Some(month_first), None) => (day_first == month_first)
                .then_some(day_first)
                .ok_or(ParseError::AmbiguousDateOrder),
            (day_first, month_first, None) => {
                self.is_day_first = Some(day_first.is_some());
                day_first.or(month_first).ok_or(ParseError::UnknownDateFormat)
            }
        }
    }

    /// `time_format` may omit fields, as for a time of day or a month. They default to 1970-01-01.
    pub(super) fn parse_with_time_format(&self, text: &str) -> Option<f64> {
        let fields = BrokenDownTime::parse(self.time_format.as_ref()?, text).ok()?;
        if let Ok(timestamp) = fields.to_timestamp() {
            return Some(timestamp.as_duration().as_secs_f64());
        }
        let date = fields.to_date().or_else(|_| {
            let year = fields.year().unwrap_or(1970);
            Date::new(year, fields.month().unwrap_or(1), fields.day().unwrap_or(1))
        });
        to_unix_seconds(date.ok()?.to_datetime(fields.to_time().ok()?))
    }
}

fn to_unix_seconds(time: DateTime) -> Option<f64> {
    Some(Offset::UTC.to_timestamp(time).ok()?.as_duration().as_secs_f64())
}

fn parse_iso_8601(text: &str) -> Option<f64> {
    match text.parse::<jiff::Timestamp>() {
        Ok(timestamp) => Some(timestamp.as_duration().as_secs_f64()),
        // A month is read as its first day.
        Err(_) if text.len() == "YYYY-MM".len() => {
            to_unix_seconds(format!("{text}-01").parse().ok()?)
        }
        Err(_) => to_unix_seconds(text.parse().ok()?),
    }
}

/// Parses a date in `date_format`, followed by an optional time of day.
fn parse_date_time(date_format: &str, text: &str) -> Option<f64> {
    let (fields, date_length) = BrokenDownTime::parse_prefix(date_format, text).ok()?;
    let date = fields.to_date().ok().filter(|date| date.year() >= MIN_YEAR)?;
    let time = match text.get(date_length..)?.trim_start_matches([' ', ',', 'T']) {
        "" => Time::midnight(),
        rest => TIME_OF_DAY_FORMATS.iter().find_map(|format| Time::strptime(format, rest).ok())?,
    };
    to_unix_seconds(date.to_datetime(time))
}
