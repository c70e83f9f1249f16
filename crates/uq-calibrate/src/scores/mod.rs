//! Running scores, in fixed memory.

mod classes;
mod intervals;

use std::ops::Deref;

use serde::Serialize;
use uq_core::{Interval, Prediction, Result};

pub use classes::{ClassScores, ClassSummary, ConfidenceBin};
pub use intervals::{IntervalScores, IntervalSummary};

const PIT_BINS: usize = 20;

/// A predictive distribution with a separately calibrated interval, such as a stream's `Forecast`.
pub trait IntervalForecast {
    /// Returns the predictive distribution.
    fn get_prediction(&self) -> &Prediction;

    /// Returns the calibrated prediction interval.
    fn get_bounds(&self) -> Interval;
}

/// Forwards through references and smart pointers.
impl<P: Deref<Target: IntervalForecast>> IntervalForecast for P {
    fn get_prediction(&self) -> &Prediction {
        (**self).get_prediction()
    }

    fn get_bounds(&self) -> Interval {
        (**self).get_bounds()
    }
}

/// Running scores of predictions against what then happened, in fixed memory.
///
/// Rows with an unbounded interval say nothing about accuracy and are left out.
#[derive(Clone, Debug)]
pub struct Scores {
    intervals: IntervalScores,
    nll: f64,
    crps: f64,
    pit: [f64; PIT_BINS],
}

/// Mean scores, in the target's units. Apart from coverage, lower is better.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// How many rows were scored.
    pub rows: u64,
    /// The root mean squared error.
    pub rmse: f64,
    /// The negative log density.
    pub nll: f64,
    /// The continuous ranked probability score.
    pub crps: f64,
    /// The share of targets inside their interval.
    pub coverage: f64,
    /// The width of the intervals.
    pub width: f64,
    /// The width, plus 2/(1 − level) times any miss.
    pub interval_score: f64,
}

impl Scores {
    /// No rows yet, with intervals to be judged at `level`.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn new(level: f64) -> Result<Self> {
        Ok(Self {
            intervals: IntervalScores::new(level)?,
            nll: 0.0,
            crps: 0.0,
            pit: [0.0; PIT_BINS],
        })
    }

    /// Scores a prediction whose target turned out to be `y`.
    ///
    /// # Errors
    /// If `y` is not finite.
    pub fn push(&mut self, prediction: &Prediction, y: f64) -> Result<()> {
        self.push_with(prediction, prediction.interval(self.intervals.level)?, y)
    }

    /// Scores a stream's forecast with its own bounds, which should be at the same level.
    ///
    /// # Errors
    /// If `y` is not finite.
    pub fn push_forecast(&mut self, forecast: &impl IntervalForecast, y: f64) -> Result<()> {
        self.push_with(forecast.get_prediction(), forecast.get_bounds(), y)
    }

    /// Scores a prediction with an `interval` from elsewhere, such as a conformal one.
    ///
    /// # Errors
    /// If `y` is not a possible outcome, or the interval's ends are out of order.
    pub fn push_with(&mut self, prediction: &Prediction, interval: Interval, y: f64) -> Result<()> {
        if !interval.width().is_finite() {
            return self.intervals.push(prediction.mean(), interval, y);
        }
        let (log_density, crps, ends) =
            (prediction.log_density(y)?, prediction.crps(y)?, prediction.pit(y)?);
        self.intervals.push(prediction.mean(), interval, y)?;
        (self.nll, self.crps) = (self.nll - log_density, self.crps + crps);
        // An outcome with a probability of its own is spread over the bins that it spans.
        let [low, high] = ends.map(|end| end * PIT_BINS as f64);
        let [first, last] = [low, high].map(|end| (end as usize).min(PIT_BINS - 1));
        for (bin, count) in self.pit.iter_mut().enumerate().take(last + 1).skip(first) {
            let overlap = high.min(bin as f64 + 1.0) - low.max(bin as f64);
            *count += if first == last { 1.0 } else { overlap / (high - low) };
        }
        Ok(())
    }

    /// The histogram of the probability integral transform: the share of targets in each twentieth
    /// of their prediction. It is flat if the predictions are right, and U-shaped if too narrow.
    pub fn pit(&self) -> [f64; PIT_BINS] {
        let rows = self.intervals.summary().map_or(1.0, |summary| summary.rows as f64);
        self.pit.map(|count| count / rows)
    }

    /// The mean scores, once there is a row.
    pub fn summary(&self) -> Option<Summary> {
        let IntervalSummary { rows, rmse, coverage, width, interval_score } =
            self.intervals.summary()?;
        let (nll, crps) = (self.nll / rows as f64, self.crps / rows as f64);
        Some(Summary { rows, rmse, nll, crps, coverage, width, interval_score })
    }
}
