//! Alone in its program, since it counts every allocation.

use std::alloc::System;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use uq_nn::{Layer, Network, Optimiser, Rows};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Thousands of further steps must take next to no further allocations.
fn main() -> uq_nn::Result<()> {
    let x: Vec<f64> = (0..200 * 24).map(|i| f64::from(i * i).sin()).collect();
    let y: Vec<f64> = x.chunks(24).map(|row| row[0] * row[1]).collect();
    let layers =
        Layer::parse_all("conv(4, 3, 1, 1), gelu, maxpool(2), dropout(0.1), dense(9), relu", None)?;
    let usual = Network::builder().shape("2x12".parse()?).layers(layers).held_out(0.0).ensemble(1);
    for settings in [usual.clone().batch(10), usual.optimiser(Optimiser::builder())] {
        let allocations = |epochs: usize| {
            let region = Region::new(ALLOCATOR);
            settings
                .clone()
                .epochs(epochs)
                .fit(Rows::new(&x, 24)?, &y)
                .map(|_| region.change().allocations)
        };
        let (_, short, long) = (allocations(50)?, allocations(50)?, allocations(1000)?);
        assert!(long < short + 100, "{short} allocations in 50 epochs, and {long} in 1,000");
    }
    Ok(())
}
