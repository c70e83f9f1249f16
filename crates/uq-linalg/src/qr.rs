//! A QR factorisation that takes its rows a block at a time.

use faer::Mat;
use pulp::{Simd, WithSimd};
use uq_core::simd::InstructionSet;
use uq_core::{Result, check};

use crate::dense::check_square;

/// Replaces the upper `triangle` by the R of itself stacked on `rows`, by Householder reflections.
/// Start from zeros. Nearly dependent columns are reflected too, since later rows may part them.
///
/// ```
/// use uq_linalg::faer::{Mat, mat};
///
/// let mut triangle = Mat::zeros(2, 2);
/// uq_linalg::fold_rows(&mut triangle, mat![[3.0, 1.0]])?;
/// uq_linalg::fold_rows(&mut triangle, mat![[4.0, 2.0]])?;
/// let gram = triangle.transpose() * &triangle;
/// assert!((gram - mat![[25.0, 11.0], [11.0, 5.0]]).norm_max() < 1e-13);
/// assert!(uq_linalg::fold_rows(&mut triangle, mat![[1.0]]).is_err());
/// # Ok::<(), uq_linalg::Error>(())
/// ```
///
/// # Errors
/// If `triangle` is not square, or `rows` has another number of columns.
pub fn fold_rows(triangle: &mut Mat<f64>, mut rows: Mat<f64>) -> Result<()> {
    check_square(triangle.as_ref())?;
    check::length("columns of the rows", triangle.ncols(), rows.ncols())?;
    // Rows of zeros change nothing, and spare the vector loops their tails.
    rows.resize_with(rows.nrows().next_multiple_of(8), rows.ncols(), |_, _| 0.0);
    let mut reflector = vec![0.0; rows.nrows()];
    for j in 0..triangle.ncols() {
        let (head, tail) = (triangle[(j, j)], rows.col(j).norm_l2());
        if tail == 0.0 {
            continue;
        }
        let length = -head.hypot(tail).copysign(head);
        let entries = reflector.iter_mut().zip(rows.col_as_slice(j));
        entries.for_each(|(own, entry)| *own = entry / (head - length));
        triangle[(j, j)] = length;
        let (gain, rows) = ((length - head) / length, &mut rows);
        InstructionSet::best().run(Reflection { triangle, rows, reflector: &reflector, j, gain });
    }
    Ok(())
}

/// I − gain·vv' for the columns after `j`, where v is 1 in the triangle's row `j` and then the
/// `reflector`.
struct Reflection<'a> {
    triangle: &'a mut Mat<f64>,
    rows: &'a mut Mat<f64>,
    reflector: &'a [f64],
    j: usize,
    gain: f64,
}

impl WithSimd for Reflection<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        const GROUP: usize = 4;
        let Self { triangle, rows, reflector, j, gain } = self;
        let (reflector, end) = (S::as_simd_f64s(reflector).0, rows.ncols());
        for first in (j + 1..end).step_by(GROUP) {
            // The sums of several columns hide each other's latency.
            let (mut sums, mut columns) = ([simd.splat_f64s(0.0); GROUP], [reflector; GROUP]);
            for (column, k) in columns.iter_mut().zip(first..end) {
                *column = &S::as_simd_f64s(rows.col_as_slice(k)).0[..reflector.len()];
            }
            for (i, &own) in reflector.iter().enumerate() {
                for k in 0..GROUP {
                    sums[k] = simd.mul_add_e_f64s(own, columns[k][i], sums[k]);
                }
            }
            let mut overlaps = [0.0; GROUP];
            for k in 0..GROUP {
                overlaps[k] = simd.reduce_sum_f64s(sums[k]);
            }
            for (overlap, k) in overlaps.into_iter().zip(first..end) {
                let step = (triangle[(j, k)] + overlap) * gain;
                triangle[(j, k)] -= step;
                let column = S::as_mut_simd_f64s(rows.col_as_slice_mut(k)).0;
                for (entry, &own) in column.iter_mut().zip(reflector) {
                    *entry = simd.mul_add_e_f64s(simd.splat_f64s(-step), own, *entry);
                }
            }
        }
    }
}
