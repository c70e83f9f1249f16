//! Combination of a fitted model's forecast with an online forecast of its residual.

use serde::{Deserialize, Serialize};
use uq_core::{
    Error, Family, Model, Observation, OnlineModel, PendingUpdate, Prediction, Result, check,
};

/// The decay of the weight's sums per row: a forgetting timescale of 200 rows.
const WEIGHT_RETENTION: f64 = 0.995;
/// The ridge penalty on the weight, which keeps it at 0 until the correction has proved useful.
const WEIGHT_PENALTY: f64 = 3.0;
/// The sd that standardises a row is at least this fraction of its residual and of its correction,
/// so that one row adds at most 25 to a sum.
const MIN_SD_FRACTION: f64 = 0.2;
/// The absolute floor of that sd, which is a divisor.
const MIN_SD: f64 = 1e-100;
/// Probabilities and rates are clamped so that their log odds and logs are finite.
const MIN_PROBABILITY: f64 = 1e-9;
const MIN_RATE: f64 = 1e-20;
const MAX_RATE: f64 = 1e20;
/// The mean of the uninformative forecast for a row that has none. It is valid in every family.
const UNINFORMATIVE_MEAN: f64 = 0.5;

/// Forecasts the latent value as b + w·c, with b the fitted model's mean and c the correction.
///
/// w is the ridge regression of the residuals r on c, clamped to [0, 1]:
/// w = Σ(c·r/σ²)/(Σ(c²/σ²) + `WEIGHT_PENALTY`), with exponentially discounted sums.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ResidualCombiner {
    family: Family,
    /// Whether the previous target follows the fitted model's inputs in the feature vector.
    pub(crate) has_lags: bool,
    cross_product_sum: f64,
    squared_correction_sum: f64,
}

impl ResidualCombiner {
    pub(crate) fn new(family: Family, has_lags: bool) -> Self {
        Self { family, has_lags, cross_product_sum: 0.0, squared_correction_sum: 0.0 }
    }

    pub(crate) fn get_weight(&self) -> f64 {
        (self.cross_product_sum / (self.squared_correction_sum + WEIGHT_PENALTY)).clamp(0.0, 1.0)
    }

    pub(crate) fn forecast_row(
        &self,
        fitted: &dyn Model,
        residual_model: &dyn OnlineModel,
        x: &[f64],
        elapsed: f64,
    ) -> Result<Prediction> {
        let (base, features) = self.predict_base(fitted, residual_model, x)?;
        let correction = residual_model.forecast(&features, elapsed)?;
        self.family.from_latent(&self.apply_correction(&base, &correction)?)
    }

    pub(crate) fn prepare_update<'a>(
        &'a mut self,
        fitted: &dyn Model,
        residual_model: &'a mut dyn OnlineModel,
        x: &[f64],
        elapsed: f64,
    ) -> Result<PendingUpdate<'a>> {
        let (base, features) = self.predict_base(fitted, residual_model, x)?;
        let update = residual_model.prepare_update(&features, elapsed)?;
        let correction = *update.get_forecast();
        let latent = self.apply_correction(&base, &correction)?;
        Ok(PendingUpdate::new(self.family.from_latent(&latent)?, move |observation| {
            let Some(observation) = observation else { return update.learn(None) };
            let Observation { target, extra_variance } =
                self.family.to_latent(&latent, observation);
            // Pass an invalid target on unchanged, so that the residual model rejects it.
            let residual = match check::is_usable(target) {
                true => check::nearest_usable(target - base.mean()),
                false => target,
            };
            update.learn(Some(Observation { target: residual, extra_variance }))?;
            self.update_weight(correction.mean(), residual, latent.variance() + extra_variance);
            Ok(())
        }))
    }

    /// Returns the fitted model's forecast of the latent value, and the residual model's features:
    /// `x` and one more.
    fn predict_base(
        &self,
        fitted: &dyn Model,
        residual_model: &dyn OnlineModel,
        x: &[f64],
    ) -> Result<(Prediction, Vec<f64>)> {
        check::vector("input", x, residual_model.inputs().saturating_sub(1))?;
        let prediction = match fitted.predict_one(&x[..fitted.inputs()]) {
            // One row outside the link's domain must not stop the stream.
            Err(Error::NoMean { .. }) => Prediction::normal(UNINFORMATIVE_MEAN, f64::INFINITY)?,
            result => result?,
        };
        let (mean, sd) = match self.family {
            Family::Gaussian => (prediction.mean(), prediction.sd()),
            Family::Binomial => {
                let probability = prediction.mean().clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY);
                (self.family.link().latent(probability), 0.0)
            }
            _ => {
                // Match the variance of a Poisson-lognormal distribution.
                let rate = prediction.mean().clamp(MIN_RATE, MAX_RATE);
                let overdispersion = (prediction.variance() - rate).max(0.0) / (rate * rate);
                (rate.ln(), overdispersion.ln_1p().sqrt())
            }
        };
        let mean = check::nearest_usable(mean);
        // Add `previous_target - base_mean` as a feature: it equals the residual under a persistence
        // forecast. Without a usable previous target, add the base mean.
        let added_feature = match (self.family, self.has_lags.then(|| x[fitted.inputs()])) {
            (Family::Binomial, _) | (_, None) => mean,
            (Family::Gaussian, Some(previous_target)) => previous_target - mean,
            (_, Some(previous_target)) => previous_target - mean.exp().ln_1p(),
        };
        let features = [x, &[check::nearest_usable(added_feature)]].concat();
        Ok((Prediction::normal(mean, sd.min(check::LARGEST))?, features))
    }

    fn apply_correction(&self, base: &Prediction, correction: &Prediction) -> Result<Prediction> {
        let weight = self.get_weight();
        let sd = (1.0 - weight) * base.sd() + weight * correction.sd().min(check::LARGEST);
        Prediction::normal(base.mean() + weight * correction.mean(), sd)
    }

    fn update_weight(&mut self, correction: f64, residual: f64, variance: f64) {
        let sd =
            variance.sqrt().max(MIN_SD).max(MIN_SD_FRACTION * correction.abs().max(residual.abs()));
        self.cross_product_sum =
            WEIGHT_RETENTION * self.cross_product_sum + (correction / sd) * (residual / sd);
        self.squared_correction_sum =
            WEIGHT_RETENTION * self.squared_correction_sum + (correction / sd).powi(2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weight_is_the_regression_slope_clamped_to_the_unit_interval() {
        for (slope, expected) in [(-1.0, 0.0), (0.5, 0.5), (2.0, 1.0)] {
            let mut combiner = ResidualCombiner::new(Family::Gaussian, false);
            assert_eq!(combiner.get_weight(), 0.0);
            (0..2000).for_each(|_| combiner.update_weight(2.0, 2.0 * slope, 1.0));
            assert!((combiner.get_weight() - expected).abs() < 0.01);
        }
    }

    #[test]
    fn one_extreme_row_changes_the_weight_little() {
        let mut combiner = ResidualCombiner::new(Family::Gaussian, false);
        (0..2000).for_each(|_| combiner.update_weight(2.0, 2.0, 1.0));
        combiner.update_weight(1e9, -1e9, 1.0);
        assert!(combiner.get_weight() > 0.9);
    }
}
