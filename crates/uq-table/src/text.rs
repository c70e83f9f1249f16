//! Comparison of column names, and display of user text in messages.

use unicode_normalization::UnicodeNormalization;

/// The maximum number of characters of user text in a message.
const MAX_EXCERPT_LENGTH: usize = 60;
/// The maximum number of items that a list in a message spells out.
const MAX_LIST_LENGTH: usize = 40;

/// Removes what may differ between two exports of one column name: case, padding, quotes and the
/// Unicode normalisation form.
pub(crate) fn normalize_name(name: &str) -> String {
    let unquoted = name.trim().trim_start_matches('#').trim_matches('\'');
    unquoted.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase().nfc().collect()
}

/// Whether two lists name the same columns in the same order, ignoring case, padding and quotes.
pub fn are_names_equal(first: &[String], second: &[String]) -> bool {
    first.iter().map(|name| normalize_name(name)).eq(second.iter().map(|name| normalize_name(name)))
}

/// The first 60 characters of `text`, with control characters replaced, so that it is safe to show on
/// a terminal.
pub fn sanitize_text(text: &str) -> String {
    let characters = text.chars().take(MAX_EXCERPT_LENGTH);
    characters.map(|character| if character.is_control() { '�' } else { character }).collect()
}

/// Joins sanitised `items` with commas. Beyond the first 40, it gives only their number.
pub fn format_list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| sanitize_text(item)).collect();
    match items.len() {
        0 => "none".into(),
        1..=MAX_LIST_LENGTH => items.join(", "),
        count => {
            format!("{} and {} more", items[..MAX_LIST_LENGTH].join(", "), count - MAX_LIST_LENGTH)
        }
    }
}
