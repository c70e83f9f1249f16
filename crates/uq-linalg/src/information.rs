//! The posterior of weights with prior N(0, I), from any number of rows taken in blocks.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, dot};
use uq_core::{Result, check};

use crate::{Cholesky, Projection, narrow, rowwise};

/// What rows say about the weights w of the latent values f = Φw: the Gram matrix Φ'WΦ, and the
/// gradient and value of the log likelihood. Its size does not depend on the number of rows.
#[derive(Clone, Debug)]
pub struct Information {
    gram: Mat<f64>,
    gradient: Vec<f64>,
    /// The log likelihood, for the caller to add to.
    pub log_likelihood: f64,
}

impl Information {
    /// That of no rows, about `len` weights.
    pub fn new(len: usize) -> Self {
        Self { gram: Mat::zeros(len, len), gradient: vec![0.0; len], log_likelihood: 0.0 }
    }

    /// That of weights outside the likelihood's domain.
    pub fn outside(len: usize) -> Self {
        Self { log_likelihood: f64::NAN, ..Self::new(len) }
    }

    /// Adds a block of rows of Φ, with the slope of each row's log likelihood in f and the square
    /// root of its working weight. The rows are left multiplied by those roots.
    ///
    /// # Errors
    /// If the sizes do not match.
    pub fn add(
        &mut self,
        mut features: MatMut<'_, f64>,
        slopes: &[f64],
        roots: &[f64],
    ) -> Result<()> {
        check::length("features", self.gradient.len(), features.ncols())?;
        check::length("slopes", features.nrows(), slopes.len())?;
        check::length("weights", features.nrows(), roots.len())?;
        for (j, gradient) in self.gradient.iter_mut().enumerate() {
            let column = features.as_mut().col_mut(j).try_as_col_major_mut();
            check::parameter("row stride", 0.0, column.is_some(), "1")?;
            let column = column.map_or(&mut [][..], |column| column.as_slice_mut());
            *gradient += dot(column, slopes);
            uq_core::simd::multiply(column, roots);
        }
        self.add_gram(features.as_ref());
        Ok(())
    }

    /// The same for `features` that are stored row after row. They may be overwritten.
    ///
    /// # Errors
    /// If the sizes do not match.
    pub fn add_rows(&mut self, features: &mut [f64], slopes: &[f64], roots: &[f64]) -> Result<()> {
        let len = self.gradient.len();
        check::length("features", len * slopes.len(), features.len())?;
        check::length("weights", slopes.len(), roots.len())?;
        if len <= narrow::WIDEST {
            narrow::add(&mut self.gram, &mut self.gradient, features, [slopes, roots]);
        } else {
            rowwise::add_combination(&mut self.gradient, features, slopes);
            rowwise::scale(features, len, roots);
            self.add_gram(MatRef::from_row_major_slice(features, slopes.len(), len));
        }
        Ok(())
    }

    fn add_gram(&mut self, rows: MatRef<'_, f64>) {
        let (lower, all) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(&mut self.gram, lower, Accum::Add, rows.transpose(), all, rows, all, 1.0, Par::Seq);
    }

    /// The gradient of the log likelihood.
    pub fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    /// Moves the gradient to where it would be after a `step` in the weights, were the Gram matrix
    /// to stay as it is.
    ///
    /// # Errors
    /// If `step` has the wrong length.
    pub fn follow(&mut self, step: &[f64]) -> Result<()> {
        check::length("weights", self.gradient.len(), step.len())?;
        for (j, own) in step.iter().enumerate() {
            let column = &self.gram.col_as_slice(j)[j..];
            self.gradient[j] -= dot(column, &step[j..]);
            add_scaled(&mut self.gradient[j + 1..], -own, &column[1..]);
        }
        Ok(())
    }

