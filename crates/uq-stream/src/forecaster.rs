//! One row's path through the components: features, model, calibration and outlier detection.

use serde::{Deserialize, Serialize};
use uq_core::{
    Family, Interval, Observation, OnlineModel, PendingUpdate, Prediction, Result, check,
};

use crate::calibration::calibrator::{CalibratedForecast, Calibrator, RowContext};
use crate::calibration::horizons::HorizonVariance;
use crate::features::builder::{FeatureBuilder, PreparedRow};
use crate::features::season::SeasonalTerms;
use crate::forecast::{Forecast, MIN_CALIBRATION_COUNT, has_enough_calibration_samples};
use crate::outliers::detector::{DOWNWEIGHT_Z_SCORE, Decision, OutlierDetector, Residual};
use crate::outliers::range::{OUTLIER_RANGE_MARGIN, RollingRange};
use crate::settings::{Calibration, StreamSettings};
use crate::transform::TargetTransform;
use crate::warmup::WarmupRow;

/// The cap on an added variance, which leaves room to sum several without overflow.
const MAX_ADDED_VARIANCE: f64 = 1e250;
/// An imputed target is clamped to this many range widths around the target's range, because
/// forecasts that are fed back as lags can diverge.
const IMPUTED_TARGET_RANGE_MARGIN: f64 = 0.2;
/// The largest recent target is used once it bounds the next one with this probability.
const MAX_TARGET_LEVEL: f64 = 0.95;
/// A target that covered its range in n rows is assumed to move at most `MAX_DRIFT_RATIO`/n range
/// widths per row of a gap, with n between the warm-up length and the range's window.
const MAX_DRIFT_RATIO: f64 = 2.0;
const MIN_RANGE_ROW_COUNT: f64 = 8.0;
const MAX_RANGE_ROW_COUNT: f64 = 2000.0;
/// That cap on a gap's sd is at least this many range widths: the largest sd within the range.
const MIN_GAP_SD_CAP: f64 = 0.5;

/// A forecast whose target has not been learnt yet.
#[derive(Debug)]
pub(crate) struct PendingForecast {
    pub(crate) row: PreparedRow,
    pub(crate) context: RowContext,
    pub(crate) calibrated: CalibratedForecast,
}

/// The components between a row and its model. It holds no model, so it is compiled only once.
///
/// Its targets and forecasts are on the scale of the [`TargetTransform`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Forecaster {
    pub(crate) settings: StreamSettings,
    pub(crate) features: FeatureBuilder,
    outlier_detector: OutlierDetector,
    pub(crate) calibrator: Calibrator,
    pub(crate) horizon_variance: HorizonVariance,
}

impl Forecaster {
    pub(crate) fn new(model: &dyn OnlineModel, settings: StreamSettings) -> Result<Self> {
        let input_count = model.inputs().saturating_sub(settings.added_inputs());
        // Validate the settings before they size any allocation.
        settings.model_inputs(input_count)?;
        let forecaster = Self {
            features: FeatureBuilder::new(input_count, &settings),
            outlier_detector: OutlierDetector::default(),
            calibrator: Calibrator::new(settings.level, settings.calibration)?,
            horizon_variance: HorizonVariance::default(),
            settings,
        };
        forecaster.validate(model).map(|()| forecaster)
    }

    pub(crate) fn validate(&self, model: &dyn OnlineModel) -> Result<()> {
        let feature_count = self.settings.model_inputs(self.features.get_input_count())?;
        check::length("model inputs", feature_count, model.inputs())?;
        self.calibrator.validate(&self.settings)?;
        self.features.validate(&self.settings)
    }

    pub(crate) fn get_target_transform(&self) -> TargetTransform {
        TargetTransform::from_family(self.settings.family)
    }

    /// Returns the largest recent target, once there are enough targets.
    pub(crate) fn get_max_target(&self) -> Option<f64> {
        let OutlierDetector { target_range, offset, .. } = &self.outlier_detector;
        let count = self.calibrator.get_calibration_count();
        let max = target_range.get_max()?;
        has_enough_calibration_samples(count, MAX_TARGET_LEVEL).then_some(max + offset)
    }

