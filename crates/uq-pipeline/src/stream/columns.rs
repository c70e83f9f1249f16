//! Selection and validation of a stream's columns.

use std::collections::BTreeMap;

use uq_core::Family;
use uq_table::{
    Cell, Column, ColumnKind, ColumnRoles, ColumnSelection, Header, Message, Result, Schema,
    TableSample, ValueFormat, message,
};

use super::config::StreamConfig;
use crate::family::TargetFamily;

/// A binomial target names classes if over one in this many sampled values is neither 0 nor 1.
const NON_BINARY_RATIO: usize = 20;

pub(super) struct StreamColumns {
    pub(super) roles: ColumnRoles,
    /// The text columns that would have been inputs if they had begun with numbers.
    pub(super) excluded_text_columns: Vec<usize>,
    /// Whether the target's cells name classes.
    pub(super) has_labels: bool,
    /// Whether the timestamps are dates.
    pub(super) has_dates: bool,
}

impl StreamColumns {
    /// Follows `config`, then a `saved` schema, then the sample, whose date order it infers.
    pub(super) fn select_columns(
        sample: &mut TableSample<'_>,
        config: &StreamConfig,
        saved: Option<&Schema>,
    ) -> Result<Self> {
        let selection = ColumnSelection {
            inputs: config.columns.inputs.clone().or_else(|| saved.map(Schema::get_input_names)),
            time: config.columns.time.clone().or_else(|| saved?.time.clone()),
            ..config.columns.clone()
        };
        let roles = ColumnRoles::infer_roles(sample, &selection, &BTreeMap::new(), false)?;
        let has_labels = match config.model.family {
            Some(TargetFamily::Scalar(Family::Binomial)) => !is_binary_column(sample, roles.target),
            family => family == Some(TargetFamily::Multinomial),
        };
        match saved {
            Some(_) => {
                for &index in &roles.inputs {
                    if sample.is_text_column(index) {
                        sample.infer_date_order(index);
                    }
                }
            }
            None => {
                for &index in roles.inputs.iter().chain((!has_labels).then_some(&roles.target)) {
                    check_numeric_column(sample, index, index == roles.target)?;
                }
            }
        }
        let date_column = roles.time.filter(|&index| sample.is_text_column(index));
        if let Some(index) = date_column {
            sample.infer_date_order(index);
            check_date_column(sample, index, saved.is_some())?;
        }
        let excluded_text_columns = (roles.copied.iter().copied())
            .filter(|&index| selection.inputs.is_none() && Some(index) != roles.time)
            .collect();
        Ok(Self { roles, excluded_text_columns, has_labels, has_dates: date_column.is_some() })
    }

    /// The schema of a new stream, in which every column is numeric.
    pub(super) fn to_schema(&self, header: &Header, format: ValueFormat) -> Schema {
        let names = header.get_names();
        let create_column = |&index: &usize| Column::new(&names[index], ColumnKind::Number);
        let inputs = self.roles.inputs.iter().map(create_column).collect();
        let mut schema = Schema::new(inputs, create_column(&self.roles.target));
        schema.time = self.roles.time.map(|index| names[index].clone());
        schema.format = format;
        schema
    }
}

fn is_binary_column(sample: &TableSample<'_>, index: usize) -> bool {
    let is_other =
        |cell: &Cell| matches!(*cell, Cell::Number(value) if value != 0.0 && value != 1.0);
    !sample.is_text_column(index)
        && NON_BINARY_RATIO * sample.iter_numbers(index).filter(is_other).count()
            <= sample.records.len()
}

/// Refuses a text column that has no number. A single row of text could be one bad reading.
fn check_numeric_column(sample: &TableSample<'_>, index: usize, is_target: bool) -> Result<()> {
    if sample.records.len() <= 1
        || !sample.is_text_column(index)
        || sample.iter_numbers(index).any(|cell| matches!(cell, Cell::Number(_)))
    {
        return Ok(());
    }
    let row = sample.iter_numbers(index).position(|cell| cell == Cell::Text).unwrap_or(0);
    let location = sample.header.locate_cell(sample.records[row], index);
    let class_advice = match is_target {
        true => message!(" pass ", [family = "multinomial"], " for classes,"),
        false => Message::default(),
    };
    Err(message!(
        "{location}: the column is not numeric; choose another,",
        (class_advice),
        " or name this value in ",
        [missing]
    )
    .into())
}

/// Refuses a time column in which most sampled cells do not parse.
fn check_date_column(sample: &mut TableSample<'_>, index: usize, is_resumed: bool) -> Result<()> {
    let TableSample { header, records, parser, .. } = sample;
    let failures: Vec<_> = (records.iter())
        .filter_map(|record| Some((record, parser.parse_timestamp(record.get_cell(index)).err()?)))
        .collect();
    // A resumed stream has had times in this column, so a single word is one bad reading.
    let is_single_word = is_resumed
        && matches!(records[..], [only] if !only.get_cell(index).iter().any(u8::is_ascii_digit));
    match failures.first() {
        Some(&(record, error)) if 2 * failures.len() > records.len() && !is_single_word => {
            Err(header.locate_cell(record, index).create_error(error))
        }
        _ => Ok(()),
    }
}
