//! Chooses inducing points from a pool of rows. Every rule is a choice of pivots for one partial
//! Cholesky factor F of the pool's kernel matrix.

use faer::{Mat, MatRef};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::seq::IndexedRandom;
use uq_core::Result;
use uq_core::simd::{add_scaled, dot};
use uq_linalg::PivotedCholesky;
use uq_linalg::routines::multiply_matrices;
use uq_linalg::threads::join_closures;

use super::Selection;
use crate::kernel::{Covariance, Pairs};
use crate::matrices::{column, row_dots};
use crate::points::Points;

/// The best of this many random rows is among the best 5% with probability 0.95.
const CANDIDATES: usize = 59;

/// Rows in random order, with centred targets.
pub(super) struct Pool<'a> {
    pub(super) kernel: &'a Covariance,
    pub(super) points: &'a Points,
    pub(super) targets: Vec<f64>,
    pub(super) noise: f64,
}

impl Pool<'_> {
    /// The indices of up to `count` rows. There are fewer once the rest would add nothing.
    pub(super) fn select(
        &self,
        rule: Selection,
        count: usize,
        rng: &mut impl RngExt,
    ) -> Result<Vec<usize>> {
        let mut factor = PivotedCholesky::new(self.kernel.diagonal(self.points))?;
        let (mut fit, mut dual) = (Fit::new(self), Dual::new(self)?);
        let mut uniform = 0..self.points.len();
        while factor.pivots().len() < count {
            let residuals = factor.residual();
            let open = || (0..residuals.len()).filter(|&i| residuals[i] > 0.0);
            let pivot = match rule {
                Selection::Uniform => uniform.find(|&i| residuals[i] > 0.0),
                Selection::Pivoted => best(open(), |i| residuals[i]),
                Selection::RandomlyPivoted => {
                    WeightedIndex::new(residuals).ok().map(|odds| rng.sample(odds))
                }
                Selection::InformationGain => {
                    best(open(), |i| fit.information_gain(i, residuals[i]))
                }
                Selection::MeanSquare { .. } => {
                    let open: Vec<usize> = open().collect();
                    let candidates: Vec<usize> = open.sample(rng, CANDIDATES).copied().collect();
                    let gains = fit.error_gains(&factor, &candidates);
                    best(0..gains.len(), |c| gains[c]).map(|c| candidates[c])
                }
            };
            let Some(pivot) = pivot else { break };
            factor.push(pivot, |column| self.fill(pivot, column))?;
            if let Selection::InformationGain | Selection::MeanSquare { .. } = rule {
                fit.push(column(factor.factor(), factor.pivots().len() - 1));
            }
            if let Selection::MeanSquare { gap } = rule
                && gap > 0.0
            {
                dual.grow()?;
                let (squares, penalised) =
                    (dot(&self.targets, &self.targets), dot(&self.targets, &fit.errors));
                if penalised - dual.bound() < 0.5 * gap * (2.0 * squares - penalised - dual.bound())
                {
                    break;
                }
            }
        }
        Ok(factor.pivots().to_vec())
    }

    /// A lower bound on the exact GP's penalised squared error ‖y − Ka‖² + σ²a'Ka, over these rows or any
    /// that include them, from a dual solution on `count` rows.
    pub(super) fn least_error(&self, count: usize) -> Result<f64> {
        let mut dual = Dual::new(self)?;
        (0..count).try_for_each(|_| dual.grow()).map(|()| dual.bound())
    }

    fn fill(&self, row: usize, column: &mut [f64]) {
        let x: Vec<f64> = self.points.point(row).collect();
        self.kernel.fill(Pairs { points: self.points, first: 0, x: &x }, column);
    }
}

/// The first of the highest scores. Rounding them keeps exact ties from depending on the data's units.
fn best(candidates: impl Iterator<Item = usize>, score: impl Fn(usize) -> f64) -> Option<usize> {
    let scores: Vec<(usize, f64)> = candidates.map(|i| (i, score(i))).collect();
    let highest = scores.iter().fold(f64::MIN, |highest, score| highest.max(score.1));
    scores.iter().find(|score| score.1 >= highest - 1e-9 * highest.abs()).map(|score| score.0)
}

