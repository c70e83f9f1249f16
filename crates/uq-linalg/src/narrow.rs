//! The Gram matrix and the gradient of rows too short for faer's product to pay.
//!
//! Loads run past the end of a row into the next one, and what they bring from there is dropped.

use faer::Mat;
use pulp::{Simd, WithSimd};
use uq_core::simd::InstructionSet;

/// The most values in a row.
pub(crate) const WIDEST: usize = 28;

/// The most columns whose sums are in registers together. No load runs further past a row.
const COLUMNS: usize = 12;

/// Adds Σ root²·xx' to the lower triangle of `gram`, and Σ slope·x to `gradient`, over `rows` x.
pub(crate) fn add(gram: &mut Mat<f64>, gradient: &mut [f64], rows: &[f64], terms: [&[f64]; 2]) {
    let (len, count) = (gradient.len(), terms[0].len());
    // The last rows have too little after them, so they are copied to where there is more.
    let direct = count.saturating_sub(COLUMNS.div_ceil(len.max(1)));
    let (mut padded, last) = ([0.0; 2 * COLUMNS + WIDEST], &rows[direct * len..]);
    padded[..last.len()].copy_from_slice(last);
    let parts = [
        Part { rows, terms: terms.map(|all| &all[..direct]) },
        Part { rows: &padded, terms: terms.map(|all| &all[direct..]) },
    ];
    InstructionSet::best().run(Sums { gram, gradient, parts });
}

#[derive(Clone, Copy)]
struct Part<'a> {
    rows: &'a [f64],
    /// Each row's slope and root.
    terms: [&'a [f64]; 2],
}

struct Sums<'a> {
    gram: &'a mut Mat<f64>,
    gradient: &'a mut [f64],
    parts: [Part<'a>; 2],
}

impl WithSimd for Sums<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // The bands are laid from the bottom up, so that the short one has the fewest columns.
        for end in (1..=self.gradient.len()).rev().step_by(S::F64_LANES) {
            for first in (0..end).step_by(COLUMNS) {
                match end - first {
                    ..=4 => self.tile::<S, 4>(simd, end, first),
                    5..=8 => self.tile::<S, 8>(simd, end, first),
                    _ => self.tile::<S, COLUMNS>(simd, end, first),
                }
            }
        }
    }
}

impl Sums<'_> {
    /// Adds to `N` columns from `first` on, in the band of one vector's height that ends at row `end`.
    #[inline(always)]
    fn tile<S: Simd, const N: usize>(&mut self, simd: S, end: usize, first: usize) {
        let (len, top, zero) =
            (self.gradient.len(), end.saturating_sub(S::F64_LANES), simd.splat_f64s(0.0));
        let (mut sums, mut pull) = ([zero; N], zero);
        for Part { rows, terms: [slopes, roots] } in self.parts {
            for (row, (&slope, &root)) in slopes.iter().zip(roots).enumerate() {
                let down = S::as_simd_f64s(&rows[row * len + top..][..S::F64_LANES]).0[0];
                let across = &rows[row * len + first..][..N];
                pull = simd.mul_add_e_f64s(down, simd.splat_f64s(slope), pull);
                let down = simd.mul_f64s(down, simd.splat_f64s(root * root));
                for j in 0..N {
                    sums[j] = simd.mul_add_e_f64s(down, simd.splat_f64s(across[j]), sums[j]);
                }
            }
        }
        // A copy, since indexing the sums themselves would keep them out of registers.
        let totals = (sums, [pull]);
        let add = |into: &mut [f64], sum: &[S::f64s]| {
            let lanes: &[f64] = bytemuck::cast_slice(sum);
            into[top..end].iter_mut().zip(lanes).for_each(|(total, own)| *total += own);
        };
        for (j, sum) in (first..end).zip(totals.0.chunks(1)) {
            add(self.gram.col_as_slice_mut(j), sum);
        }
        if first == 0 {
            add(self.gradient, &totals.1);
        }
    }
}
