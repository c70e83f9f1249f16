//! Adaptive NAGD, untuned, on problems of every kind.

use uq_opt::rand::{RngExt, SeedableRng};
use uq_opt::{Dataset, Generator, Objective, Optimiser, Rule, Sampler, Stop, minimise};

use crate::descent::rosenbrock;
use crate::{assert_near, distance, dot, linear, normal, regression, squares};

fn solve(objective: &(impl Objective + Sync), start: &[f64], samples: u64) -> Vec<f64> {
    let mut optimiser = Optimiser::builder().max_samples(samples).build(start).unwrap();
    optimiser.minimise(objective).unwrap();
    optimiser.solution()
}

fn exact(
    function: impl Fn(&[f64], &mut [f64]) -> f64 + Sync,
    start: &[f64],
) -> (Vec<f64>, Stop, u64) {
    let mut optimiser = Optimiser::builder().build(start).unwrap();
    let once = Dataset::new(1, |w: &[f64], _, gradient: &mut [f64]| function(w, gradient));
    let stop = optimiser.minimise(&once).unwrap();
    (optimiser.solution(), stop, optimiser.steps())
}

pub(crate) fn logistic(f: f64, yes: bool) -> (f64, f64) {
    let sign = if yes { 1.0 } else { -1.0 };
    ((-sign * f).max(0.0) + (-f.abs()).exp().ln_1p(), -sign / (1.0 + (sign * f).exp()))
}

#[test]
fn inputs_far_from_the_origin_need_no_scaling() {
    let line = Dataset::new(50, |w: &[f64], row, gradient: &mut [f64]| {
        let x = 1000.0 + row as f64;
        squares(w, &[1.0, x], 2.0 * x + 1.0, gradient)
    });
    for settings in
        [Optimiser::builder(), Optimiser::builder().rule(Rule::Sgd), Optimiser::averaged_sgd()]
    {
        let mut optimiser = settings.build(&[0.0; 2]).unwrap();
        optimiser.minimise(&line).unwrap();
        assert_near(&[dot(&optimiser.solution(), &[1.0, 1025.0])], &[2051.0], 0.01);
    }
}

#[test]
fn the_scale_of_the_loss_and_of_the_point_does_not_matter() {
    for (input, target) in
        [(1.0, 1.0), (1e9, 1.0), (1e-9, 1.0), (1.0, 1e12), (1.0, 1e-12), (1e-20, 1e-20)]
    {
        let scaled =
            Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
                let x = [normal(generator), normal(generator)];
                let y = target * (x[0] - 2.0 * x[1] + normal(generator));
                squares(w, &x.map(|x| input * x), y, gradient)
            });
        let found: Vec<f64> =
            solve(&scaled, &[0.0; 2], 40_000).iter().map(|w| w * input / target).collect();
        assert_near(&found, &[1.0, -2.0], 0.025);
    }
}

#[test]
fn many_coordinates_stay_stable_and_near_the_floor() {
    for (len, samples) in [(200, 40_000), (1000, 40_000)] {
        let truth = vec![1.0; len];
        let found = solve(&regression(0, &truth, 1.0), &vec![0.0; len], samples);
        let over_floor = distance(&found, &truth).powi(2) / (len as f64 / samples as f64);
        assert!(over_floor < 4.0, "{len}: {over_floor}");
    }
}

#[test]
fn a_loss_that_is_out_of_scale_with_its_gradient_does_no_harm() {
    let doubled = Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
        2.0 * squares(w, &[1.0], 1e4 + normal(generator), gradient)
    });
    assert_near(&solve(&doubled, &[0.0], 10_000), &[1e4], 0.05);
}

#[test]
fn a_noise_free_stream_is_solved_to_rounding() {
    let truth = [1.0, -2.0, 3.0, 0.5, 0.0];
    assert_near(&solve(&regression(0, &truth, 0.0), &[0.0; 5], 100_000), &truth, 1e-10);
}

#[test]
fn heavy_tailed_and_rare_inputs_do_not_throw_it() {
    let truth = [1.0; 20];
    let draws: [fn(&mut Generator) -> f64; 3] = [
        |generator| normal(generator).exp(),
        |generator| generator.sample(rand_distr::StudentT::new(2.5).unwrap()),
        |generator| if generator.random_bool(0.005) { 10.0 } else { 0.0 },
    ];
    for draw in draws {
        for seed in 0..5 {
            let wild =
                Sampler::new(seed, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
                    let x = truth.map(|_| draw(generator));
                    squares(w, &x, dot(&x, &truth) + normal(generator), gradient)
                });
            let found = solve(&wild, &[0.0; 20], 100_000);
            assert_near(&found, &truth, 0.05);
        }
    }
}

#[test]
fn curvature_that_changes_by_many_orders_is_followed() {
    for (level, start) in [(14.0, 0.0), (0.0, 40.0), (-3.0, 0.0), (3.0, -10.0)] {
        let counts =
            Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
                let x = [1.0, normal(generator)];
                let y: f64 = generator
                    .sample(rand_distr::Poisson::new(dot(&x, &[level, 0.5]).exp()).unwrap());
                linear(w, &x, gradient, |f| (f.exp() - y * f, f.exp() - y))
            });
        assert_near(&solve(&counts, &[start, 0.0], 100_000), &[level, 0.5], 0.06);
    }
}

