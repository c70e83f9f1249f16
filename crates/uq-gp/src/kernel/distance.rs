//! The squared distance r² = Σ uᵢ², where uᵢ is the scaled difference in one input.

use std::f64::consts::PI;

use uq_core::simd::{Arithmetic, dot, sin_pi, sum_runs, vectorised};

use crate::points::Points;

/// The most pairs that are handled at a time, so that scratch space fits on the stack.
pub(super) const CHUNK: usize = 256;

/// The vector loops take this many points at a time. Any left over are slower.
const RUN: usize = 32;

/// One point `x`, paired with each of `points` from `first` on.
#[derive(Clone, Copy)]
pub(crate) struct Pairs<'a> {
    pub(crate) points: &'a Points,
    pub(crate) first: usize,
    pub(crate) x: &'a [f64],
}

impl<'a> Pairs<'a> {
    #[inline(always)]
    pub(super) fn skip(self, count: usize) -> Self {
        Self { first: self.first + count, ..self }
    }

    /// One input of the first `len` points, and of `x`.
    #[inline(always)]
    pub(super) fn along(self, input: usize, len: usize) -> (&'a [f64], f64) {
        (&self.points.columns()[input][self.first..][..len], self.x[input])
    }
}

/// How a difference d in one input counts: u = d/length, or u = 2·sin(πd/period)/length.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) input: usize,
    scale: f64,
    frequency: Option<f64>,
}

/// Derivatives of −½ Σ slope·r².
#[derive(Default)]
pub(super) struct Pull {
    /// In the log of the length.
    pub(super) by_length: f64,
    /// In the log of the period.
    pub(super) by_period: f64,
    /// In this input of `x`.
    pub(super) by_x: f64,
}

impl Axis {
    #[inline(always)]
    pub(super) fn straight(input: usize, length: f64) -> Self {
        Self { input, scale: length.recip(), frequency: None }
    }

    #[inline(always)]
    pub(super) fn circular(input: usize, length: f64, period: f64) -> Self {
        Self { input, scale: 2.0 / length, frequency: Some(period.recip()) }
    }

    pub(super) fn pull(self, pairs: Pairs<'_>, slopes: &[f64]) -> Pull {
        let ((column, x), scale) = (pairs.along(self.input, slopes.len()), self.scale);
        let Some(frequency) = self.frequency else {
            let [by_length, by_x] = sum_runs(
                column,
                slopes,
                #[inline(always)]
                |z, slope| {
                    // The slope has a floor, so a far point must not be let to outweigh it.
                    let u = -at_most(-at_most((z - x) * scale, 1e9), 1e9);
                    [slope * u * u, slope * u]
                },
            );
            return Pull { by_length, by_period: 0.0, by_x: by_x * scale };
        };
        // A loop that only maps is short enough to be vectorised, which one with three sums is not.
        let [mut turns, mut squares, mut twists] = [[0.0; CHUNK]; 3];
        vectorised(
            #[inline(always)]
            || {
                let outputs = turns.iter_mut().zip(&mut squares).zip(&mut twists);
                for (((turns, square), twist), (z, slope)) in outputs.zip(column.iter().zip(slopes))
                {
                    *turns = (z - x) * frequency;
                    (*square, *twist) = (sin_pi(*turns).powi(2), slope * sin_pi(2.0 * *turns));
                }
            },
        );
        let (twists, sines) = (&twists[..slopes.len()], dot(&squares, slopes));
        let [by_period, by_x] = sum_runs(twists, &turns, |twist, turns| [twist * turns, twist]);
        let square = scale * scale;
        Pull {
            by_length: square * sines,
            by_period: 0.5 * PI * square * by_period,
            by_x: 0.5 * PI * square * frequency * by_x,
        }
    }
}

/// Writes r² for each pair, over `count` axes that are all straight or all circular.
#[inline(always)]
pub(super) fn squares(
    math: Arithmetic,
    count: usize,
    axis: impl Fn(usize) -> Axis,
    pairs: Pairs<'_>,
    out: &mut [f64],
) {
    if count == 0 {
        out.fill(0.0);
    }
    let mut done = 0;
    while done < count {
        // Four axes in one loop share the loads and stores of the sums.
        if done + 4 <= count {
            let axes = [axis(done), axis(done + 1), axis(done + 2), axis(done + 3)];
            add_squares(math, axes, done == 0, pairs, out);
            done += 4;
        } else {
            add_squares(math, [axis(done)], done == 0, pairs, out);
            done += 1;
        }
    }
}

#[inline(always)]
fn add_squares<const N: usize>(
    math: Arithmetic,
    axes: [Axis; N],
    is_first: bool,
    pairs: Pairs<'_>,
    out: &mut [f64],
) {
    let (len, mut along) = (out.len(), [(&[][..], 0.0); N]);
    for (along, axis) in along.iter_mut().zip(&axes) {
        *along = pairs.along(axis.input, len);
    }
    if axes[0].frequency.is_some() {
        if is_first {
            out.fill(0.0);
        }
        for ((column, x), axis) in along.into_iter().zip(axes) {
            let frequency = axis.frequency.unwrap_or_default();
            for (square, z) in out.iter_mut().zip(column) {
                *square += (sin_pi((z - x) * frequency) * axis.scale).powi(2);
            }
        }
        return;
    }
    for i in 0..len {
        let mut sum = if is_first { 0.0 } else { out[i] };
        for ((column, x), axis) in along.iter().zip(&axes) {
            // Subtracting before scaling keeps inputs such as Unix times exact.
            let u = (column[i] - x) * axis.scale;
            sum = math.mul_add(u, u, sum);
        }
        out[i] = sum;
    }
}

/// The row at or just above `j` from which a column of `len` rows is whole runs.
pub(crate) fn padded_start(j: usize, len: usize) -> usize {
    len.saturating_sub((len - j).next_multiple_of(RUN))
}

/// One instruction, which `f64::min` with its care for NaN is not.
#[inline(always)]
pub(super) fn at_most(value: f64, limit: f64) -> f64 {
    if value < limit { value } else { limit }
}
