//! The time that each rule takes over a pushed gradient, checks included.

use std::time::Instant;

use anyhow::Result;
use uq_opt::{Optimiser, Real, Rule};

use crate::bench::Report;
use crate::bench::report::Target;

pub(super) fn run(report: &mut Report) -> Result<()> {
    let rules = [
        ("SGD", Rule::Sgd),
        ("NAGD", Rule::NESTEROV),
        ("unified momentum", Rule::Unified { momentum: 0.9, shift: 0.0 }),
        ("AC-SA", Rule::AcSa),
        ("AdamW", Rule::adamw(0.01)),
    ];
    for (name, rule) in rules {
        for len in [50, 70_000] {
            for (kind, time) in [("f32", time::<f32>(rule, len)?), ("f64", time::<f64>(rule, len)?)]
            {
                report.add(format!("{name}, {len} {kind}: µs a step"), 1e6 * time, Target::None);
            }
        }
    }
    Ok(())
}

fn time<T: Real>(rule: Rule, len: usize) -> Result<f64> {
    let gradient: Vec<T> = (0..len).map(|i| T::of((i as f64).sin())).collect();
    let mut optimiser = Optimiser::plain(rule, 1e-9).build(&gradient)?;
    let steps = 5_000_000 / (len + 500);
    let mut least = f64::INFINITY;
    for _ in 0..7 {
        let start = Instant::now();
        (0..steps).try_for_each(|_| optimiser.push(&gradient))?;
        least = least.min(start.elapsed().as_secs_f64() / steps as f64);
    }
    Ok(least)
}
