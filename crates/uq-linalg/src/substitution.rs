//! Forward substitution for many right-hand sides, at the speed of a matrix product.

use faer::{Mat, MatMut, MatRef};
use pulp::{Simd, WithSimd};
use uq_core::simd::InstructionSet;
use uq_core::{Result, check};

use crate::threads;

/// How many unknowns are solved at a time. Their sums fill most of the vector registers.
const PANEL: usize = 6;
/// How many solved columns are used at a time. A strip of them fits the first cache.
pub(crate) const DEPTH: usize = 16 * PANEL;
/// How many unsolved columns are visited at a time. Their part of L fits the second cache.
const GROUP: usize = 48 * PANEL;

/// `PANEL` rows of `DEPTH` columns of L: negated, and on the diagonal inverted.
type Tile = [[f64; PANEL]; DEPTH];

/// A lower-triangular L, laid out for solving many systems at once.
///
/// Each system has its own vector lane, so its solution is the same bits whatever is solved with it.
///
/// ```
/// use uq_linalg::{Cholesky, faer::mat};
///
/// let mut rows = mat![[2.0, 7.0], [4.0, 5.0]];
/// let factor = Cholesky::from_lower(mat![[2.0, 0.0], [1.0, 3.0]].as_ref())?;
/// factor.substitution().solve_rows(rows.as_mut())?;
/// assert_eq!(rows, mat![[1.0, 2.0], [2.0, 1.0]]);
/// # Ok::<(), uq_linalg::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Substitution {
    len: usize,
    /// For each `DEPTH` columns of L, its tiles from the diagonal down, in the order that they are read.
    bands: Vec<Vec<Tile>>,
}

impl Substitution {
    pub(crate) fn of_square(lower: MatRef<'_, f64>) -> Self {
        let len = lower.nrows();
        let band = |from: usize| {
            let part = lower.get(from.., from..len.min(from + DEPTH));
            let mut tiles = vec![[[0.0; PANEL]; DEPTH]; part.nrows().div_ceil(PANEL)];
            // Several tiles are filled together, to use whole cache lines of `lower`.
            for (top, tiles) in (0..).step_by(8 * PANEL).zip(tiles.chunks_mut(8)) {
                for (k, column) in part.col_iter().enumerate() {
                    for (first, tile) in (top..).step_by(PANEL).zip(&mut *tiles) {
                        tile[k] = if k < first && first + PANEL <= column.nrows() {
                            let entries = column.subrows(first, PANEL);
                            std::array::from_fn(|c| -entries[c])
                        } else {
                            std::array::from_fn(|c| match first + c {
                                i if i == k => column[i].recip(),
                                i if i > k && i < column.nrows() => -column[i],
                                _ => 0.0,
                            })
                        };
                    }
                }
            }
            tiles
        };
        Self { len, bands: threads::map(len, (0..len).step_by(DEPTH), band) }
    }

    /// Replaces each row b of `rows` by L⁻¹b, on the calling thread.
    ///
    /// # Errors
    /// If the rows are not as long as L's, or the matrix is not stored by columns.
    pub fn solve_rows(&self, rows: MatMut<'_, f64>) -> Result<()> {
        check::length("values in a row", self.len, rows.ncols())?;
        let stride = rows.row_stride();
        check::parameter("row stride", stride as f64, stride == 1, "1")?;
        self.solve_from(0, rows);
        Ok(())
    }

    /// The diagonal of (LL')⁻¹, in O(n³) time and O(n) memory.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let parts = threads::map(self.len, (0..self.len).step_by(DEPTH), |top| {
            let mut rows = Mat::identity(DEPTH.min(self.len - top), self.len - top);
            self.solve_from(top, rows.as_mut());
            let mut squares = vec![0.0; rows.nrows()];
            for j in 0..rows.ncols() {
                squares
                    .iter_mut()
                    .zip(rows.col_as_slice(j))
                    .for_each(|(sum, own)| *sum += own * own);
            }
            squares
        });
        parts.concat()
    }

    /// `rows` holds the columns from `start` on, a multiple of `DEPTH`; those before are zero.
    pub(crate) fn solve_from(&self, start: usize, rows: MatMut<'_, f64>) {
        InstructionSet::best().run(Solve { bands: &self.bands[start / DEPTH..], rows });
    }
}

struct Solve<'a> {
    bands: &'a [Vec<Tile>],
    rows: MatMut<'a, f64>,
}

impl WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match S::REGISTER_COUNT {
            _ if self.rows.nrows() <= S::F64_LANES => self.in_strips::<S, 1>(simd),
            32.. => self.in_strips::<S, 4>(simd),
            _ => self.in_strips::<S, 2>(simd),
        }
    }
}

