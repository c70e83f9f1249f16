//! The textbook rates, as bounds on the mean gap and as slopes on a log-log plot.
//!
//! Every problem has its minimum of 0 at the origin, starts at distance D = 1, and has noise of root
//! mean square σ in a gradient. The largest curvature L is 1.

use anyhow::Result;
use rand::SeedableRng;
use uq_opt::{Generator, Momentum, Optimiser, OptimiserBuilder, Rule, Sampling};

use super::problems::normals;
use crate::bench::report::Target;
use crate::bench::{Report, SEED, plot};

const LEN: usize = 64;
const RUNS: u64 = 16;

#[derive(Clone, Copy)]
enum Shape {
    /// Σ|w|/√p, whose gradient has length 1.
    Cone,
    /// A quadratic whose curvatures fall geometrically to this one. A tiny one hides strong
    /// convexity.
    Bowl(f64),
}

impl Shape {
    /// Each coordinate's loss and slope.
    fn terms(self, w: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let mut curvature = 1.0;
        w.iter().map(move |&w| match self {
            Self::Cone => (w.abs() / (LEN as f64).sqrt(), w.signum() / (LEN as f64).sqrt()),
            Self::Bowl(least) => {
                let slope = curvature * w;
                curvature *= least.powf(1.0 / (LEN - 1) as f64);
                (0.5 * slope * w, slope)
            }
        })
    }
}

pub(super) struct Rate {
    pub(super) name: &'static str,
    /// The range that the fitted slope should be in.
    pub(super) slopes: [f64; 2],
    gaps: Vec<(f64, f64)>,
    bound: Option<fn(f64) -> f64>,
}

impl Rate {
    pub(super) fn slope(&self) -> f64 {
        let logs = || self.gaps.iter().map(|(steps, gap)| (steps.ln(), gap.ln()));
        let centre = logs().map(|point| point.0).sum::<f64>() / self.gaps.len() as f64;
        logs().map(|(x, y)| (x - centre) * y).sum::<f64>()
            / logs().map(|(x, _)| (x - centre).powi(2)).sum::<f64>()
    }

    #[cfg(test)]
    pub(super) fn last_gap(&self) -> f64 {
        self.gaps.last().map_or(f64::NAN, |last| last.1)
    }

    /// The most that the gap comes to of its bound.
    pub(super) fn share_of_bound(&self) -> Option<f64> {
        let bound = self.bound?;
        Some(self.gaps.iter().map(|&(steps, gap)| gap / bound(steps)).fold(0.0, f64::max))
    }
}

fn start() -> [f64; LEN] {
    [(LEN as f64).sqrt().recip(); LEN]
}

/// The mean gap after 25, 50, 100, … steps, each from its own runs, since a step size may depend on
/// the length of the run.
fn gaps(
    (shape, noise): (Shape, f64),
    most_steps: u64,
    settings: impl Fn(u64) -> OptimiserBuilder,
) -> Result<Vec<(f64, f64)>> {
    let mut generator = Generator::seed_from_u64(SEED);
    let mut gap = |steps: u64| -> Result<f64> {
        let mut optimiser = settings(steps).build(&start())?;
        for _ in 0..steps {
            let sd = noise / (LEN as f64 * optimiser.batch_size() as f64).sqrt();
            let terms = shape.terms(optimiser.point()).zip(normals(&mut generator, LEN));
            let gradient: Vec<f64> = terms.map(|((_, slope), z)| slope + sd * z).collect();
            optimiser.push(&gradient)?;
        }
        Ok(shape.terms(&optimiser.solution()).map(|term| term.0).sum())
    };
    let lengths = (0..).map(|doublings| 25 << doublings).take_while(|&steps| steps <= most_steps);
    let mean = |steps| {
        Ok((steps as f64, (0..RUNS).map(|_| gap(steps)).sum::<Result<f64>>()? / RUNS as f64))
    };
    lengths.map(mean).collect()
}

pub(super) fn measure() -> Result<Vec<Rate>> {
    let nagd =
        Optimiser::plain(Rule::Nesterov { momentum: Momentum::Sequence, restart: false }, 1.0);
    let (flat, growing) =
        (Shape::Bowl(1e-9), nagd.clone().sampling(Sampling::Growing { power: 3.0 }));
    let rate = |name, slopes, gaps, bound| Rate { name, slopes, gaps, bound };
    Ok(vec![
        // DG/√t, where G² = 1 + σ² bounds a gradient's mean square.
        rate(
            "SGD, convex",
            [-0.6, -0.4],
            gaps((Shape::Cone, 1.0), 6400, |steps| {
                Optimiser::robust(&start(), 1.0, 2f64.sqrt(), steps)
            })?,
            Some(|t| (2.0 / t).sqrt()),
        ),
        // LG²/(2μ²t), for a step of 1/μt.
        rate(
            "SGD, strongly convex",
            [-1.1, -0.9],
            gaps((Shape::Bowl(0.5), 1.0), 6400, |_| {
                Optimiser::robbins_monro(2.0, 1.0).within(&[0.0; LEN], 1.0)
            })?,
            Some(|t| 4.0 / t),
        ),
        rate(
            "NAGD, exact gradients",
            [-2.1, -1.9],
            gaps((flat, 0.0), 3200, |_| nagd.clone())?,
            Some(|t| 2.0 / (t + 1.0).powi(2)),
        ),
        // The noise of step k adds 4k²σ²/(Lk³) to the numerator.
        rate(
            "NAGD, batches of t³",
            [-2.1, -1.8],
            gaps((flat, 0.1), 400, |_| growing.clone())?,
            Some(|t| (2.0 + 0.04 * (1.0 + t.ln())) / (t + 1.0).powi(2)),
        ),
        rate("NAGD, steady noise", [0.5, 1.5], gaps((flat, 0.1), 3200, |_| nagd.clone())?, None),
        rate(
            "AC-SA, steady noise",
            [-0.6, -0.35],
            gaps((flat, 0.1), 3200, |steps| Optimiser::ac_sa(1.0, 0.1, 1.0, steps))?,
            Some(|t| 4.0 / (t * (t + 1.0)) + 0.4 / t.sqrt()),
        ),
    ])
}

pub(super) fn run(report: &mut Report) -> Result<()> {
    let mut panels = Vec::new();
    for rate in measure()? {
        let name = rate.name;
        report.add(
            format!("{name}: slope"),
            rate.slope(),
            Target::Between(rate.slopes[0], rate.slopes[1]),
        );
        let mut lines = vec![("mean gap".into(), rate.gaps.clone())];
        if let Some((share, bound)) = rate.share_of_bound().zip(rate.bound) {
            report.add(format!("{name}: gap over its bound, at most"), share, Target::AtMost(1.0));
            lines.push(("bound".into(), rate.gaps.iter().map(|&(t, _)| (t, bound(t))).collect()));
        }
        panels.push((name.into(), lines));
    }
    plot::log_log(&report.path("opt-rates.svg"), ["steps", "gap"], &panels)
}
