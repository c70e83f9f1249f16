//! The column names and schema of a saved model.

use uq_core::ColumnNames;
use uq_table::{ColumnKind, Result, Schema, message};

use crate::model::AnyModel;
use crate::summary::SummaryContext;

/// The nominal coverage of intervals when neither the caller nor the schema sets one.
const DEFAULT_LEVEL: f64 = 0.95;

/// A model's column names and their schema, with defaults for whatever it was saved without.
#[derive(Clone, Debug)]
pub(crate) struct ModelColumns {
    pub(crate) names: ColumnNames,
    pub(crate) schema: Schema,
}

impl ModelColumns {
    /// The default names are `x1`, `x2`, … and `y`. `classes` are a classifier's default labels.
    pub(crate) fn new(
        names: Option<&ColumnNames>,
        feature_count: usize,
        classes: Option<Vec<String>>,
    ) -> Result<Self> {
        let create_default_names =
            || ColumnNames::new((1..=feature_count).map(|number| format!("x{number}")), "y");
        let names = names.cloned().unwrap_or_else(create_default_names);
        let mut schema = Schema::from_column_names(&names)?;
        match (schema.get_classes().map(<[String]>::len), classes) {
            (None, Some(classes)) => schema.target.kind = ColumnKind::Category(classes.into()),
            (Some(found), Some(classes)) if found != classes.len() => {
                let expected = classes.len();
                return Err(message!("the schema has {found} classes, expected {expected}").into());
            }
            _ => {}
        }
        Ok(Self { names, schema })
    }

    pub(crate) fn from_model(model: &AnyModel) -> Result<Self> {
        let estimator = model.as_estimator();
        let classes = estimator.count_classes().map(create_numbered_labels);
        Self::new(model.get_column_names(), estimator.count_features(), classes)
    }

    pub(crate) fn get_context(&self) -> SummaryContext<'_> {
        let level = self.schema.level.unwrap_or(DEFAULT_LEVEL);
        SummaryContext { names: &self.names, schema: &self.schema, level }
    }
}

/// `0`, `1`, and so on.
pub(crate) fn create_numbered_labels(class_count: usize) -> Vec<String> {
    (0..class_count).map(|class| class.to_string()).collect()
}
