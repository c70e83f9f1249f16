//! Passes over the rows, in blocks and across threads, in O(m²) memory.
//!
//! The latent value of a row is mean + v'w with w ~ N(0, I), plus a residual of variance d = k − v'v.

use faer::{Mat, MatMut};
use uq_core::{Family, Result, Tails, Working};
use uq_linalg::{BatchPosterior, Information, threads};

use super::Approximation;
use super::basis::Basis;
use super::table::Table;
use crate::batch::{BLOCK, Process, block_storage};
use crate::matrices::{row_dots, row_squares};
use crate::points::Points;

#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub(super) table: Table<'a>,
    pub(super) process: &'a Process,
    pub(super) basis: &'a Basis,
    pub(super) family: Family,
    pub(super) approximation: Approximation,
    /// Whether the sums over rows are whitened, and not each row. A block then has covariances for
    /// its features, and prior variances for its residuals.
    pub(super) whitens_sums: bool,
}

/// Some rows, at given weights.
pub(super) struct Block<'a> {
    pub(super) points: &'a Points,
    /// Each row's v.
    pub(super) features: MatMut<'a, f64>,
    /// Each row's d.
    pub(super) residuals: Vec<f64>,
    pub(super) working: Vec<Working>,
}

impl Block<'_> {
    pub(super) fn each(&self, value: impl Fn(&Working) -> f64) -> Vec<f64> {
        self.working.iter().map(value).collect()
    }
}

/// The posterior of the weights, and the sums that it came from.
pub(super) struct Solution {
    pub(super) posterior: BatchPosterior,
    pub(super) information: Information,
    /// Σ weight·d.
    pub(super) trace: f64,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        table: Table<'a>,
        (process, basis): (&'a Process, &'a Basis),
        family: Family,
        approximation: Approximation,
    ) -> Self {
        Self { table, process, basis, family, approximation, whitens_sums: false }
    }

    /// The same problem with its sums whitened, if that saves work and their rounding stays far below
    /// a row's share of the evidence. `unwhiten` is L⁻¹.
    pub(super) fn quickest(self, unwhiten: &Mat<f64>) -> Self {
        let variances = self.process.covariance.diagonal(&self.basis.points);
        let largest = variances.into_iter().fold(0.0, f64::max);
        let magnified =
            largest * unwhiten.squared_norm_l2() * (largest / self.process.noise_variance());
        let has_even_weights =
            self.family == Family::Gaussian && self.approximation != Approximation::Fitc;
        let pays = self.table.row_count > 4 * self.basis.len();
        Self { whitens_sums: has_even_weights && pays && f64::EPSILON * magnified < 1e-7, ..self }
    }

    /// Folds every block into a `T`, with the rows' likelihood taken at `weights`.
    pub(super) fn pass<T: Send>(
        &self,
        weights: &[f64],
        start: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, Block<'_>) -> Result<()> + Sync,
        merge: impl Fn(&mut T, T) -> Result<()> + Sync,
    ) -> Result<T> {
        let (kernel, factor) = (&self.process.covariance, &self.basis.factor);
        let (whitening, weights) = match self.whitens_sums {
            true => (None, factor.cholesky.solve_upper(weights)?),
            false => (Some(factor.substitution()), weights.to_vec()),
        };
        let stretch = |x: uq_core::Rows<'_>, y: &[f64], rows: std::ops::Range<usize>| {
            let (mut sum, mut storage) = (start(), block_storage(rows.len(), self.basis.len()));
            let mut points = Points::new(x.width());
            for first in rows.clone().step_by(BLOCK) {
                points.refill(x.slice(first..rows.end.min(first + BLOCK)));
                let mut features = storage.get_mut(..points.len(), ..);
                self.basis.covariances(kernel, &points, features.as_mut());
                let mut residuals = kernel.diagonal(&points);
                if let Some(whitening) = whitening {
                    whitening.solve_rows(features.as_mut())?;
                    let pairs = residuals.iter_mut().zip(row_squares(features.as_ref()));
                    pairs.for_each(|(own, explained)| *own = (*own - explained).max(0.0));
                }
                let latents = row_dots(features.as_ref(), &weights);
                let working = (0..points.len())
                    .map(|i| self.working(y[first + i], latents[i], residuals[i]))
                    .collect();
                add(&mut sum, Block { points: &points, features, residuals, working })?;
            }
            Ok(sum)
        };
        let mut total = None;
        self.table.for_each_batch(|data, _| {
            let own = threads::sum(data.len(), |rows| stretch(data.x, data.y, rows), &merge)?;
            threads::gather(&mut total, own, &merge)
        })?;
        Ok(total.unwrap_or_else(start))
    }

    fn working(&self, y: f64, latent: f64, residual: f64) -> Working {
        if self.family != Family::Gaussian {
            return self.family.working(y, self.process.mean + latent);
        }
        let own = if self.approximation == Approximation::Fitc { residual } else { 0.0 };
        let (sd, error) =
            ((self.process.noise_variance() + own).sqrt(), y - self.process.mean - latent);
        let log_density = Tails::NORMAL.log_density(error / sd) - sd.ln();
        Working { log_density, slope: error / sd / sd, weight: sd.powi(-2), weight_slope: 0.0 }
    }

    /// The rows' information at `weights`, and their trace.
    fn gather(&self, weights: &[f64]) -> Result<(Information, f64)> {
        let (information, trace) = self.pass(
            weights,
            || (Information::new(weights.len()), 0.0),
            |(information, trace), block| {
                for (row, residual) in block.working.iter().zip(&block.residuals) {
                    information.log_likelihood += row.log_density;
                    *trace += row.weight * residual;
                }
                let (slopes, roots) =
                    (block.each(|row| row.slope), block.each(|row| row.weight.sqrt()));
                information.add(block.features, &slopes, &roots)
            },
            |sum, other| {
                sum.1 += other.1;
                sum.0.merge(&other.0)
            },
        )?;
        if !self.whitens_sums {
            return Ok((information, trace));
        }
        let information = information.whitened(&self.basis.factor.cholesky)?;
        let explained = information.gram().diagonal().column_vector().sum();
        Ok((information, (trace - explained).max(0.0)))
    }

    /// Foster's V method for a Gaussian target, and otherwise Laplace's approximation from `guess`.
    pub(super) fn solve(&self, guess: &[f64]) -> Result<Solution> {
        let zeros = vec![0.0; self.basis.len()];
        let (posterior, information, trace) = if self.family == Family::Gaussian {
            let (information, trace) = self.gather(&zeros)?;
            (information.posterior(&zeros)?, information, trace)
        } else {
            Information::laplace(if guess.len() == zeros.len() { guess } else { &zeros }, |at| {
                self.gather(at)
            })?
        };
        Ok(Solution { posterior, information, trace })
    }

    /// The evidence, given the log likelihood at the posterior's mean.
    pub(super) fn value(&self, solution: &Solution, log_likelihood: f64) -> f64 {
        let BatchPosterior { mean, precision } = &solution.posterior;
        let trace = if self.approximation == Approximation::Vfe { solution.trace } else { 0.0 };
        log_likelihood
            - 0.5 * (uq_core::simd::dot(mean, mean) + precision.log_determinant() + trace)
    }

    pub(super) fn log_likelihood(&self, weights: &[f64]) -> Result<f64> {
        let add = |sum: &mut f64, more: f64| {
            *sum += more;
            Ok(())
        };
        self.pass(
            weights,
            || 0.0,
            |sum, block| add(sum, block.each(|row| row.log_density).iter().sum()),
            add,
        )
    }
}
