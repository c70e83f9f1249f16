//! A fitted model with a streaming GP of its residuals.

use serde_json::json;
use uq_core::Family;
use uq_gp::OnlineGp;
use uq_stream::{ClassStream, Corrected, StreamSettings};
use uq_table::{ColumnKind, Error, ErrorKind, Message, Result, Schema, message};

use super::gp::{add_build_advice, create_builder};
use crate::family::TargetFamily;
use crate::model::AnyModel;
use crate::model_columns::ModelColumns;
use crate::stream::any_stream::AnyStream;
use crate::stream::base_model::BaseModel;
use crate::stream::config::{StreamModelConfig, StreamModelKind};
use crate::stream::learner::{Learner, StreamContext};
use crate::summary::{format_number, parse_json};

const MODEL_NAME: &str = "corrected-stream";

pub(in crate::stream) type CorrectedModel = Corrected<BaseModel, OnlineGp>;

/// A stream that starts from `model`. `schema` is the model's, with the stream's time column and format.
pub(in crate::stream) fn create_corrected_stream(
    config: &StreamModelConfig,
    model: AnyModel,
    mut schema: Schema,
    default_level: f64,
) -> Result<Box<dyn AnyStream>> {
    if let Some(role) = schema.auxiliary.keys().find(|role| role.is_required_for_prediction()) {
        return Err(message!(
            "it needs each row's {role}, which a stream does not take; fit it with that as an input"
        )
        .into());
    }
    let model_family = model.get_family();
    if config.model.is_some_and(|kind| Some(kind) != model.get_stream_kind())
        || config.family.is_some_and(|family| family.to_family() != model_family)
    {
        let message = message!(
            [from],
            " takes the kind of model and the family from its file; leave out ",
            [model],
            " and ",
            [family]
        );
        return Err(Error::new(ErrorKind::Configuration, message));
    }

    // A stream is expected to leave the training range, and it keeps its own list of classes.
    let classes = schema.get_classes().map(<[String]>::to_vec);
    schema.clear_ranges();
    schema.target.kind = ColumnKind::Number;
    let mut settings = StreamSettings::default();
    settings.level = default_level;
    settings = config.override_settings(settings).builder;
    settings.family = if model_family.is_count() { model_family } else { Family::Gaussian };
    settings.names = Some(schema.to_column_names());

    let base = BaseModel::new(model)?;
    let create_stream =
        |base| create_builder(config, settings.clone()).build_from(base).map_err(add_build_advice);
    Ok(match classes {
        None => Box::new(create_stream(base)?),
        Some(labels)
            if labels == ["0", "1"] && config.family != Some(TargetFamily::Multinomial) =>
        {
            Box::new(create_stream(base.select_positive_class())?)
        }
        Some(labels) => {
            let mut stream = ClassStream::new(create_stream(base.select_class(labels.len()))?)?;
            for (class_index, label) in labels.iter().enumerate() {
                stream.add_class(label, Some(create_stream(base.select_class(class_index))?))?;
            }
            Box::new(stream)
        }
    })
}

impl Learner for CorrectedModel {
    fn get_kind(&self) -> StreamModelKind {
        self.correction().get_kind()
    }

    fn find_changed_parameters(&self, config: &StreamModelConfig) -> Vec<&'static str> {
        self.correction().find_changed_parameters(config)
    }

    fn format_summary(&self, context: &StreamContext<'_>) -> Result<Message> {
        let model = self.fitted().get_model();
        let weight = format_number(self.weight());
        let text = message!(
            "A streaming GP corrects this model, with a weight of {weight}.\n\n",
            (model.format_summary(ModelColumns::from_model(model)?.get_context())?)
        );
        Ok(context.prepend_overview(MODEL_NAME, Some(text)))
    }

    fn format_json(&self, context: &StreamContext<'_>) -> Result<String> {
        let model = self.fitted().get_model();
        let fitted =
            parse_json(&model.format_json(ModelColumns::from_model(model)?.get_context())?)?;
        Ok(context.complete_json(MODEL_NAME, json!({ "fitted": fitted, "weight": self.weight() })))
    }

    fn get_base_model(&self) -> Option<(Option<StreamModelKind>, Family)> {
        let model = self.fitted().get_model();
        Some((model.get_stream_kind(), model.get_family()))
    }
}
