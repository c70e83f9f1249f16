//! A log-linear forecast of the scale of the next error.

use std::array::from_fn;

use serde::{Deserialize, Serialize};
use uq_core::{Moments, Prediction};

use super::ewma::MultiScaleEwma;

const FEATURE_COUNT: usize = 9;
type Vector = [f64; FEATURE_COUNT];

/// The degrees of freedom of the Student-t whose scale is forecast: moderately heavy tails.
pub(super) const REFERENCE_DEGREES: f64 = 6.0;
/// That distribution's 97.5% quantile.
const REFERENCE_HALF_WIDTH: f64 = 2.45;

/// The prior mean of the weights, in the order of [`ScaleModel::compute_features`]. Recent and
/// seasonal errors predict the next error on most series; the other effects have no usual sign.
const PRIOR_WEIGHTS: Vector = [0.1, 0.0, 0.05, 0.3, 0.1, 0.3, 0.0, 0.0, 0.0];
/// The prior variance of each weight. It is small, because misses are rare and inform slowly.
const PRIOR_VARIANCE: f64 = 0.02;
/// The process noise of each weight per row, so that the weights track a changing stream.
const WEIGHT_DRIFT_VARIANCE: f64 = 3e-6;
/// The exponent of the smooth miss indicator rᵏ/(1 + rᵏ), where r is the error divided by the
/// half-width. Smoothing lets near misses contribute to the gradient.
const MISS_SHARPNESS: i32 = 6;
/// The cap on r, at which the indicator has saturated.
const MAX_MISS_RATIO: f64 = 1e3;
/// The mean of that indicator when the 95% interval is correct.
const EXPECTED_SMOOTH_MISS_RATE: f64 = 0.06;
/// The gradient's scale and the curvature of one row. Their ratio sets the Newton step's length.
const GRADIENT_SCALE: f64 = 0.3;
const ROW_INFORMATION: f64 = 0.7;
/// An error below this fraction of the model's sd does not update the weights. A stuck sensor's
/// zero errors would make them diverge.
const MIN_INFORMATIVE_ERROR_RATIO: f64 = 1e-3;

/// The floors of the scale, relative to the model's sd and to its mean. Even an exact model has
/// rounding error.
const MIN_SD_RATIO: f64 = 1e-4;
const MIN_MEAN_RATIO: f64 = 1e-14;
/// One error-to-sd ratio is capped at this multiple of its medium-term mean, to limit an outlier's
/// effect, and at `MAX_ERROR_RATIO`, to prevent overflow.
const MAX_ERROR_RATIO_GROWTH: f64 = 8.0;
const MAX_ERROR_RATIO: f64 = 1e50;

/// The EWMA timescales in rows. The model's sd changes at each retuning, so its reference is short;
/// the forecast's distribution must span several cycles.
const LOG_SD_TIMESCALE: f64 = 50.0;
const MEAN_TIMESCALE: f64 = 500.0;
const MEAN_CHANGE_TIMESCALE: f64 = 200.0;

/// Bounds on the features, which limit the leverage of one row on the weights.
const MAX_LOG_SD_DEVIATION: f64 = 1.5;
const MAX_LOG_RATIO: f64 = 2.0;
const MAX_MEAN_Z_SCORE: f64 = 3.0;
const MAX_QUADRATIC_TERM: f64 = 3.0;
/// The factors that give the linear and quadratic z-score features about the others' variance.
const LINEAR_TERM_SCALE: f64 = 0.5;
const QUADRATIC_TERM_SCALE: f64 = 0.25;
/// (a, b) in ln(a + b·ratio), which is 0 at a ratio of 1 and finite at 0. A change in the mean is
/// one noisy value, so it is shrunk more.
const ERROR_RATIO_SHRINKAGE: (f64, f64) = (0.1, 0.9);
const MEAN_CHANGE_SHRINKAGE: (f64, f64) = (0.3, 0.7);

/// The bound on |w'f|, which limits the factor to about 55.
const MAX_LOG_FACTOR: f64 = 4.0;
/// The scale is capped at the largest of the model's sd and these multiples of the short-term and
/// long-term errors. Correlated features would otherwise compound.
const MAX_SHORT_ERROR_MULTIPLE: f64 = 1.5;
const MAX_LONG_ERROR_MULTIPLE: f64 = 4.0;
/// The scale is at least this multiple of the recent errors, whatever the weights are.
const MIN_RECENT_ERROR_MULTIPLE: f64 = 0.3;
/// After n errors the scale is inflated by 1 + this/n, for its own estimation error.
const SMALL_SAMPLE_INFLATION: f64 = 2.0;