    /// Learns the warm-up `rows`, of which there is at least one. Each is tested for outliers
    /// against the trimmed ranges of them all.
    pub(crate) fn finish_warmup(
        &mut self,
        model: &mut dyn OnlineModel,
        rows: &[WarmupRow],
    ) -> Result<()> {
        self.features.initialise_ranges(&Vec::from_iter(rows.iter().map(|row| &row.x[..])));
        let target_range = RollingRange::from_trimmed(rows.iter().map(|row| row.target).collect());
        self.outlier_detector.target_range = target_range;
        let initial_lag = target_range.clamp_value(rows[0].target, 0.0);
        self.features.lags.overwrite_targets(std::iter::repeat(initial_lag));
        for row in rows {
            self.observe_row(model, &row.x, Some(row.target), 1.0)?;
        }
        // The errors of a nearly untrained model do not predict later ones.
        self.calibrator = Calibrator::new(self.settings.level, self.settings.calibration)?;
        Ok(())
    }

    /// Forecasts the next row without changing any state.
    pub(crate) fn prepare_forecast(
        &self,
        model: &dyn OnlineModel,
        x: &[Option<f64>],
    ) -> Result<PendingForecast> {
        let row = self.features.prepare_row(x, &self.settings);
        let prediction = self.predict_transformed(model, &row.features, 1.0)?;
        let context = self.compute_context(model, &row, 1.0)?;
        let calibrated = self.calibrator.calibrate_prediction(&prediction, &context)?;
        Ok(PendingForecast { row, context, calibrated })
    }

    /// Forecasts a row, then learns its `target` or imputes it.
    pub(crate) fn observe_row(
        &mut self,
        model: &mut dyn OnlineModel,
        x: &[Option<f64>],
        target: Option<f64>,
        elapsed: f64,
    ) -> Result<Forecast> {
        let (pending, update, model_mean) = self.prepare_update(model, x, elapsed)?;
        let mut forecast = self.to_forecast(x, &pending)?;
        let Some(target) = target else {
            update.learn(None)?;
            self.record_missing_target(x, &pending.row, model_mean);
            return Ok(forecast);
        };
        forecast.spike |= self.learn_target(update, &pending, target)?;
        let has_large_residual =
            (target - forecast.mean()).abs() > DOWNWEIGHT_Z_SCORE * pending.calibrated.baseline_sd;
        self.features.record_inputs(x, &pending.row, has_large_residual);
        Ok(forecast)
    }

    /// Forecasts a row whose target is delayed. Time advances, but the lags do not.
    pub(crate) fn issue_forecast(
        &mut self,
        model: &mut dyn OnlineModel,
        x: &[Option<f64>],
    ) -> Result<PendingForecast> {
        let (pending, update, _) = self.prepare_update(model, x, 1.0)?;
        update.learn(None)?;
        self.features.record_inputs(x, &pending.row, false);
        Ok(pending)
    }

    /// Learns the delayed `target` of `pending`. Returns whether it was rejected as an outlier.
    pub(crate) fn resolve_forecast(
        &mut self,
        model: &mut dyn OnlineModel,
        pending: &PendingForecast,
        target: f64,
    ) -> Result<bool> {
        self.learn_target(model.prepare_update(&pending.row.features, 0.0)?, pending, target)
    }

    /// Processes a row that has no target, without calibrating its forecast. Returns the mean.
    pub(crate) fn advance_without_target(
        &mut self,
        model: &mut dyn OnlineModel,
        x: &[Option<f64>],
        elapsed: f64,
    ) -> Result<f64> {
        let row = self.features.prepare_row(x, &self.settings);
        let update = model.prepare_update(&row.features, elapsed)?;
        let model_mean = self.transform_prediction(update.get_forecast())?.mean();
        update.learn(None)?;
        self.record_missing_target(x, &row, model_mean);
        let OutlierDetector { target_range, offset, .. } = &self.outlier_detector;
        Ok(target_range.clamp_value(model_mean, OUTLIER_RANGE_MARGIN) + offset)
    }

    /// Converts `pending`, which was prepared from the inputs `x`, to the public type.
    pub(crate) fn to_forecast(
        &self,
        x: &[Option<f64>],
        pending: &PendingForecast,
    ) -> Result<Forecast> {
        let StreamSettings { level, is_fitted, calibration, .. } = self.settings;
        let calibrated = &pending.calibrated;
        let is_calibrated = has_enough_calibration_samples(calibrated.calibration_count, level);
        let has_missing_input = x.contains(&None);
        // A fitted model's own interval is used until the stream's is calibrated, unless an input
        // is imputed: the imputation variance is unreliable so early.
        let uses_model_interval =
            calibration == Calibration::None || is_fitted && !is_calibrated && !has_missing_input;
        let (prediction, bounds, calibration_count) = if uses_model_interval {
            let prediction = calibrated.get_uncalibrated_prediction()?;
            (prediction, prediction.interval(level)?, u64::MAX)
        } else {
            let bounds =
                if is_calibrated { calibrated.get_interval() } else { Interval::EVERYTHING };
            (calibrated.get_prediction()?, bounds, calibrated.calibration_count)
        };
        Ok(Forecast {
            prediction,
            bounds,
            bridged: has_missing_input,
            spike: pending.row.outlier_flags.contains(&true),
            out_of_order: false,
            calibration_count,
            level,
        })
    }

