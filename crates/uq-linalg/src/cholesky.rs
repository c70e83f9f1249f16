use faer::{Mat, MatMut, MatRef};
use serde::{Deserialize, Serialize};
use uq_core::simd::{dot, vectorised};
use uq_core::{Error, Result, check};

use crate::dense::{check_finite, check_square, grow, shrink};
use crate::{InverseRoot, Substitution, blocked, forward, threads};

/// Jitter to try, as a share of each diagonal entry.
const JITTERS: [f64; 6] = [0.0, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6];

/// A pivot below this share of its diagonal entry is rounding error.
const LOST_PIVOT: f64 = 4.0 * f64::EPSILON;

/// The lower-triangular L with LL' = A, for a symmetric positive definite A.
///
/// Factoring and inverting cost O(n³); everything else O(n²).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Vec<Vec<f64>>", try_from = "Vec<Vec<f64>>")]
pub struct Cholesky {
    lower: Mat<f64>,
    jitter: f64,
}

impl Cholesky {
    /// The factor of a matrix with no rows, to [`append`](Self::append) to.
    pub fn empty() -> Self {
        Self { lower: Mat::new(), jitter: 0.0 }
    }

    /// Factors the symmetric matrix whose lower triangle is that of `matrix`.
    ///
    /// # Errors
    /// If it is not square, finite and positive definite.
    pub fn new(matrix: MatRef<'_, f64>) -> Result<Self> {
        Self::copy_and_factor(matrix, &[0.0])
    }

    /// Like [`new`](Self::new), but a matrix that fails has its diagonal scaled by 1 + ε, for the
    /// least ε of 1e-14, 1e-12, …, 1e-6 that works. [`jitter`](Self::jitter) reports ε.
    ///
    /// # Errors
    /// If the matrix is not square and finite, or 1e-6 is not enough.
    pub fn with_jitter(matrix: MatRef<'_, f64>) -> Result<Self> {
        Self::copy_and_factor(matrix, &JITTERS)
    }

