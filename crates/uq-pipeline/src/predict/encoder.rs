//! Encodes a table's records with a saved model's schema.

use std::ops::RangeInclusive;

use uq_table::{
    AuxiliaryRole, Column, ColumnKind, Header, Record, Result, RowEncoder, Schema, TableSample,
    ValueParser, message,
};

use super::query::Query;
use crate::warning::Warning;

/// The maximum number of inputs that are reported as outside their range. An image has hundreds.
const MAX_RANGE_WARNINGS: usize = 5;
/// How far a value may be outside the training range without a warning, as a fraction of its width.
const RANGE_MARGIN: f64 = 0.05;

pub(crate) struct QueryEncoder<'a> {
    schema: &'a Schema,
    source_name: String,
    parser: ValueParser,
    /// Indices in the table.
    input_indices: Vec<usize>,
    auxiliary_indices: Vec<(AuxiliaryRole, usize)>,
    pub(crate) target_index: Option<usize>,
    /// The timestamp and the text columns.
    pub(crate) copied_indices: Vec<usize>,
    /// Each input's expected values, until a row is outside them.
    expected_ranges: Vec<Option<RangeInclusive<f64>>>,
    range_warning_count: usize,
    /// The current row's input values, which are NaN where missing.
    values: Vec<f64>,
    row_encoder: RowEncoder,
    feature_count: usize,
    pub(crate) warnings: Vec<Warning>,
}

impl<'a> QueryEncoder<'a> {
    pub(crate) fn new(schema: &'a Schema, mut sample: TableSample<'_>) -> Result<Self> {
        let header = sample.header;
        let input_indices: Vec<usize> = schema
            .inputs
            .iter()
            .map(|input| header.find_column(&input.name))
            .collect::<Result<_>>()?;
        let target_index = header.find_column(&schema.target.name).ok();
        let time_index = schema.time.as_ref().and_then(|name| header.find_column(name).ok());

        let mut auxiliary_indices = Vec::new();
        let mut warnings = Vec::new();
        for (&role, name) in &schema.auxiliary {
            match header.find_column(name) {
                // A frequency does not affect a new observation.
                _ if role == AuxiliaryRole::Frequency => {}
                Ok(index) => auxiliary_indices.push((role, index)),
                Err(error) if role.is_required_for_prediction() => {
                    return Err(error.with_context(message!("the model needs each row's {role}")));
                }
                Err(_) => {
                    warnings.push(Warning::MissingAuxiliaryColumn { role, column: name.clone() })
                }
            }
        }

        let is_copied = |&index: &usize| {
            Some(index) != target_index
                && !header.get_names()[index].is_empty()
                && (Some(index) == time_index || sample.is_text_column(index))
        };
        let copied_indices = (0..header.get_names().len()).filter(is_copied).collect();

        let target = target_index.map(|index| (&schema.target, index));
        for (column, index) in schema.inputs.iter().zip(input_indices.iter().copied()).chain(target)
        {
            match column.kind {
                ColumnKind::Number => sample.infer_number_format(index),
                ColumnKind::Date => sample.infer_date_order(index),
                ColumnKind::Category(_) => {}
            }
        }
        let compute_expected_range = |input: &Column| {
            let [minimum, maximum] = input.training_range?;
            let margin = RANGE_MARGIN * (maximum - minimum);
            Some(minimum - margin..=maximum + margin)
        };
        Ok(Self {
            schema,
            source_name: sample.source_name.into(),
            parser: sample.parser,
            input_indices,
            auxiliary_indices,
            target_index,
            copied_indices,
            expected_ranges: schema.inputs.iter().map(compute_expected_range).collect(),
            range_warning_count: 0,
            values: Vec::new(),
            row_encoder: RowEncoder::new(schema),
            feature_count: schema.count_features(),
            warnings,
        })
    }

    pub(crate) fn encode_record(&mut self, header: &Header, record: Record) -> Result<Query> {
        if !record.is_blank() {
            header.check_cell_count(&record)?;
        }
        self.values.clear();
        for ((column, &index), expected_range) in
            self.schema.inputs.iter().zip(&self.input_indices).zip(&mut self.expected_ranges)
        {
            let value = parse_cell(column, &mut self.parser, header, &record, index)?;
            if let Some(value) = value
                && expected_range.take_if(|range| !range.contains(&value)).is_some()
                && self.range_warning_count < MAX_RANGE_WARNINGS
            {
                self.range_warning_count += 1;
                self.warnings.push(Warning::OutsideTrainingRange {
                    source_name: self.source_name.clone(),
                    location: header.locate_cell(&record, index),
                });
            }
            self.values.push(value.unwrap_or(f64::NAN));
        }
        let mut features = Vec::with_capacity(self.feature_count);
        self.row_encoder.encode_row(self.values.iter().copied(), &mut features);

        let mut auxiliary = [None; AuxiliaryRole::ALL.len()];
        for &(role, index) in &self.auxiliary_indices {
            let column = Column::new("", ColumnKind::Number);
            let value = parse_cell(&column, &mut self.parser, header, &record, index)?;
            if let Some(Err(problem)) = value.map(|value| role.check_value(value)) {
                return Err(header.locate_cell(&record, index).create_error(problem));
            }
            // A row with no weight or no trials has no observation to predict.
            let is_empty =
                value == Some(0.0) && matches!(role, AuxiliaryRole::Weight | AuxiliaryRole::Trials);
            if is_empty || value.is_none() && role.is_required_for_prediction() {
                features.fill(f64::NAN);
            }
            auxiliary[role as usize] = value;
        }
        Ok(Query { record, features, auxiliary })
    }

    /// A row's target, or the index of its class. It is `None` if the cell or the column is missing.
    pub(crate) fn parse_target(&mut self, header: &Header, record: &Record) -> Result<Option<f64>> {
        let Some(index) = self.target_index else { return Ok(None) };
        parse_cell(&self.schema.target, &mut self.parser, header, record, index)
    }
}

fn parse_cell(
    column: &Column,
    parser: &mut ValueParser,
    header: &Header,
    record: &Record,
    index: usize,
) -> Result<Option<f64>> {
    (column.parse_cell(parser, record.get_cell(index)))
        .map_err(|error| header.locate_cell(record, index).create_error(error))
}
