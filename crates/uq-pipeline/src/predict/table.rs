//! Predictions for every row of a table, and the columns in which they are written.

use std::io;

use uq_gp::Joint;
use uq_table::{Error, Field, Record, Result, RowWriter, TableSource, ValueParser, message};

use super::prediction::{Estimate, PredictionKind, RowPrediction};
use super::query::{Query, QueryBatch};
use super::reader::QueryReader;
use crate::output::{
    find_likeliest_class, write_class_set, write_header, write_numbers, write_row_prefix,
};
use crate::pipeline::{Pipeline, PredictOptions};
use crate::warning::Warning;

/// Each draw is an output column.
const MAX_SAMPLES: usize = 10_000;

/// Joint draws of a GP's latent function at every row, for up to 8,192 rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SampleOptions {
    /// The number of draws, from 0 to 10,000.
    pub samples: usize,
    /// Their seed.
    pub seed: u64,
}

/// One row of a table, with its prediction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PredictedRow {
    /// The row's number, counting from 1.
    pub row_number: u64,
    /// Its cells and features.
    pub query: Query,
    /// Its target, or the index of its class, if it has a valid one.
    pub observed: Option<f64>,
    /// The prediction. A fitted model has none if an input is missing.
    pub prediction: Option<RowPrediction>,
    /// Its value in each joint draw, if it has a prediction.
    pub samples: Vec<f64>,
    has_invalid_target: bool,
}

/// A column of dates that is copied to the output.
#[derive(Clone, Debug)]
pub struct DateColumn {
    /// Its name.
    pub name: String,
    index: usize,
    parser: ValueParser,
}

impl DateColumn {
    /// Its Unix time in `record`, in seconds.
    pub fn parse_time(&mut self, record: &Record) -> Option<f64> {
        self.parser.parse_timestamp(record.get_cell(self.index)).ok()
    }
}

/// Predicts the rows of a table or a live pipe, one batch at a time.
pub struct TablePredictor<'a> {
    pipeline: &'a Pipeline,
    reader: QueryReader<'a>,
    options: PredictOptions,
    sampling: SampleOptions,
    /// The names of the columns that a prediction and its samples fill.
    result_names: Vec<String>,
    row_count: u64,
    unpredicted_count: u64,
}

impl<'a> TablePredictor<'a> {
    /// Reads the header, and finds the model's columns in it.
    ///
    /// # Errors
    /// If the model does not support the options, the table cannot be read, or it lacks an input.
    pub fn open(
        pipeline: &'a Pipeline,
        source: TableSource,
        options: PredictOptions,
        sampling: SampleOptions,
    ) -> Result<Self> {
        pipeline.check_kind(options.kind)?;
        let is_valid = sampling.samples <= MAX_SAMPLES;
        uq_core::check::parameter("samples", sampling.samples as f64, is_valid, "at most 10,000")?;
        if sampling.samples > 0 && !pipeline.get_capabilities().predicts_joint {
            let message =
                message!([samples], " needs a fitted GP of numbers or counts; leave it out");
            return Err(message.into());
        }
        let reader = QueryReader::open(source, &pipeline.columns.schema)?;
        let mut result_names = get_result_names(pipeline, options.kind);
        result_names.extend((1..=sampling.samples).map(|number| format!("sample_{number}")));
        Ok(Self {
            pipeline,
            reader,
            options,
            sampling,
            result_names,
            row_count: 0,
            unpredicted_count: 0,
        })
    }

    /// The first copied column that holds dates. Call it before the first batch.
    pub fn find_date_column(&self) -> Option<DateColumn> {
        let mut sample = self.reader.table.get_sample();
        self.reader.encoder.copied_indices.iter().find_map(|&index| {
            let first_record = *sample.records.first().filter(|_| sample.is_date_column(index))?;
            sample.infer_date_order(index);
            let name = sample.header.get_names()[index].clone();
            let mut column = DateColumn { name, index, parser: sample.parser.clone() };
            column.parse_time(first_record).map(|_| column)
        })
    }

    /// Predicts the rows that are available, waiting only for the first. The result is empty at the end of
    /// the table.
    ///
    /// # Errors
    /// If a row is malformed. The rows before it have then been returned.
    pub fn predict_batch(&mut self) -> Result<Vec<PredictedRow>> {
        let queries = match self.sampling.samples {
            0 => self.reader.read_batch()?,
            _ => self.reader.read_all_rows(Joint::MAX_ROWS)?,
        };
        if queries.len() > Joint::MAX_ROWS && self.sampling.samples > 0 {
            let message = message!([samples], " takes up to 8,192 rows; use fewer");
            return Err(self.reader.add_source_name(message));
        }
        let predictions = (self.pipeline.predict_queries(&queries, self.options))
            .map_err(|error| self.reader.add_source_name(error))?;
        let draws = self.draw_samples(&queries)?;

        let mut predicted_index = 0;
        let mut rows = Vec::with_capacity(queries.len());
        for (query, prediction) in queries.into_iter().zip(predictions) {
            let mut samples = Vec::new();
            if prediction.is_some() {
                samples.extend(draws.iter().map(|draw| draw[predicted_index]));
                predicted_index += 1;
            }
            self.row_count += 1;
            self.unpredicted_count += u64::from(prediction.is_none());
            let target = self.reader.parse_target(&query.record);
            rows.push(PredictedRow {
                row_number: self.row_count,
                query,
                has_invalid_target: target.is_err(),
                observed: target.unwrap_or_default(),
                prediction,
                samples,
            });
        }
        Ok(rows)
    }

