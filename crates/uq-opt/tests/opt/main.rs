//! The optimisers, through their public interface.

mod defaults;
mod descent;
mod faults;
mod intervals;
mod rules;
mod sampling;
mod state;

use rand_distr::StandardNormal;
use uq_opt::rand::RngExt;
use uq_opt::{Dataset, Generator, Objective, Sampler};

fn normal(generator: &mut Generator) -> f64 {
    generator.sample(StandardNormal)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}

/// A linear model's loss for one row, from the loss and slope at its prediction.
fn linear(w: &[f64], x: &[f64], gradient: &mut [f64], loss: impl FnOnce(f64) -> (f64, f64)) -> f64 {
    let (loss, slope) = loss(dot(w, x));
    gradient.iter_mut().zip(x).for_each(|(entry, x)| *entry = slope * x);
    loss
}

fn squares(w: &[f64], x: &[f64], y: f64, gradient: &mut [f64]) -> f64 {
    linear(w, x, gradient, |f| (0.5 * (f - y) * (f - y), f - y))
}

/// Endless least squares on standard normal inputs.
fn regression(seed: u64, truth: &[f64], noise_sd: f64) -> impl Objective + Sync {
    Sampler::new(seed, move |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
        let x: Vec<f64> = truth.iter().map(|_| normal(generator)).collect();
        squares(w, &x, dot(&x, truth) + noise_sd * normal(generator), gradient)
    })
}

/// Half the mean square distance to the targets, which is least at their mean.
fn centre_of(targets: &[Vec<f64>]) -> impl Objective + Sync {
    Dataset::new(targets.len(), |w: &[f64], row, gradient: &mut [f64]| {
        (0..w.len()).for_each(|i| gradient[i] = w[i] - targets[row][i]);
        0.5 * dot(gradient, gradient)
    })
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.len() == expected.len() && distance(found, expected) <= tolerance;
    assert!(near, "{found:?} is not within {tolerance:e} of {expected:?}");
}
