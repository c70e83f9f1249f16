//! Small helpers over faer's matrices.

use faer::{Mat, MatRef};
use uq_core::{Error, Result, check};

use crate::routines::multiply_matrices;

/// The product `a * b`, computed on the calling thread whatever faer's global setting.
///
/// # Errors
/// If the shapes do not match.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Result<Mat<f64>> {
    check::length("rows of the right factor", a.ncols(), b.nrows())?;
    Ok(multiply_matrices(a, b))
}

pub(crate) fn column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

pub(crate) fn check_square(matrix: MatRef<'_, f64>) -> Result<()> {
    check::length("columns of a square matrix", matrix.nrows(), matrix.ncols())
}

pub(crate) fn check_finite(matrix: MatRef<'_, f64>) -> Result<()> {
    for (j, column) in matrix.col_iter().enumerate() {
        let unmet = match column.try_as_col_major() {
            Some(column) => check::first_unmet(column.as_slice(), f64::is_finite),
            None => column.iter().position(|value| !value.is_finite()),
        };
        if let Some(i) = unmet {
            return Err(Error::Value {
                what: "entry",
                row: Some(i),
                column: Some(j),
                value: column[i],
            });
        }
    }
    Ok(())
}

/// Adds a zero row and column. Capacity grows in steps, so that most calls copy nothing.
pub(crate) fn grow(matrix: &mut Mat<f64>) {
    let size = matrix.nrows() + 1;
    let capacity = size.next_multiple_of(32);
    matrix.reserve(capacity, capacity);
    matrix.resize_with(size, size, |_, _| 0.0);
}

/// Closes the gap left by row and column `index`.
pub(crate) fn shrink(matrix: &mut Mat<f64>, index: usize) {
    let size = matrix.nrows() - 1;
    for j in 0..=size {
        matrix.col_as_slice_mut(j).copy_within(index + 1.., index);
        if j > index {
            let (left, right) = matrix.as_mut().split_at_col_mut(j);
            left.col_mut(j - 1).copy_from(right.col(0));
        }
    }
    matrix.truncate(size, size);
}
