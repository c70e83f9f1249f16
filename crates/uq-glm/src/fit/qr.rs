//! A QR factorisation for designs whose Gram matrix would lose too many digits.

use faer::{Mat, MatRef};
use uq_core::Result;
use uq_linalg::{Cholesky, fold_rows};

use super::design::Design;
use crate::basis::Basis;

/// Whether some feature's variance is inflated so much by the others that five digits would go.
pub(crate) fn is_needed(gram: MatRef<'_, f64>) -> bool {
    let Ok(factor) = Cholesky::new(gram) else { return true };
    let inverse = factor.inverse();
    (0..gram.nrows()).any(|i| inverse[(i, i)] * gram[(i, i)] > 1e5)
}

/// The design's basis, without its aliased inputs and orthonormal under the rows' weights.
pub(crate) fn rotate(design: &Design<'_>) -> Result<Basis> {
    let (len, total_weight) = (design.basis.len(), design.table.weight);
    let triangle = design.fold(
        || Mat::zeros(len, len),
        |triangle, block| {
            let roots: Vec<f64> =
                block.weights.iter().map(|weight| (weight / total_weight).sqrt()).collect();
            fold_rows(
                triangle,
                Mat::from_fn(roots.len(), len, |i, j| roots[i] * block.features[i * len + j]),
            )
        },
        fold_rows,
    )?;
    design.basis.rotated(&triangle)
}
