//! The interface of every fitted model, and the list of those models.

use std::ops::Deref;

use uq_core::{
    Classifier, ColumnNames, Family, FileProblem, Link, Model, ModelFile, Persist, Rows,
};
use uq_glm::{Glm, GlmClassifier};
use uq_gp::{ExactGp, GpClassifier, Joint, SparseGp, VariationalGp};
use uq_nn::{Network, NetworkClassifier, Weights};
use uq_table::{Error, Message, Result, message};

use crate::predict::prediction::RowPrediction;
use crate::predict::query::QueryBatch;
use crate::stream::config::StreamModelKind;
use crate::summary::SummaryContext;
use crate::training::task::{FitTask, TableRequirements};
use crate::warning::Warning;

macro_rules! define_any_model {
    ($($variant:ident,)+) => {
        /// Any fitted model. It dereferences to its [`FittedModel`] interface.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum AnyModel {
            $(#[doc = concat!("A [`", stringify!($variant), "`].")] $variant(Box<$variant>),)+
        }

        $(impl From<$variant> for AnyModel {
            fn from(model: $variant) -> Self {
                Self::$variant(Box::new(model))
            }
        })+

        impl Deref for AnyModel {
            type Target = dyn FittedModel;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$variant(model) => &**model,)+
                }
            }
        }

        impl Persist for AnyModel {
            fn to_bytes(&self) -> uq_core::Result<Vec<u8>> {
                match self {
                    $(Self::$variant(model) => model.to_bytes(),)+
                }
            }

            fn from_file(file: &ModelFile) -> uq_core::Result<Self> {
                match file.kind()?.as_str() {
                    $($variant::FILE_KIND => $variant::from_file(file).map(Self::from),)+
                    kind => Err(FileProblem::Needs(format!(
                        "a model of kind `{kind}` does not read tables; open it with its own type in \
                         the library, or upgrade uq"
                    )).into()),
                }
            }
        }
    };
}

define_any_model! {
    ExactGp,
    SparseGp,
    GpClassifier,
    VariationalGp,
    Glm,
    GlmClassifier,
    Network,
    NetworkClassifier,
}

/// The configuration of a model that [`Pipeline::fit`](crate::Pipeline::fit) can fit to a table.
pub trait ModelConfig {
    /// How the table must be read for this model.
    fn get_requirements(&self) -> TableRequirements;

    /// Fits the model to the task's rows, and gives it the task's column names.
    ///
    /// # Errors
    /// If a parameter is invalid, or the rows have no estimate.
    fn fit_model(&self, task: FitTask<'_>) -> Result<AnyModel>;
}

/// A model's prediction interface for one row.
#[derive(Clone, Copy)]
pub enum Estimator<'a> {
    /// It predicts a distribution of one number.
    Regressor(&'a dyn Model),
    /// It predicts class probabilities.
    Classifier(&'a dyn Classifier),
}

/// The optional operations that a model has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// [`PredictionKind::Latent`](crate::PredictionKind::Latent).
    pub predicts_latent: bool,
    /// [`PredictionKind::Mean`](crate::PredictionKind::Mean).
    pub predicts_mean: bool,
    /// [`RowPrediction::uncertainty`].
    pub decomposes_variance: bool,
    /// [`FittedModel::predict_joint`].
    pub predicts_joint: bool,
    /// [`FittedModel::fit_like_model`] and [`FittedModel::merge_model`].
    pub is_mergeable: bool,
    /// [`FittedModel::update_model`].
    pub is_updatable: bool,
}

/// What a pipeline needs of a fitted model. The provided methods are for a model that has none of the
/// optional [`Capabilities`].
pub trait FittedModel: Send + Sync {
    /// The model's name in summaries and in the command: `gp`, `sparse-gp`, `glm` and so on.
    fn get_model_name(&self) -> &'static str;

    /// Its prediction interface for one row.
    fn as_estimator(&self) -> Estimator<'_>;

    /// The names that it was saved with.
    fn get_column_names(&self) -> Option<&ColumnNames>;

    /// Its target's family. That of a classifier is binomial.
    fn get_family(&self) -> Family;

