//! The calibrated parameter of a sparse GP's predictive distribution.

use serde::{Deserialize, Serialize};
use uq_core::Family;

/// How an observation is predicted from the latent function.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Spread {
    /// The sd of a Gaussian target's noise. VFE's learnt noise includes the variance that the points leave
    /// unexplained, which predictions have already, so this is often less.
    Noise(f64),
    /// The sd of noise in the log rate, for counts that vary more than Poisson's.
    Overdispersion(f64),
    /// The share of the log odds' sd that is used. Laplace's approximation overstates that sd when the
    /// classes hardly overlap, which would leave every probability near a half.
    Doubt(f64),
}

impl Spread {
    /// That of the textbook model.
    pub(super) fn plain(family: Family, noise_sd: f64) -> Self {
        match family {
            Family::Poisson => Self::Overdispersion(0.0),
            Family::Binomial => Self::Doubt(1.0),
            _ => Self::Noise(noise_sd),
        }
    }
}
