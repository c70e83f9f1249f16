//! An observation's deviance and its derivatives, with no branches or calls, so that loops over rows
//! vectorise.

use super::link::Mean;
use crate::distribution::noise::Noise;
use crate::simd::{Arithmetic, dot, fused, ln, ln_1p};
use crate::{Family, Likelihood, Link, check};

/// The rows whose means are worked out at a time.
const RUN: usize = 128;

/// One observation's part in a fit, at a latent value f and for φ = 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// Twice the log likelihood that is lost against a perfect fit. NaN if f gives no valid mean.
    pub deviance: f64,
    /// The log likelihood's derivative in f.
    pub slope: f64,
    /// The root of the expected information about f. `slope` over it is ± the Pearson residual.
    pub root: f64,
}

/// Evaluates `$body` with `$name` as a constant for the variant that `$value` is.
macro_rules! specialised {
    ($value:expr, $name:ident: $kind:ident { $($variant:ident),+ } => $body:expr) => {
        match $value {
            $($kind::$variant => {
                let $name = $kind::$variant;
                $body
            })+
            $name => $body,
        }
    };
}

impl Likelihood {
    /// The term of `y`, which for the binomial is the share of successes. It checks neither argument.
    pub fn term(&self, y: f64, latent: f64) -> Term {
        self.term_at(Arithmetic::PLAIN, y, self.link.at(latent))
    }

    #[inline(always)]
    fn term_at(&self, math: Arithmetic, y: f64, at: Mean) -> Term {
        let Mean { value: mean, rest, slope } = at;
        let error =
            if self.family == Family::Binomial { y * rest - (1.0 - y) * mean } else { y - mean };
        let half_deviance = match self.family {
            Family::Gaussian => 0.5 * error * error,
            Family::Binomial => y_ln_ratio(y, mean) + y_ln_ratio(1.0 - y, rest),
            Family::Poisson => y_ln_ratio(y, mean) - error,
            Family::NegativeBinomial => {
                // In this form, nothing cancels for large counts or a tiny α.
                let size = self.dispersion.max(1e-150).recip();
                let own = ln_ratio(y * (mean + size), mean * (y + size), size * error);
                (if y > 0.0 { y * own } else { 0.0 })
                    - size * ln_ratio(y + size, mean + size, error)
            }
            Family::Gamma => error / mean - ln(y / mean),
            Family::InverseGaussian => 0.5 * (error / mean) * (error / mean) / y,
            Family::Tweedie { power } => {
                let (ratio, q) = (y / mean, 2.0 - power);
                let raised = if y > 0.0 { math.exp(q * ln(ratio)) } else { 0.0 };
                math.exp(q * ln(mean)) * ((raised / q - ratio) / (1.0 - power) + 1.0 / q)
            }
        };
        let dispersion = if self.family.has_scale() { 1.0 } else { self.dispersion };
        let per_sd =
            Noise { family: self.family, dispersion, trials: 1.0 }.variance(at).sqrt().recip();
        let (root, is_valid) = (slope * per_sd, self.is_valid(at));
        Term {
            deviance: if is_valid { 2.0 * half_deviance.max(0.0) } else { f64::NAN },
            slope: if is_valid { root * error * per_sd } else { 0.0 },
            root: if is_valid { root.abs() } else { 0.0 },
        }
    }

