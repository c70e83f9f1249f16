//! The streaming GP as an online model of any stream family.

use serde::{Deserialize, Serialize};
use uq_core::file::Value;
use uq_core::{Family, Model, OnlineModel, PendingUpdate, Prediction, Result};
use uq_stream::{Corrected, ModelRole, Stream, StreamModel};

use super::builder::StreamingGpBuilder;
use super::compressed::CompressedGp;
use super::tuned::TunedGp;
use crate::migration::migrate_online_gp;

/// A Gaussian process that learns an endless stream in fixed memory, with no tuning, and gives each
/// forecast a calibrated interval. `StreamingGp::builder()` gives a [`StreamingGpBuilder`].
///
/// Tuning runs on rayon's pool when that has more than one thread. The results are the same bits
/// either way.
pub type StreamingGp = Stream<OnlineGp>;

/// The model inside a [`StreamingGp`]. For counts and classes, the GP is of the log rate or the log
/// odds, and each row adds Laplace's approximation of its likelihood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnlineGp {
    settings: StreamingGpBuilder,
    family: Family,
    tuned: TunedGp,
}

impl StreamingGpBuilder {
    /// Builds an untrained model for rows of `inputs` values. With no inputs, it forecasts from
    /// lagged targets alone.
    ///
    /// # Errors
    /// If a setting is out of range, there are over [`MAX_INPUTS`](crate::MAX_INPUTS) inputs, or the
    /// number of lengths or names differs from `inputs`.
    pub fn build(self, inputs: usize) -> Result<StreamingGp> {
        let feature_count = self.stream.model_inputs(inputs)?;
        let stream_settings = self.stream.clone();
        let family = stream_settings.family;
        let tuned = self.build_tuned_gp(family, inputs, feature_count, feature_count - inputs)?;
        Stream::new(OnlineGp { settings: self, family, tuned }, stream_settings)
    }

    /// Builds a stream that starts from a `fitted` model of any kind, and whose GP learns that
    /// model's residuals. The stream's family must be the model's.
    ///
    /// # Errors
    /// As [`build`](Self::build).
    pub fn build_from<B: Model + Clone>(self, fitted: B) -> Result<Stream<Corrected<B, OnlineGp>>> {
        let input_count = fitted.inputs();
        Corrected::stream(fitted, self.stream.clone(), |feature_count| {
            let is_binomial = self.stream.family == Family::Binomial;
            let lag_feature_count = if is_binomial { 0 } else { feature_count - input_count };
            let family = Family::Gaussian;
            let tuned =
                self.build_tuned_gp(family, input_count, feature_count, lag_feature_count)?;
            Ok(OnlineGp { settings: self, family, tuned })
        })
    }
}

impl OnlineGp {
    /// The settings that it was built with.
    pub fn settings(&self) -> &StreamingGpBuilder {
        &self.settings
    }

    /// The GP inside, with its current hyperparameters and dictionary. Its inputs are the caller's,
    /// then the last target, the changes between past targets, and the change that the cycle suggests.
    pub fn compressed(&self) -> &CompressedGp {
        &self.tuned.gp
    }
}

impl OnlineModel for OnlineGp {
    fn inputs(&self) -> usize {
        self.tuned.gp.inputs()
    }

    /// Three triangles of doubles.
    fn most_bytes(&self) -> u64 {
        12 * ((self.tuned.gp.budget() + self.inputs()) as u64).pow(2)
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        self.family.from_latent(&self.tuned.gp.forecast(x, elapsed)?)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        let (latent, query) = self.tuned.gp.prepare_forecast(x, elapsed)?;
        let x = x.to_vec();
        Ok(PendingUpdate::new(self.family.from_latent(&latent)?, move |observation| {
            let observation =
                observation.map(|observation| self.family.to_latent(&latent, observation));
            self.tuned.apply_update(&x, elapsed, &latent, query, observation)
        }))
    }
}

impl StreamModel for OnlineGp {
    const FILE_KIND: &str = "streaming-gp";

    type Builder = StreamingGpBuilder;

    fn validate(&self) -> Result<()> {
        self.tuned.validate()
    }

    fn migrate_v1_to_v2(model: &mut Value, _: ModelRole) {
        migrate_online_gp(model);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_number_of_lengths_names_the_parameter() {
        let error = StreamingGp::builder().lengths(&[1.0; 3]).build(2).unwrap_err();
        assert_eq!(error.get_parameter_name(), Some("lengths"));
    }
}