    /// Like [`with_jitter`](Self::with_jitter), with no copy: `fill` writes the lower triangle into
    /// `storage`, and again for each retry.
    ///
    /// # Errors
    /// As [`with_jitter`](Self::with_jitter).
    pub fn build(storage: Mat<f64>, fill: impl Fn(MatMut<'_, f64>)) -> Result<Self> {
        Self::factor(storage, &JITTERS, fill)
    }

    /// Takes the lower triangle of `lower` as the factor. The signs of its columns do not matter.
    ///
    /// # Errors
    /// If it is not square and finite, or has a zero on its diagonal.
    pub fn from_lower(lower: MatRef<'_, f64>) -> Result<Self> {
        check_square(lower)?;
        let entry = |i, j| if i < j { 0.0 } else { lower[(i, j)] * lower[(j, j)].signum() };
        let lower = Mat::from_fn(lower.nrows(), lower.nrows(), entry);
        check_finite(lower.as_ref())?;
        (0..lower.nrows()).try_for_each(|row| check_pivot(lower[(row, row)], 0.0, row))?;
        Ok(Self { lower, jitter: 0.0 })
    }

    fn copy_and_factor(matrix: MatRef<'_, f64>, jitters: &[f64]) -> Result<Self> {
        check_square(matrix)?;
        let storage = Mat::zeros(matrix.nrows(), matrix.nrows());
        Self::factor(storage, jitters, |mut lower| lower.copy_from_triangular_lower(matrix))
    }

    fn factor(
        mut lower: Mat<f64>,
        jitters: &[f64],
        fill: impl Fn(MatMut<'_, f64>),
    ) -> Result<Self> {
        check_square(lower.as_ref())?;
        let (n, mut outcome) = (lower.nrows(), Ok(()));
        for &jitter in jitters {
            if jitter > 0.0 {
                tracing::debug!(jitter, rows = n, "adding jitter");
            }
            fill(lower.as_mut());
            let diagonal: Vec<f64> = (0..n).map(|i| lower[(i, i)]).collect();
            (0..n).for_each(|i| lower[(i, i)] *= 1.0 + jitter);
            outcome = blocked::factor(lower.as_mut()).and_then(|()| {
                (0..n).try_for_each(|i| check_pivot(lower[(i, i)].powi(2), diagonal[i], i))
            });
            if outcome.is_ok() {
                clear_upper(lower.as_mut());
                return Ok(Self { lower, jitter });
            }
        }
        // An entry that is not finite spoils a pivot, so only a failure needs to look for one.
        fill(lower.as_mut());
        clear_upper(lower.as_mut());
        check_finite(lower.as_ref()).and(outcome).map(|()| Self::empty())
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.lower.nrows()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// L, with zeros above the diagonal.
    pub fn lower(&self) -> MatRef<'_, f64> {
        self.lower.as_ref()
    }

    /// The share by which [`with_jitter`](Self::with_jitter) raised the diagonal; else zero.
    /// Appended rows get the same.
    pub fn jitter(&self) -> f64 {
        self.jitter
    }

    /// log det A.
    pub fn log_determinant(&self) -> f64 {
        2.0 * (0..self.len()).map(|i| self.lower[(i, i)].ln()).sum::<f64>()
    }

    /// L⁻¹b, to the same bits as by a [`Substitution`].
    ///
    /// # Errors
    /// If `b` has the wrong length, or it or the result is not finite.
    pub fn solve_lower(&self, b: &[f64]) -> Result<Vec<f64>> {
        check::length("number of values", self.len(), b.len())?;
        check_finite(crate::dense::column(b))?;
        let mut x = b.to_vec();
        forward::solve(&self.lower, &mut x);
        check_finite(crate::dense::column(&x)).map(|()| x)
    }

    /// A⁻¹b.
    ///
    /// # Errors
    /// If `b` has the wrong length, or it or the result is not finite.
    pub fn solve(&self, b: &[f64]) -> Result<Vec<f64>> {
        self.solve_upper(&self.solve_lower(b)?)
    }

    /// L⁻ᵀb.
    ///
    /// # Errors
    /// If `b` has the wrong length, or the result is not finite.
    pub fn solve_upper(&self, b: &[f64]) -> Result<Vec<f64>> {
        check::length("number of values", self.len(), b.len())?;
        let mut x = b.to_vec();
        for j in (0..x.len()).rev() {
            let column = self.lower.col_as_slice(j);
            x[j] = (x[j] - dot(&column[j + 1..], &x[j + 1..])) / column[j];
        }
        check_finite(crate::dense::column(&x)).map(|()| x)
    }

    /// L laid out for solving many systems at once.
    pub fn substitution(&self) -> Substitution {
        Substitution::of_square(self.lower())
    }

    /// L⁻ᵀ, in L's own memory.
    pub fn into_inverse_root(self) -> InverseRoot {
        InverseRoot::new(self.lower)
    }

    /// L⁻¹.
    pub fn inverse_lower(&self) -> Mat<f64> {
        self.clone().into_inverse_root().upper().transpose().to_owned()
    }

    /// A⁻¹.
    pub fn inverse(&self) -> Mat<f64> {
        let root = self.clone().into_inverse_root();
        let panels = root.map_panels(|first, panel| (first, panel));
        let mut inverse = root.into_storage();
        for (first, panel) in panels {
            inverse.get_mut(..panel.nrows(), first..panel.nrows()).copy_from(&panel);
            inverse.get_mut(first..panel.nrows(), ..panel.nrows()).copy_from(panel.transpose());
        }
        inverse
    }

    /// Adds a last row and column to A: `cross` against the existing rows, then `diagonal`.
    ///
    /// # Errors
    /// If an argument is malformed, or A would not be positive definite.
    pub fn append(&mut self, cross: &[f64], diagonal: f64) -> Result<()> {
        check::parameter("diagonal entry", diagonal, diagonal.is_finite(), "finite")?;
        let (n, row) = (self.len(), self.solve_lower(cross)?);
        let pivot = diagonal * (1.0 + self.jitter) - dot(&row, &row);
        check_pivot(pivot, diagonal, n)?;
        grow(&mut self.lower);
        row.iter().enumerate().for_each(|(j, &value)| self.lower[(n, j)] = value);
        self.lower[(n, n)] = pivot.sqrt();
        Ok(())
    }

    /// Removes row and column `index` from A.
    ///
    /// # Errors
    /// If there is no such row.
    pub fn remove(&mut self, index: usize) -> Result<()> {
        check::index(index, self.len())?;
        let mut column = self.lower.col_as_slice(index).to_vec();
        self.absorb(&mut column, index + 1);
        shrink(&mut self.lower, index);
        Ok(())
    }

    /// Multiplies A by `factor`. No diagonal entry of L falls below 1e-150.
    ///
    /// # Errors
    /// Unless `factor` is positive.
    pub fn scale(&mut self, factor: f64) -> Result<()> {
        check::positive("the factor", factor)?;
        for j in 0..self.len() {
            let column = &mut self.lower.col_as_slice_mut(j)[j..];
            column.iter_mut().for_each(|entry| *entry *= factor.sqrt());
            column[0] = column[0].max(1e-150);
        }
        Ok(())
    }

    /// Changes A to A + xx'.
    ///
    /// # Errors
    /// If `x` has the wrong length, or a value beyond ±1e100.
    pub fn update(&mut self, x: &[f64]) -> Result<()> {
        check::vector("entry", x, self.len())?;
        self.absorb(&mut x.to_vec(), 0);
        Ok(())
    }

    /// Changes A to A − xx', by the orthogonal rotations of LINPACK's `dchdd`.
    ///
    /// # Errors
    /// If `x` is malformed, or A would not be positive definite.
    pub fn downdate(&mut self, x: &[f64]) -> Result<()> {
        let whitened = self.solve_lower(x)?;
        let mut remaining = 1.0;
        for (row, value) in whitened.iter().enumerate() {
            remaining -= value * value;
            check_pivot(remaining, 1.0, row)?;
        }
        let (mut length, mut removed) = (remaining.sqrt(), vec![0.0; x.len()]);
        for (j, &value) in whitened.iter().enumerate().rev() {
            let longer = length.hypot(value);
            let column = &mut self.lower.col_as_slice_mut(j)[j..];
            rotate(&mut removed[j..], column, length / longer, value / longer);
            length = longer;
        }
        Ok(())
    }

    /// Rotates `x[start..]` into the columns from `start` on.
    fn absorb(&mut self, x: &mut [f64], start: usize) {
        for j in start..x.len() {
            if x[j] == 0.0 {
                continue;
            }
            let column = &mut self.lower.col_as_slice_mut(j)[j..];
            // `hypot` is slow, and needed only where squares overflow or vanish.
            let length = Some((column[0] * column[0] + x[j] * x[j]).sqrt())
                .filter(|own| (1e-140..1e140).contains(own))
                .unwrap_or_else(|| column[0].hypot(x[j]));
            let (cos, sin) = (column[0] / length, x[j] / length);
            rotate(column, &mut x[j..], cos, sin);
        }
    }
}

/// Each column from its diagonal down.
impl From<Cholesky> for Vec<Vec<f64>> {
    fn from(factor: Cholesky) -> Self {
        (0..factor.len()).map(|j| factor.lower.col_as_slice(j)[j..].to_vec()).collect()
    }
}

impl TryFrom<Vec<Vec<f64>>> for Cholesky {
    type Error = Error;

    fn try_from(columns: Vec<Vec<f64>>) -> Result<Self> {
        let n = columns.len();
        (0..n).try_for_each(|j| check::length("entries in a column", n - j, columns[j].len()))?;
        Self::from_lower(Mat::from_fn(n, n, |i, j| columns[j][i.saturating_sub(j)]).as_ref())
    }
}

fn clear_upper(matrix: MatMut<'_, f64>) {
    threads::map(matrix.nrows(), threads::column_panels(matrix, 64), |(first, mut panel)| {
        (0..panel.ncols()).for_each(|j| panel.as_mut().col_mut(j).get_mut(..first + j).fill(0.0));
    });
}

fn check_pivot(pivot: f64, diagonal: f64, row: usize) -> Result<()> {
    if pivot > LOST_PIVOT * diagonal.abs() {
        Ok(())
    } else {
        Err(Error::NotPositiveDefinite { row })
    }
}

fn rotate(a: &mut [f64], b: &mut [f64], cos: f64, sin: f64) {
    vectorised(
        #[inline(always)]
        || {
            for (a, b) in a.iter_mut().zip(b) {
                (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
            }
        },
    );
}
