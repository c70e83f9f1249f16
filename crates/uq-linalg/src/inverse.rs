use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::{factor, inverse};
use faer::{Accum, Mat, MatRef, Par};
use uq_core::{Error, Result, check};

use crate::dense::{check_finite, check_square, column, grow, product, shrink};
use crate::routines::multiply_into;

/// A difference below this share of its terms is rounding error.
const CANCELLED: f64 = 1e-13;

/// The inverse of a square matrix A, which need not be symmetric.
///
/// Rounding errors build up with the condition number of A. For a positive definite matrix on a
/// long stream, prefer [`Cholesky`](crate::Cholesky).
///
/// ```
/// use uq_linalg::{Inverse, faer::mat};
///
/// let mut inverse = Inverse::of(mat![[2.0, 0.0], [0.0, 4.0]].as_ref())?;
/// inverse.add_outer(&[1.0, 0.0], &[2.0, 0.0])?;
/// assert_eq!(inverse.matrix()[(0, 0)], 0.25);
/// # Ok::<(), uq_linalg::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Inverse(Mat<f64>);

impl Inverse {
    /// Inverts `matrix`, in O(n³).
    ///
    /// # Errors
    /// If it is not square and finite, or is singular.
    pub fn of(matrix: MatRef<'_, f64>) -> Result<Self> {
        check_square(matrix)?;
        check_finite(matrix)?;
        let n = matrix.nrows();
        let (mut lu, mut result) = (matrix.to_owned(), Mat::zeros(n, n));
        let (mut forward, mut backward) = (vec![0usize; n], vec![0usize; n]);
        let mut scratch = MemBuffer::new(
            factor::lu_in_place_scratch::<usize, f64>(n, n, Par::Seq, Default::default())
                .or(inverse::inverse_scratch::<usize, f64>(n, Par::Seq)),
        );
        let stack = MemStack::new(&mut scratch);
        let (_, order) = factor::lu_in_place(
            lu.as_mut(),
            &mut forward,
            &mut backward,
            Par::Seq,
            stack,
            Default::default(),
        );
        for k in 0..n {
            let terms: f64 = (0..k).map(|i| (lu[(k, i)] * lu[(i, k)]).abs()).sum();
            check_regular(lu[(k, k)], terms)?;
        }
        inverse::inverse(result.as_mut(), lu.as_ref(), lu.as_ref(), order, Par::Seq, stack);
        if result.is_all_finite() { Ok(Self(result)) } else { Err(Error::Singular) }
    }

    /// A⁻¹.
    pub fn matrix(&self) -> MatRef<'_, f64> {
        self.0.as_ref()
    }

    /// Changes A to A + uv' (Sherman–Morrison), in O(n²).
    ///
    /// # Errors
    /// If a vector is malformed, A would be singular, or the change is over 1e13 times A.
    pub fn add_outer(&mut self, u: &[f64], v: &[f64]) -> Result<()> {
        self.add_product(column(u), column(v))
    }

    /// Changes A to A + UV', for n × k matrices U and V (Woodbury), in O(n²k + k³).
    ///
    /// # Errors
    /// If a matrix is malformed, A would be singular, or the change is over 1e13 times A.
    pub fn add_product(&mut self, u: MatRef<'_, f64>, v: MatRef<'_, f64>) -> Result<()> {
        check::length("columns of V", u.ncols(), v.ncols())?;
        let (right, left) = self.both_sides(u, v)?;
        let mut core = product(v.transpose(), right.as_ref())?;
        (0..core.nrows()).for_each(|i| core[(i, i)] += 1.0);
        let size = core.norm_max();
        let advice = "under 1e13, or rounding error takes over; invert the new matrix instead";
        check::parameter("the size of the change against A", size, size * CANCELLED < 1.0, advice)?;
        let core = Self::of(core.as_ref())?;
        // The core is I plus something, so a huge inverse means that the two cancelled.
        check_regular(1.0, core.0.norm_max())?;
        self.add(product(right.as_ref(), core.matrix())?.as_ref(), left.as_ref(), -1.0)
    }

    /// Borders A with a last `row` and `column` that meet at `corner`, in O(n²).
    ///
    /// # Errors
    /// If an argument is malformed, or A would be singular.
    pub fn append(&mut self, row: &[f64], column: &[f64], corner: f64) -> Result<()> {
        check::value("corner", corner)?;
        let (right, left) = self.both_sides(self::column(column), self::column(row))?;
        let explained = uq_core::simd::dot(row, right.col_as_slice(0));
        check_regular(corner - explained, explained)?;
        let (n, scale) = (row.len(), (corner - explained).recip());
        check_regular(1.0, scale * right.norm_max().max(left.norm_max()).max(1.0) * 1e-300)?;
        self.add(right.as_ref(), left.as_ref(), scale)?;
        grow(&mut self.0);
        for i in 0..n {
            self.0[(i, n)] = -scale * right[(i, 0)];
            self.0[(n, i)] = -scale * left[(0, i)];
        }
        self.0[(n, n)] = scale;
        Ok(())
    }

    /// Removes row and column `index` from A, in O(n²).
    ///
    /// # Errors
    /// If there is no such row, or A would be singular.
    pub fn remove(&mut self, index: usize) -> Result<()> {
        check::index(index, self.0.nrows())?;
        let (right, left) =
            (self.0.subcols(index, 1).to_owned(), self.0.subrows(index, 1).to_owned());
        let pivot = self.0[(index, index)];
        check_regular(pivot, right.norm_max().min(left.norm_max()))?;
        self.add(right.as_ref(), left.as_ref(), -pivot.recip())?;
        shrink(&mut self.0, index);
        Ok(())
    }

    /// A⁻¹U and V'A⁻¹.
    fn both_sides(&self, u: MatRef<'_, f64>, v: MatRef<'_, f64>) -> Result<(Mat<f64>, Mat<f64>)> {
        for side in [u, v] {
            check::length("number of rows", self.0.nrows(), side.nrows())?;
            check_finite(side)?;
        }
        Ok((product(self.matrix(), u)?, product(v.transpose(), self.matrix())?))
    }

    /// Adds `scale * a * b` to the inverse, unless that could overflow.
    fn add(&mut self, a: MatRef<'_, f64>, b: MatRef<'_, f64>, scale: f64) -> Result<()> {
        let largest = a.norm_max() * b.norm_max() * scale.abs() * a.ncols() as f64;
        if !(a.is_all_finite() && b.is_all_finite() && largest < 1e300) {
            return Err(Error::Singular);
        }
        multiply_into(self.0.as_mut(), Accum::Add, a, b, scale);
        Ok(())
    }
}

fn check_regular(pivot: f64, terms: f64) -> Result<()> {
    if pivot.abs() > CANCELLED * terms.abs() { Ok(()) } else { Err(Error::Singular) }
}
