//! The distribution of an observation: its quantiles, density and scores.

pub(crate) mod counts;
pub(crate) mod mixture;
pub(crate) mod noise;
mod prediction;
pub(crate) mod quadrature;
mod tails;
mod whole;

pub use prediction::{Interval, Prediction};
pub use tails::Tails;
