//! The reader of delimited text: source → decoder → lines → splitter → table.

mod decoder;
mod header_search;
mod lines;
pub(crate) mod options;
mod row_names;
pub(crate) mod source;
mod splitter;
pub(crate) mod table;