    /// A summary for people.
    ///
    /// # Errors
    /// If a statistic cannot be computed.
    fn format_summary(&self, context: SummaryContext<'_>) -> Result<Message>;

    /// The summary as one JSON object.
    ///
    /// # Errors
    /// If a statistic cannot be computed.
    fn format_json(&self, context: SummaryContext<'_>) -> Result<String>;

    /// The optional operations that it has.
    fn get_capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// One prediction for each row of `batch`, or `None` where the model has none.
    ///
    /// # Errors
    /// If the rows have the wrong number of features.
    fn predict_batch(&self, batch: &QueryBatch<'_>) -> Result<Vec<Option<RowPrediction>>> {
        self.as_estimator().predict_batch(batch)
    }

    /// The joint posterior of the latent function at `rows`.
    ///
    /// # Errors
    /// If the model has none, or there are too many rows.
    fn predict_joint(&self, _rows: Rows<'_>) -> Result<Joint> {
        Err(message!("only an exact or a sparse GP of numbers or counts has a joint posterior")
            .into())
    }

    /// Fits other rows with this model's hyperparameters, so that the two can be merged.
    ///
    /// # Errors
    /// If the model cannot be merged, or the fit fails.
    fn fit_like_model(&self, _task: FitTask<'_>) -> Result<AnyModel> {
        Err(create_merge_error())
    }

    /// The model of the rows of both, with the given `names`.
    ///
    /// # Errors
    /// If the model cannot be merged, or `other` was not fitted like it.
    fn merge_model(&self, _other: &AnyModel, _names: ColumnNames) -> Result<AnyModel> {
        Err(create_merge_error())
    }

    /// This model, conditioned on further rows.
    ///
    /// # Errors
    /// If the model cannot be updated, or the update fails.
    fn update_model(&self, _task: FitTask<'_>) -> Result<AnyModel> {
        Err(create_update_error())
    }

    /// The weights of one network of an ensemble.
    ///
    /// # Errors
    /// If the model is not a network, or `member` is out of range.
    fn export_weights(&self, _member: usize) -> Result<Weights> {
        Err(create_weights_error())
    }

    /// What the user should know about its fit.
    fn get_warnings(&self, _context: SummaryContext<'_>) -> Vec<Warning> {
        Vec::new()
    }

    /// Its link function, if that can be chosen.
    fn get_link(&self) -> Option<Link> {
        None
    }

    /// Its number of inducing variables, if it has any.
    fn count_inducing_points(&self) -> Option<usize> {
        None
    }

    /// The kind of stream model that corresponds to it, if any.
    fn get_stream_kind(&self) -> Option<StreamModelKind> {
        None
    }
}

impl Estimator<'_> {
    /// The number of features in a row.
    pub fn count_features(self) -> usize {
        match self {
            Self::Regressor(model) => model.inputs(),
            Self::Classifier(model) => model.inputs(),
        }
    }

    /// The number of classes of a classifier.
    pub fn count_classes(self) -> Option<usize> {
        match self {
            Self::Regressor(_) => None,
            Self::Classifier(model) => Some(model.classes()),
        }
    }

    /// Predicts an observation for each row.
    pub(crate) fn predict_batch(
        self,
        batch: &QueryBatch<'_>,
    ) -> Result<Vec<Option<RowPrediction>>> {
        match self {
            Self::Regressor(model) => batch.compute_intervals(model.predict(batch.get_rows()?)?),
            Self::Classifier(model) => {
                let probabilities = model.predict(batch.get_rows()?)?.into_iter();
                Ok(probabilities.map(RowPrediction::from_probabilities).map(Some).collect())
            }
        }
    }
}

pub(crate) fn create_merge_error() -> Error {
    message!("only a GLM or a sparse GP can be merged; fit with ", [model = "glm"], " or sparse-gp")
        .into()
}

pub(crate) fn create_weights_error() -> Error {
    message!("only a network has weights; fit one with ", [model = "nn"]).into()
}

pub(crate) fn create_update_error() -> Error {
    message!("only a variational GP can be updated; fit with ", [model = "variational-gp"]).into()
}

/// The error of a merge whose second model differs from the first in `property`.
pub(crate) fn create_mismatch_error(property: &'static str) -> Error {
    uq_core::Error::Mismatch { model: 1, what: property }.into()
}

/// Adds advice to the error of a file that cannot be opened.
pub(crate) fn add_open_context(error: uq_core::Error) -> Error {
    match error {
        uq_core::Error::Io { path, cause } => Error::from(cause)
            .with_context("cannot open it; check the path")
            .with_source_name(path.display()),
        error => error.into(),
    }
}

pub(crate) fn create_kind_mismatch_error() -> Error {
    create_mismatch_error("kind of model")
}
