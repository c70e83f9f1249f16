//! A table's complete rows as a model's inputs, one batch at a time.

use std::sync::{Mutex, PoisonError};

use uq_core::{Error, Rows};
use uq_opt::Generator;
use uq_opt::rand::SeedableRng;
use uq_opt::rand::seq::index;
use uq_table::{AuxiliaryRole, Record, RowEncoder, Schema};

use super::spool::Spool;
use super::statistics::ColumnStatistics;
use crate::predict::query::Query;

/// The number of values in a batch, unless that gives fewer than [`MIN_BATCH_ROWS`].
const BATCH_VALUE_COUNT: usize = 1 << 18;
const MIN_BATCH_ROWS: usize = 256;
/// More calibration rows would hardly change a quantile.
const MAX_HELD_OUT_ROWS: usize = 100_000;

/// Where a column's values are in the spool.
pub(super) struct SpooledValue {
    pub(super) spool_index: usize,
    /// The schema's index of each level in the spool. It is empty if they are the same.
    pub(super) level_indices: Vec<f64>,
}

impl SpooledValue {
    fn get_value(&self, row: &[f64]) -> f64 {
        let value = row[self.spool_index];
        // A numeric column skips the conversion to an index, which is slow in this loop.
        if self.level_indices.is_empty() { value } else { self.level_indices[value as usize] }
    }
}

/// The complete rows of a training table. They can be iterated any number of times, in fixed memory.
pub struct TrainingData {
    schema: Schema,
    spool: Spool,
    /// The target, the auxiliary columns, and then the inputs.
    values: Vec<SpooledValue>,
    statistics: ColumnStatistics,
    /// Indices among the complete rows, in ascending order.
    held_out_rows: Vec<usize>,
    /// Reused, because page faults on a new allocation would cost as much as a pass.
    batch_buffer: Mutex<Option<TrainingBatch>>,
}

/// Consecutive training rows, encoded as features.
pub struct TrainingBatch {
    feature_count: usize,
    features: Vec<f64>,
    targets: Vec<f64>,
    auxiliary: [Vec<f64>; AuxiliaryRole::ALL.len()],
}

impl TrainingBatch {
    fn with_capacity(row_count: usize, feature_count: usize) -> Self {
        Self {
            feature_count,
            features: Vec::with_capacity(row_count * feature_count),
            targets: Vec::with_capacity(row_count),
            auxiliary: Default::default(),
        }
    }

    fn clear_rows(&mut self) {
        self.auxiliary
            .iter_mut()
            .chain([&mut self.features, &mut self.targets])
            .for_each(Vec::clear);
    }

    /// The features.
    ///
    /// # Errors
    /// If one is not finite.
    pub fn get_rows(&self) -> Result<Rows<'_>, Error> {
        Rows::new(&self.features, self.feature_count)
    }

    /// The targets. A class is given as its index.
    pub fn get_targets(&self) -> &[f64] {
        &self.targets
    }

    /// The values of an auxiliary column, if the table has it.
    pub fn get_auxiliary(&self, role: AuxiliaryRole) -> Option<&[f64]> {
        Some(&self.auxiliary[role as usize][..]).filter(|values| !values.is_empty())
    }

    pub(crate) fn to_queries(&self) -> Vec<Query> {
        let create_query = |(row, features): (usize, &[f64])| Query {
            record: Record::default(),
            features: features.to_vec(),
            auxiliary: AuxiliaryRole::ALL.map(|role| Some(self.get_auxiliary(role)?[row])),
        };
        self.features.chunks(self.feature_count).enumerate().map(create_query).collect()
    }
}

type BatchVisitor<'a, E> = &'a mut dyn FnMut(&TrainingBatch) -> Result<(), E>;

impl TrainingData {
    pub(super) fn new(
        schema: Schema,
        spool: Spool,
        values: Vec<SpooledValue>,
        statistics: ColumnStatistics,
    ) -> Self {
        let (held_out_rows, batch_buffer) = Default::default();
        Self { schema, spool, values, statistics, held_out_rows, batch_buffer }
    }

    /// The columns.
    pub fn get_schema(&self) -> &Schema {
        &self.schema
    }

    /// The number of rows to fit.
    pub fn count_rows(&self) -> usize {
        self.statistics.row_count - self.held_out_rows.len()
    }

