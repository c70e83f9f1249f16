//! Lagged targets as features.

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

/// The number of spacings in the median. It is odd, and up to 7 gaps leave the median unchanged.
const SPACING_HISTORY_LENGTH: usize = 15;
/// Scales the interpolation error: midway between two targets, its sd is this times a quarter of
/// the largest recent difference.
const INTERPOLATION_ERROR_FACTOR: f64 = 0.7;

/// The number of rows between consecutive targets, newest first.
type SpacingHistory = [u64; SPACING_HISTORY_LENGTH];

/// Recent target spacings, and their cached median.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(from = "SpacingHistory", into = "SpacingHistory")]
struct Spacings {
    history: SpacingHistory,
    median: u64,
}

impl From<SpacingHistory> for Spacings {
    fn from(history: SpacingHistory) -> Self {
        let mut sorted = history;
        Self { history, median: *sorted.select_nth_unstable(SPACING_HISTORY_LENGTH / 2).1 }
    }
}

impl From<Spacings> for SpacingHistory {
    fn from(spacings: Spacings) -> Self {
        spacings.history
    }
}

/// The last few targets, as the features y₁, y₁ − y₂, y₂ − y₃, …, where y₁ is the newest.
///
/// Differences are much less correlated than the targets. A missing target is imputed by its
/// forecast. If targets usually arrive every s rows, lags are counted in units of s rows, and the
/// row at phase p in (0, 1] between two targets uses yₖ + (1 − p)(yₖ₊₁ − yₖ) for yₖ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LagFeatures {
    /// Newest first, with one more than the number of features.
    targets: Vec<f64>,
    /// The newest target, unless it was imputed.
    last_observed_target: Option<f64>,
    /// The number of consecutive imputed targets, up to the newest.
    #[serde(deserialize_with = "uq_core::file::count")]
    gap_length: u64,
    /// The number of further targets until the previous gap has left the features.
    imputed_lag_count: usize,
    /// The number of rows since `targets` was shifted.
    #[serde(deserialize_with = "uq_core::file::count")]
    rows_since_shift: u64,
    #[serde(deserialize_with = "uq_core::file::count")]
    rows_since_target: u64,
    spacings: Spacings,
}

impl LagFeatures {
    pub(super) fn new(lag_count: usize) -> Self {
        Self {
            targets: vec![0.0; lag_count + 1],
            last_observed_target: None,
            gap_length: 0,
            imputed_lag_count: 0,
            rows_since_shift: 0,
            rows_since_target: 0,
            spacings: [1; SPACING_HISTORY_LENGTH].into(),
        }
    }

    pub(super) fn get_features(&self) -> impl Iterator<Item = f64> {
        let older_weight = 1.0 - self.get_phase();
        let interpolate = move |lag: usize| {
            self.targets[lag] + older_weight * (self.targets[lag + 1] - self.targets[lag])
        };
        let get_feature = move |lag: usize| match lag {
            0 => interpolate(0),
            _ => interpolate(lag - 1) - interpolate(lag),
        };
        (0..self.targets.len() - 1).map(get_feature).map(check::nearest_usable)
    }

    /// Returns the sd of the error that linear interpolation causes in the first features.
    pub(super) fn get_interpolation_sd(&self) -> f64 {
        let phase = self.get_phase();
        let differences = self.targets.array_windows().map(|[newer, older]| (newer - older).abs());
        INTERPOLATION_ERROR_FACTOR * phase * (1.0 - phase) * differences.fold(0.0, f64::max)
    }

    /// Returns the fraction of the median spacing that the next row completes.
    pub(super) fn get_phase(&self) -> f64 {
        ((self.rows_since_shift + 1) as f64 / self.get_spacing() as f64).min(1.0)
    }

    /// Returns the median number of rows between targets.
    pub(crate) fn get_spacing(&self) -> u64 {
        self.spacings.median
    }

    pub(crate) fn get_gap_length(&self) -> u64 {
        self.gap_length
    }

