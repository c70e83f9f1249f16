//! Conversion of a model's prediction to one whose interval has the nominal coverage.

use serde::{Deserialize, Serialize};
use uq_calibrate::{OnlineConformal, OnlineConformalState};
use uq_core::{Error, Interval, Prediction, Result, Tails};

use super::scale::{ScaleForecast, ScaleModel};
pub(crate) use super::tails::MIN_HALF_WIDTH;
use super::tails::{LogLikelihoods, TailSelector};
use super::tracker::QuantileTracker;
use crate::outliers::range::{OUTLIER_RANGE_MARGIN, RollingRange};
use crate::settings::{Calibration, StreamSettings};

/// The step of [`Calibration::Tracking`]: about 2% of the initial threshold at a level of 0.95.
const TRACKING_STEP: f64 = 0.05;
/// The step of [`Calibration::Aci`], which is the usual one for that method.
const ACI_STEP: f64 = 0.005;
/// The scale factor of the distribution while a conformal interval is unbounded. It must be finite.
const UNBOUNDED_SCALE_FACTOR: f64 = 2.0;
/// The floor of the scale factor, since a conformal threshold can be zero or negative.
const MIN_SCALE_FACTOR: f64 = 1e-6;
/// The cap on a conformal score. A stuck sensor's first change has a very large score, which must
/// not become a threshold.
const MAX_CONFORMAL_SCORE: f64 = 100.0;
/// After a rejected target, the scale grows by this fraction of its residual, so that the interval
/// covers the next target whether or not the change was real.
const PENDING_RESIDUAL_WEIGHT: f64 = 0.7;
/// The cap on an error relative to the mean error, so that one row cannot dominate its phase in
/// the seasonal profile.
const MAX_RELATIVE_ERROR: f64 = 10.0;

/// The information about a row that the stream has and the model does not.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowContext {
    /// Forecasts are clamped to a margin around this range, which limits extrapolation.
    pub(crate) target_range: RollingRange,
    /// The sum of the level shifts, which is added to the mean.
    pub(crate) offset: f64,
    /// The variance that imputed inputs and lags cause.
    pub(crate) imputation_variance: f64,
    /// The residual of the previous target, if it was rejected and may be a real change.
    pub(crate) pending_residual: f64,
    /// The relative error that is expected at the row's seasonal phase.
    pub(crate) seasonal_error_ratio: f64,
}

/// A calibrated prediction, and what is needed to learn from its error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CalibratedForecast {
    pub(crate) mean: f64,
    pub(crate) scale: f64,
    pub(crate) tails: Tails,
    pub(crate) half_width: f64,
    /// The sd without the term for a pending residual.
    pub(crate) baseline_sd: f64,
    /// The model's mean and sd, after clamping.
    pub(crate) model_moments: [f64; 2],
    pub(crate) scale_forecast: ScaleForecast,
    pub(crate) imputation_sd: f64,
    /// The fraction of the variance that imputation causes.
    pub(crate) imputed_fraction: f64,
    /// The divisor that converts an absolute error to a conformal score.
    pub(crate) score_unit: f64,
    /// The conformal rule's threshold, or 0 without one. It can be negative, unlike `half_width`.
    pub(crate) conformal_threshold: f64,
    /// The calibrator's count when this forecast was made.
    pub(crate) calibration_count: u64,
}

impl CalibratedForecast {
    pub(crate) fn get_prediction(&self) -> Result<Prediction> {
        Prediction::new(self.mean, self.scale, self.tails)
    }

    pub(crate) fn get_interval(&self) -> Interval {
        Interval::around(self.mean, self.half_width)
    }

    /// Returns a normal prediction with the model's variance plus the imputation variance.
    pub(crate) fn get_uncalibrated_prediction(&self) -> Result<Prediction> {
        let [_, model_sd] = self.model_moments;
        Prediction::normal(self.mean, model_sd.hypot(self.imputation_sd))
    }
}

/// Computes half-width = k·h·√(s² + m²), plus a term for any pending residual.
///
/// s is the [`ScaleModel`]'s forecast, m the scale of the imputation error, and h the reference
/// Student-t's half-width at the stream's level. The factor k comes from the [`QuantileTracker`] or
/// from an [`OnlineConformal`] rule. The [`TailSelector`] sets the shape, and so the other levels.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "SavedCalibrator", into = "SavedCalibrator")]
pub(crate) struct Calibrator {
    level: f64,
    method: Calibration,
    scale_model: ScaleModel,
    tail_selector: TailSelector,
    tracker: QuantileTracker,
    /// If present, it replaces `tracker`.
    conformal: Option<OnlineConformal>,
    /// The number of intervals that have been compared with their targets.
    calibration_count: u64,
}

