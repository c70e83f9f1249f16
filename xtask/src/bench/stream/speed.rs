//! Time per row. Rivals take turns.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use uq_gp::{
    CompressedGp, ExactGp, OnlineModel, Prior, Profile, Rows, Stationary, StreamingGp, kernel,
};

use super::accuracy::{Stream, WARM_UP};
use crate::bench::data::{self, Row};
use crate::bench::programs::Peers;
use crate::bench::report::Target;
use crate::bench::timing::{Race, Turn};
use crate::bench::{Args, Report};

fn microseconds(start: Instant, rows: usize) -> f64 {
    start.elapsed().as_secs_f64() * 1e6 / rows as f64
}

/// Seconds a row and RMSE, after the first `points` rows. `observe` returns the forecast mean.
fn time(
    rows: &[Row],
    points: usize,
    mut observe: impl FnMut(&Row) -> uq_gp::Result<f64>,
) -> Result<Turn> {
    let (first, rest) = rows.split_at(points);
    first.iter().try_for_each(|row| observe(row).map(drop))?;
    let start = Instant::now();
    let squares: uq_gp::Result<f64> =
        rest.iter().map(|row| Ok((observe(row)? - row.1).powi(2))).sum();
    Ok((1e-6 * microseconds(start, rest.len()), (squares? / rest.len() as f64).sqrt()))
}

/// The RBF length and the noise sd with the most evidence, on a grid.
fn likeliest(rows: &[Row]) -> Result<(f64, f64)> {
    let (x, y): (Vec<&[f64]>, Vec<f64>) = rows.iter().map(|(x, y)| (&x[..], *y)).unzip();
    let (x, mut best) = (x.concat(), (f64::NEG_INFINITY, 0.0, 0.0));
    for length in (2..=10).map(|halves| 0.5 * f64::from(halves)) {
        for noise_sd in [0.08, 0.1, 0.12, 0.15, 0.2] {
            let settings =
                ExactGp::builder().kernel(kernel::rbf().sd(1.0).length(length)).mean(0.0);
            let found = (
                settings.noise_sd(noise_sd).fit(Rows::new(&x, 8)?, &y)?.log_evidence(),
                length,
                noise_sd,
            );
            best = if found > best { found } else { best };
        }
    }
    Ok((best.1, best.2))
}

/// Eight inputs, with pruning on and the same fixed hyperparameters for all.
pub(super) fn rows(args: &Args, peers: Option<&Peers>, report: &mut Report) -> Result<()> {
    let (rows, file) = (data::generate(10_000, 8, 0.0, 0.0), report.path("rows.csv"));
    data::write(&file, &rows)?;
    let (length, noise_sd) = likeliest(&rows[..800])?;
    let steady = Prior::new(Stationary::new(Profile::Rbf, 1.0, &[length; 8])?, noise_sd);
    // Forgetting this fast makes every row displace a point, which is the slowest case.
    let mut restless = steady.clone();
    restless.curve_memory = 20.0;
    let fixed = StreamingGp::builder()
        .tuning(false)
        .profile(Profile::Rbf)
        .lengths(&[length; 8])
        .signal_sd(1.0);
    let fixed = fixed.noise_sd(noise_sd).memory(f64::INFINITY).lags(0).seasonal(false);

    for points in [128, 256] {
        let race = |name: &str, rivals| Race {
            name: format!("{points} points{name}"),
            unit: ("µs a row", 1e6),
            figure: "RMSE",
            rivals,
            speed_up: Target::AtLeast(3.0),
        };
        let gprx = |_: &str, threads| {
            peers.context("no peers")?.gprx(&file, points, [length, noise_sd], threads)
        };
        let wrapped = || {
            let mut gp = fixed.clone().budget(points).build(8)?;
            time(&rows, points, |(x, y)| Ok(gp.observe(x, *y)?.mean()))
        };
        let (ours, theirs) = race("", if peers.is_some() { &["gprx"] } else { &[] })
            .run(args, report, wrapped, gprx)?;
        // Equal accuracy is taken to be within 2%, about what another seed moves the ratio by.
        theirs.iter().for_each(|own| {
            report.add(
                format!("{points} points: RMSE over gprx's"),
                ours / own,
                Target::AtMost(1.02),
            )
        });
        for (name, prior) in [
            (", with no guards or calibration", &steady),
            (", and pruning on every row", &restless),
        ] {
            let bare = || {
                let mut gp = CompressedGp::new(prior.clone(), points)?;
                time(&rows, points, |(x, y)| Ok(gp.observe(x, *y)?.mean()))
            };
            race(name, &[]).run(args, report, bare, gprx)?;
        }
    }
    Ok(())
}

/// Runs do the same work, so a row's least time over several leaves out the system's pauses.
pub(super) fn slowest_row(Stream { name, rows, .. }: &Stream, report: &mut Report) -> Result<()> {
    let mut times = vec![f64::INFINITY; rows.len()];
    for _ in 0..3 {
        let mut gp = StreamingGp::builder().build(rows[0].0.len())?;
        for ((x, y), least) in rows.iter().zip(&mut times) {
            let start = Instant::now();
            gp.observe(x, *y)?;
            *least = least.min(microseconds(start, 1));
        }
    }
    let (mean, slowest) =
        (times.iter().sum::<f64>() / rows.len() as f64, times.into_iter().fold(0.0, f64::max));
    report.add(
        format!("{name}: slowest row, in mean rows"),
        slowest / mean,
        Target::AtMost(1000.0),
    );
    Ok(())
}

pub(super) fn whole_process(
    args: &Args,
    uq: &Path,
    stream: &Stream,
    peers: Option<&Peers>,
    report: &mut Report,
) -> Result<()> {
    let (Stream { name, rows, .. }, file) = (stream, report.path("rows.csv"));
    data::write(&file, rows)?;
    let (forecasts, rivals) =
        (report.path("forecasts.csv"), if peers.is_some() { &["river"][..] } else { &[] });
    let ours = || {
        let (mut command, start) = (Command::new(uq), Instant::now());
        command.arg("stream").arg(&file).args(["--target", "y"]);
        crate::run(command.stdout(std::fs::File::create(&forecasts)?).stderr(Stdio::null()))?;
        let time = 1e-6 * microseconds(start, rows.len());
        let scored = &data::read(&forecasts, ["mean", "mean"], "observed")?[WARM_UP..];
        Ok((
            time,
            (scored.iter().map(|(mean, y)| (mean[0] - y).powi(2)).sum::<f64>()
                / scored.len() as f64)
                .sqrt(),
        ))
    };
    let river = |_: &str, threads| {
        peers.context("no peers")?.river("time", &file, threads).map(|own| (own[0], own[1]))
    };
    // On a short stream, the first tunings outweigh everything else.
    let speed_up = if *name == "gas_turbine" { Target::AtLeast(1.0) } else { Target::None };
    let race = Race {
        name: format!("uq stream on {name}"),
        unit: ("µs a row", 1e6),
        figure: "RMSE",
        rivals,
        speed_up,
    };
    race.run(args, report, ours, river).map(drop)
}
