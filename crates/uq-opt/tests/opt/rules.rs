//! Each rule's identities and bounds.

use uq_opt::rand::{RngExt, SeedableRng};
use uq_opt::{
    Averaging, Dataset, Generator, Momentum, Optimiser, OptimiserBuilder, Real, Rule, Spsa, Stop,
    root,
};

use crate::{assert_near, centre_of, distance, dot, normal, regression};

pub(crate) const RULES: [Rule; 6] = [
    Rule::Sgd,
    Rule::NESTEROV,
    nesterov(0.8),
    Rule::Unified { momentum: 0.8, shift: 0.0 },
    Rule::AcSa,
    Rule::adamw(0.0),
];

const fn nesterov(momentum: f64) -> Rule {
    Rule::Nesterov { momentum: Momentum::Constant(momentum), restart: false }
}

const NAGD: Rule = Rule::Nesterov { momentum: Momentum::Sequence, restart: false };

/// The points after each of 30 steps down a curved valley.
fn path<T: Real>(rule: Rule, step: f64) -> Vec<f64> {
    let start: Vec<T> = (0..37).map(|i| T::of(f64::from(i).cos())).collect();
    let mut optimiser = Optimiser::plain(rule, step).build(&start).unwrap();
    let step = |_| {
        let w = optimiser.point();
        let slope = |i: usize| w[i].sinh() + T::of(0.3) * w[(i + 1) % 37];
        optimiser.push(&(0..37).map(slope).collect::<Vec<T>>()).unwrap();
        optimiser.point().iter().map(|&w| w.into()).collect::<Vec<f64>>()
    };
    (0..30).flat_map(step).collect()
}

/// Steps on Σ curvature·w²/2 with noise of the given root mean square, and returns the gap.
fn gap(settings: &OptimiserBuilder, curvatures: &[f64], noise: f64, steps: u64, seed: u64) -> f64 {
    let (len, mut generator) = (curvatures.len(), Generator::seed_from_u64(seed));
    let unit = (len as f64).sqrt().recip();
    let mut optimiser = settings.build(&vec![unit; len]).unwrap();
    for _ in 0..steps {
        let slope =
            |i: usize| curvatures[i] * optimiser.point()[i] + noise * unit * normal(&mut generator);
        let gradient: Vec<f64> = (0..len).map(slope).collect();
        optimiser.push(&gradient).unwrap();
    }
    optimiser.solution().iter().zip(curvatures).map(|(w, curvature)| 0.5 * curvature * w * w).sum()
}

fn spectrum(least: f64) -> Vec<f64> {
    (0..20).map(|i| least.powf(f64::from(i) / 19.0)).collect()
}

#[test]
fn nesterov_takes_the_gradient_at_the_look_ahead_point() {
    let mut optimiser = Optimiser::plain(nesterov(0.9), 0.1).build(&[1.0]).unwrap();
    for (w, v) in [(0.9, 0.81), (0.729, 0.5751), (0.51759, 0.327321)] {
        optimiser.push(&[optimiser.point()[0]]).unwrap();
        assert_near(&[optimiser.solution()[0], optimiser.point()[0]], &[w, v], 1e-15);
    }
}

#[test]
fn nesterovs_sequence_has_its_known_first_values() {
    let mut optimiser = Optimiser::plain(NAGD, 1.0).build(&[0.0]).unwrap();
    for momentum in [0.0, 0.281754, 0.434043, 0.531064, 0.598779] {
        let before = optimiser.iterate()[0];
        optimiser.push(&[1.0]).unwrap();
        let (w, v) = (optimiser.iterate()[0], optimiser.point()[0]);
        assert_near(&[(v - w) / (w - before)], &[momentum], 5e-7);
    }
}

#[test]
fn momentum_rules_reduce_to_one_another() {
    let unified = |shift| path::<f64>(Rule::Unified { momentum: 0.75, shift }, 0.05);
    assert_near(&path::<f64>(nesterov(0.0), 0.05), &path::<f64>(Rule::Sgd, 0.05), 0.0);
    assert_near(&unified(1.0), &path::<f64>(nesterov(0.75), 0.05), 1e-13);
    assert_near(&unified(4.0), &path::<f64>(Rule::Sgd, 0.2), 1e-13);

    let mut heavy =
        Optimiser::plain(Rule::Unified { momentum: 0.5, shift: 0.0 }, 0.1).build(&[1.0]).unwrap();
    for expected in [0.9, 0.9 - 0.09 - 0.05, 0.76 - 0.076 - 0.07] {
        heavy.push(&[heavy.point()[0]]).unwrap();
        assert_near(heavy.iterate(), &[expected], 1e-15);
    }
}

#[test]
fn ac_sa_follows_its_recursion() {
    let mut optimiser = Optimiser::plain(Rule::AcSa, 0.1).build(&[1.0]).unwrap();
    let (mut w, mut x) = (1.0, 1.0);
    for t in (1..20).map(f64::from) {
        let a = 2.0 / (t + 1.0);
        x -= t * 0.1 * ((1.0 - a) * w + a * x);
        w = (1.0 - a) * w + a * x;
        optimiser.push(&[optimiser.point()[0]]).unwrap();
        assert_near(optimiser.iterate(), &[w], 1e-15);
    }
}

