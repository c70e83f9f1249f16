//! Optimisers that need no tuning, say how sure they are, and can be paused, saved and resumed.
//!
//! ```
//! use uq_opt::Dataset;
//!
//! // A line through noisy points, by adaptive NAGD.
//! let x: Vec<f64> = (0..500).map(|i| f64::from(i) / 100.0).collect();
//! let y: Vec<f64> = x.iter().map(|x| 1.0 + 2.0 * x + 0.1 * (1e4 * x * x).sin()).collect();
//! let squares = Dataset::new(x.len(), |w: &[f64], row, gradient: &mut [f64]| {
//!     let error = w[0] + w[1] * x[row] - y[row];
//!     gradient.copy_from_slice(&[error, error * x[row]]);
//!     0.5 * error * error
//! });
//! let (line, _stop) = uq_opt::minimise(&squares, &[0.0, 0.0])?;
//! assert!((line[1] - 2.0).abs() < 0.01);
//! # Ok::<(), uq_opt::Error>(())
//! ```
//!
//! | You have | Use |
//! |---|---|
//! | a loss that is a mean over rows or random samples | [`minimise`], or an [`Optimiser`] for other parts and limits |
//! | the same, and want confidence intervals | [`Optimiser::averaged_sgd`] |
//! | noisy values with no gradient, or a noisy equation | [`Spsa`] or [`root`] as the objective |
//! | one smooth function and its exact gradient | [`Lbfgs`], [`Newton`] or [`GradientDescent`] |

mod descent;
mod intervals;
#[doc(hidden)]
pub mod migration;
mod objective;
mod real;
mod stochastic;
mod stop;

pub use descent::{
    Curvature, Descent, FirstOrder, GradientDescent, Hessian, History, Lbfgs, Newton, Steepest,
};
pub use intervals::Intervals;
pub use objective::{Dataset, Generator, Objective, Sampler, Spsa, root};
pub use rand;
pub use real::Real;
pub use stochastic::{Averaging, Momentum, Optimiser, OptimiserBuilder, Rule, Sampling, Schedule};
pub use stop::Stop;
pub use uq_core::{Error, FileProblem, Interval, ModelFile, Persist, Progress, Result};

/// Runs adaptive NAGD from `start` with every default of [`Optimiser::builder`], and returns the
/// solution and why the run ended.
///
/// # Errors
/// If `start` is empty or not finite, a sample's loss or gradient is not finite, or the loss falls
/// without end.
pub fn minimise<T: Real>(
    objective: &(impl Objective<T> + Sync),
    start: &[T],
) -> Result<(Vec<T>, Stop)> {
    let mut optimiser = Optimiser::builder().build(start)?;
    let stop = optimiser.minimise(objective)?;
    Ok((optimiser.solution(), stop))
}
