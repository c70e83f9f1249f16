//! Times a feature and compares the time with its roofline bound.

use anyhow::Result;
use rayon::ThreadPool;

use super::machine::{Cost, Machine};
use crate::bench::Args;
use crate::bench::timing::Times;

/// A closure to time, and the operation count of one call.
pub(super) struct Job(Box<dyn FnMut() -> Result<()> + Send>, Cost);

impl Job {
    pub(super) fn new<T, E: Into<anyhow::Error>>(
        cost: Cost,
        mut work: impl FnMut() -> Result<T, E> + Send + 'static,
    ) -> Result<Self> {
        Ok(Self(
            Box::new(move || {
                work().map(|result| drop(std::hint::black_box(result))).map_err(Into::into)
            }),
            cost,
        ))
    }
}

pub(super) struct Finding {
    pub(super) name: String,
    /// The largest ratio of the time to its roofline bound, on one thread.
    pub(super) distance: f64,
    pub(super) details: Vec<(&'static str, f64)>,
}

pub(super) struct Bench<'a> {
    pub(super) args: &'a Args,
    pub(super) machine: Machine,
    pub(super) pools: [ThreadPool; 2],
    pub(super) findings: Vec<Finding>,
}

impl Bench<'_> {
    /// Times work that has one size.
    pub(super) fn once(
        &mut self,
        name: impl Into<String>,
        make: impl Fn() -> Result<Job> + Sync,
    ) -> Result<()> {
        self.measure(name.into(), &[0], |_| make())
    }

    /// Times work at a `size` and at ten times that, the latter on two threads as well.
    pub(super) fn sized(
        &mut self,
        name: impl Into<String>,
        size: usize,
        make: impl Fn(usize) -> Result<Job> + Sync,
    ) -> Result<()> {
        self.measure(name.into(), &[size, 10 * size][..if self.args.quick { 1 } else { 2 }], make)
    }

    fn measure(
        &mut self,
        name: String,
        sizes: &[usize],
        make: impl Fn(usize) -> Result<Job> + Sync,
    ) -> Result<()> {
        if self.args.skips(&name) {
            return Ok(());
        }
        let (seconds, mut details) = (if self.args.quick { 0.01 } else { 0.1 }, Vec::new());
        let (mut distance, mut first) = (0f64, None);
        for &size in sizes {
            let Job(mut work, cost) = make(size)?;
            let mut time = |pool: &ThreadPool| pool.install(|| Times::of(seconds, &mut work));
            let (times, floor) = (time(&self.pools[0])?, self.machine.floor(cost));
            distance = distance.max(times.median() / floor);
            let Some((small, small_floor)) = first.replace((times.median(), floor)) else {
                details.extend([
                    ("µs", 1e6 * times.median()),
                    ("spread", times.spread().unwrap_or(0.0)),
                ]);
                details.push(("share", floor / times.median()));
                continue;
            };
            details.extend([
                ("growth", times.median() / small),
                ("explained growth", floor / small_floor),
            ]);
            details
                .push(("gain from two threads", times.median() / time(&self.pools[1])?.median()));
        }
        self.findings.push(Finding { name, distance, details });
        Ok(())
    }
}
