//! Every model on every stream, and counts and classes.

use std::time::Instant;

use anyhow::{Context, Result};
use uq_glm::{Glm, StreamingGlm};
use uq_gp::{Family, OnlineModel, StreamingGp};
use uq_nn::StreamingNetwork;
use uq_stream::{ClassScores, IntervalScores, Stream as Streaming};

use super::accuracy::{Stream, WARM_UP};
use crate::bench::data::{self, Flat, Row};
use crate::bench::programs::Peers;
use crate::bench::report::Target;
use crate::bench::{Args, Report};

pub(super) fn run(
    args: &Args,
    streams: &[Stream],
    peers: Option<&Peers>,
    report: &mut Report,
) -> Result<()> {
    for Stream { name, rows, .. } in streams.iter().filter(|own| own.is_main() || !args.quick) {
        each_model(name, rows, Family::Gaussian, report)?;
        // Its fit has seen the rows before the scoring starts, so the stream begins after them.
        let (first, rest) = (Flat::of(&rows[..WARM_UP]), &rows[WARM_UP..]);
        let fitted = Glm::builder(Family::Gaussian).fit(first.x()?, &first.y)?;
        score(
            &format!("{name}, from a fitted GLM"),
            StreamingGp::builder().build_from(fitted)?,
            rest,
            0,
            report,
        )?;
        if *name == "bike_hourly" {
            each_model("bike_hourly as counts", rows, Family::Poisson, report)?;
        }
    }
    let drifting = data::generate(6000, 3, 0.9, 1e-3);
    let with = |target: fn(f64) -> f64| {
        drifting.iter().map(|(x, y)| (x.clone(), target(*y))).collect::<Vec<_>>()
    };
    each_model(
        "seeded counts",
        &with(|y| (2.0 * (2.0 * y).exp()).floor()),
        Family::Poisson,
        report,
    )?;
    each_model("seeded classes", &with(|y| f64::from(y > 0.0)), Family::Binomial, report)?;

    let Some(folder) = &args.data else { return Ok(()) };
    for part in ["test1", "train", "test2"] {
        let name = format!("occupancy_{part}");
        let rows = data::read(
            &folder.join(format!("classification/{name}.csv")),
            ["temp", "humidity_ratio"],
            "occupied",
        )?;
        each_model(&name, &rows, Family::Binomial, report)?;
        if let Some(peers) = peers {
            let file = report.path("rows.csv");
            data::write(&file, &rows)?;
            report.add(
                format!("{name}: log loss of river"),
                peers.river("logistic", &file, 1)?[0],
                Target::None,
            );
        }
    }
    Ok(())
}

fn each_model(name: &str, rows: &[Row], family: Family, report: &mut Report) -> Result<()> {
    let inputs = rows[0].0.len();
    // The GP's figures for numbers come first in the suite.
    if family != Family::Gaussian {
        score(
            &format!("{name}, gp"),
            StreamingGp::builder().family(family).build(inputs)?,
            rows,
            WARM_UP,
            report,
        )?;
    }
    score(
        &format!("{name}, glm"),
        StreamingGlm::builder().family(family).build(inputs)?,
        rows,
        WARM_UP,
        report,
    )?;
    score(
        &format!("{name}, nn"),
        StreamingNetwork::builder().family(family).build(inputs)?,
        rows,
        WARM_UP,
        report,
    )
}

fn score<M: OnlineModel + Clone>(
    name: &str,
    mut stream: Streaming<M>,
    rows: &[Row],
    skipped: usize,
    report: &mut Report,
) -> Result<()> {
    let (family, start) = (stream.settings().family, Instant::now());
    let (mut intervals, mut classes) = (IntervalScores::new(0.95)?, ClassScores::default());
    for (row, (x, y)) in rows.iter().enumerate() {
        let forecast = stream.observe(x, *y)?;
        if row >= skipped {
            intervals.push(forecast.mean(), forecast.bounds, *y)?;
            if family == Family::Binomial {
                classes.push(&[1.0 - forecast.mean(), forecast.mean()], *y as usize)?;
            }
        }
    }
    let (summary, time) = (intervals.summary().context("too few rows to score")?, start.elapsed());
    match classes.summary() {
        Some(classes) => report.add(format!("{name}: log loss"), classes.nll, Target::None),
        None => report.add(format!("{name}: interval score"), summary.interval_score, Target::None),
    }
    let target = if family == Family::Gaussian {
        Target::Between(0.94, 0.96)
    } else {
        Target::AtLeast(0.95)
    };
    report.add(format!("{name}: coverage"), summary.coverage, target);
    report.add(
        format!("{name}: µs a row"),
        1e6 * time.as_secs_f64() / rows.len() as f64,
        Target::None,
    );
    Ok(())
}
