//! Detection of R's row names.

use std::collections::HashSet;

use crate::record::Record;

/// R writes row names as a first cell with no column name. Any other surplus cell could belong to any
/// column, so only these two forms are accepted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RowNames {
    /// Quoted and distinct.
    Quoted,
    /// Consecutive integers.
    Sequential { first: u64 },
}

impl RowNames {
    /// The form that the first row suggests, if any. `text` is its line.
    pub(super) fn detect_form(text: &[u8], first_row: &Record) -> Option<Self> {
        match first_row.get_cell(0) {
            _ if text.trim_ascii_start().starts_with(b"\"") => Some(Self::Quoted),
            [digit @ (b'0' | b'1')] => Some(Self::Sequential { first: (digit - b'0').into() }),
            _ => None,
        }
    }

    /// The number of rows that confirm this form on a live input.
    pub(super) fn get_required_row_count(self) -> usize {
        match self {
            Self::Quoted => 1,
            Self::Sequential { .. } => 3,
        }
    }

    pub(super) fn matches_rows(self, rows: &[&Record]) -> bool {
        let mut names = rows.iter().filter(|row| !row.is_blank()).map(|row| row.get_cell(0));
        match self {
            Self::Quoted => {
                let mut seen = HashSet::new();
                names.all(|name| seen.insert(name))
            }
            Self::Sequential { first } => {
                names.zip(first..).all(|(name, number)| name == number.to_string().as_bytes())
            }
        }
    }
}
