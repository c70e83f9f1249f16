use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor::{
    LltError, cholesky_in_place, cholesky_in_place_scratch,
};
use faer::{Mat, MatRef, Par};
use uq_core::simd::add_scaled;
use uq_core::{Error, Result, check};

use crate::dense::{check_finite, check_square, column};

/// An F with FF' ≈ `matrix`, which is positive semidefinite. Pivots up to `tolerance` are left out.
/// Where the whole matrix is at hand, this is quicker than [`PivotedCholesky`].
///
/// ```
/// use uq_linalg::{faer::mat, semidefinite_root};
///
/// let root = semidefinite_root(mat![[1.0, 2.0], [2.0, 4.0]].as_ref(), 1e-12)?;
/// assert_eq!(root, mat![[1.0], [2.0]]);
/// # Ok::<(), uq_linalg::Error>(())
/// ```
///
/// # Errors
/// If it is not square, an entry is not finite, or `tolerance` or a diagonal entry is negative.
pub fn semidefinite_root(matrix: MatRef<'_, f64>, tolerance: f64) -> Result<Mat<f64>> {
    check_square(matrix)?;
    check_finite(matrix)?;
    check::non_negative("tolerance", tolerance)?;
    let n = matrix.nrows();
    (0..n).try_for_each(|i| check::non_negative("diagonal entry", matrix[(i, i)]))?;
    if (0..n).all(|i| matrix[(i, i)] <= tolerance) {
        return Ok(Mat::zeros(n, 0));
    }
    let (mut lower, mut order, mut places) = (matrix.to_owned(), vec![0usize; n], vec![0; n]);
    let scratch = cholesky_in_place_scratch::<usize, f64>(n, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    let rank = cholesky_in_place(
        lower.as_mut(),
        &mut order,
        &mut places,
        Par::Seq,
        stack,
        Default::default(),
    )
    .map(|(found, _)| found.rank)
    .map_err(|LltError::NonPositivePivot { index }| Error::NotPositiveDefinite { row: index })?;
    let rank = (0..rank).take_while(|&j| lower[(j, j)].powi(2) > tolerance).count();
    Ok(Mat::from_fn(n, rank, |i, j| if places[i] < j { 0.0 } else { lower[(places[i], j)] }))
}

/// A low-rank factor F with FF' ≈ A, for a positive semidefinite A that is never formed.
///
/// Rank m needs the diagonal and m columns of A, O(nm²) time and O(nm) memory.
///
/// ```
/// use uq_linalg::PivotedCholesky;
///
/// let entry = |i: usize, j: usize| (-(i as f64 - j as f64).powi(2) / 2e6).exp();
/// let mut factor = PivotedCholesky::new(vec![1.0; 5000])?;
/// factor.grow(50, 1e-6, |j, column| {
///     column.iter_mut().enumerate().for_each(|(i, value)| *value = entry(i, j));
/// })?;
/// assert!(factor.pivots().len() < 20);
/// # Ok::<(), uq_linalg::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PivotedCholesky {
    /// F, column after column.
    columns: Vec<f64>,
    pivots: Vec<usize>,
    diagonal: Vec<f64>,
    residual: Vec<f64>,
}

impl PivotedCholesky {
    /// The rank-zero factor of a matrix with this diagonal.
    ///
    /// # Errors
    /// If an entry is negative or not finite.
    pub fn new(diagonal: Vec<f64>) -> Result<Self> {
        diagonal.iter().try_for_each(|&entry| check::non_negative("diagonal entry", entry))?;
        Ok(Self { columns: Vec::new(), pivots: Vec::new(), residual: diagonal.clone(), diagonal })
    }

    /// Pivots on the largest residual until the rank is `max_rank` or no residual is above
    /// `tolerance`. `fill(j, column)` writes column j of A.
    ///
    /// # Errors
    /// If `tolerance` is negative or a column is not finite. Earlier pivots are kept.
    pub fn grow(
        &mut self,
        max_rank: usize,
        tolerance: f64,
        mut fill: impl FnMut(usize, &mut [f64]),
    ) -> Result<()> {
        check::non_negative("tolerance", tolerance)?;
        while self.pivots.len() < max_rank {
            let largest = self.residual.iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(b.1));
            let Some((pivot, _)) = largest.filter(|&(_, &residual)| residual > tolerance) else {
                break;
            };
            self.push(pivot, |column| fill(pivot, column))?;
        }
        Ok(())
    }

    /// Pivots on a row of the caller's choice, whose column of A `fill` writes. Returns false, and
    /// does nothing, if earlier pivots already explain that row.
    ///
    /// # Errors
    /// If there is no such row or the column is not finite.
    pub fn push(&mut self, pivot: usize, fill: impl FnOnce(&mut [f64])) -> Result<bool> {
        let n = self.residual.len();
        check::index(pivot, n)?;
        if self.residual[pivot] == 0.0 {
            return Ok(false);
        }
        let mut next = vec![0.0; n];
        fill(&mut next);
        for earlier in self.columns.chunks_exact(n) {
            add_scaled(&mut next, -earlier[pivot], earlier);
        }
        let root = self.residual[pivot].sqrt();
        next.iter_mut().for_each(|value| *value /= root);
        check_finite(column(&next))?;

        self.pivots.push(pivot);
        let rounding = 8.0 * f64::EPSILON * self.pivots.len() as f64;
        for ((residual, value), diagonal) in self.residual.iter_mut().zip(&next).zip(&self.diagonal)
        {
            let left = *residual - value * value;
            *residual = if left > rounding * diagonal { left } else { 0.0 };
        }
        self.residual[pivot] = 0.0;
        self.columns.extend(next);
        Ok(true)
    }

    /// The rows pivoted on, in order.
    pub fn pivots(&self) -> &[usize] {
        &self.pivots
    }

    /// The diagonal of A − FF'. Its sum is the trace error.
    pub fn residual(&self) -> &[f64] {
        &self.residual
    }

    /// F, with a row for each row of A and a column for each pivot.
    pub fn factor(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.columns, self.residual.len(), self.pivots.len())
    }
}
