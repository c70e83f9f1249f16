//! Intervals reach their level, in seeded simulations.

use rayon::prelude::*;
use uq_glm::{Data, Family, Glm, Model, StandardErrors};

use crate::{FAMILIES, TRUTH, draw, rows};

#[test]
fn prediction_intervals_reach_their_level_for_each_family() {
    for family in FAMILIES.into_iter().filter(|&family| family != Family::Binomial) {
        for (size, runs, tests) in [(30, 1500, 4), (3000, 20, 300)] {
            let run = |seed: u64| {
                let (x, y) = draw(family, size + tests, seed);
                let glm = Glm::builder(family).fit(rows(&x[..2 * size], 2), &y[..size]).unwrap();
                let holds = |&row: &usize| {
                    glm.predict_one(&x[2 * row..][..2])
                        .unwrap()
                        .interval(0.95)
                        .unwrap()
                        .contains(y[row])
                };
                (size..size + tests).filter(holds).count()
            };
            let coverage = (0..runs).into_par_iter().map(run).sum::<usize>() as f64 / 6000.0;
            // Three standard errors are 0.01. Whole numbers and a mass at zero can only cover more.
            let most = if family.is_count() || family == FAMILIES[6] { 0.995 } else { 0.962 };
            println!("{family}, {size} rows: {coverage}");
            assert!((0.938..most).contains(&coverage), "{family}, {size} rows: {coverage}");
        }
    }
}

#[test]
fn so_do_those_for_successes_in_many_trials() {
    for (size, runs) in [(30, 2000), (3000, 100)] {
        let run = |seed: u64| {
            let (x, _) = draw(Family::Binomial, size + 20, seed);
            let mut random = <uq_glm::opt::Generator as rand::SeedableRng>::seed_from_u64(!seed);
            let share = |x: &[f64]| Family::Binomial.link().mean(TRUTH[1] * x[0] + TRUTH[2] * x[1]);
            let y: Vec<f64> = x
                .chunks(2)
                .map(|x| {
                    rand::RngExt::sample(
                        &mut random,
                        rand_distr::Binomial::new(400, share(x)).unwrap(),
                    ) as f64
                })
                .collect();
            let trials = vec![400.0; size];
            let glm = Glm::builder(Family::Binomial)
                .fit_data(&Data::new(rows(&x[..2 * size], 2), &y[..size]).trials(&trials))
                .unwrap();
            let interval = |row: usize| {
                glm.predict_case(&x[2 * row..][..2], uq_glm::Case::trials(400.0))
                    .unwrap()
                    .interval(0.95)
                    .unwrap()
            };
            (size..size + 20).filter(|&row| interval(row).contains(y[row])).count()
        };
        let coverage =
            (0..runs).into_par_iter().map(run).sum::<usize>() as f64 / (20 * runs) as f64;
        assert!((0.94..0.97).contains(&coverage), "{size} rows: {coverage}");
    }
}

#[test]
fn newey_west_errors_hold_for_correlated_rows_where_classical_ones_do_not() {
    let coverage = |errors: StandardErrors| {
        let holds = |&seed: &u64| {
            let (mut noise, _) = draw(Family::Gaussian, 1000, seed);
            (2..2000).for_each(|i| noise[i] += 0.7 * noise[i - 2]);
            let (x, y): (Vec<f64>, Vec<f64>) =
                noise.chunks(2).map(|pair| (pair[0], pair[0] + pair[1])).unzip();
            let glm = Glm::builder(Family::Gaussian)
                .standard_errors(errors)
                .fit(rows(&x, 1), &y)
                .unwrap();
            glm.coefficients()[1].interval(0.95).unwrap().contains(1.0)
        };
        (0..500).filter(holds).count()
    };
    assert!(
        coverage(StandardErrors::Classical) < 400
            && coverage(StandardErrors::NeweyWest { lags: Some(15) }) > 455
    );
}