/// `torch.optim.AdamW([w], lr=0.1, weight_decay=0.3)` in float64, with gradient w³.
#[test]
fn adamw_equals_pytorchs() {
    let mut optimiser = Optimiser::plain(Rule::adamw(0.3), 0.1).build(&[1.0, -0.02]).unwrap();
    for _ in 0..10 {
        let gradient: Vec<f64> = optimiser.point().iter().map(|w| w * w * w).collect();
        optimiser.push(&gradient).unwrap();
    }
    assert_near(optimiser.iterate(), &[0.10749176886277612, 0.05563859976473897], 1e-13);
}

#[test]
fn one_cycle_rises_for_a_tenth_and_then_falls() {
    let settings =
        Optimiser::plain(Rule::Sgd, 2.0).schedule(uq_opt::Schedule::OneCycle { steps: 100 });
    let mut optimiser = settings.build(&[0.0]).unwrap();
    let sizes: Vec<f64> =
        (0..200).map(|_| optimiser.push(&[1.0]).ok().and(optimiser.step_size()).unwrap()).collect();
    for (step, size) in [(1, 0.2), (10, 2.0), (55, 1.0), (100, 2e-3), (200, 2e-3)] {
        assert!((sizes[step - 1] - size).abs() < 1e-12, "step {step}");
    }
}

#[test]
fn f32_follows_f64() {
    for rule in RULES {
        assert_near(&path::<f32>(rule, 0.02), &path::<f64>(rule, 0.02), 2e-5);
    }
}

#[test]
fn robbins_monro_gives_the_running_mean_and_crawls_if_its_step_is_too_small() {
    let (mut optimiser, mut sum) = (Optimiser::robbins_monro(1.0, 1.0).build(&[7.0]).unwrap(), 0.0);
    for t in (1..200).map(f64::from) {
        optimiser.push(&[optimiser.point()[0] - t.sin()]).unwrap();
        sum += t.sin();
        assert_near(optimiser.iterate(), &[sum / t], 1e-14);
    }
    let size = |steps| gap(&Optimiser::robbins_monro(1.0, 1.0), &[0.2], 0.0, steps, 0).sqrt();
    assert_near(&[(size(10_000) / size(1000)).log10()], &[-0.2], 1e-3);
}

#[test]
fn robbins_monro_finds_a_quantile_as_a_root() {
    let below = root(1, |w: &[f64], generator: &mut Generator, value: &mut [f64]| {
        value[0] = f64::from(normal(generator) < w[0]) - 0.9;
    });
    for settings in [Optimiser::robbins_monro(6.0, 1.0), Optimiser::builder()] {
        let mut optimiser = settings.max_samples(100_000).build(&[0.0]).unwrap();
        optimiser.minimise(&below).unwrap();
        assert_near(&optimiser.solution(), &[1.28155], 0.02);
    }
}

#[test]
fn polyak_ruppert_averaging_reaches_the_statistical_floor() {
    let (truth, samples) = ([1.0, -1.0, 0.5, 0.0], 10_000);
    let settings =
        Optimiser::robbins_monro(0.3, 0.55).averaging(Averaging::Uniform).max_samples(samples);
    let risk = |seed| {
        let mut optimiser = settings.build(&truth).unwrap();
        optimiser.minimise(&regression(seed, &truth, 2.0)).unwrap();
        0.5 * distance(&optimiser.solution(), &truth).powi(2) / 200.0
    };
    let ratio = (0..200).map(risk).sum::<f64>() / (4.0 * 4.0 / (2.0 * samples as f64));
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
}

#[test]
fn averages_weight_the_points_as_stated() {
    // The points are 0, 1, 1½ and 1⅚, and the step sizes 1, ½, ⅓ and ¼.
    let by_step = (0.5 + 0.5 + 11.0 / 24.0) / (25.0 / 12.0);
    let cases = [
        (Averaging::None, 25.0 / 12.0),
        (Averaging::Uniform, 13.0 / 12.0),
        (Averaging::Tail { after: 2 }, 5.0 / 3.0),
        (Averaging::Tail { after: 9 }, 25.0 / 12.0),
        (Averaging::ByStep, by_step),
        (Averaging::Late, (4.0 + 13.5 + 16.0 * 11.0 / 6.0) / 30.0),
    ];
    for (averaging, expected) in cases {
        let mut optimiser =
            Optimiser::robbins_monro(1.0, 1.0).averaging(averaging).build(&[0.0]).unwrap();
        (0..4).for_each(|_| optimiser.push(&[-1.0]).unwrap());
        assert_near(&optimiser.solution(), &[expected], 1e-15);
    }
}

#[test]
fn robust_sa_loses_only_the_factor_by_which_its_step_is_wrong() {
    // Within the ball, a gradient is at most 2 long before noise.
    let (centre, bound, steps) = ([20f64.sqrt().recip(); 20], 5f64.sqrt(), 2000);
    for theta in [0.1, 1.0, 10.0] {
        let settings = Optimiser::robust(&centre, 1.0, bound / theta, steps);
        let mean =
            (0..10).map(|seed| gap(&settings, &spectrum(0.1), 1.0, steps, seed)).sum::<f64>()
                / 10.0;
        assert!(mean <= theta.max(1.0 / theta) * bound / (steps as f64).sqrt(), "{theta}: {mean}");
    }
}

