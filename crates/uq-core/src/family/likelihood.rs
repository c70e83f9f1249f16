//! A family with its link and dispersion.

use serde::{Deserialize, Serialize};

use super::link::Mean;
use crate::distribution::noise::Noise;
use crate::{Error, Family, Link, Result, check};

/// How an observation depends on a latent value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Likelihood {
    /// The distribution around the mean μ.
    pub family: Family,
    /// How μ follows from the latent value.
    pub link: Link,
    /// φ in the variance φV(μ). For the negative binomial it is α in μ + αμ², and for the binomial
    /// and Poisson it is 1.
    pub dispersion: f64,
}

impl Likelihood {
    /// A family with its usual link and a dispersion of 1.
    pub fn of(family: Family) -> Self {
        Self { family, link: family.link(), dispersion: 1.0 }
    }

    /// Checks that the parts go together.
    ///
    /// # Errors
    /// If the link does not suit the family, or Tweedie's power or the dispersion is out of range.
    pub fn check(&self) -> Result<()> {
        if let Family::Tweedie { power } = self.family {
            check::parameter(
                "Tweedie's power",
                power,
                (1.01..=1.99).contains(&power),
                "from 1.01 to 1.99",
            )?;
        }
        let for_shares = matches!(self.link, Link::Logit | Link::Probit | Link::Cloglog);
        let (suits, advice) = match self.family {
            Family::Binomial => (
                !matches!(self.link, Link::Inverse | Link::Sqrt),
                "logit, probit, cloglog, log or identity",
            ),
            _ => (!for_shares, "identity, log, inverse or sqrt"),
        };
        if !suits {
            let Self { family, link, .. } = self;
            let expected = format!("{advice} for the {family} family");
            return Err(Error::from_argument("link", link, expected));
        }
        check::non_negative("the dispersion", self.dispersion)
    }

    /// The factor φ between this likelihood's deviance or information and the true ones.
    pub fn scale(&self) -> f64 {
        if self.family.has_scale() { self.dispersion } else { 1.0 }
    }

    /// The mean at a latent value, or the edge of the family's range if that is beyond it.
    pub fn nearest_mean(&self, latent: f64) -> f64 {
        let is_free =
            self.link.is_unbounded() || self.family == Family::Gaussian && self.link != Link::Sqrt;
        let mean = self.link.mean(if is_free {
            latent
        } else {
            latent.max(if self.link == Link::Sqrt { f64::MIN_POSITIVE } else { 0.0 })
        });
        if self.family == Family::Binomial { mean.min(1.0) } else { mean }
    }

    pub(crate) fn valid_mean(&self, latent: f64) -> Option<Mean> {
        Some(self.link.at(latent)).filter(|&mean| self.is_valid(mean))
    }

    #[inline(always)]
    pub(crate) fn is_valid(&self, mean: Mean) -> bool {
        let in_range = match self.family {
            Family::Gaussian => true,
            Family::Binomial => mean.value > 0.0 && mean.rest > 0.0,
            _ => mean.value > 0.0,
        };
        in_range & (mean.value.abs() <= 1e3 * check::LARGEST)
    }

    /// The log density of `y` at a mean of `y` itself. Less the deviance over 2φ, it is that at any
    /// mean. `size` is as for [`predict`](Self::predict), and a binomial's `y` is a share.
    pub fn log_peak(&self, y: f64, size: f64) -> f64 {
        let is_certain = match self.family {
            Family::Gaussian => false,
            Family::Binomial => y == 0.0 || y == 1.0,
            _ => y == 0.0,
        };
        let count = if self.family == Family::Binomial { (y * size).round() } else { y };
        if is_certain { 0.0 } else { self.noise(size, 1.0).log_density(Mean::plain(y), count) }
    }

    /// `widening` multiplies an estimated variance.
    pub(super) fn noise(&self, size: f64, widening: f64) -> Noise {
        let dispersion = match self.family.has_scale() {
            true => (widening * self.dispersion / size).clamp(1e-280, 1e280),
            false => self.dispersion,
        };
        Noise { family: self.family, dispersion, trials: size }
    }

    /// The sd of an observation near `mean`, in latent units.
    pub(crate) fn latent_noise(&self, noise: &Noise, mean: f64) -> f64 {
        let at = self.link.at(self.link.latent(mean));
        noise.variance(at).sqrt() / (noise.units() * at.slope.abs())
    }
}
