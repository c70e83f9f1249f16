//! Integrals, mostly by the trapezium rule, which converges exponentially on smooth curves that die
//! away.

use crate::Tails;

/// The mean of `f(z)` for a standard normal z, where `f` is smooth on the scale of 1.
pub(crate) fn normal_mean(f: impl Fn(f64) -> f64) -> f64 {
    const STEP: f64 = 0.4;
    let nodes = (-21..=21).map(|i| STEP * f64::from(i));
    nodes.map(|z| STEP * Tails::NORMAL.log_density(z).exp() * f(z)).sum()
}

/// The five-point Gauss-Hermite rule.
fn five_nodes() -> [(f64, f64); 5] {
    let [inner, outer] = [-1.0, 1.0].map(|sign| {
        let root = sign * 10f64.sqrt();
        ((5.0 + root).sqrt(), (7.0 - 2.0 * root) / 60.0)
    });
    [(0.0, 8.0 / 15.0), inner, (-inner.0, inner.1), outer, (-outer.0, outer.1)]
}

/// The same for an `f` that is smooth on the scale of 5.
pub(crate) fn nearly_straight_mean(f: impl Fn(f64) -> f64) -> f64 {
    five_nodes().into_iter().map(|(z, weight)| weight * f(z)).sum()
}

/// Values of z with their weights, for an `f` that is smooth on the scale of 1/`sharpness`. There
/// are at most 1,201, so a sharpness beyond 100 costs accuracy.
pub(crate) fn normal_nodes(sharpness: f64) -> impl Iterator<Item = (f64, f64)> + Clone {
    let (few, step) = (sharpness < 0.3, (0.8 / sharpness.hypot(1.0)).max(0.01));
    let last = (6.0 / step) as i32;
    let even = (-last..=last).map(move |i| step * f64::from(i));
    let even = even.map(move |z| (z, step * Tails::NORMAL.log_density(z).exp()));
    five_nodes().into_iter().take(if few { 5 } else { 0 }).chain(even.take(if few {
        0
    } else {
        usize::MAX
    }))
}

/// The integral of `f` between two ends, by the five-point Gauss rule on three pieces.
pub(crate) fn between([from, to]: [f64; 2], f: impl Fn(f64) -> f64) -> f64 {
    let [inner, outer] = [-1.0, 1.0].map(|sign: f64| {
        (
            (5.0 + sign * (40.0f64 / 7.0).sqrt()).sqrt() / 3.0,
            (322.0 - sign * 13.0 * 70f64.sqrt()) / 900.0,
        )
    });
    let (half, nodes) = (
        (to - from) / 6.0,
        [(0.0, 128.0 / 225.0), inner, (-inner.0, inner.1), outer, (-outer.0, outer.1)],
    );
    let piece = |middle: f64| {
        nodes.iter().map(|(at, weight)| weight * f(from + half * (middle + at))).sum::<f64>()
    };
    half * (piece(1.0) + piece(3.0) + piece(5.0))
}

/// The integral of `weight(t, eᵗ − 1) * f(t)`, where `weight` falls away from 1 at t = 0.
pub(crate) fn around_peak(
    step: f64,
    weight: impl Fn(f64, f64) -> f64,
    f: impl Fn(f64) -> f64,
) -> f64 {
    let side = |step: f64| -> f64 {
        let (first, mut growth) = (step.exp_m1(), 0.0);
        let nodes = (1..10_000).map(|i| {
            growth += first * (1.0 + growth);
            (step * f64::from(i), weight(step * f64::from(i), growth))
        });
        nodes.take_while(|&(_, weight)| weight > 1e-16).map(|(t, weight)| weight * f(t)).sum()
    };
    step * (f(0.0) + side(step) + side(-step))
}