/// The DTC fit on the points so far, with M = σ²I + F'F.
struct Fit<'a> {
    pool: &'a Pool<'a>,
    /// F·L⁻ᵀ where LL' = M, column after column.
    whitened: Vec<f64>,
    /// The diagonal of F·M⁻¹·F'.
    leverages: Vec<f64>,
    errors: Vec<f64>,
}

impl<'a> Fit<'a> {
    fn new(pool: &'a Pool<'a>) -> Self {
        let (leverages, errors) = (vec![0.0; pool.targets.len()], pool.targets.clone());
        Self { pool, whitened: Vec::new(), leverages, errors }
    }

    fn whitened(&self) -> MatRef<'_, f64> {
        let rows = self.errors.len();
        MatRef::from_column_major_slice(&self.whitened, rows, self.whitened.len() / rows)
    }

    /// Takes F's new column.
    fn push(&mut self, new: &[f64]) {
        let overlaps: Vec<f64> =
            self.whitened.chunks_exact(new.len()).map(|old| dot(old, new)).collect();
        let root = (self.pool.noise + (dot(new, new) - dot(&overlaps, &overlaps)).max(0.0)).sqrt();
        let explained = row_dots(self.whitened(), &overlaps);
        let next: Vec<f64> =
            new.iter().zip(explained).map(|(new, old)| (new - old) / root).collect();
        add_scaled(&mut self.errors, -dot(&next, &self.pool.targets), &next);
        self.leverages
            .iter_mut()
            .zip(&next)
            .for_each(|(leverage, entry)| *leverage += entry * entry);
        self.whitened.extend(next);
    }

    /// KL(new ‖ old) if row `i`, and only it, were coupled to a new inducing point there.
    fn information_gain(&self, i: usize, residual: f64) -> f64 {
        let (q, noise) = (self.leverages[i].min(1.0), self.pool.noise);
        let rho = noise / residual;
        let xi = (rho + 1.0 - q).recip();
        0.5 * (xi * xi * (rho + q) * self.errors[i].powi(2) / noise + xi * (1.0 + 2.0 * rho)
            - 2.0
            - (rho * xi).ln())
    }

    /// How far each candidate would lower the penalised squared error.
    fn error_gains(&self, factor: &PivotedCholesky, candidates: &[usize]) -> Vec<f64> {
        let (f, pool) = (factor.factor(), self.pool);
        let gains = |candidates: &[usize]| -> Vec<f64> {
            let mut columns = Mat::zeros(f.nrows(), candidates.len());
            pool.kernel.cross(pool.points, &pool.points.select(candidates), columns.as_mut());
            columns -= multiply_matrices(
                f,
                Mat::from_fn(f.ncols(), candidates.len(), |k, c| f[(candidates[c], k)]).as_ref(),
            );
            for (c, &row) in candidates.iter().enumerate() {
                let scale = factor.residual()[row].sqrt().recip();
                columns.col_as_slice_mut(c).iter_mut().for_each(|entry| *entry *= scale);
            }
            let overlaps = multiply_matrices(self.whitened().transpose(), columns.as_ref());
            let gain = |c: usize| {
                let (new, overlaps) = (columns.col_as_slice(c), overlaps.col_as_slice(c));
                let root = (pool.noise + (dot(new, new) - dot(overlaps, overlaps)).max(0.0)).sqrt();
                (dot(new, &self.errors) / root).powi(2)
            };
            (0..candidates.len()).map(gain).collect()
        };
        let (first, second) = candidates.split_at(candidates.len() / 2);
        let (first, second) = join_closures(|| gains(first), || gains(second));
        [first, second].concat()
    }
}

/// Smola and Bartlett's dual problem: a greedy exact GP on a subset S of the rows.
struct Dual<'a> {
    pool: &'a Pool<'a>,
    factor: PivotedCholesky,
    errors: Vec<f64>,
    /// y'(K + σ²I)⁻¹y over S.
    form: f64,
}

impl<'a> Dual<'a> {
    fn new(pool: &'a Pool<'a>) -> Result<Self> {
        let diagonal = pool.kernel.diagonal(pool.points).iter().map(|k| k + pool.noise).collect();
        Ok(Self {
            pool,
            factor: PivotedCholesky::new(diagonal)?,
            errors: pool.targets.clone(),
            form: 0.0,
        })
    }

