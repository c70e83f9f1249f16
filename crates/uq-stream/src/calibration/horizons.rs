//! The growth of the forecast variance with the number of consecutive missing targets.

use serde::{Deserialize, Serialize};
use uq_core::Moments;

/// The longest gap that is backtested, in targets. Longer gaps are extrapolated.
pub(crate) const BACKTEST_HORIZON: u64 = 64;
/// Band k contains the gap lengths in [2ᵏ, 2ᵏ⁺¹).
const BAND_COUNT: usize = BACKTEST_HORIZON.ilog2() as usize;
/// The forgetting timescale in backtests. The errors within one backtest are strongly correlated,
/// so each gives about one independent sample.
const BACKTEST_TIMESCALE: f64 = 24.0;
/// The bound on an excess squared error, which keeps its running variance finite.
const MAX_EXCESS: f64 = 1e150;
/// Before any backtest, one missing target adds this many squared mean errors: slightly more than
/// one more error variance, which is π/2 of them for normal errors.
const PRIOR_ONE_STEP_VARIANCE_RATIO: f64 = 2.0;
/// After n backtests the measured variance is inflated by `BASE_INFLATION` +
/// `SMALL_SAMPLE_INFLATION`/n, because a mean of few squares is usually below its expectation.
const BASE_INFLATION: f64 = 1.1;
const SMALL_SAMPLE_INFLATION: f64 = 2.0;
/// The highest power of the gap length in the extrapolated variance: that of a linear trend.
const MAX_GROWTH_EXPONENT: f64 = 2.0;

/// A point of the piecewise linear variance function.
#[derive(Clone, Copy, Default)]
struct Knot {
    gap_length: f64,
    variance: f64,
}

/// Estimates v(g) = E\[(error after g missing targets)² − (one-step error)²\] from backtests.
///
/// A model's own sd understates v, because its errors are autocorrelated and feed back through the
/// lag features. v is non-decreasing, linear between the centres of the bands, and a power law
/// beyond the last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct HorizonVariance {
    excess_squared_errors: [Moments; BAND_COUNT],
}

impl HorizonVariance {
    /// Learns the errors of one row, with `gap_length` earlier targets withheld and with none.
    pub(crate) fn learn_errors(
        &mut self,
        gap_length: u64,
        multi_step_error: f64,
        one_step_error: f64,
    ) {
        if !(1..BACKTEST_HORIZON).contains(&gap_length) {
            return;
        }
        let band = gap_length.ilog2() as usize;
        let excess =
            (multi_step_error.powi(2) - one_step_error.powi(2)).clamp(-MAX_EXCESS, MAX_EXCESS);
        self.excess_squared_errors[band]
            .push_fading(excess, BACKTEST_TIMESCALE * f64::from(1 << band));
    }

    /// Returns v(`gap_length`). `mean_error` is the one-step mean absolute error. `max_sd` caps the
    /// parts that are assumed or extrapolated rather than measured.
    pub(crate) fn get_added_variance(&self, gap_length: f64, mean_error: f64, max_sd: f64) -> f64 {
        if gap_length == 0.0 {
            return 0.0;
        }
        let max_variance = max_sd * max_sd;
        let (mut left, mut right) = (Knot::default(), Knot::default());
        for (band, excess) in self.excess_squared_errors.iter().enumerate() {
            left = right;
            let band_width = f64::from(1 << band);
            // The mean of the integers from band_width to 2·band_width − 1.
            let centre = 1.5 * band_width - 0.5;
            let backtest_count = excess.count() / band_width;
            // The prior assumes perfectly correlated errors, as under a linear trend.
            let prior_variance = match band {
                0 => PRIOR_ONE_STEP_VARIANCE_RATIO * mean_error.powi(2),
                _ => left.variance * (centre / left.gap_length).powi(2),
            };
            let inflation = BASE_INFLATION + SMALL_SAMPLE_INFLATION / backtest_count.max(1.0);
            let measured_variance = excess.mean().max(0.0) * inflation;
            let prior_weight = (1.0 + backtest_count).powi(-2);
            let variance = prior_weight * prior_variance.min(left.variance.max(max_variance))
                + (1.0 - prior_weight) * measured_variance;
            right = Knot { gap_length: centre, variance: variance.max(left.variance) };
            if gap_length <= centre {
                return left.variance
                    + (right.variance - left.variance) * (gap_length - left.gap_length)
                        / (right.gap_length - left.gap_length);
            }
        }
        let exponent = ((right.variance / left.variance).ln()
            / (right.gap_length / left.gap_length).ln())
        .max(0.0);
        let growth = (gap_length / right.gap_length).powf(exponent.min(MAX_GROWTH_EXPONENT));
        (right.variance * growth).min(right.variance.max(max_variance))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prior_grows_quadratically_up_to_the_cap() {
        let horizons = HorizonVariance::default();
        let variances = [0.0, 1.0, 2.5, 1e4].map(|gap| horizons.get_added_variance(gap, 1.0, 10.0));
        assert_eq!(variances, [0.0, 2.0, 12.5, 100.0]);
    }

    #[test]
    fn random_walk_variance_is_interpolated_and_extrapolated_linearly() {
        let mut horizons = HorizonVariance::default();
        for gap_length in (0..=BACKTEST_HORIZON).cycle().take(10_000) {
            horizons.learn_errors(gap_length, (gap_length as f64 + 1.0).sqrt(), 1.0);
        }
        for gap_length in [1.0, 7.0, 40.0, 500.0] {
            let ratio = horizons.get_added_variance(gap_length, 1.0, 1e3) / gap_length;
            assert!((1.1..1.3).contains(&ratio), "{ratio} at {gap_length}");
        }
    }
}
