//! The flags that say how a table is read.

use std::io;
use std::path::Path;

use anyhow::Result;
use uq_pipeline::table::{DecimalMark, HeaderOption, Separator, TextEncoding, ValueFormat};
use uq_pipeline::{ReadOptions, TableSource};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Table")]
pub(super) struct TableArgs {
    /// A value that means missing, besides an empty cell, NA, NaN and null; may be repeated
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    missing: Vec<String>,

    /// What separates the cells: a character, `tab` or `spaces` [default: found from the header]
    #[arg(long, value_name = "MARK")]
    separator: Option<Separator>,

    /// The decimal mark [default: that of the first number with one]
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,

    /// The header's line number, or names such as a,b,c to use in place of any header
    #[arg(long, value_name = "LINE|NAMES")]
    header: Option<HeaderOption>,

    /// The text's encoding, such as windows-1252 or utf-16le [default: UTF-8, or as its mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<TextEncoding>,

    /// How dates are written, as for strftime: '%d/%m/%Y %H:%M' [default: any beyond doubt]
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
}

impl TableArgs {
    /// Opens `path`, or standard input if there is none or it is `-`.
    pub(super) fn open_source(&self, path: Option<&Path>) -> Result<TableSource> {
        let source = match path.filter(|&path| path != "-") {
            Some(path) => TableSource::open(path)?,
            None => TableSource::from_reader("standard input", io::stdin()),
        };
        let parse_mark = |mark| if mark == "," { DecimalMark::Comma } else { DecimalMark::Point };
        let format = ValueFormat {
            missing: self.missing.clone(),
            decimal: self.decimal.as_deref().map(parse_mark),
            time_format: self.time_format.clone(),
        };
        let (separator, header, encoding) = (self.separator, self.header.clone(), self.encoding);
        Ok(source.with_options(ReadOptions { separator, header, encoding, format }))
    }
}
