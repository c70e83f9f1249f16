use std::assert_matches;

use uq_gp::{CompressedGp, Error, OnlineModel, Prior};

use super::*;

type Messy = (f64, [Option<f64>; 2], Option<f64>);

/// Timed readings with a cycle, a late channel, holes, a gap, a spike and a step.
fn messy(rows: usize) -> Vec<Messy> {
    let spoil = |(i, (x, y)): (usize, Row)| {
        let y = y
            + 2.0 * (i as f64 * std::f64::consts::TAU / 12.0).sin()
            + 1e4 * f64::from(i == 150)
            + 40.0 * f64::from(i > 400);
        let x = [(i % 17 != 3).then_some(x[0]), (i > 60).then_some(x[1])];
        ((60 * i + 600 * (i / 250)) as f64, x, (i % 100 < 93 && i != 2).then_some(y))
    };
    readings(1, rows).into_iter().enumerate().map(spoil).collect()
}

fn run(gp: &mut StreamingGp, rows: &[Messy]) -> Vec<Forecast> {
    rows.iter().map(|(time, x, y)| gp.observe_at(*time, x, *y).unwrap()).collect()
}

#[test]
fn a_run_resumed_at_any_row_gives_the_same_bits() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), messy(2600));
    let path = folder.path().join("state");
    let mut gp = StreamingGp::builder().budget(20).build(2).unwrap();
    let unbroken = run(&mut gp.clone(), &rows);
    for (i, expected) in unbroken.into_iter().enumerate() {
        if i < 700 || i % 23 == 0 {
            gp.save(&path).unwrap();
            gp = StreamingGp::load(&path).unwrap();
        }
        assert_eq!(run(&mut gp, &rows[i..=i]), [expected], "row {i}");
    }
    assert_eq!(gp.period().map(|period| period % 12), Some(0));
}

#[test]
fn the_number_of_threads_does_not_matter() {
    let with = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(&mut default_gp(2), &messy(2500)))
    };
    assert!(with(1) == with(3));
}

#[test]
fn no_forecast_depends_on_its_own_or_a_later_target() {
    let (mut gp, rows) = (default_gp(2), messy(700));
    for (i, (_, x, y)) in rows.iter().enumerate() {
        let blind = gp.forecast(x).unwrap();
        for other in [None, Some(-3.0), Some(1e9)] {
            let forecast = gp.clone().observe(x, other).unwrap();
            assert_eq!(
                (forecast.prediction, forecast.bounds),
                (blind.prediction, blind.bounds),
                "row {i}"
            );
        }
        assert_eq!(gp.observe(x, *y).unwrap().bounds, blind.bounds);
    }
}

#[test]
fn units_and_origins_do_not_matter() {
    let rows = readings(2, 600);
    let moved: Vec<Row> =
        rows.iter().map(|(x, y)| ([1.7e9 + 3e6 * x[0], 1e-9 * x[1]], 1e12 * (y + 273.0))).collect();
    for (plain, moved) in forecasts(&rows).iter().zip(forecasts(&moved)).skip(30) {
        assert_near(moved.mean() / 1e12 - 273.0, plain.mean(), 1e-6);
        assert_near(moved.sd() / 1e12, plain.sd(), 1e-6);
    }
}

#[test]
fn a_bad_row_is_refused_and_changes_nothing() {
    let mut gp = default_gp(2);
    let mut inner = CompressedGp::new(
        Prior::new(Stationary::new(Profile::Rbf, 1.0, &[1.0; 2]).unwrap(), 0.1),
        8,
    )
    .unwrap();
    for (i, (x, y)) in readings(3, 101).into_iter().enumerate() {
        (_, _) = (gp.observe_at(i as f64, &x, y).unwrap(), inner.observe(&x, y).unwrap());
        if i != 3 && i != 100 {
            continue;
        }
        let before = gp.forecast(&x).unwrap();
        let inner_before = format!("{inner:?}");
        for bad in [f64::NAN, f64::INFINITY, -1e200] {
            assert_matches!(
                gp.observe(&[0.0, bad], y),
                Err(Error::Value { what: "input", column: Some(1), .. })
            );
            assert_matches!(gp.observe(&x, bad), Err(Error::Value { what: "target", .. }));
            assert!(gp.observe_at(bad, &x, y).is_err() && gp.observe_at(1e3, &x, bad).is_err());
            assert!(inner.observe(&[0.0, bad], y).is_err() && inner.observe(&x, bad).is_err());
        }
        assert_matches!(gp.observe(&[0.0], y), Err(Error::Length { expected: 2, found: 1, .. }));
        assert_eq!((gp.rows(), gp.forecast(&x).unwrap()), (i as u64 + 1, before));
        assert_eq!(format!("{inner:?}"), inner_before);
    }
}

