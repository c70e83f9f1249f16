//! What every batch model must do, with default tuning.

use std::assert_matches;
use std::ops::ControlFlow;

use uq_gp::{Classifier, Error, Family, Stop, Subspace};

use super::*;

type Fit = fn(Rows<'_>, &[f64]) -> uq_gp::Result<Box<dyn Model + Send>>;

const MODELS: [Fit; 2] = [
    |x, y| Ok(Box::new(ExactGp::builder().fit(x, y)?)),
    |x, y| Ok(Box::new(SparseGp::builder().inducing(40).fit(x, y)?)),
];

#[test]
fn the_wave_is_the_same_in_any_units_and_at_any_origin() {
    for fit in MODELS {
        let at_midpoints = |origin: f64, step: f64, level: f64, unit: f64| -> Vec<(f64, f64)> {
            let x: Vec<f64> = (0..60).map(|i| origin + step * f64::from(i)).collect();
            let y: Vec<f64> =
                (0..60).map(|i| level + unit * ((i as f64 / 6.0).sin() + wobble(i))).collect();
            let gp = fit(rows(&x, 1), &y).unwrap();
            let predictions = x[..59].iter().map(|x| gp.predict_one(&[x + 0.5 * step]).unwrap());
            predictions.map(|p| ((p.mean() - level) / unit, p.sd() / unit)).collect()
        };
        let plain = at_midpoints(0.0, 1.0, 0.0, 1.0);
        let squares: f64 = plain
            .iter()
            .zip(0..)
            .map(|(p, i)| (p.0 - ((f64::from(i) + 0.5) / 6.0).sin()).powi(2))
            .sum();
        assert!((squares / 59.0).sqrt() < 0.012, "{}", (squares / 59.0).sqrt());
        for other in [
            at_midpoints(1.7e9, 60.0, 0.0, 1.0),
            at_midpoints(0.0, 1e-60, 1e6, 3.0),
            at_midpoints(-1e80, 1e78, 0.0, 1e-80),
            at_midpoints(0.0, 1.0, 0.0, 1e90),
        ] {
            plain
                .iter()
                .zip(other)
                .for_each(|(a, b)| assert_all_near(&[b.0, b.1], &[a.0, a.1], 1e-5));
        }
    }
}

#[test]
fn threads_and_batch_mates_do_not_change_a_bit() {
    let ((x, y), queries) = (table(1, 700, 3), table(2, 777, 3).0);
    for fit in MODELS {
        let run = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| fit(rows(&x, 3), &y).unwrap())
        };
        let (gp, together) = (run(1), run(3).predict(rows(&queries, 3)).unwrap());
        queries
            .chunks(3)
            .zip(together)
            .for_each(|(x, expected)| assert_eq!(gp.predict_one(x).unwrap(), expected));
    }
}

#[test]
fn degenerate_tables_give_a_fit() {
    let line: Vec<f64> = (0..10).map(f64::from).collect();
    for fit in MODELS {
        let at = |x: &[f64], y: &[f64], query: f64| {
            fit(rows(x, 1), y).unwrap().predict_one(&[query]).unwrap()
        };
        assert!(at(&[], &[], 0.0).sd() > 0.0);
        assert!(at(&[3.0], &[7.0], 4.0).mean() == 7.0 && at(&[3.0], &[7.0], 4.0).sd() > 1.0);
        let flat = at(&line, &[5.0; 10], 4.5);
        assert!(flat.mean() == 5.0 && flat.sd() < 0.01);
        assert_near(at(&[2.0; 10], &line, 100.0).mean(), 4.5, 1e-9);
        // Two targets at one input can only be noise.
        assert!(at(&[0.0, 0.0, 1.0], &[1.0, 2.0, 3.0], 0.0).sd() > 0.5);
        assert_near(at(&line, &line, 4.5).mean(), 4.5, 1e-3);
    }
}

#[test]
fn no_finite_table_gives_a_panic_or_nan() {
    let (mut rng, values) =
        (seeded(3), [0.0, 1.0, -1.0, 1e-300, 1e-90, 1e-8, 1.0 + 1e-15, 1e9, 1e100, -1e100]);
    for round in 0..300 {
        let n = rng.random_range(0..12);
        let mut draw = |count: usize| -> Vec<f64> {
            (0..count).map(|_| values[rng.random_range(0..values.len())]).collect()
        };
        let (x, y, queries) = (draw(2 * n), draw(n), draw(8));
        let sparse = SparseGp::builder()
            .inducing(4)
            .kernel(kernel::matern32() + kernel::linear() * kernel::periodic());
        let models = MODELS
            .map(|fit| fit(rows(&x, 2), &y).unwrap_or_else(|error| panic!("{error} {x:?} {y:?}")));
        models.iter().for_each(|gp| {
            assert!(gp.predict(rows(&queries, 2)).unwrap().iter().all(|p| p.sd().is_finite()))
        });
        // A plane through such values may overflow, which must be an error.
        let predictions =
            sparse.seed(round).fit(rows(&x, 2), &y).and_then(|gp| gp.predict(rows(&queries, 2)));
        assert!(
            predictions
                .unwrap_or_default()
                .iter()
                .all(|p| p.mean().is_finite() && !p.sd().is_nan())
        );
    }
}

