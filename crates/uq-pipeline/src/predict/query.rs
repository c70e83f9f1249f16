//! Encoded rows to predict.

use std::sync::OnceLock;

use rayon::prelude::*;
use uq_core::{Prediction, Rows};
use uq_table::{AuxiliaryRole, Record, Result, Schema};

use super::prediction::{PredictionKind, RowPrediction};

/// Fewer rows do not repay the cost of another thread.
pub(crate) const MIN_ROWS_PER_THREAD: usize = 256;

/// One encoded row to predict.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// The row's cells.
    pub record: Record,
    /// Its features, which are NaN where a value is missing.
    pub features: Vec<f64>,
    /// Its value for each of [`AuxiliaryRole::ALL`].
    pub auxiliary: [Option<f64>; AuxiliaryRole::ALL.len()],
}

impl Query {
    /// Whether no feature is missing.
    pub fn is_complete(&self) -> bool {
        !self.features.iter().any(|value| value.is_nan())
    }

    /// Its value in an auxiliary column.
    pub fn get_auxiliary(&self, role: AuxiliaryRole) -> Option<f64> {
        self.auxiliary[role as usize]
    }
}

/// The complete rows that a model is asked to predict.
#[non_exhaustive]
pub struct QueryBatch<'a> {
    /// The rows.
    pub queries: Vec<&'a Query>,
    /// Their columns.
    pub schema: &'a Schema,
    /// The quantity to predict, which the model's [`Capabilities`](crate::Capabilities) allow.
    pub kind: PredictionKind,
    /// The nominal coverage of intervals.
    pub level: f64,
    /// The rows in one buffer, which a model that predicts row by row never needs.
    features: OnceLock<Vec<f64>>,
    feature_count: usize,
}

impl<'a> QueryBatch<'a> {
    pub(crate) fn new(
        queries: &'a [Query],
        schema: &'a Schema,
        kind: PredictionKind,
        level: f64,
    ) -> Self {
        let feature_count = queries.first().map_or(1, |query| query.features.len());
        let queries: Vec<&Query> = queries.iter().filter(|query| query.is_complete()).collect();
        Self { queries, schema, kind, level, features: OnceLock::new(), feature_count }
    }

    /// The features of every row.
    ///
    /// # Errors
    /// If a feature is not finite, or the rows differ in length.
    pub fn get_rows(&self) -> Result<Rows<'_>> {
        for query in &self.queries {
            uq_core::check::length("features in a row", self.feature_count, query.features.len())?;
        }
        let concatenate_rows =
            || Vec::from_iter(self.queries.iter().map(|query| &query.features[..])).concat();
        Ok(Rows::new(self.features.get_or_init(concatenate_rows), self.feature_count)?)
    }

    /// Adds the central interval to each of the `predictions`, in parallel.
    ///
    /// # Errors
    /// Unless the level is between 0 and 1.
    pub fn compute_intervals(
        &self,
        predictions: Vec<Prediction>,
    ) -> Result<Vec<Option<RowPrediction>>> {
        let level = self.level;
        Ok((predictions.into_par_iter().with_min_len(MIN_ROWS_PER_THREAD))
            .map(|prediction| RowPrediction::from_distribution(prediction, level).map(Some))
            .collect::<uq_core::Result<_>>()?)
    }
}