    fn grow(&mut self) -> Result<()> {
        let residuals = self.factor.residual();
        let open = (0..residuals.len()).filter(|&i| residuals[i] > 0.0);
        let Some(row) = best(open, |i| self.errors[i].powi(2) / residuals[i]) else {
            return Ok(());
        };
        let innovation = self.errors[row] / residuals[row].sqrt();
        self.factor.push(row, |column| {
            self.pool.fill(row, column);
            column[row] += self.pool.noise;
        })?;
        add_scaled(
            &mut self.errors,
            -innovation,
            column(self.factor.factor(), self.factor.pivots().len() - 1),
        );
        self.form += innovation * innovation;
        Ok(())
    }

    fn bound(&self) -> f64 {
        self.pool.noise * self.form
    }
}

#[cfg(test)]
mod tests {
    use faer::linalg::solvers::{DenseSolveCore, Solve};
    use uq_core::Rows;

    use super::*;
    use crate::kernel::{self, Survey};

    /// Runs `test` on a pool with three pivots, after which `next` is the factor with `row` added.
    fn each_candidate(test: impl Fn(&Fit<'_>, &PivotedCholesky, MatRef<'_, f64>, usize)) {
        let x: Vec<f64> = (0..40).map(|i| (f64::from(i) * 1.7).sin() * 3.0).collect();
        let (rows, y): (_, Vec<f64>) =
            (Rows::new(&x, 2).unwrap(), x.chunks(2).map(|x| x[0].cos() + x[1]).collect());
        let kernel = Survey::new(rows, &y)
            .start(&kernel::matern32().sd(1.4).length(1.1).into(), 1.0)
            .unwrap();
        let pool = Pool {
            kernel: &kernel,
            points: &Points::from_rows(rows),
            targets: y.clone(),
            noise: 0.3,
        };
        let (mut factor, mut fit) =
            (PivotedCholesky::new(kernel.diagonal(pool.points)).unwrap(), Fit::new(&pool));
        for pivot in 0..3 {
            factor.push(pivot, |column| pool.fill(pivot, column)).unwrap();
            fit.push(column(factor.factor(), pivot));
        }
        for row in 3..20 {
            let mut next = factor.clone();
            next.push(row, |column| pool.fill(row, column)).unwrap();
            test(&fit, &factor, next.factor(), row);
        }
    }

    /// The mean and the precision of the weights of these features.
    fn posterior(pool: &Pool<'_>, features: MatRef<'_, f64>) -> (Mat<f64>, Mat<f64>) {
        let (m, scale) = (features.ncols(), faer::Scale(pool.noise.recip()));
        let precision = Mat::<f64>::identity(m, m) + scale * features.transpose() * features;
        let y = MatRef::from_column_major_slice(&pool.targets, features.nrows(), 1);
        (precision.partial_piv_lu().solve(scale * features.transpose() * y), precision)
    }

    #[test]
    fn the_information_gain_is_the_dense_kl_with_one_row_coupled() {
        each_candidate(|fit, factor, next, row| {
            let coupled = |to: Option<usize>| {
                let features =
                    Mat::from_fn(20, 4, |i, j| next[(i, j)] * f64::from(j < 3 || Some(i) == to));
                posterior(fit.pool, features.as_ref())
            };
            let ((new_mean, new), (old_mean, old)) = (coupled(Some(row)), coupled(None));
            let (ratio, shift) = (&old * new.partial_piv_lu().inverse(), new_mean - old_mean);
            let trace: f64 = (0..4).map(|i| ratio[(i, i)]).sum();
            let kl = 0.5
                * (trace - 4.0 - ratio.determinant().ln()
                    + (shift.transpose() * &old * &shift)[(0, 0)]);
            assert!(
                (fit.information_gain(row, factor.residual()[row]) - kl).abs() < 1e-10 * (1.0 + kl)
            );
        });
    }

    #[test]
    fn the_error_gain_is_the_fall_in_the_penalised_squared_error() {
        each_candidate(|fit, factor, next, row| {
            let error = |features: MatRef<'_, f64>| {
                let (w, y) = (
                    posterior(fit.pool, features).0,
                    MatRef::from_column_major_slice(&fit.pool.targets, 20, 1),
                );
                (y - features * &w).squared_norm_l2() + fit.pool.noise * w.squared_norm_l2()
            };
            assert!(
                (fit.error_gains(factor, &[row])[0] - (error(factor.factor()) - error(next))).abs()
                    < 1e-10
            );
        });
    }
}
