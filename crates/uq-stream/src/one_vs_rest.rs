//! Combination of one binary forecast per class into class probabilities and a prediction set.

use serde::{Deserialize, Serialize};

use crate::calibration::class_sets::ClassSetCalibrator;
use crate::forecast::{Forecast, has_enough_calibration_samples};
use crate::settings::StreamSettings;

/// A class has full weight once its stream has seen this many rows. Until then it has seen only
/// the rows since its first occurrence, and overestimates its own frequency.
const FULL_WEIGHT_ROW_COUNT: u64 = 200;

/// The forecast of a row's class, made before the class was known.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClassForecast {
    /// The probability of each known class, in the order of the
    /// [`labels`](crate::ClassStream::labels).
    pub probabilities: Vec<f64>,
    /// The prediction set, which contains the true class with at least the stream's nominal
    /// coverage. It is `None`, which means any class, until it is calibrated.
    pub set: Option<Vec<usize>>,
    /// Whether an input was missing, and was imputed.
    #[doc(alias = "imputed")]
    pub bridged: bool,
    /// Whether an input was rejected as an outlier.
    #[doc(alias = "outlier")]
    pub spike: bool,
    /// Whether the row's timestamp was before the previous one.
    pub out_of_order: bool,
}

/// Computes pₖ = wₖqₖ/Σwⱼqⱼ, where qₖ is class k's probability against the rest, and
/// wₖ = min(1, (nₖ + 1)/(min(n, `FULL_WEIGHT_ROW_COUNT`) + 1)) after it has seen nₖ of the n rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OneVsRestCombiner {
    set_calibrator: ClassSetCalibrator,
    #[serde(deserialize_with = "uq_core::file::count")]
    pub(crate) row_count: u64,
    /// The number of rows whose class has been learnt.
    #[serde(deserialize_with = "uq_core::file::count")]
    calibration_count: u64,
}

impl OneVsRestCombiner {
    /// Returns w for a class whose stream has seen `member_row_count` rows.
    pub(crate) fn get_weight(&self, member_row_count: u64) -> f64 {
        let full_weight_count = self.row_count.min(FULL_WEIGHT_ROW_COUNT) as f64 + 1.0;
        ((member_row_count as f64 + 1.0) / full_weight_count).min(1.0)
    }

    /// Combines the classes' `forecasts` at the inputs `x`, with one of the `weights` for each.
    pub(crate) fn combine_forecasts(
        &self,
        x: &[Option<f64>],
        forecasts: &[Forecast],
        weights: &[f64],
        settings: &StreamSettings,
    ) -> ClassForecast {
        let mut probabilities: Vec<f64> = weights
            .iter()
            .zip(forecasts)
            .map(|(weight, forecast)| weight * forecast.mean())
            .collect();
        let total: f64 = probabilities.iter().sum();
        probabilities.iter_mut().for_each(|probability| *probability /= total);
        let has_set = settings.is_fitted
            || has_enough_calibration_samples(self.calibration_count, settings.level);
        // The first class has seen the most rows, so its flags are the most reliable.
        let first_forecast = forecasts.first();
        ClassForecast {
            set: has_set.then(|| self.set_calibrator.predict_set(&probabilities, settings.level)),
            probabilities,
            bridged: x.contains(&None),
            spike: first_forecast.is_some_and(|forecast| forecast.spike),
            out_of_order: first_forecast.is_some_and(|forecast| forecast.out_of_order),
        }
    }

    /// Records the true class of a row for which `set` was reported at `level`.
    pub(crate) fn record_class(&mut self, class_index: usize, set: Option<&[usize]>, level: f64) {
        if let Some(set) = set {
            self.set_calibrator.record_outcome(!set.contains(&class_index), level);
        }
        self.calibration_count += 1;
    }
}

#[cfg(test)]
mod tests {
    use uq_core::Prediction;

    use super::*;

    #[test]
    fn late_class_is_down_weighted_until_it_has_enough_rows() {
        let combiner = OneVsRestCombiner { row_count: 5000, ..OneVsRestCombiner::default() };
        let weights = [66, 200, 5000].map(|row_count| combiner.get_weight(row_count));
        assert_eq!(weights, [1.0 / 3.0, 1.0, 1.0]);
    }

    #[test]
    fn probabilities_are_normalised_and_the_set_waits_for_calibration() {
        let settings = StreamSettings::default();
        let forecasts = [Forecast::new_unbounded(Prediction::binary(0.5), false, 0.95); 2];
        let mut combiner = OneVsRestCombiner::default();
        for class_count in 0..=19 {
            let forecast = combiner.combine_forecasts(&[], &forecasts, &[0.75, 0.25], &settings);
            assert_eq!(forecast.probabilities, [0.75, 0.25]);
            assert_eq!(forecast.set, (class_count == 19).then(|| vec![0, 1]));
            combiner.record_class(0, None, settings.level);
        }
    }
}
