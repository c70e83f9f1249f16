//! A stream that takes rows of raw values.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use uq_core::ModelFile;
use uq_stream::MAX_STREAM_CLASSES;
use uq_table::{
    ColumnRoles, Error, ErrorKind, Header, Record, Result, RowWriter, TableSample, ValueFormat,
    message,
};

use super::any_stream::AnyStream;
use super::columns::StreamColumns;
use super::config::StreamConfig;
use super::faults::FaultLog;
use super::forecast::{RowForecast, Target};
use super::origin::Origin;
use super::parser::{ParsedRow, RowParser};
use super::statistics::StreamStatistics;
use crate::output::{write_header, write_row_prefix};
use crate::warning::{CellProblem, Warning};

/// A stream that takes rows of raw values. It forecasts each row, and then learns from it.
///
/// A cell that cannot be used is treated as missing, and gives a [warning](Self::take_warnings).
pub struct StreamSession {
    stream: Box<dyn AnyStream>,
    parser: RowParser,
    statistics: StreamStatistics,
    /// A shared copy of the stream's classes.
    labels: Arc<[String]>,
    /// The classes that have an output column, if the target names classes.
    output_classes: Option<Vec<String>>,
    state_path: Option<PathBuf>,
    /// The stream's row count at the last save.
    saved_row_count: Option<u64>,
}

impl StreamSession {
    /// Starts or resumes a stream whose columns are inferred from `first_row`, which is pairs of a column's
    /// name and its value. That row is not observed: pass it to [`observe_row`](Self::observe_row) too.
    ///
    /// # Errors
    /// If a column is absent, a parameter is invalid, or a saved state or model cannot be read or differs
    /// from `config`.
    pub fn from_first_row(config: &StreamConfig, first_row: &[(&str, &str)]) -> Result<Self> {
        let origin = Origin::load(config)?;
        let format = origin.resolve_format(&config.format);
        let header = Header::new(first_row.iter().map(|&(name, _)| name.into()).collect());
        let record = Record::from_cells(1, first_row.iter().map(|&(_, value)| value));
        Self::start(
            config,
            origin,
            TableSample::new("the stream", &header, [&record], &format),
            format,
        )
    }

    pub(super) fn start(
        config: &StreamConfig,
        origin: Origin<'_>,
        mut sample: TableSample<'_>,
        format: ValueFormat,
    ) -> Result<Self> {
        let columns = StreamColumns::select_columns(&mut sample, config, origin.get_schema())
            .map_err(|error| error.with_source_name(sample.source_name))?;
        let (stream, schema) =
            origin.start_stream(columns.to_schema(sample.header, format), columns.has_labels)?;
        let output_classes =
            select_output_classes(config, &*stream, &sample, columns.roles.target)?;

        let used_columns = [&[columns.roles.target], &columns.roles.inputs[..]].concat();
        used_columns.iter().for_each(|&index| sample.infer_number_format(index));
        let mut faults = FaultLog::new(sample.source_name, sample.header);
        faults.warnings.extend(sample.find_missing_code(&used_columns).map(Warning::from));
        let family = stream.get_labels().is_none().then_some(stream.get_settings().family);
        Ok(Self {
            parser: RowParser::new(columns, faults, schema, sample.parser, family),
            statistics: StreamStatistics::new(stream.get_settings())?,
            labels: stream.get_labels().unwrap_or_default().into(),
            output_classes,
            // With no row to infer them from, the columns are a guess that must not be saved.
            state_path: config.state.clone().filter(|_| !sample.records.is_empty()),
            saved_row_count: None,
            stream,
        })
    }

    /// Forecasts a row, and then learns from it. `row` is pairs of a column's name and its value, in any
    /// order. A column that it omits is missing.
    ///
    /// # Errors
    /// If it names a column that the first row did not have. Nothing has then changed.
    pub fn observe_row(&mut self, row: &[(&str, &str)]) -> Result<RowForecast> {
        let record = self.get_header().create_record(self.statistics.row_count + 1, row)?;
        self.observe_record(&record)
    }

    /// The same for a record with the cells in the order of the [header](Self::get_header).
    ///
    /// # Errors
    /// If a new class would exceed the memory limit.
    pub fn observe_record(&mut self, record: &Record) -> Result<RowForecast> {
        let ParsedRow { time, mut target } = self.parser.parse_record(record);
        let RowParser { columns, faults, features, .. } = &mut self.parser;
        let is_new_class = |target: &mut Target| matches!(target, Target::Class(label) if !self.labels.contains(label));
        if self.labels.len() == MAX_STREAM_CLASSES && target.take_if(is_new_class).is_some() {
            faults.report_fault(record, columns.roles.target, CellProblem::TooManyClasses);
        }
        let forecast =
            self.stream.observe_row(time, features, target.as_ref()).map_err(|error| {
                (Error::from(error).with_context(format_args!("line {}", record.line)))
                    .with_source_name(&faults.source_name)
            })?;

        let labels = self.stream.get_labels().unwrap_or_default();
        let new_label = labels.get(self.labels.len());
        if new_label.is_some() {
            self.labels = labels.into();
        }
        let row_number = self.stream.count_rows();
        let row =
            RowForecast { row_number, time, target, forecast, labels: Arc::clone(&self.labels) };
        if let Some(index) = columns.roles.time.filter(|_| row.get_flags().is_out_of_order) {
            faults.report_fault(record, index, CellProblem::TimeOutOfOrder);
        }
        if let (Some(label), Some(output_classes)) = (new_label, &self.output_classes)
            && !output_classes.contains(label)
        {
            faults.report_notice(record, columns.roles.target, CellProblem::ClassWithoutColumn);
        }
        self.statistics.fault_count = faults.fault_count;
        self.statistics.add_row(&row)?;
        Ok(row)
    }

