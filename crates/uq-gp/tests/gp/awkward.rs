//! Streams that are unlike a smooth function plus noise, or whose faults come in bursts.

use super::*;

/// The scores of a stream with no inputs from row 500 on, and its largest error.
fn alone(rows: usize, mut target: impl FnMut(usize) -> f64) -> (Summary, f64) {
    let (mut gp, mut scores, mut worst) = (default_gp(0), Scores::new(0.95).unwrap(), 0.0f64);
    for i in 0..rows {
        let y = target(i);
        let forecast = gp.observe(&[0.0; 0], y).unwrap();
        if i >= 500 {
            scores.push_forecast(&forecast, y).unwrap();
            worst = worst.max((y - forecast.mean()).abs());
        }
    }
    (scores.summary().unwrap(), worst)
}

#[test]
fn a_counter_that_wraps_is_covered_and_never_absurd() {
    for period in [24, 100, 256] {
        let (summary, worst) = alone(4000, |i| (i % period) as f64);
        assert!(
            summary.coverage > 0.94 && worst < 10.0 * period as f64,
            "{period}: {summary:?}, {worst}"
        );
    }
}

#[test]
fn common_spikes_are_part_of_the_stream() {
    let mut rng = seeded(1);
    let (rain, _) =
        alone(5000, |_| f64::from(rng.random_bool(0.08)) * -2.0 * rng.random::<f64>().ln());
    let (pulses, _) = alone(5000, |i| normal(&mut rng) + 50.0 * f64::from(i % 24 == 0));
    assert!(
        rain.coverage > 0.94 && pulses.coverage > 0.94 && pulses.interval_score < 6.0,
        "{rain:?}, {pulses:?}"
    );
}

#[test]
fn an_odd_start_does_no_lasting_harm() {
    for seed in 0..4 {
        for (rows_off, offset) in [(5, -1e6), (12, -1e6), (30, 0.0), (1000, 0.0)] {
            let mut rows = readings(seed, 4000);
            rows[..rows_off]
                .iter_mut()
                .for_each(|row| row.1 = if offset == 0.0 { 0.3 } else { row.1 + offset });
            let summary = score(&forecasts(&rows), &rows, rows_off + 1500..4000);
            assert!(summary.rmse < 0.12, "seed {seed}, {rows_off} rows: {summary:?}");
        }
    }
}

#[test]
fn targets_on_every_few_rows_cover_the_rows_between() {
    for every in [2, 5, 10] {
        let (mut rng, mut gp, mut scores) = (seeded(2), default_gp(0), Scores::new(0.95).unwrap());
        for i in 0..6000 {
            let y = (f64::from(i) / 10.0).sin() + 0.05 * normal(&mut rng);
            let forecast = gp.observe(&[0.0; 0], (i % every == 0).then_some(y)).unwrap();
            if i > 1000 && i % every != 0 {
                scores.push_forecast(&forecast, y).unwrap();
            }
        }
        let summary = scores.summary().unwrap();
        assert!(summary.coverage > 0.93 && summary.rmse < 0.15, "every {every}: {summary:?}");
    }
}

#[test]
fn a_burst_of_overflow_codes_does_not_spoil_a_channel() {
    let (mut gp, mut scores) = (default_gp(2), Scores::new(0.95).unwrap());
    for (i, (x, y)) in readings(3, 4000).into_iter().enumerate() {
        let second = if (2000..2005).contains(&i) || i == 3001 { 9.9e37 } else { x[1] };
        let forecast = gp.observe(&[Some(x[0]), (i % 10 != 7).then_some(second)], y).unwrap();
        assert!(i != 3001 || forecast.spike);
        if i > 2400 {
            scores.push_forecast(&forecast, y).unwrap();
        }
    }
    let summary = scores.summary().unwrap();
    assert!(summary.coverage > 0.93 && summary.interval_score < 0.85, "{summary:?}");
}

#[test]
fn a_glitch_on_a_flat_channel_is_flagged_and_does_not_set_its_scale() {
    let mut rows = readings(4, 3000);
    rows[..2000].iter_mut().for_each(|(x, y)| (*y, x[1]) = (*y - 0.5 * x[1], 0.0));
    rows[1800].0[1] = 9999.0;
    let forecasts = forecasts(&rows);
    assert!(forecasts[1800].spike && score(&forecasts, &rows, 2100..3000).rmse < 0.115);
}

#[test]
fn the_clock_survives_wild_stamps_and_a_reset() {
    let (mut rng, mut gp, mut y) = (seeded(5), default_gp(0), 0.0);
    for i in 0..3000 {
        y += normal(&mut rng);
        let time = match i {
            1000 => 1e9,
            1500 => -5.0,
            _ => f64::from(i % 2000),
        };
        let forecast = gp.observe_at(time, &[0.0; 0], y).unwrap();
        assert_eq!(forecast.out_of_order, [1001, 1500, 2000].contains(&i), "row {i}");
        assert!(i < 1100 || forecast.sd() < 2.0, "row {i}");
    }
    assert!(gp.observe_at(1035.0, &[0.0; 0], y).unwrap().sd() > 4.0);
}

#[test]
fn a_quiet_spell_does_not_stop_a_later_rise_from_being_followed() {
    let (mut rng, mut y) = (seeded(6), 0.0);
    let rise = |i: usize| (i.saturating_sub(5000).min(2000) as f64).powi(2) * 1e-3;
    let (summary, worst) = alone(8000, |i| {
        y = 0.98 * y + normal(&mut rng);
        y + rise(i)
    });
    assert!(summary.coverage > 0.94 && worst < 15.0, "{summary:?}, {worst}");
}
