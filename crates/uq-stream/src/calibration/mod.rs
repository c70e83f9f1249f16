//! Online calibration of intervals, probabilities and class sets.

pub(crate) mod calibrator;
pub(crate) mod class_sets;
mod ewma;
pub(crate) mod horizons;
pub(crate) mod probability;
pub(crate) mod scale;
mod tails;
mod tracker;