    /// Returns the calibrated forecast, the model's deferred update, and the model's own mean.
    fn prepare_update<'m>(
        &self,
        model: &'m mut dyn OnlineModel,
        x: &[Option<f64>],
        elapsed: f64,
    ) -> Result<(PendingForecast, PendingUpdate<'m>, f64)> {
        let row = self.features.prepare_row(x, &self.settings);
        let context = self.compute_context(model, &row, elapsed)?;
        let update = model.prepare_update(&row.features, elapsed)?;
        let prediction = self.transform_prediction(update.get_forecast())?;
        let calibrated = self.calibrator.calibrate_prediction(&prediction, &context)?;
        Ok((PendingForecast { row, context, calibrated }, update, prediction.mean()))
    }

    fn predict_transformed(
        &self,
        model: &dyn OnlineModel,
        features: &[f64],
        elapsed: f64,
    ) -> Result<Prediction> {
        self.transform_prediction(&model.forecast(features, elapsed)?)
    }

    fn transform_prediction(&self, prediction: &Prediction) -> Result<Prediction> {
        let range_width = self.outlier_detector.target_range.get_width();
        let fallback_sd = if range_width > 0.0 { range_width } else { 1.0 };
        self.get_target_transform().transform_prediction(prediction, fallback_sd)
    }

    /// Collects what the model's prediction for `row` omits. The imputation variance is the gap's,
    /// plus (f(x + σᵢeᵢ) − f(x))² for each feature i that was imputed with error sd σᵢ.
    fn compute_context(
        &self,
        model: &dyn OnlineModel,
        row: &PreparedRow,
        elapsed: f64,
    ) -> Result<RowContext> {
        let OutlierDetector { target_range, offset, pending_residual, .. } = self.outlier_detector;
        let gap_length = self.features.lags.get_effective_gap_length();
        let range_row_count = (self.calibrator.get_calibration_count() as f64)
            .clamp(MIN_RANGE_ROW_COUNT, MAX_RANGE_ROW_COUNT);
        let max_gap_sd = target_range.get_width()
            * (MAX_DRIFT_RATIO * gap_length / range_row_count).max(MIN_GAP_SD_CAP);
        let mean_error = self.calibrator.get_mean_error();
        let mut variance =
            self.horizon_variance.get_added_variance(gap_length, mean_error, max_gap_sd);
        if !row.imputed_features.is_empty() {
            let mean = self.predict_transformed(model, &row.features, elapsed)?.mean();
            for &(index, sd) in &row.imputed_features {
                let mut perturbed = row.features.clone();
                perturbed[index] = check::nearest_usable(perturbed[index] + sd);
                variance +=
                    (self.predict_transformed(model, &perturbed, elapsed)?.mean() - mean).powi(2);
            }
        }
        // A fitted model has seen targets outside the stream's range, so it is not clamped.
        let is_clamped = self.settings.guard && !self.settings.is_fitted;
        Ok(RowContext {
            target_range: if is_clamped { target_range } else { RollingRange::default() },
            offset,
            imputation_variance: variance.min(MAX_ADDED_VARIANCE),
            pending_residual,
            seasonal_error_ratio: self.features.season.predict_terms().relative_error,
        })
    }

    /// Classifies `target`, and updates the model and every component that depends on targets.
    /// Returns whether it was rejected.
    fn learn_target(
        &mut self,
        update: PendingUpdate<'_>,
        pending: &PendingForecast,
        target: f64,
    ) -> Result<bool> {
        let PendingForecast { context, calibrated, .. } = pending;
        let prediction = self.transform_prediction(update.get_forecast())?;
        // Classification can change the offset, which applies from the next row.
        let offset = self.outlier_detector.offset;
        let model_target = target - offset;
        let decision = self.classify_target(pending, target);
        update.learn(match decision {
            Decision::Accept { variance_inflation } => Some(Observation {
                target: self.get_target_transform().invert_target(model_target),
                extra_variance: (context.imputation_variance
                    + variance_inflation * prediction.variance())
                .min(MAX_ADDED_VARIANCE),
            }),
            Decision::Reject | Decision::LevelShift(_) => None,
        })?;

        self.calibrator.record_coverage(calibrated, target)?;
        let lags = &mut self.features.lags;
        lags.record_target_arrival();
        match decision {
            Decision::Accept { .. } => {
                let relative_error = self.calibrator.learn_error(calibrated, target);
                let difference = lags.push_observed(model_target, calibrated.mean - offset);
                self.outlier_detector.target_range.include_value(model_target);
                self.record_season(
                    difference.map(|difference| SeasonalTerms { difference, relative_error }),
                );
                Ok(false)
            }
            Decision::LevelShift(targets) => {
                lags.push_observed(targets[0], targets[0]);
                lags.overwrite_targets(targets);
                self.record_season(None);
                Ok(false)
            }
            Decision::Reject => {
                self.impute_target(prediction.mean());
                Ok(true)
            }
        }
    }

    fn classify_target(&mut self, pending: &PendingForecast, target: f64) -> Decision {
        let StreamSettings { family, guard, is_fitted, .. } = self.settings;
        if !guard || family == Family::Binomial {
            return Decision::Accept { variance_inflation: 0.0 };
        }
        let PendingForecast { row, context, calibrated } = pending;
        // Subtract any level shift since the forecast, so that it is not detected twice.
        let error = target - calibrated.mean - (self.outlier_detector.offset - context.offset);
        let sd =
            calibrated.baseline_sd.max(self.get_target_transform().get_min_sd(calibrated.mean));
        let is_sd_reliable = is_fitted || calibrated.calibration_count >= MIN_CALIBRATION_COUNT;
        self.outlier_detector.classify_residual(Residual {
            target,
            error,
            sd: is_sd_reliable.then_some(sd),
            // An offset would make counts fractional, so a count model adapts to shifts by itself.
            has_input_shift: row.has_input_shift || family.is_count(),
        })
    }

    fn record_missing_target(&mut self, x: &[Option<f64>], row: &PreparedRow, model_mean: f64) {
        self.features.record_inputs(x, row, false);
        if self.features.lags.record_missing_target() {
            self.impute_target(model_mean);
        }
    }

    fn impute_target(&mut self, model_mean: f64) {
        let range = &self.outlier_detector.target_range;
        self.features.lags.push_imputed(range.clamp_value(model_mean, IMPUTED_TARGET_RANGE_MARGIN));
        self.calibrator.record_missing_target(model_mean);
        self.record_season(None);
    }

    fn record_season(&mut self, observed: Option<SeasonalTerms>) {
        if self.settings.seasonal {
            self.features.season.record_terms(observed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_model::{SumModel, create_settings};

    /// Returns a forecaster that has seen 100 targets within 0.1 of its one input, which is ±1.
    fn create_trained_forecaster() -> (Forecaster, SumModel) {
        let mut model = SumModel::new(1);
        let mut forecaster = Forecaster::new(&model, create_settings(0)).unwrap();
        for (row, input) in (0..100).zip([1.0, -1.0].repeat(50)) {
            let target = input + 0.1 * f64::from(row).sin();
            forecaster.observe_row(&mut model, &[Some(input)], Some(target), 1.0).unwrap();
        }
        model.observations.clear();
        (forecaster, model)
    }

    #[test]
    fn model_sees_neither_an_outlier_nor_a_level_shift() {
        let (mut forecaster, mut model) = create_trained_forecaster();
        let forecasts = [3.0; 3].map(|target| {
            forecaster.observe_row(&mut model, &[Some(0.0)], Some(target), 1.0).unwrap()
        });
        assert_eq!(forecasts.map(|forecast| forecast.spike), [true, false, false]);
        assert_eq!(forecasts.map(|forecast| forecast.mean()), [0.0, 0.0, 3.0]);
        assert_eq!(model.observations, [Observation::new(0.0)]);
    }

    #[test]
    fn imputation_variance_reaches_the_model() {
        let (mut forecaster, mut model) = create_trained_forecaster();
        let forecast = forecaster.observe_row(&mut model, &[None], Some(0.0), 1.0).unwrap();
        assert!(forecast.bridged && forecast.bounds.width() > 2.0);
        assert!((model.observations[0].extra_variance - 1.0).abs() < 0.02);
    }
}
