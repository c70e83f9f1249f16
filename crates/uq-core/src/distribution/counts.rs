//! A Poisson count whose log rate is normal.

use super::quadrature::{around_peak, nearly_straight_mean};
use super::whole;
use crate::Tails;
use crate::special::{gamma_tails, log_poisson};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Counts {
    centre: f64,
    spread: f64,
}

impl Counts {
    /// The largest count. Whole numbers are still exact here.
    pub(crate) const LARGEST: f64 = 1e15;

    /// From the mean and sd of the log rate. The limits keep the variance finite.
    pub(crate) fn new(centre: f64, spread: f64) -> Self {
        Self { centre: centre.clamp(-100.0, 100.0), spread: spread.clamp(1e-12, 15.0) }
    }

    pub(crate) fn mean(&self) -> f64 {
        (self.centre + 0.5 * self.spread.powi(2)).exp()
    }

    pub(crate) fn sd(&self) -> f64 {
        (self.mean() * (1.0 + self.mean() * self.spread.powi(2).exp_m1())).sqrt()
    }

    /// The log of the probability of the count `k`.
    pub(crate) fn log_mass(&self, k: f64) -> f64 {
        // Newton's method falls steadily to the peak from any point above it.
        let (variance, mut offset) = (self.spread.powi(2), (k.ln() - self.centre).max(0.0));
        for _ in 0..200 {
            let rate = (self.centre + offset).exp();
            let step = (variance * (k - rate) - offset) / (variance * rate + 1.0);
            offset += step;
            if step.abs() < 1e-9 * self.spread {
                break;
            }
        }
        let rate = (self.centre + offset).exp();
        let fall =
            |t: f64, growth: f64| (k * t - rate * growth - t * (offset + 0.5 * t) / variance).exp();
        let step = (0.4 / (rate + variance.recip()).sqrt()).min(0.25);
        let peak =
            log_poisson(k, self.centre + offset) + Tails::NORMAL.log_density(offset / self.spread);
        peak + (around_peak(step, fall, |_| 1.0) / self.spread).ln()
    }

    /// The probability of at most `k`: that the time of event k + 1, which has a gamma distribution,
    /// is beyond the rate. The integral runs over that time, unless the rate is far narrower.
    pub(crate) fn cdf(&self, k: f64) -> f64 {
        let shape = k.floor() + 1.0;
        if shape < 1.0 {
            return 0.0;
        }
        let width = shape.sqrt().recip();
        if self.spread < 0.2 * width {
            return nearly_straight_mean(|z| gamma_tails(shape, self.centre + self.spread * z)[1])
                .min(1.0);
        }
        let step = (0.8 * width * self.spread / width.hypot(self.spread)).min(0.3);
        let offset = shape.ln() - self.centre;
        let density = |t: f64, growth: f64| (shape * (t - growth)).exp();
        let below = |t: f64| Tails::NORMAL.cdf((offset + t) / self.spread);
        (shape * log_poisson(shape, shape.ln()).exp() * around_peak(step, density, below)).min(1.0)
    }

    /// The least count with at least `probability` at or below it.
    pub(crate) fn quantile(&self, probability: f64) -> f64 {
        let z = Tails::NORMAL.quantile(probability);
        // The count's own noise adds about 1/rate to the variance of its log.
        let rate = self.centre.exp();
        let guess = (self.centre + z * self.spread.hypot((rate + 1.0).sqrt().recip())).exp();
        whole::quantile(guess - z * z / 6.0, probability, |k| self.cdf(k))
    }

    pub(crate) fn crps(&self, y: f64) -> f64 {
        whole::crps([self.quantile(1e-7), self.quantile(1.0 - 1e-7)], y, |k| self.cdf(k))
    }
}
