//! A model's prediction for one row.

use uq_calibrate::Conformal;
use uq_core::{Interval, Prediction, Result};
use uq_nn::Uncertainty;

/// The quantity to predict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PredictionKind {
    /// A new observation, with a prediction interval.
    #[default]
    Observation,
    /// The noise-free function: for counts the log rate, and for a GLM the linear predictor.
    Latent,
    /// A GLM's fitted mean, with a confidence interval.
    Mean,
}

/// A model's prediction for one row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowPrediction {
    /// The predicted quantity.
    pub estimate: Estimate,
    /// The aleatoric and epistemic variances, if the model separates them.
    pub uncertainty: Option<Uncertainty>,
}

/// A predicted quantity.
#[derive(Clone, Debug, PartialEq)]
pub enum Estimate {
    /// The distribution of a number.
    Distribution {
        /// The distribution.
        prediction: Prediction,
        /// Its central interval, or the conformal interval of a calibrated model.
        interval: Interval,
    },
    /// The distribution of a class.
    Classes {
        /// The probability of each of the [schema's classes](uq_table::Schema::get_classes).
        probabilities: Vec<f64>,
        /// The indices of the classes in the conformal set of a calibrated model.
        set: Option<Vec<usize>>,
    },
    /// A fitted mean.
    Mean {
        /// The point estimate.
        mean: f64,
        /// Its confidence interval.
        interval: Interval,
    },
}

impl From<Estimate> for RowPrediction {
    fn from(estimate: Estimate) -> Self {
        Self { estimate, uncertainty: None }
    }
}

impl RowPrediction {
    pub(crate) fn from_distribution(prediction: Prediction, level: f64) -> Result<Self> {
        Ok(Estimate::Distribution { prediction, interval: prediction.interval(level)? }.into())
    }

    pub(crate) fn from_probabilities(probabilities: Vec<f64>) -> Self {
        Estimate::Classes { probabilities, set: None }.into()
    }

    /// The prediction of two classes, from the probability of the second.
    pub(crate) fn from_binary_probability(probability: f64) -> Self {
        Self::from_probabilities(vec![1.0 - probability, probability])
    }

    /// Replaces the interval by the conformal one, or adds the conformal set.
    pub(crate) fn apply_conformal(&mut self, conformal: &Conformal, level: f64) -> Result<()> {
        match &mut self.estimate {
            Estimate::Distribution { prediction, interval } => {
                *interval = conformal.interval_in_support(prediction, level)?;
            }
            Estimate::Classes { probabilities, set } => {
                *set = Some(conformal.set(probabilities, level)?);
            }
            Estimate::Mean { .. } => {}
        }
        Ok(())
    }
}
