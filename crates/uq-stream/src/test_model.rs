//! A minimal model for the unit tests.

use uq_core::{Observation, OnlineModel, PendingUpdate, Prediction, Result};

use crate::settings::StreamSettings;

/// Forecasts N(sum of the features, 1), and records what it is given.
#[derive(Clone, Debug)]
pub(crate) struct SumModel {
    feature_count: usize,
    pub(crate) observations: Vec<Observation>,
    pub(crate) total_elapsed: f64,
}

impl SumModel {
    pub(crate) fn new(feature_count: usize) -> Self {
        Self { feature_count, observations: Vec::new(), total_elapsed: 0.0 }
    }
}

impl OnlineModel for SumModel {
    fn inputs(&self) -> usize {
        self.feature_count
    }

    fn forecast(&self, x: &[f64], _: f64) -> Result<Prediction> {
        Prediction::normal(x.iter().sum(), 1.0)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        Ok(PendingUpdate::new(self.forecast(x, elapsed)?, move |observation| {
            self.total_elapsed += elapsed;
            self.observations.extend(observation);
            Ok(())
        }))
    }
}

/// Returns the default settings, with `lag_count` lags and no seasonal feature.
pub(crate) fn create_settings(lag_count: usize) -> StreamSettings {
    StreamSettings { lags: lag_count, seasonal: false, ..StreamSettings::default() }
}
