//! Tests of the Gaussian processes: identities first, then what sensors do.

mod awkward;
mod batch;
mod exact;
mod expressions;
mod identities;
mod invariants;
mod kernels;
mod merge;
mod persist;
mod pruning;
mod reference;
mod sensors;
mod sparse;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use uq_gp::{
    ExactGp, Forecast, Kernel, Model, Prediction, Profile, Rows, Scores, Setting, SparseGp,
    Stationary, StreamingGp, Summary, kernel,
};

const PROFILES: [Profile; 4] =
    [Profile::Rbf, Profile::Matern12, Profile::Matern32, Profile::Matern52];

fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn normal(rng: &mut impl RngExt) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

type Row = ([f64; 2], f64);

/// A smooth function of two independent inputs, with noise of sd 0.1.
fn readings(seed: u64, rows: usize) -> Vec<Row> {
    let mut rng = seeded(seed);
    let row = |_| {
        let x = [rng.random_range(-2.0..2.0), rng.random_range(-2.0..2.0)];
        (x, f64::sin(1.5 * x[0]) + 0.5 * x[1] + 0.1 * normal(&mut rng))
    };
    (0..rows).map(row).collect()
}

/// Like `readings`, with any number of inputs, as the batch models take them.
fn table(seed: u64, rows: usize, inputs: usize) -> (Vec<f64>, Vec<f64>) {
    let mut rng = seeded(seed);
    let x: Vec<f64> = (0..rows * inputs).map(|_| rng.random_range(-2.0..2.0)).collect();
    let target = |x: &[f64]| {
        let rest: f64 = x.windows(2).map(|pair| 0.5 * (pair[1] + 0.3 * pair[0]).sin()).sum();
        (1.5 * x[0]).sin() + rest + 0.1 * normal(&mut rng)
    };
    let y = x.chunks(inputs).map(target).collect();
    (x, y)
}

fn rows(values: &[f64], width: usize) -> Rows<'_> {
    Rows::new(values, width).unwrap()
}

fn wobble(i: usize) -> f64 {
    ((37 * i % 101) as f64 - 50.0) / 500.0
}

fn score_model(model: &dyn Model, x: &[f64], y: &[f64]) -> Summary {
    let (predictions, mut scores) =
        (model.predict(rows(x, model.inputs())).unwrap(), Scores::new(0.95).unwrap());
    predictions.iter().zip(y).for_each(|(prediction, &y)| scores.push(prediction, y).unwrap());
    scores.summary().unwrap()
}

fn default_gp(inputs: usize) -> StreamingGp {
    StreamingGp::builder().build(inputs).unwrap()
}

fn forecasts(rows: &[Row]) -> Vec<Forecast> {
    let mut gp = default_gp(2);
    rows.iter().map(|(x, y)| gp.observe(x, *y).unwrap()).collect()
}

fn score(forecasts: &[Forecast], rows: &[Row], range: std::ops::Range<usize>) -> Summary {
    let mut scores = Scores::new(0.95).unwrap();
    range.for_each(|i| scores.push_forecast(&forecasts[i], rows[i].1).unwrap());
    scores.summary().unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
fn assert_all_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(
        near && found.len() == expected.len(),
        "{found:?} is not within {tolerance} of {expected:?}"
    );
}

#[track_caller]
fn assert_same(found: Prediction, expected: Prediction, tolerance: f64) {
    assert_near(found.mean(), expected.mean(), tolerance);
    assert_near(found.sd(), expected.sd(), tolerance);
}
