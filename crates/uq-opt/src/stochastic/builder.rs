//! An optimiser's settings, and the check that they go together.

use serde::{Deserialize, Serialize};
use uq_core::{Error, Result, check};

use super::batch::GROUPS;
use super::region::{Constraint, Region};
use super::sampling::LARGEST;
use crate::real::Real;
use crate::{Averaging, Intervals, Rule, Sampling, Schedule};

/// The parts of an [`Optimiser`](crate::Optimiser). Each of its constructors gives a working set, and any part can then
/// be replaced.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct OptimiserBuilder<T = f64> {
    pub(super) rule: Rule,
    /// `None` if it is estimated.
    pub(super) step: Option<f64>,
    pub(super) schedule: Schedule,
    pub(super) batch: usize,
    pub(super) groups: usize,
    pub(super) sampling: Sampling,
    pub(super) batch_growth: f64,
    pub(super) averaging: Averaging,
    pub(super) region: Region<T>,
    pub(super) intervals: Option<Intervals>,
    /// The level, and the half-widths to reach.
    pub(super) narrow: Option<(f64, Vec<f64>)>,
    pub(super) tolerance: f64,
    pub(super) max_samples: Option<u64>,
    pub(super) max_steps: u64,
    pub(super) seed: u64,
}

impl<T: Real> OptimiserBuilder<T> {
    /// Sets the update rule.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// Sets the step size, before the schedule's factor, instead of estimating it.
    pub fn step(self, step: f64) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Sets how the step size changes.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// Sets the size of the first batch.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Sets in how many parts a batch is evaluated, from 1 to the default of 8. Threads share the
    /// parts. Fewer suit an objective that works on many samples at once, but then the gradient's
    /// variance is not measured. It applies only to a fixed batch with a given step size.
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Sets how the batch grows.
    pub fn sampling(self, sampling: Sampling) -> Self {
        Self { sampling, ..self }
    }

    /// Lets the tests raise a batch only to this times the root of the samples used so far, and
    /// further once rows repeat or rare samples hold the step back. The default is 0.4. Infinity
    /// lifts the limit, which spends samples early.
    pub fn batch_growth(self, batch_growth: f64) -> Self {
        Self { batch_growth, ..self }
    }

    /// Sets which mean of the points is the solution.
    pub fn averaging(self, averaging: Averaging) -> Self {
        Self { averaging, ..self }
    }

    /// Keeps the point in a box, in place of any ball. Bounds may be infinite or equal.
    pub fn bounded(mut self, lower: &[T], upper: &[T]) -> Self {
        self.region.constraint =
            Some(Constraint::Box { lower: lower.to_vec(), upper: upper.to_vec() });
        self
    }

    /// Keeps the point in a ball, in place of any box.
    pub fn within(mut self, centre: &[T], radius: f64) -> Self {
        self.region.constraint = Some(Constraint::Ball { centre: centre.to_vec(), radius });
        self
    }

    /// Adds each coordinate's magnitude, times its penalty, to the mean loss. A proximal step handles
    /// it, so the [`iterate`](crate::Optimiser::iterate) has exact zeros, which a mean of points
    /// blurs. AC-SA's iterate is such a mean.
    pub fn l1(mut self, penalties: &[T]) -> Self {
        self.region.l1 = Some(penalties.to_vec());
        self
    }

    /// Keeps what [`Optimiser::intervals`](crate::Optimiser::intervals) needs. Start from
    /// [`Optimiser::averaged_sgd`](crate::Optimiser::averaged_sgd).
    pub fn intervals(self, method: Intervals) -> Self {
        Self { intervals: Some(method), ..self }
    }

    /// Stops once each coordinate's interval at `level` reaches no farther from the solution than
    /// its half-width, which may be infinite. Intervals are plug-in unless others were asked for.
    pub fn until_narrow(self, level: f64, half_widths: &[f64]) -> Self {
        let intervals = self.intervals.or(Some(Intervals::PlugIn));
        Self { intervals, narrow: Some((level, half_widths.to_vec())), ..self }
    }

    /// Sets the length of the whole data set's gradient that counts as converged, relative to the
    /// first gradients if those were shorter than 1. The default is 1e-7, or 1e-4 for f32.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets how many samples may be used in all. With no limit on steps either, it is a million, or
    /// 100 passes over a data set if that is more. With intervals it is one pass.
    pub fn max_samples(self, samples: u64) -> Self {
        Self { max_samples: Some(samples), ..self }
    }