    /// Each draw, with one value for each complete query.
    fn draw_samples(&self, queries: &[Query]) -> Result<Vec<Vec<f64>>> {
        let SampleOptions { samples, seed } = self.sampling;
        let Some(model) = self.pipeline.get_model().filter(|_| samples > 0 && !queries.is_empty())
        else {
            return Ok(Vec::new());
        };
        let level = self.pipeline.get_level();
        let batch =
            QueryBatch::new(queries, &self.pipeline.columns.schema, PredictionKind::Latent, level);
        (model.predict_joint(batch.get_rows()?))
            .and_then(|joint| joint.samples(samples, seed).map_err(Error::from))
            .map_err(|error| error.with_context(message!([samples])))
    }

    /// Removes and returns the warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.reader.take_warnings()
    }

    /// A warning about the rows so far that have no prediction, if there are any.
    pub fn get_unpredicted_warning(&self) -> Option<Warning> {
        (self.unpredicted_count > 0).then(|| Warning::UnpredictedRows {
            unpredicted_count: self.unpredicted_count,
            row_count: self.row_count,
            has_link: self.pipeline.get_model().is_some_and(|model| model.get_link().is_some()),
        })
    }

    /// Writes the names of the output columns.
    ///
    /// # Errors
    /// If the output fails.
    pub fn write_header(&self, writer: &mut dyn RowWriter) -> io::Result<()> {
        let QueryReader { table, encoder, .. } = &self.reader;
        let observed = encoder.target_index.map(|_| String::from("observed"));
        let names: Vec<String> = observed.into_iter().chain(self.result_names.clone()).collect();
        write_header(writer, table.get_header(), &encoder.copied_indices, &names)
    }

    /// Writes one output row.
    ///
    /// # Errors
    /// If the output fails.
    pub fn write_row(&self, writer: &mut dyn RowWriter, row: &PredictedRow) -> io::Result<()> {
        let (encoder, record) = (&self.reader.encoder, &row.query.record);
        let classes = self.pipeline.columns.schema.get_classes();
        write_row_prefix(writer, row.row_number, record, &encoder.copied_indices)?;
        if let Some(index) = encoder.target_index {
            let is_text = classes.is_some() || row.has_invalid_target;
            let field =
                if is_text { Field::Text(record.get_cell(index)) } else { row.observed.into() };
            writer.write_field(field)?;
        }
        match &row.prediction {
            Some(prediction) => {
                write_prediction(writer, prediction, classes.unwrap_or_default())?;
                write_numbers(writer, &row.samples)?;
            }
            None => {
                self.result_names.iter().try_for_each(|_| writer.write_field(Field::Missing))?
            }
        }
        writer.end_row()
    }
}

fn get_result_names(pipeline: &Pipeline, kind: PredictionKind) -> Vec<String> {
    let is_observation = kind == PredictionKind::Observation;
    let mut names: Vec<String> = match pipeline.columns.schema.get_classes() {
        _ if kind == PredictionKind::Mean => ["mean", "lower", "upper"].map(String::from).into(),
        Some(classes) if is_observation => (["class".into()].into_iter())
            .chain(classes.iter().map(|class| format!("p_{class}")))
            .chain(pipeline.conformal.as_ref().map(|_| "set".into()))
            .collect(),
        _ => ["mean", "sd", "lower", "upper"].map(String::from).into(),
    };
    if is_observation && pipeline.get_capabilities().decomposes_variance {
        names.extend(["noise_sd", "ignorance_sd"].map(String::from));
    }
    names
}

fn write_prediction(
    writer: &mut dyn RowWriter,
    RowPrediction { estimate, uncertainty }: &RowPrediction,
    classes: &[String],
) -> io::Result<()> {
    match estimate {
        Estimate::Distribution { prediction, interval } => {
            write_numbers(
                writer,
                &[prediction.mean(), prediction.sd(), interval.lower, interval.upper],
            )?;
        }
        Estimate::Mean { mean, interval } => {
            write_numbers(writer, &[*mean, interval.lower, interval.upper])?;
        }
        Estimate::Classes { probabilities, set } => {
            let (label, _) = find_likeliest_class(classes, probabilities).unwrap_or_default();
            writer.write_field(Field::Text(label.as_bytes()))?;
            write_numbers(writer, probabilities)?;
            set.iter().try_for_each(|set| write_class_set(writer, set, classes))?;
        }
    }
    uncertainty.iter().try_for_each(|variances| {
        write_numbers(writer, &[variances.noise.sqrt(), variances.ignorance.sqrt()])
    })
}
