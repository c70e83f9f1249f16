//! What sensors do, with default settings. Unless a test says otherwise the noise sd is 0.1, so a
//! perfect model has RMSE 0.1 and interval score 0.47.

use super::*;

#[track_caller]
fn assert_good(summary: Summary, rmse: f64) {
    let good =
        summary.rmse < rmse && summary.interval_score < 5.5 * rmse && summary.coverage > 0.91;
    assert!(good, "{summary:?}");
}

#[test]
fn a_steady_stream_is_learnt_down_to_its_noise_and_not_forgotten() {
    let (rows, mut gp) = (readings(1, 6000), default_gp(2));
    let forecasts: Vec<_> = rows.iter().map(|(x, y)| gp.observe(x, *y).unwrap()).collect();
    let summary = score(&forecasts, &rows, 1000..6000);
    assert!(
        summary.rmse < 0.105
            && summary.interval_score < 0.5
            && (summary.coverage - 0.95).abs() < 0.005,
        "{summary:?}"
    );
    assert!(gp.model().compressed().prior().curve_memory > 2e4 && gp.period().is_none());
}

#[test]
fn a_drifting_relation_is_followed() {
    let mut rows = readings(2, 5000);
    rows.iter_mut()
        .enumerate()
        .for_each(|(i, (x, y))| *y += (i as f64 / 400.0).sin() * (1.0 + x[0]));
    assert_good(score(&forecasts(&rows), &rows, 1000..5000), 0.135);
}

#[test]
fn retuning_keeps_what_older_rows_taught() {
    let (mut rows, mut rng) = (readings(3, 9000), seeded(4));
    let curve = |x: f64| (3.0 * x).sin();
    for (i, (x, y)) in rows.iter_mut().enumerate() {
        x[0] = if i < 2000 { x[0] } else { x[0].abs() };
        *y = curve(x[0]) + 0.1 * normal(&mut rng);
    }
    let mut gp = default_gp(2);
    rows.iter().for_each(|(x, y)| _ = gp.observe(x, *y).unwrap());
    for x in [-1.6, -1.0, -0.5] {
        assert_near(gp.forecast(&[x, 0.0]).unwrap().mean(), curve(x), 0.15);
    }
}

#[test]
fn a_stream_that_wanders_keeps_its_points_where_it_is() {
    let (mut rng, mut x) = (seeded(19), [0.0f64; 2]);
    let mut row = |_| {
        x = x.map(|x| x + 0.3 * normal(&mut rng));
        (x, x[0].sin() * x[1].cos() + (0.7 * x[1]).sin() + 0.02 * normal(&mut rng))
    };
    let rows: Vec<Row> = (0..8000).map(&mut row).collect();
    assert_good(score(&forecasts(&rows), &rows, 1000..8000), 0.06);
}

#[test]
fn a_relation_that_changes_at_once_is_learnt_again() {
    let mut rows = readings(20, 8000);
    rows[6000..].iter_mut().for_each(|row| row.1 = -row.1);
    let forecasts = forecasts(&rows);
    assert!(score(&forecasts, &rows, 6000..6200).coverage > 0.9);
    assert_good(score(&forecasts, &rows, 6500..8000), 0.125);
}

#[test]
fn a_flat_channel_that_wakes_up_is_used() {
    for flat_from in [0, 1000] {
        let mut rows = readings(5, 6000);
        for (x, y) in &mut rows[flat_from..5000] {
            (*y, x[1]) = (*y - 0.5 * x[1], 0.0);
        }
        let forecasts = forecasts(&rows);
        assert_good(score(&forecasts, &rows, 5100..6000), 0.115);
        assert!(score(&forecasts, &rows, 5000..5100).coverage > 0.85);
    }
}

#[test]
fn a_constant_target_is_forecast_and_can_start_to_move() {
    let mut gp = default_gp(1);
    (0..10).for_each(|i| _ = gp.observe(&[f64::from(i)], 5.0).unwrap());
    let forecast = gp.forecast(&[10.0]).unwrap();
    assert!(forecast.mean() == 5.0 && forecast.sd() < 1e-3);

    for (stuck, value) in
        [(0..10, 5.0), (0..3000, 0.0), (0..3000, 5.0), (1000..3000, 0.3), (1000..1300, 0.3)]
    {
        let mut rows = readings(6, stuck.end + 1000);
        rows[stuck.clone()].iter_mut().for_each(|row| row.1 = value);
        let (forecasts, end) = (forecasts(&rows), stuck.end);
        assert_near(forecasts[end - 1].mean(), value, 0.05);
        let recovering = score(&forecasts, &rows, end..end + 500);
        assert!(recovering.coverage > 0.9 && recovering.width < 4.0, "{stuck:?}: {recovering:?}");
        assert_good(score(&forecasts, &rows, end + 600..end + 1000), 0.15);
    }
}

