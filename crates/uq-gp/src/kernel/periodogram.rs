//! A start for a period, which a gradient could never find from afar.

use std::array::from_fn;
use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use uq_core::Moments;
use uq_core::simd::vectorised;

/// The most rows that one periodogram looks at.
const ROWS: usize = 2048;
/// How many rows are handled at a time.
const RUN: usize = 8;

/// The `allowed` period of the largest wave in the rows (x, y). A long series is looked at in ever
/// longer stretches, ever more coarsely.
pub(super) fn strongest_period(
    mut rows: Vec<(f64, f64)>,
    allowed: RangeInclusive<f64>,
) -> Option<f64> {
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut rows, mut peaks): (Vec<_>, _) =
        (rows.chunk_by(|a, b| a.0 == b.0).map(mean_row).collect(), Vec::new());
    loop {
        peaks.extend(peak(&rows[..rows.len().min(ROWS)], &allowed));
        if rows.len() <= ROWS {
            // A longer stretch pins the same wave down better, so it wins a near tie.
            return peaks
                .into_iter()
                .reduce(|best, next| if next.0 > 0.7 * best.0 { next } else { best })
                .map(|peak| peak.1);
        }
        rows = rows.chunks(rows.len().div_ceil(ROWS).min(8)).map(mean_row).collect();
    }
}

/// The height and the period of the largest wave, after a straight line is taken out.
fn peak(rows: &[(f64, f64)], allowed: &RangeInclusive<f64>) -> Option<(f64, f64)> {
    let (n, span) = (rows.len() as f64, rows.last()?.0 - rows.first()?.0);
    let x = rows.iter().map(|row| row.0).collect::<Moments>().scale();
    let y = rows.iter().map(|row| row.1).collect::<Moments>().scale();
    let slope = rows.iter().map(|row| x.standardise(row.0) * y.standardise(row.1)).sum::<f64>() / n;
    // Each row's residual is a phasor that turns a little further at each frequency.
    let mut runs = vec![[[0.0; RUN]; 4]; rows.len().div_ceil(RUN)];
    for (i, row) in rows.iter().enumerate() {
        let [re, _, cos, sin] = &mut runs[i / RUN];
        re[i % RUN] = y.standardise(row.1) - slope * x.standardise(row.0);
        (sin[i % RUN], cos[i % RUN]) = (TAU * (row.0 - x.centre) / span / 8.0).sin_cos();
    }
    let mut best = None;
    for eighths in 1..4 * rows.len() {
        let (height, period) = (turn(&mut runs) / n * y.spread, 8.0 * span / eighths as f64);
        // Under two cycles cannot be told from a trend.
        if eighths >= 16
            && allowed.contains(&period)
            && height > best.map_or(0.0, |(height, _)| height)
        {
            best = Some((height, period));
        }
    }
    best
}

/// Turns runs of phasors, each with its two parts and its angle's cosine and sine. Returns the length
/// of their sum.
fn turn(runs: &mut [[[f64; RUN]; 4]]) -> f64 {
    let sums = vectorised(
        #[inline(always)]
        || {
            let mut sums = [[0.0; RUN]; 2];
            for run in runs {
                let [re, im, cos, sin] = *run;
                run[0] = from_fn(|i| re[i] * cos[i] - im[i] * sin[i]);
                run[1] = from_fn(|i| re[i] * sin[i] + im[i] * cos[i]);
                sums = [from_fn(|i| sums[0][i] + run[0][i]), from_fn(|i| sums[1][i] + run[1][i])];
            }
            sums
        },
    );
    sums.iter().map(|part| part.iter().sum::<f64>().powi(2)).sum::<f64>().sqrt()
}

fn mean_row(rows: &[(f64, f64)]) -> (f64, f64) {
    let mean = |pick: fn(&(f64, f64)) -> f64| rows.iter().map(pick).collect::<Moments>().mean();
    (mean(|row| row.0), mean(|row| row.1))
}
