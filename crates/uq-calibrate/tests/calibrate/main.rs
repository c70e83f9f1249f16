//! Scores and conformal prediction.

mod classes;
mod conformal;
mod reference;
mod scores;
