//! Drives L-BFGS over the evidence, with progress and cancelling.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use uq_core::{Progress, Result};
use uq_linalg::threads::{map_in_parallel, run_in_pool};
use uq_opt::{Lbfgs, Stop};

use super::Process;

/// How tuning ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// Why its last stage ended.
    pub stop: Stop,
    /// How often the evidence was evaluated, over all stages.
    pub evaluations: usize,
}

/// When a stage ends.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) evaluations: usize,
    /// It has levelled off when this many steps together gain less than `gain` in log evidence.
    pub(crate) steps: usize,
    pub(crate) gain: f64,
}

/// The gradient of the log evidence that counts as zero.
const TOLERANCE: f64 = 0.01;

pub(crate) struct Tuner<'a> {
    progress: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
    /// `None` until something has been tuned.
    pub(crate) outcome: Option<Tuning>,
    cancelled: bool,
}

impl<'a> Tuner<'a> {
    pub(crate) fn new(progress: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>) -> Self {
        Self { progress, outcome: None, cancelled: false }
    }

    /// Tells the callback, and returns whether to go on.
    pub(crate) fn report(&mut self, stage: &'static str, done: usize, most: usize) -> bool {
        self.cancelled =
            self.cancelled || (self.progress)(&Progress { stage, done, most }).is_break();
        if self.cancelled {
            self.record(Stop::Cancelled, 0);
        }
        !self.cancelled
    }

    /// A search from `start`, and from zero in `extra` further, unbounded coordinates.
    pub(crate) fn search(start: &Process, extra: usize) -> Result<Lbfgs> {
        let padded = |coordinates: Vec<f64>, fill: f64| [coordinates, vec![fill; extra]].concat();
        let lower = padded(start.coordinates(|parameter| parameter.lower), f64::NEG_INFINITY);
        let upper = padded(start.coordinates(|parameter| parameter.upper), f64::INFINITY);
        let search = Lbfgs::new(&padded(start.coordinates(|parameter| parameter.value), 0.0))?;
        // A longer step could switch an input off for good, where the evidence is flat.
        Ok(search.bounded(&lower, &upper)?.longest_step(1.5).memory(30))
    }

    /// Climbs the evidence of `rows` rows, and returns the best that it reached. `evidence` gives the
    /// value and the gradient at a point.
    pub(crate) fn climb(
        &mut self,
        stage: &'static str,
        search: &mut Lbfgs,
        rows: usize,
        limits: Limits,
        mut evidence: impl Send + FnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
    ) -> Result<f64> {
        let mut climb = Climb::new(search, rows, limits);
        while climb.is_going() && self.report(stage, climb.done, limits.evaluations) {
            // From inside the pool, handing out each piece of work is quicker.
            run_in_pool(&mut || climb.step(&mut evidence))?;
            self.record(climb.stop.unwrap_or(Stop::OutOfEvaluations), 1);
        }
        Ok(climb.finish(stage))
    }

    /// Like [`climb`](Self::climb), for searches that are too small to share out, and so step side by side.
    /// `evidence` is also told which search is asking.
    pub(crate) fn climb_together<'s>(
        &mut self,
        stage: &'static str,
        searches: impl Iterator<Item = &'s mut Lbfgs>,
        rows: usize,
        limits: Limits,
        evidence: impl Sync + Fn(usize, &[f64]) -> Result<(f64, Vec<f64>)>,
    ) -> Result<Vec<f64>> {
        let mut climbs: Vec<Climb<'_>> =
            searches.map(|search| Climb::new(search, rows, limits)).collect();
        for round in 0..limits.evaluations {
            let going: Vec<_> =
                climbs.iter_mut().enumerate().filter(|(_, climb)| climb.is_going()).collect();
            let count = going.len();
            if count == 0 || !self.report(stage, round, limits.evaluations) {
                break;
            }
            let step_search =
                |(index, climb): (usize, &mut Climb<'_>)| climb.step(|at| evidence(index, at));
            map_in_parallel(going.into_iter(), &step_search).into_iter().collect::<Result<()>>()?;
            self.record(Stop::OutOfEvaluations, count);
        }
        Ok(climbs.iter().map(|climb| climb.finish(stage)).collect())
    }

    fn record(&mut self, stop: Stop, evaluations: usize) {
        let evaluations = evaluations + self.outcome.map_or(0, |so_far| so_far.evaluations);
        self.outcome = Some(Tuning { stop, evaluations });
    }
}

/// One search, within one stage.
struct Climb<'a> {
    search: &'a mut Lbfgs,
    rows: usize,
    limits: Limits,
    /// The evidence after each step that raised it.
    heights: Vec<f64>,
    done: usize,
    stop: Option<Stop>,
}

impl<'a> Climb<'a> {
    fn new(search: &'a mut Lbfgs, rows: usize, limits: Limits) -> Self {
        *search =
            search.clone().tolerance(TOLERANCE / rows as f64).max_evaluations(limits.evaluations);
        search.renew();
        Self { search, rows, limits, heights: Vec::new(), done: 0, stop: None }
    }

    fn is_going(&self) -> bool {
        self.stop.is_none() && self.done < self.limits.evaluations
    }

    /// The mean over rows bends alike for any number of them, so a search can move on to more.
    fn scale(&self) -> f64 {
        -1.0 / self.rows as f64
    }

    fn step(&mut self, evidence: impl FnOnce(&[f64]) -> Result<(f64, Vec<f64>)>) -> Result<()> {
        let (trial, scale) = (self.search.trial(), self.scale());
        let (value, mut gradient) = evidence(&trial).unwrap_or((f64::NAN, vec![0.0; trial.len()]));
        gradient.iter_mut().for_each(|slope| *slope *= scale);
        let stop = self.search.tell(value * scale, &gradient)?;
        self.done += 1;
        tracing::trace!(rows = self.rows, done = self.done, value);
        let height = self.search.value() / scale;
        if self.heights.last() != Some(&height) {
            self.heights.push(height);
        }
        let earlier = self.heights.iter().rev().nth(self.limits.steps);
        let levelled = earlier.is_some_and(|earlier| height - earlier < self.limits.gain);
        self.stop = stop.or(levelled.then_some(Stop::Levelled));
        Ok(())
    }

    fn finish(&self, stage: &str) -> f64 {
        let evidence = self.search.value() / self.scale();
        tracing::debug!(rows = self.rows, evaluations = self.done, evidence, "{stage}");
        evidence
    }
}
