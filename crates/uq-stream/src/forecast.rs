//! A stream's forecast of one row.

use uq_calibrate::IntervalForecast;
use uq_core::{Interval, Prediction, Result};

/// Fewer errors than this do not calibrate an interval at any level.
pub(crate) const MIN_CALIBRATION_COUNT: u64 = 9;
/// Levels above this need no more errors than it does. They rely on the Student-t tails instead.
const MAX_EMPIRICAL_LEVEL: f64 = 0.999;
/// The tolerance for rounding when n/(n + 1) is compared with a level.
const LEVEL_TOLERANCE: f64 = 1e-12;

/// The forecast of a row, made before its target was known, and the flags that the row raised.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Forecast {
    /// The predictive distribution of the target. Early in a stream it is not yet calibrated.
    pub prediction: Prediction,
    /// The [`interval`](Self::interval) at the stream's own level.
    pub bounds: Interval,
    /// Whether an input was missing, and was imputed.
    #[doc(alias = "imputed")]
    pub bridged: bool,
    /// Whether the target or an input was rejected as an outlier.
    #[doc(alias = "outlier")]
    pub spike: bool,
    /// Whether the row's timestamp was before the previous one.
    pub out_of_order: bool,
    /// The number of earlier forecasts that had been compared with their targets.
    pub(crate) calibration_count: u64,
    /// The nominal coverage of `bounds`, in (0, 1).
    pub(crate) level: f64,
}

impl Forecast {
    /// Returns an uncalibrated forecast, whose interval is unbounded at every level.
    pub(crate) fn new_unbounded(
        prediction: Prediction,
        has_missing_input: bool,
        level: f64,
    ) -> Self {
        Self {
            prediction,
            bounds: Interval::EVERYTHING,
            bridged: has_missing_input,
            spike: false,
            out_of_order: false,
            calibration_count: 0,
            level,
        }
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.prediction.mean()
    }

    /// The standard deviation.
    pub fn sd(&self) -> f64 {
        self.prediction.sd()
    }

    /// The central interval with probability `level`. It is unbounded until enough errors have
    /// calibrated that level: 19 for 95%, 99 for 99%, and never more than 999.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<Interval> {
        if level == self.level {
            return Ok(self.bounds);
        }
        let interval = self.prediction.interval(level)?;
        let is_calibrated = has_enough_calibration_samples(self.calibration_count, level);
        Ok(if is_calibrated { interval } else { Interval::EVERYTHING })
    }
}

impl IntervalForecast for Forecast {
    fn get_prediction(&self) -> &Prediction {
        &self.prediction
    }

    fn get_bounds(&self) -> Interval {
        self.bounds
    }
}

/// Whether the largest of n = `calibration_count` errors bounds the next one with probability
/// `level`, that is, n/(n + 1) ≥ `level`.
pub(crate) fn has_enough_calibration_samples(calibration_count: u64, level: f64) -> bool {
    let count = calibration_count as f64;
    calibration_count >= MIN_CALIBRATION_COUNT
        && count / (count + 1.0) >= level.min(MAX_EMPIRICAL_LEVEL) - LEVEL_TOLERANCE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn required_sample_count_grows_with_the_level_between_two_limits() {
        let counts = [0.5, 0.95, 0.99, 0.999_999].map(|level| {
            (0..).find(|&count| has_enough_calibration_samples(count, level)).unwrap()
        });
        assert_eq!(counts, [9, 19, 99, 999]);
    }
}
