use faer::Mat;
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, dot};
use uq_core::{Error, Result, check};

use crate::Cholesky;
use crate::dense::check_finite;
use crate::tiled::Square;

/// A square R with RAR' = I, for a symmetric positive definite A.
///
/// L⁻¹ is one such matrix. Giving up its triangular shape lets any row of A be replaced by one
/// rank-one change, and makes whitening a product instead of a solve. Unlike A⁻¹ = R'R, it has only
/// the square root of A's condition number. Each change costs O(n²).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Whitener(Square);

/// What [`Whitener::insert`] did. Whitened coordinates at right angles to `direction` keep their
/// meaning.
#[derive(Clone, Debug)]
pub struct Insertion {
    /// The unit vector that stood for what only the old row explained, and now does for the new.
    pub direction: Vec<f64>,
    /// R' times `direction`, before.
    pub lost: Vec<f64>,
    /// R' times `direction`, after.
    pub gained: Vec<f64>,
    /// The square root of the part of the new diagonal entry that the other rows leave unexplained.
    pub pivot: f64,
}

impl Whitener {
    /// Starts from L⁻¹.
    pub fn new(factor: &Cholesky) -> Self {
        let inverse = factor.inverse_lower();
        Self(Square::from_fn(factor.len(), |i, j| inverse[(i, j)]))
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.0.size()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy of R.
    pub fn matrix(&self) -> Mat<f64> {
        self.0.transposed().transpose().to_owned()
    }

    /// A copy of one of its columns.
    ///
    /// # Errors
    /// If there is none at `index`.
    pub fn column(&self, index: usize) -> Result<Vec<f64>> {
        check::index(index, self.len()).map(|()| self.0.column(index))
    }

    /// Rx.
    ///
    /// # Errors
    /// If `x` has the wrong length or is not finite.
    pub fn whiten(&self, x: &[f64]) -> Result<Vec<f64>> {
        check::vector("entry", x, self.len())?;
        Ok(self.0.times(x))
    }

    /// R'x for each x, in one pass over R.
    ///
    /// # Errors
    /// If an `x` has the wrong length or is not finite.
    pub fn transposed_times<const N: usize>(&self, xs: [&[f64]; N]) -> Result<[Vec<f64>; N]> {
        xs.iter().try_for_each(|x| check::vector("entry", x, self.len()))?;
        Ok(self.0.transposed_times(xs))
    }

    /// Puts a new row and column in place `index` of A, or after the last if `index` is the length.
    /// `whitened` is R times its entries against every present row, and `diagonal` its own entry.
    ///
    /// # Errors
    /// If an argument is malformed, or A with the new row added would not be positive definite.
    pub fn insert(&mut self, index: usize, whitened: &[f64], diagonal: f64) -> Result<Insertion> {
        let n = self.len();
        check::index(index, n + 1)?;
        check::vector("entry", whitened, n)?;
        check::value("diagonal entry", diagonal)?;
        let unexplained = diagonal - dot(whitened, whitened);
        if unexplained <= f64::EPSILON * diagonal.abs() {
            return Err(Error::NotPositiveDefinite { row: index });
        }

        let mut whitened = whitened.to_vec();
        let direction = if index == n {
            self.0.grow();
            whitened.push(0.0);
            (0..=n).map(|i| f64::from(i == n)).collect()
        } else {
            let mut column = self.0.column(index);
            let scale = dot(&column, &column).sqrt().recip();
            column.iter_mut().for_each(|entry| *entry *= scale);
            column
        };
        let along = dot(&direction, &whitened);
        add_scaled(&mut whitened, -along, &direction);
        let pivot = (unexplained + along * along).sqrt();

        let [lost, mut gained] = self.0.transposed_times([&direction, &whitened]);
        gained[index] = -1.0;
        let scale = -pivot.recip();
        gained.iter_mut().for_each(|entry| *entry *= scale);
        let change: Vec<f64> = gained.iter().zip(&lost).map(|(new, old)| new - old).collect();
        self.0.add_products(&[(&direction, &change)]);
        Ok(Insertion { direction, lost, gained, pivot })
    }

    /// Checks a deserialised whitener's values. Deserialisation has checked its shape.
    ///
    /// # Errors
    /// If an entry is not finite.
    pub fn validate(&self) -> Result<()> {
        check_finite(self.0.transposed().as_ref())
    }
}
