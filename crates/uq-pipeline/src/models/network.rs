//! Neural networks, for numbers, counts and classes.

use std::path::PathBuf;

use uq_core::{Classifier, ColumnNames, Family};
use uq_nn::{
    Activation, Layer, Method, Network, NetworkBuilder, NetworkClassifier, Shape, Weights,
};
use uq_table::{Error, Message, Result, message};

use super::builder::SetOptional;
use super::network_summary;
use super::optimiser::OptimiserKind;
use crate::family::TargetFamily;
use crate::model::{AnyModel, Capabilities, Estimator, FittedModel, ModelConfig, add_open_context};
use crate::predict::prediction::{PredictionKind, RowPrediction};
use crate::predict::query::QueryBatch;
use crate::stream::config::StreamModelKind;
use crate::summary::SummaryContext;
use crate::training::task::{FitTask, TableRequirements};
use crate::warning::Warning;

/// A [`Network`] for numbers or counts, or a [`NetworkClassifier`] for classes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetworkConfig {
    /// The target's distribution: Gaussian, Poisson, binomial or multinomial.
    pub family: TargetFamily,
    /// The hidden layers.
    pub layers: Option<Vec<Layer>>,
    /// The activation of the default layers.
    pub activation: Option<Activation>,
    /// The arrangement of the inputs as channels, steps or pixels.
    pub shape: Option<Shape>,
    /// The posterior approximation.
    pub method: Option<Method>,
    /// The prior standard deviation of the last layer's weights, for [`Method::Laplace`].
    pub prior_sd: Option<f64>,
    /// The noise standard deviation, for [`Method::Laplace`].
    pub noise_sd: Option<f64>,
    /// A safetensors file of trained weights, which replace training.
    pub import: Option<PathBuf>,
    /// The maximum number of epochs.
    pub epochs: Option<usize>,
    /// The batch size.
    pub batch: Option<usize>,
    /// The peak learning rate.
    pub step: Option<f64>,
    /// The default optimiser's weight decay.
    pub weight_decay: Option<f64>,
    /// The validation fraction, for early stopping and calibration.
    pub held_out: Option<f64>,
    /// The optimiser, in place of AdamW with a one-cycle schedule.
    pub optimiser: Option<OptimiserKind>,
}

impl ModelConfig for NetworkConfig {
    fn get_requirements(&self) -> TableRequirements {
        TableRequirements { family: self.family, supports_wide_rows: true, ..Default::default() }
    }

    fn fit_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        let FitTask { data, names, seed, observer, .. } = task;
        let batch = data.collect_rows()?;
        let (rows, targets) = (batch.get_rows()?, batch.get_targets());
        let weights =
            self.import.as_ref().map(Weights::load).transpose().map_err(add_open_context)?;
        let builder = Network::builder()
            .names(names)
            .seed(seed)
            .family(self.family.to_family())
            .set_optional(self.layers.clone(), NetworkBuilder::layers)
            .set_optional(self.activation, NetworkBuilder::activation)
            .set_optional(self.shape, NetworkBuilder::shape)
            .set_optional(self.method, NetworkBuilder::method)
            .set_optional(self.prior_sd, NetworkBuilder::prior_sd)
            .set_optional(self.noise_sd, NetworkBuilder::noise_sd)
            .set_optional(weights, NetworkBuilder::weights)
            .set_optional(self.epochs, NetworkBuilder::epochs)
            .set_optional(self.batch, NetworkBuilder::batch)
            .set_optional(self.step, NetworkBuilder::step)
            .set_optional(self.weight_decay, NetworkBuilder::weight_decay)
            .set_optional(self.held_out, NetworkBuilder::held_out)
            .set_optional(self.optimiser.map(OptimiserKind::to_builder), NetworkBuilder::optimiser);
        let progress = |progress: &_| observer.handle_progress(progress);
        let Some(labels) = data.get_schema().get_classes() else {
            let network = builder.fit_with_progress(rows, targets, progress);
            return Ok(network.map_err(add_divergence_advice)?.into());
        };
        let classes: Vec<usize> = targets.iter().map(|&class| class as usize).collect();
        let classifier = builder.fit_classes_with_progress(rows, &classes, progress);
        let classifier = classifier.map_err(add_divergence_advice)?;
        let (output_count, label_count) = (classifier.classes(), labels.len());
        if output_count != label_count {
            return Err(message!(
                "the network has {output_count} classes and the table {label_count}; add rows of each"
            )
            .into());
        }
        Ok(classifier.into())
    }
}

fn add_divergence_advice(error: uq_core::Error) -> Error {
    match error {
        uq_core::Error::Diverged { step } => {
            message!("the training diverged by step {step}; lower ", [step]).into()
        }
        error => error.into(),
    }
}

/// The methods that are the same for both types, which have no common trait.
macro_rules! implement_network_methods {
    () => {
        fn get_model_name(&self) -> &'static str {
            "nn"
        }

        fn get_column_names(&self) -> Option<&ColumnNames> {
            self.names()
        }

        fn format_summary(&self, context: SummaryContext<'_>) -> Result<Message> {
            Ok(network_summary::format_text(&self.describe(), context.schema))
        }

        fn format_json(&self, context: SummaryContext<'_>) -> Result<String> {
            Ok(network_summary::create_json(&self.describe(), context.schema).to_string())
        }

        fn export_weights(&self, member: usize) -> Result<Weights> {
            self.weights(member).map_err(add_member_advice)
        }

        fn get_warnings(&self, _context: SummaryContext<'_>) -> Vec<Warning> {
            network_summary::get_warnings(&self.describe())
        }

        fn get_stream_kind(&self) -> Option<StreamModelKind> {
            Some(StreamModelKind::Network)
        }
    };
}

fn add_member_advice(error: uq_core::Error) -> Error {
    match error {
        uq_core::Error::Index { index, len } => {
            message!("it has no member {index}; give ", [member], " a number below {len}").into()
        }
        error => error.into(),
    }
}

impl FittedModel for Network {
    implement_network_methods!();

    fn as_estimator(&self) -> Estimator<'_> {
        Estimator::Regressor(self)
    }

    fn get_family(&self) -> Family {
        self.family()
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities { predicts_latent: true, decomposes_variance: true, ..Capabilities::default() }
    }

    fn predict_batch(&self, batch: &QueryBatch<'_>) -> Result<Vec<Option<RowPrediction>>> {
        if batch.kind == PredictionKind::Latent {
            return batch.compute_intervals(self.latents(batch.get_rows()?)?);
        }
        (self.predict_with_uncertainty(batch.get_rows()?)?.into_iter())
            .map(|(prediction, uncertainty)| {
                let row = RowPrediction::from_distribution(prediction, batch.level)?;
                Ok(Some(RowPrediction { uncertainty: Some(uncertainty), ..row }))
            })
            .collect()
    }
}

impl FittedModel for NetworkClassifier {
    implement_network_methods!();

    fn as_estimator(&self) -> Estimator<'_> {
        Estimator::Classifier(self)
    }

    fn get_family(&self) -> Family {
        Family::Binomial
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities { decomposes_variance: true, ..Capabilities::default() }
    }

    fn predict_batch(&self, batch: &QueryBatch<'_>) -> Result<Vec<Option<RowPrediction>>> {
        Ok((self.predict_with_uncertainty(batch.get_rows()?)?.into_iter())
            .map(|(probabilities, uncertainty)| {
                let row = RowPrediction::from_probabilities(probabilities);
                Some(RowPrediction { uncertainty: Some(uncertainty), ..row })
            })
            .collect())
    }
}
