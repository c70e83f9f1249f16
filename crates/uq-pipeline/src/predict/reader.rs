//! Reads the rows to predict, in batches.

use std::time::Duration;

use uq_table::{Error, ReadMode, Record, Result, Schema, TableReader, TableSource};

use super::encoder::QueryEncoder;
use super::query::Query;
use crate::output::is_padding_row;
use crate::warning::Warning;

const MAX_BATCH_ROWS: usize = 4096;
const MAX_BATCH_BYTES: usize = 16 << 20;

pub(crate) struct QueryReader<'a> {
    pub(crate) table: TableReader,
    pub(crate) encoder: QueryEncoder<'a>,
    /// An error that is deferred until the rows before it have been returned.
    pending_error: Option<Error>,
}

impl<'a> QueryReader<'a> {
    pub(crate) fn open(mut source: TableSource, schema: &'a Schema) -> Result<Self> {
        source.options.format = source.options.format.apply_defaults(&schema.format);
        let expected_column = &schema.inputs.first().unwrap_or(&schema.target).name;
        let table = TableReader::open(source, expected_column, ReadMode::Incremental)?;
        let encoder = QueryEncoder::new(schema, table.get_sample())
            .map_err(|error| error.with_source_name(table.get_name()))?;
        Ok(Self { table, encoder, pending_error: None })
    }

    pub(crate) fn take_warnings(&mut self) -> Vec<Warning> {
        let table_warnings = self.table.take_warnings().into_iter().map(Warning::from);
        table_warnings.chain(self.encoder.warnings.drain(..)).collect()
    }

    /// The rows that are available. On a live input it waits only for the first. It is empty at the end.
    pub(crate) fn read_batch(&mut self) -> Result<Vec<Query>> {
        let mut batch = Vec::new();
        let mut byte_count = 0;
        let mut record = Record::default();
        while batch.len() < MAX_BATCH_ROWS
            && byte_count < MAX_BATCH_BYTES
            && self.pending_error.is_none()
        {
            let may_block = batch.is_empty() || self.table.get_size().is_some();
            self.table.set_read_timeout(if may_block { Duration::MAX } else { Duration::ZERO });
            match self.table.read_record(&mut record) {
                Ok(true) if is_padding_row(&record, &self.encoder.copied_indices) => {}
                Ok(true) => {
                    match self.encoder.encode_record(self.table.get_header(), record.clone()) {
                        Ok(query) => {
                            byte_count += record.estimate_size() + size_of_val(&query.features[..]);
                            batch.push(query);
                        }
                        Err(error) => self.pending_error = Some(error),
                    }
                }
                Err(error) if !error.is_timeout() => self.pending_error = Some(error),
                Ok(false) | Err(_) => break,
            }
        }
        match self.pending_error.take_if(|_| batch.is_empty()) {
            Some(error) => Err(self.add_source_name(error)),
            None => Ok(batch),
        }
    }

    /// Reads to the end, or until there are over `max_row_count` rows.
    pub(crate) fn read_all_rows(&mut self, max_row_count: usize) -> Result<Vec<Query>> {
        let mut queries = Vec::new();
        while queries.len() <= max_row_count {
            let batch = self.read_batch()?;
            if batch.is_empty() {
                break;
            }
            queries.extend(batch);
        }
        Ok(queries)
    }

    pub(crate) fn parse_target(&mut self, record: &Record) -> Result<Option<f64>> {
        self.encoder.parse_target(self.table.get_header(), record)
    }

    pub(crate) fn add_source_name(&self, error: impl Into<Error>) -> Error {
        error.into().with_source_name(self.table.get_name())
    }
}
