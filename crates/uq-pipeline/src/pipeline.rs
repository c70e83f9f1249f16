//! A model together with its schema.

use std::path::Path;

use uq_calibrate::{Conformal, ConformalModel};
use uq_core::{FileProblem, ModelFile, Persist};
use uq_nn::Weights;
use uq_table::{Message, Result, Schema, message};

use crate::model::{AnyModel, Capabilities, add_open_context, create_weights_error};
use crate::model_columns::ModelColumns;
use crate::predict::prediction::{PredictionKind, RowPrediction};
use crate::predict::query::{Query, QueryBatch};
use crate::stream::any_stream::AnyStream;
use crate::stream::registry::open_stream;
use crate::summary::{format_number, parse_json};
use crate::warning::Warning;

/// A fitted model or a stream's state, with the schema that turns raw values into its inputs. It
/// opens every such file that the command or a model crate writes.
///
/// A model that was saved without column names has the numeric columns `x1`, `x2`, … and `y`.
pub struct Pipeline {
    pub(crate) predictor: Predictor,
    pub(crate) columns: ModelColumns,
    /// The nonconformity scores of held-out rows.
    pub(crate) conformal: Option<Conformal>,
}

pub(crate) enum Predictor {
    Fitted(AnyModel),
    Stream(Box<dyn AnyStream>),
}

/// What to predict.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PredictOptions {
    /// The quantity.
    pub kind: PredictionKind,
    /// The nominal coverage of intervals and class sets. By default it is the model's.
    pub level: Option<f64>,
}

impl Pipeline {
    /// Wraps a model, with the schema in its column names.
    ///
    /// # Errors
    /// If that schema is malformed.
    pub fn from_model(model: impl Into<AnyModel>) -> Result<Self> {
        Self::new(Predictor::Fitted(model.into()), None)
    }

    fn new(predictor: Predictor, conformal: Option<Conformal>) -> Result<Self> {
        let columns = match &predictor {
            Predictor::Fitted(model) => ModelColumns::from_model(model)?,
            Predictor::Stream(stream) => stream.get_columns()?,
        };
        Ok(Self { predictor, columns, conformal })
    }

