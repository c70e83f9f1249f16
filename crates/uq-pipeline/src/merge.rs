//! Merging of models that were fitted to different rows.

use uq_table::{Result, message};

use crate::model::{AnyModel, create_merge_error, create_mismatch_error};
use crate::pipeline::Pipeline;

impl Pipeline {
    /// Returns the model if it can be merged.
    ///
    /// # Errors
    /// Unless it is a GLM or a sparse GP without conformal scores.
    pub fn get_mergeable_model(&self) -> Result<&AnyModel> {
        if self.conformal.is_some() {
            return Err(message!(
                "its conformal scores would not hold for a merged model; fit it without ",
                [calibrate]
            )
            .into());
        }
        let model = self.get_model().filter(|model| model.get_capabilities().is_mergeable);
        model.ok_or_else(create_merge_error)
    }

    /// The model of the rows of both. `other` must have been [fitted like](Self::fit_like) this one, or
    /// both like a third.
    ///
    /// # Errors
    /// If either cannot be merged, or they differ in kind, hyperparameters or columns. The
    /// [model error](crate::Error::get_model_error) is then a `Mismatch` that names the difference.
    pub fn merge(&self, other: &Self) -> Result<Self> {
        let mut schema = self.columns.schema.clone();
        for (column, other_column) in schema.inputs.iter_mut().zip(&other.columns.schema.inputs) {
            other_column.training_range.inspect(|&range| column.extend_range(range));
        }
        // Names that a program set without a schema stay as they are.
        let names = if schema == self.columns.schema {
            self.columns.names.clone()
        } else {
            schema.to_column_names()
        };
        let merged =
            self.get_mergeable_model()?.merge_model(other.get_mergeable_model()?, names)?;
        if !self.columns.schema.has_same_encoding(&other.columns.schema) {
            return Err(create_mismatch_error("categories, dates or further columns"));
        }
        Self::from_model(merged)
    }
}