/// The forecast scale of one error, and what is needed to learn from that error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScaleForecast {
    /// The scale of a Student-t with `REFERENCE_DEGREES`.
    pub(crate) scale: f64,
    /// The same before clamping and inflation.
    pub(crate) unclamped_scale: f64,
    pub(crate) features: Vector,
}

/// Forecasts scale = r·σ·exp(w'f), where σ is the model's sd, r the long-term mean of |error|/σ,
/// and f a vector of features such as the recent errors.
///
/// An online Newton method fits w to the 95% quantile of |error|. Maximum likelihood would fit the
/// many small errors instead, which on a coarsely quantised sensor do not predict the large ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ScaleModel {
    weights: Vector,
    covariance: [Vector; FEATURE_COUNT],
    sample_count: f64,
    absolute_errors: MultiScaleEwma,
    /// |error|/σ.
    error_ratios: MultiScaleEwma,
    log_model_sds: Moments,
    model_means: Moments,
    last_model_mean: f64,
    /// The absolute differences of consecutive model means.
    mean_changes: Moments,
}

impl ScaleModel {
    pub(super) fn new() -> Self {
        Self {
            weights: PRIOR_WEIGHTS,
            covariance: from_fn(|i| from_fn(|j| if i == j { PRIOR_VARIANCE } else { 0.0 })),
            sample_count: 0.0,
            absolute_errors: MultiScaleEwma::default(),
            error_ratios: MultiScaleEwma::default(),
            log_model_sds: Moments::default(),
            model_means: Moments::default(),
            last_model_mean: 0.0,
            mean_changes: Moments::default(),
        }
    }

    /// Returns the long-term mean absolute error.
    pub(super) fn get_mean_error(&self) -> f64 {
        let [.., long_error] = self.absolute_errors.get_means();
        long_error
    }

    /// Forecasts the error scale of the model's `prediction`. `seasonal_error_ratio` is the
    /// relative error that is expected at the row's phase.
    pub(super) fn forecast_scale(
        &self,
        prediction: &Prediction,
        seasonal_error_ratio: f64,
    ) -> ScaleForecast {
        let (mean, sd) = (prediction.mean(), prediction.sd());
        let floor = (MIN_SD_RATIO * sd).max(MIN_MEAN_RATIO * mean.abs());
        if self.sample_count == 0.0 {
            let features = [0.0; FEATURE_COUNT];
            return ScaleForecast { scale: sd.max(floor), unclamped_scale: 1.0, features };
        }
        let (base_scale, features) = self.compute_features(mean, sd, floor, seasonal_error_ratio);
        let log_factor = dot(&self.weights, &features).clamp(-MAX_LOG_FACTOR, MAX_LOG_FACTOR);
        let unclamped_scale = base_scale * log_factor.exp();

        let [short_error, medium_error, long_error] =
            self.absolute_errors.get_means().map(|error| error.max(floor));
        let max_scale = (MAX_SHORT_ERROR_MULTIPLE * short_error)
            .max(MAX_LONG_ERROR_MULTIPLE * long_error)
            .max(sd);
        let min_scale = (MIN_RECENT_ERROR_MULTIPLE * short_error.min(medium_error)).max(floor);
        let inflation = 1.0 + SMALL_SAMPLE_INFLATION / self.sample_count;
        let scale = inflation * unclamped_scale.min(max_scale).max(min_scale);
        ScaleForecast { scale, unclamped_scale, features }
    }

    /// Returns r·σ and f, for a model forecast with this `mean` and `sd`.
    fn compute_features(
        &self,
        mean: f64,
        sd: f64,
        floor: f64,
        seasonal_error_ratio: f64,
    ) -> (f64, Vector) {
        let [short_ratio, medium_ratio, long_ratio] =
            self.error_ratios.get_means().map(|ratio| ratio.max(MIN_SD_RATIO));
        let [_, medium_error, _] = self.absolute_errors.get_means();
        let base_scale = (long_ratio * sd).max(floor);
        let z_score =
            self.model_means.scale().standardise(mean).clamp(-MAX_MEAN_Z_SCORE, MAX_MEAN_Z_SCORE);
        let change_ratio =
            (mean - self.last_model_mean).abs() / self.mean_changes.mean().max(floor);
        let (error_offset, error_weight) = ERROR_RATIO_SHRINKAGE;
        let (change_offset, change_weight) = MEAN_CHANGE_SHRINKAGE;
        let features = [
            1.0,
            // The model's sd against its recent level.
            (sd.ln() - self.log_model_sds.mean())
                .clamp(-MAX_LOG_SD_DEVIATION, MAX_LOG_SD_DEVIATION),
            // Recent errors, relative to the model's sd and in absolute terms.
            (error_offset + error_weight * short_ratio / long_ratio).ln(),
            (medium_ratio / long_ratio).ln(),
            (medium_error.max(floor) / base_scale).ln().clamp(-MAX_LOG_RATIO, MAX_LOG_RATIO),
            // Errors at this seasonal phase.
            (error_offset + error_weight * seasonal_error_ratio).ln(),
            // The forecast's level, its extremeness and its rate of change.
            LINEAR_TERM_SCALE * z_score,
            QUADRATIC_TERM_SCALE * (z_score * z_score - 1.0).min(MAX_QUADRATIC_TERM),
            (change_offset + change_weight * change_ratio).ln().min(MAX_LOG_RATIO),
        ];
        (base_scale, features)
    }

