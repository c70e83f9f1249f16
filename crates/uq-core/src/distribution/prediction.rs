use std::fmt;

use super::counts::Counts;
use super::mixture::Mixture;
use crate::{Family, Result, Tails, check};

/// The distribution of an observation that has not been seen yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    mean: f64,
    scale: f64,
    outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Real(Tails),
    Binary,
    Count(Counts),
    Mixed(Mixture),
}

impl From<Mixture> for Prediction {
    fn from(mixture: Mixture) -> Self {
        if mixture.noise.family == Family::Binomial && mixture.noise.trials == 1.0 {
            return Self::binary(mixture.mean());
        }
        let outcome = mixture.counts().map_or(Outcome::Mixed(mixture), Outcome::Count);
        Self { mean: mixture.fitted(), scale: mixture.sd(), outcome }
    }
}

impl From<Counts> for Prediction {
    fn from(counts: Counts) -> Self {
        Self { mean: counts.mean(), scale: counts.sd(), outcome: Outcome::Count(counts) }
    }
}

impl Prediction {
    /// A normal distribution. An infinite `sd` says that too little is known: every interval is
    /// then the whole line.
    ///
    /// # Errors
    /// If `mean` is not finite, or `sd` is negative or NaN.
    pub fn normal(mean: f64, sd: f64) -> Result<Self> {
        Self::new(mean, sd, Tails::NORMAL)
    }

    /// The distribution of `mean + scale * z`, where `z` has the given tails.
    ///
    /// # Errors
    /// If `mean` is not finite, or `scale` is negative or NaN.
    pub fn new(mean: f64, scale: f64, tails: Tails) -> Result<Self> {
        check::parameter("mean", mean, mean.is_finite(), "finite")?;
        check::parameter("scale", scale, scale >= 0.0, "zero or more")?;
        // The floor keeps a certain prediction from dividing zero by zero.
        Ok(Self { mean, scale: scale.max(f64::MIN_POSITIVE), outcome: Outcome::Real(tails) })
    }

    /// 1 with the given probability, and otherwise 0. Neither is ever quite ruled out, and NaN
    /// stands for even odds.
    pub fn binary(probability: f64) -> Self {
        let mean = (if probability.is_nan() { 0.5 } else { probability })
            .clamp(f64::EPSILON, 1.0 - f64::EPSILON);
        Self { mean, scale: (mean * (1.0 - mean)).sqrt(), outcome: Outcome::Binary }
    }

    /// A count with a mean of e^`log_mean`, whose log rate is normal with an sd of `spread`. That is
    /// held to 2, since any more would lower a 95% interval's upper end.
    ///
    /// # Errors
    /// If `log_mean` is not finite, or `spread` is negative or NaN.
    pub fn count(log_mean: f64, spread: f64) -> Result<Self> {
        check::parameter("spread", spread, spread >= 0.0, "zero or more")?;
        let spread = spread.min(2.0);
        Family::Poisson.predict(log_mean - 0.5 * spread * spread, spread)
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The standard deviation.
    pub fn sd(&self) -> f64 {
        self.scale * self.tails().map_or(1.0, |tails| tails.sd())
    }

    /// The variance.
    pub fn variance(&self) -> f64 {
        self.sd().powi(2)
    }

    /// The shape of the distribution, if it is normal or Student-t.
    pub fn tails(&self) -> Option<Tails> {
        if let Outcome::Real(tails) = self.outcome { Some(tails) } else { None }
    }

    /// The central interval that holds `level` of the probability; over whole numbers, at least that.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<Interval> {
        if let Outcome::Real(tails) = self.outcome {
            return Ok(Interval::around(self.mean, self.reach(tails.half_width(level)?)));
        }
        check::probability("level", level)?;
        let tail = (0.5 * (1.0 - level)).max(f64::EPSILON);
        Ok(Interval { lower: self.quantile(tail)?, upper: self.quantile(1.0 - tail)? })
    }

    /// The least value with the given probability at or below it.
    ///
    /// # Errors
    /// Unless `probability` is between 0 and 1.
    pub fn quantile(&self, probability: f64) -> Result<f64> {
        check::probability("probability", probability)?;
        Ok(match self.outcome {
            Outcome::Real(tails) => {
                let reach = self.reach(tails.point_with_tail(probability.min(1.0 - probability)));
                self.mean + reach.copysign(probability - 0.5)
            }
            Outcome::Binary => f64::from(probability > 1.0 - self.mean),
            Outcome::Count(counts) => counts.quantile(probability),
            Outcome::Mixed(mixture) => mixture.quantile(probability, self.scale),
        })
    }