impl Solve<'_> {
    /// Copies the rows into strips that are `VECTORS` vectors high, solves those, and copies them back.
    #[inline(always)]
    fn in_strips<S: Simd, const VECTORS: usize>(self, simd: S) {
        let Some(mut rows) = self.rows.try_as_col_major_mut().filter(|rows| rows.ncols() > 0)
        else {
            return;
        };
        let (height, width) = (VECTORS * S::F64_LANES, rows.ncols());
        let padded = width.next_multiple_of(PANEL);
        // Strips share each part of L while it is in the cache. A small L always is.
        let together = if width <= GROUP { height } else { rows.nrows().clamp(1, 256) };
        let size = together.next_multiple_of(height) * padded;
        let mut storage = vec![0.0f64; size + 8];
        let aligned = storage.as_ptr().align_offset(64).min(8);
        for top in (0..rows.nrows()).step_by(together) {
            let count = together.min(rows.nrows() - top);
            let mut rows = rows.as_mut().subrows_mut(top, count);
            let strips = &mut storage[aligned..][..count.next_multiple_of(height) * padded];
            let strips = S::as_mut_simd_f64s(strips).0.as_chunks_mut::<VECTORS>().0;
            for j in 0..width {
                let (whole, rest) =
                    rows.as_ref().col(j).as_slice().split_at(count / height * height);
                let mut places = strips[j..].iter_mut().step_by(padded);
                for (part, place) in S::as_simd_f64s(whole).0.as_chunks().0.iter().zip(&mut places)
                {
                    *place = *part;
                }
                if let Some(place) = places.next() {
                    bytemuck::cast_slice_mut(place)[..rest.len()].copy_from_slice(rest);
                }
            }
            sweep(simd, self.bands, strips, padded);
            for j in 0..width {
                let (whole, rest) =
                    rows.as_mut().col_mut(j).as_slice_mut().split_at_mut(count / height * height);
                let mut places = strips[j..].iter().step_by(padded);
                for (part, place) in
                    S::as_mut_simd_f64s(whole).0.as_chunks_mut().0.iter_mut().zip(&mut places)
                {
                    *part = *place;
                }
                if let Some(place) = places.next() {
                    rest.copy_from_slice(&bytemuck::cast_slice(place)[..rest.len()]);
                }
            }
        }
    }
}

/// Solves strips of `width` columns each. However it is blocked, each sum takes its terms in order.
#[inline(always)]
fn sweep<S: Simd, const VECTORS: usize>(
    simd: S,
    bands: &[Vec<Tile>],
    strips: &mut [[S::f64s; VECTORS]],
    width: usize,
) {
    for (from, band) in (0..width).step_by(DEPTH).zip(bands) {
        for group in (from..width).step_by(GROUP) {
            for strip in strips.chunks_exact_mut(width) {
                for first in (group..width.min(group + GROUP)).step_by(PANEL) {
                    let (tile, depth) = (&band[(first - from) / PANEL], DEPTH.min(first - from));
                    let (known, rest) = strip.split_at_mut(first);
                    let (left, right) = tile.split_at(depth);
                    if let Some(unknown) = rest.first_chunk_mut() {
                        advance(simd, unknown, &known[from..][..depth], left, right.first_chunk());
                    }
                }
            }
        }
    }
}

/// Takes the `known` columns out of the `unknown` ones. Given the panel's `corner`, it then solves those.
#[inline(always)]
#[expect(clippy::reversed_empty_ranges, reason = "the last unknown has none after it")]
fn advance<S: Simd, const VECTORS: usize>(
    simd: S,
    unknown: &mut [[S::f64s; VECTORS]; PANEL],
    known: &[[S::f64s; VECTORS]],
    left: &[[f64; PANEL]],
    corner: Option<&[[f64; PANEL]; PANEL]>,
) {
    let mut sums = *unknown;
    for (column, entries) in known.iter().zip(left) {
        for c in 0..PANEL {
            let entry = simd.splat_f64s(entries[c]);
            for v in 0..VECTORS {
                sums[c][v] = simd.mul_add_e_f64s(column[v], entry, sums[c][v]);
            }
        }
    }
    let Some(corner) = corner else { return *unknown = sums };
    // Written out, since a loop that the compiler does not unroll would move the sums to memory.
    macro_rules! eliminate {
        ($($k:literal)*) => {$(
            for v in 0..VECTORS {
                sums[$k][v] = simd.mul_f64s(sums[$k][v], simd.splat_f64s(corner[$k][$k]));
            }
            for c in $k + 1..PANEL {
                let entry = simd.splat_f64s(corner[$k][c]);
                for v in 0..VECTORS {
                    sums[c][v] = simd.mul_add_e_f64s(sums[$k][v], entry, sums[c][v]);
                }
            }
        )*};
    }
    eliminate!(0 1 2 3 4 5);
    *unknown = sums;
}
