//! Watches a bearing whose thermometer drifts, raises alarms, and survives a restart:
//! `cargo run --release -p uq-gp --example drifting_sensor`.

use uq_gp::{Prediction, Result, StreamingGp};

/// The minutes at which the bearing runs 3 °C hot. No fixed limit could catch that: the load alone
/// moves it by 20 °C, and the drift by 8 °C.
const FAULTS: [u32; 2] = [1500, 3200];

struct Reading {
    minute: u32,
    load: f64,
    celsius: f64,
}

/// The next of a seeded sequence of numbers between 0 and 1, for making up data.
fn uniform(seed: &mut u64) -> f64 {
    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    ((*seed >> 12) as f64 + 0.5) / 2f64.powi(52)
}

fn readings() -> Result<Vec<Reading>> {
    let mut seed = 1;
    let reading = |minute| {
        let (load, drift) = (uniform(&mut seed), 0.002 * f64::from(minute));
        let fault = if FAULTS.contains(&minute) { 3.0 } else { 0.0 };
        let thermometer = Prediction::normal(40.0 + 20.0 * load * load + drift + fault, 0.3)?;
        Ok(Reading { minute, load, celsius: thermometer.quantile(uniform(&mut seed))? })
    };
    (0..4000).map(reading).collect()
}

/// Learns each reading, and returns the minutes of those that were out of their interval.
fn watch(gp: &mut StreamingGp, readings: &[Reading]) -> Result<Vec<u32>> {
    let mut alarms = Vec::new();
    for &Reading { minute, load, celsius } in readings {
        let expected = gp.observe(&[load], celsius)?.bounds;
        if !expected.contains(celsius) {
            println!("minute {minute}: {celsius:.1} °C at load {load:.2}, expected {expected:.1}");
            alarms.push(minute);
        }
    }
    Ok(alarms)
}

/// Watches all the readings, with a restart after the first `before`.
fn watch_with_restart(before: usize) -> Result<Vec<u32>> {
    let (readings, state) = (readings()?, std::env::temp_dir().join("bearing.uq"));

    // This allows one false alarm in a thousand readings, and takes as many to give its first bounds.
    let mut gp = StreamingGp::builder().level(0.999).build(1)?;
    let mut alarms = watch(&mut gp, &readings[..before])?;
    gp.save(&state)?;

    let mut gp = StreamingGp::load(&state)?;
    let seen = gp.rows() as usize;
    println!("restarted after {seen} readings");
    alarms.extend(watch(&mut gp, &readings[seen..])?);
    Ok(alarms)
}

fn main() -> Result<()> {
    let alarms = watch_with_restart(3000)?;
    println!("{} alarms; the faults were at minutes {FAULTS:?}", alarms.len());
    Ok(())
}

#[test]
fn faults_raise_alarms_drift_does_not_and_a_restart_changes_nothing() {
    let alarms = watch_with_restart(3000).unwrap();
    assert!(FAULTS.iter().all(|fault| alarms.contains(fault)) && alarms.len() < 12, "{alarms:?}");
    assert_eq!(alarms, watch_with_restart(0).unwrap());
}
