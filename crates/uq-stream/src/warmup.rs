//! The buffer of a stream's first rows.

use serde::{Deserialize, Serialize};
use uq_core::{Family, Moments, Prediction, Result};

/// The number of rows that are buffered: enough for a trimmed range to reveal an outlier among them.
const WARMUP_ROW_COUNT: usize = 8;
/// No start-up transient is discarded after this many rows, so that the warm-up ends.
const MAX_TRANSIENT_ROW_COUNT: u64 = 3 * WARMUP_ROW_COUNT as u64;
/// A difference above this multiple of the median one ends a transient. Noise rarely reaches it.
const TRANSIENT_DIFFERENCE_RATIO: f64 = 15.0;
/// The mean of counts or classes includes one pseudo-row with this target, so that it is never 0 or 1.
const PRIOR_TARGET: f64 = 0.5;

/// A row of inputs and its transformed target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WarmupRow {
    pub(crate) x: Vec<Option<f64>>,
    pub(crate) target: f64,
}

/// Holds the first rows until there are enough to detect outliers among them. Meanwhile the
/// forecast is the mean and sd of their targets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WarmupBuffer {
    pub(crate) rows: Vec<WarmupRow>,
}

impl WarmupBuffer {
    pub(crate) fn predict_target(&self, family: Family) -> Result<Prediction> {
        let targets: Moments = self.rows.iter().map(|row| row.target).collect();
        let count = targets.count();
        let mean = match family {
            Family::Gaussian => targets.mean(),
            _ => (count * targets.mean() + PRIOR_TARGET) / (count + 1.0),
        };
        Prediction::normal(mean, if count < 2.0 { f64::INFINITY } else { targets.scale().spread })
    }

    pub(crate) fn is_full(&self) -> bool {
        self.rows.len() >= WARMUP_ROW_COUNT
    }

    /// In a full buffer, discards the rows before the last abnormally large change in the target,
    /// such as those of a sensor that is starting up. `stream_row_count` includes discarded rows.
    pub(crate) fn discard_transient(&mut self, stream_row_count: u64) {
        if !self.is_full() || stream_row_count >= MAX_TRANSIENT_ROW_COUNT {
            return;
        }
        let differences: Vec<f64> = self
            .rows
            .array_windows()
            .map(|[older, newer]| (newer.target - older.target).abs())
            .collect();
        let mut sorted = differences.clone();
        sorted.sort_by(f64::total_cmp);
        let threshold = TRANSIENT_DIFFERENCE_RATIO * sorted[sorted.len() / 2];
        if threshold > 0.0
            && let Some(index) = differences.iter().rposition(|&difference| difference > threshold)
        {
            self.rows.drain(..=index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_buffer(targets: &[f64]) -> WarmupBuffer {
        WarmupBuffer {
            rows: targets.iter().map(|&target| WarmupRow { x: Vec::new(), target }).collect(),
        }
    }

    #[test]
    fn forecast_has_the_moments_of_the_targets() {
        let prediction = create_buffer(&[1.0, 5.0]).predict_target(Family::Gaussian).unwrap();
        assert_eq!((prediction.mean(), prediction.sd()), (3.0, 2.0));
        let prediction = create_buffer(&[0.0]).predict_target(Family::Binomial).unwrap();
        assert_eq!((prediction.mean(), prediction.sd()), (0.25, f64::INFINITY));
    }

    #[test]
    fn transient_is_discarded_only_early_in_the_stream() {
        let remaining_counts = [8, MAX_TRANSIENT_ROW_COUNT].map(|stream_row_count| {
            let mut buffer = create_buffer(&[0.0, 0.0, 50.0, 51.0, 50.0, 51.0, 50.0, 51.0]);
            buffer.discard_transient(stream_row_count);
            buffer.rows.len()
        });
        assert_eq!(remaining_counts, [6, 8]);
    }
}
