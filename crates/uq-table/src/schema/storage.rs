//! The schema's saved form.
//!
//! Every model saves its [`ColumnNames`] and keeps them through a merge or an update, also in a
//! program that does not link this crate. The schema is therefore serialised into one of their notes.
//! Such a program may save the note unchanged in a newer file, so the note has its own version.

use std::iter::repeat_n;

use serde::{Deserialize, Serialize};
use uq_core::ColumnNames;

use super::definition::{CategoryEncoding, Schema};
use super::migration::migrate_v1_to_v2;
use crate::error::Result;
use crate::message;

/// The topic of the note.
const SCHEMA_TOPIC: &str = "uq.schema";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum VersionedSchema {
    V2(Schema),
}

impl Schema {
    /// The schema of a model that was saved with `names`. If a program set them without a schema, every
    /// column is numeric.
    ///
    /// # Errors
    /// If the saved schema is malformed, or describes other columns than `names`.
    pub fn from_column_names(names: &ColumnNames) -> Result<Self> {
        let mut notes = names.notes.clone();
        let Some(note) = notes.remove(SCHEMA_TOPIC) else { return Ok(migrate_v1_to_v2(names)) };
        let VersionedSchema::V2(schema) =
            serde_json::from_str(&note.concat()).map_err(|error| {
                message!("the model's schema is invalid ({error}); upgrade uq, or restore the file")
            })?;
        let expected = schema.get_model_input_names();
        if expected != names.inputs || schema.target.name != names.target {
            return Err(message!(
                "the model's column names differ from those in its `{SCHEMA_TOPIC}` note; ",
                "set them with `Schema::to_column_names`"
            )
            .into());
        }
        Ok(Self { time: names.time.clone(), notes, ..schema })
    }

    /// The names to give a model, so that it is saved with this schema.
    pub fn to_column_names(&self) -> ColumnNames {
        // Serialisation fails only for maps whose keys are not strings, and a schema has none.
        let note = serde_json::to_string(&VersionedSchema::V2(self.clone())).unwrap_or_default();
        let mut notes = self.notes.clone();
        notes.insert(SCHEMA_TOPIC.into(), vec![note]);
        ColumnNames {
            inputs: self.get_model_input_names(),
            target: self.target.name.clone(),
            time: self.time.clone(),
            notes,
        }
    }

    /// Treatment-coded features are named as coefficients. One-hot features repeat their column's name,
    /// so that they share one permutation importance.
    fn get_model_input_names(&self) -> Vec<String> {
        if self.encoding != CategoryEncoding::OneHot {
            return self.get_feature_names();
        }
        self.iter_feature_counts()
            .flat_map(|(column, feature_count)| repeat_n(column.name.clone(), feature_count))
            .collect()
    }
}
