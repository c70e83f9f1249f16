//! The streaming GP, in layers: [`CompressedGp`] is the filter, `TunedGp` learns its
//! hyperparameters, [`OnlineGp`] adds a likelihood family, and [`Stream`](uq_stream::Stream) adds
//! outlier rejection and calibration.

mod builder;
mod compressed;
mod gains;
mod objective;
mod online;
mod parameters;
mod prior;
mod schedule;
mod search;
mod tuned;
mod variational;
mod window;

pub use builder::{MAX_INPUTS, StreamingGpBuilder};
pub use compressed::{CompressedGp, KeptPoint, MAX_BUDGET, Pruning};
pub use online::{OnlineGp, StreamingGp};
pub use prior::Prior;
pub use variational::{Changes, VariationalGp};
