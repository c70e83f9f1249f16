//! What a stream starts from: nothing, a fitted model, or its own saved state.

use std::path::Path;

use uq_table::{
    Error, Message, Parameter, Result, Schema, ValueFormat, are_names_equal, format_list, message,
};

use super::any_stream::AnyStream;
use super::config::{StreamConfig, StreamModelConfig, StreamModelKind};
use super::models::corrected::create_corrected_stream;
use super::registry::create_stream;
use crate::family::TargetFamily;
use crate::pipeline::{Pipeline, Predictor};

pub(super) struct Origin<'a> {
    config: &'a StreamConfig,
    saved: Option<(&'a Path, Pipeline)>,
}

impl<'a> Origin<'a> {
    /// Loads the state if it exists, so that a restart needs no other parameters, or else `from`.
    pub(super) fn load(config: &'a StreamConfig) -> Result<Self> {
        // A file whose existence cannot be checked must not be taken for a missing one.
        let state = config.state.as_deref().filter(|path| path.try_exists().unwrap_or(true));
        let Some(path) = state.or(config.from.as_deref()) else {
            return Ok(Self { config, saved: None });
        };
        let mut pipeline = Pipeline::load(path)?;
        if pipeline.get_model().is_some() {
            if state.is_some() {
                let message = message!(
                    "it holds a fitted model, not a stream; start from it with ",
                    [from],
                    ", and name a new ",
                    [state]
                );
                return Err(Error::from(message).with_source_name(path.display()));
            }
            // A fitted model only copies its timestamp, so a stream does not inherit it.
            pipeline.columns.schema.time = None;
        }
        Ok(Self { config, saved: Some((path, pipeline)) })
    }

    /// The saved schema. A stream that a program saved without column names has none.
    pub(super) fn get_schema(&self) -> Option<&Schema> {
        let (_, pipeline) = self.saved.as_ref()?;
        match &pipeline.predictor {
            Predictor::Stream(stream) if stream.get_settings().names.is_none() => None,
            _ => Some(pipeline.get_schema()),
        }
    }

    /// `format`, completed by the saved one.
    pub(super) fn resolve_format(&self, format: &ValueFormat) -> ValueFormat {
        self.get_schema()
            .map_or_else(|| format.clone(), |schema| format.apply_defaults(&schema.format))
    }

    /// Creates or resumes the stream for a table with these `columns`, which are all numeric. Returns it
    /// with the schema by which rows must be encoded.
    pub(super) fn start_stream(
        self,
        columns: Schema,
        has_labels: bool,
    ) -> Result<(Box<dyn AnyStream>, Schema)> {
        let saved_schema = self.get_schema().cloned();
        let Some((path, pipeline)) = self.saved else {
            return Ok((
                create_stream(self.config, columns.to_column_names(), has_labels)?,
                columns,
            ));
        };
        let add_path = |error: Error| error.with_source_name(path.display());
        let parameters = &self.config.model;
        let default_level = pipeline.get_level();
        let stream = match pipeline.predictor {
            Predictor::Stream(stream) => {
                if let Some(difference) =
                    find_difference(&*stream, parameters, saved_schema.as_ref(), &columns)?
                {
                    let advice = message!("; run as before, or name a new ", [state], " file");
                    return Err(add_path(Error::from(difference).with_advice(advice)));
                }
                stream
            }
            Predictor::Fitted(model) => {
                parameters.check_parameters(StreamModelKind::Gp)?;
                let mut schema = pipeline.columns.schema;
                schema.time = columns.time.clone();
                schema.format = columns.format.clone();
                if let Some(difference) = describe_column_difference(&schema, &columns) {
                    let message = message!("it was fitted with {difference}; use the same columns");
                    return Err(add_path(message.into()));
                }
                create_corrected_stream(parameters, model, schema, default_level)
                    .map_err(add_path)?
            }
        };
        Ok((stream, saved_schema.unwrap_or(columns)))
    }
}

/// How a saved stream differs from the parameters and the table's `columns`, if it does.
fn find_difference(
    stream: &dyn AnyStream,
    parameters: &StreamModelConfig,
    saved_schema: Option<&Schema>,
    columns: &Schema,
) -> Result<Option<Message>> {
    let changed = find_changed_parameters(stream, parameters);
    if !changed.is_empty() {
        let changed = changed.into_iter().map(|name| Parameter { name, value: None });
        let names = Message::join(changed, ", ");
        return Ok(Some(message!("it was started with a different setting of ", (names))));
    }
    parameters.check_parameters(stream.get_learner().get_kind())?;
    Ok(match saved_schema {
        Some(saved) => describe_column_difference(saved, columns)
            .map(|difference| message!("it was started with {difference}")),
        None => {
            let (expected, found) = (stream.count_features(), columns.inputs.len());
            (expected != found).then(|| message!("it has {expected} inputs, not {found}"))
        }
    })
}

fn find_changed_parameters(
    stream: &dyn AnyStream,
    parameters: &StreamModelConfig,
) -> Vec<&'static str> {
    let learner = stream.get_learner();
    let mut changed =
        parameters.override_settings(stream.get_settings().clone()).changed_parameters;
    changed.extend(learner.find_changed_parameters(parameters));

    // For a corrected stream, `model` and `family` describe the fitted model.
    let mut kind = Some(learner.get_kind());
    if let Some((base_kind, base_family)) = learner.get_base_model() {
        kind = base_kind;
        if parameters.family.map(TargetFamily::to_family) == Some(base_family) {
            changed.retain(|&name| name != "family");
        }
    }
    if parameters.model.is_some_and(|model| Some(model) != kind) {
        changed.push("model");
    }
    // The settings of a multinomial stream are binomial, so they cannot show this difference.
    let lacks_classes =
        parameters.family == Some(TargetFamily::Multinomial) && stream.get_labels().is_none();
    if lacks_classes && !changed.contains(&"family") {
        changed.push("family");
    }
    changed
}

/// The first role whose columns differ, as in `target a, not b`.
fn describe_column_difference(saved: &Schema, found: &Schema) -> Option<String> {
    let list_columns = |schema: &Schema| {
        [
            vec![schema.target.name.clone()],
            schema.get_input_names(),
            Vec::from_iter(schema.time.clone()),
        ]
    };
    let (role, (saved, found)) = ["target", "inputs", "time"]
        .into_iter()
        .zip(list_columns(saved).into_iter().zip(list_columns(found)))
        .find(|(_, (saved, found))| !are_names_equal(saved, found))?;
    Some(format!("{role} {}, not {}", format_list(&saved), format_list(&found)))
}
