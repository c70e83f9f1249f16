//! Batches: their variance, their growth and their order.

use std::sync::Mutex;

use uq_opt::{Dataset, Optimiser, Rule, Sampling, Stop};

use crate::rules::RULES;
use crate::{assert_near, distance, dot, regression};

/// Gradients with a short mean and much scatter.
fn gradients() -> Vec<Vec<f64>> {
    let entry = |row: u32, i: u32| 0.1 + f64::from(7 * row * row + 3 * i * row + i).sin();
    (0..8).map(|row| (0..5).map(|i| entry(row, i)).collect()).collect()
}

fn after_one_batch(sampling: Sampling) -> Optimiser {
    let settings = Optimiser::plain(Rule::Sgd, 0.1).batch(8).sampling(sampling);
    let mut optimiser = settings.batch_growth(f64::INFINITY).build(&[0.0; 5]).unwrap();
    for own in gradients() {
        let sample = |_: &[f64], gradient: &mut [f64]| {
            gradient.copy_from_slice(&own);
            1.0
        };
        optimiser.observe(sample).unwrap();
    }
    optimiser
}

#[test]
fn the_tests_demand_the_published_sizes() {
    let all = gradients();
    let mean: Vec<f64> = (0..5).map(|i| all.iter().map(|g| g[i] / 8.0).sum()).collect();
    let square = dot(&mean, &mean);
    let sum =
        |term: &dyn Fn(&[f64]) -> f64| all.iter().map(|g| term(g)).sum::<f64>() / (7.0 * square);
    let norm = sum(&|g| distance(g, &mean).powi(2));
    let inner = sum(&|g| (dot(g, &mean) - square).powi(2) / square);
    let across = sum(&|g| dot(g, g) - dot(g, &mean).powi(2) / square);
    assert_near(&[inner + across], &[norm], 1e-12);
    assert_near(
        &[after_one_batch(Sampling::Fixed).gradient_variance().unwrap()],
        &[norm * square],
        1e-14,
    );

    let cases = [
        (Sampling::NormTest { theta: 0.01 }, norm),
        (Sampling::AngleTests { theta: 0.01, nu: 100.0 }, inner),
        (Sampling::AngleTests { theta: 100.0, nu: 0.01 }, across),
    ];
    for (sampling, demand) in cases {
        assert_eq!(after_one_batch(sampling).batch_size(), (1e4 * demand).ceil() as usize);
    }
    assert_eq!(after_one_batch(Sampling::NormTest { theta: 100.0 }).batch_size(), 8);
}

#[test]
fn a_large_batchs_variance_is_unbiased() {
    let (truth, runs) = ([1.0; 10], 400);
    let variance = |seed| {
        let mut optimiser =
            Optimiser::plain(Rule::Sgd, 0.1).batch(101).max_steps(1).build(&truth).unwrap();
        optimiser.minimise(&regression(seed, &truth, 3.0)).unwrap();
        optimiser.gradient_variance().unwrap() / runs as f64
    };
    assert_near(&[(0..runs).map(variance).sum()], &[90.0], 3.0);
}

#[test]
fn every_rule_works_with_every_test() {
    let truth = [1.0, -2.0, 0.5, 3.0];
    for sampling in
        [Sampling::NormTest { theta: 0.7 }, Sampling::AngleTests { theta: 0.5, nu: 0.5 }]
    {
        for rule in RULES {
            let settings = Optimiser::builder().rule(rule).sampling(sampling).max_samples(100_000);
            let settings = if rule == Rule::adamw(0.0) { settings.step(0.05) } else { settings };
            let mut optimiser = settings.build(&[0.0; 4]).unwrap();
            optimiser.minimise(&regression(0, &truth, 1.0)).unwrap();
            assert!(
                (100..=127).contains(&optimiser.batch_size()),
                "{rule:?} {}",
                optimiser.batch_size()
            );
            assert_near(&optimiser.solution(), &truth, 0.03);
        }
    }
}

#[test]
fn the_safeguard_grows_a_batch_whose_gradients_cancel_over_ten_steps() {
    let loose = Sampling::AngleTests { theta: 0.9, nu: 5.84 };
    let settings =
        Optimiser::plain(Rule::Sgd, 0.01).batch(2).sampling(loose).batch_growth(f64::INFINITY);
    let mut optimiser = settings.build(&[0.0]).unwrap();
    // Batch means are 0.1 ± 1 in turn, and a sample's variance is ½.
    for value in [1.6, 0.6, -0.4, -1.4].repeat(5) {
        assert_eq!(optimiser.batch_size(), 2);
        let sample = |_: &[f64], gradient: &mut [f64]| {
            gradient[0] = value;
            1.0
        };
        optimiser.observe(sample).unwrap();
    }
    assert_eq!(optimiser.batch_size() as f64, (0.5f64 / (0.81 * 0.01)).ceil());
}

#[test]
fn a_growing_batch_follows_its_power() {
    let settings =
        Optimiser::plain(Rule::Sgd, 0.1).batch(2).sampling(Sampling::Growing { power: 3.0 });
    let mut optimiser = settings.max_steps(4).build(&[0.0]).unwrap();
    assert_eq!(optimiser.minimise(&regression(0, &[1.0], 1.0)).unwrap(), Stop::OutOfSteps);
    assert_eq!((optimiser.samples(), optimiser.batch_size()), (2 * (1 + 8 + 27 + 64), 250));
}

#[test]
fn each_pass_visits_every_row_once_in_its_own_order() {
    let visits = |seed| {
        let seen = Mutex::new(Vec::new());
        let rows = Dataset::new(50, |_: &[f64], row, _: &mut [f64]| {
            seen.lock().unwrap().push(row);
            0.0
        });
        let settings = Optimiser::plain(Rule::Sgd, 0.1).batch(7).seed(seed).max_samples(110);
        assert_eq!(settings.build(&[0.0]).unwrap().minimise(&rows).unwrap(), Stop::OutOfSamples);
        seen.into_inner().unwrap()
    };
    let mut seen = visits(1);
    assert!(seen.len() == 105 && seen[..50] != seen[50..100] && seen != visits(2));
    for pass in seen.as_chunks_mut::<50>().0 {
        pass.sort_unstable();
        assert!(pass.iter().copied().eq(0..50));
    }
}
