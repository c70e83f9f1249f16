//! Conformal prediction: a threshold on a score of the error, taken from earlier scores.

mod model;
mod online;
mod quantile;
mod split;

pub use model::ConformalModel;
pub use online::{OnlineConformal, OnlineConformalState};
pub use split::{Conformal, Score};
