//! The predictive distribution of an observation whose latent value is normal.

use super::working::sigmoid;
use crate::distribution::counts::Counts;
use crate::distribution::mixture::Mixture;
use crate::distribution::quadrature::normal_mean;
use crate::{Error, Family, Likelihood, Link, Prediction, Result, Tails, check};

impl Family {
    /// The distribution of an observation when f is normal.
    ///
    /// # Errors
    /// If `mean` or `sd` is not finite, or `sd` is negative.
    pub fn predict(self, mean: f64, sd: f64) -> Result<Prediction> {
        check::value("latent mean", mean)?;
        check::non_negative("latent sd", sd)?;
        match self {
            Self::Gaussian => Prediction::normal(mean, sd.hypot(1.0)),
            Self::Binomial if sd < 1.0 => {
                Ok(Prediction::binary(normal_mean(|z| sigmoid(mean + sd * z))))
            }
            // The sigmoid is now the narrower curve, so the sum runs over its density.
            Self::Binomial => {
                let below = |t: f64| Tails::NORMAL.cdf((mean - t) / sd);
                let terms = (-80..=80).map(|i| 0.5 * f64::from(i));
                Ok(Prediction::binary(
                    terms.map(|t| 0.5 * sigmoid(t) * sigmoid(-t) * below(t)).sum(),
                ))
            }
            Self::Poisson => Ok(Counts::new(mean, sd).into()),
            _ => Likelihood::of(self).predict(mean, sd, 1.0, f64::INFINITY),
        }
    }
}

impl Likelihood {
    /// The distribution of an observation, when its latent value is normal with the given mean and
    /// sd.
    ///
    /// `size` is the binomial's number of trials, or the precision weight of a family with a scale.
    /// An estimated dispersion has so many `degrees` of freedom; infinity says that it is known.
    /// The prediction's [`mean`](Prediction::mean) is the one at `latent`, but for a single trial.
    ///
    /// # Errors
    /// If an argument is out of range, or `latent` gives a mean that the family cannot have.
    pub fn predict(&self, latent: f64, sd: f64, size: f64, degrees: f64) -> Result<Prediction> {
        self.check()?;
        check::positive("the weight or number of trials", size)?;
        check::parameter("the latent sd", sd, sd >= 0.0, "zero or more")?;
        let mean = self.valid_mean(latent).ok_or(Error::NoMean { latent })?;
        // The variance of Student's t stands in for the doubt about the dispersion, which long
        // tails raise.
        let power = match self.family {
            Family::Gamma => 2.0,
            Family::InverseGaussian => 3.0,
            Family::Tweedie { power } => power,
            _ => 0.0,
        };
        let kurtosis =
            || power * (2.0 * power - 1.0) * self.dispersion / size * mean.value.powf(power - 2.0);
        let widening =
            1.0 + (2.0 + if power > 0.0 { kurtosis().min(10.0) } else { 0.0 }) / (degrees - 2.0);
        let mut noise = self.noise(size, widening);
        match self.family {
            Family::Gaussian if self.link == Link::Identity && degrees >= 1.0 => {
                let scale = (sd * sd + self.dispersion / size).sqrt();
                return Prediction::new(latent, scale, Tails::student(degrees)?);
            }
            _ if degrees.is_nan() || degrees <= 2.0 => {
                return Prediction::normal(mean.value, f64::INFINITY);
            }
            Family::NegativeBinomial => {
                noise.dispersion =
                    widening * noise.dispersion + (widening - 1.0) / mean.value.max(1.0);
            }
            _ => {}
        }
        Ok(Mixture::new(*self, noise, latent, sd).into())
    }
}
