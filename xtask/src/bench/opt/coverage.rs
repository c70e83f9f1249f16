//! How often the 95% intervals of `Optimiser::averaged_sgd` hold the true coefficients.

use anyhow::Result;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use uq_opt::{Generator, Intervals, Optimiser, Sampler};

use crate::bench::report::Target;
use crate::bench::{Args, Report, SEED};

/// An intercept, and four inputs of which neighbours have correlation ½.
const TRUTH: [f64; 5] = [0.5, 1.0, -1.0, 0.5, 0.0];
const SAMPLES: u64 = 20_000;

#[derive(Clone, Copy)]
pub(super) struct Case {
    logistic: bool,
    method: Intervals,
    /// Run until the half-widths are this, instead of for a fixed number of samples.
    narrow: Option<f64>,
}

const fn case(logistic: bool, method: Intervals, narrow: Option<f64>) -> Case {
    Case { logistic, method, narrow }
}

pub(super) const CASES: [Case; 6] = [
    case(false, Intervals::PlugIn, None),
    case(false, Intervals::RandomScaling, None),
    case(true, Intervals::PlugIn, None),
    case(true, Intervals::RandomScaling, None),
    case(false, Intervals::PlugIn, Some(0.02)),
    case(false, Intervals::RandomScaling, Some(0.02)),
];

impl Case {
    pub(super) fn name(self) -> String {
        let model = if self.logistic { "logistic" } else { "linear" };
        let method = if self.method == Intervals::PlugIn { "plug-in" } else { "random scaling" };
        format!("{model}, {method}{}", if self.narrow.is_some() { ", until narrow" } else { "" })
    }

    fn loss(self, w: &[f64], generator: &mut Generator, gradient: &mut [f64]) -> f64 {
        let mut x = [1.0, generator.sample(StandardNormal), 0.0, 0.0, 0.0];
        for i in 2..5 {
            x[i] = 0.5 * x[i - 1] + 0.75f64.sqrt() * generator.sample::<f64, _>(StandardNormal);
        }
        let [true_f, f] = [&TRUTH, w].map(|w| (0..5).map(|i| w[i] * x[i]).sum::<f64>());
        let sigmoid = |f: f64| (1.0 + (-f).exp()).recip();
        let (loss, slope) = if self.logistic {
            let sign = if generator.random::<f64>() < sigmoid(true_f) { 1.0 } else { -1.0 };
            let wrong = sigmoid(-sign * f);
            (-(-wrong).ln_1p(), -sign * wrong)
        } else {
            let error = f - true_f - generator.sample::<f64, _>(StandardNormal);
            (0.5 * error * error, error)
        };
        gradient.copy_from_slice(&x.map(|x| slope * x));
        loss
    }
}

pub(super) struct Found {
    /// The share of runs in which each coefficient was covered.
    coverage: [f64; 5],
    pub(super) half_width: f64,
    samples: f64,
}

pub(super) fn simulate(case: Case, runs: u64) -> Result<Found> {
    let settings = Optimiser::averaged_sgd().intervals(case.method);
    let settings = match case.narrow {
        Some(half) => settings.until_narrow(0.95, &[half; 5]),
        None => settings.max_samples(SAMPLES),
    };
    let run = |run: u64| {
        let mut optimiser = settings.build(&[0.0; 5])?;
        optimiser.minimise(&Sampler::new(
            SEED + run,
            |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
                case.loss(w, generator, gradient)
            },
        ))?;
        Ok((optimiser.intervals(0.95)?, optimiser.samples()))
    };
    let mut found = Found { coverage: [0.0; 5], half_width: 0.0, samples: 0.0 };
    for (intervals, samples) in (0..runs).into_par_iter().map(run).collect::<Result<Vec<_>>>()? {
        for (i, interval) in intervals.iter().enumerate() {
            found.coverage[i] += f64::from(interval.contains(TRUTH[i]));
            found.half_width += 0.5 * interval.width() / (5 * runs) as f64;
        }
        found.samples += samples as f64 / runs as f64;
    }
    found.coverage = found.coverage.map(|count| count / runs as f64);
    Ok(found)
}

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    for case in CASES {
        let (name, found) = (case.name(), simulate(case, if args.quick { 100 } else { 1000 })?);
        // A hundred runs cannot tell 93% from 95%.
        let target = if args.quick { Target::None } else { Target::Between(0.93, 0.97) };
        let coverage = found.coverage.into_iter();
        report.add(format!("{name}: coverage"), coverage.clone().sum::<f64>() / 5.0, target);
        report.add(format!("{name}: least coverage"), coverage.clone().fold(1.0, f64::min), target);
        report.add(format!("{name}: most coverage"), coverage.fold(0.0, f64::max), target);
        report.add(format!("{name}: half-width"), found.half_width, Target::None);
        report.add(format!("{name}: samples"), found.samples, Target::None);
    }
    Ok(())
}
