//! The words that every uq crate shares: rows in, distributions out, families, one error type,
//! model files and vector maths.
//!
//! ```
//! use uq_core::Prediction;
//!
//! let tomorrow = Prediction::normal(21.5, 0.4)?;
//! assert!(tomorrow.interval(0.95)?.contains(22.0));
//! # Ok::<(), uq_core::Error>(())
//! ```

mod distribution;
mod error;
mod family;
mod maths;
mod model;
mod names;
mod progress;
mod rows;
mod scale;

pub use distribution::{Interval, Prediction, Tails};
pub use error::{Error, FileProblem, Result};
pub use family::{Family, Likelihood, Link, Term, Working};
pub use file::{ModelFile, Persist};
pub use model::{Classifier, Model, Observation, OnlineModel, PendingUpdate};
pub use names::ColumnNames;
pub use progress::Progress;
pub use rows::Rows;

// What follows is for the other uq crates, and may change in any release.
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod data_source;
#[doc(hidden)]
pub mod file;
#[doc(hidden)]
pub mod migration;
#[doc(hidden)]
pub use maths::{simd, single, special};
#[doc(hidden)]
pub use rows::as_targets;
#[doc(hidden)]
pub use scale::{Moments, Scale};
