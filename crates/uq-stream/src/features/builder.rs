//! Assembly of the model's feature vector from one row of inputs.

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

use super::imputer::InputImputer;
use super::lags::LagFeatures;
use super::season::SeasonDetector;
use crate::outliers::range::RollingRange;
use crate::settings::StreamSettings;

/// The number of lag features whose interpolation error is propagated. Each costs one more model
/// forecast, and later lags have little weight.
const PROPAGATED_LAG_COUNT: usize = 2;

/// A row's features, and what was found while computing them.
#[derive(Debug)]
pub(crate) struct PreparedRow {
    pub(crate) features: Vec<f64>,
    /// For each input, whether it was rejected as an outlier.
    pub(crate) outlier_flags: Vec<bool>,
    /// Whether an accepted input changed abruptly.
    pub(crate) has_input_shift: bool,
    /// The index and the error sd of each imputed or interpolated feature.
    pub(crate) imputed_features: Vec<(usize, f64)>,
}

/// Builds the vector [inputs, lag features, phase × expected seasonal difference].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FeatureBuilder {
    imputers: Vec<InputImputer>,
    pub(crate) lags: LagFeatures,
    pub(crate) season: SeasonDetector,
}

impl FeatureBuilder {
    pub(crate) fn new(input_count: usize, settings: &StreamSettings) -> Self {
        Self {
            imputers: vec![InputImputer::new(settings.is_fitted); input_count],
            lags: LagFeatures::new(settings.lags),
            season: SeasonDetector::new(),
        }
    }

    pub(crate) fn get_input_count(&self) -> usize {
        self.imputers.len()
    }

    /// Sets each input's range from the warm-up `rows`.
    pub(crate) fn initialise_ranges(&mut self, rows: &[&[Option<f64>]]) {
        for (index, imputer) in self.imputers.iter_mut().enumerate() {
            imputer.range =
                RollingRange::from_trimmed(rows.iter().filter_map(|x| x[index]).collect());
        }
    }

    pub(crate) fn prepare_row(&self, x: &[Option<f64>], settings: &StreamSettings) -> PreparedRow {
        let mut row = PreparedRow {
            features: Vec::with_capacity(x.len() + settings.added_inputs()),
            outlier_flags: Vec::with_capacity(x.len()),
            has_input_shift: false,
            imputed_features: Vec::new(),
        };
        for (index, (imputer, reading)) in self.imputers.iter().zip(x).enumerate() {
            let is_outlier =
                settings.guard && reading.is_some_and(|value| imputer.is_outlier(value));
            let reading = reading.filter(|_| !is_outlier);
            let (value, variance) = imputer.impute_value(reading);
            row.features.push(value);
            row.outlier_flags.push(is_outlier);
            row.has_input_shift |= reading.is_some_and(|value| imputer.is_shift(value));
            if variance > 0.0 {
                row.imputed_features.push((index, variance.sqrt()));
            }
        }
        let interpolation_sd = self.lags.get_interpolation_sd();
        if interpolation_sd > 0.0 {
            let lags = 0..settings.lags.min(PROPAGATED_LAG_COUNT);
            row.imputed_features.extend(lags.map(|lag| (x.len() + lag, interpolation_sd)));
        }
        row.features.extend(self.lags.get_features());
        if settings.seasonal {
            let difference = self.lags.get_phase() * self.season.predict_terms().difference;
            row.features.push(check::nearest_usable(difference));
        }
        row
    }

    /// Updates the imputers with the inputs `x`, from which `row` was prepared.
    pub(crate) fn record_inputs(
        &mut self,
        x: &[Option<f64>],
        row: &PreparedRow,
        has_large_residual: bool,
    ) {
        let inputs = self.imputers.iter_mut().zip(x).zip(&row.outlier_flags);
        for ((imputer, &reading), &is_outlier) in inputs {
            imputer.record_reading(reading, is_outlier, has_large_residual);
        }
    }

    pub(crate) fn validate(&self, settings: &StreamSettings) -> Result<()> {
        self.lags.validate(settings.lags)?;
        self.season.validate()
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    #[test]
    fn features_are_inputs_then_lags_then_the_seasonal_term() {
        let settings = StreamSettings { lags: 2, ..StreamSettings::default() };
        let mut builder = FeatureBuilder::new(1, &settings);
        builder.lags.overwrite_targets([7.0, 4.0]);
        assert_eq!(builder.prepare_row(&[Some(1.5)], &settings).features, [1.5, 7.0, 3.0, 0.0]);
    }

    #[test]
    fn outlier_is_imputed_only_if_rejection_is_enabled() {
        let mut settings = StreamSettings::default();
        let mut builder = FeatureBuilder::new(2, &settings);
        for value in [0.0, 1.0].repeat(10) {
            let x = [Some(value); 2];
            builder.record_inputs(&x, &builder.prepare_row(&x, &settings), false);
        }
        let x = [Some(1.0), Some(100.0)];
        let row = builder.prepare_row(&x, &settings);
        assert_eq!(row.outlier_flags, [false, true]);
        assert!((row.features[1] - 0.5).abs() < 1e-12);
        assert_matches!(row.imputed_features[..], [(1, sd)] if (sd - 0.5).abs() < 0.01);

        settings.guard = false;
        let row = builder.prepare_row(&x, &settings);
        assert!(row.features[1] == 100.0 && row.has_input_shift && row.imputed_features.is_empty());
    }
}
