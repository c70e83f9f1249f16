//! `uq export`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use uq_pipeline::Pipeline;
use uq_pipeline::nn::Weights;

use crate::destination::check_paths;
use crate::terminal::write_stderr;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A network from `uq fit`
    model: PathBuf,

    /// Where to save its weights
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Which network of an ensemble, counting from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    member: usize,
}

pub(super) fn run_command(args: &Args) -> Result<()> {
    check_paths([&args.model], &[("--out", Some(&args.out))])?;
    let pipeline = Pipeline::load(&args.model)?;
    let weights = pipeline.export_weights(args.member).context(args.model.display().to_string())?;
    let holds_other_data = args.out.metadata().is_ok_and(|metadata| {
        !metadata.is_file() || metadata.len() > 0 && Weights::load(&args.out).is_err()
    });
    ensure!(
        !holds_other_data,
        "{} exists and holds no weights; name another --out",
        args.out.display()
    );
    weights.save(&args.out).context("cannot save the weights")?;
    write_stderr(format_args!(
        "they fit {}; take any tensors input_* and target_* out first, and scale by them",
        weights.modules().unwrap_or_default()
    ));
    Ok(())
}
