//! `uq show`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use uq_pipeline::Pipeline;

use crate::destination::check_paths;
use crate::terminal::render_message;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A model from `uq fit`, or a stream's state
    model: PathBuf,

    /// Write one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn run_command(args: &Args) -> Result<()> {
    check_paths([&args.model], &[])?;
    let pipeline = Pipeline::load(&args.model)?;
    let text = if args.json {
        pipeline.format_json()?
    } else {
        render_message(&pipeline.format_summary()?)
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}
