//! Measurement of multi-step errors, by replaying recent rows with their targets withheld.

use serde::{Deserialize, Serialize};
use uq_core::{OnlineModel, Result, check};

use crate::calibration::horizons::{BACKTEST_HORIZON, HorizonVariance};
use crate::forecaster::Forecaster;

/// The row of the first backtest: just after the warm-up and the first calibration samples.
pub(crate) const FIRST_BACKTEST_ROW: u64 = 24;
/// The cap on a backtest's rows when targets are sparse, which bounds its memory and latency.
const MAX_BACKTEST_ROW_COUNT: u64 = 512;
/// Backtests start every 1/this of the stream's age, so that the first estimates come quickly.
const BACKTEST_INTERVAL_DIVISOR: u64 = 10;
/// The longest interval between starts. One row in eight is then replayed.
const MAX_BACKTEST_INTERVAL: u64 = 8 * BACKTEST_HORIZON;

/// Returns the earliest start of the backtest after the one that starts at `row_count`.
pub(crate) fn schedule_next_backtest(row_count: u64) -> u64 {
    row_count + (row_count / BACKTEST_INTERVAL_DIVISOR).min(MAX_BACKTEST_INTERVAL)
}

/// A withheld target, and its error when the earlier targets were available.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct BacktestOutcome {
    pub(crate) target: f64,
    pub(crate) one_step_error: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BacktestRow {
    pub(crate) x: Vec<Option<f64>>,
    pub(crate) elapsed: f64,
    pub(crate) outcome: Option<BacktestOutcome>,
}

/// A snapshot of the forecaster, and the rows since.
///
/// The rows are replayed in one batch, because alternating between the snapshot and the live model
/// would evict both from the CPU cache.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HorizonBacktest {
    forecaster: Forecaster,
    rows: Vec<BacktestRow>,
}

impl HorizonBacktest {
    pub(crate) fn new(forecaster: Forecaster) -> Self {
        Self { forecaster, rows: Vec::new() }
    }

    /// Adds `row`. Returns whether the backtest now has all its rows.
    pub(crate) fn record_row(&mut self, row: BacktestRow) -> bool {
        self.rows.push(row);
        let spacing = self.forecaster.features.lags.get_spacing();
        self.rows.len() as u64
            >= BACKTEST_HORIZON.saturating_mul(spacing).min(MAX_BACKTEST_ROW_COUNT)
    }

    /// Replays the rows on `model`, which was copied with the forecaster, and adds the errors to
    /// `horizon_variance`. A failed forecast ends the replay.
    pub(crate) fn run_backtest(
        mut self,
        model: &mut dyn OnlineModel,
        horizon_variance: &mut HorizonVariance,
    ) {
        for BacktestRow { x, elapsed, outcome } in self.rows {
            let gap_length = self.forecaster.features.lags.get_gap_length();
            let Ok(mean) = self.forecaster.advance_without_target(model, &x, elapsed) else {
                return;
            };
            if let Some(BacktestOutcome { target, one_step_error }) = outcome {
                horizon_variance.learn_errors(gap_length, target - mean, one_step_error);
            }
        }
    }

    pub(crate) fn validate(&self, model: &dyn OnlineModel, input_count: usize) -> Result<()> {
        self.forecaster.validate(model)?;
        check::length("backtest inputs", input_count, self.forecaster.features.get_input_count())?;
        self.rows
            .iter()
            .try_for_each(|row| check::length("backtest inputs", input_count, row.x.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_model::{SumModel, create_settings};

    #[test]
    fn backtest_withholds_the_targets_and_measures_their_errors() {
        let mut model = SumModel::new(1);
        let mut backtest =
            HorizonBacktest::new(Forecaster::new(&model, create_settings(1)).unwrap());
        // A persistence forecast of the ramp 1, 2, 3, … has the error g + 1 after a gap of g.
        let full_row = (1..).find(|&row| {
            let outcome = Some(BacktestOutcome { target: row as f64, one_step_error: 1.0 });
            backtest.record_row(BacktestRow { x: Vec::new(), elapsed: 1.0, outcome })
        });
        assert_eq!(full_row, Some(BACKTEST_HORIZON));

        let (mut measured, mut expected) = (HorizonVariance::default(), HorizonVariance::default());
        backtest.run_backtest(&mut model, &mut measured);
        (0..BACKTEST_HORIZON).for_each(|gap| expected.learn_errors(gap, gap as f64 + 1.0, 1.0));
        assert_eq!(format!("{measured:?}"), format!("{expected:?}"));
        assert!(model.observations.is_empty());
    }

    #[test]
    fn interval_between_backtests_grows_to_a_cap() {
        assert_eq!([100, 1000, 100_000].map(schedule_next_backtest), [110, 1100, 100_512]);
    }
}
