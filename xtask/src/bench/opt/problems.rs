//! The problems that the optimisers race on.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use uq_core::Family;
use uq_core::simd::{add_scaled, sum_runs};
use uq_opt::{Dataset, Generator, Newton, Objective, Stop};

use crate::bench::data::{self, Row, Scales};
use crate::bench::{Args, SEED};

type Loss = Box<dyn Fn(&[f64], usize, &mut [f64]) -> f64 + Sync>;
type Gap = Box<dyn Fn(&[f64]) -> f64 + Sync>;

pub(super) struct Problem {
    pub(super) name: String,
    pub(super) start: Vec<f64>,
    /// How many samples a run may use.
    pub(super) samples: u64,
    /// How far a solution is from the best, in the mean loss.
    pub(super) gap: Gap,
    /// The least gap that so many samples allow, where it is known.
    pub(super) floor: Option<f64>,
    /// `None` for a stream, whose samples are drawn ahead so that times are the optimiser's.
    rows: Option<usize>,
    loss: Loss,
}

impl Objective for Problem {
    fn rows(&self) -> Option<usize> {
        self.rows
    }

    fn evaluate(&self, point: &[f64], samples: &[usize], gradient: &mut [f64]) -> f64 {
        Dataset::new(0, &self.loss).evaluate(point, samples, gradient)
    }
}

/// The same bits with every instruction set.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_runs(a, b, |a, b| [a * b])[0]
}

pub(super) fn normals(generator: &mut Generator, len: usize) -> Vec<f64> {
    (0..len).map(|_| generator.sample(StandardNormal)).collect()
}

pub(super) fn ill_conditioned(seed: u64) -> Problem {
    least_squares("condition 1e4", 1e4, 0.01, 50_000, seed)
}

pub(super) fn noisy(seed: u64) -> Problem {
    least_squares("condition 10", 10.0, 0.5, 200_000, seed)
}

/// 50 Gaussian inputs, whose variances along random axes fall geometrically from 1. Along each axis
/// the true weight is ±1.
fn least_squares(name: &str, condition: f64, noise_sd: f64, samples: usize, seed: u64) -> Problem {
    const INPUTS: usize = 50;
    let mut generator = Generator::seed_from_u64(SEED + seed);
    let (mut axes, mut truth): (Vec<Vec<f64>>, _) = (Vec::new(), vec![0.0; INPUTS]);
    for _ in 0..INPUTS {
        let mut axis = normals(&mut generator, INPUTS);
        for other in &axes {
            let overlap = dot(&axis, other);
            add_scaled(&mut axis, -overlap, other);
        }
        let length = dot(&axis, &axis).sqrt();
        axis.iter_mut().for_each(|entry| *entry /= length);
        add_scaled(&mut truth, if generator.random() { 1.0 } else { -1.0 }, &axis);
        axes.push(axis);
    }
    for (i, axis) in axes.iter_mut().enumerate() {
        let sd = condition.powf(-0.5 * i as f64 / (INPUTS - 1) as f64);
        axis.iter_mut().for_each(|entry| *entry *= sd);
    }
    let (mut x, mut y) = (vec![0.0; samples * INPUTS], Vec::new());
    for row in x.as_chunks_mut::<INPUTS>().0 {
        axes.iter().for_each(|axis| add_scaled(row, generator.sample(StandardNormal), axis));
        y.push(dot(row, &truth) + noise_sd * generator.sample::<f64, _>(StandardNormal));
    }
    Problem {
        name: name.into(),
        start: vec![0.0; INPUTS],
        samples: samples as u64,
        gap: Box::new(move |w| {
            axes.iter().map(|axis| 0.5 * (dot(axis, w) - dot(axis, &truth)).powi(2)).sum()
        }),
        floor: Some(INPUTS as f64 * noise_sd * noise_sd / (2 * samples) as f64),
        rows: None,
        loss: Box::new(move |w, row, gradient| {
            let x = &x[row * INPUTS..][..INPUTS];
            let error = dot(x, w) - y[row];
            add_scaled(gradient, error, x);
            0.5 * error * error
        }),
    }
}

