use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Tails;
use crate::simd::Arithmetic;

/// The function of an observation's mean μ that a latent value f stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Link {
    /// f = μ.
    Identity,
    /// f = ln μ.
    Log,
    /// f = ln(μ/(1 − μ)), the log odds.
    Logit,
    /// μ = Φ(f), the normal distribution function.
    Probit,
    /// f = ln(−ln(1 − μ)).
    Cloglog,
    /// f = 1/μ.
    Inverse,
    /// f = √μ.
    Sqrt,
}

/// The mean at a latent value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mean {
    pub(crate) value: f64,
    /// 1 − μ, with all its digits.
    pub(crate) rest: f64,
    /// dμ/df.
    pub(crate) slope: f64,
}

impl Mean {
    #[inline(always)]
    pub(crate) fn plain(value: f64) -> Self {
        Self { value, rest: 1.0 - value, slope: 1.0 }
    }
}

impl Link {
    /// The latent value of a mean; not finite if it has none.
    pub fn latent(self, mean: f64) -> f64 {
        match self {
            Self::Identity => mean,
            Self::Log => mean.ln(),
            Self::Logit => (mean / (1.0 - mean)).ln(),
            Self::Probit if mean > 0.0 && mean < 1.0 => Tails::NORMAL.quantile(mean),
            Self::Probit => f64::NAN,
            Self::Cloglog => (-(-mean).ln_1p()).ln(),
            Self::Inverse => mean.recip(),
            Self::Sqrt => mean.sqrt(),
        }
    }

    /// The mean at a latent value; NaN if there is none.
    pub fn mean(self, latent: f64) -> f64 {
        self.at(latent).value
    }

    /// Whether latent values are logarithms or the like, which have no unit and no limit.
    pub fn is_unbounded(self) -> bool {
        matches!(self, Self::Log | Self::Logit | Self::Probit | Self::Cloglog)
    }

    pub(crate) fn at(self, f: f64) -> Mean {
        self.at_with(Arithmetic::PLAIN, f)
    }

    /// Probabilities stop just short of 0 and 1, so that their ratios stay finite.
    #[inline(always)]
    pub(crate) fn at_with(self, math: Arithmetic, f: f64) -> Mean {
        let (value, rest, slope) = match self {
            Self::Identity => return Mean::plain(f),
            Self::Log => {
                let value = math.exp_in_range(f.clamp(-230.0, 700.0));
                (value, short_of_one(f, value), value)
            }
            Self::Logit => {
                let odds = math.exp_in_range(f.clamp(-700.0, 700.0));
                let (yes, no) = (odds / (1.0 + odds), (1.0 + odds).recip());
                (yes, no, yes * no)
            }
            Self::Probit => {
                let (f, normal) = (f.clamp(-37.0, 37.0), Tails::NORMAL);
                let (tail, density) =
                    (normal.cdf(-f.abs()), math.exp_in_range(normal.log_density(f)));
                if f < 0.0 { (tail, 1.0 - tail, density) } else { (1.0 - tail, tail, density) }
            }
            Self::Cloglog => {
                let rate = math.exp_in_range(f.clamp(-700.0, 6.5));
                let rest = math.exp_in_range(-rate);
                (short_of_one(-rate, rest), rest, rate * rest)
            }
            Self::Inverse => (f.recip(), 1.0 - f.recip(), -(f * f).recip()),
            Self::Sqrt => (if f > 0.0 { f * f } else { f64::NAN }, 1.0 - f * f, 2.0 * f),
        };
        Mean { value, rest, slope }
    }
}

/// 1 − `power`, where that is e^`x`, with its digits kept for a small x.
#[inline(always)]
fn short_of_one(x: f64, power: f64) -> f64 {
    let series = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0 + x * (1.0 / 5040.0)));
    if x.abs() < 0.02 { -x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * series))) } else { 1.0 - power }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Identity => "identity",
            Self::Log => "log",
            Self::Logit => "logit",
            Self::Probit => "probit",
            Self::Cloglog => "cloglog",
            Self::Inverse => "inverse",
            Self::Sqrt => "sqrt",
        })
    }
}