    /// Adds what other rows say.
    ///
    /// # Errors
    /// If they are about another number of weights.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        check::length("weights", self.gradient.len(), other.gradient.len())?;
        for j in 0..self.gradient.len() {
            add_scaled(
                &mut self.gram.col_as_slice_mut(j)[j..],
                1.0,
                &other.gram.col_as_slice(j)[j..],
            );
        }
        add_scaled(&mut self.gradient, 1.0, &other.gradient);
        self.log_likelihood += other.log_likelihood;
        Ok(())
    }

    /// Adds what other rows say about a sum of runs of these weights. Each run has its first
    /// position and a factor.
    ///
    /// # Errors
    /// If a run goes past the end.
    pub fn merge_at(&mut self, other: &Self, runs: &[(usize, f64)]) -> Result<()> {
        let len = other.gradient.len();
        runs.iter()
            .try_for_each(|run| check::index(run.0.saturating_add(len), self.gradient.len() + 1))?;
        for &(row, factor) in runs {
            add_scaled(&mut self.gradient[row..], factor, &other.gradient);
            for &(column, by) in runs {
                let entries = (0..len).flat_map(|j| (0..len).map(move |i| (i, j)));
                for (i, j) in entries.filter(|(i, j)| row + i >= column + j) {
                    self.gram[(row + i, column + j)] +=
                        factor * by * other.gram[(i.max(j), i.min(j))];
                }
            }
        }
        self.log_likelihood += other.log_likelihood;
        Ok(())
    }

    /// What the same rows would say with the features ΦL⁻ᵀ. That is cheaper than whitening each
    /// row, but it magnifies the sums' rounding by the condition number of LL'.
    ///
    /// # Errors
    /// If the sizes do not match, or the gradient is not finite.
    pub fn whitened(&self, factor: &Cholesky) -> Result<Self> {
        let (len, gradient) = (self.gradient.len(), factor.solve_lower(&self.gradient)?);
        let mut half = Mat::from_fn(len, len, |i, j| self.gram[(i.max(j), i.min(j))]);
        let substitution = factor.substitution();
        substitution.solve_rows(half.as_mut())?;
        let mut gram = half.transpose().to_owned();
        substitution.solve_rows(gram.as_mut())?;
        Ok(Self { gram, gradient, log_likelihood: self.log_likelihood })
    }

    /// Φ'WΦ. Only its lower triangle is complete.
    pub fn gram(&self) -> MatRef<'_, f64> {
        self.gram.as_ref()
    }

    /// One Newton step from the weights `at` which the rows were taken. For Gaussian rows that is
    /// the exact posterior.
    ///
    /// # Errors
    /// If `at` has the wrong length, or a sum is not finite.
    pub fn posterior(&self, at: &[f64]) -> Result<BatchPosterior> {
        check::length("weights", self.gradient.len(), at.len())?;
        let precision = Cholesky::build(Mat::zeros(at.len(), at.len()), |mut matrix| {
            matrix.copy_from_triangular_lower(&self.gram);
            (0..at.len()).for_each(|i| matrix[(i, i)] += 1.0);
        })?;
        let slope: Vec<f64> = self.gradient.iter().zip(at).map(|(slope, w)| slope - w).collect();
        let mut mean = precision.solve(&slope)?;
        add_scaled(&mut mean, 1.0, at);
        Ok(BatchPosterior { mean, precision })
    }

    /// The Laplace approximation: Newton's method with step halving, from `start` or, if that is no
    /// good, from zero. `gather` passes over the rows at the given weights, and returns their
    /// information with anything else that it wants kept from the last pass.
    ///
    /// # Errors
    /// Those of `gather` and [`posterior`](Self::posterior), or if 200 steps do not reach the mode.
    pub fn laplace<T>(
        start: &[f64],
        gather: impl Fn(&[f64]) -> Result<(Self, T)>,
    ) -> Result<(BatchPosterior, Self, T)> {
        let height = |at: &[f64], rows: &Self| rows.log_likelihood - 0.5 * dot(at, at);
        let mut at = start.to_vec();
        let (mut rows, mut kept) = gather(&at)?;
        if !check::is_usable(rows.log_likelihood) {
            at.fill(0.0);
            (rows, kept) = gather(&at)?;
        }
        for _ in 0..200 {
            let mut step = rows.posterior(&at)?.mean;
            add_scaled(&mut step, -1.0, &at);
            // Rounding would hide a gain below this, so such a step is taken on trust and is the
            // last.
            let resolution = 1e-11 * (1.0 + rows.log_likelihood.abs());
            let promised = dot(&step, &rows.gradient) - dot(&step, &at);
            let mut moved = false;
            for halvings in 0..50 {
                let mut trial = at.clone();
                add_scaled(&mut trial, 0.5f64.powi(halvings), &step);
                let (next, extra) = gather(&trial)?;
                if height(&trial, &next) >= height(&at, &rows) - resolution {
                    (at, rows, kept, moved) = (trial, next, extra, true);
                    break;
                }
            }
            if !moved || promised < 1e3 * resolution {
                let precision = rows.posterior(&at)?.precision;
                return Ok((BatchPosterior { mean: at, precision }, rows, kept));
            }
        }
        Err(uq_core::Error::Unsupported {
            operation: "find the posterior mode",
            reason: "Newton's method did not converge in 200 steps; check the prior mean and sd"
                .into(),
        })
    }
}

