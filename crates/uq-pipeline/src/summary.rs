//! The building blocks of a model's summary.

use serde::Serialize;
use uq_core::ColumnNames;
use uq_table::{Message, Result, Schema, message};

/// What a model needs, besides its own state, to summarise itself.
#[derive(Clone, Copy, Debug)]
pub struct SummaryContext<'a> {
    /// The name of each of the model's inputs, and of its target.
    pub names: &'a ColumnNames,
    /// Its columns.
    pub schema: &'a Schema,
    /// The nominal coverage of any intervals.
    pub level: f64,
}

/// Formats `value` with four significant digits.
pub fn format_number(value: f64) -> String {
    let scientific = format!("{value:.3e}");
    if value == 0.0 || (1e-4..1e9).contains(&value.abs()) {
        scientific.parse().unwrap_or(value).to_string()
    } else {
        scientific
    }
}

/// A title over aligned names and values.
pub(crate) struct Section {
    title: String,
    rows: Vec<(String, Message)>,
}

impl Section {
    pub(crate) fn new<V: Into<Message>>(
        title: impl Into<String>,
        rows: impl IntoIterator<Item = (String, V)>,
    ) -> Self {
        let rows = rows.into_iter().map(|(name, value)| (name, value.into())).collect();
        Self { title: title.into(), rows }
    }

    /// A section of those `rows` that have a value.
    pub(crate) fn from_optional_rows(title: &str, rows: Vec<(&str, Option<String>)>) -> Self {
        Self::new(title, rows.into_iter().filter_map(|(name, value)| Some((name.into(), value?))))
    }

    pub(crate) fn push_row(&mut self, name: &str, value: Message) {
        self.rows.push((name.into(), value));
    }

    /// The text, or `None` if there are no rows.
    pub(crate) fn format_text(self) -> Option<Message> {
        let width = self.rows.iter().map(|(name, _)| name.chars().count()).max()?;
        let mut text = Message::from(self.title);
        for (name, value) in self.rows {
            text.append(message!("\n  {name:<width$}  ", (value)));
        }
        Some(text)
    }
}

/// Joins those `paragraphs` that exist with blank lines.
pub(crate) fn join_paragraphs(paragraphs: impl IntoIterator<Item = Option<Message>>) -> Message {
    Message::join(paragraphs.into_iter().flatten(), "\n\n")
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| message!("cannot write JSON: {error}").into())
}

pub(crate) fn parse_json(text: &str) -> Result<serde_json::Value> {
    serde_json::from_str(text).map_err(|error| message!("cannot parse JSON: {error}").into())
}
