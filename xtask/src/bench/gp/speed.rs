//! Times against the peers', on the jobs that `benches/peers/python/batch_gp.py` describes.

use std::path::PathBuf;

use anyhow::{Context, Result};
use uq_gp::{ExactGp, Model, SparseGp, kernel};

use crate::bench::data::{self, Flat};
use crate::bench::programs::Peers;
use crate::bench::report::Target;
use crate::bench::sets::{Set, Split};
use crate::bench::timing::{Race, Turn, agree, turn};
use crate::bench::{Args, Report};

/// Each job, its rows and size, and the speed-up to reach.
const JOBS: [(&str, [usize; 2], f64); 7] = [
    ("evidence", [200, 0], 2.0),
    ("evidence", [2000, 0], 2.0),
    ("evidence", [4000, 0], 2.0),
    ("predict", [200, 10_000], 4.0),
    ("predict", [2000, 10_000], 1.5),
    ("bound", [36_000, 128], 5.0),
    ("bound", [36_000, 512], 3.0),
];

pub(super) fn run(args: &Args, peers: Option<&Peers>, report: &mut Report) -> Result<()> {
    let (rows, file) = (data::generate(36_000, 8, 0.0, 0.0), report.path("gp-rows.csv"));
    data::write(&file, &rows)?;
    let flat = Flat::of(&rows);
    for (job, sizes @ [n, size], ratio) in
        JOBS.into_iter().filter(|own| !args.quick || own.1[0] != 4000)
    {
        let (name, rivals): (_, &[&str]) = match job {
            "evidence" => (
                format!("exact evidence and gradient, n = {n}"),
                &["gprx", "GPy", "GPyTorch", "scikit-learn"],
            ),
            "predict" => (
                format!("10,000 means and variances, n = {n}"),
                &["gprx", "GPy", "GPyTorch", "scikit-learn"],
            ),
            _ => (format!("sparse bound and gradient, m = {size}"), &["gprx", "GPy", "GPyTorch"]),
        };
        if args.skips(&name) {
            continue;
        }
        let rivals = if peers.is_some() { rivals } else { &[] };
        let race = Race {
            name,
            unit: ("ms", 1e3),
            figure: "result",
            rivals,
            speed_up: Target::AtLeast(ratio),
        };
        let theirs = |rival: &str, threads| {
            peers.context("no peers")?.batch(rival, job, &file, sizes, threads)
        };
        agree(&race.name, race.run(args, report, || time(args, job, &flat, sizes), theirs)?, 1e-4)?;
    }
    let Some(peers) = peers else { return Ok(()) };
    whole_exact_fit(
        args,
        &Set::load(args, "concrete")?.unwrap_or_else(|| Set::seeded(1030)),
        peers,
        report,
    )?;
    match Set::load(args, "kin40k")? {
        Some(set) if args.long && !args.skips("whole sparse fit, kin40k") => {
            whole_sparse_fit(&set, peers, report)
        }
        _ => Ok(()),
    }
}

fn time(args: &Args, job: &str, rows: &Flat, [n, size]: [usize; 2]) -> Result<Turn> {
    let (all, kernel) = (rows.x()?, kernel::rbf().sd(1.0).length(2.0));
    let (x, y) = (all.slice(0..n), &rows.y[..n]);
    let exact = ExactGp::builder().kernel(kernel.clone()).noise_sd(0.1).mean(0.0);
    let sparse = SparseGp::builder()
        .kernel(kernel)
        .noise_sd(0.1)
        .mean(0.0)
        .inducing_points(all.slice(0..size));
    let fitted = (job == "predict").then(|| exact.fit(x, y)).transpose()?;
    turn(args, || {
        Ok(match &fitted {
            Some(gp) => gp
                .predict(all.slice(n..n + size))?
                .iter()
                .map(|p| p.mean().powi(2) + p.variance())
                .sum(),
            None if job == "bound" => sparse.evidence(x, y)?.value,
            None => exact.evidence(x, y)?.value,
        })
    })
}

/// Writes the training rows and then the test rows.
fn write(split: &Split, report: &Report) -> Result<PathBuf> {
    let file = report.path("gp-split.csv");
    data::write(&file, &[&split.train[..], &split.test].concat()).map(|()| file)
}

fn whole_exact_fit(args: &Args, set: &Set, peers: &Peers, report: &mut Report) -> Result<()> {
    let (split, name) = (set.first_split()?, format!("whole exact fit, {}", set.name));
    if args.skips(&name) {
        return Ok(());
    }
    let (file, rivals) = (write(&split, report)?, &["scikit-learn", "GPy"]);
    let race = Race {
        name,
        unit: ("seconds", 1.0),
        figure: "NLL",
        rivals,
        speed_up: Target::AtLeast(8.0),
    };
    let ours =
        || split.trial(|x, y| ExactGp::builder().fit(x, y)).map(|(time, own)| (time, own.nll));
    let theirs =
        |rival: &str, threads| peers.batch(rival, "fit", &file, [split.train.len(), 0], threads);
    race.run(args, report, ours, theirs).map(drop)
}

/// GPy is stopped as soon as its NLL reaches the goal. uq runs its default fit to the end.
fn whole_sparse_fit(set: &Set, peers: &Peers, report: &mut Report) -> Result<()> {
    let (split, name) = (set.first_split()?, format!("whole sparse fit, {}", set.name));
    let (ours, scores) = split.trial(|x, y| SparseGp::builder().fit(x, y))?;
    let (theirs, nll) =
        peers.batch("GPy", "sparse-fit", &write(&split, report)?, [split.train.len(), 512], 2)?;
    report.add(format!("{name}: seconds, GPy"), theirs, Target::None);
    report.add(format!("{name}: NLL, GPy"), nll, Target::None);
    report.add(format!("{name}: seconds"), ours, Target::None);
    report.add(format!("{name}: NLL"), scores.nll, Target::AtMost(-0.29));
    report.add(format!("{name}: speed-up"), theirs / ours, Target::AtLeast(10.0));
    Ok(())
}
