//! Networks, through their public interface.

mod expressions;
mod invariants;
mod layers;
mod methods;
mod training;
mod weights;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use uq_nn::opt::Generator;
use uq_nn::{Activation, Method, Model, Network, NetworkBuilder, Rows};
use uq_stream::{Scores, Summary};

const METHODS: [Method; 3] = [Method::ENSEMBLE, Method::DROPOUT, Method::Laplace];

/// Rows of one input.
struct Data {
    x: Vec<f64>,
    y: Vec<f64>,
}

impl Data {
    /// Inputs from −3 to 3, and a `target` of each.
    fn draw(rows: usize, seed: u64, target: impl Fn(f64, &mut Generator) -> f64) -> Self {
        let mut random = Generator::seed_from_u64(seed);
        let x: Vec<f64> = (0..rows).map(|_| random.random_range(-3.0..3.0)).collect();
        Self { y: x.iter().map(|&x| target(x, &mut random)).collect(), x }
    }

    fn sine(rows: usize, seed: u64, noise_sd: f64) -> Self {
        Self::draw(rows, seed, |x, random| x.sin() + noise_sd * normal(random))
    }

    fn rows(&self) -> Rows<'_> {
        column(&self.x)
    }

    fn classes(&self) -> Vec<usize> {
        self.y.iter().map(|&y| y as usize).collect()
    }

    fn fit(&self, settings: NetworkBuilder) -> Network {
        settings.fit(self.rows(), &self.y).unwrap()
    }

    fn score(&self, network: &Network) -> Summary {
        let mut scores = Scores::new(0.95).unwrap();
        for (prediction, &y) in network.predict(self.rows()).unwrap().iter().zip(&self.y) {
            scores.push(prediction, y).unwrap();
        }
        scores.summary().unwrap()
    }
}

fn column(x: &[f64]) -> Rows<'_> {
    Rows::new(x, 1).unwrap()
}

fn normal(random: &mut Generator) -> f64 {
    random.sample(StandardNormal)
}

/// Settings that train in a moment.
fn small() -> NetworkBuilder {
    Network::builder().dense([32, 32], Activation::Silu).epochs(150)
}

#[track_caller]
fn assert_within(value: f64, [least, most]: [f64; 2], what: impl std::fmt::Debug) {
    assert!((least..=most).contains(&value), "{what:?}: {value} is not from {least} to {most}");
}