#[test]
fn repeated_inputs_teach_the_noise() {
    let (mut rng, mut gp) = (seeded(7), default_gp(2));
    let mut row = |_| {
        let setting = f64::from(rng.random_range(0..3));
        ([setting, 1.0], setting * setting + 0.1 * normal(&mut rng))
    };
    let rows: Vec<Row> = (0..3000).map(&mut row).collect();
    let forecasts: Vec<_> = rows.iter().map(|(x, y)| gp.observe(x, *y).unwrap()).collect();
    assert_good(score(&forecasts, &rows, 500..3000), 0.11);
    assert_near(gp.model().compressed().prior().noise_sd, 0.1, 0.015);
}

#[test]
fn unix_times_work_as_an_input() {
    let mut rng = seeded(8);
    let row = |i: usize| {
        (
            [1.7e9 + 60.0 * i as f64, 0.0],
            (i as f64 / 30.0).sin() + 1e-3 * i as f64 + 0.1 * normal(&mut rng),
        )
    };
    let rows: Vec<Row> = (0..10_000).map(row).collect();
    assert_good(score(&forecasts(&rows), &rows, 500..10_000), 0.125);
}

#[test]
fn readings_alone_are_enough_and_their_cycle_is_found() {
    let (mut rng, mut gp, mut scores) = (seeded(9), default_gp(0), Scores::new(0.95).unwrap());
    let cycle: Vec<f64> = (0..37).map(|_| normal(&mut rng)).collect();
    for i in 0..4000 {
        let y = cycle[i % 37] + 0.1 * normal(&mut rng);
        let forecast = gp.observe(&[0.0; 0], y).unwrap();
        if i >= 1000 {
            scores.push_forecast(&forecast, y).unwrap();
        }
    }
    assert_eq!(gp.period(), Some(37));
    assert_good(scores.summary().unwrap(), 0.16);
}

#[test]
fn a_channel_that_is_mostly_empty_is_bridged_honestly() {
    type Presence = fn(usize) -> bool;
    let patterns: [Presence; 4] = [|i| i < 800, |i| i > 4000, |i| i % 10 == 0, |i| i % 10 != 0];
    for (case, present) in patterns.into_iter().enumerate() {
        let (mut gp, mut scores) = (default_gp(2), [(); 2].map(|()| Scores::new(0.95).unwrap()));
        for (i, (x, y)) in readings(10, 5000).into_iter().enumerate() {
            let forecast =
                gp.observe(&[Some(x[0]), present(i).then_some(1000.0 + x[1])], y).unwrap();
            assert_eq!(forecast.bridged, !present(i));
            if i >= 300 && !(4000..4200).contains(&i) {
                scores[usize::from(forecast.bridged)].push_forecast(&forecast, y).unwrap();
            }
        }
        let [whole, bridged] = scores.map(|scores| scores.summary().unwrap());
        // The missing input accounts for an sd of 0.58.
        assert!(
            bridged.coverage > 0.93 && bridged.interval_score < 3.0,
            "case {case}: {bridged:?}"
        );
        assert!(whole.coverage > 0.92 && whole.rmse < 0.2, "case {case}: {whole:?}");
    }
}

#[test]
fn one_wild_reading_is_flagged_and_does_no_harm() {
    let clean = readings(11, 2400);
    let expected = forecasts(&clean);
    for (at, in_target, size) in [
        (0, true, 1e6),
        (3, false, 1e6),
        (12, true, -1e9),
        (100, true, 1e99),
        (100, false, -999.0),
        (1000, true, 20.0),
        (1000, true, 2.0),
        (1000, false, 1e30),
    ] {
        let mut rows = clean.clone();
        *(if in_target { &mut rows[at].1 } else { &mut rows[at].0[1] }) += size;
        let found = forecasts(&rows);
        assert!(at < 8 || found[at].spike, "row {at} was not flagged");
        for range in [(at + 1).max(50)..at + 300, at + 300..2400] {
            let (found, expected) =
                (score(&found, &rows, range.clone()), score(&expected, &clean, range));
            let unharmed = found.rmse < 1.05 * expected.rmse
                && found.interval_score < 1.08 * expected.interval_score;
            assert!(unharmed, "{size} at row {at}: {found:?} against {expected:?}");
        }
    }
}

