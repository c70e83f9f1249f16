//! How an observation depends on a latent value f.

mod latent;
mod likelihood;
pub(crate) mod link;
mod predictive;
mod terms;
mod working;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::distribution::counts::Counts;
use crate::{Error, Result, check};

pub use likelihood::Likelihood;
pub use link::Link;
pub use terms::Term;
pub use working::Working;

/// The distribution of an observation, given a latent value f. [`Likelihood`] adds other links and a
/// dispersion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Family {
    /// Any number: f plus normal noise, of unit variance unless the model has its own.
    #[default]
    Gaussian,
    /// 0 or 1, with log odds f.
    Binomial,
    /// A count, with mean e^f.
    Poisson,
    /// A count with mean e^f and variance μ + αμ².
    NegativeBinomial,
    /// A positive number with mean e^f, and an sd in proportion to that.
    Gamma,
    /// A positive number with mean e^f and variance φμ³.
    InverseGaussian,
    /// Zero or a positive number, with mean e^f and variance φμ^`power`.
    Tweedie {
        /// From 1.01 to 1.99.
        power: f64,
    },
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gaussian => "gaussian",
            Self::Binomial => "binomial",
            Self::Poisson => "poisson",
            Self::NegativeBinomial => "negative-binomial",
            Self::Gamma => "gamma",
            Self::InverseGaussian => "inverse-gaussian",
            Self::Tweedie { .. } => "tweedie",
        })
    }
}

impl Family {
    /// Its usual link.
    pub fn link(self) -> Link {
        match self {
            Self::Gaussian => Link::Identity,
            Self::Binomial => Link::Logit,
            _ => Link::Log,
        }
    }

    /// Whether its values are whole numbers.
    pub fn is_count(self) -> bool {
        matches!(self, Self::Binomial | Self::Poisson | Self::NegativeBinomial)
    }

    /// Whether its variance has a free factor φ.
    pub fn has_scale(self) -> bool {
        !self.is_count()
    }

    /// Whether the family can give the value `y`.
    #[inline(always)]
    pub fn allows(self, y: f64) -> bool {
        match self {
            Self::Gaussian => check::is_usable(y),
            Self::Binomial => y == 0.0 || y == 1.0,
            Self::Poisson | Self::NegativeBinomial => {
                (0.0..=Counts::LARGEST).contains(&y) && y.fract() == 0.0
            }
            Self::Gamma | Self::InverseGaussian => {
                (1.0 / check::LARGEST..=check::LARGEST).contains(&y)
            }
            Self::Tweedie { .. } => (0.0..=check::LARGEST).contains(&y),
        }
    }

    /// What [`allows`](Self::allows) asks, in words.
    pub fn requirement(self) -> &'static str {
        match self {
            Self::Gaussian => "a finite number within ±1e100",
            Self::Binomial => "0 or 1",
            Self::Poisson | Self::NegativeBinomial => "a whole number from 0 to 1e15",
            Self::Gamma | Self::InverseGaussian => "positive; the tweedie family allows zeros",
            Self::Tweedie { .. } => "zero or more",
        }
    }

    /// Checks that there are `rows` targets, all of which the family can give.
    ///
    /// # Errors
    /// [`Error::Length`], or [`Error::Target`] for the first that it cannot.
    pub fn check(self, targets: &[f64], rows: usize) -> Result<()> {
        check::length("number of targets", rows, targets.len())?;
        // Naming the common families here lets their checks be vectorised.
        let unmet = match self {
            Self::Binomial => check::first_unmet(targets, |y| Self::Binomial.allows(y)),
            Self::Poisson => check::first_unmet(targets, |y| Self::Poisson.allows(y)),
            _ => check::first_unmet(targets, |y| self.allows(y)),
        };
        unmet.map_or(Ok(()), |row| {
            Err(Error::Target { row, value: targets[row], requirement: self.requirement() })
        })
    }

    /// A finite latent value that suits `rows` observations with the given sum.
    pub fn latent_for(self, sum: f64, rows: f64) -> f64 {
        match self {
            Self::Gaussian => sum / rows.max(1.0),
            Self::Binomial => ((sum.max(0.0) + 0.5) / ((rows - sum).max(0.0) + 0.5)).ln(),
            _ => ((sum.max(0.0) + 0.5) / rows.max(1.0)).ln(),
        }
    }
}
