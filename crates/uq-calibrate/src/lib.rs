//! Scoring rules and conformal prediction for the predictions of any model.
//!
//! | You have | Use |
//! |---|---|
//! | predictions and what happened | [`Scores`], [`IntervalScores`] or [`ClassScores`], in fixed memory |
//! | a fitted model and rows that it has not seen | [`Conformal`] intervals and sets |
//! | errors that keep arriving | an [`OnlineConformal`] threshold |
//!
//! ```
//! use uq_calibrate::{Prediction, Scores};
//!
//! let (prediction, mut scores) = (Prediction::normal(20.0, 0.5)?, Scores::new(0.95)?);
//! for reading in [20.3, 19.6, 22.0, 20.1] {
//!     scores.push(&prediction, reading)?;
//! }
//! assert_eq!(scores.summary().map(|summary| summary.coverage), Some(0.75));
//! # Ok::<(), uq_calibrate::Error>(())
//! ```

mod conformal;
mod migration;
mod scores;

#[doc(hidden)]
pub use conformal::OnlineConformalState;
pub use conformal::{Conformal, ConformalModel, OnlineConformal, Score};
pub use scores::{
    ClassScores, ClassSummary, ConfidenceBin, IntervalForecast, IntervalScores, IntervalSummary,
    Scores, Summary,
};
pub use uq_core::{
    ColumnNames, Error, Family, FileProblem, Interval, Model, ModelFile, Observation, OnlineModel,
    PendingUpdate, Persist, Prediction, Result, Rows, Tails,
};
