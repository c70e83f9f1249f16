//! `uq predict`.

use anyhow::{Context, Result};
use uq_pipeline::{PredictOptions, PredictionKind, SampleOptions, TablePredictor};

use super::query::QueryArgs;
use crate::plot::PredictionPlot;
use crate::terminal::{WRITE_ERROR_CONTEXT, emit_warning, emit_warnings, open_stdout};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    query: QueryArgs,

    /// Predict the noise-free function instead of an observation; for counts the log rate, and for
    /// a GLM the linear predictor
    #[arg(long)]
    latent: bool,

    /// Give a GLM's fitted mean and its confidence interval, instead of an observation's
    #[arg(long, conflicts_with_all = ["latent", "samples"])]
    mean: bool,

    /// Add this many joint draws of the noise-free function, for up to 8,192 rows
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    samples: Option<u16>,
}

pub(super) fn run_command(args: &Args, seed: u64) -> Result<()> {
    let pipeline = args.query.load_pipeline()?;
    let kind = match (args.latent, args.mean) {
        (true, _) => PredictionKind::Latent,
        (_, true) => PredictionKind::Mean,
        _ => PredictionKind::Observation,
    };
    let options = PredictOptions { kind, level: args.query.level };
    let sampling = SampleOptions { samples: args.samples.unwrap_or(0).into(), seed };
    let mut predictor =
        TablePredictor::open(&pipeline, args.query.open_source()?, options, sampling)?;
    emit_warnings(predictor.take_warnings());
    let mut plot = args
        .query
        .plot
        .as_ref()
        .map(|path| (path, PredictionPlot::new(&pipeline, &predictor, options)));

    let mut output = open_stdout();
    predictor.write_header(&mut output).context(WRITE_ERROR_CONTEXT)?;
    loop {
        output.flush_rows().context(WRITE_ERROR_CONTEXT)?;
        let rows = predictor.predict_batch();
        emit_warnings(predictor.take_warnings());
        let rows = rows?;
        if rows.is_empty() {
            break;
        }
        for row in &rows {
            plot.iter_mut().for_each(|(_, plot)| plot.add_row(row));
            predictor.write_row(&mut output, row).context(WRITE_ERROR_CONTEXT)?;
        }
    }
    predictor.get_unpredicted_warning().inspect(emit_warning);
    plot.map_or(Ok(()), |(path, plot)| plot.save_svg(path))
}
