//! The builder's public methods that run a fit.

use std::ops::ControlFlow;

use uq_core::{Error, Progress, Result, Rows};

use super::fit::Fit;
use super::table::{Data, Table, Visit};
use super::{SparseGp, SparseGpBuilder};
use crate::batch::{Evidence, Tuner};

impl SparseGpBuilder {
    /// Tunes whatever is not fixed, and returns the posterior given rows `x` and their targets `y`.
    ///
    /// # Errors
    /// If the sizes do not match, the family cannot give a target, or a setting is wrong.
    pub fn fit(&self, x: Rows<'_>, y: &[f64]) -> Result<SparseGp> {
        self.fit_with_progress(x, y, |_| ControlFlow::Continue(()))
    }

    /// Like [`fit`](Self::fit), with a callback that may end tuning early.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_progress(
        &self,
        x: Rows<'_>,
        y: &[f64],
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<SparseGp> {
        Fit::run(
            self,
            self.check(Table::from_batch(Data { x, y }, self.family)?)?,
            &mut Tuner::new(&mut progress),
        )
    }

    /// The same for more rows than memory holds. `pass` is called for each pass over them, and must
    /// give the same batches each time to the function that it gets.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), those of `pass`, or if passes differ in their number of rows or inputs.
    pub fn fit_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<SparseGp> {
        Fit::run(
            self,
            self.check(Table::from_pass(&pass, self.family, |_| {})?)?,
            &mut Tuner::new(&mut progress),
        )
    }

    /// The approximation's log evidence and its gradient, at the fixed or starting values and the
    /// given [`inducing_points`](Self::inducing_points).
    ///
    /// # Errors
    /// As [`fit`](Self::fit), or if no points are given.
    pub fn evidence(&self, x: Rows<'_>, y: &[f64]) -> Result<Evidence> {
        self.check(Table::from_batch(Data { x, y }, self.family)?)?;
        let missing = || {
            Error::from_argument(
                "inducing_points",
                "not set",
                "the points at which to evaluate the evidence",
            )
        };
        Fit::evidence_at_start(self, Data { x, y }, self.points.clone().ok_or_else(missing)?)
    }
}
