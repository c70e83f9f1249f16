//! What is done about a loss that is not finite or has run away: is it the samples' fault, or the
//! point's?

use uq_core::{Error, Result};

use super::pace::Pace;
use super::rule::Stepper;
use super::watch::RUNAWAY;
use crate::intervals::Inference;
use crate::real::{Real, blend, distance, epsilon, norm};
use crate::{Objective, Optimiser};

impl<T: Real> Optimiser<T> {
    fn loss_at(&mut self, objective: &dyn Objective<T>, point: &[T], samples: &[usize]) -> f64 {
        self.spare.evaluate(objective, point, samples);
        self.spare.usable_loss()
    }

    /// An earlier point at which `samples` do far better than their `loss`, if that is suspect.
    ///
    /// # Errors
    /// If they are not finite anywhere on the way back to the start.
    pub(super) fn refuge(
        &mut self,
        objective: &dyn Objective<T>,
        samples: &[usize],
        loss: f64,
    ) -> Result<Option<Vec<T>>> {
        if !self.watch.suspects(loss) {
            return Ok(None);
        }
        let last = self.watch.last.as_ref().filter(|_| self.watch.has_leapt(loss));
        let mut point = last.unwrap_or(&self.watch.best).clone();
        let there = self.loss_at(objective, &point, samples);
        if !loss.is_nan() || !there.is_nan() {
            return Ok((loss.is_nan() || loss > RUNAWAY * there.abs()).then_some(point));
        }
        // The domain may differ from sample to sample, and earlier ones may have let the point stray.
        for share in [1e-4, 1e-3, 0.01, 0.1, 0.25, 0.5, 0.5, 0.5, 0.9, 0.9, 0.99, 1.0] {
            blend(&mut point, share, &self.watch.start);
            let there = self.loss_at(objective, &point, samples);
            if !there.is_nan()
                && norm(&self.spare.gradient_or_nan) <= RUNAWAY * RUNAWAY * (1.0 + self.first_slope)
            {
                self.forget_points();
                return Ok(Some(point));
            }
        }
        // A sampler's draws depend on the first of a run, so runs are tried, not single samples.
        let (point, ends) = (self.stepper.point.clone(), (1..samples.len()).collect::<Vec<_>>());
        let bad =
            ends.partition_point(|&end| !self.loss_at(objective, &point, &samples[..end]).is_nan());
        self.loss_at(objective, &point, &samples[..=bad]);
        let value = if self.spare.loss_or_nan.is_finite() {
            norm(&self.spare.gradient_or_nan)
        } else {
            self.spare.loss_or_nan
        };
        let row = objective.rows().filter(|&rows| rows > 1).map(|_| samples[bad]);
        Err(Error::Value { what: "the loss or gradient", row, column: None, value })
    }

    /// Goes back to `point`. An estimated step then tries again, more carefully.
    pub(super) fn retreat(&mut self, point: &[T]) -> Result<()> {
        let Some(pace) = &mut self.pace else { return Err(self.diverge(point)) };
        pace.follow(point, true, &self.settings.region, self.steps);
        self.start_again_from(point);
        self.steps += 1;
        Ok(())
    }

    pub(super) fn diverge(&mut self, good: &[T]) -> Error {
        self.start_again_from(good);
        self.forget_points();
        self.pace = self.pace.take().map(|_| Pace::new(good, &self.settings.region));
        Error::Diverged { step: self.steps }
    }

    /// Starts the mean of the points afresh.
    pub(super) fn forget_points(&mut self) {
        self.average.fade(0.0);
        self.inference =
            self.settings.intervals.map(|method| Inference::new(method, self.average.mean.len()));
    }

    pub(super) fn start_again_from(&mut self, point: &[T]) {
        self.stepper = Stepper::new(self.settings.rule, point);
        self.abandon_batch();
    }

    pub(super) fn abandon_batch(&mut self) {
        self.batch.clear();
        self.pace.iter_mut().flat_map(Pace::probes).for_each(|probe| probe.group.samples = 0);
    }

    /// A row that is seen once a pass can ruin a solution unnoticed. So after many passes, when two
    /// more cost little, the solution must not be far worse than the start.
    pub(super) fn check_solution(&mut self, objective: &dyn Objective<T>) -> Result<()> {
        let Some(rows) = objective.rows().filter(|&rows| self.samples / 10 >= rows as u64) else {
            return Ok(());
        };
        let (all, start): (Vec<usize>, _) = ((0..rows).collect(), self.watch.start.clone());
        let [before, after] = [&start, &self.solution()].map(|point| {
            self.loss_at(objective, point, &all) + self.settings.region.penalty(point)
        });
        let is_ruined = after.is_nan() || after - before > before.abs() + epsilon::<T>();
        if is_ruined && self.pace.is_some() { Err(self.diverge(&start)) } else { Ok(()) }
    }

    /// Noise that differed between the point and its probe would pass for endless curvature.
    pub(super) fn check_repeatable(
        &mut self,
        objective: &dyn Objective<T>,
        samples: &[usize],
    ) -> Result<()> {
        self.spare.evaluate(objective, &self.stepper.point, samples);
        self.batch.whole.evaluate(objective, &self.stepper.point, samples);
        let first = &self.batch.whole.gradient_or_nan;
        if distance(first, &self.spare.gradient_or_nan) <= epsilon::<T>().sqrt() * norm(first) {
            return Ok(());
        }
        let reason = "the same samples gave two different gradients; draw all random numbers from \
                      the generator, or set `step`";
        Err(Error::Unsupported { operation: "estimate the step size", reason: reason.into() })
    }
}