    /// Holds out a random `fraction` of the rows, but never the first row of a class.
    pub(crate) fn hold_out_rows(&mut self, fraction: f64, seed: u64) {
        let ColumnStatistics { row_count, ref first_class_rows, .. } = self.statistics;
        let held_out_count =
            ((fraction * row_count as f64).round() as usize).min(MAX_HELD_OUT_ROWS);
        let draw_count = (held_out_count + first_class_rows.len()).min(row_count);
        self.held_out_rows =
            index::sample(&mut Generator::seed_from_u64(seed), row_count, draw_count)
                .into_iter()
                .filter(|row| !first_class_rows.contains(row))
                .take(held_out_count)
                .collect();
        self.held_out_rows.sort_unstable();
    }

    /// Makes one pass over the rows to fit.
    ///
    /// # Errors
    /// If the spool cannot be read, or the first error of `visit`.
    pub fn visit_batches(&self, visit: BatchVisitor<'_, Error>) -> Result<(), Error> {
        self.visit_partition(false, visit)
    }

    pub(crate) fn visit_held_out_batches(
        &self,
        visit: BatchVisitor<'_, uq_table::Error>,
    ) -> uq_table::Result<()> {
        self.visit_partition(true, visit)
    }

    /// All the rows to fit, for a model that needs them in memory.
    ///
    /// # Errors
    /// If the spool cannot be read.
    pub fn collect_rows(&self) -> Result<TrainingBatch, Error> {
        let mut batch =
            TrainingBatch::with_capacity(self.count_rows(), self.schema.count_features());
        self.encode_rows::<Error>(false, &mut batch, usize::MAX, &mut |_| Ok(()))?;
        Ok(batch)
    }

    fn visit_partition<E: From<Error>>(
        &self,
        is_held_out: bool,
        visit: BatchVisitor<'_, E>,
    ) -> Result<(), E> {
        let feature_count = self.schema.count_features();
        let batch_size = (BATCH_VALUE_COUNT / (1 + feature_count)).max(MIN_BATCH_ROWS);
        let mut buffer = self.batch_buffer.lock().unwrap_or_else(PoisonError::into_inner);
        let batch = buffer.get_or_insert_with(|| {
            TrainingBatch::with_capacity(batch_size.min(self.statistics.row_count), feature_count)
        });
        batch.clear_rows();
        self.encode_rows(is_held_out, batch, batch_size, visit)?;
        if batch.targets.is_empty() { Ok(()) } else { visit(batch) }
    }

    /// Appends the held-out rows, or the others, to `batch`. Whenever that reaches `batch_size` rows, it
    /// is passed to `visit` and cleared.
    fn encode_rows<E: From<Error>>(
        &self,
        is_held_out: bool,
        batch: &mut TrainingBatch,
        batch_size: usize,
        visit: BatchVisitor<'_, E>,
    ) -> Result<(), E> {
        let (leading, inputs) = self.values.split_at(1 + self.schema.auxiliary.len());
        let roles: Vec<AuxiliaryRole> = self.schema.auxiliary.keys().copied().collect();
        let encoder = RowEncoder::new(&self.schema);
        let is_encoding_identity = self.values.len() == self.spool.column_count
            && self.schema.inputs.iter().all(|column| column.get_levels().is_none());
        let has_incomplete_rows = self.statistics.row_count < self.spool.row_count;
        let mut held_out_rows = self.held_out_rows.iter().copied().peekable();
        let mut row_index = 0;
        self.spool.visit_rows(|row| {
            if has_incomplete_rows
                && self.values.iter().any(|value| row[value.spool_index].is_nan())
            {
                return Ok(());
            }
            let is_selected = held_out_rows.next_if_eq(&row_index).is_some() == is_held_out;
            row_index += 1;
            if !is_selected {
                return Ok(());
            }
            batch.targets.push(leading[0].get_value(row));
            for (&role, &value) in roles.iter().zip(&row[1..]) {
                batch.auxiliary[role as usize].push(value);
            }
            if is_encoding_identity {
                batch.features.extend(&row[leading.len()..]);
            } else {
                let values = inputs.iter().map(|input| input.get_value(row));
                encoder.encode_row(values, &mut batch.features);
            }
            if batch.targets.len() >= batch_size {
                visit(batch)?;
                batch.clear_rows();
            }
            Ok(())
        })
    }
}
