//! Models and kernels that a user of the libraries defines. A migration must not alter their data.

use serde::{Deserialize, Serialize};
use uq_core::{Model, OnlineModel, PendingUpdate, Prediction, Result, check};
use uq_gp::{Kernel, Setting, kernel};
use uq_stream::StreamModel;

/// A fitted model that serialises as `null`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct UnitModel;

impl Model for UnitModel {
    fn inputs(&self) -> usize {
        2
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        Prediction::normal(0.5 + 0.2 * (x[0] + x[1]), 0.5)
    }
}

/// A fitted model whose field names also occur in the libraries' format-1 structs.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LinearModel {
    pub(crate) weights: [f64; 2],
    pub(crate) bytes: Vec<u8>,
    pub(crate) names: Option<String>,
}

impl Model for LinearModel {
    fn inputs(&self) -> usize {
        2
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        Prediction::normal(self.weights[0] * x[0] + self.weights[1] * x[1], 0.5)
    }
}

/// An online model with its own file kind: an exponentially weighted mean of the target.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MovingAverage {
    pub(crate) mean: f64,
}

impl OnlineModel for MovingAverage {
    /// Two columns, three lags and the seasonal feature.
    fn inputs(&self) -> usize {
        6
    }

    fn forecast(&self, _: &[f64], _: f64) -> Result<Prediction> {
        Prediction::normal(self.mean, 1.0)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        Ok(PendingUpdate::new(self.forecast(x, elapsed)?, |observation| {
            if let Some(observation) = observation {
                self.mean += 0.1 * (observation.target - self.mean);
            }
            Ok(())
        }))
    }
}

impl StreamModel for MovingAverage {
    const FILE_KIND: &str = "moving-average";
    type Builder = ();

    fn validate(&self) -> Result<()> {
        check::value("mean", self.mean)
    }
}

/// The Cauchy kernel plus a linear term. A file stores only the name of a custom kernel.
pub(crate) fn build_custom_kernel() -> Kernel {
    let covariance = |x: &[f64], z: &[f64], parameters: &[f64]| {
        let squared_distance: f64 = x.iter().zip(z).map(|(x, z)| (x - z).powi(2)).sum();
        1.0 / (1.0 + squared_distance / parameters[0].powi(2))
    };
    kernel::custom("cauchy", covariance).set("width", Setting::near(1.0)) + kernel::linear()
}
