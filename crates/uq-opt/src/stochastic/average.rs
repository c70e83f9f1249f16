use serde::{Deserialize, Serialize};

use crate::real::{Real, blend};

/// Which mean of the points is the solution. A point counts once its gradient has been taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Averaging {
    /// The last iterate alone.
    None,
    /// All points equally (Polyak and Ruppert).
    Uniform,
    /// Equally, but for the first few.
    Tail {
        /// How many steps are left out, beyond those in which an estimated step size warms up.
        after: u64,
    },
    /// Each point by its step size (Nemirovski et al.).
    ByStep,
    /// Each by its batch size and the square of the samples used so far, and more so while the
    /// gradients are shrinking. Once a batch is the whole data set, the last iterate alone.
    Late,
}

/// A weighted mean of points. It is in f64 because a late point's share is too small for f32.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Average {
    pub(super) mean: Vec<f64>,
    /// Zero while there is no mean.
    pub(super) weight: f64,
    /// The recent mean square of a sample's gradient, and the least that it has been.
    square: f64,
    least_square: f64,
    age: f64,
}

impl Average {
    pub(super) fn new(len: usize) -> Self {
        Self { mean: vec![0.0; len], weight: 0.0, square: 0.0, least_square: 0.0, age: 0.0 }
    }

    /// Keeps a `share` of the past points' weight.
    pub(super) fn fade(&mut self, share: f64) {
        self.weight *= share;
        self.age = if share > 0.0 { self.age } else { 0.0 };
    }

    pub(super) fn push<T: Real>(&mut self, point: &[T], weight: f64) {
        if weight > 0.0 {
            self.weight += weight;
            blend(&mut self.mean, weight / self.weight, point);
        }
    }

    /// Discounts the points so far when gradients reach a new low, since they were that much worse.
    /// Weights that followed every rise and fall would let the points' noise through.
    pub(super) fn discount(&mut self, square: f64) {
        let square = if self.age > 0.0 && self.square > 0.0 {
            square.min(64.0 * self.square)
        } else {
            square
        };
        self.square += 16.0 / (self.age + 16.0) * (square - self.square);
        if self.square < self.least_square {
            self.weight *= self.square / self.least_square;
        }
        if self.square < self.least_square || self.age < 16.0 {
            self.least_square = self.square;
        }
        self.age += 1.0;
    }
}