    /// The probability of an observation at or below `y`.
    ///
    /// # Errors
    /// If `y` is not finite.
    pub fn cdf(&self, y: f64) -> Result<f64> {
        let z = self.standardise(y)?;
        Ok(match self.outcome {
            Outcome::Real(tails) => tails.cdf(z),
            Outcome::Binary => f64::from(y >= 0.0) * (1.0 - self.mean * f64::from(y < 1.0)),
            Outcome::Count(counts) => counts.cdf(y),
            Outcome::Mixed(mixture) => mixture.cdf(y),
        })
    }

    /// The probabilities of an observation below `y`, and at or below it. They differ where `y` has a
    /// probability of its own.
    ///
    /// # Errors
    /// If `y` is not finite.
    pub fn pit(&self, y: f64) -> Result<[f64; 2]> {
        let at_most = self.cdf(y)?;
        let below = match self.outcome {
            Outcome::Real(_) => at_most,
            Outcome::Mixed(Mixture { noise, .. }) if !noise.family.is_count() => {
                if y == 0.0 && noise.family != Family::Gaussian { 0.0 } else { at_most }
            }
            _ if y <= 0.0 => 0.0,
            _ => self.cdf(y.ceil() - 1.0)?,
        };
        Ok([below.min(at_most), at_most])
    }

    /// The log of the density at `y`; over whole numbers, of its probability.
    ///
    /// # Errors
    /// If `y` is not finite, or not a possible outcome.
    pub fn log_density(&self, y: f64) -> Result<f64> {
        let z = self.possible(y)?;
        Ok(match self.outcome {
            Outcome::Real(tails) => tails.log_density(z) - self.scale.ln(),
            Outcome::Binary => (if y == 1.0 { self.mean } else { 1.0 - self.mean }).ln(),
            Outcome::Count(counts) => counts.log_mass(y),
            Outcome::Mixed(mixture) => mixture.log_density(y),
        })
    }

    /// The continuous ranked probability score of the outcome `y`, in its units. Lower is better.
    ///
    /// # Errors
    /// If `y` is not finite, or not a possible outcome.
    pub fn crps(&self, y: f64) -> Result<f64> {
        let z = self.possible(y)?;
        Ok(match self.outcome {
            Outcome::Real(tails) if z.is_finite() => self.scale * tails.crps(z),
            Outcome::Real(_) => (y - self.mean).abs(),
            Outcome::Binary => (y - self.mean).powi(2),
            Outcome::Count(counts) => counts.crps(y),
            Outcome::Mixed(mixture) => mixture.crps(y, self.scale),
        })
    }

    /// Standardises `y`, if it is a possible outcome.
    fn possible(&self, y: f64) -> Result<f64> {
        let (z, family) = match self.outcome {
            Outcome::Real(_) => return self.standardise(y),
            Outcome::Binary => (self.standardise(y)?, Family::Binomial),
            Outcome::Count(_) => (self.standardise(y)?, Family::Poisson),
            Outcome::Mixed(Mixture { noise, .. }) if noise.family == Family::Binomial => {
                check::parameter(
                    "the target",
                    y,
                    y <= noise.trials,
                    "at most the number of trials",
                )?;
                (self.standardise(y)?, Family::Poisson)
            }
            Outcome::Mixed(Mixture { noise, .. }) => (self.standardise(y)?, noise.family),
        };
        check::parameter("the target", y, family.allows(y), family.requirement()).map(|()| z)
    }

    fn standardise(&self, y: f64) -> Result<f64> {
        check::value("target", y)?;
        Ok((y - self.mean) / self.scale)
    }

    fn reach(&self, z: f64) -> f64 {
        if z > 0.0 { z * self.scale } else { 0.0 }
    }
}

/// A closed range of values. Its ends may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

impl Interval {
    /// The whole line.
    pub const EVERYTHING: Self = Self { lower: f64::NEG_INFINITY, upper: f64::INFINITY };

    /// The values within `reach` of `centre`.
    pub fn around(centre: f64, reach: f64) -> Self {
        Self { lower: centre - reach, upper: centre + reach }
    }

    /// Whether `y` is in the interval.
    pub fn contains(&self, y: f64) -> bool {
        (self.lower..=self.upper).contains(&y)
    }

    /// The distance between the ends.
    pub fn width(&self) -> f64 {
        self.upper - self.lower
    }

    /// How far outside the interval `y` is; zero inside.
    pub fn miss(&self, y: f64) -> f64 {
        (self.lower - y).max(y - self.upper).max(0.0)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        self.lower.fmt(f)?;
        f.write_str(", ")?;
        self.upper.fmt(f)?;
        f.write_str("]")
    }
}
