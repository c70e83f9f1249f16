//! The rows of an exact GP, their evidence and its gradient.

use faer::Mat;
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, vectorised};
use uq_core::{Result, Rows, check};
use uq_linalg::{Cholesky, threads};

use crate::batch::{Evidence, Process};
use crate::evidence::log_evidence;
use crate::kernel::Pairs;
use crate::points::Points;

/// The least noise variance, as a share of the kernel's. It lets a repeated input be appended.
const NOISE_FLOOR: f64 = 1e-12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Table {
    pub(crate) points: Points,
    pub(crate) targets: Vec<f64>,
    /// The variance of each row's own, known noise.
    pub(crate) known: Vec<f64>,
}

impl Table {
    /// Rows with no known noise.
    pub(crate) fn new(x: Rows<'_>, y: &[f64]) -> Self {
        Self { points: Points::from_rows(x), targets: y.to_vec(), known: vec![0.0; y.len()] }
    }

    pub(crate) fn len(&self) -> usize {
        self.targets.len()
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self {
            points: self.points.select(rows),
            targets: pick(&self.targets),
            known: pick(&self.known),
        }
    }

    pub(crate) fn centred(&self, process: &Process) -> Vec<f64> {
        self.targets.iter().map(|y| y - process.mean).collect()
    }

    /// The factor of K + noise, in the memory of `storage` if that is of the right size.
    pub(super) fn factor(&self, process: &Process, storage: Mat<f64>) -> Result<Cholesky> {
        let n = self.len();
        Cholesky::build(if storage.nrows() == n { storage } else { Mat::zeros(n, n) }, |matrix| {
            threads::map(n, threads::column_panels(matrix, 32), |(start, mut panel)| {
                process.covariance.lower(&self.points, start, panel.as_mut());
                for (j, known) in self.known[start..][..panel.ncols()].iter().enumerate() {
                    let entry = &mut panel[(start + j, j)];
                    *entry += row_noise(process, *known, *entry);
                }
            });
        })
    }

    /// The log evidence and its gradient. The one n × n matrix that they need is kept in `storage`.
    pub(super) fn evidence(&self, process: &Process, storage: &mut Mat<f64>) -> Result<Evidence> {
        let (kernel, y) = (&process.covariance, self.centred(process));
        let factor = self.factor(process, std::mem::replace(storage, Mat::new()))?;
        let (value, alpha) = (log_evidence(&factor, &factor.solve_lower(&y)?), factor.solve(&y)?);
        let (root, priors) = (factor.into_inverse_root(), kernel.diagonal(&self.points));

        // The derivative in K is ½(αα' − K⁻¹). An entry above the diagonal stands for its mirror too.
        let parts = root.map_panels(|first, mut inverse| {
            let mut gradient = vec![0.0; kernel.parameters.len() + 1];
            let (mut unused, end) = (vec![0.0; self.points.inputs()], inverse.nrows());
            self.points.for_each(first..end, |j, x| {
                let weights = &mut inverse.col_as_slice_mut(j - first)
                    [..end.min((j + 1).next_multiple_of(32))];
                vectorised(
                    #[inline(always)]
                    || {
                        weights
                            .iter_mut()
                            .zip(&alpha)
                            .for_each(|(w, other)| *w = alpha[j] * other - *w)
                    },
                );
                weights[j] *= 0.5;
                weights[j + 1..].fill(0.0);
                if process.noise_variance() + self.known[j] >= NOISE_FLOOR * priors[j] {
                    gradient[kernel.parameters.len()] +=
                        2.0 * process.noise_variance() * weights[j];
                }
                kernel.pull(
                    Pairs { points: &self.points, first: 0, x },
                    weights,
                    &mut gradient,
                    &mut unused,
                );
            });
            gradient
        });
        *storage = root.into_storage();
        let mut gradient = vec![0.0; kernel.parameters.len() + 1];
        parts.iter().for_each(|part| add_scaled(&mut gradient, 1.0, part));
        Evidence { value, gradient, inducing_gradient: Vec::new() }.checked()
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.points.validate(self.points.inputs())?;
        check::vector("target", &self.targets, self.points.len())?;
        check::length("known noises", self.len(), self.known.len())
    }
}

/// The noise variance of a row, given its `known` part and the kernel's variance there.
pub(super) fn row_noise(process: &Process, known: f64, prior: f64) -> f64 {
    (process.noise_variance() + known).max(NOISE_FLOOR * prior)
}
