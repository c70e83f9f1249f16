//! A matrix product whose left factor is read in place, through tables of offsets.
//!
//! A convolution's three products are all of this kind. With faer's, each patch would first have to
//! be copied out, and moving those copies through the cache costs half as much again.

use pulp::{Simd, WithSimd};
use uq_core::simd::InstructionSet;

/// The rows that are summed at a time.
const ROWS: usize = 8;

/// For each row i, adds Σₖ `left[starts[i] + offsets[k]]` times row k of `right` to the `width` sums
/// at `place(i)`. The offsets rise.
pub(super) struct Gathered<'a, P> {
    pub(super) left: &'a [f32],
    pub(super) starts: &'a [usize],
    pub(super) offsets: &'a [usize],
    pub(super) right: &'a [f32],
    pub(super) width: usize,
    pub(super) sums: &'a mut [f32],
    pub(super) place: P,
}

impl<P: Fn(usize) -> usize> Gathered<'_, P> {
    pub(super) fn add(self) {
        InstructionSet::best().run(self);
    }

    /// The `count` columns from `column`, which fill `V` vectors if they are `WHOLE`.
    #[inline(always)]
    fn block<S: Simd, const V: usize, const WHOLE: bool>(
        &mut self,
        simd: S,
        first: usize,
        column: usize,
        count: usize,
    ) {
        let (span, last) = (self.offsets[self.offsets.len() - 1] + 1, self.starts.len() - 1);
        let count = if WHOLE { V * S::F32_LANES } else { count };
        // Slices of one length share one check of the offset. The last row stands in for any past it.
        let mut rows = [&self.left[..span]; ROWS];
        for (i, row) in rows.iter_mut().enumerate() {
            *row = &self.left[self.starts[last.min(first + i)]..][..span];
        }
        let mut totals = [[simd.splat_f32s(0.0); V]; ROWS];
        for (&offset, right) in self.offsets.iter().zip(self.right.chunks_exact(self.width)) {
            let right = &right[column..column + count];
            let mut factors = [simd.splat_f32s(0.0); V];
            for (v, factor) in factors.iter_mut().enumerate() {
                *factor =
                    if WHOLE { S::as_simd_f32s(right).0[v] } else { simd.partial_load_f32s(right) };
            }
            for (totals, row) in totals.iter_mut().zip(rows) {
                let value = simd.splat_f32s(row[offset]);
                for (total, factor) in totals.iter_mut().zip(factors) {
                    *total = simd.mul_add_e_f32s(value, factor, *total);
                }
            }
        }
        for (row, totals) in (first..=last).zip(totals) {
            let sums = &mut self.sums[(self.place)(row) + column..][..count];
            if WHOLE {
                for (sum, total) in S::as_mut_simd_f32s(sums).0.iter_mut().zip(totals) {
                    *sum = simd.add_f32s(*sum, total);
                }
            } else {
                let sum = simd.add_f32s(simd.partial_load_f32s(sums), totals[0]);
                simd.partial_store_f32s(sums, sum);
            }
        }
    }
}

impl<P: Fn(usize) -> usize> WithSimd for Gathered<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut column = 0;
        while column < self.width {
            let vectors = ((self.width - column) / S::F32_LANES).min(if S::REGISTER_COUNT >= 32 {
                2
            } else {
                1
            });
            let count = if vectors > 0 { vectors * S::F32_LANES } else { self.width - column };
            for first in (0..self.starts.len()).step_by(ROWS) {
                match vectors {
                    2 => self.block::<S, 2, true>(simd, first, column, count),
                    1 => self.block::<S, 1, true>(simd, first, column, count),
                    _ => self.block::<S, 1, false>(simd, first, column, count),
                }
            }
            column += count;
        }
    }
}
