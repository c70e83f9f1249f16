//! Streaming forecasts with calibrated intervals from any online model.
//!
//! | You have | Use |
//! |---|---|
//! | an [`OnlineModel`] of numbers or counts | a [`Stream`]: calibration, outlier rejection, imputation and lag features |
//! | a binomial stream, and several classes | a [`ClassStream`] |
//! | a fitted [`Model`] to start from | [`Corrected`], a residual model |
//! | targets that arrive late | [`Stream::issue`] and [`Stream::resolve`] |
//!
//! The crate re-exports the scores and conformal methods of `uq-calibrate`.
//!
//! ```
//! use uq_stream::{OnlineModel, PendingUpdate, Prediction, Result, Stream, StreamSettings};
//!
//! /// Forecasts the previous target.
//! #[derive(Clone)]
//! struct Persistence(f64);
//!
//! impl OnlineModel for Persistence {
//!     fn inputs(&self) -> usize {
//!         0
//!     }
//!
//!     fn forecast(&self, _x: &[f64], _elapsed: f64) -> Result<Prediction> {
//!         Prediction::normal(self.0, 1.0)
//!     }
//!
//!     fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
//!         Ok(PendingUpdate::new(self.forecast(x, elapsed)?, |observation| {
//!             self.0 = observation.map_or(self.0, |observation| observation.target);
//!             Ok(())
//!         }))
//!     }
//! }
//!
//! let mut settings = StreamSettings::default();
//! settings.lags = 0;
//! settings.seasonal = false;
//! let mut stream = Stream::new(Persistence(0.0), settings)?;
//! for hour in (0..500).map(f64::from) {
//!     stream.observe(&[0.0; 0], (hour / 20.0).sin())?;
//! }
//! // The stream has replaced the model's standard deviation of 1 by the measured error scale.
//! let bounds = stream.forecast(&[0.0; 0])?.bounds;
//! assert!(bounds.contains(25f64.sin()) && bounds.width() < 0.3);
//! # Ok::<(), uq_stream::Error>(())
//! ```

mod backtest;
mod calibration;
mod class_stream;
mod clock;
mod corrected;
mod features;
mod forecast;
mod forecaster;
mod migration;
mod model_store;
mod one_vs_rest;
mod outliers;
mod persist;
mod residual;
mod runtime;
mod settings;
mod stream;
mod stream_model;
#[cfg(test)]
mod test_model;
mod ticket;
mod transform;
mod warmup;

pub use class_stream::{ClassStream, MAX_STREAM_CLASSES};
pub use corrected::Corrected;
pub use forecast::Forecast;
pub use one_vs_rest::ClassForecast;
pub use settings::{Calibration, StreamSettings};
pub use stream::Stream;
pub use stream_model::{ModelRole, StreamModel};
pub use ticket::{ClassTicket, Ticket};
pub use uq_calibrate::*;
pub use uq_core::file::{Value, ValueExt};
pub use uq_core::migration::migrate_tails;
