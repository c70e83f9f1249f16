//! Full-gradient searches within a box.

mod curvature;
mod lbfgs;
mod newton;
mod search;
mod steepest;

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use uq_core::{ModelFile, Persist, Progress, Result, check, file};

pub use curvature::{Curvature, FirstOrder};
pub use lbfgs::{History, Lbfgs};
pub use newton::{Hessian, Newton};
pub use steepest::{GradientDescent, Steepest};

use crate::Stop;
use crate::real::check_box;

/// A search for a minimum with exact gradients: [`Lbfgs`], [`Newton`] or [`GradientDescent`].
///
/// Either hand it the objective with `minimise`, or drive it: evaluate [`trial`](Self::trial) and
/// `tell` it the result, whenever and wherever suits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Descent<M> {
    lower: Vec<f64>,
    upper: Vec<f64>,
    tolerance: f64,
    evaluations_left: usize,
    longest_step: f64,
    best: Vec<f64>,
    /// Infinite until the start has been evaluated.
    value: f64,
    gradient: Vec<f64>,
    method: M,
    /// The next trial is `best + step`, moved into the box.
    step: Vec<f64>,
    /// The length of a step taken with no history to go by.
    reach: f64,
    stop: Option<Stop>,
}

impl<M: Curvature> Descent<M> {
    /// An unbounded search from `start`, with a tolerance of 1e-6 and up to 1,000 evaluations.
    ///
    /// # Errors
    /// If `start` is not finite, or has over 8,192 coordinates for [`Newton`].
    pub fn new(start: &[f64]) -> Result<Self> {
        let n = start.len();
        check::vector("coordinate", start, n)?;
        M::check_size(n)?;
        Ok(Self {
            lower: vec![f64::NEG_INFINITY; n],
            upper: vec![f64::INFINITY; n],
            tolerance: 1e-6,
            evaluations_left: 1000,
            longest_step: f64::INFINITY,
            best: start.to_vec(),
            value: f64::INFINITY,
            gradient: vec![0.0; n],
            method: M::default(),
            step: vec![0.0; n],
            reach: 1.0,
            stop: None,
        })
    }

    /// Keeps the search, and moves its start, within these bounds. They may be infinite, and equal
    /// bounds fix a coordinate.
    ///
    /// # Errors
    /// If a length is wrong, a bound is NaN, or a lower bound is above its upper one.
    pub fn bounded(mut self, lower: &[f64], upper: &[f64]) -> Result<Self> {
        check_box(lower, upper, self.best.len())?;
        (self.lower, self.upper) = (lower.to_vec(), upper.to_vec());
        self.renew();
        self.best = self.trial();
        Ok(self)
    }

    /// Sets the size of the projected gradient's largest entry that counts as converged.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets how often the objective may be evaluated from now on. The start always is.
    pub fn max_evaluations(self, evaluations_left: usize) -> Self {
        Self {
            evaluations_left,
            stop: self.stop.filter(|&stop| stop != Stop::OutOfEvaluations),
            ..self
        }
    }

    /// Sets the most that a coordinate may move in one step, which keeps a search from leaping onto a
    /// plateau. A value that is not positive sets no limit.
    pub fn longest_step(self, longest: f64) -> Self {
        Self { longest_step: if longest > 0.0 { longest } else { f64::INFINITY }, ..self }
    }

    /// Starts again from the best point for a similar objective, such as the same mean over more
    /// rows. What was learnt of the curvature is kept.
    pub fn renew(&mut self) {
        (self.value, self.stop) = (f64::INFINITY, None);
        self.step.fill(0.0);
    }

    /// The point to evaluate next.
    pub fn trial(&self) -> Vec<f64> {
        self.moved(&self.step)
    }

    /// Why the search ended, once it has.
    pub fn stop(&self) -> Option<Stop> {
        self.stop
    }

    /// The best point so far.
    pub fn best(&self) -> &[f64] {
        &self.best
    }

    /// The value at the best point; infinite before any.
    pub fn value(&self) -> f64 {
        self.value
    }

    uq_core::impl_file_methods!();

    /// Checks that a deserialised search is whole. Call it before any other method.
    ///
    /// # Errors
    /// If the parts differ in size.
    pub fn validate(&self) -> Result<()> {
        let len = self.best.len();
        M::check_size(len)?;
        check::parameter(
            "the dimension",
            len as f64,
            self.method.fits(len),
            "that of the curvature",
        )?;
        let parts = [&self.lower, &self.upper, &self.gradient, &self.step];
        parts.iter().try_for_each(|part| check::length("coordinates", len, part.len()))
    }

    /// Calls `evaluate` with the search and its trial point until it ends or is cancelled.
    fn run(
        &mut self,
        mut evaluate: impl FnMut(&mut Self, &[f64]),
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Stop {
        let most = self.evaluations_left;
        loop {
            let done = most - self.evaluations_left;
            if let Some(stop) = self.stop {
                return stop;
            } else if progress(&Progress { stage: "minimising", done, most }).is_break() {
                return Stop::Cancelled;
            }
            evaluate(self, &self.trial());
        }
    }
}

/// A search that resumes from a file gives the same bits as an uninterrupted one.
impl<M: Curvature> Persist for Descent<M> {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(M::KIND, self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.load(M::KIND, |saved: Self| saved.validate().map(|()| saved))
    }
}

impl<M: FirstOrder> Descent<M> {
    /// Runs to the end. `objective` returns the value and writes the gradient over zeros; where it
    /// cannot, it returns NaN and the search backs off.
    pub fn minimise(&mut self, objective: impl FnMut(&[f64], &mut [f64]) -> f64) -> Stop {
        self.minimise_with_progress(objective, |_| ControlFlow::Continue(()))
    }

    /// The same, showing `progress` before each evaluation. It may cancel the search, which can then
    /// be saved or called again.
    pub fn minimise_with_progress(
        &mut self,
        mut objective: impl FnMut(&[f64], &mut [f64]) -> f64,
        progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Stop {
        let evaluate = |search: &mut Self, trial: &[f64]| {
            let mut gradient = vec![0.0; trial.len()];
            let value = objective(trial, &mut gradient);
            search.advance(value, &gradient, |_| {});
        };
        self.run(evaluate, progress)
    }

    /// Takes the value and gradient at the [`trial`](Self::trial) point, NaN if there are none.
    /// Returns the reason once the search has ended.
    ///
    /// # Errors
    /// If `gradient` has the wrong length.
    pub fn tell(&mut self, value: f64, gradient: &[f64]) -> Result<Option<Stop>> {
        check::length("gradient entries", self.best.len(), gradient.len())?;
        if self.stop.is_none() {
            self.advance(value, gradient, |_| {});
        }
        Ok(self.stop)
    }
}