    /// Reads a saved model or stream state.
    ///
    /// # Errors
    /// If the file cannot be read, is corrupt, or holds something else, such as an optimiser.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = ModelFile::open(path).map_err(add_open_context)?;
        // The error may come from an embedded file, which has no path.
        Ok(Self::from_file(&file).map_err(|error| match error {
            uq_core::Error::File { problem, .. } => {
                uq_core::Error::File { path: path.into(), problem }
            }
            error => error,
        })?)
    }

    /// Writes the model atomically: a failure leaves any previous file as it was.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(ModelFile::from_bytes(self.to_bytes()?).save(path)?)
    }

    /// The columns that it reads.
    pub fn get_schema(&self) -> &Schema {
        &self.columns.schema
    }

    /// The fitted model, unless this is a stream's state.
    pub fn get_model(&self) -> Option<&AnyModel> {
        match &self.predictor {
            Predictor::Fitted(model) => Some(model),
            Predictor::Stream(_) => None,
        }
    }

    /// The nonconformity scores that calibrate its intervals, if rows were held out.
    pub fn get_conformal(&self) -> Option<&Conformal> {
        self.conformal.as_ref()
    }

    /// The optional operations that its model has.
    pub fn get_capabilities(&self) -> Capabilities {
        self.get_model().map(|model| model.get_capabilities()).unwrap_or_default()
    }

    /// The default nominal coverage of its intervals.
    pub fn get_level(&self) -> f64 {
        self.columns.get_context().level
    }

    /// What the user should know about the model's fit.
    pub fn get_warnings(&self) -> Vec<Warning> {
        self.get_model()
            .map(|model| model.get_warnings(self.columns.get_context()))
            .unwrap_or_default()
    }

    /// The weights of one network of an ensemble, counting from 0.
    ///
    /// # Errors
    /// If the model is not a network, or `member` is out of range.
    pub fn export_weights(&self, member: usize) -> Result<Weights> {
        self.get_model().ok_or_else(create_weights_error)?.export_weights(member)
    }

    /// Checks that the model predicts quantities of this `kind`.
    pub(crate) fn check_kind(&self, kind: PredictionKind) -> Result<()> {
        let capabilities = self.get_capabilities();
        match kind {
            PredictionKind::Mean if !capabilities.predicts_mean => {
                Err(message!([mean], " needs a GLM of one target; leave it out").into())
            }
            PredictionKind::Latent if !capabilities.predicts_latent => {
                Err(message!([latent], " needs a fitted model of numbers or counts; leave it out")
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// One prediction for each of the encoded `queries`. A fitted model has none for a row with a missing
    /// input; a stream imputes it.
    ///
    /// # Errors
    /// If the model does not predict this kind of quantity, or a row has the wrong number of features.
    pub fn predict_queries(
        &self,
        queries: &[Query],
        options: PredictOptions,
    ) -> Result<Vec<Option<RowPrediction>>> {
        self.check_kind(options.kind)?;
        let level = options.level.unwrap_or(self.get_level());
        let mut predictions: Vec<Option<RowPrediction>> = match &self.predictor {
            _ if queries.is_empty() => Vec::new(),
            Predictor::Stream(stream) => (queries.iter())
                .map(|query| stream.predict_query(query, level).map(Some))
                .collect::<Result<_>>()?,
            Predictor::Fitted(model) => {
                let batch = QueryBatch::new(queries, &self.columns.schema, options.kind, level);
                let mut predictions = model.predict_batch(&batch)?.into_iter();
                (queries.iter())
                    .map(|query| if query.is_complete() { predictions.next()? } else { None })
                    .collect()
            }
        };
        if let (Some(conformal), PredictionKind::Observation) = (&self.conformal, options.kind) {
            for prediction in predictions.iter_mut().flatten() {
                prediction.apply_conformal(conformal, level)?;
            }
        }
        Ok(predictions)
    }

    /// A summary for people: coefficients, hyperparameters or layers.
    ///
    /// # Errors
    /// If a statistic cannot be computed.
    pub fn format_summary(&self) -> Result<Message> {
        let context = self.columns.get_context();
        let mut text = match &self.predictor {
            Predictor::Fitted(model) => model.format_summary(context)?,
            Predictor::Stream(stream) => {
                stream.get_learner().format_summary(&stream.get_context(context))?
            }
        };
        if let Some(conformal) = &self.conformal {
            let (score, row_count, level) = (conformal.score(), conformal.rows(), context.level);
            let threshold = format_number(conformal.threshold(level)?);
            text.append(message!(
                "\n\nConformal: {score} scores of {row_count} held-out rows; ",
                "the threshold at {level} is {threshold}"
            ));
        }
        Ok(text)
    }

    /// The summary as one JSON object.
    ///
    /// # Errors
    /// If a statistic cannot be computed.
    pub fn format_json(&self) -> Result<String> {
        let context = self.columns.get_context();
        let text = match &self.predictor {
            Predictor::Fitted(model) => model.format_json(context)?,
            Predictor::Stream(stream) => {
                stream.get_learner().format_json(&stream.get_context(context))?
            }
        };
        let Some(conformal) = &self.conformal else { return Ok(text) };
        let mut object = parse_json(&text)?;
        object["conformal"] = serde_json::json!({
            "score": conformal.score().to_string(),
            "rows": conformal.rows(),
            "level": context.level,
            "threshold": conformal.threshold(context.level)?,
        });
        Ok(object.to_string())
    }
}

impl Persist for Pipeline {
    fn to_bytes(&self) -> uq_core::Result<Vec<u8>> {
        let bytes = match &self.predictor {
            Predictor::Fitted(model) => model.to_bytes()?,
            Predictor::Stream(stream) => stream.encode_state()?,
        };
        match self.conformal.clone() {
            Some(conformal) => {
                ConformalModel { model: ModelFile::from_bytes(bytes), conformal }.to_bytes()
            }
            None => Ok(bytes),
        }
    }

    fn from_file(file: &ModelFile) -> uq_core::Result<Self> {
        let calibrated = (file.kind()? == ConformalModel::FILE_KIND)
            .then(|| ConformalModel::from_file(file))
            .transpose()?;
        let model_file = calibrated.as_ref().map_or(file, |calibrated| &calibrated.model);
        let predictor = match open_stream(model_file)? {
            Some(stream) => Predictor::Stream(stream),
            None => Predictor::Fitted(AnyModel::from_file(model_file)?),
        };
        Self::new(predictor, calibrated.map(|calibrated| calibrated.conformal))
            .map_err(|error| FileProblem::Needs(error.to_string()).into())
    }
}
