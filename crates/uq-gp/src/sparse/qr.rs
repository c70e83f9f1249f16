//! Foster et al.'s QR method: least squares on [W½·K_xz; L']·a ≈ [W½·y; 0], which never forms a Gram
//! matrix. Blocks of rows are folded into one triangle.

use faer::Mat;
use uq_core::Result;
use uq_linalg::{BatchPosterior, Cholesky, fold_rows};

use super::Approximation;
use super::problem::Problem;
use crate::matrices::row_dots;

impl Problem<'_> {
    /// The same posterior as [`solve`](Self::solve), for a Gaussian target.
    pub(super) fn solve_by_qr(&self) -> Result<BatchPosterior> {
        let (m, lower) = (self.basis.len(), self.basis.factor.cholesky.lower());
        // Only FITC's weights need the whitened rows.
        let whitens_sums = self.approximation != Approximation::Fitc;
        let mut triangle = Self { whitens_sums, ..*self }.pass(
            &vec![0.0; m],
            || Mat::zeros(m + 1, m + 1),
            |triangle, mut block| {
                if !whitens_sums {
                    self.basis.covariances(
                        &self.process.covariance,
                        block.points,
                        block.features.as_mut(),
                    );
                }
                let (roots, working) = (block.each(|row| row.weight.sqrt()), &block.working);
                let entry = |i: usize, j| {
                    if j < m {
                        roots[i] * block.features[(i, j)]
                    } else {
                        working[i].slope / roots[i]
                    }
                };
                fold_rows(triangle, Mat::from_fn(roots.len(), m + 1, entry))
            },
            fold_rows,
        )?;
        let prior = Mat::from_fn(m, m + 1, |i, j| if j < m { lower[(j, i)] } else { 0.0 });
        fold_rows(&mut triangle, prior)?;

        // R·L⁻ᵀ is the transposed factor of the weights' precision.
        let mut upper = triangle.get(..m, ..m).to_owned();
        self.basis.factor.whiten(upper.as_mut())?;
        let precision = Cholesky::from_lower(upper.transpose())?;
        let moment =
            row_dots(upper.transpose().to_owned().as_ref(), &triangle.col_as_slice(m)[..m]);
        Ok(BatchPosterior { mean: precision.solve(&moment)?, precision })
    }
}