    /// Learns the absolute `error` of a row with this model forecast and scale `forecast`.
    pub(super) fn learn_error(
        &mut self,
        [mean, sd]: [f64; 2],
        forecast: &ScaleForecast,
        error: f64,
    ) {
        if error > MIN_INFORMATIVE_ERROR_RATIO * sd {
            self.update_weights(forecast, error);
        }
        self.sample_count += 1.0;
        self.absolute_errors.push_value(error, self.sample_count);
        let [_, medium_ratio, _] = self.error_ratios.get_means();
        let ratio =
            (error / sd).min(MAX_ERROR_RATIO_GROWTH * medium_ratio.max(1.0)).min(MAX_ERROR_RATIO);
        self.error_ratios.push_value(ratio, self.sample_count);
        self.log_model_sds.push_fading(sd.ln(), LOG_SD_TIMESCALE);
        self.model_means.push_fading(mean, MEAN_TIMESCALE);
        if self.sample_count > 1.0 {
            self.mean_changes
                .push_fading((mean - self.last_model_mean).abs(), MEAN_CHANGE_TIMESCALE);
        }
        self.last_model_mean = mean;
    }

    /// Records a row without an accepted target. The short-term means decay to the long-term ones.
    pub(super) fn record_missing_target(&mut self, model_mean: f64) {
        self.absolute_errors.decay_means();
        self.error_ratios.decay_means();
        self.last_model_mean = model_mean;
    }

    /// Takes one Newton step, with a Sherman–Morrison update of the covariance.
    fn update_weights(&mut self, forecast: &ScaleForecast, error: f64) {
        let half_width = REFERENCE_HALF_WIDTH * forecast.unclamped_scale;
        let miss_odds = (error / half_width).min(MAX_MISS_RATIO).powi(MISS_SHARPNESS);
        let gradient =
            GRADIENT_SCALE * (miss_odds / (1.0 + miss_odds) / EXPECTED_SMOOTH_MISS_RATE - 1.0);
        let gain: Vector = from_fn(|i| dot(&self.covariance[i], &forecast.features));
        let shrinkage = (1.0 + ROW_INFORMATION * dot(&gain, &forecast.features)).recip();
        for (i, row) in self.covariance.iter_mut().enumerate() {
            self.weights[i] += shrinkage * gradient * gain[i];
            for (entry, column_gain) in row.iter_mut().zip(gain) {
                *entry -= ROW_INFORMATION * shrinkage * (gain[i] * column_gain);
            }
            if row[i] < PRIOR_VARIANCE {
                row[i] += WEIGHT_DRIFT_VARIANCE;
            }
        }
    }
}

/// Sums in index order, unlike the SIMD dot product.
fn dot(a: &Vector, b: &Vector) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StudentT;

    use super::*;

    fn forecast_at(model: &ScaleModel, mean: f64) -> ScaleForecast {
        model.forecast_scale(&Prediction::normal(mean, 1.0).unwrap(), 1.0)
    }

    #[test]
    fn scale_is_learnt_as_a_function_of_the_forecast_level() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let noise = StudentT::new(REFERENCE_DEGREES).unwrap();
        let mut model = ScaleModel::new();
        assert_eq!(forecast_at(&model, 0.0).scale, 1.0);
        for _ in 0..20_000 {
            let mean: f64 = rng.random_range(-1.0..1.0);
            let error = 10.0 * mean.exp() * rng.sample(noise).abs();
            model.learn_error([mean, 1.0], &forecast_at(&model, mean), error);
        }
        for mean in [-0.7f64, 0.7] {
            let ratio = forecast_at(&model, mean).scale / (10.0 * mean.exp());
            assert!((0.7..1.4).contains(&ratio), "{ratio} at {mean}");
        }
    }

    #[test]
    fn zero_errors_leave_the_weights_unchanged_and_the_scale_positive() {
        let mut model = ScaleModel::new();
        for _ in 0..1000 {
            model.learn_error([5.0, 1.0], &forecast_at(&model, 5.0), 0.0);
        }
        assert_eq!(model.weights, PRIOR_WEIGHTS);
        assert!(forecast_at(&model, 5.0).scale >= MIN_SD_RATIO);
    }
}
