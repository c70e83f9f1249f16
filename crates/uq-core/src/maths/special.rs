//! The special functions behind distributions and tests. They check no argument.

use std::f64::consts::TAU;

use super::continued_fraction::{beta_fraction, fraction};
use crate::Tails;

/// The probabilities that a gamma variable of scale 1 is below and beyond e^`log_x`.
pub fn gamma_tails(shape: f64, log_x: f64) -> [f64; 2] {
    if shape >= 100.0 && (log_x - shape.ln()).abs() < 0.3 {
        return large_gamma_tails(shape, log_x - shape.ln());
    }
    let (x, front) = (log_x.exp(), log_poisson(shape, log_x).exp());
    if front.is_nan() || front == 0.0 {
        return if x < shape { [0.0, 1.0] } else { [1.0, 0.0] };
    }
    if x < shape + 1.0 {
        let (mut term, mut below, mut k) = (front, 0.0, shape);
        while term > 1e-17 * below {
            (below, k) = (below + term, k + 1.0);
            term *= x / k;
        }
        return [below.min(1.0), (1.0 - below).max(0.0)];
    }
    // DLMF 8.9.2.
    let term = |k: f64| (k * (shape - k), x + 2.0 * k + 1.0 - shape);
    let terms = (1..1000).map(f64::from).map(|k| [term(2.0 * k - 1.0), term(2.0 * k)]);
    let beyond = shape * front / fraction(x + 1.0 - shape, terms);
    [1.0 - beyond, beyond]
}

/// Temme's expansion (DLMF 8.12), for x near a large `shape`, where the series is long. `t` is the
/// log of their ratio.
fn large_gamma_tails(shape: f64, t: f64) -> [f64; 2] {
    const TERMS: [&[f64]; 4] = [
        &[
            -1.0 / 3.0,
            1.0 / 12.0,
            -2.0 / 135.0,
            1.0 / 864.0,
            1.0 / 2835.0,
            -139.0 / 777_600.0,
            1.0 / 25_515.0,
            -571.0 / 261_273_600.0,
        ],
        &[-1.0 / 540.0, -1.0 / 288.0, 1.0 / 378.0, -77.0 / 77_760.0, 1.0 / 4860.0],
        &[25.0 / 6048.0, -139.0 / 51_840.0, 1.0 / 1296.0],
        &[101.0 / 155_520.0, 571.0 / 2_488_320.0],
    ];
    let half_square =
        if t.abs() < 1e-4 { t * t * (0.5 + t * (1.0 / 6.0 + t / 24.0)) } else { t.exp_m1() - t };
    let eta = (2.0 * half_square).sqrt().copysign(t);
    let at = |terms: &[f64]| terms.iter().rev().fold(0.0, |sum, term| sum * eta + term);
    let series = TERMS.iter().rev().fold(0.0, |sum, terms| sum / shape + at(terms));
    let rest = series * (-shape * half_square).exp() / (TAU * shape).sqrt();
    let least = (Tails::NORMAL.cdf(-eta.abs() * shape.sqrt()) + if t < 0.0 { -rest } else { rest })
        .max(0.0);
    if t < 0.0 { [least, 1.0 - least] } else { [1.0 - least, least] }
}

/// The probability that a beta variable is below `x`. `rest` is 1 − `x`, with all its digits.
pub fn beta_below(a: f64, b: f64, x: f64, rest: f64) -> f64 {
    if x <= 0.0 || rest <= 0.0 {
        return f64::from(x > 0.0);
    }
    if a.min(b) > 1e5 {
        // Paulson's cube root.
        let (root, [u, v]) =
            ((x * b / (rest * a)).cbrt(), [a, b].map(|shape| (9.0 * shape).recip()));
        return Tails::NORMAL.cdf(((1.0 - v) * root - (1.0 - u)) / (v * root * root + u).sqrt());
    }
    let front = log_beta_kernel(a, b, x, rest).exp();
    match x * (b + 1.0) < rest * (a + 1.0) {
        true => front / a * beta_fraction(a, b, x),
        false => 1.0 - front / b * beta_fraction(b, a, rest),
    }
}