    /// Sets how many samples may be used, unless a limit on samples or steps was set already.
    #[doc(hidden)]
    pub fn unless_limited(self, samples: u64) -> Self {
        if self.max_samples.is_none() && self.max_steps == u64::MAX {
            self.max_samples(samples)
        } else {
            self
        }
    }

    /// Sets how many steps may be taken in all.
    pub fn max_steps(self, max_steps: u64) -> Self {
        Self { max_steps, ..self }
    }

    /// Sets the seed that shuffles a data set. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The most samples to use of a data set with so many `rows`.
    pub(super) fn budget(&self, rows: Option<usize>) -> u64 {
        let rows = rows.map(|rows| rows as u64);
        match (self.max_samples, rows) {
            (most, Some(rows)) if self.intervals.is_some() => most.unwrap_or(rows).min(rows),
            (Some(most), _) => most,
            (None, _) if self.max_steps < u64::MAX => u64::MAX,
            (None, rows) => rows.unwrap_or(0).saturating_mul(100).max(1_000_000),
        }
    }

    pub(super) fn check(&self, len: usize) -> Result<()> {
        check::parameter("the number of coordinates", len as f64, len > 0, "at least 1")?;
        self.rule.check()?;
        self.step.map_or(Ok(()), |step| check::positive("the step size", step))?;
        self.schedule.check()?;
        self.sampling.check()?;
        self.region.check(len)?;
        let (batch, growth) = (self.batch, self.batch_growth);
        check::parameter(
            "the batch size",
            batch as f64,
            (1..=LARGEST).contains(&batch),
            "1 to 2^26",
        )?;
        let groups = self.groups;
        check::parameter("the groups", groups as f64, (1..=GROUPS).contains(&groups), "1 to 8")?;
        check::parameter("the batch's growth", growth, growth > 0.0, "positive")?;
        check::non_negative("the tolerance", self.tolerance)?;
        if let Some((level, half_widths)) = &self.narrow {
            check::probability("the level", *level)?;
            check::length("number of half-widths", len, half_widths.len())?;
            for &half in half_widths {
                check::parameter("a half-width", half, half > 0.0, "positive")?;
            }
        }
        self.intervals.map_or(Ok(()), |method| method.check(len))?;
        self.check_conflicts()
    }

    fn check_conflicts(&self) -> Result<()> {
        let noise = self.sampling.noise_allowed();
        let is_adam = matches!(self.rule, Rule::AdamW { .. });
        let is_ball = matches!(self.region.constraint, Some(Constraint::Ball { .. }));
        let is_polyak_ruppert = self.rule == Rule::Sgd
            && self.sampling == Sampling::Fixed
            && matches!(self.averaging, Averaging::Uniform | Averaging::Tail { .. })
            && matches!(self.schedule, Schedule::Decay { power, .. } if 0.5 < power && power < 1.0);
        if is_adam && self.step.is_none() {
            return Err(Error::from_argument(
                "step",
                "not set",
                "a step size for AdamW, such as 0.001",
            ));
        }
        check::conflicts(&[
            (
                noise.is_some() && self.batch < 2,
                "batch",
                "sampling",
                "a sampling test requires an initial batch size of at least 2",
            ),
            (
                self.rule.accelerates() && noise.is_some_and(|noise| noise >= 1.0),
                "sampling",
                "rule",
                "momentum diverges under these thresholds; keep theta² + nu² below 1",
            ),
            (
                is_adam && is_ball,
                "rule",
                "within",
                "AdamW converges to the wrong point of a ball; use a box or another rule",
            ),
            (
                self.intervals.is_some() && !is_polyak_ruppert,
                "intervals",
                "rule",
                "intervals are valid only for SGD with a fixed batch size, a decay of power between \
                 ½ and 1, and uniform or tail averaging; start from Optimiser::averaged_sgd()",
            ),
            (
                self.intervals.is_some() && self.region.constraint.is_some(),
                "intervals",
                if is_ball { "within" } else { "bounded" },
                "intervals are not valid with a box or a ball constraint; omit one of them",
            ),
            (
                self.intervals.is_some() && self.region.l1.is_some(),
                "intervals",
                "l1",
                "intervals are not valid with an L1 penalty; omit one of them",
            ),
        ])
    }
}
