//! Loops over short rows that are stored one after another.
//!
//! A row is taken eight values at a time, and its last eight overlap the ones before. That spares
//! each row a scalar tail, which would cost more than the rest of it.

use pulp::{Simd, WithSimd};
use uq_core::Rows;
use uq_core::simd::{InstructionSet, dot, fused, vectorised};

const RUN: usize = 8;

/// Where each run of a row of `len` values starts. There must be at least one run's worth.
#[inline(always)]
fn starts(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(RUN)).map(move |run| (run * RUN).min(len - RUN))
}

#[inline(always)]
fn run(values: &[f64], start: usize) -> [f64; RUN] {
    values[start..].first_chunk().copied().unwrap_or_default()
}

/// Writes (x − centre)·factor for each value of the `rows`, to the end of each run of `stride` values
/// in `into`. It does nothing unless the sizes agree.
pub fn standardise(
    into: &mut [f64],
    stride: usize,
    rows: Rows<'_>,
    [centres, factors]: [&[f64]; 2],
) {
    let len = rows.width();
    if stride < len.max(1) || centres.len() != len || factors.len() != len {
        return;
    } else if len < RUN {
        for (k, (centre, factor)) in centres.iter().zip(factors).enumerate() {
            let places = into.chunks_exact_mut(stride).zip(rows.iter());
            places.for_each(|(row, x)| row[stride - len + k] = (x[k] - centre) * factor);
        }
        return;
    }
    // Short rows go in groups, for which the centres and factors stay in registers.
    const GROUP: usize = 64;
    vectorised(
        #[inline(always)]
        move || {
            if len > 4 * RUN {
                for (row, x) in into.chunks_exact_mut(stride).zip(rows.iter()) {
                    let terms = x.iter().zip(centres).zip(factors);
                    for (place, ((x, centre), factor)) in row[stride - len..].iter_mut().zip(terms)
                    {
                        *place = (x - centre) * factor;
                    }
                }
                return;
            }
            for (first, into) in (0..).step_by(GROUP).zip(into.chunks_mut(GROUP * stride)) {
                let rows = rows.slice(first..first + GROUP);
                for start in starts(len) {
                    let (centres, factors) = (run(centres, start), run(factors, start));
                    for (row, x) in into.chunks_exact_mut(stride).zip(rows.iter()) {
                        let x = &x[start..start + RUN];
                        let scaled: [f64; RUN] =
                            std::array::from_fn(|i| (x[i] - centres[i]) * factors[i]);
                        row[stride - len + start..][..RUN].copy_from_slice(&scaled);
                    }
                }
            }
        },
    );
}

/// Writes the inner product of each of the `rows` with `weights`, which are as long as a row.
pub fn inner_products(into: &mut [f64], rows: &[f64], weights: &[f64]) {
    let len = weights.len();
    if len == 0 || rows.len() != into.len() * len {
        return into.fill(0.0);
    } else if len < RUN {
        into.fill(0.0);
        for (k, weight) in weights.iter().enumerate() {
            into.iter_mut()
                .zip(rows.chunks_exact(len))
                .for_each(|(sum, row)| *sum += weight * row[k]);
        }
        return;
    }
    /// The sums of neighbours in the two runs, one after the other.
    #[inline(always)]
    fn pairs(a: [f64; RUN], b: [f64; RUN]) -> [f64; RUN] {
        let at = |i: usize| if i < RUN { a[i] } else { b[i - RUN] };
        std::array::from_fn(|i| at(2 * i) + at(2 * i + 1))
    }
    // The last run counts only what the others have not.
    let (whole, mut last) = ((len - 1) / RUN * RUN, run(weights, len - RUN));
    last[..whole + RUN - len].fill(0.0);
    let (groups, rest) = into.as_chunks_mut::<RUN>();
    fused(
        #[inline(always)]
        |math| {
            for (sums, rows) in groups.iter_mut().zip(rows.chunks_exact(RUN * len)) {
                let mut own = [[0.0; RUN]; RUN];
                for r in 0..RUN {
                    let x = &rows[r * len + len - RUN..][..RUN];
                    own[r] = std::array::from_fn(|i| x[i] * last[i]);
                }
                for (start, weights) in
                    (0..).step_by(RUN).zip(weights[..whole].as_chunks::<RUN>().0)
                {
                    for r in 0..RUN {
                        let x = &rows[r * len + start..][..RUN];
                        // Not `array::from_fn`: if that is not inlined, `mul_add` is a libm call.
                        for i in 0..RUN {
                            own[r][i] = math.mul_add(x[i], weights[i], own[r][i]);
                        }
                    }
                }
                let [a, b, c, d, e, f, g, h] = own;
                *sums = pairs(pairs(pairs(a, b), pairs(c, d)), pairs(pairs(e, f), pairs(g, h)));
            }
        },
    );
    let rows = rows[groups.len() * RUN * len..].chunks_exact(len);
    rest.iter_mut().zip(rows).for_each(|(sum, row)| *sum = dot(row, weights));
}

