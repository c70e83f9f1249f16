//! Detection of one seasonal period from the autocorrelation of the target's differences.

use serde::{Deserialize, Serialize};
use uq_core::simd::vectorised;
use uq_core::{Moments, Result, check};

/// The shortest period in rows. The lag features already cover shorter ones.
const MIN_PERIOD: usize = 4;
/// The longest period in rows. It covers a week of half hours, or a day of three minutes.
const MAX_PERIOD: usize = 512;
/// The EWMA timescale of the autocovariance and of the trend: about four of the longest periods.
const AUTOCOVARIANCE_TIMESCALE: f64 = 2000.0;
/// The EWMA timescale of the differences' scale: about one of the longest periods.
const DEVIATION_TIMESCALE: f64 = 500.0;
/// Standardised differences are clipped here, so that two outliers cannot create a peak.
const MAX_STANDARDISED_DIFFERENCE: f64 = 4.0;
/// The autocorrelation at which a period is adopted. Below it, the feature explains too little.
const MIN_AUTOCORRELATION: f64 = 0.2;
/// The autocorrelation must also exceed this many standard errors, 1/√n, because the maximum over
/// hundreds of lags has chance peaks.
const SIGNIFICANCE_Z_SCORE: f64 = 5.0;
/// Hysteresis: a period is kept down to this fraction of the adoption threshold.
const RETENTION_THRESHOLD_RATIO: f64 = 0.5;
/// Hysteresis: another period must exceed the current one's autocovariance by this factor.
const REPLACEMENT_RATIO: f64 = 1.1;
/// The weight of the latest cycle in the profile, which therefore averages about three cycles.
const PROFILE_SMOOTHING: f64 = 0.3;
/// The number of rows between two searches for the period, which amortises their cost.
const SEARCH_INTERVAL: u64 = 16;

/// The seasonal quantities of one row, as observed or as expected at its phase.
///
/// It is saved as a pair, because field names would double the size of the profile.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 2]", into = "[f64; 2]")]
pub(crate) struct SeasonalTerms {
    /// The target minus the previous target.
    pub(crate) difference: f64,
    /// The absolute forecast error divided by its long-run mean.
    pub(crate) relative_error: f64,
}

impl SeasonalTerms {
    const NEUTRAL: Self = Self { difference: 0.0, relative_error: 1.0 };
}

impl From<[f64; 2]> for SeasonalTerms {
    fn from([difference, relative_error]: [f64; 2]) -> Self {
        Self { difference, relative_error }
    }
}

impl From<SeasonalTerms> for [f64; 2] {
    fn from(terms: SeasonalTerms) -> Self {
        [terms.difference, terms.relative_error]
    }
}

/// Finds the period, and keeps an exponentially smoothed profile by phase.
///
/// With zₜ the standardised differences, the autocovariance at lag k is
/// cₖ ← (1 − 1/`AUTOCOVARIANCE_TIMESCALE`)·cₖ + zₜzₜ₋ₖ. The period is the lag of the highest cₖ after
/// the first negative one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SeasonDetector {
    period: Option<usize>,
    #[serde(deserialize_with = "uq_core::file::count")]
    row_count: u64,
    /// The mean difference, and the mean absolute deviation from it.
    trend: Moments,
    absolute_deviation: Moments,
    /// z, newest first.
    standardised_differences: Vec<f64>,
    autocovariance: Vec<f64>,
    /// A ring buffer of the smoothed terms at each recent row's phase.
    profile: Vec<SeasonalTerms>,
}

impl SeasonDetector {
    pub(super) fn new() -> Self {
        Self {
            period: None,
            row_count: 0,
            trend: Moments::default(),
            absolute_deviation: Moments::default(),
            standardised_differences: vec![0.0; MAX_PERIOD + 1],
            autocovariance: vec![0.0; MAX_PERIOD + 1],
            profile: vec![SeasonalTerms::NEUTRAL; MAX_PERIOD],
        }
    }

    pub(crate) fn get_period(&self) -> Option<usize> {
        self.period
    }

    /// Returns the expected terms of the next row.
    pub(crate) fn predict_terms(&self) -> SeasonalTerms {
        self.period.map_or(SeasonalTerms::NEUTRAL, |period| {
            self.profile[(self.get_profile_index() + MAX_PERIOD - period) % MAX_PERIOD]
        })
    }

