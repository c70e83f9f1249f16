use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use uq_core::{Progress, Result, check};
use uq_linalg::Cholesky;
use uq_linalg::faer::Mat;

use super::curvature::Direction;
use super::{Curvature, Descent};
use crate::Stop;

/// Damped Newton: a line search shortens the step, and a Hessian that is not positive definite has
/// its diagonal raised until it is. A step costs O(dimension³). [`Descent`] has its other methods.
pub type Newton = Descent<Hessian>;

/// What [`Newton`] knows of the curvature: the Hessian at the best point.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Hessian {
    entries_or_nan: Option<Vec<f64>>,
}

impl Newton {
    /// Runs to the end. `objective(point, gradient, hessian)` returns the value, and writes the
    /// gradient and the Hessian, row by row, over zeros. Only entries up to the diagonal are read.
    /// Where it cannot, it returns NaN and the search backs off.
    pub fn minimise(
        &mut self,
        objective: impl FnMut(&[f64], &mut [f64], &mut [f64]) -> f64,
    ) -> Stop {
        self.minimise_with_progress(objective, |_| ControlFlow::Continue(()))
    }

    /// The same, showing `progress` before each evaluation. It may cancel the search, which can then
    /// be saved or called again.
    pub fn minimise_with_progress(
        &mut self,
        mut objective: impl FnMut(&[f64], &mut [f64], &mut [f64]) -> f64,
        progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Stop {
        let evaluate = |search: &mut Self, trial: &[f64]| {
            let (mut gradient, mut hessian) =
                (vec![0.0; trial.len()], vec![0.0; trial.len().pow(2)]);
            let value = objective(trial, &mut gradient, &mut hessian);
            search.advance(value, &gradient, |method| method.entries_or_nan = Some(hessian));
        };
        self.run(evaluate, progress)
    }

    /// Takes the value, gradient and Hessian at the [`trial`](Self::trial) point, NaN if there are
    /// none. Returns the reason once the search has ended.
    ///
    /// # Errors
    /// If `gradient` or `hessian` has the wrong length.
    pub fn tell(&mut self, value: f64, gradient: &[f64], hessian: &[f64]) -> Result<Option<Stop>> {
        check::length("gradient entries", self.best.len(), gradient.len())?;
        check::length("Hessian entries", self.best.len().pow(2), hessian.len())?;
        if self.stop.is_none() {
            self.advance(value, gradient, |method| method.entries_or_nan = Some(hessian.to_vec()));
        }
        Ok(self.stop)
    }
}

impl Curvature for Hessian {}

impl Direction for Hessian {
    const KIND: &str = "newton";

    /// The Hessian then takes 512 MiB.
    fn check_size(len: usize) -> Result<()> {
        let requirement = "at most 8,192 for Newton's method; use L-BFGS";
        check::parameter("the number of coordinates", len as f64, len <= 8192, requirement)
    }

    fn remember(&mut self, _: Vec<f64>, _: Vec<f64>) {}

    fn forget(&mut self) -> bool {
        self.entries_or_nan.take().is_some()
    }

    fn step(&self, gradient: &[f64], free: &[bool]) -> Option<Vec<f64>> {
        let (entries, len) = (self.entries_or_nan.as_ref()?, gradient.len());
        // With a unit diagonal, the damping does not depend on the coordinates' units.
        let root = |i: usize| Some(entries[i * len + i].abs().sqrt()).filter(|&root| root > 0.0);
        let unit: Vec<f64> = (0..len).map(|i| root(i).map_or(1.0, f64::recip)).collect();
        let damped = |damping: f64| {
            let entry = |i: usize, j: usize| match (free[i] && free[j], i == j) {
                (true, diagonal) => {
                    let scaled = unit[i] * entries[i.max(j) * len + i.min(j)] * unit[j];
                    if diagonal { scaled + damping } else { scaled }
                }
                (false, diagonal) => f64::from(u8::from(diagonal)),
            };
            Cholesky::new(Mat::from_fn(len, len, entry).as_ref()).ok()
        };
        let dampings = [0.0, 1e-10, 1e-6, 1e-3, 0.1, 0.5, 2.0, 10.0, 1e2, 1e4, 1e8];
        let factor = dampings.into_iter().find_map(damped)?;
        let downhill: Vec<f64> =
            gradient.iter().zip(&unit).map(|(entry, unit)| -entry * unit).collect();
        Some(
            factor
                .solve(&downhill)
                .ok()?
                .iter()
                .zip(&unit)
                .map(|(entry, unit)| entry * unit)
                .collect(),
        )
    }

    fn fits(&self, len: usize) -> bool {
        self.entries_or_nan.as_ref().is_none_or(|entries| entries.len() == len * len)
    }
}