#[test]
fn intervals_from_a_few_rows_still_cover() {
    let (test, targets) = table(0, 300, 4);
    for (fit, n) in MODELS.into_iter().flat_map(|fit| [(fit, 10), (fit, 30)]) {
        let coverage = |seed| {
            let (x, y) = table(seed, n, 4);
            score_model(&*fit(rows(&x, 4), &y).unwrap(), &test, &targets).coverage
        };
        assert_near((1..=40).map(coverage).sum::<f64>() / 40.0, 0.95, 0.045);
    }
}

#[test]
fn fine_structure_is_not_taken_for_noise() {
    let x: Vec<f64> = (0..2000).map(f64::from).collect();
    let y: Vec<f64> = (0..2000)
        .map(|i| (x[i] / 300.0).sin() + 0.5 * (x[i] / 1.5).sin() + 0.3 * wobble(i))
        .collect();
    assert!(ExactGp::builder().fit(rows(&x, 1), &y).unwrap().noise_sd().value < 0.04);
}

#[test]
fn the_inputs_that_matter_are_found() {
    let x = table(4, 400, 5).0;
    let y: Vec<f64> =
        x.chunks(5).enumerate().map(|(i, x)| 3.0 * x[3] + x[1].sin() + wobble(i)).collect();
    let sparse =
        SparseGp::builder().inducing(30).fit(rows(&x, 5), &y).unwrap().relevance().to_vec();
    for relevance in [ExactGp::builder().fit(rows(&x, 5), &y).unwrap().relevance().unwrap(), sparse]
    {
        // The sds of 3x and of sin x, for x uniform from −2 to 2.
        assert_all_near(&[relevance[3] / 3.464, relevance[1] / 0.771], &[1.0, 1.0], 0.1);
        assert!([0, 2, 4].iter().all(|&input| relevance[input] < 0.02));
    }
}

#[test]
fn a_saved_model_gives_the_same_bits() {
    let ((x, y), folder) = (table(5, 90, 2), tempfile::tempdir().unwrap());
    let (x, path) = (rows(&x, 2), folder.path().join("model.uq"));
    let exact = ExactGp::builder()
        .kernel(kernel::rbf() * kernel::periodic() + kernel::linear())
        .fit(x, &y)
        .unwrap();
    exact.save(&path).unwrap();
    assert_eq!(ExactGp::load(&path).unwrap().predict(x).unwrap(), exact.predict(x).unwrap());
    assert!(SparseGp::load(&path).unwrap_err().to_string().contains("model kind `exact-gp`"));

    let (counts, small): (Vec<f64>, _) =
        (y.iter().map(|y| y.exp().round()).collect(), SparseGp::builder().inducing(9));
    for settings in [
        small.clone(),
        small.clone().subspace(Subspace::Rank(7)),
        small.clone().family(Family::Poisson),
    ] {
        let gp = settings.fit(x, &counts).unwrap();
        gp.save(&path).unwrap();
        assert_eq!(SparseGp::load(&path).unwrap().predict(x).unwrap(), gp.predict(x).unwrap());
    }
    let classifier = small
        .fit_classes(x, &counts.iter().map(|&count| count as usize % 3).collect::<Vec<_>>())
        .unwrap();
    classifier.save(&path).unwrap();
    assert_eq!(
        uq_gp::GpClassifier::load(&path).unwrap().predict(x).unwrap(),
        classifier.predict(x).unwrap()
    );
}

