//! Bad samples, bad settings and runs that diverge.

use std::assert_matches;

use uq_opt::rand::SeedableRng;
use uq_opt::{
    Averaging, Dataset, Error, Generator, Intervals, Optimiser, Rule, Sampling, Schedule, minimise,
};

use crate::rules::RULES;
use crate::{assert_near, centre_of, dot, normal, regression, squares};

#[test]
fn a_bad_sample_is_refused_and_changes_nothing() {
    let run = |settings: &uq_opt::OptimiserBuilder, bad: Option<([f64; 2], f64)>| {
        let (mut optimiser, mut generator) =
            (settings.build(&[0.0; 2]).unwrap(), Generator::seed_from_u64(0));
        for row in 0..1600 {
            if let Some((x, y)) = bad.filter(|_| [0, 100, 1000].contains(&row)) {
                let refusal = optimiser.observe(|w, gradient| squares(w, &x, y, gradient));
                assert_matches!(refusal, Err(Error::Value { .. }), "{refusal:?}");
            }
            let (x, noise) = ([1.0, normal(&mut generator)], normal(&mut generator));
            optimiser.observe(|w, gradient| squares(w, &x, x[1] + noise, gradient)).unwrap();
        }
        (optimiser.solution(), optimiser.intervals(0.9).ok())
    };
    for settings in [Optimiser::builder(), Optimiser::averaged_sgd().intervals(Intervals::PlugIn)] {
        for bad in [f64::NAN, f64::INFINITY, 1e200] {
            assert_eq!(run(&settings, Some(([1.0, bad], 1.0))), run(&settings, None));
            assert_eq!(run(&settings, Some(([1.0, 1.0], bad))), run(&settings, None));
        }
    }
    let mut optimiser = Optimiser::plain(Rule::Sgd, 0.5).build(&[1.0, 2.0]).unwrap();
    for bad in [&[0.0, f64::NAN][..], &[1e200, 0.0], &[1.0]] {
        assert!(optimiser.push(bad).is_err() && optimiser.solution() == [1.0, 2.0]);
    }
}

#[test]
fn a_bad_row_of_a_data_set_is_named() {
    let mut targets = vec![vec![1.0]; 600];
    targets[100][0] = f64::NAN;
    let error = minimise(&centre_of(&targets), &[0.0]).unwrap_err();
    assert!(error.to_string().starts_with("the loss or gradient of row 100 is NaN"), "{error}");
}

#[test]
fn divergence_is_an_error_that_keeps_a_good_point() {
    let loss = |w: &[f64], row: usize, gradient: &mut [f64]| {
        let x = 1000.0 + row as f64;
        squares(w, &[1.0, x], 2.0 * x + 1.0, gradient)
    };
    for rule in &RULES[..5] {
        let mut optimiser =
            Optimiser::plain(*rule, 0.01).averaging(Averaging::Uniform).build(&[0.5; 2]).unwrap();
        let (mut pushed, mut observed) = (optimiser.clone(), optimiser.clone());
        let outcomes = [
            optimiser.minimise(&Dataset::new(50, loss)).map(drop),
            (0..50).try_for_each(|row| observed.observe(|w, gradient| loss(w, row, gradient))),
            (0..50).try_for_each(|row| {
                let mut gradient = [0.0; 2];
                loss(pushed.point(), row, &mut gradient);
                pushed.push(&gradient)
            }),
        ];
        assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::Diverged { .. }))));
        assert!([optimiser, pushed, observed].iter().all(|ended| ended.solution() == [0.5; 2]));
    }
}

#[test]
fn late_divergence_keeps_the_progress_before_it() {
    // The steep coordinate starts so near its minimum that it takes many steps to run away.
    let mut optimiser = Optimiser::plain(Rule::Sgd, 0.1).build(&[5.0, 1e-30]).unwrap();
    let valley = Dataset::new(1, |w: &[f64], _, gradient: &mut [f64]| {
        gradient.copy_from_slice(&[w[0], 25.0 * w[1]]);
        0.5 * dot(w, gradient)
    });
    assert_matches!(optimiser.minimise(&valley), Err(Error::Diverged { .. }));
    assert_near(&optimiser.solution(), &[0.0; 2], 1e-4);
}

#[test]
fn a_loss_with_no_bottom_is_an_error() {
    let slope = Dataset::new(1, |w: &[f64], _, gradient: &mut [f64]| {
        gradient[0] = 1.0;
        w[0]
    });
    assert_matches!(minimise(&slope, &[0.0]), Err(Error::Diverged { .. }));
}

