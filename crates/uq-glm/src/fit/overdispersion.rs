//! The negative binomial's α, by maximum likelihood at given means.

use std::cell::RefCell;

use uq_core::simd::{InstructionSet, dot, ln_near, vectorised};
use uq_core::special::{crossing, digamma_less_ln};
use uq_core::{Link, Result};

use super::problem::Problem;

/// It is zero if the counts vary no more than Poisson's.
pub(crate) fn estimate(problem: &Problem<'_>, at: &[f64]) -> Result<f64> {
    let excess = total(problem, at, |y, mean| (y - mean).powi(2) - y, |_| 0.0)?;
    if excess <= 0.0 {
        return Ok(0.0);
    }
    let failure = RefCell::new(None);
    // The log likelihood's derivative in 1/α, which rises with α.
    let score = |log_alpha: f64| {
        let size = (-log_alpha).exp();
        let at_zero = digamma_less_ln(size);
        let of_count = |y: f64| digamma_less_ln(size + y) - at_zero;
        // Most counts are small.
        let small: Vec<f64> = (0..(problem.design.table.source.row_count / 16).min(128))
            .map(|y| of_count(y as f64))
            .collect();
        let of_count = |y: f64| small.get(y as usize).copied().unwrap_or_else(|| of_count(y));
        let sum = total(
            problem,
            at,
            #[inline(always)]
            |y, mean| {
                let inverse = (size + mean).recip();
                let ratio = (y - mean) * inverse;
                ln_near((size + y) * inverse, ratio) - ratio
            },
            of_count,
        );
        sum.map_err(|error| failure.replace(Some(error))).unwrap_or(f64::NAN)
    };
    let known = problem.likelihood.dispersion;
    let guess = if known > 0.0 {
        known
    } else {
        excess / total(problem, at, |_, mean| mean * mean, |_| 0.0)?
    };
    let alpha = crossing(guess.ln(), 0.1, [-40.0, 14.0], 1e-10, score).exp();
    failure.take().map_or(Ok(alpha), Err)
}

/// The weighted sum of a `term` in each count and its mean, which is vectorised, and one in the count alone.
fn total(
    problem: &Problem<'_>,
    at: &[f64],
    term: impl Fn(f64, f64) -> f64 + Sync,
    of_count: impl Fn(f64) -> f64 + Sync,
) -> Result<f64> {
    let sums = problem.design.sum(|block| {
        block.predict(at);
        let link = problem.likelihood.link;
        if link == Link::Log {
            InstructionSet::best().exp_in_place(&mut block.values);
        } else {
            block.values.iter_mut().for_each(|own| *own = link.mean(*own));
        }
        vectorised(
            #[inline(always)]
            || block.values.iter_mut().zip(&block.y[..]).for_each(|(own, &y)| *own = term(y, *own)),
        );
        for ((own, &y), &weight) in
            block.values.iter_mut().zip(&block.y[..]).zip(&block.weights[..])
        {
            *own = if weight > 0.0 { *own + of_count(y) } else { 0.0 };
        }
        [dot(&block.values[..block.y.len()], &block.weights)]
    });
    sums.map(|[sum]| sum)
}
