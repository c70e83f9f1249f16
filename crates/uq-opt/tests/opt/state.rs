//! Saving, cancelling and threads change no bit.

use std::assert_matches;
use std::ops::ControlFlow;

use uq_opt::{Dataset, Error, Intervals, Optimiser, OptimiserBuilder, Rule, Sampling, Stop};

use crate::rules::RULES;
use crate::{regression, squares};

fn every_kind() -> Vec<OptimiserBuilder> {
    let others = [
        Optimiser::builder(),
        Optimiser::builder().sampling(Sampling::AngleTests { theta: 0.5, nu: 0.5 }).batch(4),
        Optimiser::builder().l1(&[0.1; 3]).bounded(&[f64::NEG_INFINITY; 3], &[0.5; 3]),
        Optimiser::averaged_sgd().intervals(Intervals::PlugIn),
        Optimiser::averaged_sgd().intervals(Intervals::RandomScaling),
    ];
    RULES.iter().map(|&rule| Optimiser::plain(rule, 1e-4).batch(3)).chain(others).collect()
}

fn loss(w: &[f64], row: usize, gradient: &mut [f64]) -> f64 {
    let row = row as f64;
    squares(w, &[1.0, row.sin(), (row * row).sin()], row.sin() + row.powi(3).cos(), gradient)
}

fn reloaded(optimiser: &Optimiser) -> Optimiser {
    let file = tempfile::NamedTempFile::new().unwrap();
    optimiser.save(file.path()).unwrap();
    assert_matches!(Optimiser::<f32>::load(file.path()), Err(Error::File { .. }));
    Optimiser::load(file.path()).unwrap()
}

fn results(optimiser: &Optimiser) -> String {
    let (solution, intervals) = (optimiser.solution(), optimiser.intervals(0.95).ok());
    format!("{solution:?} {:?} {intervals:?} {}", optimiser.point(), optimiser.samples())
}

#[test]
fn a_cancelled_run_resumes_from_its_file_to_the_same_bits() {
    let rows = Dataset::new(2500, loss);
    for settings in every_kind() {
        let mut whole = settings.seed(5).max_samples(6000).build(&[0.0; 3]).unwrap();
        let mut parts = whole.clone();
        let stop = whole.minimise(&rows).unwrap();
        for pause in [0, 100, 1900] {
            let cancelled = parts.minimise_with_progress(&rows, |progress| {
                assert!(progress.done <= progress.most && progress.most <= 6000);
                if progress.done >= pause {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            assert_eq!(cancelled.unwrap(), Stop::Cancelled);
            parts = reloaded(&parts);
        }
        assert_eq!((parts.minimise(&rows).unwrap(), results(&parts)), (stop, results(&whole)));
    }
}

#[test]
fn a_stream_saved_in_the_middle_of_a_batch_resumes_to_the_same_bits() {
    for settings in every_kind() {
        let run = |pause: usize| {
            let mut optimiser = settings.build(&[0.0; 3]).unwrap();
            for row in 0..2000 {
                if row % pause == pause - 1 {
                    optimiser = reloaded(&optimiser);
                }
                optimiser.observe(|w, gradient| loss(w, row, gradient)).unwrap();
            }
            results(&optimiser)
        };
        assert_eq!(run(701), run(usize::MAX));
    }
}

#[test]
fn whatever_the_loss_has_given_the_state_can_be_saved() {
    for settings in every_kind() {
        for wild in [f64::NAN, f64::INFINITY, 1e200, 1e99, 0.0] {
            let mut optimiser = settings.build(&[0.0; 3]).unwrap();
            for row in 0..1200 {
                // Some rows are wild everywhere, and the rest outside a domain.
                let faulty = |w: &[f64], gradient: &mut [f64]| {
                    let factor = if row % 97 == 96 || w[1] > 0.01 { wild } else { 1.0 };
                    let loss = loss(w, row, gradient);
                    gradient.iter_mut().for_each(|entry| *entry *= factor);
                    factor * loss
                };
                _ = optimiser.observe(faulty);
                if row % 291 == 96 {
                    optimiser = reloaded(&optimiser);
                }
            }
        }
    }
}

#[test]
fn raising_the_limits_carries_a_run_on() {
    let stream = regression(0, &[1.0, 2.0], 1.0);
    let [mut short, mut long] =
        [1000, 9000].map(|most| Optimiser::builder().max_samples(most).build(&[0.0; 2]).unwrap());
    short.minimise(&stream).unwrap();
    short.set_limits(9000, u64::MAX);
    assert_eq!(short.minimise(&stream).unwrap(), long.minimise(&stream).unwrap());
    assert_eq!(results(&short), results(&long));
}

#[test]
fn the_number_of_threads_does_not_matter() {
    let run = |threads| {
        let settings = Optimiser::builder().rule(Rule::Sgd).batch(500).max_steps(20);
        let mut optimiser = settings.build(&[0.0; 300]).unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| optimiser.minimise(&regression(0, &[1.0; 300], 1.0))).unwrap();
        results(&optimiser)
    };
    assert_eq!(run(1), run(3));
}