    /// Records a row. `observed` is `None` if its target or the previous one is missing.
    pub(crate) fn record_terms(&mut self, observed: Option<SeasonalTerms>) {
        let expected = self.predict_terms();
        let latest = observed.unwrap_or(expected);
        let difference_weight = if self.period.is_some() { PROFILE_SMOOTHING } else { 1.0 };
        let smooth = |old: f64, new: f64, weight: f64| old + weight * (new - old);
        let index = self.get_profile_index();
        self.profile[index] = SeasonalTerms {
            difference: smooth(expected.difference, latest.difference, difference_weight),
            relative_error: smooth(
                expected.relative_error,
                latest.relative_error,
                PROFILE_SMOOTHING,
            ),
        };
        self.row_count += 1;

        self.standardised_differences.copy_within(..MAX_PERIOD, 1);
        self.standardised_differences[0] = 0.0;
        if let Some(observed) = observed {
            self.update_autocovariance(observed.difference);
        }
        if self.row_count.is_multiple_of(SEARCH_INTERVAL) {
            self.select_period();
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        check::length("seasonal differences", MAX_PERIOD + 1, self.standardised_differences.len())?;
        check::length("autocovariance lags", MAX_PERIOD + 1, self.autocovariance.len())?;
        check::length("seasonal profile entries", MAX_PERIOD, self.profile.len())?;
        check::index(self.period.unwrap_or(0), MAX_PERIOD + 1)
    }

    fn get_profile_index(&self) -> usize {
        (self.row_count % MAX_PERIOD as u64) as usize
    }

    fn update_autocovariance(&mut self, difference: f64) {
        self.trend.push_fading(difference, AUTOCOVARIANCE_TIMESCALE);
        let deviation = difference - self.trend.mean();
        self.absolute_deviation.push_fading(deviation.abs(), DEVIATION_TIMESCALE);
        let newest = (deviation / self.absolute_deviation.mean().max(f64::MIN_POSITIVE))
            .clamp(-MAX_STANDARDISED_DIFFERENCE, MAX_STANDARDISED_DIFFERENCE);
        self.standardised_differences[0] = newest;
        vectorised(
            #[inline(always)]
            || {
                let lags = self.autocovariance.iter_mut().zip(&self.standardised_differences);
                for (sum, lagged) in lags {
                    *sum = *sum * (1.0 - AUTOCOVARIANCE_TIMESCALE.recip()) + newest * lagged;
                }
            },
        );
    }

    fn select_period(&mut self) {
        let autocovariance = &self.autocovariance;
        // Before the first negative lag, a high autocovariance shows only that the target is smooth.
        let trough_lag =
            (1..MAX_PERIOD).find(|&lag| autocovariance[lag] < 0.0).unwrap_or(MAX_PERIOD);
        let peak_lag = (trough_lag.max(MIN_PERIOD)..=MAX_PERIOD).fold(MAX_PERIOD, |best, lag| {
            if autocovariance[lag] > autocovariance[best] { lag } else { best }
        });
        let significance_level = SIGNIFICANCE_Z_SCORE / (self.row_count as f64).sqrt();
        let threshold = autocovariance[0] * MIN_AUTOCORRELATION.max(significance_level);
        let retained_period = (self.period)
            .filter(|&period| autocovariance[period] > RETENTION_THRESHOLD_RATIO * threshold);
        let replacement_threshold = retained_period
            .map_or(0.0, |period| REPLACEMENT_RATIO * autocovariance[period])
            .max(threshold);
        let is_replaced = autocovariance[peak_lag] > replacement_threshold && trough_lag < peak_lag;
        let period = if is_replaced { Some(peak_lag) } else { retained_period };
        if period != self.period {
            tracing::debug!(?period, "seasonal period changed");
            self.period = period;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn record_differences(detector: &mut SeasonDetector, differences: impl Iterator<Item = f64>) {
        for difference in differences {
            detector.record_terms(Some(SeasonalTerms { difference, relative_error: 1.0 }));
        }
    }

    #[test]
    fn periodic_differences_give_their_period_and_profile() {
        let get_difference = |row: u32| f64::from(row % 24) - 11.5;
        let mut detector = SeasonDetector::new();
        record_differences(&mut detector, (0..1000).map(get_difference));
        assert_eq!(detector.get_period(), Some(24));
        for row in 1000..1030 {
            assert!((detector.predict_terms().difference - get_difference(row)).abs() < 1e-9);
            detector.record_terms(None);
        }
    }

    #[test]
    fn period_is_dropped_once_the_differences_are_white_noise() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut detector = SeasonDetector::new();
        record_differences(&mut detector, (0..1000).map(|row| f64::from(row % 24) - 11.5));
        record_differences(&mut detector, (0..8000).map(|_| rng.random_range(-12.0..12.0)));
        assert_eq!(detector.get_period(), None);
        assert_eq!(detector.predict_terms(), SeasonalTerms::NEUTRAL);
    }
}
