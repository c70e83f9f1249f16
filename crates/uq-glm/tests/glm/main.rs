//! GLMs, through their public interface.

mod awkward;
mod coverage;
mod merge;
mod online;
mod penalties;
mod persist;
mod reference;
mod stochastic;

use rand::{RngExt, SeedableRng};
use rand_distr::{Gamma, InverseGaussian, Poisson, StandardNormal};
use uq_glm::opt::Generator;
use uq_glm::{Coefficient, Family, Rows};

const FAMILIES: [Family; 7] = [
    Family::Gaussian,
    Family::Binomial,
    Family::Poisson,
    Family::NegativeBinomial,
    Family::Gamma,
    Family::InverseGaussian,
    Family::Tweedie { power: 1.5 },
];

const TRUTH: [f64; 3] = [1.0, 0.5, -0.3];

/// Rows of two standard normal inputs, with the coefficients [`TRUTH`] under the family's usual link.
fn draw(family: Family, rows: usize, seed: u64) -> (Vec<f64>, Vec<f64>) {
    let mut random = Generator::seed_from_u64(seed);
    let x: Vec<f64> = (0..2 * rows).map(|_| random.sample(StandardNormal)).collect();
    let target = |x: &[f64]| {
        let mean = family.link().mean(TRUTH[0] + TRUTH[1] * x[0] + TRUTH[2] * x[1]);
        let gamma = |random: &mut Generator, shape: f64, mean: f64| {
            random.sample(Gamma::new(shape, mean / shape).unwrap())
        };
        let count = |random: &mut Generator, mean: f64| -> f64 {
            random.sample(Poisson::new(mean).unwrap())
        };
        match family {
            Family::Gaussian => mean + 0.5 * random.sample::<f64, _>(StandardNormal),
            Family::Binomial => f64::from(random.random_bool(mean)),
            Family::Poisson => count(&mut random, mean),
            Family::NegativeBinomial => {
                let rate = gamma(&mut random, 2.0, mean);
                count(&mut random, rate)
            }
            Family::Gamma => gamma(&mut random, 4.0, mean),
            Family::InverseGaussian => random.sample(InverseGaussian::new(mean, 10.0).unwrap()),
            _ => match count(&mut random, 2.0 * mean.sqrt()) {
                0.0 => 0.0,
                claims => gamma(&mut random, claims, 0.5 * claims * mean.sqrt()),
            },
        }
    };
    let y = x.chunks(2).map(target).collect();
    (x, y)
}

fn rows(x: &[f64], width: usize) -> Rows<'_> {
    Rows::new(x, width).unwrap()
}

fn estimates(coefficients: &[Coefficient]) -> Vec<f64> {
    coefficients.iter().map(|coefficient| coefficient.estimate).collect()
}

fn errors(coefficients: &[Coefficient]) -> Vec<f64> {
    coefficients.iter().map(|coefficient| coefficient.std_error.unwrap()).collect()
}

/// Each value must be within a share of the expected one.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], share: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= share * b.abs() + 1e-13;
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(close),
        "{found:?} is not {expected:?}"
    );
}
