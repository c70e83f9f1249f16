//! The sandwich H⁻¹SH⁻¹, from running means (Chen, Lee, Tong and Zhang).
//!
//! Each sample is evaluated at the mean of the points before it, which wanders far less than they
//! do. A Newton step with the mean gradient then lands on the minimiser, but for normal noise with
//! that covariance. Its distance from the solution is a bias: SGD may still be travelling, or its
//! wandering may not cancel. That fades in a long run, and until then it widens the interval.

use serde::{Deserialize, Serialize};
use uq_core::{Result, Tails, check};
use uq_linalg::faer::{Mat, MatRef};
use uq_linalg::{Cholesky, product};

use crate::Objective;
use crate::real::{Real, blend, dot, update, zeros};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PlugIn {
    /// Means over the samples.
    point: Vec<f64>,
    gradient: Vec<f64>,
    hessian: Vec<f64>,
    samples: f64,
    /// The sum over groups of size × gg'.
    squares: Vec<f64>,
    groups: f64,
}

impl PlugIn {
    pub(super) fn new(len: usize) -> Self {
        Self {
            point: zeros(len),
            gradient: zeros(len),
            hessian: zeros(len * len),
            samples: 0.0,
            squares: zeros(len * len),
            groups: 0.0,
        }
    }

    pub(super) fn add<T: Real>(
        &mut self,
        objective: &dyn Objective<T>,
        at: &[T],
        samples: &[usize],
    ) {
        let (mut gradient, mut hessian) = (zeros(at.len()), zeros(self.hessian.len()));
        let loss = objective.evaluate(at, samples, &mut gradient);
        objective.hessian(at, samples, &mut hessian);
        if !(loss + dot(&gradient, &gradient) + dot(&hessian, &hessian)).is_finite() {
            return;
        }
        let size = samples.len() as f64;
        (self.groups, self.samples) = (self.groups + 1.0, self.samples + size);
        blend(&mut self.point, size / self.samples, at);
        blend(&mut self.gradient, size / self.samples, &gradient);
        blend(&mut self.hessian, size / self.samples, &hessian);
        for (row, &entry) in self.squares.chunks_exact_mut(at.len()).zip(&gradient) {
            let factor = size * entry.into();
            update(row, &gradient, |sum, other| sum + factor * other.into());
        }
    }

    /// Each coordinate's standard error and bias. The former is infinite for one that no sample
    /// depends on. `None` if the rest of the Hessian has no inverse.
    fn errors(&self, solution: &[f64]) -> Option<Vec<[f64; 2]>> {
        let len = self.gradient.len();
        let is_idle =
            |i: usize| self.hessian[i * len + i] == 0.0 && self.squares[i * len + i] == 0.0;
        let entry = |i: usize, j: usize| {
            0.5 * (self.hessian[i * len + j] + self.hessian[j * len + i])
                + f64::from(i == j && is_idle(i))
        };
        let inverse = Cholesky::new(Mat::from_fn(len, len, entry).as_ref()).ok()?.inverse();
        let squares = MatRef::from_column_major_slice(&self.squares, len, len);
        let spread = product(squares, inverse.as_ref()).ok()?;
        let errors = |i: usize| {
            let column = inverse.col_as_slice(i);
            let variance = dot(column, spread.col_as_slice(i)) / (self.groups * self.samples);
            let bias = solution[i] - self.point[i] + dot(column, &self.gradient);
            [if is_idle(i) { f64::INFINITY } else { variance.sqrt() }, bias]
        };
        Some((0..len).map(errors).collect())
    }

    pub(super) fn is_far(&self, solution: &[f64]) -> bool {
        self.errors(solution).is_some_and(|errors| is_far(&errors))
    }

    pub(super) fn half_widths(&self, solution: &[f64], level: f64) -> Result<Vec<f64>> {
        let z = Tails::NORMAL.half_width(level)?;
        Ok(match self.errors(solution).filter(|errors| !is_far(errors)) {
            // Even a low level must clear a bias.
            Some(errors) => {
                errors.iter().map(|[error, bias]| (z * error).hypot(z.max(1.1) * bias)).collect()
            }
            None => vec![f64::INFINITY; solution.len()],
        })
    }

    pub(super) fn validate(&self, len: usize) -> Result<()> {
        check::length("coordinates", len, self.gradient.len())?;
        check::length("coordinates", len, self.point.len())?;
        check::length("Hessian entries", len * len, self.hessian.len())?;
        check::length("covariance entries", len * len, self.squares.len())
    }
}

/// One Newton step does not measure a bias this large.
fn is_far(errors: &[[f64; 2]]) -> bool {
    errors.iter().any(|[error, bias]| bias.abs() > 4.0 * error)
}
