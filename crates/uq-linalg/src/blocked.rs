//! The O(n³) steps of a Cholesky factor, in panels that threads share.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use uq_core::{Error, Result};

use crate::Substitution;
use crate::routines::multiply_into;
use crate::substitution::DEPTH;
use crate::threads::{self, SMALL, column_panels};

/// The columns in a panel: whole tiles for both faer's product and `Substitution`.
const WIDTH: usize = DEPTH;

/// Overwrites a lower triangle with its factor. What is above it is then arbitrary.
pub(crate) fn factor(matrix: MatMut<'_, f64>) -> Result<()> {
    let n = matrix.nrows();
    let step = if n <= SMALL { SMALL } else { WIDTH * (n / 1024).clamp(1, 3) };
    let mut rest = matrix;
    while rest.nrows() > 0 {
        let (left, size) = (rest.nrows(), step.min(rest.nrows()));
        let (mut corner, _, mut below, mut trailing) = rest.split_at_mut(size, size);
        factor_corner(corner.rb_mut(), n - left)?;
        if size < left {
            let substitution = Substitution::of_square(corner.rb());
            threads::map(n, column_panels(below.rb_mut().transpose_mut(), WIDTH), |(_, rows)| {
                substitution.solve_from(0, rows.transpose_mut());
            });
            let below = below.rb();
            threads::map(n, column_panels(trailing.rb_mut(), WIDTH), |(first, panel)| {
                let (all, own) = (below.get(first.., ..), below.subrows(first, panel.ncols()));
                multiply_into(panel.get_mut(first.., ..), Accum::Add, all, own.transpose(), -1.0);
            });
        }
        rest = trailing;
    }
    Ok(())
}

fn factor_corner(corner: MatMut<'_, f64>, first: usize) -> Result<()> {
    let scratch = cholesky_in_place_scratch::<f64>(corner.nrows(), Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    cholesky_in_place(corner, Default::default(), Par::Seq, stack, Default::default())
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| Error::NotPositiveDefinite {
            row: first + index,
        })
}

/// The upper-triangular U = L⁻ᵀ, so that A⁻¹ = UU'. It gives A⁻¹ piece by piece, which saves ever
/// holding that.
#[derive(Clone, Debug)]
pub struct InverseRoot(Mat<f64>);

impl InverseRoot {
    /// Takes over the memory of `lower`, which is zero above its diagonal.
    pub(crate) fn new(mut lower: Mat<f64>) -> Self {
        let (n, substitution) = (lower.nrows(), Substitution::of_square(lower.as_ref()));
        threads::map(n, column_panels(lower.as_mut(), WIDTH), |(first, panel)| {
            panel.get_mut(first.., ..).fill(0.0);
        });
        lower.diagonal_mut().fill(1.0);
        threads::map(n, column_panels(lower.transpose_mut(), WIDTH), |(top, rows)| {
            substitution.solve_from(top, rows.transpose_mut().get_mut(.., top..));
        });
        Self(lower)
    }

    /// U.
    pub fn upper(&self) -> MatRef<'_, f64> {
        self.0.as_ref()
    }

    /// Calls `visit(first, panel)` for runs of columns of A⁻¹, where `first` is the index of the
    /// first. A panel reaches from row 0 to its last column's diagonal entry.
    pub fn map_panels<T: Send>(&self, visit: impl Fn(usize, Mat<f64>) -> T + Sync) -> Vec<T> {
        let n = self.0.nrows();
        // A narrow panel wastes less on the zeros of U, and a wide one reads U less often.
        let width = if n <= 3 * SMALL { WIDTH / 2 } else { WIDTH };
        threads::map(n, (0..n).step_by(width), |first| {
            let end = n.min(first + width);
            let mut panel = Mat::zeros(end, end - first);
            let (all, own) = (self.0.get(..end, first..), self.0.get(first..end, first..));
            multiply_into(panel.as_mut(), Accum::Replace, all, own.transpose(), 1.0);
            visit(first, panel)
        })
    }

    /// The matrix's memory, to build the next factor in.
    pub fn into_storage(self) -> Mat<f64> {
        self.0
    }
}
