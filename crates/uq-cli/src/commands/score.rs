//! `uq score`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use uq_pipeline::{Evaluation, format_number};

use super::query::QueryArgs;
use crate::plot::{save_class_reliability, save_reliability};
use crate::terminal::{emit_warning, write_stderr};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    query: QueryArgs,

    /// Write one JSON object
    #[arg(long)]
    json: bool,
}

/// The scores, as text and as JSON show them.
struct Report {
    scored_count: u64,
    metrics: Vec<(&'static str, f64)>,
    json: serde_json::Value,
}

pub(super) fn run_command(args: &Args) -> Result<()> {
    let pipeline = args.query.load_pipeline()?;
    let source = args.query.open_source()?;
    let evaluation =
        pipeline.evaluate_table(source, args.query.level, &mut |warning| emit_warning(&warning))?;
    let Report { scored_count, metrics, json } = create_report(&evaluation)?;
    if scored_count < evaluation.row_count {
        write_stderr(format_args!(
            "{} of {} rows are left out, for a missing value or an unbounded interval",
            evaluation.row_count - scored_count,
            evaluation.row_count
        ));
    }
    let target = &pipeline.get_schema().target.name;
    match &args.query.plot {
        Some(path) if evaluation.scores.summary().is_some() => {
            save_reliability(path, &evaluation.scores, target)?;
        }
        Some(path) => save_class_reliability(path, &evaluation.class_scores, target)?,
        None => {}
    }
    let text = if args.json {
        json.to_string()
    } else {
        let lines =
            metrics.iter().map(|(name, value)| format!("\n{name:<15} {}", format_number(*value)));
        format!("{:<15} {scored_count}{}", "rows", lines.collect::<String>())
    };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn create_report(evaluation: &Evaluation) -> Result<Report> {
    if let Some(summary) = evaluation.scores.summary() {
        let metrics = vec![
            ("rmse", summary.rmse),
            ("nll", summary.nll),
            ("crps", summary.crps),
            ("level", evaluation.level),
            ("coverage", summary.coverage),
            ("width", summary.width),
            ("interval_score", summary.interval_score),
        ];
        return Ok(Report {
            scored_count: summary.rows,
            metrics,
            json: serde_json::to_value(summary)?,
        });
    }
    let summary = evaluation.class_scores.summary().context("no row can be scored")?;
    let mut metrics = vec![
        ("nll", summary.nll),
        ("accuracy", summary.accuracy),
        ("brier", summary.brier),
        ("ece", summary.ece),
    ];
    let mut json = serde_json::to_value(summary)?;
    if let Some(sets) = evaluation.sets {
        for (name, value) in [("coverage", sets.coverage), ("set_size", sets.mean_size)] {
            json[name] = value.into();
            metrics.push((name, value));
        }
    }
    Ok(Report { scored_count: summary.rows, metrics, json })
}
