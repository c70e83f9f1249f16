//! Outlier detection and imputation for one input column.

use serde::{Deserialize, Serialize};
use uq_core::{Moments, check};

use crate::outliers::range::{
    INLIER_RANGE_MARGIN, MAX_CONSECUTIVE_REJECTIONS, OUTLIER_RANGE_MARGIN, RollingRange,
};
use crate::outliers::rolling::Rolling;

/// If accepted outliers end within this many readings, they were a burst, and the statistics are
/// rolled back so that it does not inflate them.
const MAX_BURST_LENGTH: u32 = 32;
/// The number of rows in which the model adapts to an outage. The imputation variance falls to 0
/// over them, because the model's own residuals then include it.
const OUTAGE_ADAPTATION_ROWS: f64 = 200.0;
/// A statistic of at most this many readings is too noisy to test against.
const MIN_READING_COUNT: f64 = 4.0;
/// A fitted model has seen a wider range than the stream's first readings, so until there are
/// `FITTED_WARMUP_READINGS`, only values `FITTED_RANGE_MARGIN` range widths away are outliers.
const FITTED_WARMUP_READINGS: f64 = 200.0;
const FITTED_RANGE_MARGIN: f64 = 1e4;
/// A change of more than this many RMS differences is a shift that can explain one in the target.
const SHIFT_Z_SCORE: f64 = 6.0;
/// A spacing above this multiple of the mean is an outage, whose difference is not representative.
const OUTAGE_SPACING_RATIO: f64 = 8.0;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct InputStatistics {
    values: Moments,
    /// The squared difference, and the number of rows, between consecutive readings.
    squared_differences: Moments,
    spacings: Moments,
}

/// The state before a run of outliers was accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Checkpoint {
    range: RollingRange,
    statistics: Rolling<InputStatistics>,
    /// The number of readings since.
    age: u32,
}

/// Flags an input's outliers, and imputes its missing readings as an AR(1) process.
///
/// With mean μ, variance σ² and lag-1 correlation ρ = 1 − E\[Δ²\]/(2σ²), the value k readings after
/// the last one, x, has mean μ + ρᵏ(x − μ) and variance σ²(1 − ρ²ᵏ).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct InputImputer {
    pub(super) range: RollingRange,
    statistics: Rolling<InputStatistics>,
    last_value: f64,
    /// The number of rows since the last accepted reading.
    missing_row_count: u32,
    #[serde(deserialize_with = "uq_core::file::count")]
    consecutive_outliers: usize,
    /// Whether the input has had an outlier. Only the first change of a constant input is one.
    has_changed: bool,
    checkpoint: Option<Box<Checkpoint>>,
    /// Subtracted from every reading. The model receives 0 until an input's first reading, so an
    /// input that starts late has that reading as its origin.
    origin: f64,
    /// Whether the model was fitted to this input before the stream started.
    is_fitted: bool,
}

impl InputImputer {
    pub(super) fn new(is_fitted: bool) -> Self {
        Self { is_fitted, has_changed: is_fitted, ..Self::default() }
    }

    pub(super) fn is_outlier(&self, reading: f64) -> bool {
        let reading_count = self.statistics.get_statistic().values.count();
        let is_first_change = !self.has_changed
            && reading_count > MIN_READING_COUNT
            && self.range.is_first_change(reading);
        let margin = match self.is_fitted && reading_count < FITTED_WARMUP_READINGS {
            true => FITTED_RANGE_MARGIN,
            false => OUTLIER_RANGE_MARGIN,
        };
        is_first_change
            || self.consecutive_outliers < MAX_CONSECUTIVE_REJECTIONS
                && self.range.excludes_value(reading, margin)
    }

    /// Whether `reading` differs from a recent one by more than `SHIFT_Z_SCORE` RMS differences.
    pub(super) fn is_shift(&self, reading: f64) -> bool {
        let mean_square = self.statistics.get_statistic().squared_differences.mean();
        self.missing_row_count <= MAX_CONSECUTIVE_REJECTIONS as u32
            && (reading - self.last_value).powi(2) > SHIFT_Z_SCORE * SHIFT_Z_SCORE * mean_square
    }

    /// Returns the model's feature for `reading`, and the variance of its imputation error.
    pub(super) fn impute_value(&self, reading: Option<f64>) -> (f64, f64) {
        let (value, variance) = match reading {
            _ if self.is_late_start() => (0.0, 0.0),
            Some(reading) => (reading - self.origin, 0.0),
            None => {
                let InputStatistics { values, squared_differences, spacings } =
                    self.statistics.get_statistic();
                let row_count = f64::from(self.missing_row_count) + 1.0;
                let lag_1_correlation =
                    (1.0 - 0.5 * squared_differences.mean() / values.variance()).max(0.0);
                let lag = (row_count / spacings.mean().max(1.0)).max(1.0);
                let correlation = lag_1_correlation.powf(lag);
                let unadapted_fraction = (1.0 - row_count / OUTAGE_ADAPTATION_ROWS).max(0.0);
                let mean = values.mean() + correlation * (self.last_value - values.mean());
                let variance = values.variance() * (1.0 - correlation * correlation);
                (mean - self.origin, variance * unadapted_fraction)
            }
        };
        (check::nearest_usable(value), variance)
    }

