//! Shorthand for faer's matrices, all of which are stored by columns here.

use faer::{MatMut, MatRef};
use uq_core::simd::vectorised;

#[inline]
pub(crate) fn column(matrix: MatRef<'_, f64>, j: usize) -> &[f64] {
    matrix.col(j).try_as_col_major().map_or(&[], |column| column.as_slice())
}

#[inline]
pub(crate) fn column_mut(matrix: MatMut<'_, f64>, j: usize) -> &mut [f64] {
    matrix.col_mut(j).try_as_col_major_mut().map_or(&mut [], |column| column.as_slice_mut())
}

/// Each row's inner product with `weights`.
pub(crate) fn row_dots(matrix: MatRef<'_, f64>, weights: &[f64]) -> Vec<f64> {
    row_sums(matrix, |j| weights[j], |weight, value| value * weight)
}

/// Each row's squared length.
pub(crate) fn row_squares(matrix: MatRef<'_, f64>) -> Vec<f64> {
    row_sums(matrix, |_| 0.0, |_, value| value * value)
}

/// Sums `term(weight(column), entry)` along each row, in order, so that no row's result depends on the others.
fn row_sums(
    matrix: MatRef<'_, f64>,
    weight: impl Fn(usize) -> f64,
    term: impl Fn(f64, f64) -> f64,
) -> Vec<f64> {
    let (mut sums, whole) = (vec![0.0; matrix.nrows()], matrix.ncols() / 4 * 4);
    vectorised(
        #[inline(always)]
        || {
            for j in (0..whole).step_by(4) {
                let at = |k: usize| column(matrix, j + k).iter().copied();
                let w = [weight(j), weight(j + 1), weight(j + 2), weight(j + 3)];
                for (sum, (((a, b), c), d)) in
                    sums.iter_mut().zip(at(0).zip(at(1)).zip(at(2)).zip(at(3)))
                {
                    *sum = *sum + term(w[0], a) + term(w[1], b) + term(w[2], c) + term(w[3], d);
                }
            }
            for j in whole..matrix.ncols() {
                let w = weight(j);
                sums.iter_mut()
                    .zip(column(matrix, j))
                    .for_each(|(sum, &value)| *sum += term(w, value));
            }
        },
    );
    sums
}
