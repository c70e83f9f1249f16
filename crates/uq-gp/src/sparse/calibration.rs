//! Each approximation has a known flaw in its spread. After tuning, one number corrects it, chosen to
//! make leave-one-out predictions of some training rows likeliest.

use uq_core::special::peak;
use uq_core::{Family, Prediction, Result};

use super::table::Data;
use super::{SparseGp, Spread};
use crate::batch::{Latent, Posterior};

/// The most sd that a count's log rate can have.
const WIDEST: f64 = 2.0;

/// A row's target, and the mean and variance of its latent value without it.
type LeftOut = (f64, f64, f64);

impl SparseGp {
    pub(super) fn observation(
        &self,
        spread: Spread,
        mean: f64,
        variance: f64,
    ) -> Result<Prediction> {
        let sd = |noise_sd| self.process.predictive_sd(variance, noise_sd);
        match spread {
            Spread::Noise(noise_sd) => Prediction::normal(mean, sd(noise_sd)),
            // The mode's rate is the one that matches the counts, so the spread must not raise it. That
            // matters where they are zero, and the log rate is known only to be low.
            Spread::Overdispersion(extra) => Prediction::count(mean, sd(0.0).hypot(extra)),
            Spread::Doubt(share) => Family::Binomial.predict(mean, share * sd(0.0)),
        }
    }

    /// `held_out` are training rows that tuning did not see, and `seen` some that it did.
    pub(super) fn calibrate(&mut self, held_out: Data<'_>, seen: Data<'_>) -> Result<()> {
        let (noise, fewest) = (&self.process.noise, 50);
        self.spread = match self.spread {
            Spread::Noise(sd) if held_out.len() > 0 => {
                // The noise holds the unexplained variance at most twice: as a penalty, and as error.
                let latents = self.latents_at(held_out.x)?;
                let unexplained =
                    latents.iter().map(|latent| latent.residual / sd / sd).sum::<f64>()
                        / latents.len() as f64;
                let least = (sd * (1.0 - 2.0 * unexplained).max(0.01).sqrt()).max(noise.lower);
                self.likeliest(Spread::Noise, [least, sd], held_out)?
            }
            Spread::Overdispersion(_) => self.likeliest(
                Spread::Overdispersion,
                [0.0, WIDEST],
                if held_out.len() < fewest { seen } else { held_out },
            )?,
            Spread::Doubt(_) if seen.len() >= fewest => {
                self.likeliest(Spread::Doubt, [0.0, 1.0], seen)?
            }
            plain => plain,
        };
        Ok(())
    }

    /// The likeliest spread between `ends`.
    fn likeliest(
        &self,
        spread: fn(f64) -> Spread,
        ends: [f64; 2],
        rows: Data<'_>,
    ) -> Result<Spread> {
        let rows = self.left_out(rows)?;
        let score = |spread: Spread| -> Result<f64> {
            rows.iter()
                .map(|&(y, mean, variance)| {
                    self.observation(spread, mean, variance)?.log_density(y)
                })
                .sum()
        };
        let (best, highest) = peak(ends, |value| score(spread(value)))?;
        // The textbook value stays unless the rows clearly speak against it.
        Ok(if highest > score(self.spread)? + 1.0 { spread(best) } else { self.spread })
    }

    /// Takes each row's own term out of the posterior.
    fn left_out(&self, rows: Data<'_>) -> Result<Vec<LeftOut>> {
        let noise = self.process.noise_variance();
        let without = |(latent, &y): (Latent, &f64)| {
            // The noise is 1 for the other families.
            let own = self.family.working(y, latent.mean);
            let spread = latent.spread / (1.0 - own.weight * latent.spread / noise).max(1e-6);
            let mean = uq_core::check::nearest_usable(latent.mean - spread / noise * own.slope);
            (y, mean, spread + latent.residual)
        };
        Ok(self.latents_at(rows.x)?.into_iter().zip(rows.y).map(without).collect())
    }
}
