//! Alone in its program, since it counts every allocation.

use std::alloc::System;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use uq_opt::{Averaging, Optimiser, Rule};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() -> uq_opt::Result<()> {
    let (start, mut gradient) = ([1f32; 100], [0f32; 100]);
    let unified = Rule::Unified { momentum: 0.9, shift: 0.5 };
    for rule in [Rule::Sgd, Rule::NESTEROV, unified, Rule::AcSa, Rule::adamw(0.01)] {
        let settings = Optimiser::plain(rule, 0.01).averaging(Averaging::Late).l1(&[0.01; 100]);
        let mut pushed = settings.bounded(&[0.0; 100], &start).build(&start)?;
        let mut default = Optimiser::builder().build(&start)?;
        let region = Region::new(ALLOCATOR);
        for _ in 0..500 {
            gradient.copy_from_slice(pushed.point());
            pushed.push(&gradient)?;
            default.observe(|w, gradient| {
                gradient.copy_from_slice(w);
                w.iter().map(|&w| f64::from(0.5 * w * w)).sum()
            })?;
        }
        assert_eq!(region.change().bytes_allocated, 0, "{rule:?}");
    }
    Ok(())
}
