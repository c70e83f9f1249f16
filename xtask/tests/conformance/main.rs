//! The invariants that every model keeps, and what every stream must cope with.

mod delays;
mod limits;
mod streams;
mod tables;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Poisson, StandardNormal};
use uq_core::Family;

const FAMILIES: [Family; 3] = [Family::Gaussian, Family::Poisson, Family::Binomial];

type Row = ([f64; 2], f64);

/// Targets of a `family`, whose latent value is a smooth function of two inputs.
fn readings(family: Family, seed: u64, rows: usize) -> Vec<Row> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let row = |_| {
        let x: [f64; 2] = [random.random_range(-2.0..2.0), random.random_range(-2.0..2.0)];
        let latent = 0.5 * (1.5 * x[0]).sin() + x[1];
        let y = match family {
            Family::Gaussian => latent + 0.1 * random.sample::<f64, _>(StandardNormal),
            Family::Binomial => f64::from(random.random_bool(family.link().mean(2.0 * latent))),
            _ => random.sample(Poisson::new((1.0 + latent).exp()).unwrap()),
        };
        (x, y)
    };
    (0..rows).map(row).collect()
}

/// The same rows in other units, from other origins.
fn moved(family: Family, rows: &[Row]) -> Vec<Row> {
    let target = |y: f64| if family == Family::Gaussian { 1e6 * (y + 273.0) } else { y };
    rows.iter().map(|(x, y)| ([1.7e9 + 3e6 * x[0], 1e-9 * x[1]], target(*y))).collect()
}

/// A mean and an sd of [`moved`] rows, in the first units.
fn moved_back(family: Family, [mean, sd]: [f64; 2]) -> [f64; 2] {
    if family == Family::Gaussian { [mean / 1e6 - 273.0, sd / 1e6] } else { [mean, sd] }
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
