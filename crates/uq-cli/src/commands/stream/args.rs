//! The flags of `uq stream` that say what is read and written.

use std::path::PathBuf;

use anyhow::Result;
use uq_pipeline::{ColumnSelection, StreamConfig};

use super::model::ModelArgs;
use crate::commands::flags::parse_positive_or_infinite;
use crate::commands::table::TableArgs;

#[derive(Debug, clap::Args)]
pub(in crate::commands) struct Args {
    /// The table to read [default: standard input]
    pub(super) file: Option<PathBuf>,

    /// The column to forecast
    #[arg(long, value_name = "COL")]
    pub(super) target: String,

    /// The columns to forecast from [default: every other numeric one]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) inputs: Option<Vec<String>>,

    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) ignore: Vec<String>,

    /// A column of numbers, dates or times, so that uneven gaps count
    #[arg(long, value_name = "COL")]
    pub(super) time: Option<String>,

    /// Resume from this file if it exists, and keep it up to date
    #[arg(long, value_name = "FILE")]
    pub(super) state: Option<PathBuf>,

    /// Pass over as many rows as the state has seen, to resume with the same file
    #[arg(long, requires = "state")]
    pub(super) skip_seen: bool,

    /// Seconds between saves of the state
    #[arg(long, value_name = "SECONDS", default_value_t = 5.0, value_parser = parse_positive_or_infinite)]
    #[arg(requires = "state")]
    pub(super) save_every: f64,

    /// Start from this model of `uq fit`, and learn its errors; the file is left alone
    #[arg(long, value_name = "MODEL")]
    pub(super) from: Option<PathBuf>,

    /// After the last row, forecast so many more, whose inputs are not known
    #[arg(long, value_name = "ROWS", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    pub(super) ahead: u32,

    /// The classes that get a column of probabilities [default: those known, or in the first rows]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) classes: Vec<String>,

    /// Draw the readings, the forecasts and the rolling coverage in this SVG file, at the end
    #[arg(long, value_name = "FILE", value_parser = crate::plot::parse_path)]
    pub(super) plot: Option<PathBuf>,

    #[command(flatten)]
    pub(super) table: TableArgs,

    #[command(flatten)]
    pub(super) model: ModelArgs,
}

impl Args {
    pub(super) fn to_config(&self, seed: u64) -> Result<StreamConfig> {
        Ok(StreamConfig {
            columns: ColumnSelection {
                target: self.target.clone(),
                inputs: self.inputs.clone(),
                ignore: self.ignore.clone(),
                time: self.time.clone(),
            },
            state: self.state.clone(),
            from: self.from.clone(),
            classes: self.classes.clone(),
            seed,
            model: self.model.to_config()?,
            ..StreamConfig::default()
        })
    }
}