#[test]
fn nagd_meets_its_bound_when_exact_and_fails_under_noise_where_ac_sa_does_not() {
    let (nagd, curvatures) = (Optimiser::plain(NAGD, 1.0), spectrum(1e-3));
    for steps in [1, 3, 10, 100, 1000] {
        assert!(gap(&nagd, &curvatures, 0.0, steps, 0) <= 2.0 / (steps as f64 + 1.0).powi(2));
    }
    let noisy = |settings| {
        (0..10).map(|seed| gap(&settings, &curvatures, 0.1, 3000, seed)).sum::<f64>() / 10.0
    };
    let sgd = noisy(Optimiser::plain(Rule::Sgd, 1.0));
    assert!(noisy(nagd) > 10.0 * sgd);
    assert!(noisy(Optimiser::ac_sa(1.0, 0.1, 1.0, 3000)) < sgd.min(0.4 / 3000f64.sqrt()));
}

#[test]
fn with_restarts_steps_grow_as_the_root_of_the_condition_number() {
    let steps = |rule: Rule, least: f64| {
        let (settings, curvatures) = (Optimiser::plain(rule, 1.0), spectrum(least));
        let mut tries = std::iter::successors(Some(50), |steps| Some(steps + steps / 10));
        tries.find(|&steps| gap(&settings, &curvatures, 0.0, steps, 0) < 1e-20 * least).unwrap()
            as f64
    };
    let [easy, hard] = [1e-2, 1e-4].map(|least| steps(Rule::NESTEROV, least));
    assert!((7.0..14.0).contains(&(hard / easy)), "{easy} {hard}");
    assert!(hard < 2.0 * steps(nesterov(0.99 / 1.01), 1e-4));
}

#[test]
fn spsa_minimises_a_loss_with_no_gradient() {
    let truth = [1.0, -2.0, 0.5];
    let loss = |w: &[f64], generator: &mut Generator| {
        let target = truth.map(|truth| truth + generator.random_range(-1.0..1.0));
        distance(w, &target).powi(2)
    };
    for settings in [Optimiser::robbins_monro(0.2, 0.602), Optimiser::builder()] {
        let mut optimiser = settings.max_samples(50_000).build(&[0.0; 3]).unwrap();
        optimiser.minimise(&Spsa::new(3, 0.1, loss).unwrap()).unwrap();
        assert_near(&optimiser.solution(), &truth, 0.06);
    }
}

#[test]
fn every_rule_settles_at_the_constrained_minimum_and_never_leaves_the_region() {
    let targets = [vec![3.0, -4.0, 0.25]];
    let (lower, upper, l1) = ([-1.0, -9.0, 0.0], [1.0, 9.0, f64::INFINITY], [0.5, 1.0, 0.5]);
    type Constrain<'a> = &'a dyn Fn(OptimiserBuilder) -> OptimiserBuilder;
    let cases: [(Constrain<'_>, [f64; 3]); 5] = [
        (&|plain| plain.bounded(&lower, &upper), [1.0, -4.0, 0.25]),
        (&|plain| plain.l1(&l1), [2.5, -3.0, 0.0]),
        (&|plain| plain.l1(&l1).bounded(&lower, &upper), [1.0, -3.0, 0.0]),
        (&|plain| plain.within(&[0.0, 0.0, 0.25], 2.5), [1.5, -2.0, 0.25]),
        (&|plain| plain.l1(&[1.5, 2.0, 1.0]).within(&[0.0; 3], 1.0), [0.6, -0.8, 0.0]),
    ];
    for (index, (constrain, expected)) in cases.into_iter().enumerate() {
        let rules = &RULES[..if index < 3 { 6 } else { 5 }];
        for &rule in rules {
            let mut optimiser =
                constrain(Optimiser::plain(rule, 0.02)).max_steps(5000).build(&[5.0; 3]).unwrap();
            optimiser.minimise(&centre_of(&targets)).unwrap();
            assert_near(&optimiser.solution(), &expected, 1e-3);
        }
        let mut default = constrain(Optimiser::builder()).build(&[5.0; 3]).unwrap();
        assert_eq!(default.minimise(&centre_of(&targets)).unwrap(), Stop::Converged);
        assert_near(&default.solution(), &expected, 1e-6);
        assert!(expected[2] != 0.0 || default.solution()[2] == 0.0);
    }
    let inside = Dataset::new(1, |w: &[f64], _, gradient: &mut [f64]| {
        assert!((0.0..=1.0).contains(&w[0]));
        gradient[0] = w[0] + 1.0;
        0.5 * dot(gradient, gradient)
    });
    for rule in &RULES[..5] {
        let settings = Optimiser::builder().rule(*rule).bounded(&[0.0], &[1.0]).max_steps(200);
        settings.build(&[3.0]).unwrap().minimise(&inside).unwrap();
    }
}