    /// Returns the gap length, plus the fraction of the lags that an earlier gap still affects.
    pub(crate) fn get_effective_gap_length(&self) -> f64 {
        self.gap_length as f64 + self.imputed_lag_count as f64 / self.targets.len() as f64
    }

    /// Overwrites the newest targets with `targets`, which are newest first.
    pub(crate) fn overwrite_targets(&mut self, targets: impl IntoIterator<Item = f64>) {
        self.targets.iter_mut().zip(targets).for_each(|(old, new)| *old = new);
    }

    /// Counts a row without a target. Returns whether a target was due, and must be imputed.
    pub(crate) fn record_missing_target(&mut self) -> bool {
        self.rows_since_target += 1;
        self.rows_since_shift += 1;
        self.rows_since_shift >= self.get_spacing()
    }

    /// Counts a row with a target, whether that is accepted or rejected.
    pub(crate) fn record_target_arrival(&mut self) {
        let mut history = self.spacings.history;
        history.rotate_right(1);
        history[0] = std::mem::take(&mut self.rows_since_target) + 1;
        self.spacings = history.into();
    }

    /// Appends an observed target. Returns its difference from the previous one, if that was
    /// observed too.
    pub(crate) fn push_observed(&mut self, target: f64, forecast_mean: f64) -> Option<f64> {
        // The error accumulated over the gap. Distribute it linearly over the imputed targets, so
        // that the newest difference does not show a false jump.
        let error_per_row = (target - forecast_mean) / (self.gap_length as f64 + 1.0);
        for (imputed, row_count) in self.targets.iter_mut().zip((1..=self.gap_length).rev()) {
            *imputed += error_per_row * row_count as f64;
        }
        if self.gap_length > 0 {
            self.imputed_lag_count = self.targets.len() - 1;
        }
        self.imputed_lag_count = self.imputed_lag_count.saturating_sub(1);
        self.gap_length = 0;
        self.shift_targets(target);
        self.last_observed_target.replace(target).map(|previous| target - previous)
    }

    pub(crate) fn push_imputed(&mut self, forecast_mean: f64) {
        self.gap_length += 1;
        self.last_observed_target = None;
        self.shift_targets(forecast_mean);
    }

    fn shift_targets(&mut self, newest: f64) {
        self.targets.rotate_right(1);
        self.targets[0] = check::nearest_usable(newest);
        self.rows_since_shift = 0;
    }

    pub(super) fn validate(&self, lag_count: usize) -> Result<()> {
        check::length("lagged targets", lag_count + 1, self.targets.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_the_newest_target_and_the_differences() {
        let mut lags = LagFeatures::new(3);
        let differences = [1.0, 4.0, 9.0].map(|target| lags.push_observed(target, 0.0));
        assert_eq!(differences, [None, Some(3.0), Some(5.0)]);
        assert_eq!(Vec::from_iter(lags.get_features()), [9.0, 5.0, 3.0]);
    }

    #[test]
    fn error_after_a_gap_is_distributed_over_the_imputed_targets() {
        let mut lags = LagFeatures::new(3);
        lags.push_observed(10.0, 10.0);
        lags.push_imputed(10.0);
        lags.push_imputed(10.0);
        assert_eq!(lags.get_effective_gap_length(), 2.0);
        assert_eq!(lags.push_observed(16.0, 10.0), None);
        assert_eq!(lags.targets, [16.0, 14.0, 12.0, 10.0]);
        assert_eq!(lags.get_effective_gap_length(), 0.5);
    }

    #[test]
    fn sparse_targets_are_interpolated_at_their_median_spacing() {
        let mut lags = LagFeatures::new(1);
        for index in 0..10 {
            (0..3).for_each(|_| _ = lags.record_missing_target());
            lags.record_target_arrival();
            lags.push_observed(8.0 * f64::from(index), 0.0);
        }
        assert_eq!(lags.get_spacing(), 4);
        assert_eq!(Vec::from_iter(lags.get_features()), [66.0]);
        assert_eq!([(); 4].map(|()| lags.record_missing_target()), [false, false, false, true]);
    }
}
