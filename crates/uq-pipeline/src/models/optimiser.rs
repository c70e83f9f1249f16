//! The stochastic optimisers that a configuration can name.

use uq_opt::{Optimiser, OptimiserBuilder, Real, Rule};

const ADAM_LEARNING_RATE: f64 = 0.01;

/// A stochastic optimiser, with its default parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptimiserKind {
    /// Nesterov's accelerated gradient descent with adaptive sampling.
    Nagd,
    /// Stochastic gradient descent with Polyak-Ruppert averaging.
    Sgd,
    /// Adam, with a learning rate of 0.01.
    Adam,
}

impl OptimiserKind {
    pub(super) fn to_builder<T: Real>(self) -> OptimiserBuilder<T> {
        match self {
            Self::Nagd => Optimiser::builder(),
            Self::Sgd => Optimiser::averaged_sgd(),
            Self::Adam => Optimiser::builder().rule(Rule::adamw(0.0)).step(ADAM_LEARNING_RATE),
        }
    }
}
