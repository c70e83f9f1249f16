//! Gaussian processes with intervals that can be trusted.
//!
//! | Type | For |
//! |---|---|
//! | [`StreamingGp`] | an endless stream, in fixed memory and with no tuning |
//! | [`CompressedGp`] | the filter inside it, with hyperparameters of your own |
//! | [`VariationalGp`] | rows that arrive in batches |
//! | [`ExactGp`] | a table of up to some thousands of rows, with no approximation |
//! | [`SparseGp`] | a table of any size, of numbers, counts or yes and no |
//! | [`GpClassifier`] | a table of classes |
//!
//! ```
//! use uq_gp::StreamingGp;
//!
//! let mut gp = StreamingGp::builder().build(1)?;
//! for minute in 0..500 {
//!     let load = (f64::from(minute) / 20.0).sin();
//!     let temperature = 60.0 + 8.0 * load * load + f64::from(minute * 37 % 11) / 10.0;
//!     gp.observe(&[load], temperature)?;
//! }
//! let next = gp.forecast(&[25f64.sin()])?.interval(0.95)?;
//! assert!(next.contains(61.04) && next.width() < 2.0);
//! # Ok::<(), uq_gp::Error>(())
//! ```

mod batch;
mod evidence;
mod exact;
pub mod kernel;
mod matrices;
pub mod migration;
mod points;
mod sparse;
mod stream;

pub use batch::{Evidence, Joint, Tuning};
pub use exact::{ExactGp, ExactGpBuilder};
pub use kernel::{Kernel, Profile, Setting, Stationary};
pub use sparse::{
    Approximation, GpClassifier, MAX_CLASSES, MAX_INDUCING, Selection, Solver, SparseGp,
    SparseGpBuilder, Spread, Subspace, Visit,
};
pub use stream::{
    Changes, CompressedGp, KeptPoint, MAX_BUDGET, MAX_INPUTS, OnlineGp, Prior, Pruning,
    StreamingGp, StreamingGpBuilder, VariationalGp,
};
pub use uq_core::{
    Classifier, ColumnNames, Error, Family, FileProblem, Interval, Model, ModelFile, Observation,
    OnlineModel, PendingUpdate, Persist, Prediction, Progress, Result, Rows, Tails,
};
pub use uq_opt::Stop;
pub use uq_stream::{
    self as calibrate, Calibration, ClassScores, ClassSummary, Forecast, Scores, Summary,
};