#[test]
fn cancelling_returns_the_best_model_so_far() {
    let ((x, y), (test, targets)) = (table(6, 200, 2), table(7, 200, 2));
    let after = |limit: usize| {
        let mut calls = 0;
        move |_: &uq_gp::Progress| {
            calls += 1;
            assert!(calls <= limit + 1, "called after it asked to stop");
            if calls > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    };
    let exact =
        |limit| ExactGp::builder().fit_with_progress(rows(&x, 2), &y, after(limit)).unwrap();
    assert!(exact(0).log_evidence() + 10.0 < exact(8).log_evidence());
    // Seven starts take a step for each call.
    assert_eq!(
        exact(3).tuning().map(|tuning| (tuning.stop, tuning.evaluations)),
        Some((Stop::Cancelled, 21))
    );
    let sparse =
        SparseGp::builder().inducing(30).fit_with_progress(rows(&x, 2), &y, after(8)).unwrap();
    assert_eq!(sparse.tuning().unwrap().stop, Stop::Cancelled);
    assert!(score_model(&sparse, &test, &targets).rmse < 0.2);
}

#[test]
fn bad_arguments_are_refused_with_their_place() {
    let (x, mut y) = table(8, 20, 2);
    let refusal = |outcome: uq_gp::Result<SparseGp>| outcome.unwrap_err().to_string();
    let sparse = SparseGp::builder;
    assert!(
        refusal(sparse().family(Family::Poisson).fit(rows(&x, 2), &y))
            .starts_with("the target of row 0 is")
    );
    assert!(refusal(sparse().inducing(0).fit(rows(&x, 2), &y)).contains("from 1 to 4,096"));
    assert!(
        refusal(sparse().inducing_points(rows(&x, 4)).fit(rows(&x, 2), &y))
            .contains("expected 2, found 4")
    );
    assert!(
        refusal(sparse().family(Family::Binomial).noise_sd(1.0).fit(rows(&x, 2), &[1.0; 20]))
            .contains("`noise_sd` conflicts with `family`")
    );
    y[13] = f64::NAN;
    for fit in MODELS {
        assert_matches!(fit(rows(&x, 2), &y).map(drop), Err(Error::Target { row: 13, .. }));
        assert_matches!(
            fit(rows(&x, 2), &y[1..]).map(drop),
            Err(Error::Length { expected: 20, found: 19, .. })
        );
        assert!(fit(rows(&x[..8], 2), &y[..4]).unwrap().predict_one(&[1.0]).is_err());
    }
}

#[test]
fn an_input_that_alternates_is_still_seen_to_matter() {
    let x: Vec<f64> = (0..500).flat_map(|i| [f64::from(i % 2), f64::from(i)]).collect();
    let y: Vec<f64> = (0..500).map(|i| 10.0 * x[2 * i] + wobble(i)).collect();
    assert_near(ExactGp::builder().fit(rows(&x, 2), &y).unwrap().relevance().unwrap()[0], 5.0, 0.5);
}

#[test]
fn overflow_is_an_error_and_not_certainty() {
    let (x, y) = table(9, 20, 1);
    let gp = ExactGp::builder()
        .kernel(kernel::linear() * kernel::linear())
        .fit(rows(&x, 1), &y)
        .unwrap();
    assert!(gp.predict_one(&[1e100]).is_err() && gp.joint(rows(&[1e100], 1)).is_err());
}

#[test]
fn a_far_input_value_and_copied_rows_do_not_spoil_the_fit() {
    let ((x, y), (test, targets)) = (table(10, 100, 1), table(11, 500, 1));
    for fit in
        MODELS.into_iter().chain([(|x, y| Ok(Box::new(SparseGp::builder().fit(x, y)?))) as Fit])
    {
        let far = [&x[1..], &[1e9]].concat();
        for (x, y) in [(far, [&y[1..], &[0.0]].concat()), (x.repeat(3), y.repeat(3))] {
            let scores = score_model(&*fit(rows(&x, 1), &y).unwrap(), &test, &targets);
            assert!(scores.rmse < 0.125 && scores.coverage > 0.9, "{scores:?}");
        }
    }
}

#[test]
fn coarse_repeated_readings_are_not_taken_for_copies() {
    let mut rng = seeded(12);
    let x: Vec<f64> = (0..600).map(|i| f64::from(i % 6)).collect();
    let y: Vec<f64> = x.iter().map(|x| (x + normal(&mut rng)).round()).collect();
    // Rounding adds a variance of a twelfth.
    assert_near(ExactGp::builder().fit(rows(&x, 1), &y).unwrap().noise_sd().value, 1.04, 0.08);
}

#[test]
fn a_random_walk_gets_the_rough_kernel() {
    let (x, mut rng): (Vec<f64>, _) = ((0..500).map(f64::from).collect(), seeded(13));
    let y: Vec<f64> = x
        .iter()
        .scan(0.0, |level, _| {
            *level += normal(&mut rng);
            Some(*level)
        })
        .collect();
    assert_eq!(ExactGp::builder().fit(rows(&x, 1), &y).unwrap().kernel().formula(), "matern12");
}
