//! A stream that starts from a fitted model.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uq_core::file::Value;
use uq_core::{Model, OnlineModel, PendingUpdate, Prediction, Result, check};

use crate::migration::migrate_corrected;
use crate::residual::ResidualCombiner;
use crate::settings::StreamSettings;
use crate::stream::Stream;
use crate::stream_model::{ModelRole, StreamModel};

/// A fitted model, which is never changed, and an online model of its residuals.
///
/// The correction applies to the mean, the log rate or the log odds. Its weight, from 0 to 1, is
/// fitted to the last few hundred rows, so the first forecasts are the fitted model's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[doc(alias = "residual model")]
pub struct Corrected<B, M> {
    fitted: Arc<B>,
    /// A Gaussian model of the stream's features, and of one more derived from the fitted forecast.
    correction: M,
    combiner: ResidualCombiner,
}

impl<B: Model, M: OnlineModel> Corrected<B, M> {
    /// Creates a stream that starts from `fitted`. `correction` creates a Gaussian online model
    /// with the number of inputs that it is given.
    ///
    /// # Errors
    /// If a setting is out of range, or those of `correction`.
    pub fn stream(
        fitted: B,
        settings: StreamSettings,
        correction: impl FnOnce(usize) -> Result<M>,
    ) -> Result<Stream<Self>>
    where
        Self: Clone,
    {
        let model = Self {
            correction: correction(settings.model_inputs(fitted.inputs())? + 1)?,
            fitted: Arc::new(fitted),
            combiner: ResidualCombiner::new(settings.family, settings.lags > 0),
        };
        Stream::new(model, StreamSettings { is_fitted: true, ..settings })
    }

    /// The fitted model.
    pub fn fitted(&self) -> &B {
        &self.fitted
    }

    /// The model of its residuals.
    pub fn correction(&self) -> &M {
        &self.correction
    }

    /// The current weight of the correction, from 0 to 1.
    pub fn weight(&self) -> f64 {
        self.combiner.get_weight()
    }
}

impl<B: Model, M: OnlineModel> OnlineModel for Corrected<B, M> {
    fn inputs(&self) -> usize {
        self.correction.inputs().saturating_sub(1)
    }

    fn most_bytes(&self) -> u64 {
        self.correction.most_bytes()
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        self.combiner.forecast_row(&*self.fitted, &self.correction, x, elapsed)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        self.combiner.prepare_update(&*self.fitted, &mut self.correction, x, elapsed)
    }
}

/// The `Deserialize` implementation of `B` must validate it.
impl<B, M> StreamModel for Corrected<B, M>
where
    B: Model + Clone + Serialize + DeserializeOwned,
    M: StreamModel,
{
    const FILE_KIND: &str = "corrected-stream";

    type Builder = ();

    fn validate(&self) -> Result<()> {
        self.correction.validate()?;
        let required_count = self.fitted.inputs() + usize::from(self.combiner.has_lags);
        check::index(required_count, self.correction.inputs())
    }

    fn migrate_v1_to_v2(model: &mut Value, role: ModelRole) {
        migrate_corrected(model, M::migrate_v1_to_v2, role);
    }
}