/// A Gaussian over weights, kept as the factor of its precision. That stays accurate however much the
/// rows say; [`WeightPosterior`](crate::WeightPosterior) is the form that forgets in O(n).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BatchPosterior {
    /// The mean.
    pub mean: Vec<f64>,
    /// The factor of I + Φ'WΦ.
    pub precision: Cholesky,
}

impl BatchPosterior {
    /// Independent weights around zero, each with a precision of `root`².
    ///
    /// # Errors
    /// If `root` is zero or not finite.
    pub fn prior(len: usize, root: f64) -> Result<Self> {
        let lower = Mat::from_fn(len, len, |i, j| if i == j { root } else { 0.0 });
        Ok(Self { mean: vec![0.0; len], precision: Cholesky::from_lower(lower.as_ref())? })
    }

    /// The posterior given the rows of all the `parts`, each of which had the prior N(0, I). With it
    /// comes the log evidence of those rows, less the sum of the parts' own.
    ///
    /// # Errors
    /// If there is no part, their sizes differ, or a sum is not finite.
    pub fn merge(parts: &[&Self]) -> Result<(Self, f64)> {
        let (first, _) =
            check::alike(parts, |a, b| [("number of weights", a.mean.len() == b.mean.len())])?;
        let (len, spare) = (first.mean.len(), parts.len() as f64 - 1.0);
        // Each part's factor, as rows, and their errors at some weights.
        let rows = |part: &Self, at: &[f64]| {
            let lower = part.precision.lower();
            let rows = Mat::from_fn(len, len, |i, j| if j < i { 0.0 } else { lower[(j, i)] });
            let mut errors = vec![0.0; len];
            (0..len)
                .for_each(|j| add_scaled(&mut errors, part.mean[j] - at[j], rows.col_as_slice(j)));
            (rows, errors)
        };
        let mut all = Information::new(len);
        for part in parts {
            check::length("weights", len, part.precision.len())?;
            let (mut rows, errors) = rows(part, &first.mean);
            all.add(rows.as_mut(), &errors, &vec![1.0; len])?;
            // Take its prior out.
            (0..len).for_each(|i| all.gram[(i, i)] -= 1.0);
            add_scaled(&mut all.gradient, 1.0, &first.mean);
        }
        let merged = all.posterior(&first.mean)?;
        let own = |part: &&Self| {
            let errors = rows(part, &merged.mean).1;
            part.precision.log_determinant() - dot(&errors, &errors)
        };
        let twice = parts.iter().map(own).sum::<f64>() - merged.precision.log_determinant()
            + spare * dot(&merged.mean, &merged.mean);
        Ok((merged, 0.5 * twice))
    }

    /// The posterior of `features`'w, in O(n²).
    ///
    /// # Errors
    /// If `features` has the wrong length, or it or the result is not finite.
    pub fn project(&self, features: &[f64]) -> Result<Projection> {
        let white = self.precision.solve_lower(features)?;
        let (mean, variance) = (dot(features, &self.mean), dot(&white, &white));
        Ok(Projection {
            mean,
            variance,
            covariance: self.precision.solve_upper(&white)?,
            least_noise: 0.0,
        })
    }

    /// Learns a row, given its `projection`. Its log likelihood has `slope` at the new mode, and a
    /// working weight of `root`².
    ///
    /// # Errors
    /// If an argument is malformed.
    pub fn condition(
        &mut self,
        projection: &Projection,
        features: &[f64],
        slope: f64,
        root: f64,
    ) -> Result<()> {
        check::parameter("the slope", slope, slope.is_finite(), "finite")?;
        self.precision
            .update(&features.iter().map(|feature| root * feature).collect::<Vec<_>>())?;
        add_scaled(&mut self.mean, slope, &projection.covariance);
        Ok(())
    }

    /// Adds `root`² to one weight's precision, and leaves the mean where it is.
    ///
    /// # Errors
    /// If `root` is not finite.
    pub fn steady(&mut self, index: usize, root: f64) -> Result<()> {
        let row: Vec<f64> =
            (0..self.mean.len()).map(|i| if i == index { root } else { 0.0 }).collect();
        self.precision.update(&row)
    }
}
