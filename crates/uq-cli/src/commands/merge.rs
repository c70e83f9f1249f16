//! `uq merge`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use uq_pipeline::Pipeline;

use crate::destination::lock_model_output;
use crate::terminal::{emit_warnings, write_stderr};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A model from `uq fit`, and others that were fitted --like it
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,

    /// Where to save the merged model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
}

pub(super) fn run_command(args: &Args) -> Result<()> {
    let _lock = lock_model_output(&args.models, &args.out)?;
    let mut loaded_paths = HashSet::new();
    let mut load_pipeline = |path: &PathBuf| {
        let pipeline = Pipeline::load(path)?;
        pipeline.get_mergeable_model().context(path.display().to_string())?;
        ensure!(
            loaded_paths.insert(path.canonicalize()?),
            "{} is listed twice, which would count its rows twice",
            path.display()
        );
        Ok(pipeline)
    };
    // The models are loaded one at a time, so that memory does not depend on their number.
    let first_path = &args.models[0];
    let mut merged = load_pipeline(first_path)?;
    for path in &args.models[1..] {
        merged =
            merged.merge(&load_pipeline(path)?).map_err(|error| match error.get_model_error() {
                Some(uq_core::Error::Mismatch { what, .. }) => anyhow!(
                    "{} differs from {} in its {what}; fit both --like the same model",
                    path.display(),
                    first_path.display()
                ),
                _ => anyhow!(error).context(path.display().to_string()),
            })?;
    }
    merged.save(&args.out).context("cannot save the model")?;
    write_stderr(format_args!(
        "merged {} models; `uq show {}` describes the result",
        args.models.len(),
        args.out.display()
    ));
    emit_warnings(merged.get_warnings());
    Ok(())
}
