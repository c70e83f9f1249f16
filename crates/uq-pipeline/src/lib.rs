//! Any model together with its table schema. It reads raw values, such as category names and dates,
//! and gives the same results and files as the `uq` command, which is built on it.
//!
//! | To | Use |
//! |---|---|
//! | fit a model to a table | [`Pipeline::fit`], with a [`ModelConfig`] from [`models`] |
//! | predict from named values | [`Pipeline::load`] and [`Pipeline::predict_row`] |
//! | predict or score a whole table | [`TablePredictor`], [`Evaluation`] |
//! | forecast a stream row by row | [`StreamSession`] |
//! | forecast a table or a live pipe | [`StreamReader`] |
//!
//! ```
//! use uq_pipeline::{AnyForecast, StreamConfig, StreamSession};
//!
//! let first_row = [("load", "0.0"), ("temp", "60.0")];
//! let mut session = StreamSession::from_first_row(&StreamConfig::new("temp"), &first_row)?;
//! for minute in 0..300 {
//!     let load = (f64::from(minute) / 20.0).sin();
//!     let temp = 60.0 + 8.0 * load + f64::from(minute * 37 % 11) / 10.0;
//!     let row = session.observe_row(&[("load", &load.to_string()), ("temp", &temp.to_string())])?;
//!     if let (AnyForecast::Number(forecast), 200..) = (&row.forecast, minute) {
//!         assert!((forecast.mean() - temp).abs() < 2.0);
//!     }
//! }
//! # Ok::<(), uq_pipeline::Error>(())
//! ```
//!
//! Nothing here prints. Conditions that do not stop a run are returned as [`Warning`]s, and an
//! [`Error`] refers to a parameter by the name of its field.

mod family;
mod fit;
mod lock;
mod merge;
mod model;
mod model_columns;
pub mod models;
mod output;
mod pipeline;
mod predict;
mod stream;
mod summary;
mod training;
mod warning;

pub use family::TargetFamily;
pub use fit::{ConformalConfig, FitConfig, FitResult};
pub use lock::ModelLock;
pub use model::{AnyModel, Capabilities, Estimator, FittedModel, ModelConfig};
pub use pipeline::{Pipeline, PredictOptions};
pub use predict::evaluation::{Evaluation, SetSummary};
pub use predict::prediction::{Estimate, PredictionKind, RowPrediction};
pub use predict::query::{Query, QueryBatch};
pub use predict::row::RowResult;
pub use predict::table::{DateColumn, PredictedRow, SampleOptions, TablePredictor};
pub use stream::config::{StreamConfig, StreamGpConfig, StreamModelConfig, StreamModelKind};
pub use stream::forecast::{AnyForecast, RowFlags, RowForecast, Target};
pub use stream::reader::{StreamReader, StreamStep};
pub use stream::session::StreamSession;
pub use stream::statistics::StreamStatistics;
pub use summary::{SummaryContext, format_number};
pub use training::data::{TrainingBatch, TrainingData};
pub use training::task::{FitEvent, FitObserver, FitTask, TableRequirements};
pub use uq_core::{Family, Interval, ModelFile, Persist, Prediction, Progress};
pub use uq_table::{
    self as table, ColumnSelection, Error, ErrorKind, Message, ReadOptions, Result, Schema,
    TableSource,
};
pub use warning::{CellProblem, Warning};
pub use {uq_calibrate as calibrate, uq_glm as glm, uq_gp as gp, uq_nn as nn};
