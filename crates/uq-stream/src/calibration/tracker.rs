//! Quantile tracking of the logarithm of the interval's width.

use serde::{Deserialize, Serialize};

/// The base step: at a level of 0.95, one miss widens the interval by about 2%.
const BASE_STEP: f64 = 0.02;
/// The sd of the miss indicator at a level of 0.95. Steps are scaled by this over the sd at the
/// actual level, up to `MAX_LEVEL_MULTIPLIER`, so that the width's noise is the same at any level.
const REFERENCE_MISS_SD: f64 = 0.22;
const MAX_LEVEL_MULTIPLIER: f64 = 3.0;
/// The EWMA timescales of the excess miss rate, in rows: a burst of misses, and a coverage error.
const SHORT_TIMESCALE: f64 = 10.0;
const LONG_TIMESCALE: f64 = 100.0;
/// The standard error of a mean of `LONG_TIMESCALE` indicators, in sds of one. The step grows with
/// the squared z-score of the long-term excess, up to `MAX_STEP_MULTIPLIER`, which limits overshoot.
const LONG_TERM_STANDARD_ERROR: f64 = 0.1;
const MAX_STEP_MULTIPLIER: f64 = 5.0;
/// With this many forecasts outstanding the step is halved, since delayed feedback oscillates.
const HALF_STEP_DELAY: f64 = 40.0;
/// Rows with imputed values are rare, so their factor takes larger steps.
const IMPUTED_STEP_MULTIPLIER: f64 = 2.0;
/// The bounds of a log factor. The lower one limits the wind-up that a stuck sensor causes.
const MIN_LOG_FACTOR: f64 = -1.0;
const MAX_LOG_FACTOR: f64 = 10.0;
/// Anti-windup: a log factor below `WINDUP_LOG_FACTOR` is reset to 0 when the short-term excess
/// exceeds `RESET_EXCESS_MISS_RATE`, which takes about four consecutive misses.
const WINDUP_LOG_FACTOR: f64 = -0.9;
const RESET_EXCESS_MISS_RATE: f64 = 0.3;

/// Tracks a factor exp(θ) on the width by θ ← θ + η·(miss − (1 − level)), which drives the miss
/// rate to 1 − level.
///
/// This is the quantile tracker of Angelopoulos, Candès and Tibshirani, "Conformal PID Control for
/// Time Series Prediction" (2023), on a log scale and with an adaptive step η. There is one θ for
/// the model's own error and one for imputation error, mixed by their fractions of the variance.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct QuantileTracker {
    log_scale_factor: f64,
    imputed_log_scale_factor: f64,
    /// EWMAs of miss − (1 − level).
    short_excess_miss_rate: f64,
    long_excess_miss_rate: f64,
}

impl QuantileTracker {
    /// Returns the factor for a row in which imputation causes `imputed_fraction` of the variance.
    pub(super) fn get_scale_factor(&self, imputed_fraction: f64) -> f64 {
        let log_factor = (1.0 - imputed_fraction) * self.log_scale_factor
            + imputed_fraction * self.imputed_log_scale_factor;
        log_factor.exp()
    }

    /// Records whether an interval at `level` missed. `delay` is the number of other outcomes that
    /// were recorded since it was issued.
    pub(super) fn record_outcome(
        &mut self,
        is_miss: bool,
        level: f64,
        imputed_fraction: f64,
        delay: u64,
    ) {
        let excess = f64::from(is_miss) - (1.0 - level);
        let miss_sd = (level * (1.0 - level)).sqrt();
        let z_score = self.long_excess_miss_rate.abs() / (LONG_TERM_STANDARD_ERROR * miss_sd);
        let step_multiplier = z_score.powi(2).clamp(1.0, MAX_STEP_MULTIPLIER);
        let level_multiplier = (REFERENCE_MISS_SD / miss_sd).min(MAX_LEVEL_MULTIPLIER);
        let step = excess * BASE_STEP * step_multiplier * level_multiplier
            / (1.0 + delay as f64 / HALF_STEP_DELAY);

        self.long_excess_miss_rate += (excess - self.long_excess_miss_rate) / LONG_TIMESCALE;
        self.short_excess_miss_rate += (excess - self.short_excess_miss_rate) / SHORT_TIMESCALE;
        if self.short_excess_miss_rate > RESET_EXCESS_MISS_RATE
            && self.log_scale_factor < WINDUP_LOG_FACTOR
        {
            self.log_scale_factor = 0.0;
        }
        self.log_scale_factor = (self.log_scale_factor + step * (1.0 - imputed_fraction))
            .clamp(MIN_LOG_FACTOR, MAX_LOG_FACTOR);
        self.imputed_log_scale_factor = (self.imputed_log_scale_factor
            + IMPUTED_STEP_MULTIPLIER * step * imputed_fraction)
            .clamp(MIN_LOG_FACTOR, MAX_LOG_FACTOR);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn each_factor_converges_to_the_quantile_of_its_own_errors() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut tracker = QuantileTracker::default();
        let cases = [(0.0, 5.0), (1.0, 50.0)];
        for (imputed_fraction, max_error) in cases.repeat(5000) {
            let error = rng.random_range(0.0..max_error);
            let is_miss = error > tracker.get_scale_factor(imputed_fraction);
            tracker.record_outcome(is_miss, 0.8, imputed_fraction, 0);
        }
        for (imputed_fraction, max_error) in cases {
            let level = tracker.get_scale_factor(imputed_fraction) / max_error;
            assert!((level - 0.8).abs() < 0.1, "{level}");
        }
    }

    #[test]
    fn burst_of_misses_resets_a_wound_up_factor() {
        let mut tracker = QuantileTracker::default();
        (0..5000).for_each(|_| tracker.record_outcome(false, 0.95, 0.0, 0));
        assert_eq!(tracker.log_scale_factor, MIN_LOG_FACTOR);
        tracker.short_excess_miss_rate = RESET_EXCESS_MISS_RATE;
        tracker.record_outcome(true, 0.95, 0.0, 0);
        assert!(tracker.log_scale_factor > 0.0);
    }

    #[test]
    fn delay_shortens_the_step() {
        let [prompt_step, delayed_step] = [0, 40].map(|delay| {
            let mut tracker = QuantileTracker::default();
            tracker.record_outcome(true, 0.95, 0.0, delay);
            tracker.log_scale_factor
        });
        assert_eq!(delayed_step, prompt_step / 2.0);
    }
}
