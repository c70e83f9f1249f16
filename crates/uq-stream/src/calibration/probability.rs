//! Online Platt scaling of the forecasts of a binary target.

use serde::{Deserialize, Serialize};
use uq_core::{Family, Interval, Prediction};

use super::class_sets::ClassSetCalibrator;
use crate::forecast::Forecast;
use crate::settings::{Calibration, StreamSettings};

const FEATURE_COUNT: usize = 3;
/// The indices of the log odds, and of the log odds of a row with an imputed input.
const LOG_ODDS: usize = 1;
const IMPUTED_LOG_ODDS: usize = 2;

/// Probabilities are clamped this far from 0 and 1, which keeps the log odds finite.
const MIN_PROBABILITY: f64 = 1e-6;
/// The decay of the information per row: a forgetting timescale of 1,000 rows.
const INFORMATION_RETENTION: f64 = 0.999;
/// The prior precision of each weight: the information of 80 rows at even odds.
const PRIOR_INFORMATION: f64 = 20.0;
/// The damping of the Newton step, because its diagonal Hessian ignores correlated features.
const STEP_DAMPING: f64 = 0.5;

/// Computes logit p = l + w₀ + w₁l + w₂l·\[an input was imputed\], where l is the model's log odds.
///
/// The weights take a diagonal Newton step on the log loss of each row. They can shrink the log
/// odds to 0, but cannot reverse their sign.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ProbabilityCalibrator {
    weights: [f64; FEATURE_COUNT],
    /// The diagonal of the discounted Hessian.
    information: [f64; FEATURE_COUNT],
    set_calibrator: ClassSetCalibrator,
}

fn compute_features(forecast: &Forecast) -> [f64; FEATURE_COUNT] {
    let probability = forecast.mean().clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY);
    let log_odds = (probability / (1.0 - probability)).ln();
    [1.0, log_odds, if forecast.bridged { log_odds } else { 0.0 }]
}

impl ProbabilityCalibrator {
    /// Returns the Bernoulli distribution for `forecast`, and its prediction set as an interval.
    pub(crate) fn calibrate_forecast(
        &self,
        forecast: &Forecast,
        settings: &StreamSettings,
    ) -> (Prediction, Interval) {
        let probability = self.get_probability(forecast, settings);
        let set =
            self.set_calibrator.predict_set(&[1.0 - probability, probability], settings.level);
        let bounds = Interval { lower: set[0] as f64, upper: set[set.len() - 1] as f64 };
        (Prediction::binary(probability), bounds)
    }

    /// Learns the `target` of the uncalibrated `forecast`, for which `bounds` were reported.
    pub(crate) fn learn_target(
        &mut self,
        forecast: &Forecast,
        bounds: Interval,
        target: f64,
        settings: &StreamSettings,
    ) {
        if settings.calibration == Calibration::None || !bounds.width().is_finite() {
            return;
        }
        self.set_calibrator.record_outcome(!bounds.contains(target), settings.level);
        let probability = self.get_probability(forecast, settings);
        let error = target - probability;
        // Using the squared error where it exceeds the Fisher information bounds the step.
        let curvature = (probability * (1.0 - probability)).max(error.powi(2));
        let parameters = self.weights.iter_mut().zip(&mut self.information);
        for ((weight, information), feature) in parameters.zip(compute_features(forecast)) {
            *information = INFORMATION_RETENTION * *information + curvature * feature * feature;
            *weight += STEP_DAMPING * feature * error / (PRIOR_INFORMATION + *information);
        }
        self.weights[LOG_ODDS] = self.weights[LOG_ODDS].max(-1.0);
        self.weights[IMPUTED_LOG_ODDS] =
            self.weights[IMPUTED_LOG_ODDS].clamp(-1.0 - self.weights[LOG_ODDS], 0.0);
    }

    fn get_probability(&self, forecast: &Forecast, settings: &StreamSettings) -> f64 {
        let features = compute_features(forecast);
        let correction = match settings.calibration {
            Calibration::None => 0.0,
            _ => features.iter().zip(self.weights).map(|(feature, weight)| feature * weight).sum(),
        };
        Family::Binomial.link().mean(features[LOG_ODDS] + correction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the calibrated probability of a model that always says 0.99, when 3 of 4 targets are 1.
    fn calibrate_overconfident_model(calibration: Calibration) -> f64 {
        let settings = StreamSettings { calibration, ..StreamSettings::default() };
        let forecast = Forecast::new_unbounded(Prediction::binary(0.99), false, settings.level);
        let mut calibrator = ProbabilityCalibrator::default();
        for target in [1.0, 1.0, 0.0, 1.0].repeat(3000) {
            let (_, bounds) = calibrator.calibrate_forecast(&forecast, &settings);
            calibrator.learn_target(&forecast, bounds, target, &settings);
        }
        calibrator.calibrate_forecast(&forecast, &settings).0.mean()
    }

    #[test]
    fn probability_converges_to_the_observed_frequency_unless_calibration_is_off() {
        assert!((calibrate_overconfident_model(Calibration::LogTracking) - 0.75).abs() < 0.01);
        assert!((calibrate_overconfident_model(Calibration::None) - 0.99).abs() < 1e-12);
    }
}
