//! The defaults of training, which follow from the sizes of the table and the network.

use uq_core::Result;
use uq_opt::{Optimiser, OptimiserBuilder, Rule, Schedule};

use crate::NetworkBuilder;
use crate::stack::Stack;

/// How often a network is tried on its held-out rows.
pub(super) const CHECKS: u64 = 40;

pub(super) struct Plan {
    pub(super) optimiser: OptimiserBuilder<f32>,
    /// The most rows that a network learns from, counting each time.
    pub(super) samples: u64,
    /// A multiple of the checks, high enough that a round takes well under a second.
    pub(super) rounds: u64,
}

impl Plan {
    pub(super) fn new(settings: &NetworkBuilder, stack: &Stack, rows: usize) -> Result<Self> {
        let (count, work, networks) =
            (rows as f64, stack.work() as f64, settings.chosen_method().networks());
        let usual =
            ((3600.0 * count.powf(0.75)).min(1e7) * (1.5e5 / work).min(1.0)).max(20.0 * count);
        let samples =
            settings.epochs.map_or(usual, |epochs| epochs as f64 * count).min(1e15) as u64;
        let usual = ((samples as f64).sqrt() * 0.05) as usize;
        let batch = settings.batch.unwrap_or(usual.next_power_of_two().clamp(32, 256)).min(rows);
        let step = settings.step.unwrap_or(0.005);
        let mut optimiser = settings.optimiser.clone().unwrap_or_else(|| {
            let decay = settings.weight_decay.unwrap_or(0.03);
            let rule = Rule::AdamW {
                momentum: 0.9,
                square_momentum: 0.99,
                epsilon: 1e-8,
                weight_decay: decay,
            };
            let steps = samples / batch.max(1) as u64;
            Optimiser::plain(rule, step).batch(batch).schedule(Schedule::OneCycle { steps })
        });
        optimiser = if settings.batch.is_some() { optimiser.batch(batch) } else { optimiser };
        optimiser = if settings.step.is_some() { optimiser.step(step) } else { optimiser };

        // A part of a batch must be worth a thread, and worth adding its gradient to the others'.
        // Members keep the threads busy as it is.
        let batch = optimiser.build(&[0.0; 1][..]).map_or(batch, |trial| trial.batch_size());
        let (work_in_all, least) = (batch as f64 * work, if networks > 1 { 20.0 } else { 1.0 });
        let doublings = [1200.0, 20_000.0, 100_000.0]
            .map(|ratio| work_in_all >= (least * ratio * stack.parameters() as f64).max(8e6));
        let groups = 1 << doublings.iter().filter(|&&is_worth| is_worth).count();
        let between_checks =
            (samples as f64 * work * networks as f64 / (CHECKS as f64 * 4e10)).ceil();
        Ok(Self {
            optimiser: optimiser.groups(groups).max_samples(u64::MAX).max_steps(u64::MAX),
            samples,
            rounds: CHECKS * between_checks.min(1e9) as u64,
        })
    }

    /// The samples that are used by the end of so many rounds. The rounds grow, since a network
    /// may be at its best early.
    pub(super) fn samples_after(&self, rounds: u64) -> u64 {
        ((rounds as f64 / self.rounds as f64).powf(1.5) * self.samples as f64) as u64
    }
}