/// Logistic regression on the reference sets, or on seeded rows if there are none.
pub(super) fn classes(args: &Args) -> Result<Vec<Problem>> {
    let Some(folder) = &args.data else { return Ok(vec![seeded_classes()]) };
    let sets = [
        ("occupancy_train", ["temp", "humidity_ratio"], "occupied"),
        ("banknote", ["variance", "entropy"], "class"),
    ];
    let load = |(name, inputs, target)| {
        let rows = data::read(&folder.join(format!("classification/{name}.csv")), inputs, target)?;
        logistic(&format!("logistic, {name}"), &rows)
    };
    sets.into_iter().map(load).collect()
}

pub(super) fn seeded_classes() -> Problem {
    let mut rows = data::generate(5000, 8, 0.0, 0.0);
    rows.iter_mut().for_each(|row| row.1 = f64::from(row.1 > 0.5));
    logistic("logistic, seeded", &rows).expect("the classes overlap")
}

/// Standardised inputs, an intercept and 20 passes. Newton's method finds the best loss.
fn logistic(name: &str, rows: &[Row]) -> Result<Problem> {
    let scales = Scales::of(rows);
    let widen = |row: &Row| ([vec![1.0], scales.apply(row).0].concat(), row.1);
    let rows: Arc<[Row]> = rows.iter().map(widen).collect();
    let (count, start) = (rows.len(), vec![0.0; rows[0].0.len()]);
    let working = |w: &[f64], (x, y): &Row| Family::Binomial.working(*y, dot(x, w));
    let mut newton = Newton::new(&start)?.tolerance(1e-9 * count as f64);
    let stop = newton.minimise(|w, gradient, hessian| {
        let terms = rows.iter().map(|row @ (x, _)| {
            let working = working(w, row);
            add_scaled(gradient, -working.slope, x);
            let lines = hessian.chunks_exact_mut(x.len()).zip(x);
            lines.for_each(|(line, entry)| add_scaled(line, working.weight * entry, x));
            -working.log_density
        });
        terms.sum()
    });
    ensure!(stop == Stop::Converged, "{name}: Newton's method ended with {stop:?}");
    let (best, all) = (newton.value(), rows.clone());
    Ok(Problem {
        name: name.into(),
        start,
        samples: 20 * count as u64,
        gap: Box::new(move |w| {
            (-all.iter().map(|row| working(w, row).log_density).sum::<f64>() - best) / count as f64
        }),
        floor: None,
        rows: Some(count),
        loss: Box::new(move |w, row, gradient| {
            let working = working(w, &rows[row]);
            add_scaled(gradient, -working.slope, &rows[row].0);
            -working.log_density
        }),
    })
}

/// A stream of a wavy function of 4 inputs, learnt by one layer of 16 tanh units. The gap is the
/// loss on fresh rows less the noise's, so it includes what so small a network cannot express.
pub(super) fn network(seed: u64) -> Problem {
    const SAMPLES: usize = 100_000;
    let mut rows = data::generate(SAMPLES + 10_000, 4, 0.0, 0.0);
    let test = rows.split_off(SAMPLES);
    let start = normals(&mut Generator::seed_from_u64(SEED + seed), 6 * 16 + 1);
    Problem {
        name: "tanh network".into(),
        start: start.iter().map(|weight| 0.3 * weight).collect(),
        samples: SAMPLES as u64,
        gap: Box::new(move |w| {
            let losses = test.iter().map(|row| network_loss(w, row, &mut vec![0.0; w.len()]));
            losses.sum::<f64>() / test.len() as f64 - 0.5 * 0.1 * 0.1
        }),
        floor: None,
        rows: None,
        loss: Box::new(move |w, row, gradient| network_loss(w, &rows[row], gradient)),
    }
}

/// Each unit has four input weights, a bias and an output weight. The output's bias is last.
fn network_loss(w: &[f64], (x, y): &Row, gradient: &mut [f64]) -> f64 {
    let (mut error, last) = (w[w.len() - 1] - y, w.len() - 1);
    for (unit, slopes) in w.as_chunks::<6>().0.iter().zip(gradient.as_chunks_mut::<6>().0) {
        let height = (unit[4] + (0..4).map(|i| unit[i] * x[i]).sum::<f64>()).tanh();
        let slope = unit[5] * (1.0 - height * height);
        slopes.copy_from_slice(&[
            slope * x[0],
            slope * x[1],
            slope * x[2],
            slope * x[3],
            slope,
            height,
        ]);
        error += unit[5] * height;
    }
    gradient[last] = 1.0;
    gradient.iter_mut().for_each(|slope| *slope *= error);
    0.5 * error * error
}
