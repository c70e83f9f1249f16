//! The gradient of a sparse GP's evidence, in one more pass over the rows.
//!
//! With V the features by columns, W the working weights, α the slopes, B = I + VWV', and e the
//! derivative in each residual variance (−W/2 for VFE), the derivative in V is
//!
//! G = wα' − B⁻¹VW − 2V·diag(e).
//!
//! The evidence depends on V only through V'V, so its derivative in K_zx is L⁻ᵀG, and in K_zz it is
//! −½L⁻ᵀ(GV')L⁻¹. In Laplace's approximation W moves with the mode, which adds wt' + uα' to G, where
//! s = −½(v'B⁻¹v + d)·dW/df, u = B⁻¹Vs and t = s − WV'u.

use faer::{Accum, Mat, MatRef};
use uq_core::simd::{add_scaled, dot, vectorised};
use uq_core::{Family, Result};
use uq_linalg::routines::{multiply_into, multiply_matrices};
use uq_linalg::threads::join_closures;

use super::Approximation;
use super::problem::{Block, Problem, Solution};
use crate::batch::{BLOCK, Evidence, Factor};
use crate::matrices::{column, column_mut, row_dots, row_squares};

/// What a pass adds up.
struct Sums {
    log_likelihood: f64,
    by_logs: Vec<f64>,
    by_points: Vec<f64>,
    /// The derivative in the noise variance, times that variance; but for FITC, without B⁻¹'s part.
    by_noise: f64,
    /// V·diag(e)·V', for FITC.
    gram: Mat<f64>,
    scratch: Mat<f64>,
}

/// What every block needs.
struct Shared<'a> {
    problem: Problem<'a>,
    precision: Factor,
    /// L⁻¹.
    unwhiten: Mat<f64>,
    /// The part of G that is CVW, as C·L⁻¹; or as L⁻ᵀC·L⁻¹, for rows that are not whitened.
    mixing: Mat<f64>,
    shift: Vec<f64>,
    /// L⁻ᵀw and L⁻ᵀu.
    unwhitened: [Vec<f64>; 2],
}

impl Problem<'_> {
    /// The evidence and its gradient, at a basis of points that has the share `jitter` on its diagonal.
    /// `unwhiten` is L⁻¹.
    pub(super) fn evidence(
        &self,
        solution: &Solution,
        unwhiten: Mat<f64>,
        jitter: f64,
    ) -> Result<Evidence> {
        let (kernel, points, m) = (&self.process.covariance, &self.basis.points, self.basis.len());
        let (w, vfe) =
            (&solution.posterior.mean, f64::from(self.approximation == Approximation::Vfe));
        let precision = Factor::from(solution.posterior.precision.clone());
        let inverse = precision.cholesky.inverse();
        let u = self.shift(w, &precision)?;
        let centre = Mat::from_fn(m, m, |i, j| vfe * f64::from(i == j) - inverse[(i, j)]);
        let mut mixing = halves(centre.as_ref(), unwhiten.as_ref());
        if self.whitens_sums {
            mixing = halves(mixing.transpose(), unwhiten.as_ref());
        }
        let shared = Shared {
            problem: *self,
            mixing,
            unwhitened: [w, &u].map(|v| (0..m).map(|j| dot(unwhiten.col_as_slice(j), v)).collect()),
            shift: u,
            precision,
            unwhiten,
        };
        let mut sums =
            self.pass(w, || Sums::new(self), |sums, block| shared.add(sums, block), Sums::merge)?;

        let (gram, u) = (solution.information.gram(), &shared.shift);
        let inner = Mat::from_fn(m, m, |i, j| {
            let by_residuals = match self.approximation {
                Approximation::Fitc => -2.0 * sums.gram[(i, j)],
                _ => vfe * gram[(i.max(j), i.min(j))],
            };
            -0.5 * (w[i] * (w[j] + u[j]) + u[i] * w[j] + inverse[(i, j)] - f64::from(i == j)
                + by_residuals)
        });
        let unwhiten = shared.unwhiten.as_ref();
        let mut by_own = halves(halves(inner.as_ref(), unwhiten).transpose(), unwhiten);
        (0..m).for_each(|i| by_own[(i, i)] *= 1.0 + jitter);
        // A point is on both sides of K_zz.
        let mut by_side = vec![0.0; sums.by_points.len()];
        kernel.pull_cross([points, points], by_own.as_ref(), &mut sums.by_logs, &mut by_side);
        add_scaled(&mut sums.by_points, 2.0, &by_side);

        if self.approximation != Approximation::Fitc {
            sums.by_noise +=
                0.5 * ((0..m).map(|i| 1.0 - inverse[(i, i)]).sum::<f64>() + vfe * solution.trace);
        }
        sums.by_logs.push(if self.family == Family::Gaussian { 2.0 * sums.by_noise } else { 0.0 });
        let value = self.value(solution, sums.log_likelihood);
        Evidence { value, gradient: sums.by_logs, inducing_gradient: sums.by_points }.checked()
    }

    /// u, which is zero for a Gaussian target.
    fn shift(&self, w: &[f64], precision: &Factor) -> Result<Vec<f64>> {
        if self.family == Family::Gaussian {
            return Ok(vec![0.0; w.len()]);
        }
        let pulled = self.pass(
            w,
            || vec![0.0; w.len()],
            |sum, block| {
                let pulls = self.pulls(&block, precision)?;
                (0..w.len())
                    .for_each(|j| sum[j] += dot(column(block.features.as_ref(), j), &pulls));
                Ok(())
            },
            |sum, other| {
                add_scaled(sum, 1.0, &other);
                Ok(())
            },
        )?;
        precision.cholesky.solve(&pulled)
    }

    /// s for each row.
    fn pulls(&self, block: &Block<'_>, precision: &Factor) -> Result<Vec<f64>> {
        let (spreads, vfe) =
            (spreads(block, precision)?, f64::from(self.approximation == Approximation::Vfe));
        let pull = |i: usize| {
            -0.5 * (spreads[i] + vfe * block.residuals[i]) * block.working[i].weight_slope
        };
        Ok((0..spreads.len()).map(pull).collect())
    }
}

