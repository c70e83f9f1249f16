//! The three ways for gradients to arrive.

use std::ops::ControlFlow;

use uq_core::{Error, Progress, Result, check};
use uq_linalg::threads::{join_closures, visit_in_parallel};

use super::batch::{Group, Site};
use super::pace::Pace;
use super::watch::RUNAWAY;
use crate::real::{Real, check_vector};
use crate::{Dataset, Objective, Optimiser, Stop};

/// A batch with this many samples times coordinates is worth sharing among threads.
const SHARED: usize = 1 << 14;

impl<T: Real> Optimiser<T> {
    /// Takes steps until a limit or a goal is reached. Large batches are shared among rayon's
    /// threads, with the same result for any number of them.
    ///
    /// # Errors
    /// [`Error::Value`] names a sample whose loss or gradient is not finite; the state is as it was
    /// after the last step. After [`Error::Diverged`], the solution is the last good point.
    pub fn minimise(&mut self, objective: &(impl Objective<T> + Sync)) -> Result<Stop> {
        self.minimise_with_progress(objective, |_| ControlFlow::Continue(()))
    }

    /// The same, showing `progress` in samples before each step. It may cancel the run, which can
    /// then be saved or called again.
    ///
    /// # Errors
    /// As [`minimise`](Self::minimise).
    pub fn minimise_with_progress(
        &mut self,
        objective: &(impl Objective<T> + Sync),
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Stop> {
        self.minimise_objective(objective, &mut progress)
    }

    /// Takes trait objects, so that the optimiser is not compiled again for each objective.
    #[inline(never)]
    fn minimise_objective(
        &mut self,
        objective: &(dyn Objective<T> + Sync),
        progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Stop> {
        let rows = objective.rows();
        check::parameter("the number of rows", 0.0, rows != Some(0), "at least 1")?;
        if self.inference.is_some() && !objective.has_true_gradients() {
            return Err(Error::Conflict {
                name: "intervals",
                conflicts_with: "objective",
                advice: "intervals require the gradients of a loss, which `Spsa` and `root` do not provide",
            });
        }
        if self.batch.samples() > 0 {
            self.batch.close();
            self.advance(None)?;
        }
        let budget = self.settings.budget(rows);
        let count = |samples: u64| usize::try_from(samples).unwrap_or(usize::MAX);
        loop {
            let size = self.sizer.size.min(rows.unwrap_or(usize::MAX));
            let by_steps = self.settings.max_steps.saturating_sub(self.steps);
            let most =
                budget.min(by_steps.saturating_mul(size as u64).saturating_add(self.samples));
            if self.is_narrow()? {
                return Ok(Stop::Narrow);
            } else if by_steps == 0 {
                return self.check_solution(objective).map(|()| Stop::OutOfSteps);
            } else if self.samples + size as u64 > budget {
                return self.check_solution(objective).map(|()| Stop::OutOfSamples);
            }
            let (stage, done, most) = ("minimising", count(self.samples), count(most));
            if progress(&Progress { stage, done, most }).is_break() {
                return Ok(Stop::Cancelled);
            }
            let mut order = std::mem::take(&mut self.order);
            let samples = order.take(self.settings.seed, rows, self.samples, size);
            let stop = self.learn(objective, samples);
            self.order = order;
            if let Some(stop) = stop? {
                return Ok(stop);
            }
        }
    }

    /// Adds one sample to the batch, and takes a step if that fills it. `loss(point, gradient)`
    /// returns the sample's loss and writes its gradient over zeros; it may be called at several
    /// points. Limits do not apply.
    ///
    /// # Errors
    /// [`Error::Value`] if the sample's loss or gradient is not finite, which changes nothing.
    /// After [`Error::Diverged`], the solution is the last good point.
    pub fn observe(&mut self, loss: impl Fn(&[T], &mut [T]) -> f64) -> Result<()> {
        let sample = Dataset::new(1, |point: &[T], _, gradient: &mut [T]| loss(point, gradient));
        self.observe_sample(&sample)
    }

    /// Adds sample 0 of `sample` to the batch.
    #[inline(never)]
    fn observe_sample(&mut self, sample: &dyn Objective<T>) -> Result<()> {
        self.spare.evaluate(sample, &self.stepper.point, &[0]);
        let found = self.spare.usable_loss();
        if self.watch.suspects(found) {
            if let Some(refuge) = self.refuge(sample, &[0], found)? {
                self.retreat(&refuge)?;
            }
            self.spare.evaluate(sample, &self.stepper.point, &[0]);
        }
        if self.pace.is_some() && self.samples == 0 && self.batch.samples() == 0 {
            self.check_repeatable(sample, &[0])?;
        }
        let group = self.batch.samples() % self.batch.groups.len();
        let probed = self.probed(self.sizer.size);
        self.batch.groups[group].merge(&self.spare);
        if let Some(pace) = &mut self.pace {
            pace.inspect(sample, &[0], &self.spare, self.sizer.size, &self.settings.region);
            for probe in pace.probes().iter_mut().filter(|_| group == probed) {
                self.spare.evaluate(sample, &probe.point, &[0]);
                probe.group.merge(&self.spare);
            }
        }
        self.add_to_intervals(sample, &[0]);
        if self.batch.samples() >= self.sizer.size {
            self.batch.close();
            self.advance(None)?;
        }
        Ok(())
    }

    /// Takes a step with the mean `gradient` of [`batch_size`](Self::batch_size) samples at
    /// [`point`](Self::point). Limits do not apply.
    ///
    /// # Errors
    /// If `gradient` is malformed, or the settings need more than a gradient: an estimated step, a
    /// sampling test or plug-in intervals. After [`Error::Diverged`], the solution is the last good
    /// point.
    pub fn push(&mut self, gradient: &[T]) -> Result<()> {
        let length = check_vector("gradient entry", gradient, self.point().len())?;
        if self.pace.is_some()
            || self.settings.sampling.noise_allowed().is_some()
            || self.settings.intervals == Some(crate::Intervals::PlugIn)
        {
            let reason = "an estimated step size, a sampling test and plug-in intervals require the \
                          samples; use `observe`, or start from Optimiser::plain";
            return Err(Error::Unsupported { operation: "push a gradient", reason: reason.into() });
        }
        if let sample_count @ 1.. = self.batch.samples() {
            let reason = format!(
                "the batch has {sample_count} of its {} samples; complete it with `observe` first",
                self.sizer.size
            );
            return Err(Error::Unsupported { operation: "push a gradient", reason });
        }
        // One huge gradient may be an outlier's.
        let is_huge =
            self.first_slope > 0.0 && length > RUNAWAY * RUNAWAY * (1.0 + self.first_slope);
        self.watch.strikes = if is_huge { self.watch.strikes.saturating_add(1) } else { 0 };
        if self.watch.strikes >= 3 {
            return Err(self.diverge(&self.watch.best.clone()));
        }
        let whole = &mut self.batch.whole;
        gradient.clone_into(&mut whole.gradient_or_nan);
        (whole.samples, whole.loss_or_nan, self.batch.length) = (self.sizer.size, length, length);
        self.advance(None).map(|_| ())
    }

    /// Whether the intervals are as narrow as
    /// [`until_narrow`](crate::OptimiserBuilder::until_narrow) asked, which is looked into each
    /// time that the run has grown by a few percent. The first thousand steps are too few to have
    /// met rare samples.
    fn is_narrow(&self) -> Result<bool> {
        match &self.settings.narrow {
            Some((level, goals))
                if self.steps >= 1000
                    && self.steps.is_multiple_of(self.steps.next_power_of_two() / 64 + 1) =>
            {
                Ok(self.half_widths(*level)?.iter().zip(goals).all(|(half, goal)| half <= goal))
            }
            _ => Ok(false),
        }
    }

    /// Evaluates a whole batch, and takes its step.
    fn learn(
        &mut self,
        objective: &(dyn Objective<T> + Sync),
        samples: &[usize],
    ) -> Result<Option<Stop>> {
        let (groups, probed) =
            (self.batch.groups.len().min(samples.len()), self.probed(samples.len()));
        let part = |group: usize| {
            &samples[group * samples.len() / groups..(group + 1) * samples.len() / groups]
        };
        let point = &self.stepper.point;
        let probes = self.pace.as_mut().map_or(&mut [][..], Pace::probes);
        let own =
            |index: usize, group: &mut Group<T>| group.evaluate(objective, point, part(index));
        let probe = |site: &mut Site<T>| site.group.evaluate(objective, &site.point, part(probed));
        let parts = &mut self.batch.groups[..groups];
        if groups > 1 && samples.len() * point.len() >= SHARED {
            join_closures(
                || visit_in_parallel(parts, &own),
                || visit_in_parallel(probes, &|_, site| probe(site)),
            );
        } else {
            parts.iter_mut().enumerate().for_each(|(index, group)| own(index, group));
            probes.iter_mut().for_each(probe);
        }
        self.batch.close();
        let found = self.batch.whole.usable_loss();
        let mut refuge = Ok(None);
        if self.watch.suspects(found) {
            let mut each = (0..groups).map(|index| {
                self.refuge(objective, part(index), self.batch.groups[index].usable_loss())
            });
            refuge = each.find_map(Result::transpose).transpose();
        } else if self.steps == 0 && self.pace.is_some() {
            refuge = self.check_repeatable(objective, part(0)).map(|()| None);
            self.batch.close();
        }
        if let Some(refuge) = refuge.inspect_err(|_| self.abandon_batch())? {
            self.samples += samples.len() as u64;
            return self.retreat(&refuge).map(|()| None);
        }
        if let Some(pace) = self.pace.as_mut().filter(|_| objective.rows() != Some(samples.len())) {
            for (index, group) in self.batch.filled().enumerate() {
                pace.inspect(objective, part(index), group, samples.len(), &self.settings.region);
            }
        }
        (0..groups).for_each(|index| self.add_to_intervals(objective, part(index)));
        self.advance(objective.rows())
    }

    /// The group that is evaluated at the probe too. Each has its turn, as they may differ.
    pub(super) fn probed(&self, size: usize) -> usize {
        (self.steps % self.batch.groups.len().min(size) as u64) as usize
    }

    fn add_to_intervals(&mut self, objective: &dyn Objective<T>, samples: &[usize]) {
        if self.averages_this_point()
            && let Some(inference) = &mut self.inference
        {
            let mean = (self.average.weight > 0.0).then_some(&self.average.mean[..]);
            inference.add_samples(objective, &self.stepper.point, mean, samples);
        }
    }
}
