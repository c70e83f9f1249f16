//! How a Gaussian model of the latent value f serves any family: it forecasts f, and learns from
//! readings of f that stand in for the targets.

use crate::special::crossing;
use crate::{Family, Observation, Prediction, Result, Working};

/// No log rate or log odds is taken to be farther from zero.
const FARTHEST: f64 = 200.0;

impl Family {
    /// A Gaussian reading of f, and its noise variance, that teach what `y` does when f is normal with
    /// the given mean and variance. It is Laplace's approximation at the new mode.
    pub fn stand_in(self, y: f64, mean: f64, variance: f64) -> (f64, f64) {
        let excess = |f: f64| f - mean - variance * self.working(y, f).slope;
        let (sd, limits) = (variance.sqrt().max(1e-100), [-FARTHEST, FARTHEST]);
        let mode = crossing(mean, sd.min(1.0), limits, 1e-9 * sd, excess);
        let Working { slope, weight, .. } = self.working(y, mode);
        let noise = weight.max(1e-12).recip();
        // At the mode these are equal, and the first does not magnify the search's error.
        let slope = if variance > noise { (mode - mean) / variance } else { slope };
        (mean + slope * (variance + noise), noise)
    }

    /// The forecast of a target, from that of f. A Gaussian's forecast has its noise already, and is
    /// left as it is.
    ///
    /// # Errors
    /// If the family's power is out of range.
    pub fn from_latent(self, latent: &Prediction) -> Result<Prediction> {
        let (mean, sd) = (latent.mean().clamp(-FARTHEST, FARTHEST), latent.sd().min(FARTHEST));
        match self {
            Self::Gaussian => Ok(*latent),
            Self::Poisson | Self::NegativeBinomial => Prediction::count(mean, sd),
            _ => self.predict(mean, sd),
        }
    }

    /// What a Gaussian model of f, whose forecast was `latent`, should learn from an `observation`.
    pub fn to_latent(self, latent: &Prediction, observation: Observation) -> Observation {
        // A target that is not finite is left for the model to refuse.
        if self == Self::Gaussian || observation.check().is_err() {
            return observation;
        }
        let family = if self == Self::NegativeBinomial { Self::Poisson } else { self };
        let (y, mean) = (observation.target, latent.mean().clamp(-FARTHEST, FARTHEST));
        // A model that is sure and far off would stay where the likelihood is nothing like a normal.
        let is_lost = match family {
            Self::Binomial => (2.0 * y - 1.0) * mean < -3.0,
            _ => ((y + 0.5) / (mean.exp() + 0.5)).ln().abs() > 1.5,
        };
        let variance = latent.variance().clamp(if is_lost { 1.0 } else { 0.0 }, 100.0);
        let (target, extra_variance) = family.stand_in(y, mean, variance);
        Observation { target, extra_variance }
    }
}