#[test]
fn noise_that_cannot_be_replayed_needs_a_given_step() {
    let outside = std::sync::Mutex::new(Generator::seed_from_u64(0));
    let noisy = Dataset::new(100, |w: &[f64], _, gradient: &mut [f64]| {
        squares(w, &[1.0], normal(&mut outside.lock().unwrap()), gradient)
    });
    assert!(minimise(&noisy, &[5.0]).unwrap_err().to_string().contains("or set `step`"));
    let mut observed = Optimiser::builder().build(&[5.0]).unwrap();
    let sample = |w: &[f64], gradient: &mut [f64]| {
        squares(w, &[1.0], normal(&mut outside.lock().unwrap()), gradient)
    };
    assert!(observed.observe(sample).is_err());
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let (default, sgd) =
        (Optimiser::builder(), Optimiser::averaged_sgd().intervals(Intervals::RandomScaling));
    let (default, sgd) = (|| default.clone(), || sgd.clone());
    let cases = [
        (
            default().sampling(Sampling::AngleTests { theta: 0.9, nu: 5.84 }),
            "keep theta² + nu² below 1",
        ),
        (default().batch(1), "at least 2"),
        (default().batch(0), "the batch size"),
        (default().rule(Rule::adamw(0.0)), "`step` is not set"),
        (default().rule(Rule::adamw(0.0)).step(0.1).within(&[0.0], 1.0), "a ball"),
        (default().rule(Rule::Unified { momentum: 1.0, shift: 0.0 }), "the momentum"),
        (default().step(f64::NAN), "the step size"),
        (default().bounded(&[1.0], &[0.0]), "lower bound"),
        (default().bounded(&[f64::INFINITY], &[f64::INFINITY]), "a box"),
        (default().l1(&[1.0]).within(&[1.0], 1.0), "a ball centred at zero"),
        (default().l1(&[1.0, 1.0]), "expected 1, found 2"),
        (Optimiser::ac_sa(1.0, f64::NAN, 1.0, 10), "the step size"),
        (default().intervals(Intervals::PlugIn), "start from Optimiser::averaged_sgd()"),
        (default().until_narrow(0.95, &[0.1]), "start from"),
        (sgd().rule(Rule::NESTEROV), "start from"),
        (sgd().sampling(Sampling::NormTest { theta: 0.5 }), "start from"),
        (sgd().schedule(Schedule::Constant), "start from"),
        (sgd().schedule(Schedule::Decay { power: 1.0, delay: 1.0 }), "start from"),
        (sgd().averaging(Averaging::Late), "start from"),
        (sgd().l1(&[1.0]), "`intervals` conflicts with `l1`"),
        (sgd().until_narrow(95.0, &[0.1]), "such as 0.95"),
    ];
    for (settings, words) in cases {
        let message = settings.build(&[0.0]).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert!(default().build(&[]).is_err() && default().build(&[f64::NAN]).is_err());
    assert!(default().build(&[0.0]).unwrap().push(&[1.0]).is_err());
    assert!(default().build(&[0.0]).unwrap().intervals(0.95).is_err());
    assert!(minimise(&centre_of(&[]), &[0.0]).is_err());
    assert!(minimise(&regression(0, &[1.0], f64::NAN), &[0.0]).is_err());
}

#[test]
fn one_huge_target_does_not_freeze_a_stream() {
    for spike in [1e3, 1e6, 1e50] {
        let (mut optimiser, mut generator) =
            (Optimiser::builder().build(&[0.0; 2]).unwrap(), Generator::seed_from_u64(0));
        for row in 0..2000 {
            let x = [1.0, normal(&mut generator)];
            let y = if row == 100 { spike } else { 1.0 + 2.0 * x[1] + normal(&mut generator) };
            optimiser.observe(|w, gradient| squares(w, &x, y, gradient)).unwrap();
        }
        assert_near(&optimiser.solution(), &[1.0, 2.0], 0.2);
    }
}

#[test]
fn one_huge_pushed_gradient_is_not_divergence() {
    let mut adam = Optimiser::plain(Rule::adamw(0.0), 0.01).build(&[1.0]).unwrap();
    [1.0, 1e7, 1.0, 1e9, 1e9, 1.0].iter().for_each(|&gradient| adam.push(&[gradient]).unwrap());
}

#[test]
fn a_kinked_loss_with_one_huge_input_stays_near_its_minimum() {
    for seed in 0..10 {
        let mut generator = Generator::seed_from_u64(seed);
        let mut rows: Vec<[f64; 3]> =
            (0..50).map(|_| [1.0, normal(&mut generator), normal(&mut generator)]).collect();
        let y: Vec<f64> = rows.iter().map(|x| 2.0 * x[1] + 0.5 * normal(&mut generator)).collect();
        rows[3][2] = 9999.0;
        let loss = |w: &[f64], row: usize, gradient: &mut [f64]| {
            crate::linear(w, &rows[row], gradient, |f| ((f - y[row]).abs(), (f - y[row]).signum()))
        };
        let total = |w: &[f64]| (0..50).map(|row| loss(w, row, &mut [0.0; 3])).sum::<f64>();
        let (found, _) = minimise(&Dataset::new(50, loss), &[0.0; 3]).unwrap();
        assert!(total(&found) <= total(&[0.0; 3]), "{seed}: {found:?}");
    }
}

#[test]
fn a_domain_that_differs_between_rows_is_not_blamed_on_a_row() {
    let rare = Dataset::new(2000, |w: &[f64], row, gradient: &mut [f64]| {
        let (share, sign) = if row % 500 == 7 { (w[0], -1.0) } else { (1.0 - w[0], 1.0) };
        gradient[0] = sign / share;
        -share.ln()
    });
    assert_near(&minimise(&rare, &[0.5]).unwrap().0, &[0.002], 1e-4);
}

#[test]
fn a_gradient_of_the_wrong_sign_leaves_the_point_near_its_start() {
    let uphill = Dataset::new(1, |w: &[f64], _, gradient: &mut [f64]| {
        gradient[0] = -w[0];
        0.5 * w[0] * w[0]
    });
    let mut optimiser = Optimiser::builder().max_steps(500).build(&[1.0]).unwrap();
    assert_matches!(optimiser.minimise(&uphill), Err(Error::Diverged { .. }));
    assert_eq!(optimiser.solution(), [1.0]);
}

#[test]
fn a_start_at_the_minimum_converges() {
    for rows in [20, 1000] {
        let line = Dataset::new(rows, |w: &[f64], row, gradient: &mut [f64]| {
            let x = (row as f64).sin();
            squares(w, &[1.0, x], (1.0 + 7.0 * x) / 10.0, gradient)
        });
        assert_eq!(minimise(&line, &[0.1, 0.7]).unwrap().1, uq_opt::Stop::Converged);
        assert_eq!(
            minimise(&centre_of(&vec![vec![1.0]; rows]), &[1.0]).unwrap().1,
            uq_opt::Stop::Converged
        );
    }
}
