//! Converts the text of a table to a model's inputs.
//!
//! | Step | Type |
//! |---|---|
//! | bytes to records, from delimited text (feature `csv`) | `TableReader` |
//! | cells to numbers and dates | [`ValueParser`] |
//! | the target, the inputs and the copied columns | [`ColumnRoles`] |
//! | column types, category levels and their encoding, saved with a model | [`Schema`] |
//! | a row's values to features | [`RowEncoder`] |
//! | results to delimited text (feature `csv`) | `CsvWriter` |
//!
//! ```
//! use uq_table::{Column, ColumnKind, Levels, RowEncoder, Schema, ValueParser};
//!
//! let site = Column::new("site", ColumnKind::Category(Levels::from_iter(["east", "north", "west"])));
//! let load = Column::new("load", ColumnKind::Number);
//! let schema = Schema::new(vec![site, load], Column::new("temp", ColumnKind::Number));
//!
//! let mut parser = ValueParser::new(&schema.format);
//! let mut values = Vec::new();
//! for (column, cell) in schema.inputs.iter().zip(["north", "0.4"]) {
//!     values.push(column.parse_cell(&mut parser, cell.as_bytes())?.unwrap_or(f64::NAN));
//! }
//! let mut inputs = Vec::new();
//! RowEncoder::new(&schema).encode_row(values.into_iter(), &mut inputs);
//! assert_eq!(inputs, [0.0, 1.0, 0.0, 0.4]);
//! # Ok::<(), uq_table::CellError>(())
//! ```

mod error;
mod field;
mod header;
mod inference;
mod message;
#[cfg(feature = "csv")]
mod reader;
mod record;
mod sample;
mod schema;
mod text;
mod value;
mod warning;
#[cfg(feature = "csv")]
mod writer;

pub use error::{Error, ErrorKind, Result};
pub use field::{Field, RowWriter};
pub use header::{CellLocation, Header};
pub use inference::levels::{ColumnParser, LevelSource, MAX_LEVELS};
pub use inference::roles::{ColumnRoles, ColumnSelection};
pub use message::{Message, Parameter};
#[cfg(feature = "csv")]
pub use reader::{
    options::{HeaderOption, ReadOptions, Separator, TextEncoding},
    source::TableSource,
    table::{ReadMode, TableReader},
};
pub use record::Record;
pub use sample::TableSample;
pub use schema::auxiliary::AuxiliaryRole;
pub use schema::column::{Column, ColumnKind, Levels, SECONDS_PER_DAY};
pub use schema::definition::{CategoryEncoding, Schema};
pub use schema::encoder::RowEncoder;
pub use text::{are_names_equal, format_list, sanitize_text};
pub use uq_core::ColumnNames;
pub use value::error::{CellError, ParseError};
pub use value::format::{DecimalMark, ValueFormat};
pub use value::parser::{Cell, ValueParser};
pub use warning::Warning;
#[cfg(feature = "csv")]
pub use writer::CsvWriter;