impl Shared<'_> {
    fn add(&self, sums: &mut Sums, block: Block<'_>) -> Result<()> {
        let (problem, features) = (self.problem, block.features.as_ref());
        let (kernel, noise) = (&problem.process.covariance, problem.process.noise_variance());
        let (slopes, weights) = (block.each(|row| row.slope), block.each(|row| row.weight));
        sums.log_likelihood += block.each(|row| row.log_density).iter().sum::<f64>();

        // α + t.
        let mut along_mean = slopes.clone();
        if problem.family != Family::Gaussian {
            let (pulls, shifts) =
                (problem.pulls(&block, &self.precision)?, row_dots(features, &self.shift));
            (0..pulls.len()).for_each(|i| along_mean[i] += pulls[i] - weights[i] * shifts[i]);
        }
        let mut by_cross = sums.scratch.get_mut(..slopes.len(), ..);
        multiply_into(by_cross.as_mut(), Accum::Replace, features, self.mixing.as_ref(), 1.0);
        vectorised(
            #[inline(always)]
            || {
                for j in 0..by_cross.ncols() {
                    let (w, u) = (self.unwhitened[0][j], self.unwhitened[1][j]);
                    let rows = weights.iter().zip(&along_mean).zip(&slopes);
                    for (entry, ((weight, along), slope)) in
                        column_mut(by_cross.as_mut(), j).iter_mut().zip(rows)
                    {
                        *entry = *entry * weight + along * w + slope * u;
                    }
                }
            },
        );

        let mut by_variance = block.each(|row| 0.5 * (row.slope * row.slope - row.weight));
        let by_residual = match problem.approximation {
            Approximation::Vfe => block.each(|row| -0.5 * row.weight),
            Approximation::Dtc | Approximation::Regressors => vec![0.0; slopes.len()],
            Approximation::Fitc => {
                let spreads = spreads(&block, &self.precision)?;
                (0..spreads.len())
                    .for_each(|i| by_variance[i] += 0.5 * spreads[i] * weights[i] * weights[i]);
                let scaled = Mat::from_fn(slopes.len(), features.ncols(), |i, j| {
                    by_variance[i] * features[(i, j)]
                });
                multiply_into(
                    by_cross.as_mut(),
                    Accum::Add,
                    scaled.as_ref(),
                    self.unwhiten.as_ref(),
                    -2.0,
                );
                multiply_into(sums.gram.as_mut(), Accum::Add, scaled.transpose(), features, 1.0);
                by_variance.clone()
            }
        };
        sums.by_noise += noise * by_variance.iter().sum::<f64>();
        kernel.pull_diagonal(block.points, &by_residual, &mut sums.by_logs);
        let sides = [block.points, &problem.basis.points];
        kernel.pull_cross(sides, by_cross.as_ref(), &mut sums.by_logs, &mut sums.by_points);
        Ok(())
    }
}

impl Sums {
    fn new(problem: &Problem<'_>) -> Self {
        let m = problem.basis.len();
        let gram = if problem.approximation == Approximation::Fitc { m } else { 0 };
        Self {
            log_likelihood: 0.0,
            by_logs: vec![0.0; problem.process.covariance.parameters.len()],
            by_points: vec![0.0; m * problem.table.input_count],
            by_noise: 0.0,
            gram: Mat::zeros(gram, gram),
            scratch: crate::batch::block_storage(problem.table.row_count.min(2 * BLOCK), m),
        }
    }

    fn merge(&mut self, other: Self) -> Result<()> {
        self.log_likelihood += other.log_likelihood;
        add_scaled(&mut self.by_logs, 1.0, &other.by_logs);
        add_scaled(&mut self.by_points, 1.0, &other.by_points);
        self.by_noise += other.by_noise;
        self.gram += other.gram;
        Ok(())
    }
}

/// v'B⁻¹v for each row.
fn spreads(block: &Block<'_>, precision: &Factor) -> Result<Vec<f64>> {
    let mut whitened = block.features.to_owned();
    precision.whiten(whitened.as_mut()).map(|()| row_squares(whitened.as_ref()))
}

/// a·lower, in two halves that threads can share.
fn halves(a: MatRef<'_, f64>, lower: MatRef<'_, f64>) -> Mat<f64> {
    let (m, split) = (lower.ncols(), lower.ncols() * 3 / 8);
    let (left, right) = join_closures(
        || multiply_matrices(a, lower.get(.., ..split)),
        || multiply_matrices(a.get(.., split..), lower.get(split.., split..)),
    );
    let mut product = Mat::zeros(a.nrows(), m);
    product.get_mut(.., ..split).copy_from(left);
    product.get_mut(.., split..).copy_from(right);
    product
}
