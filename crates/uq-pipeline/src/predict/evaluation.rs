//! Scores of a model's predictions against a table's targets.

use uq_calibrate::{ClassScores, Scores};
use uq_table::{Error, Result, TableSource, message};

use super::prediction::{Estimate, PredictionKind};
use super::reader::QueryReader;
use crate::pipeline::{Pipeline, PredictOptions};
use crate::warning::Warning;

/// The scores of a model on a table. Either `scores` or `class_scores` has a summary.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of rows, including those with a missing value or an unbounded interval, which are not
    /// scored.
    pub row_count: u64,
    /// The nominal coverage of the intervals or sets.
    pub level: f64,
    /// The scores of a model of numbers.
    pub scores: Scores,
    /// The scores of a model of classes.
    pub class_scores: ClassScores,
    /// The scores of a calibrated classifier's conformal sets.
    pub sets: Option<SetSummary>,
}

/// The scores of conformal sets of classes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SetSummary {
    /// The fraction of sets that contain the true class.
    pub coverage: f64,
    /// The mean number of classes in a set.
    pub mean_size: f64,
}

impl Pipeline {
    /// Scores the predictions for a table against its targets, in fixed memory. `level` defaults to the
    /// model's.
    ///
    /// # Errors
    /// If the table cannot be read, lacks a column, or has no row that can be scored.
    pub fn evaluate_table(
        &self,
        source: TableSource,
        level: Option<f64>,
        handle_warning: &mut dyn FnMut(Warning),
    ) -> Result<Evaluation> {
        let mut reader = QueryReader::open(source, &self.columns.schema)?;
        let level = level.unwrap_or(self.get_level());
        let result = self.score_rows(&mut reader, level, handle_warning);
        reader.take_warnings().into_iter().for_each(handle_warning);
        result.map_err(|error| reader.add_source_name(error))
    }

    fn score_rows(
        &self,
        reader: &mut QueryReader<'_>,
        level: f64,
        handle_warning: &mut dyn FnMut(Warning),
    ) -> Result<Evaluation> {
        let target_index =
            reader.table.get_header().find_column(&self.columns.schema.target.name)?;
        let options = PredictOptions { kind: PredictionKind::Observation, level: Some(level) };
        let mut scores = Scores::new(level)?;
        let mut class_scores = ClassScores::default();
        let (mut row_count, mut covering_set_count, mut total_set_size) = (0, 0, 0);
        loop {
            let queries = reader.read_batch()?;
            reader.take_warnings().into_iter().for_each(&mut *handle_warning);
            if queries.is_empty() {
                break;
            }
            for (query, prediction) in queries.iter().zip(self.predict_queries(&queries, options)?)
            {
                row_count += 1;
                let Some(target) = reader.parse_target(&query.record)? else { continue };
                let result = match prediction.map(|prediction| prediction.estimate) {
                    Some(Estimate::Distribution { prediction, interval }) => {
                        scores.push_with(&prediction, interval, target)
                    }
                    Some(Estimate::Classes { probabilities, set }) => {
                        let set = set.unwrap_or_default();
                        covering_set_count += u64::from(set.contains(&(target as usize)));
                        total_set_size += set.len() as u64;
                        class_scores.push(&probabilities, target as usize)
                    }
                    Some(Estimate::Mean { .. }) | None => Ok(()),
                };
                result.map_err(|error| {
                    let location =
                        reader.table.get_header().locate_cell(&query.record, target_index);
                    Error::from(error).with_context(location.to_string())
                })?;
            }
        }
        let class_summary = class_scores.summary();
        if scores.summary().is_none() && class_summary.is_none() {
            return Err(message!(
                "no row can be scored; each needs its inputs, its target and a bounded interval"
            )
            .into());
        }
        let sets = class_summary.filter(|_| self.conformal.is_some()).map(|summary| SetSummary {
            coverage: covering_set_count as f64 / summary.rows as f64,
            mean_size: total_set_size as f64 / summary.rows as f64,
        });
        Ok(Evaluation { row_count, level, scores, class_scores, sets })
    }
}