/// A [`Calibrator`] without its constants and caches, which `level` and `method` determine.
#[derive(Serialize, Deserialize)]
struct SavedCalibrator {
    level: f64,
    method: Calibration,
    scale_model: ScaleModel,
    tail_log_likelihoods: LogLikelihoods,
    tracker: QuantileTracker,
    conformal: Option<OnlineConformalState>,
    #[serde(deserialize_with = "uq_core::file::count")]
    calibration_count: u64,
}

impl From<Calibrator> for SavedCalibrator {
    fn from(calibrator: Calibrator) -> Self {
        Self {
            level: calibrator.level,
            method: calibrator.method,
            scale_model: calibrator.scale_model,
            tail_log_likelihoods: calibrator.tail_selector.log_likelihoods,
            tracker: calibrator.tracker,
            conformal: calibrator.conformal.as_ref().map(OnlineConformal::get_state),
            calibration_count: calibrator.calibration_count,
        }
    }
}

impl TryFrom<SavedCalibrator> for Calibrator {
    type Error = Error;

    fn try_from(saved: SavedCalibrator) -> Result<Self> {
        let mut calibrator = Self::new(saved.level, saved.method)?;
        match (&mut calibrator.conformal, saved.conformal) {
            (Some(conformal), Some(state)) => conformal.restore_state(state)?,
            (None, None) => {}
            (None, Some(_)) => return Err(Error::from_argument("conformal", "set", "null")),
            (Some(_), None) => return Err(Error::from_argument("conformal", "null", "a state")),
        }
        calibrator.scale_model = saved.scale_model;
        calibrator.tail_selector.log_likelihoods = saved.tail_log_likelihoods;
        calibrator.tracker = saved.tracker;
        calibrator.calibration_count = saved.calibration_count;
        Ok(calibrator)
    }
}

impl Calibrator {
    pub(crate) fn new(level: f64, method: Calibration) -> Result<Self> {
        let tail_selector = TailSelector::new(level)?;
        let conformal = match method {
            Calibration::Tracking => {
                let threshold = tail_selector.get_reference().half_width;
                Some(OnlineConformal::tracking(level, TRACKING_STEP, threshold)?)
            }
            Calibration::Aci => Some(OnlineConformal::aci(level, ACI_STEP)?),
            Calibration::DtAci => Some(OnlineConformal::dtaci(level)?),
            Calibration::LogTracking | Calibration::None => None,
        };
        Ok(Self {
            level,
            method,
            scale_model: ScaleModel::new(),
            tail_selector,
            tracker: QuantileTracker::default(),
            conformal,
            calibration_count: 0,
        })
    }

    pub(crate) fn validate(&self, settings: &StreamSettings) -> Result<()> {
        if (self.level, self.method) == (settings.level, settings.calibration) {
            return Ok(());
        }
        Err(Error::Conflict {
            name: "calibrator",
            conflicts_with: "settings",
            advice: "they must have the same level and calibration method",
        })
    }

    pub(crate) fn get_calibration_count(&self) -> u64 {
        self.calibration_count
    }

    /// Returns the long-term mean absolute error.
    pub(crate) fn get_mean_error(&self) -> f64 {
        self.scale_model.get_mean_error()
    }

    pub(crate) fn calibrate_prediction(
        &self,
        prediction: &Prediction,
        context: &RowContext,
    ) -> Result<CalibratedForecast> {
        let range_width = context.target_range.get_width();
        let max_sd =
            if range_width > 0.0 { OUTLIER_RANGE_MARGIN * range_width } else { f64::INFINITY };
        let prediction = Prediction::normal(
            context.target_range.clamp_value(prediction.mean(), OUTLIER_RANGE_MARGIN),
            prediction.sd().min(max_sd),
        )?;
        let reference = self.tail_selector.get_reference();
        let selected = self.tail_selector.select_candidate();

        let scale_forecast =
            self.scale_model.forecast_scale(&prediction, context.seasonal_error_ratio);
        let imputation_sd = context.imputation_variance.sqrt();
        let imputation_scale = imputation_sd / reference.tails.sd();
        let score_unit = scale_forecast.scale.min(max_sd).hypot(imputation_scale);
        let imputed_fraction =
            if imputation_scale > 0.0 { (imputation_scale / score_unit).powi(2) } else { 0.0 };

        let threshold = self.conformal.as_ref().map(OnlineConformal::threshold);
        let is_unbounded = threshold == Some(f64::INFINITY);
        let scale_factor = match threshold {
            _ if is_unbounded => UNBOUNDED_SCALE_FACTOR,
            Some(threshold) => (threshold / reference.half_width).max(MIN_SCALE_FACTOR),
            None => self.tracker.get_scale_factor(imputed_fraction),
        };
        let baseline_scale = score_unit * scale_factor * reference.half_width / selected.half_width;
        let scale = baseline_scale + PENDING_RESIDUAL_WEIGHT * context.pending_residual.abs();

        Ok(CalibratedForecast {
            mean: prediction.mean() + context.offset,
            scale,
            tails: selected.tails,
            half_width: if is_unbounded { f64::INFINITY } else { scale * selected.half_width },
            baseline_sd: baseline_scale * selected.tails.sd(),
            model_moments: [prediction.mean(), prediction.sd()],
            scale_forecast,
            imputation_sd,
            imputed_fraction,
            score_unit,
            conformal_threshold: threshold.unwrap_or(0.0),
            calibration_count: self.calibration_count,
        })
    }

