//! Confidence intervals. `cargo xtask bench opt` measures their coverage more finely.

use uq_opt::rand::RngExt;
use uq_opt::{
    Dataset, Generator, Interval, Intervals, Objective, Optimiser, Sampler, Spsa, Stop, root,
};

use crate::defaults::logistic;
use crate::{assert_near, linear, normal, regression, squares};

const METHODS: [Intervals; 2] = [Intervals::PlugIn, Intervals::RandomScaling];

#[test]
fn intervals_cover_at_any_level() {
    let (truth, levels) = ([10.0, -20.0], [0.5, 0.8, 0.95]);
    for method in METHODS {
        let mut coverage = [0.0; 3];
        for seed in 0..500 {
            let mut optimiser = Optimiser::averaged_sgd()
                .intervals(method)
                .max_samples(20_000)
                .build(&[0.0; 2])
                .unwrap();
            optimiser.minimise(&regression(seed, &truth, 3.0)).unwrap();
            for (share, level) in coverage.iter_mut().zip(levels) {
                let intervals = optimiser.intervals(level).unwrap();
                *share +=
                    (0..2).filter(|&i| intervals[i].contains(truth[i])).count() as f64 / 1000.0;
            }
        }
        // Three standard errors of 1,000 intervals. Random scaling is widened by a tenth in so
        // short a run.
        let widening = if method == Intervals::RandomScaling { 0.15 } else { 0.0 };
        for (share, level) in coverage.into_iter().zip(levels) {
            let (spread, error) =
                (level * (1.0 - level), 3.0 * (level * (1.0 - level) / 1000.0).sqrt());
            assert!(
                (level - error..level + error + widening * spread).contains(&share),
                "{method:?} at {level}: {share}"
            );
        }
    }
}

#[test]
fn plug_in_widths_are_the_sandwichs_when_noise_varies() {
    // The Hessian is 4, and a gradient's variance is the mean of x⁴, which is 48.
    let uneven = Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
        let x = 2.0 * normal(generator);
        squares(w, &[x], x * normal(generator), gradient)
    });
    let mut optimiser =
        Optimiser::averaged_sgd().intervals(Intervals::PlugIn).build(&[1.0]).unwrap();
    optimiser.minimise(&uneven).unwrap();
    let expected = 2.0 * 1.96 * (3.0 / 1e6f64).sqrt();
    assert_near(&[optimiser.intervals(0.95).unwrap()[0].width() / expected], &[1.0], 0.02);
}

#[test]
fn plug_in_intervals_are_unbounded_while_sgd_is_still_far_off() {
    let uncentred =
        Sampler::new(0, |w: &[f64], generator: &mut Generator, gradient: &mut [f64]| {
            let x = [1.0, 50.0 + 15.0 * normal(generator)];
            let yes = generator.random_bool(1.0 / (1.0 + (10.0 - 0.2 * x[1]).exp()));
            linear(w, &x, gradient, |f| logistic(f, yes))
        });
    let settings = Optimiser::averaged_sgd().until_narrow(0.95, &[1.0, 1.0]).max_samples(20_000);
    let mut optimiser = settings.build(&[0.0; 2]).unwrap();
    assert_eq!(optimiser.minimise(&uncentred).unwrap(), Stop::OutOfSamples);
    assert_eq!(optimiser.intervals(0.95).unwrap(), [Interval::EVERYTHING; 2]);
}

#[test]
fn the_default_hessian_does_not_depend_on_units() {
    for unit in [1e-6, 1.0, 1e9] {
        let count = Dataset::new(1, |w: &[f64], _, gradient: &mut [f64]| {
            linear(w, &[unit], gradient, |f| (f.exp() - 2.0 * f, f.exp() - 2.0))
        });
        let mut hessian = [0.0];
        count.hessian(&[0.5 / unit], &[0], &mut hessian);
        assert_near(&[hessian[0] / (unit * unit)], &[0.5f64.exp()], 1e-3);
    }
}

#[test]
fn objectives_with_no_true_gradient_get_no_intervals() {
    let mut optimiser =
        Optimiser::averaged_sgd().intervals(Intervals::PlugIn).build(&[1.0]).unwrap();
    let spsa = Spsa::new(0, 1.0, |w: &[f64], _: &mut Generator| w[0].exp() - w[0]).unwrap();
    let equation = root(0, |w: &[f64], _: &mut Generator, value: &mut [f64]| value[0] = w[0]);
    assert!(optimiser.minimise(&spsa).is_err() && optimiser.minimise(&equation).is_err());
}

#[test]
fn a_run_stops_once_its_intervals_are_narrow() {
    for method in METHODS {
        let settings =
            Optimiser::averaged_sgd().intervals(method).until_narrow(0.9, &[0.01, f64::INFINITY]);
        let mut optimiser = settings.build(&[0.0; 2]).unwrap();
        assert_eq!(optimiser.minimise(&regression(0, &[1.0, 2.0], 1.0)).unwrap(), Stop::Narrow);
        assert!((0.018..=0.02).contains(&optimiser.intervals(0.9).unwrap()[0].width()));
        // (1.645/0.01)² samples are needed.
        assert!(method != Intervals::PlugIn || (26_000..31_000).contains(&optimiser.samples()));
    }
}

#[test]
fn what_is_not_known_is_unbounded() {
    for method in METHODS {
        let settings = Optimiser::averaged_sgd().intervals(method);
        let mut early = settings.clone().max_samples(500).build(&[0.0]).unwrap();
        early.minimise(&regression(0, &[1.0], 1.0)).unwrap();
        assert_eq!(early.intervals(0.95).unwrap(), [Interval::EVERYTHING]);

        let unused = Dataset::new(5000, |w: &[f64], row, gradient: &mut [f64]| {
            squares(w, &[1.0, 0.0], (row as f64).sin(), gradient)
        });
        let mut optimiser = settings.max_samples(u64::MAX).build(&[0.0; 2]).unwrap();
        optimiser.minimise(&unused).unwrap();
        assert_eq!(optimiser.intervals(0.95).unwrap()[1], Interval::EVERYTHING);
        assert!(optimiser.intervals(0.95).unwrap()[0].width() < 0.2);
        assert_eq!(optimiser.samples(), 5000, "a second pass would narrow them falsely");
    }
}
