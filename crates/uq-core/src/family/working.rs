//! The log likelihood of one observation and its derivatives, for solvers.

use crate::{Family, Likelihood};

/// The log likelihood of one observation near a latent value: all that a solver needs of a family.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Working {
    /// The log density.
    pub log_density: f64,
    /// Its derivative in f.
    pub slope: f64,
    /// The mean of minus its second derivative, which is never negative.
    pub weight: f64,
    /// The weight's derivative in f.
    pub weight_slope: f64,
}

impl Family {
    /// The log likelihood of `y` at the latent value `f`, and its derivatives. It is for inner
    /// loops, and checks neither.
    pub fn working(self, y: f64, f: f64) -> Working {
        let (log_density, slope, weight, weight_slope) = match self {
            Self::Gaussian => (crate::Tails::NORMAL.log_density(y - f), y - f, 1.0, 0.0),
            Self::Binomial => {
                let (yes, no) = (sigmoid(f), sigmoid(-f));
                let log_density = y * f - f.max(0.0) - (-f.abs()).exp().ln_1p();
                (log_density, y * no - (1.0 - y) * yes, yes * no, yes * no * (no - yes))
            }
            Self::Poisson => {
                let rate = f.exp();
                (crate::special::log_poisson(y, f), y - rate, rate, rate)
            }
            _ => {
                let likelihood = Likelihood::of(self);
                let (term, weight) =
                    (likelihood.term(y, f), |f| likelihood.term(y, f).root.powi(2));
                let weight_slope = (weight(f + 1e-5) - weight(f - 1e-5)) / 2e-5;
                (
                    likelihood.log_peak(y, 1.0) - 0.5 * term.deviance,
                    term.slope,
                    weight(f),
                    weight_slope,
                )
            }
        };
        Working { log_density, slope, weight, weight_slope }
    }
}

pub(super) fn sigmoid(f: f64) -> f64 {
    (1.0 + (-f).exp()).recip()
}
