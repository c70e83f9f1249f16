//! faer's generic routines for `f64`, on the calling thread.
//!
//! A crate that calls a faer routine directly compiles its own copy, once for each instruction set.
//! These wrappers are neither generic nor inlined, so the workspace compiles each routine once.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

/// Writes `scale * left * right` to `output`, or adds it, according to `mode`. The shapes must match.
#[inline(never)]
pub fn multiply_into(
    output: MatMut<'_, f64>,
    mode: Accum,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    scale: f64,
) {
    matmul(output, mode, left, right, scale, Par::Seq);
}

/// Returns `left * right`. The shapes must match.
#[inline(never)]
pub fn multiply_matrices(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    multiply_into(product.as_mut(), Accum::Replace, left, right, 1.0);
    product
}

/// Overwrites `columns` with `lower⁻¹ * columns`, where `lower` is lower triangular.
#[inline(never)]
pub fn solve_lower_in_place(lower: MatRef<'_, f64>, columns: MatMut<'_, f64>) {
    solve_lower_triangular_in_place(lower, columns, Par::Seq);
}

/// Overwrites `columns` with `upper⁻¹ * columns`, where `upper` is upper triangular.
#[inline(never)]
pub fn solve_upper_in_place(upper: MatRef<'_, f64>, columns: MatMut<'_, f64>) {
    solve_upper_triangular_in_place(upper, columns, Par::Seq);
}

/// Returns the eigenvalues, in ascending order, and the eigenvectors of the symmetric matrix whose
/// lower triangle is in `matrix`. Returns `None` if the iteration does not converge.
#[inline(never)]
pub fn decompose_symmetric(matrix: MatRef<'_, f64>) -> Option<(Vec<f64>, Mat<f64>)> {
    let eigen = matrix.self_adjoint_eigen(Side::Lower).ok()?;
    Some((eigen.S().column_vector().iter().copied().collect(), eigen.U().to_owned()))
}
