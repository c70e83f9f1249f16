//! Parses a training table into a spool, and completes its schema.

use std::path::PathBuf;

use uq_core::Family;
use uq_table::{
    Column, ReadMode, Record, Result, Schema, TableReader, TableSource, ValueFormat, message,
};

use super::columns::TrainingColumns;
use super::data::{SpooledValue, TrainingData};
use super::plan::{ColumnSource, ReadPlan};
use super::spool::Spool;
use super::statistics::{ColumnStatistics, SpooledColumn};
use super::task::{FitEvent, FitObserver};
use crate::warning::Warning;

pub(crate) fn read_training_data(
    mut source: TableSource,
    plan: &ReadPlan<'_>,
    spool_directory: PathBuf,
    observer: &dyn FitObserver,
) -> Result<TrainingData> {
    let target = match plan.columns {
        ColumnSource::Selection(selection) => &selection.target,
        ColumnSource::Schema(schema) => {
            source.options.format = source.options.format.apply_defaults(&schema.format);
            &schema.target.name
        }
    };
    let format = source.options.format.clone();
    let mut reader = TableReader::open(source, target, ReadMode::Batch)?;
    spool_rows(&mut reader, plan, spool_directory, observer)
        .and_then(|(spool, columns)| summarize_rows(spool, columns, format, plan, observer))
        .map_err(|error| error.with_source_name(reader.get_name()))
}

fn spool_rows(
    reader: &mut TableReader,
    plan: &ReadPlan<'_>,
    spool_directory: PathBuf,
    observer: &dyn FitObserver,
) -> Result<(Spool, TrainingColumns)> {
    let forward_warnings = |reader: &mut TableReader| {
        reader
            .take_warnings()
            .into_iter()
            .for_each(|warning| observer.handle_event(warning.into()));
    };
    forward_warnings(reader);
    let mut sample = reader.get_sample();
    let mut columns = TrainingColumns::select_columns(&mut sample, plan, observer)?;
    let mut value_parser = sample.parser;

    let parsers = &mut columns.parsers;
    let mut spool = Spool::new(parsers.len(), spool_directory);
    let mut record = Record::default();
    let mut row = vec![0.0; parsers.len()];
    while reader.read_record(&mut record)? {
        if record.is_blank() {
            continue;
        }
        let header = reader.get_header();
        header.check_cell_count(&record)?;
        for (value, parser) in row.iter_mut().zip(&mut *parsers) {
            *value = parser.parse_value(&record, &mut value_parser, header)?;
        }
        plan.check_row(&row, |column| header.locate_cell(&record, parsers[column].index))?;
        spool.push_row(&row)?;
    }
    forward_warnings(reader);
    spool.flush_rows()?;
    Ok((spool, columns))
}

fn summarize_rows(
    spool: Spool,
    TrainingColumns { parsers, mut copied_names }: TrainingColumns,
    format: ValueFormat,
    plan: &ReadPlan<'_>,
    observer: &dyn FitObserver,
) -> Result<TrainingData> {
    let mut columns: Vec<SpooledColumn> = (parsers.into_iter().enumerate())
        .map(|(spool_index, parser)| SpooledColumn { spool_index, parser })
        .collect();
    let identifiers = columns.extract_if(.., |column| column.parser.is_identifier());
    copied_names.extend(identifiers.map(|column| column.parser.column.name));
    let first_input = plan.count_leading_columns();
    if columns.len() <= first_input {
        return Err(message!(
            "there is no column to predict from; list some in ",
            [inputs],
            ", where a date counts in days"
        )
        .into());
    }
    observer.handle_event(FitEvent::ColumnsSelected {
        target: format_title(&columns[0]),
        inputs: columns[first_input..].iter().map(format_title).collect(),
        copied: copied_names,
    });

    let statistics = ColumnStatistics::compute_statistics(&spool, &columns, first_input)?;
    if statistics.row_count < spool.row_count {
        let incomplete = columns.iter().filter(|column| column.parser.missing_count > 0);
        observer.handle_event(FitEvent::Warning(Warning::DroppedRows {
            dropped_count: spool.row_count - statistics.row_count,
            row_count: spool.row_count,
            columns: incomplete.map(|column| column.parser.column.name.clone()).collect(),
        }));
    }
    if let Some(target) = statistics.find_dominant_target()
        && plan.requirements.family == Family::Gaussian.into()
        && plan.requirements.auxiliary.is_empty()
    {
        observer.handle_event(Warning::DominantTarget(target).into());
    }

    let mut values = Vec::new();
    for (column, level_counts) in columns.iter_mut().zip(&statistics.level_counts) {
        let mut warnings = Vec::new();
        let level_indices = column.parser.sort_levels(level_counts, &mut warnings)?;
        warnings.into_iter().for_each(|warning| observer.handle_event(warning.into()));
        values.push(SpooledValue { spool_index: column.spool_index, level_indices });
    }
    let columns = columns.into_iter().map(|column| column.parser.column).collect();
    let mut schema = create_schema(columns, plan)?;
    schema.format = format;
    for (column, &range) in schema.inputs.iter_mut().zip(&statistics.ranges[first_input..]) {
        if column.get_levels().is_none() {
            column.extend_range(range);
        }
    }
    Ok(TrainingData::new(schema, spool, values, statistics))
}

/// A column's name, with its number of levels if it is categorical.
fn format_title(column: &SpooledColumn) -> String {
    let column = &column.parser.column;
    match column.get_levels() {
        Some(levels) => format!("{} ({} levels)", column.name, levels.len()),
        None => column.name.clone(),
    }
}

fn create_schema(mut columns: Vec<Column>, plan: &ReadPlan<'_>) -> Result<Schema> {
    let selection = match plan.columns {
        ColumnSource::Schema(schema) => return Ok(schema.clone()),
        ColumnSource::Selection(selection) => selection,
    };
    let inputs = columns.split_off(plan.count_leading_columns());
    let mut schema = Schema::new(inputs, columns.swap_remove(0));
    schema.time = selection.time.clone();
    schema.auxiliary = plan.requirements.auxiliary.clone();
    schema.encoding = plan.requirements.encoding;
    plan.check_schema(&schema).map(|()| schema)
}
