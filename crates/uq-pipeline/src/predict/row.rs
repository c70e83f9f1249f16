//! Prediction from named raw values.

use uq_table::{Header, Record, Result, TableSample};

use super::encoder::QueryEncoder;
use super::prediction::RowPrediction;
use crate::pipeline::{Pipeline, PredictOptions};
use crate::warning::Warning;

/// The result of [`Pipeline::predict_row`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowResult {
    /// The prediction. A fitted model has none if an input is missing.
    pub prediction: Option<RowPrediction>,
    /// Conditions such as an input outside its training range.
    pub warnings: Vec<Warning>,
}

impl Pipeline {
    /// Predicts one row from pairs of a column's name and its value, written as in a table: `"0.4"`,
    /// `"north"` or `"2024-03-10"`. Their order does not matter, and other columns are ignored.
    ///
    /// # Errors
    /// If an input is absent, or its value is not of its column's type or one of its levels.
    pub fn predict_row(&self, row: &[(&str, &str)], options: PredictOptions) -> Result<RowResult> {
        let header = Header::new(row.iter().map(|&(name, _)| name.into()).collect());
        let record = Record::from_cells(1, row.iter().map(|&(_, value)| value));
        let sample = TableSample::new("the row", &header, [&record], &self.columns.schema.format);
        let mut encoder = QueryEncoder::new(&self.columns.schema, sample)?;
        let query = encoder.encode_record(&header, record)?;
        let prediction = self.predict_queries(&[query], options)?.pop().flatten();
        Ok(RowResult { prediction, warnings: encoder.warnings })
    }
}