    /// Many [`term`](Self::term)s at once, each counted `weights` times. The roots replace the
    /// `latents`, the slopes are written, and the deviance is returned. `spare` is room to work.
    pub fn terms(
        &self,
        y: &[f64],
        weights: &[f64],
        latents: &mut [f64],
        [slopes, spare]: [&mut [f64]; 2],
    ) -> f64 {
        let is_binary = || check::first_unmet(y, |y| y * (1.0 - y) == 0.0).is_none();
        macro_rules! each {
            ($term:expr) => {
                fused(
                    #[inline(always)]
                    |math| {
                        let rows = y
                            .iter()
                            .zip(weights)
                            .zip(latents.iter_mut().zip(slopes).zip(&mut *spare));
                        for ((&y, &weight), ((latent, slope), deviance)) in rows {
                            [*deviance, *slope, *latent] =
                                weighted($term(math, y, *latent), weight);
                        }
                    },
                )
            };
        }
        // The commonest pairs have shorter forms.
        match (self.family, self.link) {
            (Family::Gaussian, Link::Identity) => each!(gaussian_identity),
            (Family::Binomial, Link::Logit) if is_binary() => each!(binary_logit),
            (Family::Poisson, Link::Log) => each!(poisson_log),
            _ => {
                let outputs =
                    latents.chunks_mut(RUN).zip(slopes.chunks_mut(RUN)).zip(spare.chunks_mut(RUN));
                for ((y, weights), ((latents, slopes), spare)) in
                    y.chunks(RUN).zip(weights.chunks(RUN)).zip(outputs)
                {
                    self.run(y, weights, [spare, slopes, latents]);
                }
            }
        }
        dot(weights, spare)
    }

    /// One loop for the link and one for the family spare a loop for each pair. The outputs hold the
    /// means' parts in between.
    fn run(&self, y: &[f64], weights: &[f64], [first, second, third]: [&mut [f64]; 3]) {
        fused(
            #[inline(always)]
            |math| {
                let parts = first.iter_mut().zip(&mut *second).zip(&mut *third);
                specialised!(self.link, link: Link { Identity, Log, Logit, Cloglog, Inverse, Sqrt } => {
                    for ((value, rest), latent) in parts {
                        let mean = link.at_with(math, *latent);
                        (*value, *rest, *latent) = (mean.value, mean.rest, mean.slope);
                    }
                });
                let rows = first.iter_mut().zip(second).zip(third).zip(y.iter().zip(weights));
                specialised!(self.family, family: Family { Gaussian, Binomial, Poisson, NegativeBinomial, Gamma, InverseGaussian } => {
                    let own = Self { family, ..*self };
                    for (((value, rest), slope), (&y, &weight)) in rows {
                        let term = own.term_at(math, y, Mean { value: *value, rest: *rest, slope: *slope });
                        [*value, *rest, *slope] = weighted(term, weight);
                    }
                });
            },
        );
    }
}

/// The deviance, the slope and the root of a row with some `weight`. The first is not yet weighted.
#[inline(always)]
fn weighted(term: Term, weight: f64) -> [f64; 3] {
    if weight > 0.0 {
        [term.deviance, weight * term.slope, weight.sqrt() * term.root]
    } else {
        [0.0; 3]
    }
}

/// y·ln(y/μ), which is zero at y = 0.
#[inline(always)]
fn y_ln_ratio(y: f64, mean: f64) -> f64 {
    y * ln(y / mean)
}

/// ln(`above`/`below`), given the `excess` of the one over the other.
#[inline(always)]
fn ln_ratio(above: f64, below: f64, excess: f64) -> f64 {
    crate::simd::ln_near(above / below, excess / below)
}

#[inline(always)]
fn gaussian_identity(_: Arithmetic, y: f64, f: f64) -> Term {
    Term { deviance: (y - f) * (y - f), slope: y - f, root: 1.0 }
}

#[inline(always)]
fn binary_logit(arithmetic: Arithmetic, y: f64, f: f64) -> Term {
    let sign = 2.0 * y - 1.0;
    let (margin, root_odds) = (sign * f, arithmetic.exp(-0.5 * f.abs()));
    let (odds, likelier) = (root_odds * root_odds, (1.0 + root_odds * root_odds).recip());
    let wrong = if margin > 0.0 { odds * likelier } else { likelier };
    let deviance = 2.0 * (ln_1p(odds) + 0.5 * (margin.abs() - margin));
    Term { deviance, slope: sign * wrong, root: root_odds * likelier }
}

/// `y` is a whole number.
#[inline(always)]
fn poisson_log(arithmetic: Arithmetic, y: f64, f: f64) -> Term {
    let root = arithmetic.exp(0.5 * f);
    let (error, log_y) = (y - root * root, ln_1p(if y > 0.0 { y - 1.0 } else { 0.0 }));
    Term { deviance: 2.0 * (y * (log_y - f) - error), slope: error, root }
}
