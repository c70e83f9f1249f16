//! Forward substitution for one right-hand side.

use faer::Mat;
use pulp::{Simd, WithSimd};
use uq_core::simd::InstructionSet;

/// Replaces `x` by L⁻¹x. The lanes are shared among its unknowns, but each sum takes the same terms
/// in the same order as in a [`Substitution`](crate::Substitution).
pub(crate) fn solve(lower: &Mat<f64>, x: &mut [f64]) {
    InstructionSet::best().run(Solve { lower, x });
}

struct Solve<'a> {
    lower: &'a Mat<f64>,
    x: &'a mut [f64],
}

impl WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        const RUN: usize = 8;
        let (Self { lower, mut x }, mut first) = (self, 0);
        let less = less::<S>;
        while let Some((done, later)) = x.split_first_chunk_mut::<RUN>() {
            let (mut own, mut columns) = (*done, [&[][..]; RUN]);
            for (k, column) in columns.iter_mut().enumerate() {
                *column = &lower.col_as_slice(first + k)[first..][..RUN + later.len()];
            }
            for k in 0..RUN {
                own[k] *= columns[k][k].recip();
                for i in k + 1..RUN {
                    own[i] = less(own[i], own[k], columns[k][i]);
                }
            }
            *done = own;
            let (vectors, rest) = S::as_mut_simd_f64s(later);
            for (v, sum) in vectors.iter_mut().enumerate() {
                for k in 0..RUN {
                    let entries = S::as_simd_f64s(&columns[k][RUN..]).0[v];
                    *sum = simd.mul_add_e_f64s(simd.splat_f64s(-own[k]), entries, *sum);
                }
            }
            for (i, sum) in (RUN + vectors.len() * S::F64_LANES..).zip(rest) {
                for k in 0..RUN {
                    *sum = less(*sum, own[k], columns[k][i]);
                }
            }
            (x, first) = (&mut x[RUN..], first + RUN);
        }
        for k in 0..x.len() {
            let column = &lower.col_as_slice(first + k)[first..];
            x[k] *= column[k].recip();
            for i in k + 1..x.len() {
                x[i] = less(x[i], x[k], column[i]);
            }
        }
    }
}

/// sum − a·b, rounded as in a vector of this instruction set.
#[inline(always)]
fn less<S: Simd>(sum: f64, a: f64, b: f64) -> f64 {
    if S::IS_SCALAR { sum - a * b } else { a.mul_add(-b, sum) }
}
