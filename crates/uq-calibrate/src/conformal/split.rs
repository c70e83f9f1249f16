use std::fmt;

use serde::{Deserialize, Serialize};
use uq_core::{Error, Interval, Prediction, Result, check};

use super::quantile::get_conformal_quantile;

/// What measures how far off a prediction was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Score {
    /// |y − mean|. Every interval has the same width.
    Absolute,
    /// |y − mean|/sd. Intervals are wider where the model is less sure.
    Scaled,
    /// One less the probability of the true class. It gives the smallest sets on average.
    Class,
}

impl fmt::Display for Score {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Absolute => "absolute",
            Self::Scaled => "scaled",
            Self::Class => "class",
        })
    }
}

/// Split conformal prediction, for any model. It takes the errors on rows that the model has not seen.
/// If new rows are like those, an interval or a set then holds the target at least as often as its
/// level says, however wrong the model is.
///
/// ```
/// use uq_calibrate::{Conformal, Prediction, Score};
///
/// let guess = Prediction::normal(0.0, 1.0)?; // from any model
/// let held_out = (1..=19).map(|y| (guess, f64::from(y)));
/// let conformal = Conformal::of_numbers(Score::Absolute, held_out)?;
/// assert_eq!(conformal.interval(&guess, 0.9)?.upper, 18.0);
/// # Ok::<(), uq_calibrate::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conformal {
    score: Score,
    /// In rising order.
    scores: Vec<f64>,
}

impl Conformal {
    /// From `scores` that you have worked out.
    ///
    /// # Errors
    /// If one is negative or NaN.
    pub fn new(score: Score, mut scores: Vec<f64>) -> Result<Self> {
        if let Some(row) = check::first_unmet(&scores, |score| score >= 0.0) {
            return Err(Error::Row {
                what: "score",
                row,
                value: scores[row],
                requirement: "zero or more",
            });
        }
        scores.sort_by(f64::total_cmp);
        Ok(Self { score, scores })
    }

    /// From held-out predictions, each with its target.
    ///
    /// # Errors
    /// If a target is not finite, or the score is that of classes.
    pub fn of_numbers(
        score: Score,
        rows: impl IntoIterator<Item = (Prediction, f64)>,
    ) -> Result<Self> {
        let each = |(prediction, y): (Prediction, f64)| {
            check::value("target", y)?;
            Ok((y - prediction.mean()).abs() / unit(score, &prediction)?)
        };
        Self::new(score, rows.into_iter().map(each).collect::<Result<_>>()?)
    }

    /// From held-out probabilities of each class, with the true class.
    ///
    /// # Errors
    /// If there is no such class, or its probability is over 1 or NaN.
    pub fn of_classes<P: AsRef<[f64]>>(rows: impl IntoIterator<Item = (P, usize)>) -> Result<Self> {
        let each = |(probabilities, class): (P, usize)| {
            let probabilities = probabilities.as_ref();
            check::index(class, probabilities.len()).map(|()| 1.0 - probabilities[class])
        };
        Self::new(Score::Class, rows.into_iter().map(each).collect::<Result<_>>()?)
    }

    /// Validates and sorts deserialised scores.
    pub(super) fn into_validated(self) -> Result<Self> {
        Self::new(self.score, self.scores)
    }

    /// The kind of score.
    pub fn score(&self) -> Score {
        self.score
    }

    /// The number of held-out rows.
    pub fn rows(&self) -> usize {
        self.scores.len()
    }

    /// The ⌈`level`·(n + 1)⌉th least of the n scores, or infinity if there is none.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn threshold(&self, level: f64) -> Result<f64> {
        check::probability("level", level).map(|()| get_conformal_quantile(&self.scores, level))
    }

    /// The interval around a new prediction. It is unbounded if the rows were too few for the level.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1, and the scores are those of numbers.
    pub fn interval(&self, prediction: &Prediction, level: f64) -> Result<Interval> {
        let reach = self.threshold(level)? * unit(self.score, prediction)?;
        Ok(if reach.is_nan() {
            Interval::EVERYTHING
        } else {
            Interval::around(prediction.mean(), reach)
        })
    }

    /// Returns [`interval`](Self::interval), with the lower bound raised to 0 if `prediction` has
    /// non-negative support, as a count or gamma distribution does. Normal and Student-t
    /// predictions are never truncated.
    ///
    /// # Errors
    /// As [`interval`](Self::interval).
    pub fn interval_in_support(&self, prediction: &Prediction, level: f64) -> Result<Interval> {
        let mut interval = self.interval(prediction, level)?;
        if prediction.tails().is_none() && prediction.cdf(-f64::MIN_POSITIVE)? == 0.0 {
            interval.lower = interval.lower.max(0.0);
        }
        Ok(interval)
    }

    /// The classes that are likely enough. There may be none, for a row that is unlike any class.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1, and the scores are those of classes.
    pub fn set(&self, probabilities: &[f64], level: f64) -> Result<Vec<usize>> {
        if self.score != Score::Class {
            return Err(Error::Unsupported {
                operation: "compute a prediction set",
                reason: format!(
                    "`score` is {}, which gives intervals; use the class score",
                    self.score
                ),
            });
        }
        let threshold = self.threshold(level)?;
        Ok((0..probabilities.len())
            .filter(|&class| 1.0 - probabilities[class] <= threshold)
            .collect())
    }
}

fn unit(score: Score, prediction: &Prediction) -> Result<f64> {
    match score {
        Score::Absolute => Ok(1.0),
        Score::Scaled => Ok(prediction.sd()),
        Score::Class => {
            Err(Error::Unsupported {
                operation: "compute an interval",
                reason: "`score` is class, which gives prediction sets; use the absolute or the scaled score".into(),
            })
        }
    }
}
