//! What tells one full-gradient method from another.

use serde::{Serialize, de::DeserializeOwned};
use uq_core::Result;

/// What a [`Descent`](super::Descent) knows of the curvature, and so how it chooses its direction:
/// [`History`](super::History), [`Hessian`](super::Hessian) or [`Steepest`](super::Steepest).
pub trait Curvature: Direction + Default + Serialize + DeserializeOwned {}

/// A [`Curvature`] that needs only values and gradients.
pub trait FirstOrder: Curvature {}

/// It is not exported, which seals [`Curvature`].
pub trait Direction {
    /// The kind of its files.
    const KIND: &str;

    /// Fails if the method cannot take `len` coordinates.
    fn check_size(_len: usize) -> Result<()> {
        Ok(())
    }

    /// Takes in a step, and the change that it made to the gradient. Their product is positive.
    fn remember(&mut self, step: Vec<f64>, change: Vec<f64>);

    /// Falls back on the steepest slope. Returns whether there was anything to forget.
    fn forget(&mut self) -> bool;

    /// The step to try, given the `gradient` with zeros where it is not `free`. `None` if only the
    /// gradient is known.
    fn step(&self, gradient: &[f64], free: &[bool]) -> Option<Vec<f64>>;

    /// Whether a deserialised state suits `len` coordinates.
    fn fits(&self, len: usize) -> bool;
}
