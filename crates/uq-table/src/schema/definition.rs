//! The schema, and the features that encode its columns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::auxiliary::AuxiliaryRole;
use super::column::{Column, ColumnKind};
use crate::value::format::ValueFormat;

/// Which levels of a categorical input get an indicator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CategoryEncoding {
    /// Every level, so that a kernel finds them equidistant. Two levels share one indicator.
    #[default]
    OneHot,
    /// Every level but the first, which the intercept represents.
    Treatment,
    /// As `Treatment`, except that the first categorical input keeps every level.
    TreatmentWithoutIntercept,
}

/// The columns that a model reads, and how they become its inputs. It is saved with the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Schema {
    /// The input columns, in order.
    pub inputs: Vec<Column>,
    /// The target. It is categorical if the model predicts classes.
    pub target: Column,
    /// The name of the timestamp column.
    #[serde(deserialize_with = "Option::deserialize")]
    pub time: Option<String>,
    /// The name of each auxiliary column.
    pub auxiliary: BTreeMap<AuxiliaryRole, String>,
    /// The encoding of categorical inputs.
    pub encoding: CategoryEncoding,
    /// How values are written.
    pub format: ValueFormat,
    /// The default nominal coverage of the target's prediction intervals.
    #[serde(deserialize_with = "Option::deserialize")]
    pub level: Option<f64>,
    /// A program's own [`notes`](uq_core::ColumnNames::notes), which are saved unchanged.
    #[serde(skip)]
    pub notes: BTreeMap<String, Vec<String>>,
}

impl Schema {
    /// A schema with one-hot encoding and the default format.
    pub fn new(inputs: Vec<Column>, target: Column) -> Self {
        Self {
            inputs,
            target,
            time: None,
            auxiliary: BTreeMap::new(),
            encoding: CategoryEncoding::default(),
            format: ValueFormat::default(),
            level: None,
            notes: BTreeMap::new(),
        }
    }

    /// The names of the input columns.
    pub fn get_input_names(&self) -> Vec<String> {
        self.inputs.iter().map(|column| column.name.clone()).collect()
    }

    /// The target's classes, if it is categorical.
    pub fn get_classes(&self) -> Option<&[String]> {
        self.target.get_levels()
    }

    /// Each input column, with the number of features that encode it.
    pub fn iter_feature_counts(&self) -> impl Iterator<Item = (&Column, usize)> {
        let mut replaces_intercept = self.encoding == CategoryEncoding::TreatmentWithoutIntercept;
        self.inputs.iter().map(move |column| {
            let Some(levels) = column.get_levels() else { return (column, 1) };
            let keeps_first_level = std::mem::take(&mut replaces_intercept)
                || self.encoding == CategoryEncoding::OneHot && levels.len() > 2;
            (column, levels.len().saturating_sub(usize::from(!keeps_first_level)).max(1))
        })
    }

    /// The number of features, which is the model's number of inputs.
    pub fn count_features(&self) -> usize {
        self.iter_feature_counts().map(|(_, feature_count)| feature_count).sum()
    }

    /// The name of each feature: `load`, `date (days)` or `site=north`.
    pub fn get_feature_names(&self) -> Vec<String> {
        let name_features =
            |(Column { name, kind, .. }, feature_count): (&Column, usize)| match kind {
                ColumnKind::Number => vec![name.clone()],
                ColumnKind::Date => vec![format!("{name} (days)")],
                ColumnKind::Category(levels) => {
                    let levels = levels.get_names();
                    let encoded_levels = &levels[levels.len().saturating_sub(feature_count)..];
                    encoded_levels.iter().map(|level| format!("{name}={level}")).collect()
                }
            };
        self.iter_feature_counts().flat_map(name_features).collect()
    }

    /// Removes the training ranges.
    pub fn clear_ranges(&mut self) {
        self.inputs.iter_mut().for_each(|column| column.training_range = None);
    }

    /// Whether a row has the same meaning under `other`: the same column types and levels, and the same
    /// required auxiliary columns.
    pub fn has_same_encoding(&self, other: &Self) -> bool {
        fn iter_kinds(schema: &Schema) -> impl Iterator<Item = &ColumnKind> {
            schema.inputs.iter().chain([&schema.target]).map(|column| &column.kind)
        }
        iter_kinds(self).eq(iter_kinds(other))
            && (AuxiliaryRole::ALL.iter())
                .filter(|role| role.is_required_for_prediction())
                .all(|role| self.auxiliary.get(role) == other.auxiliary.get(role))
    }
}
