//! Running scores of a session's forecasts.

use uq_calibrate::{ClassScores, IntervalScores};
use uq_core::{Family, Result};
use uq_stream::StreamSettings;

use super::forecast::{AnyForecast, RowForecast, Target};

/// Counts and scores of the rows that a session has observed, in fixed memory. They are not saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamStatistics {
    /// The number of rows.
    pub row_count: u64,
    /// The number of rows with an imputed input.
    pub imputed_count: u64,
    /// The number of rows with a rejected outlier.
    pub outlier_count: u64,
    /// The number of cells and rows that could not be used.
    pub fault_count: u64,
    /// The number of rows with a target and a bounded interval or set.
    pub scored_count: u64,
    /// The number of those whose interval or set contained the target.
    pub covered_count: u64,
    /// The scores of numbers and counts.
    pub interval_scores: IntervalScores,
    /// The scores of classes, including zeros and ones.
    pub class_scores: ClassScores,
    is_binomial: bool,
}

impl StreamStatistics {
    pub(super) fn new(settings: &StreamSettings) -> Result<Self> {
        Ok(Self {
            row_count: 0,
            imputed_count: 0,
            outlier_count: 0,
            fault_count: 0,
            scored_count: 0,
            covered_count: 0,
            interval_scores: IntervalScores::new(settings.level)?,
            class_scores: ClassScores::default(),
            is_binomial: settings.family == Family::Binomial,
        })
    }

    /// The fraction of scored rows that were covered, if there are any.
    pub fn get_coverage(&self) -> Option<f64> {
        (self.scored_count > 0).then(|| self.covered_count as f64 / self.scored_count as f64)
    }

    pub(super) fn add_row(&mut self, row: &RowForecast) -> Result<()> {
        let flags = row.get_flags();
        self.row_count += 1;
        self.imputed_count += u64::from(flags.is_imputed);
        self.outlier_count += u64::from(flags.is_outlier);
        let Some(is_outside) = row.is_outside().filter(|_| row.is_bounded()) else { return Ok(()) };
        self.scored_count += 1;
        self.covered_count += u64::from(!is_outside);
        match (&row.forecast, &row.target) {
            (AnyForecast::Number(forecast), &Some(Target::Number(target))) if self.is_binomial => {
                self.class_scores.push(&[1.0 - forecast.mean(), forecast.mean()], target as usize)
            }
            (AnyForecast::Number(forecast), &Some(Target::Number(target))) => {
                self.interval_scores.push(forecast.mean(), forecast.bounds, target)
            }
            (AnyForecast::Class(forecast), Some(Target::Class(label))) => {
                // The first row of a class has no probability to score.
                let mut known_labels = row.labels.iter().take(forecast.probabilities.len());
                let class = known_labels.position(|known| known == label);
                class.map_or(Ok(()), |class| self.class_scores.push(&forecast.probabilities, class))
            }
            _ => Ok(()),
        }
    }
}