#[test]
fn logistic_regression_is_found_from_far_away_and_for_rare_events() {
    for (truth, start, tolerance) in [
        ([0.5, -1.0], [300.0, 200.0], 0.03),
        ([-7.0, 1.0], [0.0, 0.0], 0.3),
        ([-8.5, 1.0], [0.0, 0.0], 1.5),
    ] {
        let classes =
            Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
                let x = [1.0, normal(generator)];
                let yes = generator.random_bool(-logistic(-dot(&x, &truth), true).1);
                linear(w, &x, gradient, |f| logistic(f, yes))
            });
        assert_near(&solve(&classes, &start, 300_000), &truth, tolerance);
    }
}

#[test]
fn a_kinked_loss_gives_the_conditional_quantile() {
    let pinball = Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
        let x = [1.0, normal(generator), normal(generator)];
        let y = 100.0 + 3.0 * x[1] + normal(generator);
        linear(w, &x, gradient, |f| {
            let slope = f64::from(f > y) - 0.9;
            (slope * (f - y), slope)
        })
    });
    assert_near(&solve(&pinball, &[0.0; 3], 200_000), &[101.28155, 3.0, 0.0], 0.03);
}

#[test]
fn it_backs_away_from_the_edge_of_a_domain() {
    let barrier = |w: &[f64], gradient: &mut [f64]| {
        gradient[0] = 100.0 - 1.0 / w[0];
        100.0 * w[0] - w[0].ln()
    };
    let (found, stop, _) = exact(barrier, &[30.0]);
    assert_eq!(stop, Stop::Converged);
    assert_near(&found, &[0.01], 1e-9);
}

#[test]
fn non_convex_valleys_and_saddles_are_passed() {
    let (found, stop, steps) = exact(rosenbrock, &[-1.2, 1.0]);
    assert!(stop == Stop::Converged && steps < 2000, "{stop:?} {steps}");
    assert_near(&found, &[1.0, 1.0], 1e-5);

    // Phase retrieval, from beside the maximum at zero. The sign of the answer is free.
    let truth = [1.0, -1.0, 2.0, 0.0, 0.5];
    let phases = Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
        let x = truth.map(|_| normal(generator));
        let y = dot(&x, &truth).powi(2) + normal(generator);
        linear(w, &x, gradient, |f| (0.25 * (f * f - y).powi(2), (f * f - y) * f))
    });
    let found = solve(&phases, &[1e-6; 5], 50_000);
    assert_near(&found, &truth.map(|entry| entry * found[0].signum()), 0.02);
}

#[test]
fn a_data_set_converges_to_its_own_minimum_in_both_precisions() {
    let mut generator = Generator::seed_from_u64(0);
    let mut row = |_| {
        let shared = normal(&mut generator);
        ([1.0, shared, shared + 0.1 * normal(&mut generator)], shared + normal(&mut generator))
    };
    let rows: Vec<([f64; 3], f64)> = (0..1000).map(&mut row).collect();
    let loss = |w: &[f64], row: usize, gradient: &mut [f64]| {
        squares(w, &rows[row].0, rows[row].1, gradient)
    };
    let (found, stop) = minimise(&Dataset::new(1000, loss), &[0.0; 3]).unwrap();
    let mut gradient = [0.0; 3];
    Dataset::new(1000, loss).evaluate(&found, &(0..1000).collect::<Vec<_>>(), &mut gradient);
    assert_eq!(stop, Stop::Converged);
    assert_near(&gradient, &[0.0; 3], 1e-7);

    let narrow = Dataset::new(1000, |w: &[f32], row, gradient: &mut [f32]| {
        let mut wide = [0.0; 3];
        let loss = loss(&[w[0].into(), w[1].into(), w[2].into()], row, &mut wide);
        gradient.copy_from_slice(&wide.map(|entry| entry as f32));
        loss
    });
    let (short, stop) = minimise(&narrow, &[0.0; 3]).unwrap();
    assert_eq!(stop, Stop::Converged);
    assert_near(&short.into_iter().map(f64::from).collect::<Vec<_>>(), &found, 0.03);
}

#[test]
fn samples_observed_one_at_a_time_do_as_well() {
    let (truth, mut generator) = ([1.0, -2.0, 3.0], Generator::seed_from_u64(0));
    let mut optimiser = Optimiser::builder().build(&[0.0; 3]).unwrap();
    for _ in 0..50_000 {
        let x = truth.map(|_| normal(&mut generator));
        let y = dot(&x, &truth) + normal(&mut generator);
        optimiser.observe(|w, gradient| squares(w, &x, y, gradient)).unwrap();
    }
    assert_near(&optimiser.solution(), &truth, 0.025);
    assert!(optimiser.steps() < 1000);
}

#[test]
fn rare_large_values_count_in_full() {
    let mean = |seed| {
        let claims =
            Sampler::new(seed, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
                let y =
                    0.1 * normal(generator) + if generator.random_bool(1e-3) { 1e3 } else { 0.0 };
                squares(w, &[1.0], y, gradient)
            });
        let mut optimiser = Optimiser::averaged_sgd().max_samples(300_000).build(&[0.0]).unwrap();
        optimiser.minimise(&claims).unwrap();
        optimiser.solution()[0] / 8.0
    };
    // The standard error is 0.02.
    assert_near(&[(0..8).map(mean).sum()], &[1.0], 0.07);
}
