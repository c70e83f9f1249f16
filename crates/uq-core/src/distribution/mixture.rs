//! An observation of any family whose latent value is normal.

use super::counts::Counts;
use super::noise::{Noise, log_sum};
use super::whole;
use crate::family::link::Mean;
use crate::special::crossing;
use crate::{Family, Likelihood, Link, Tails};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mixture {
    likelihood: Likelihood,
    pub(crate) noise: Noise,
    centre: f64,
    spread: f64,
}

impl Mixture {
    /// `centre` must give a valid mean.
    pub(crate) fn new(likelihood: Likelihood, noise: Noise, centre: f64, spread: f64) -> Self {
        let most = if likelihood.link.is_unbounded() { 30.0 } else { crate::check::LARGEST };
        Self { likelihood, noise, centre, spread: spread.min(most) }
    }

    /// Means and their weights, close enough together to resolve the noise of an observation near
    /// `y`. Latent values that give no valid mean are left out, so the weights may sum to less than
    /// 1.
    fn nodes(&self, y: f64) -> impl Iterator<Item = (Mean, f64)> + Clone {
        let (units, own) = (self.noise.units(), self.likelihood.link.mean(self.centre));
        let near = match self.noise.family {
            Family::Binomial => (y + 0.5) / (units + 1.0),
            family if family.is_count() => y + 0.5,
            _ => y,
        };
        let noise = |mean: f64| self.likelihood.latent_noise(&self.noise, mean);
        // A link bends over about one unit, or else over the latent value's own size.
        let bend = if self.likelihood.link.is_unbounded() { 0.7 } else { 0.5 * self.centre.abs() };
        let ratio = self.spread / noise(near).min(noise(own)).min(bend);
        let rule = super::quadrature::normal_nodes(ratio);
        rule.filter_map(|(z, weight)| {
            Some((self.likelihood.valid_mean(self.centre + self.spread * z)?, weight))
        })
    }

    fn average(&self, y: f64, term: impl Fn(Mean) -> f64) -> f64 {
        let add = |(sum, total), (mean, weight)| (sum + weight * term(mean), total + weight);
        let (sum, total) = self.nodes(y).fold((0.0, 0.0), add);
        sum / total
    }

    /// The mean at the central latent value.
    pub(crate) fn fitted(&self) -> f64 {
        self.noise.units() * self.likelihood.link.mean(self.centre)
    }

    pub(crate) fn mean(&self) -> f64 {
        self.average(self.fitted(), |mean| self.noise.units() * mean.value)
    }

    /// The root mean square distance from [`fitted`](Self::fitted).
    pub(crate) fn sd(&self) -> f64 {
        let (fitted, units) = (self.fitted(), self.noise.units());
        self.average(fitted, |mean| {
            self.noise.variance(mean) + (units * mean.value - fitted).powi(2)
        })
        .sqrt()
    }

    /// The same distribution, if it is one that [`Counts`] has quicker integrals for.
    pub(crate) fn counts(&self) -> Option<Counts> {
        let is_log_poisson =
            (self.noise.family, self.likelihood.link) == (Family::Poisson, Link::Log);
        (is_log_poisson && self.spread < 2.0 && self.centre.abs() < 30.0)
            .then(|| Counts::new(self.centre, self.spread))
    }

    pub(crate) fn cdf(&self, y: f64) -> f64 {
        self.average(y, |mean| self.noise.cdf(mean, y)).min(1.0)
    }

    pub(crate) fn log_density(&self, y: f64) -> f64 {
        let total: f64 = self.nodes(y).map(|node| node.1).sum();
        let nodes = self.nodes(y).map(|(mean, weight)| (mean, (weight / total).ln()));
        log_sum(nodes, |mean| self.noise.log_density(mean, y))
    }

    /// `sd` is this distribution's own.
    pub(crate) fn quantile(&self, probability: f64, sd: f64) -> f64 {
        self.quantile_within(probability, sd, 1e-9)
    }

    /// `precision` is a share of the spread.
    fn quantile_within(&self, probability: f64, sd: f64, precision: f64) -> f64 {
        let z = Tails::NORMAL.quantile(probability);
        let (fitted, miss) = (self.fitted(), |y: f64| self.cdf(y) - probability);
        let log_sd = (sd / fitted).powi(2).ln_1p().sqrt().min(5.0);
        let log_guess = fitted.ln() + log_sd * (z - 0.5 * log_sd);
        match self.noise.family {
            Family::Gaussian => {
                let at = |t: f64| fitted + self.noise.dispersion.sqrt() * t.sinh();
                at(crossing(z.asinh(), 0.1, [-600.0, 600.0], precision, |t| miss(at(t))))
            }
            Family::Binomial => {
                whole::quantile((fitted + z * sd).min(self.noise.trials), probability, |k| {
                    self.cdf(k)
                })
            }
            family if family.is_count() => {
                whole::quantile(log_guess.exp(), probability, |k| self.cdf(k))
            }
            Family::Tweedie { .. } if miss(0.0) >= 0.0 => 0.0,
            _ => {
                let tolerance = (precision * log_sd).max(1e-13);
                crossing(log_guess, 0.2 * log_sd, [-700.0, 700.0], tolerance, |log| miss(log.exp()))
                    .exp()
            }
        }
    }

    /// The integral of (cdf − [y ≤ t])² over t.
    pub(crate) fn crps(&self, y: f64, sd: f64) -> f64 {
        let rough = |probability: f64| self.quantile_within(probability, sd, 0.1);
        let [first, last] = [1e-5, 1.0 - 1e-5].map(rough);
        if self.noise.family.is_count() {
            return whole::crps([first, last], y, |k| self.cdf(k));
        }
        // Nodes are even in asinh t, so that they thin out along a long tail.
        let (median, scale) = (rough(0.5), rough(0.9) - rough(0.1));
        let scale = if scale > 0.0 { 0.4 * scale } else { (0.1 * (last - first)).max(1e-200) };
        let side = |from: f64, to: f64, truth: f64| {
            let ends = [from, to].map(|t| ((t - median) / scale).asinh());
            super::quadrature::between(ends, |u| {
                scale * u.cosh() * (self.cdf(median + scale * u.sinh()) - truth).powi(2)
            })
        };
        let inside = y.max(first).min(last);
        (y - inside).abs() + side(first, inside, 0.0) + side(inside, last, 1.0)
    }
}
