//! Generalised linear models with standard errors, tests, and intervals for the next observation.
//!
//! ```
//! use uq_glm::{Family, Glm, Model, Rows};
//!
//! let (week, faults) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [1.0, 2.0, 2.0, 5.0, 7.0, 11.0]);
//! let glm = Glm::builder(Family::Poisson).fit(Rows::new(&week, 1)?, &faults)?;
//! println!("{}", glm.summary());
//! let spares = glm.predict_one(&[6.0])?.quantile(0.95)?;
//! assert!((30.0..40.0).contains(&spares));
//! # Ok::<(), uq_glm::Error>(())
//! ```
//!
//! | You have | Use |
//! |---|---|
//! | a table | [`Glm`] |
//! | a table whose target has several classes | [`GlmClassifier`] |
//! | rows that keep arriving | [`OnlineGlm`], in O(p²) a row |
//! | the same, with drift, gaps and spikes | [`StreamingGlm`] |
//! | the same, with too many inputs for that | [`SgdGlm`], in O(p) a row |

mod basis;
mod builder;
mod classifier;
mod coefficient;
mod data;
mod diagnostics;
mod fit;
mod hypothesis;
mod merge;
mod migration;
mod model;
mod online;
mod options;
mod persist;
mod sgd;
mod summary;
mod table;

pub use builder::{GlmBuilder, MAX_COEFFICIENTS};
pub use classifier::GlmClassifier;
pub use coefficient::Coefficient;
pub use data::{Case, Data};
pub use diagnostics::Diagnostic;
pub use hypothesis::Test;
pub use model::{Glm, Statistics};
pub use online::{OnlineGlm, OnlineGlmBuilder, StreamingGlm, StreamingGlmBuilder};
pub use options::{Penalty, StandardErrors};
pub use sgd::SgdGlm;
pub use table::Visit;
pub use uq_core::{
    Classifier, ColumnNames, Error, Family, FileProblem, Interval, Likelihood, Link, Model,
    ModelFile, Observation, OnlineModel, PendingUpdate, Persist, Prediction, Progress, Result,
    Rows, Tails, Term,
};
pub use uq_opt::{self as opt, Optimiser, OptimiserBuilder};
pub use uq_stream::{self as calibrate, Forecast};
