//! The `calibrate` suite: the online rules that set a stream's intervals, on the same forecasts.

use anyhow::{Context, Result};
use uq_calibrate::IntervalScores;
use uq_gp::{Calibration, Interval, StreamingGp};

use super::data::{self, Row};
use super::report::Target;
use super::stream::accuracy::{self, WARM_UP};
use super::{Args, Report, plot};

const METHODS: [(&str, Calibration); 5] = [
    ("log tracking", Calibration::LogTracking),
    ("tracking", Calibration::Tracking),
    ("ACI", Calibration::Aci),
    ("DtACI", Calibration::DtAci),
    ("none", Calibration::None),
];

/// Every 1,500 rows the level steps by 3 sds of the noise, or the noise's sd changes up to tenfold.
fn shifted(in_level: bool) -> Vec<Row> {
    let shift = |(row, (x, y)): (usize, Row)| {
        let (spell, noise) = (row / 1500 % 4, 0.1 * x[3]);
        let added = if in_level {
            0.3 * [0.0, 1.0, -1.0, 0.0][spell]
        } else {
            noise * [0.0, 3.0, 0.0, 10.0][spell]
        };
        (x[..3].to_vec(), y + added)
    };
    // The fourth input is only a source of noise.
    let noises = data::generate(9000, 4, 0.0, 0.0).into_iter().rev().map(|row| row.0[0]);
    let rows = data::generate(9000, 3, 0.0, 0.0).into_iter().zip(noises);
    rows.map(|((x, y), noise)| ([x, vec![noise]].concat(), y)).enumerate().map(shift).collect()
}

/// The target is stuck for the first third of the rows, so that its errors start from nothing.
fn stuck() -> Vec<Row> {
    let mut rows = data::generate(9000, 3, 0.0, 0.0);
    rows[..3000].iter_mut().for_each(|row| row.1 = 0.0);
    rows
}

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let main = accuracy::streams(args)?
        .into_iter()
        .filter(accuracy::Stream::is_main)
        .map(|own| (own.name, own.rows));
    let streams: Vec<_> = main
        .chain([
            ("shifts in level", shifted(true)),
            ("shifts in variance", shifted(false)),
            ("a stuck sensor", stuck()),
        ])
        .collect();
    // For each method, the mean log of its scores and its least coverage.
    let (mut totals, mut curves) = ([(0.0, 1f64); METHODS.len()], Vec::new());
    let mut moving = [0.0; METHODS.len()];
    for (name, rows) in &streams {
        for (((method, calibration), (log, least)), moving) in
            METHODS.into_iter().zip(&mut totals).zip(&mut moving)
        {
            let mut gp = StreamingGp::builder().calibration(calibration).build(rows[0].0.len())?;
            let (mut scores, mut hits, mut unbounded) =
                (IntervalScores::new(0.95)?, Vec::new(), 0.0);
            for (row, (x, y)) in rows.iter().enumerate() {
                let forecast = gp.observe(x, *y)?;
                if row >= WARM_UP {
                    // An unbounded interval would score infinitely badly. It gets the stream's
                    // finite stand-in, which is about twice the usual width.
                    let is_bounded = forecast.bounds.width().is_finite();
                    let scored: Interval = if is_bounded {
                        forecast.bounds
                    } else {
                        forecast.prediction.interval(0.95)?
                    };
                    scores.push(forecast.mean(), scored, *y)?;
                    hits.push(f64::from(forecast.bounds.contains(*y)));
                    unbounded += f64::from(!is_bounded);
                }
            }
            let (score, count) = (
                scores.summary().context("too few rows to score")?.interval_score,
                hits.len() as f64,
            );
            let (rolling, is_default) =
                (accuracy::rolling(&hits), calibration == Calibration::default());
            let worst = rolling.iter().copied().fold(1.0, f64::min);
            // A stuck target is always covered.
            let coverage = if is_default && *name != "a stuck sensor" {
                Target::Between(0.94, 0.96)
            } else {
                Target::None
            };
            report.add(format!("{name}, {method}: interval score"), score, Target::None);
            report.add(
                format!("{name}, {method}: coverage"),
                hits.iter().sum::<f64>() / count,
                coverage,
            );
            report.add(
                format!("{name}, {method}: least coverage of 500 rows"),
                worst,
                Target::None,
            );
            report.add(
                format!("{name}, {method}: share unbounded"),
                unbounded / count,
                Target::None,
            );
            if *name != "a stuck sensor" {
                *moving += score.ln() / (streams.len() - 1) as f64;
            }
            *least = least.min(worst);
            *log += score.ln() / streams.len() as f64;
            if *name == "shifts in variance" {
                curves.push((method.to_string(), rolling));
            }
        }
    }
    // The default is to be the winner among those that cover 90% of every 500 rows.
    let default = METHODS
        .iter()
        .position(|own| own.1 == Calibration::default())
        .context("the default is not compared")?;
    for ((method, calibration), (log, least)) in METHODS.into_iter().zip(totals) {
        let honest =
            if calibration == Calibration::default() { Target::AtLeast(0.9) } else { Target::None };
        report.add(format!("{method}: least coverage of 500 rows"), least, honest);
        report.add(
            format!("{method}: geometric mean of the scores over the default's"),
            (log - totals[default].0).exp(),
            if least >= 0.9 { Target::AtLeast(1.0) } else { Target::None },
        );
    }
    let best = moving.into_iter().fold(f64::INFINITY, f64::min);
    report.add(
        "without the stuck sensor: the default over the best rule",
        (moving[default] - best).exp(),
        Target::AtMost(1.0),
    );
    plot::coverage(&report.path("calibrate-coverage.svg"), &curves)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::seeded;

    #[test]
    fn each_rule_scores_as_it_did() -> Result<()> {
        seeded::within(
            &seeded::run(run)?,
            0.03,
            &[
                ("shifts in level, log tracking: interval score", 0.5392),
                ("shifts in variance, log tracking: interval score", 1.849),
                ("shifts in variance, tracking: interval score", 1.796),
                ("shifts in variance, ACI: interval score", 1.842),
                ("shifts in variance, DtACI: interval score", 1.819),
                ("shifts in variance, none: interval score", 2.564),
                ("a stuck sensor, log tracking: interval score", 0.5425),
                ("log tracking: least coverage of 500 rows", 0.908),
            ],
        )
    }
}
