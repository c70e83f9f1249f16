//! The arguments that `uq predict` and `uq score` share.

use std::path::PathBuf;

use anyhow::Result;
use uq_pipeline::{Pipeline, TableSource};

use super::flags::parse_probability;
use super::table::TableArgs;
use crate::destination::check_paths;
use crate::terminal::create_usage_error;

/// A saved model, and the table to predict.
#[derive(Debug, clap::Args)]
pub(super) struct QueryArgs {
    /// A model from `uq fit`, or a stream's state
    model: PathBuf,

    /// The table to read [default: standard input]
    file: Option<PathBuf>,

    /// The share of targets that the intervals should hold [default: the model's, or 0.95]
    #[arg(long, value_parser = parse_probability)]
    pub(super) level: Option<f64>,

    /// Draw a picture in this SVG file
    #[arg(long, value_name = "FILE", value_parser = crate::plot::parse_path)]
    pub(super) plot: Option<PathBuf>,

    #[command(flatten)]
    table: TableArgs,
}

impl QueryArgs {
    /// Loads the model, after checking that the results can be written.
    pub(super) fn load_pipeline(&self) -> Result<Pipeline> {
        let input_paths = [&self.model].into_iter().chain(&self.file);
        check_paths(input_paths, &[("--plot", self.plot.as_ref())])?;
        let is_model = |path: &&PathBuf| path.is_file() && Pipeline::load(path).is_ok();
        Pipeline::load(&self.model).map_err(|error| match self.file.as_ref().filter(is_model) {
            Some(model) => create_usage_error(format!(
                "{} is the model; put it before the table",
                model.display()
            )),
            None => error.into(),
        })
    }

    pub(super) fn open_source(&self) -> Result<TableSource> {
        self.table.open_source(self.file.as_deref())
    }
}