    /// Records a row. An outlier that coincides with a large target residual is probably real, so
    /// the range is extended towards it.
    pub(super) fn record_reading(
        &mut self,
        reading: Option<f64>,
        is_outlier: bool,
        has_large_residual: bool,
    ) {
        self.consecutive_outliers = if is_outlier { self.consecutive_outliers + 1 } else { 0 };
        self.has_changed |= is_outlier;
        match reading {
            Some(value) if !is_outlier => return self.accept_value(value),
            Some(value) if has_large_residual => {
                self.range.include_value(self.range.clamp_value(value, OUTLIER_RANGE_MARGIN));
            }
            _ => {}
        }
        self.missing_row_count = self.missing_row_count.saturating_add(1);
    }

    fn accept_value(&mut self, value: f64) {
        let was_rolled_back = self.update_checkpoint(value);
        if self.is_late_start() {
            self.origin = value;
        }
        let spacing = f64::from(self.missing_row_count) + 1.0;
        let difference = value - self.last_value;
        let InputStatistics { values, spacings, .. } = self.statistics.get_statistic();
        let follows_outage = spacings.count() > MIN_READING_COUNT
            && spacing > OUTAGE_SPACING_RATIO * spacings.mean();
        let has_valid_difference = !was_rolled_back && values.count() > 0.0 && !follows_outage;
        self.statistics.update_statistic(|statistics| {
            statistics.values.push(value);
            if has_valid_difference {
                statistics.squared_differences.push(difference * difference);
                statistics.spacings.push(spacing);
            }
        });
        self.range.include_value(value);
        self.last_value = value;
        self.missing_row_count = 0;
    }

    /// Creates, ages or restores the checkpoint before `value` is accepted. Returns whether it was
    /// restored.
    fn update_checkpoint(&mut self, value: f64) -> bool {
        match self.checkpoint.take() {
            Some(checkpoint) if !checkpoint.range.excludes_value(value, INLIER_RANGE_MARGIN) => {
                self.range = checkpoint.range;
                self.statistics = checkpoint.statistics;
                return true;
            }
            Some(mut checkpoint) if checkpoint.age < MAX_BURST_LENGTH => {
                checkpoint.age += 1;
                self.checkpoint = Some(checkpoint);
            }
            None if self.range.excludes_value(value, OUTLIER_RANGE_MARGIN) => {
                let Self { range, statistics, .. } = *self;
                self.checkpoint = Some(Box::new(Checkpoint { range, statistics, age: 0 }));
            }
            _ => {}
        }
        false
    }

    /// Whether rows have passed without any reading.
    fn is_late_start(&self) -> bool {
        !self.is_fitted
            && self.statistics.get_statistic().values.count() == 0.0
            && self.missing_row_count > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records `reading`, and returns whether it was an outlier.
    fn record_value(imputer: &mut InputImputer, reading: f64) -> bool {
        let is_outlier = imputer.is_outlier(reading);
        imputer.record_reading(Some(reading), is_outlier, false);
        is_outlier
    }

    /// Returns an imputer that has read a smooth sine wave of amplitude 1, ending near its peak.
    fn create_imputer() -> InputImputer {
        let mut imputer = InputImputer::new(false);
        for row in 0..646 {
            imputer.record_reading(Some((f64::from(row) / 10.0).sin()), false, false);
        }
        imputer
    }

    #[test]
    fn imputed_value_decays_from_the_last_reading_to_the_mean() {
        let mut imputer = create_imputer();
        let (first_value, first_variance) = imputer.impute_value(None);
        assert!((first_value - imputer.last_value).abs() < 0.01 && first_variance < 0.01);
        (0..50).for_each(|_| imputer.record_reading(None, false, false));
        assert!(imputer.impute_value(None).1 > 10.0 * first_variance);
        (0..2000).for_each(|_| imputer.record_reading(None, false, false));
        let (last_value, last_variance) = imputer.impute_value(None);
        assert!(last_value.abs() < 0.05 && last_variance == 0.0);
    }

    #[test]
    fn burst_is_accepted_after_two_rejections_and_then_rolled_back() {
        let mut imputer = create_imputer();
        let width = imputer.range.get_width();
        assert_eq!([1e3; 4].map(|x| record_value(&mut imputer, x)), [true, true, false, false]);
        assert!(imputer.range.get_width() > 1e3);
        record_value(&mut imputer, 0.0);
        assert_eq!(imputer.range.get_width(), width);
    }

    #[test]
    fn shift_is_relative_to_the_rms_difference() {
        let imputer = create_imputer();
        assert_eq!([0.3, 0.6].map(|x| imputer.is_shift(imputer.last_value - x)), [false, true]);
    }

    #[test]
    fn input_that_starts_late_is_centred_on_its_first_reading() {
        let mut imputer = InputImputer::new(false);
        imputer.record_reading(None, false, false);
        record_value(&mut imputer, 1000.0);
        assert_eq!(imputer.impute_value(Some(1002.0)), (2.0, 0.0));
    }
}
