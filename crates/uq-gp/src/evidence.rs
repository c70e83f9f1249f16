//! The evidence log N(y; 0, K), and its derivative in K.

use std::f64::consts::TAU;

use faer::Mat;
use uq_core::Result;
use uq_core::simd::{dot, vectorised};
use uq_linalg::Cholesky;

/// From the factor of K and `whitened` = L⁻¹y.
pub(crate) fn log_evidence(factor: &Cholesky, whitened: &[f64]) -> f64 {
    -0.5 * (dot(whitened, whitened) + factor.log_determinant() + whitened.len() as f64 * TAU.ln())
}

/// The derivative of the log evidence in each entry of K's lower triangle, where an entry below the
/// diagonal stands for its mirror image too. Entries above the diagonal mean nothing.
pub(crate) fn sensitivity(factor: &Cholesky, y: &[f64]) -> Result<Mat<f64>> {
    let (weights, mut matrix) = (factor.solve(y)?, factor.inverse());
    vectorised(
        #[inline(always)]
        || {
            for (j, own) in weights.iter().enumerate() {
                let column = &mut matrix.col_as_slice_mut(j)[j..];
                column
                    .iter_mut()
                    .zip(&weights[j..])
                    .for_each(|(entry, other)| *entry = own * other - *entry);
                column[0] *= 0.5;
            }
        },
    );
    Ok(matrix)
}
