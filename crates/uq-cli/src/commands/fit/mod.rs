//! `uq fit`.

mod args;
mod conflicts;
mod glm;
mod gp;
mod network;
mod progress;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use uq_pipeline::{ColumnSelection, FitResult, ModelConfig, Pipeline};

pub(super) use args::Args;
use conflicts::{check_agreement, check_flags};
use progress::TerminalObserver;

use crate::destination::lock_model_output;
use crate::terminal::{create_usage_error, emit_warnings, write_stderr};

enum FitMode {
    New(ColumnSelection, Box<dyn ModelConfig>),
    Like(Pipeline),
    Update(Pipeline),
}

pub(super) fn run_command(args: &Args, seed: u64, shows_progress: bool) -> Result<()> {
    let mode = select_mode(args)?;
    let input_paths =
        [&args.file, &args.like, &args.from, &args.sparse.inducing_points, &args.network.import];
    let _lock = lock_model_output(input_paths.into_iter().flatten(), &args.out)?;
    let start_time = Instant::now();
    let source = args.table.open_source(args.file.as_deref())?;
    let config = args.to_fit_config(seed)?;

    let observer = TerminalObserver::new(shows_progress)?;
    let FitResult { pipeline, row_count, .. } = match mode {
        FitMode::New(columns, model) => {
            Pipeline::fit(source, &columns, &*model, &config, &observer)
        }
        FitMode::Like(pipeline) => pipeline.fit_like(source, &config, &observer),
        FitMode::Update(pipeline) => pipeline.fit_update(source, &config, &observer),
    }?;
    drop(observer);

    pipeline.save(&args.out).context("cannot save the model")?;
    write_stderr(format_args!(
        "fitted {row_count} rows in {:.1} s; `uq show {}` describes the model",
        start_time.elapsed().as_secs_f64(),
        args.out.display()
    ));
    emit_warnings(pipeline.get_warnings());
    Ok(())
}

fn select_mode(args: &Args) -> Result<FitMode> {
    match (&args.like, &args.from, args.target.as_ref().zip(args.model)) {
        (Some(path), ..) => load_existing_model(args, path).map(FitMode::Like),
        (_, Some(path), _) => load_existing_model(args, path).map(FitMode::Update),
        (.., Some((target, model))) => {
            check_flags(args, model)?;
            Ok(FitMode::New(args.to_column_selection(target), args.to_model_config(model)?))
        }
        _ => Err(create_usage_error("give --target and --model, or --like")),
    }
}

fn load_existing_model(args: &Args, path: &Path) -> Result<Pipeline> {
    let pipeline = Pipeline::load(path)?;
    let (name, capabilities) = (path.display().to_string(), pipeline.get_capabilities());
    if args.from.is_some() && !capabilities.is_updatable {
        bail!(
            "{name}: --from updates a model of --model variational-gp; for a GLM or a sparse GP, use --like and `uq merge`"
        );
    } else if args.like.is_some() && !capabilities.is_mergeable {
        bail!("{name}: --like needs a GLM or a sparse GP; fit one with --model glm or sparse-gp");
    }
    if let Some(model) = pipeline.get_model() {
        check_agreement(args, model, pipeline.get_schema(), &name)?;
    }
    Ok(pipeline)
}
