//! Each family's distribution around a known mean.

use std::f64::consts::TAU;

use crate::family::link::Mean;
use crate::simd::{exp, ln};
use crate::special::{beta_below, gamma_tails, log_beta_kernel, log_poisson};
use crate::{Family, Tails};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Noise {
    pub(crate) family: Family,
    pub(crate) dispersion: f64,
    /// Only the binomial reads it.
    pub(crate) trials: f64,
}

impl Noise {
    /// An observation's mean over μ.
    pub(crate) fn units(&self) -> f64 {
        if self.family == Family::Binomial { self.trials } else { 1.0 }
    }

    /// A negative binomial whose extra variance would be lost in rounding is a Poisson.
    fn family_at(&self, mean: f64) -> Family {
        let is_poisson =
            self.family == Family::NegativeBinomial && self.dispersion * mean.max(1.0) < 1e-9;
        if is_poisson { Family::Poisson } else { self.family }
    }

    #[inline(always)]
    pub(crate) fn variance(&self, Mean { value: mean, rest, .. }: Mean) -> f64 {
        match self.family {
            Family::Binomial => self.trials * mean * rest,
            Family::Poisson => mean,
            Family::NegativeBinomial => mean * (1.0 + self.dispersion * mean),
            Family::Gaussian => self.dispersion,
            Family::Gamma => self.dispersion * mean * mean,
            Family::InverseGaussian => self.dispersion * mean * mean * mean,
            Family::Tweedie { power } => self.dispersion * exp(power * ln(mean)),
        }
    }

    /// The log of the density or probability of a possible `y`.
    pub(crate) fn log_density(&self, Mean { value: mean, rest, .. }: Mean, y: f64) -> f64 {
        let (phi, n) = (self.dispersion, self.trials);
        let log_gamma =
            |shape: f64, scale: f64| log_poisson(shape, (y / scale).ln()) + (shape / y).ln();
        match self.family_at(mean) {
            Family::Gaussian => -0.5 * ((y - mean).powi(2) / phi + (TAU * phi).ln()),
            Family::Poisson => log_poisson(y, mean.ln()),
            Family::Binomial => {
                log_beta_kernel(y + 1.0, n - y + 1.0, mean, rest) - ((n + 1.0) * mean * rest).ln()
            }
            Family::NegativeBinomial => {
                let [stop, go] = [1.0, phi * mean].map(|odds| odds / (1.0 + phi * mean));
                log_beta_kernel(phi.recip(), y + 1.0, stop, go) - (go * (phi.recip() + y)).ln()
            }
            Family::Gamma => log_gamma(phi.recip(), phi * mean),
            Family::InverseGaussian => {
                -0.5 * ((y / mean - 1.0).powi(2) / (phi * y) + (TAU * phi).ln() + 3.0 * y.ln())
            }
            Family::Tweedie { power } => {
                let (rate, shape, scale) = compound(mean, phi, power);
                let likeliest = compound(y, phi, power).0;
                let term =
                    |claims: f64| log_poisson(claims, rate.ln()) + log_gamma(claims * shape, scale);
                // The terms rise and then fall, so the first to be lost in rounding ends them.
                let terms =
                    claims_around(likeliest, shape).scan(f64::MIN, |top, (claims, stride)| {
                        let log = term(claims);
                        *top = top.max(log);
                        (log > *top - 37.0 || *top == f64::MIN).then_some((log, stride))
                    });
                if y == 0.0 { -rate } else { log_sum(terms, |log| log) }
            }
        }
    }

    /// The probability of an observation at or below `y`.
    pub(crate) fn cdf(&self, Mean { value: mean, rest, .. }: Mean, y: f64) -> f64 {
        let (phi, k, normal) = (self.dispersion, y.floor(), Tails::NORMAL);
        match self.family_at(mean) {
            Family::Gaussian => normal.cdf((y - mean) / phi.sqrt()),
            _ if y < 0.0 => 0.0,
            Family::Poisson => gamma_tails(k + 1.0, mean.ln())[1],
            Family::Binomial if k >= self.trials => 1.0,
            Family::Binomial => beta_below(self.trials - k, k + 1.0, rest, mean),
            Family::NegativeBinomial => {
                let [stop, go] = [1.0, phi * mean].map(|odds| odds / (1.0 + phi * mean));
                beta_below(phi.recip(), k + 1.0, stop, go)
            }
            Family::Gamma => gamma_tails(phi.recip(), (y / (phi * mean)).ln())[0],
            Family::InverseGaussian => {
                let [near, far] = [-1.0, 1.0].map(|sign| (y / mean + sign) / (phi * y).sqrt());
                // The second term's factors overflow, so it goes by way of Mills' ratio.
                let mills = match far < 30.0 {
                    true => normal.cdf(-far) / normal.log_density(far).exp(),
                    false => (far + 1.0 / (far + 2.0 / (far + 3.0 / far))).recip(),
                };
                (normal.cdf(near) + normal.log_density(near).exp() * mills).min(1.0)
            }
            Family::Tweedie { power } => {
                let (rate, shape, scale) = compound(mean, phi, power);
                let (log_rate, log_y, mut sum) = (rate.ln(), (y / scale).ln(), (-rate).exp());
                for (claims, log_stride) in claims_around(rate, shape) {
                    let chance = (log_poisson(claims, log_rate) + log_stride).exp();
                    let term = if chance > 1e-12 * sum {
                        chance * gamma_tails(claims * shape, log_y)[0]
                    } else {
                        0.0
                    };
                    if claims > rate && term <= 1e-12 * sum {
                        break;
                    }
                    sum += term;
                }
                sum.min(1.0)
            }
        }
    }
}

/// A Tweedie variable is a Poisson number of gamma claims: their rate, shape and scale.
fn compound(mean: f64, dispersion: f64, power: f64) -> (f64, f64, f64) {
    let rate = mean.powf(2.0 - power) / (dispersion * (2.0 - power));
    let shape = (2.0 - power) / (power - 1.0);
    (rate.min(1e24), shape, mean / (rate.min(1e24) * shape))
}

/// The numbers of claims near `likeliest` that matter, each with the log of how many it stands for.
fn claims_around(likeliest: f64, shape: f64) -> impl Iterator<Item = (f64, f64)> {
    let (reach, stride) = (
        7.0 * likeliest.sqrt() + 10.0,
        (0.7 * (likeliest / (1.0 + shape)).sqrt()).floor().max(1.0),
    );
    let first = (likeliest - reach).floor().max(1.0);
    let count = ((likeliest + reach - first) / stride) as u32;
    (0..=count).map(move |i| (first + f64::from(i) * stride, stride.ln()))
}

/// The log of the sum of e^`term` over nodes, each with the log of its weight.
pub(crate) fn log_sum<T>(nodes: impl Iterator<Item = (T, f64)>, term: impl Fn(T) -> f64) -> f64 {
    let (mut largest, mut sum) = (f64::MIN, 0.0);
    for log in nodes.map(|(node, log_weight)| term(node) + log_weight) {
        if log > largest {
            (sum, largest) = (sum * (largest - log).exp(), log);
        }
        sum += (log - largest).exp();
    }
    largest + sum.ln()
}
