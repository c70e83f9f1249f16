use uq_core::{Interval, Result, check};

/// Running scores of point forecasts and their intervals, for a model that gives no distribution.
///
/// Rows with an unbounded interval say nothing about accuracy and are left out.
#[derive(Clone, Debug)]
pub struct IntervalScores {
    pub(super) level: f64,
    rows: u64,
    covered: u64,
    squared_error: f64,
    width: f64,
    miss: f64,
}

/// Mean scores of intervals, in the target's units.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct IntervalSummary {
    /// How many rows were scored.
    pub rows: u64,
    /// The root mean squared error.
    pub rmse: f64,
    /// The share of targets inside their interval.
    pub coverage: f64,
    /// The width of the intervals.
    pub width: f64,
    /// The width, plus 2/(1 − level) times any miss.
    pub interval_score: f64,
}

impl IntervalScores {
    /// No rows yet, with intervals that claim to hold `level` of the targets.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn new(level: f64) -> Result<Self> {
        check::probability("level", level)?;
        Ok(Self { level, rows: 0, covered: 0, squared_error: 0.0, width: 0.0, miss: 0.0 })
    }

    /// Scores a forecast whose target turned out to be `y`.
    ///
    /// # Errors
    /// If `mean` or `y` is not finite, or the interval's ends are out of order.
    pub fn push(&mut self, mean: f64, interval: Interval, y: f64) -> Result<()> {
        check::value("target", y)?;
        check::parameter("the mean", mean, mean.is_finite(), "finite")?;
        let Interval { lower, upper } = interval;
        check::parameter("the lower end", lower, lower <= upper, "at most the upper end")?;
        if interval.width().is_finite() {
            self.rows += 1;
            self.covered += u64::from(interval.contains(y));
            self.squared_error += (y - mean).powi(2);
            self.width += interval.width();
            self.miss += interval.miss(y);
        }
        Ok(())
    }

    /// The mean scores, once there is a row.
    pub fn summary(&self) -> Option<IntervalSummary> {
        let rows = self.rows as f64;
        (self.rows > 0).then(|| IntervalSummary {
            rows: self.rows,
            rmse: (self.squared_error / rows).sqrt(),
            coverage: self.covered as f64 / rows,
            width: self.width / rows,
            interval_score: (self.width + 2.0 / (1.0 - self.level) * self.miss) / rows,
        })
    }
}