#[test]
fn a_burst_of_garbage_is_soon_left_behind() {
    for (len, scatter) in [(2, 1.0), (10, 0.0), (10, 1.0), (100, 0.0)] {
        let (mut rows, mut rng) = (readings(12, 3500), seeded(13));
        rows[1500..1500 + len]
            .iter_mut()
            .for_each(|row| row.1 = -999.0 * (1.0 + scatter * normal(&mut rng)));
        assert_good(score(&forecasts(&rows), &rows, 1800..3500), 0.125);
    }
}

#[test]
fn a_lasting_step_is_followed_within_a_few_rows() {
    for step in [0.6, -2.0, 50.0, 1e7] {
        let mut rows = readings(14, 3000);
        rows[1500..].iter_mut().for_each(|row| row.1 += step);
        let forecasts = forecasts(&rows);
        assert!(score(&forecasts, &rows, 1504..1530).rmse < 0.14, "step {step}");
        assert_good(score(&forecasts, &rows, 1504..3000), 0.11);
    }
}

#[test]
fn steps_that_keep_coming_are_each_followed() {
    let mut rows = readings(15, 6000);
    rows.iter_mut().enumerate().for_each(|(i, row)| row.1 += [0.0, 3.0, 1.0, -2.0][i / 400 % 4]);
    let forecasts = forecasts(&rows);
    for start in (400..6000).step_by(400) {
        let summary = score(&forecasts, &rows, start + 5..start + 40);
        assert!(summary.rmse < 0.3, "row {start}: {summary:?}");
    }
}

#[test]
fn a_switch_that_moves_the_target_is_learnt() {
    let mut rows = readings(16, 6000);
    for (i, (x, y)) in rows.iter_mut().enumerate() {
        let on = f64::from(i / 300 % 2 == 1);
        (*y, x[1]) = (*y - 0.5 * x[1] + 10.0 * on, on);
    }
    assert_good(score(&forecasts(&rows), &rows, 2000..6000), 0.12);
}

#[test]
fn when_targets_stop_intervals_widen_and_still_cover() {
    let (mut rng, mut gp, mut scores) = (seeded(17), default_gp(1), Scores::new(0.95).unwrap());
    let (mut y, mut speed, mut widths) = (0.0, 0.0, [0.0; 50]);
    for i in 0..20_000usize {
        // Smooth and nearly noise-free, so one-step intervals are far too narrow for a gap.
        let x = normal(&mut rng);
        speed = 0.9 * speed - 0.002 * y + 0.01 * normal(&mut rng);
        y += speed;
        let gap = (i % 270).checked_sub(220);
        let forecast = gp.observe(&[x], gap.is_none().then_some(y + 0.05 * x)).unwrap();
        if let Some(gap) = gap {
            scores.push_forecast(&forecast, y + 0.05 * x).unwrap();
            widths[gap] += forecast.bounds.width();
        }
    }
    let coverage = scores.summary().unwrap().coverage;
    assert!(
        (0.93..0.99).contains(&coverage) && widths[49] > 10.0 * widths[0],
        "{coverage}, {widths:?}"
    );
}

#[test]
fn a_gap_in_time_widens_the_next_interval() {
    let (mut rng, mut gp, mut y) = (seeded(18), default_gp(0), 0.0);
    for minute in 0..2000 {
        y += normal(&mut rng);
        gp.observe_at(60.0 * f64::from(minute), &[0.0; 0], y).unwrap();
    }
    let sd_after =
        |minutes: f64| gp.clone().observe_at(60.0 * (1999.0 + minutes), &[0.0; 0], y).unwrap().sd();
    assert_near(sd_after(1.0), 1.0, 0.3);
    assert_near(sd_after(36.0), 6.0, 2.0);
}
