//! A GLM that updates a Gaussian posterior over its coefficients with each row.
//!
//! The posterior is kept as the factor of its precision, in units of the dispersion. For the
//! Gaussian family that is exact, noise included. For the others, each row adds the Laplace
//! approximation of its likelihood at the mode of its own linear predictor.

mod builder;
mod learn;
mod model;
mod stream;
mod warm_up;

pub use builder::OnlineGlmBuilder;
pub use model::OnlineGlm;
pub use stream::{StreamingGlm, StreamingGlmBuilder};
