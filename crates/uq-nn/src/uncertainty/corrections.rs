//! From a belief to a prediction, with corrections that held-out rows have chosen.

use serde::{Deserialize, Serialize};
use uq_core::simd::InstructionSet;
use uq_core::{Family, Prediction, Result, Scale, Tails, check};

use super::belief::{Belief, Uncertainty};
use crate::head::Head;

/// The corrections that make held-out rows likeliest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Corrections {
    /// The factor on the sd of a Gaussian's noise.
    pub noise: f64,
    /// The factor on the sd of the ignorance.
    pub ignorance: f64,
    /// A Gaussian's tails, which are Student's if the errors ask for it.
    pub tails: Tails,
    /// What the log odds of classes are divided by.
    pub temperature: f64,
    /// The sd of noise in the log rate, for counts that vary more than Poisson's.
    pub overdispersion: f64,
}

impl Corrections {
    pub(crate) const NONE: Self = Self {
        noise: 1.0,
        ignorance: 1.0,
        tails: Tails::NORMAL,
        temperature: 1.0,
        overdispersion: 0.0,
    };

    pub(crate) fn validate(&self) -> Result<()> {
        [self.noise, self.ignorance, self.temperature, 1.0 + self.overdispersion]
            .into_iter()
            .try_for_each(|factor| check::positive("a factor of the calibration", factor))?;
        Tails::student(self.tails.degrees()).map(drop)
    }

    /// The mean and sd of the Gaussian's mean, the log rate, or the last class's log odds against
    /// the first.
    pub(crate) fn latent(&self, target: Scale, belief: &Belief) -> (f64, f64) {
        match belief {
            Belief::Number { mean, ignorance, .. } => (
                check::nearest_usable(target.centre + target.spread * mean),
                check::nearest_usable(target.spread * self.ignorance * ignorance.sqrt()),
            ),
            Belief::Classes { logits, classes } => {
                let odds = logits.chunks_exact(*classes).map(|draw| draw[classes - 1] - draw[0]);
                let Scale { centre, spread } = odds.collect::<uq_core::Moments>().scale();
                (centre / self.temperature, self.ignorance * spread / self.temperature)
            }
        }
    }

    /// The distribution of a number, a count or the second of two classes, and its variance's parts.
    pub(crate) fn predict(
        &self,
        head: Head,
        target: Scale,
        belief: &Belief,
    ) -> Result<(Prediction, Uncertainty)> {
        let Belief::Number { noise, .. } = belief else {
            let (probabilities, uncertainty) = self.probabilities(belief);
            return Ok((Prediction::binary(probabilities[1]), uncertainty));
        };
        let (mean, sd) = self.latent(target, belief);
        let (prediction, ignorance) = if head == Head::Latent(Family::Poisson) {
            let prediction = Prediction::count(mean, sd.hypot(self.overdispersion))?;
            let ignorance = prediction.mean().powi(2) * (sd * sd).exp_m1();
            (prediction, ignorance.min(prediction.variance() - prediction.mean()).max(0.0))
        } else {
            let scale = sd.hypot(target.spread * self.noise * noise.sqrt());
            (Prediction::new(mean, scale, self.tails)?, (sd * self.tails.sd()).powi(2))
        };
        Ok((
            prediction,
            Uncertainty { noise: (prediction.variance() - ignorance).max(0.0), ignorance },
        ))
    }

    /// The probability of each class, and their variance's parts.
    pub(crate) fn probabilities(&self, belief: &Belief) -> (Vec<f64>, Uncertainty) {
        let Belief::Classes { logits, classes } = belief else {
            return (Vec::new(), Uncertainty { noise: 0.0, ignorance: 0.0 });
        };
        let (share, mut centre) = (*classes as f64 / logits.len() as f64, vec![0.0; *classes]);
        for draw in logits.chunks_exact(*classes) {
            centre.iter_mut().zip(draw).for_each(|(sum, logit)| *sum += share * logit);
        }
        let mut shares = logits.clone();
        for draw in shares.chunks_exact_mut(*classes) {
            draw.iter_mut()
                .zip(&centre)
                .for_each(|(own, centre)| *own = centre + self.ignorance * (*own - centre));
            let (top, coolness) =
                (draw.iter().copied().fold(f64::MIN, f64::max), self.temperature.recip());
            draw.iter_mut().for_each(|own| *own = (*own - top) * coolness);
        }
        InstructionSet::best().exp_in_place(&mut shares);
        let mut probabilities = vec![0.0; *classes];
        for draw in shares.chunks_exact_mut(*classes) {
            let scale = draw.iter().sum::<f64>().recip();
            for (own, sum) in draw.iter_mut().zip(&mut probabilities) {
                *own *= scale;
                *sum += share * *own;
            }
        }
        let squares =
            shares.iter().zip(probabilities.iter().cycle()).map(|(own, mean)| (own - mean).powi(2));
        let counted = if *classes == 2 { 0.5 } else { 1.0 };
        let ignorance = counted * share * squares.sum::<f64>();
        // No class is ever quite ruled out.
        probabilities.iter_mut().for_each(|own| *own = own.clamp(f64::EPSILON, 1.0));
        let total = counted * probabilities.iter().map(|p| p * (1.0 - p)).sum::<f64>();
        (probabilities, Uncertainty { noise: (total - ignorance).max(0.0), ignorance })
    }
}
