//! Intervals from the path of the mean (Lee, Liao, Seo and Shin).
//!
//! With m_s the mean after s steps and V = Σ s²(m_s − m_t)²/t², the error over √(V/t) has a known
//! distribution whatever the problem, so no Hessian is needed.
//!
//! That takes a run far longer than the τ steps over which the points stay alike. Until then, V is
//! short by about 3τ²/t times the points' variance. τ is twice that variance over the mean squared
//! move, which leans towards the quick directions, so three times the shortfall is added.

use std::f64::consts::FRAC_PI_2;

use serde::{Deserialize, Serialize};
use uq_core::simd::vectorised;
use uq_core::{Result, check};

use crate::real::{Real, blend, update, zeros};

/// V never settles, so a rule that waits for it to be small stops in one of its dips. Widening by
/// this much restores the coverage in simulations.
const SEQUENTIAL: f64 = 1.15;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RandomScaling {
    /// Welford's sums of the means, with weights s².
    centre: Vec<f64>,
    squares: Vec<f64>,
    /// The sum of the points' squared distances from their mean.
    scatter: Vec<f64>,
    /// The last point, and the sum of the squared moves.
    last: Vec<f64>,
    moves: Vec<f64>,
}

fn total_weight(steps: f64) -> f64 {
    steps * (steps + 1.0) * (2.0 * steps + 1.0) / 6.0
}

impl RandomScaling {
    pub(super) fn new(len: usize) -> Self {
        Self {
            centre: zeros(len),
            squares: zeros(len),
            scatter: zeros(len),
            last: zeros(len),
            moves: zeros(len),
        }
    }

    pub(super) fn add<T: Real>(&mut self, steps: f64, point: &[T], mean: &[f64]) {
        let (weight, share) = (steps * steps, steps * steps / total_weight(steps));
        let welford = steps / (steps - 1.0).max(1.0);
        let sums = self.centre.iter_mut().zip(&mut self.squares).zip(&mut self.scatter);
        vectorised(
            #[inline(always)]
            || {
                for (((centre, squares), scatter), (mean, &point)) in
                    sums.zip(mean.iter().zip(point))
                {
                    let deviation = mean - *centre;
                    *centre += share * deviation;
                    *squares += weight * (1.0 - share) * deviation * deviation;
                    *scatter += welford * (point.into() - mean).powi(2);
                }
            },
        );
        if steps > 1.0 {
            update(&mut self.last, point, |last, point| last - point.into());
            update(&mut self.moves, &self.last, |moves, last| moves + last * last);
        }
        blend(&mut self.last, 1.0, point);
    }

    /// V/t.
    fn variance(&self, steps: f64, mean: &[f64], i: usize) -> f64 {
        (self.squares[i] + total_weight(steps) * (self.centre[i] - mean[i]).powi(2)) / steps.powi(3)
    }

    pub(super) fn half_widths(
        &self,
        steps: f64,
        mean: &[f64],
        level: f64,
        sequential: bool,
    ) -> Vec<f64> {
        let critical = critical_value(level) * if sequential { SEQUENTIAL } else { 1.0 };
        let half_width = |i: usize| {
            let memory = 2.0 * self.scatter[i] / self.moves[i];
            let missing = 9.0 * memory * memory * self.scatter[i] / steps.powi(3);
            critical * (self.variance(steps, mean, i) + missing).sqrt()
        };
        (0..mean.len()).map(half_width).collect()
    }

    pub(super) fn validate(&self, len: usize) -> Result<()> {
        let parts = [&self.centre, &self.squares, &self.scatter, &self.last, &self.moves];
        parts.iter().try_for_each(|part| check::length("coordinates", len, part.len()))
    }
}

/// P(|T| > c) = (2/π)∫√(u/sinh u) dφ over a quarter turn, with u = c/sin φ.
fn tail(c: f64) -> f64 {
    const NODES: u32 = 64;
    // The substitution φ = (π/2)x² gathers the nodes where a small c needs them.
    let term = |node: u32| {
        let x = (f64::from(node) + 0.5) / f64::from(NODES);
        let u = c / (FRAC_PI_2 * x * x).sin();
        2.0 * x * (u / u.sinh()).sqrt()
    };
    (0..NODES).map(term).sum::<f64>() / f64::from(NODES)
}

fn critical_value(level: f64) -> f64 {
    let (mut low, mut high) = (0.0, 128.0);
    for _ in 0..32 {
        let middle = 0.5 * (low + high);
        if tail(middle) > 1.0 - level { low = middle } else { high = middle }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_abadir_and_paruolos() {
        let table = [(0.8, 3.875), (0.9, 5.323), (0.95, 6.747), (0.98, 8.613), (0.99, 10.017)];
        for (level, published) in table {
            assert!(
                (critical_value(level) - published).abs() < 1.5e-3,
                "{}",
                critical_value(level)
            );
        }
    }

    #[test]
    fn the_running_sums_equal_the_definition_far_from_the_origin() {
        let means: Vec<f64> = (1..=500).map(|s| 1e6 + f64::from(s).sin() / f64::from(s)).collect();
        let mut scaling = RandomScaling::new(1);
        (1..).zip(&means).for_each(|(s, &mean)| scaling.add(f64::from(s), &[mean], &[mean]));
        let terms = (1..).zip(&means).map(|(s, mean)| (f64::from(s) * (mean - means[499])).powi(2));
        let expected = terms.sum::<f64>() / 500f64.powi(3);
        assert!((scaling.variance(500.0, &means[499..], 0) / expected - 1.0).abs() < 1e-6);
    }
}