/// The log of xᵃ(1 − x)ᵇ/B(a, b), as a ratio of Poisson probabilities so that large shapes keep
/// their digits.
pub(crate) fn log_beta_kernel(a: f64, b: f64, x: f64, rest: f64) -> f64 {
    let log_sum = (a + b).ln();
    log_poisson(a, log_sum + x.ln()) + log_poisson(b, log_sum + rest.ln())
        - log_poisson(a + b, log_sum)
        + (a * b / (a + b)).ln()
}

/// The log of the Poisson probability of `k`, which need not be whole, in a form that keeps its
/// digits for large counts.
pub(crate) fn log_poisson(k: f64, log_rate: f64) -> f64 {
    if k < 1000.0 {
        return k * log_rate - log_rate.exp() - libm::lgamma(k + 1.0);
    }
    let t = log_rate - k.ln();
    k * (t - t.exp_m1()) - 0.5 * (TAU * k).ln() - (12.0 * k).recip()
}

/// The digamma function less the logarithm, for a positive `x`.
pub fn digamma_less_ln(x: f64) -> f64 {
    let (mut large, mut sum) = (x, 0.0);
    while large > 0.0 && large < 12.0 {
        (sum, large) = (sum - large.recip(), large + 1.0);
    }
    let s = (large * large).recip();
    let series =
        s * (1.0 / 12.0 - s * (1.0 / 120.0 - s * (1.0 / 252.0 - s * (1.0 / 240.0 - s / 132.0))));
    sum + (large / x).ln() - 0.5 / large - series
}

/// Where a rising function crosses zero, to within `tolerance`. The search strides out from
/// `guess`, and stays within `limits`.
pub fn crossing(
    guess: f64,
    stride: f64,
    [least, most]: [f64; 2],
    tolerance: f64,
    mut function: impl FnMut(f64) -> f64,
) -> f64 {
    let mut point = |x: f64| (x, function(x));
    let mut new = point(guess.max(least).min(most));
    let (mut old, mut stride) = (new, stride.max(tolerance).copysign(-new.1));
    while old.1 * new.1 > 0.0 {
        (old, new) = (new, point((new.0 + stride).max(least).min(most)));
        if new.0 == old.0 {
            return new.0;
        }
        stride *= 2.0;
    }
    // False position, with the Illinois rule against an end that never moves.
    for step in 0..200 {
        if (new.0 - old.0).abs() <= tolerance || new.1 == 0.0 || new.1.is_nan() {
            break;
        }
        // An exponential can make the ends' values too unequal to go by.
        let share = new.1 / (new.1 - old.1);
        let share = if step % 4 == 3 && (new.0 - old.0).abs() > 1.0 {
            0.5
        } else {
            share.clamp(1e-9, 1.0 - 1e-3)
        };
        let next = point(new.0 + (old.0 - new.0) * share);
        (old, new) = (if next.1 * new.1 < 0.0 { new } else { (old.0, 0.5 * old.1) }, next);
    }
    new.0
}

/// Turns log odds into log probabilities.
pub fn log_softmax(logs: &mut [f64]) {
    let Some(top) = (0..logs.len()).max_by(|&a, &b| logs[a].total_cmp(&logs[b])) else { return };
    let largest = logs[top];
    let others: f64 =
        (0..logs.len()).filter(|&k| k != top).map(|k| (logs[k] - largest).exp()).sum();
    let excess = others.ln_1p();
    logs.iter_mut().for_each(|log| *log = (*log - largest) - excess);
}

/// Where `score` peaks between `ends`, to a thousandth of their distance, and its height there. It
/// is a golden-section search.
///
/// # Errors
/// Those of `score`.
pub fn peak(
    mut ends: [f64; 2],
    score: impl Fn(f64) -> crate::Result<f64>,
) -> crate::Result<(f64, f64)> {
    let inside = |[near, far]: [f64; 2]| near + 0.381_966 * (far - near);
    let (mut best, mut highest) = (inside(ends), score(inside(ends))?);
    for _ in 0..14 {
        let trial = inside([best, ends[1]]);
        match score(trial)? {
            higher if higher > highest => (ends[0], best, highest) = (best, trial, higher),
            _ => ends = [trial, ends[0]],
        }
    }
    Ok((best, highest))
}