#[test]
fn bad_settings_are_refused() {
    let new = StreamingGp::builder;
    let settings = [
        new().budget(0),
        new().budget(5000),
        new().level(1.0),
        new().lags(usize::MAX),
        new().noise_sd(0.0),
    ];
    let more = [
        new().signal_sd(f64::NAN),
        new().memory(-1.0),
        new().lengths(&[1.0]),
        new().lengths(&[1.0, 0.0]),
    ];
    assert!(settings.into_iter().chain(more).all(|settings| settings.build(2).is_err()));
    assert!(new().build(usize::MAX).is_err());
}

#[test]
fn fixed_hyperparameters_stay_fixed_while_the_rest_are_learnt() {
    let mut gp = StreamingGp::builder().lengths(&[1.5, 9.0]).memory(5000.0).build(2).unwrap();
    readings(4, 1500).iter().for_each(|(x, y)| _ = gp.observe(x, *y).unwrap());
    let prior = gp.model().compressed().prior();
    assert_eq!((&prior.kernel.lengths()[..2], prior.curve_memory), (&[1.5, 9.0][..], 5000.0));
    assert_near(prior.noise_sd, 0.1, 0.015);
}

#[test]
fn no_finite_input_gives_an_error_or_nan() {
    const EXTREMES: [f64; 9] = [0.0, 5e-324, 1e-200, 1e-85, 1e-30, 1.0, 1e30, 1e99, 1e100];
    for seed in 0..150 {
        let mut rng = seeded(seed);
        let mut flip = || rng.random_bool(0.8);
        let settings = StreamingGp::builder()
            .guard(flip())
            .scaling(flip())
            .tuning(flip())
            .calibration(if flip() {
                uq_gp::Calibration::LogTracking
            } else {
                uq_gp::Calibration::None
            })
            .linear(flip());
        let mut gp =
            settings.budget(rng.random_range(1..12)).lags(rng.random_range(0..4)).build(2).unwrap();
        let (mut sizes, mut time, change) = ([1.0; 3], 0.0, [0.3, 0.03, 0.005][seed as usize % 3]);
        for row in 0..400 {
            let [a, b, y] = sizes.each_mut().map(|size| {
                if rng.random_bool(change) {
                    *size = EXTREMES[rng.random_range(0..EXTREMES.len())];
                }
                rng.random_bool(0.9)
                    .then(|| *size * rng.random_range(-1.5..1.5f64).clamp(-1.0, 1.0))
            });
            time += if rng.random_bool(0.02) { EXTREMES[rng.random_range(0..7)] } else { 1.0 };
            let forecast = gp
                .observe_at(time, &[a, b], y)
                .unwrap_or_else(|error| panic!("seed {seed}, row {row}: {error}"));
            let sound = forecast.mean().is_finite()
                && forecast.sd() > 0.0
                && forecast.bounds.lower <= forecast.bounds.upper;
            assert!(sound, "seed {seed}, row {row}: {forecast:?}");
        }
    }
}

#[test]
fn the_state_stops_growing() {
    let (folder, mut gp) =
        (tempfile::tempdir().unwrap(), StreamingGp::builder().budget(16).build(2).unwrap());
    let path = folder.path().join("state");
    let sizes: Vec<u64> = (0..5)
        .map(|seed| {
            readings(seed, 8192).iter().for_each(|(x, y)| _ = gp.observe(x, *y).unwrap());
            gp.save(&path).unwrap();
            path.metadata().unwrap().len()
        })
        .collect();
    assert!(
        sizes.iter().all(|&size| size < 250_000) && gp.model().compressed().points() == 16,
        "{sizes:?}"
    );
}
