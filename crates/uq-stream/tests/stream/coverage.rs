//! Interval coverage of a stream around a minimal model.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{StandardNormal, StudentT};
use uq_stream::Scores;

use crate::identity_model::create_stream;

#[test]
fn coverage_is_nominal_for_any_error_distribution() {
    type NoiseGenerator = fn(usize, &mut ChaCha8Rng) -> f64;
    let noise_generators: [NoiseGenerator; 5] = [
        |_, rng| rng.sample(StandardNormal),
        |_, rng| rng.sample(StudentT::new(1.5).unwrap()),
        |_, rng| rng.random::<f64>().powi(3),
        |row, rng| rng.random_range(-1.0..1.0) * [1.0, 1000.0, 0.01][row / 1500 % 3],
        |row, rng| rng.random_range(-1.0..1.0) * (row as f64 / 500.0).exp(),
    ];
    for (case, generate_noise) in noise_generators.into_iter().enumerate() {
        for (level, tolerance) in [(0.5, 0.02), (0.8, 0.015), (0.95, 0.01), (0.99, 0.007)] {
            let mut rng = ChaCha8Rng::seed_from_u64(1);
            let mut stream = create_stream(|settings| settings.level = level);
            let mut scores = Scores::new(level).unwrap();
            for row in 0..10_000 {
                let y = generate_noise(row, &mut rng);
                scores.push_forecast(&stream.observe(&[0.0], y).unwrap(), y).unwrap();
            }
            let coverage = scores.summary().unwrap().coverage;
            assert!((coverage - level).abs() < tolerance, "case {case}: {coverage} at {level}");
        }
    }
}

#[test]
fn coverage_is_close_at_untracked_levels() {
    for degrees in [3.0, 100.0] {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let mut stream = create_stream(|_| {});
        let mut scores = [0.5, 0.8, 0.99].map(|level| Scores::new(level).unwrap());
        for _ in 0..20_000 {
            let y = rng.sample(StudentT::new(degrees).unwrap());
            let forecast = stream.observe(&[0.0], y).unwrap();
            assert_eq!(forecast.interval(0.95).unwrap(), forecast.bounds);
            scores.iter_mut().for_each(|scores| scores.push(&forecast.prediction, y).unwrap());
        }
        let [coverage_50, coverage_80, coverage_99] =
            scores.map(|scores| scores.summary().unwrap().coverage);
        assert!(
            (coverage_50 - 0.5).abs() < 0.03
                && (coverage_80 - 0.8).abs() < 0.02
                && (coverage_99 - 0.99).abs() < 0.004,
            "{coverage_50} {coverage_80} {coverage_99}"
        );
    }
}

#[test]
fn intervals_are_unbounded_until_they_are_calibrated() {
    let mut stream = create_stream(|_| {});
    for row in 0..120 {
        let forecast = stream.observe(&[0.0], f64::from(row).sin()).unwrap();
        let is_bounded = |level| forecast.interval(level).unwrap().width().is_finite();
        assert_eq!(
            [is_bounded(0.95), is_bounded(0.99)],
            [row >= 8 + 19, row >= 8 + 99],
            "row {row}"
        );
    }
}

#[test]
fn a_random_walk_is_covered_through_gaps() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let mut stream = create_stream(|settings| settings.lags = 1);
    let mut y = 0.0;
    let mut scores = Scores::new(0.95).unwrap();
    let mut widths = [0.0; 50];
    for row in 0..400_000 {
        y += rng.sample::<f64, _>(StandardNormal);
        let gap_length = (row % 230usize).checked_sub(180);
        let forecast = stream.observe(&[0.0; 0], gap_length.is_none().then_some(y)).unwrap();
        if let Some(gap_length) = gap_length {
            scores.push_forecast(&forecast, y).unwrap();
            widths[gap_length] += forecast.bounds.width();
        }
    }
    let coverage = scores.summary().unwrap().coverage;
    assert!((0.93..0.98).contains(&coverage), "{coverage}");
    assert!((widths[48] / widths[0] / 7.0 - 1.0).abs() < 0.2, "{}", widths[48] / widths[0]);
}