    /// Records whether the interval of `forecast` covered `target`. Rejected targets count too.
    pub(crate) fn record_coverage(
        &mut self,
        forecast: &CalibratedForecast,
        target: f64,
    ) -> Result<()> {
        let error = (target - forecast.mean).abs();
        if let Some(conformal) = &mut self.conformal {
            let score = error / forecast.score_unit;
            // A miss must remain a miss after its score is capped.
            let is_miss = score > forecast.conformal_threshold;
            let threshold = if is_miss { f64::NEG_INFINITY } else { forecast.conformal_threshold };
            conformal.observe_late(score.min(MAX_CONFORMAL_SCORE), threshold)?;
        }
        let interval = forecast.get_interval();
        let delay = self.calibration_count.saturating_sub(forecast.calibration_count);
        self.calibration_count += 1;
        let is_miss = !interval.contains(target);
        self.tracker.record_outcome(is_miss, self.level, forecast.imputed_fraction, delay);
        self.tail_selector.learn_error(2.0 * error / interval.width());
        Ok(())
    }

    /// Learns the error scale from an accepted `target`. Returns the model's part of the error,
    /// relative to the mean error.
    pub(crate) fn learn_error(&mut self, forecast: &CalibratedForecast, target: f64) -> f64 {
        let model_fraction = (1.0 - forecast.imputed_fraction).max(0.0);
        let model_error = (target - forecast.mean).abs() * model_fraction.sqrt();
        let relative_error = model_error / self.get_mean_error().max(f64::MIN_POSITIVE);
        self.scale_model.learn_error(forecast.model_moments, &forecast.scale_forecast, model_error);
        relative_error.min(MAX_RELATIVE_ERROR)
    }

    /// Records a row whose target is missing or rejected.
    pub(crate) fn record_missing_target(&mut self, model_mean: f64) {
        self.scale_model.record_missing_target(model_mean);
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn calibrate_standard_normal(
        calibrator: &Calibrator,
        context: RowContext,
    ) -> CalibratedForecast {
        let context = RowContext { seasonal_error_ratio: 1.0, ..context };
        calibrator.calibrate_prediction(&Prediction::normal(0.0, 1.0).unwrap(), &context).unwrap()
    }

    #[test]
    fn every_method_reaches_its_level_and_survives_saving() {
        use Calibration::{Aci, DtAci, LogTracking, Tracking};
        for method in [LogTracking, Tracking, Aci, DtAci] {
            let mut rng = ChaCha8Rng::seed_from_u64(1);
            let mut calibrator = Calibrator::new(0.9, method).unwrap();
            let mut covered_count = 0;
            for _ in 0..5000 {
                let forecast = calibrate_standard_normal(&calibrator, RowContext::default());
                let target = rng.random_range(-30.0..30.0);
                covered_count += i32::from(forecast.get_interval().contains(target));
                calibrator.record_coverage(&forecast, target).unwrap();
                calibrator.learn_error(&forecast, target);
            }
            assert!((covered_count - 4500).abs() < 75, "{method:?}: {covered_count}");
            let restored = Calibrator::try_from(SavedCalibrator::from(calibrator.clone())).unwrap();
            assert_eq!(format!("{restored:?}"), format!("{calibrator:?}"));
        }
    }

    #[test]
    fn context_shifts_the_mean_and_widens_the_interval() {
        let calibrator = Calibrator::new(0.95, Calibration::LogTracking).unwrap();
        // The reference Student-t has variance 1.5 at scale 1.
        let context = RowContext { offset: 7.0, imputation_variance: 4.5, ..RowContext::default() };
        let forecast = calibrate_standard_normal(&calibrator, context);
        assert_eq!(forecast.mean, 7.0);
        assert!((forecast.scale - 2.0).abs() < 1e-12);
        assert!((forecast.imputed_fraction - 0.75).abs() < 1e-12);

        let widened = calibrate_standard_normal(
            &calibrator,
            RowContext { pending_residual: -10.0, ..context },
        );
        assert!(widened.get_interval().contains(-3.0) && !forecast.get_interval().contains(-3.0));
        assert_eq!(widened.baseline_sd, forecast.baseline_sd);
    }
}
