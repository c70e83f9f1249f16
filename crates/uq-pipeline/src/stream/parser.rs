//! Parses a stream's records. A cell that cannot be used is reported and treated as missing.

use uq_core::Family;
use uq_table::{Cell, ColumnKind, Record, RowEncoder, Schema, ValueParser};

use super::any_stream::to_optional;
use super::columns::StreamColumns;
use super::faults::FaultLog;
use super::forecast::Target;
use crate::warning::CellProblem;

/// A row's values, apart from its features, which are in [`RowParser::features`].
pub(super) struct ParsedRow {
    pub(super) time: Option<f64>,
    pub(super) target: Option<Target>,
}

pub(super) struct RowParser {
    pub(super) columns: StreamColumns,
    pub(super) faults: FaultLog,
    /// The features of the last row that was parsed.
    pub(super) features: Vec<Option<f64>>,
    schema: Schema,
    encoder: RowEncoder,
    parser: ValueParser,
    /// `None` if the target names classes.
    family: Option<Family>,
    encoded_features: Vec<f64>,
}

impl RowParser {
    pub(super) fn new(
        columns: StreamColumns,
        faults: FaultLog,
        mut schema: Schema,
        parser: ValueParser,
        family: Option<Family>,
    ) -> Self {
        // A target that names no classes is a number, even if it is only ever 0 or 1.
        schema.target.kind = ColumnKind::Number;
        let (features, encoded_features) = Default::default();
        let encoder = RowEncoder::new(&schema);
        Self { columns, faults, features, schema, encoder, parser, family, encoded_features }
    }

    pub(super) fn parse_record(&mut self, record: &Record) -> ParsedRow {
        self.faults.row_count += 1;
        self.features.clear();
        // In a row of the wrong length any cell may be in any column, so none is used.
        if !record.matches_columns(self.faults.header.get_names()) {
            self.faults.report_malformed_row(record);
            self.features.resize(self.schema.count_features(), None);
            return ParsedRow { time: None, target: None };
        }
        let excluded = &mut self.columns.excluded_text_columns;
        let is_number = |&index: &usize| {
            matches!(self.parser.parse_number(record.get_cell(index)), Cell::Number(_))
        };
        if let Some(position) = excluded.iter().position(is_number) {
            self.faults.report_notice(
                record,
                excluded.remove(position),
                CellProblem::NumberInTextColumn,
            );
        }

        let values =
            (self.schema.inputs.iter().zip(&self.columns.roles.inputs)).map(|(column, &index)| {
                self.faults.parse_cell(&mut self.parser, column, record, index)
            });
        self.encoded_features.clear();
        self.encoder
            .encode_row(values.map(|value| value.unwrap_or(f64::NAN)), &mut self.encoded_features);
        self.features.extend(self.encoded_features.iter().copied().map(to_optional));
        let target = self.parse_target(record);
        ParsedRow { time: self.parse_time(record), target }
    }

    fn parse_target(&mut self, record: &Record) -> Option<Target> {
        let index = self.columns.roles.target;
        let problem = match self.family {
            None => match self.parser.parse_level(record.get_cell(index)) {
                Ok(label) => return label.map(Target::Class),
                Err(error) => CellProblem::InvalidValue(error.into()),
            },
            Some(family) => {
                let value =
                    self.faults.parse_cell(&mut self.parser, &self.schema.target, record, index)?;
                if family.allows(value) {
                    return Some(Target::Number(value));
                }
                CellProblem::OutsideSupport(family)
            }
        };
        self.faults.report_fault(record, index, problem);
        None
    }

    fn parse_time(&mut self, record: &Record) -> Option<f64> {
        let index = self.columns.roles.time?;
        let time = self.parser.parse_timestamp(record.get_cell(index));
        time.map_err(|error| {
            self.faults.report_fault(record, index, CellProblem::InvalidTime(error))
        })
        .ok()
    }
}