/// Adds each of the `rows`, times its factor, to `sum`, which is as long as a row.
pub fn add_combination(sum: &mut [f64], rows: &[f64], factors: &[f64]) {
    let len = sum.len();
    let each = || rows.chunks_exact(len).zip(factors);
    if len < RUN {
        return (0..len)
            .for_each(|i| sum[i] += each().map(|(row, factor)| factor * row[i]).sum::<f64>());
    }
    fused(
        #[inline(always)]
        |arithmetic| {
            for (index, start) in starts(len).enumerate() {
                // Two totals in turn hide the latency of each.
                let (mut total, mut other) = ([0.0; RUN], [0.0; RUN]);
                for (row, &factor) in each() {
                    let row = run(row, start);
                    (total, other) = (
                        other,
                        std::array::from_fn(|i| arithmetic.mul_add(factor, row[i], total[i])),
                    );
                }
                let totals: [f64; RUN] = std::array::from_fn(|i| total[i] + other[i]);
                let fresh = sum[index * RUN..].iter_mut().zip(&totals[index * RUN - start..]);
                fresh.for_each(|(sum, total)| *sum += total);
            }
        },
    );
}

/// a'Ca, from one triangle of a symmetric `matrix` C that is stored whole. It is NaN unless their sizes
/// agree.
#[inline]
pub fn square_form(matrix: &[f64], a: &[f64]) -> f64 {
    struct Runs<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Runs<'_> {
        /// How many values of a fill whole vectors, and the terms that have one of those.
        type Output = (usize, f64);

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> (usize, f64) {
            let (Self(matrix, a), zero) = (self, simd.splat_f64s(0.0));
            let (runs, mut total) = (S::as_simd_f64s(a).0, zero);
            for (j, (row, &own)) in matrix.chunks_exact(a.len()).zip(a).enumerate() {
                let (row, before, mut sum) = (S::as_simd_f64s(row).0, j / S::F64_LANES, zero);
                for (&entries, &run) in row[..before].iter().zip(runs) {
                    sum = simd.mul_add_e_f64s(entries, run, sum);
                }
                sum = simd.add_f64s(sum, sum);
                if let Some((&entries, &run)) = row.get(before).zip(runs.get(before)) {
                    sum = simd.mul_add_e_f64s(entries, run, sum);
                }
                total = simd.mul_add_e_f64s(simd.splat_f64s(own), sum, total);
            }
            (runs.len() * S::F64_LANES, simd.reduce_sum_f64s(total))
        }
    }
    let len = a.len();
    if matrix.len() != len * len {
        return f64::NAN;
    }
    let (whole, sum) =
        if len < RUN { (0, 0.0) } else { InstructionSet::best().run(Runs(matrix, a)) };
    (whole..len).fold(sum, |sum, j| sum + a[j] * dot(&matrix[j * len + whole..], &a[whole..]))
}

/// Multiplies each of the `rows`, of `len` values, by its factor. They must hold a run or more.
pub(crate) fn scale(rows: &mut [f64], len: usize, factors: &[f64]) {
    let each = rows.chunks_exact_mut(len).zip(factors);
    vectorised(
        #[inline(always)]
        || {
            for (row, factor) in each {
                let last = run(row, len - RUN).map(|value| value * factor);
                for run in row[..len - 1].as_chunks_mut::<RUN>().0 {
                    *run = run.map(|value| value * factor);
                }
                row[len - RUN..].copy_from_slice(&last);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_of_any_width_are_standardised_and_what_stands_before_them_is_kept()
    -> uq_core::Result<()> {
        for len in 1..60 {
            let x: Vec<f64> = (0..70 * len).map(|i| (i as f64).sin()).collect();
            let (centres, factors, mut into) =
                (&x[len..2 * len], &x[..len], vec![7.0; 70 * (len + 1)]);
            super::standardise(
                &mut into,
                len + 1,
                uq_core::Rows::new(&x, len)?,
                [centres, factors],
            );
            for (row, x) in into.chunks(len + 1).zip(x.chunks(len)) {
                let plain = (0..len).map(|i| (x[i] - centres[i]) * factors[i]);
                assert_eq!(row, [7.0].into_iter().chain(plain).collect::<Vec<_>>(), "{len}");
            }
        }
        Ok(())
    }

    #[test]
    fn a_square_form_is_the_plain_double_sum() {
        for len in 0..35 {
            let a: Vec<f64> = (0..len).map(|i| (i as f64).cos()).collect();
            let entry = |at: usize| ((at / len * (at % len)) as f64).sin();
            let matrix: Vec<f64> = (0..len * len).map(entry).collect();
            let sum: f64 = (0..len * len).map(|at| a[at / len] * entry(at) * a[at % len]).sum();
            assert!((super::square_form(&matrix, &a) - sum).abs() < 1e-12, "{len}");
        }
    }
}
