//! A fitted model as the base of a corrected stream.

use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uq_core::file::Value;
use uq_core::{Model, ModelFile, Persist, Prediction, Result};

use super::migration::migrate_bare_model;
use crate::model::{AnyModel, Estimator};

/// The initial probability of a class that the fitted model does not have.
const UNSEEN_CLASS_PROBABILITY: f64 = 0.01;

/// A fitted model, or the probability of one of its classes.
///
/// The former serialises as the model's file, exactly as the model's own type does, so the command and a
/// program that names that type open each other's states.
#[derive(Clone)]
pub(crate) struct BaseModel {
    model: Arc<AnyModel>,
    /// The model in the current format, encoded once for all saves.
    file: Arc<ModelFile>,
    class_index: Option<usize>,
}

/// The serde form of a [`BaseModel`] with a class.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ClassProbability {
    model: Arc<ModelFile>,
    class_index: usize,
}

impl BaseModel {
    pub(super) fn new(model: AnyModel) -> Result<Self> {
        let file = Arc::new(ModelFile::from_bytes(model.to_bytes()?));
        Ok(Self { model: Arc::new(model), file, class_index: None })
    }

    pub(super) fn get_model(&self) -> &AnyModel {
        &self.model
    }

    pub(super) fn select_class(&self, class_index: usize) -> Self {
        Self { class_index: Some(class_index), ..self.clone() }
    }

    /// The probability of the second of two classes, which a binomial regressor predicts by itself.
    pub(super) fn select_positive_class(&self) -> Self {
        match self.model.as_estimator() {
            Estimator::Regressor(_) => self.clone(),
            Estimator::Classifier(_) => self.select_class(1),
        }
    }

    fn decode_value(value: &Value) -> Result<Self, Box<dyn std::error::Error>> {
        if let Ok(ClassProbability { model, class_index }) = value.deserialized() {
            return Ok(Self::new(AnyModel::from_file(&model)?)?.select_class(class_index));
        }
        let model = match value {
            Value::Bytes(bytes) => AnyModel::from_bytes(bytes)?,
            _ => migrate_bare_model(value).ok_or(
                "its fitted model has a type that only the program that saved it can open",
            )?,
        };
        Ok(Self::new(model)?)
    }
}

impl Model for BaseModel {
    fn inputs(&self) -> usize {
        self.model.as_estimator().count_features()
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        let probabilities = match self.model.as_estimator() {
            Estimator::Regressor(model) if self.class_index.is_none() => {
                return model.predict_one(x);
            }
            Estimator::Regressor(model) => {
                let probability = model.predict_one(x)?.mean();
                vec![1.0 - probability, probability]
            }
            Estimator::Classifier(model) => model.predict_one(x)?,
        };
        let probability = self.class_index.and_then(|index| probabilities.get(index).copied());
        Ok(Prediction::binary(probability.unwrap_or(UNSEEN_CLASS_PROBABILITY)))
    }
}

impl Serialize for BaseModel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.class_index {
            Some(class_index) => ClassProbability { model: Arc::clone(&self.file), class_index }
                .serialize(serializer),
            None => self.file.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for BaseModel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::decode_value(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
