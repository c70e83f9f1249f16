//! Conversion of timestamps in any unit to elapsed time in sampling intervals.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// The number of recent intervals that estimate the sampling interval. It is odd, for the median.
const INTERVAL_HISTORY_LENGTH: usize = 31;
/// The cap on the elapsed time, so that one corrupt timestamp cannot make the model forget everything.
const MAX_ELAPSED_INTERVALS: f64 = 1000.0;
/// The trimmed mean drops the longest of every so many intervals, which may be outages. It is used
/// only once it drops at least one.
const TRIMMING_DIVISOR: usize = 8;
/// Rows arrive in bursts if the trimmed mean exceeds this multiple of the median. The median is
/// then the interval within a burst, so the mean is used.
const BURST_MEAN_RATIO: f64 = 2.0;

/// Computes elapsed = (t − t_previous)/Δ − (rows without a timestamp in between), where the
/// sampling interval Δ is the median of the recent intervals.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    /// The latest timestamp that was in order.
    last_timestamp: Option<f64>,
    /// The previous timestamp, if it was out of order.
    out_of_order_timestamp: Option<f64>,
    /// The number of rows since `last_timestamp` that had no usable timestamp.
    untimed_row_count: f64,
    intervals: VecDeque<f64>,
}

impl Clock {
    /// Returns the elapsed time since the previous row, or `None` if `timestamp` is out of order.
    ///
    /// A timestamp that continues from an out-of-order one is accepted: either the clock was reset,
    /// or `last_timestamp` was corrupt.
    pub(crate) fn record_timestamp(&mut self, timestamp: f64) -> Option<f64> {
        let references = [
            self.last_timestamp.map(|previous| (previous, self.untimed_row_count)),
            self.out_of_order_timestamp.take().map(|previous| (previous, 0.0)),
        ];
        let reference =
            references.into_iter().flatten().find(|&(previous, _)| timestamp >= previous);
        if reference.is_none() && self.last_timestamp.is_some() {
            self.out_of_order_timestamp = Some(timestamp);
            self.record_untimed_row();
            return None;
        }
        self.last_timestamp = Some(timestamp);
        self.untimed_row_count = 0.0;
        Some(reference.map_or(1.0, |(previous, untimed_row_count)| {
            let elapsed = self.record_interval(timestamp - previous) - untimed_row_count;
            elapsed.clamp(0.0, MAX_ELAPSED_INTERVALS)
        }))
    }

    /// Counts a row without a timestamp, which is assumed to take one sampling interval.
    pub(crate) fn record_untimed_row(&mut self) {
        self.untimed_row_count += 1.0;
    }

    /// Adds `interval` to the history, and returns it in sampling intervals.
    fn record_interval(&mut self, interval: f64) -> f64 {
        if interval == 0.0 {
            return 0.0;
        }
        if self.intervals.len() >= INTERVAL_HISTORY_LENGTH {
            self.intervals.pop_front();
        }
        self.intervals.push_back(interval);
        let mut sorted = Vec::from(self.intervals.clone());
        sorted.sort_unstable_by(f64::total_cmp);
        let median = sorted[sorted.len() / 2];
        let trimmed = &sorted[..sorted.len() - sorted.len() / TRIMMING_DIVISOR];
        let mean = trimmed.iter().sum::<f64>() / trimmed.len() as f64;
        let has_bursts = mean > BURST_MEAN_RATIO * median && sorted.len() >= TRIMMING_DIVISOR;
        interval / if has_bursts { mean } else { median }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a clock that has read the timestamps 0, 60, …, 600.
    fn create_clock() -> Clock {
        let mut clock = Clock::default();
        for minute in 0..=10 {
            assert_eq!(clock.record_timestamp(60.0 * f64::from(minute)), Some(1.0));
        }
        clock
    }

    #[test]
    fn elapsed_time_is_in_median_intervals_and_is_capped() {
        let mut clock = create_clock();
        let elapsed = [900.0, 900.0, 1e12].map(|timestamp| clock.record_timestamp(timestamp));
        assert_eq!(elapsed, [Some(5.0), Some(0.0), Some(MAX_ELAPSED_INTERVALS)]);
    }

    #[test]
    fn out_of_order_row_counts_as_one_interval() {
        let mut clock = create_clock();
        assert_eq!([0.0, 720.0].map(|time| clock.record_timestamp(time)), [None, Some(1.0)]);
    }

    #[test]
    fn clock_reset_is_accepted_at_the_second_row() {
        let mut clock = create_clock();
        assert_eq!([0.0, 120.0].map(|time| clock.record_timestamp(time)), [None, Some(2.0)]);
    }
}