    /// The forecasts of the following rows, with unknown inputs and no targets. The iterator does not end,
    /// and the session does not change.
    pub fn forecast_ahead(&self) -> impl Iterator<Item = Result<RowForecast>> + use<> {
        let mut stream = self.stream.clone_stream();
        let features = vec![None; stream.count_features()];
        let labels = Arc::clone(&self.labels);
        std::iter::repeat_with(move || {
            let forecast = stream.observe_row(None, &features, None)?;
            let (row_number, labels) = (stream.count_rows(), Arc::clone(&labels));
            Ok(RowForecast { row_number, time: None, target: None, forecast, labels })
        })
    }

    /// Writes the state atomically to the configured file, if there is one and a row has been observed
    /// since the last save. It takes no [lock](crate::ModelLock).
    ///
    /// # Errors
    /// If the file cannot be written. Any previous file is then unchanged.
    pub fn save_state(&mut self) -> Result<()> {
        let row_count = Some(self.stream.count_rows());
        if let Some(path) = self.state_path.as_ref().filter(|_| self.saved_row_count != row_count) {
            let result = self
                .stream
                .encode_state()
                .and_then(|bytes| ModelFile::from_bytes(bytes).save(path));
            result.map_err(|error| {
                let context = "cannot save the state; check that its directory exists and has room";
                Error::from(error).with_context(context)
            })?;
            self.saved_row_count = row_count;
        }
        Ok(())
    }

    /// Removes and returns the warnings so far. They accumulate until this is called.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.parser.faults.warnings)
    }

    /// The names of the columns in a row.
    pub fn get_header(&self) -> &Header {
        &self.parser.faults.header
    }

    /// The role of each of those columns.
    pub fn get_roles(&self) -> &ColumnRoles {
        &self.parser.columns.roles
    }

    /// Whether the timestamps are dates, and not plain numbers.
    pub fn has_dates(&self) -> bool {
        self.parser.columns.has_dates
    }

    /// Whether the target names classes.
    pub fn has_classes(&self) -> bool {
        self.output_classes.is_some()
    }

    /// The nominal coverage of the intervals and sets.
    pub fn get_level(&self) -> f64 {
        self.stream.get_settings().level
    }

    /// The number of rows that the stream has observed, including those before it was resumed.
    pub fn count_rows(&self) -> u64 {
        self.stream.count_rows()
    }

    /// The counts and scores of this session's rows.
    pub fn get_statistics(&self) -> &StreamStatistics {
        &self.statistics
    }

    /// Writes the names of the output columns.
    ///
    /// # Errors
    /// If the output fails.
    pub fn write_header(&self, writer: &mut dyn RowWriter) -> io::Result<()> {
        let names = RowForecast::get_field_names(self.output_classes.as_deref());
        write_header(writer, self.get_header(), &self.get_roles().copied, &names)
    }

    /// Writes one output row. The copied cells come from `record`, which may be empty.
    ///
    /// # Errors
    /// If the output fails.
    pub fn write_row(
        &self,
        writer: &mut dyn RowWriter,
        record: &Record,
        row: &RowForecast,
    ) -> io::Result<()> {
        write_row_prefix(writer, row.row_number, record, &self.get_roles().copied)?;
        row.write_fields(writer, self.output_classes.as_deref().unwrap_or_default())?;
        writer.end_row()
    }
}

fn select_output_classes(
    config: &StreamConfig,
    stream: &dyn AnyStream,
    sample: &TableSample<'_>,
    target_index: usize,
) -> Result<Option<Vec<String>>> {
    match (stream.get_labels(), config.classes.is_empty()) {
        (None, true) => Ok(None),
        (None, false) => {
            let message = message!([classes], " needs ", [family = "multinomial"]);
            Err(Error::new(ErrorKind::Configuration, message))
        }
        (Some(_), false) => Ok(Some(config.classes.clone())),
        (Some(known), true) => {
            let mut parser = sample.parser.clone();
            let sampled =
                sample.iter_cells(target_index).filter_map(|cell| parser.parse_level(cell).ok()?);
            let labels: BTreeSet<String> = known.iter().cloned().chain(sampled).collect();
            Ok(Some(labels.into_iter().take(MAX_STREAM_CLASSES).collect()))
        }
    }
}
