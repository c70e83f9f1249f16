//! The vector loops over tiles. Each reads its matrix once, from first byte to last.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

/// Numbers in a cache line.
pub(super) const LINE: usize = 8;
/// Rows that share each load of a vector.
pub(super) const PANEL: usize = 4;
/// Rank-one changes written in one pass.
pub(super) const BATCH: usize = 4;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub(super) [f64; LINE]);

/// One line from each row of a panel.
pub(super) type Tile = [Line; PANEL];

/// Tiles go panel by panel. With `SYMMETRIC`, a panel ends at the tile that holds its diagonal.
#[derive(Clone, Copy)]
pub(super) struct Layout<const SYMMETRIC: bool> {
    /// Lines in a full row.
    pub(super) lines: usize,
}

impl<const SYMMETRIC: bool> Layout<SYMMETRIC> {
    const PANELS_PER_LINE: usize = LINE / PANEL;

    #[inline(always)]
    pub(super) fn panels(self) -> usize {
        self.lines * Self::PANELS_PER_LINE
    }

    pub(super) fn tiles(self) -> usize {
        self.start(self.panels())
    }

    #[inline(always)]
    pub(super) fn width(self, panel: usize) -> usize {
        if SYMMETRIC { panel / Self::PANELS_PER_LINE + 1 } else { self.lines }
    }

    #[inline(always)]
    pub(super) fn start(self, panel: usize) -> usize {
        let (above, within) = (panel / Self::PANELS_PER_LINE, panel % Self::PANELS_PER_LINE);
        if SYMMETRIC {
            (above + 1) * (above * Self::PANELS_PER_LINE / 2 + within)
        } else {
            panel * self.lines
        }
    }
}

#[inline(always)]
fn lanes<S: Simd>(line: &Line) -> &[S::f64s] {
    S::as_simd_f64s(&line.0).0
}

#[inline(always)]
fn lanes_mut<S: Simd>(line: &mut Line) -> &mut [S::f64s] {
    S::as_mut_simd_f64s(&mut line.0).0
}

/// The entries of `vector` that belong to the panel's rows, each across a register.
#[inline(always)]
fn spread<S: Simd>(simd: S, vector: &[Line], panel: usize) -> [S::f64s; PANEL] {
    let values: &[f64] = &cast_slice(vector)[panel * PANEL..][..PANEL];
    let mut registers = [simd.splat_f64s(0.0); PANEL];
    for row in 0..PANEL {
        registers[row] = simd.splat_f64s(values[row]);
    }
    registers
}

/// y += the tile's rows, weighted.
#[inline(always)]
fn combine<S: Simd>(simd: S, tile: &Tile, weights: &[S::f64s; PANEL], y: &mut Line) {
    for (lane, y) in lanes_mut::<S>(y).iter_mut().enumerate() {
        let mut sum = *y;
        for (row, &weight) in tile.iter().zip(weights) {
            sum = simd.mul_add_e_f64s(lanes::<S>(row)[lane], weight, sum);
        }
        *y = sum;
    }
}

/// sums += each of the tile's rows times x.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, tile: &Tile, x: &Line, sums: &mut [S::f64s; PANEL]) {
    for (lane, &x) in lanes::<S>(x).iter().enumerate() {
        for (row, sum) in tile.iter().zip(&mut *sums) {
            *sum = simd.mul_add_e_f64s(lanes::<S>(row)[lane], x, *sum);
        }
    }
}

/// y = Ax.
pub(super) struct Times<'a, const SYMMETRIC: bool> {
    pub(super) layout: Layout<SYMMETRIC>,
    pub(super) tiles: &'a [Tile],
    pub(super) x: &'a [Line],
    pub(super) y: &'a mut [Line],
}

impl<const SYMMETRIC: bool> WithSimd for Times<'_, SYMMETRIC> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { layout, tiles, x, y } = self;
        for panel in 0..layout.panels() {
            let last = layout.width(panel) - 1;
            let tiles = &tiles[layout.start(panel)..][..=last];
            let (weights, mut sums) = (spread(simd, x, panel), [simd.splat_f64s(0.0); PANEL]);
            for ((tile, x), y) in tiles[..last].iter().zip(x).zip(&mut *y) {
                accumulate(simd, tile, x, &mut sums);
                if SYMMETRIC {
                    combine(simd, tile, &weights, y);
                }
            }
            accumulate(simd, &tiles[last], &x[last], &mut sums);
            for (y, sum) in cast_slice_mut(y)[panel * PANEL..][..PANEL].iter_mut().zip(sums) {
                *y = simd.reduce_sum_f64s(sum);
            }
        }
    }
}

/// y = A'x, for N vectors laid end to end.
pub(super) struct TransposedTimes<'a, const N: usize> {
    pub(super) layout: Layout<false>,
    pub(super) tiles: &'a [Tile],
    pub(super) xs: &'a [Line],
    pub(super) ys: &'a mut [Line],
}

impl<const N: usize> WithSimd for TransposedTimes<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { layout, tiles, xs, ys } = self;
        for panel in 0..layout.panels() {
            let mut weights = [[simd.splat_f64s(0.0); PANEL]; N];
            for (k, weights) in weights.iter_mut().enumerate() {
                *weights = spread(simd, &xs[k * layout.lines..], panel);
            }
            for (at, &tile) in tiles[layout.start(panel)..][..layout.lines].iter().enumerate() {
                for (k, weights) in weights.iter().enumerate() {
                    combine(simd, &tile, weights, &mut ys[k * layout.lines + at]);
                }
            }
        }
    }
}

/// A += Σ uv', for `BATCH` pairs laid end to end.
pub(super) struct AddProducts<'a, const SYMMETRIC: bool> {
    pub(super) layout: Layout<SYMMETRIC>,
    pub(super) tiles: &'a mut [Tile],
    pub(super) pairs: &'a [Line],
}

impl<const SYMMETRIC: bool> WithSimd for AddProducts<'_, SYMMETRIC> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { layout, tiles, pairs } = self;
        let vector = |index: usize| &pairs[index * layout.lines..][..layout.lines];
        for panel in 0..layout.panels() {
            let mut by_pair = [[simd.splat_f64s(0.0); PANEL]; BATCH];
            for (k, weights) in by_pair.iter_mut().enumerate() {
                *weights = spread(simd, vector(2 * k), panel);
            }
            let by_row: [[S::f64s; BATCH]; PANEL] = from_fn(|row| from_fn(|k| by_pair[k][row]));
            for (at, tile) in
                tiles[layout.start(panel)..][..layout.width(panel)].iter_mut().enumerate()
            {
                let right: Tile = from_fn(|k| vector(2 * k + 1)[at]);
                for (row, weights) in tile.iter_mut().zip(&by_row) {
                    combine(simd, &right, weights, row);
                }
            }
        }
    }
}
