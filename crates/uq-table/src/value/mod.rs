//! Parsing of cells as numbers, dates and category levels.

mod date;
pub(crate) mod error;
pub(crate) mod format;
pub(crate) mod parser;
