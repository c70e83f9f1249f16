//! One row through a streaming GP whose dictionary is full.

use criterion::Criterion;
use uq_gp::{Result, StreamingGp};

/// Inputs that fill a cube evenly, and a wavy target.
fn row(index: u32, inputs: u32) -> (Vec<f64>, f64) {
    let spread = |k: u32| (f64::from(index) * (f64::from(k) + 1.5).ln()).fract();
    let x: Vec<f64> = (0..inputs).map(spread).collect();
    let y = x.iter().map(|x| (6.0 * x).sin()).sum::<f64>() + 0.3 * spread(inputs);
    (x, y)
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    for (budget, inputs) in [(16, 1), (128, 8), (128, 50), (256, 8), (1000, 8)] {
        let mut gp = StreamingGp::builder().budget(budget).build(inputs as usize)?;
        let mut rows = (0..).map(|index| row(index, inputs));
        rows.by_ref().take(3000).try_for_each(|(x, y)| gp.observe(&x, y).map(drop))?;
        let (name, (x, _)) = (format!("{budget} points, {inputs} inputs"), row(0, inputs));
        criterion.bench_function(&format!("forecast/{name}"), |bencher| {
            bencher.iter(|| gp.forecast(&x))
        });
        criterion.bench_function(&format!("observe/{name}"), |bencher| {
            bencher.iter(|| rows.next().map(|(x, y)| gp.observe(&x, y)));
        });
    }
    criterion.final_summary();
    Ok(())
}
