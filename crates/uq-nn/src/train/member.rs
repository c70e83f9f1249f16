//! One network in training.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use rand::RngExt;
use uq_core::{Error, Result};
use uq_opt::{Generator, Optimiser, Stop};

use super::plan::{CHECKS, Plan};
use super::problem::Problem;
use super::split::Split;
use super::{Table, Training};
use crate::layers::dropout::derive;
use crate::stack::Stack;
use crate::uncertainty::committee::{Committee, Doubt};
use crate::uncertainty::held_out::HeldOut;

pub(super) struct Member<'a> {
    plan: &'a Plan,
    problem: Problem<'a>,
    held_out: &'a [usize],
    optimiser: Optimiser<f32>,
    key: u32,
    /// The loss of the first batch.
    first_loss: Option<f64>,
    /// The checks in a row at which the loss was far above that, and how near it has come.
    leaps: u8,
    least_excess: f64,
    best: Vec<f32>,
    record: Training,
    least_loss: f64,
    /// The checks in a row at which it was clearly worse than at its best.
    strikes: u64,
    is_done: bool,
}

impl<'a> Member<'a> {
    pub(super) fn new(
        stack: &'a Stack,
        table: &'a Table,
        split: &'a Split,
        plan: &'a Plan,
        random: &mut Generator,
    ) -> Result<Self> {
        let start = stack.start(random);
        Ok(Self {
            plan,
            problem: Problem {
                stack,
                table,
                rows: &split.seen,
                key: 0.into(),
                desks: Default::default(),
            },
            held_out: &split.held_out,
            optimiser: plan.optimiser.clone().seed(random.random()).build(&start)?,
            key: random.random(),
            first_loss: None,
            leaps: 0,
            least_excess: f64::INFINITY,
            best: start,
            record: Training {
                epochs: 0.0,
                best_epoch: 0.0,
                held_out: split.held_out.len(),
                held_out_loss: None,
                cancelled: false,
            },
            least_loss: f64::INFINITY,
            strikes: 0,
            is_done: false,
        })
    }

    pub(super) fn is_done(&self) -> bool {
        self.is_done
    }

    /// Trains until so many rounds are over.
    pub(super) fn train(&mut self, rounds: u64) -> Result<()> {
        if self.is_done {
            return Ok(());
        }
        if self.first_loss.is_none() {
            self.advance(1)?;
            self.first_loss = self.optimiser.loss();
        }
        let stop = self.advance(self.plan.samples_after(rounds))?;
        self.is_done = stop != Stop::Cancelled || rounds == self.plan.rounds;
        if self.is_done || rounds.is_multiple_of(self.plan.rounds / CHECKS) {
            self.check()?;
            self.watch()?;
        }
        Ok(())
    }

    /// A sound run's loss may leap for a moment, when its sd has become small. One that stays far
    /// above where it began, or never comes near it again, has diverged.
    fn watch(&mut self) -> Result<()> {
        let first = self.first_loss.unwrap_or(0.0);
        let excess = (self.optimiser.loss().unwrap_or(0.0) - first) / first.abs().max(1.0);
        self.leaps = if excess > 3.0 { self.leaps + 1 } else { 0 };
        self.least_excess = self.least_excess.min(excess);
        if self.leaps >= 4 || self.is_done && self.least_excess > 1.0 {
            return Err(Error::Diverged { step: self.optimiser.steps() });
        }
        Ok(())
    }

    fn advance(&mut self, samples: u64) -> Result<Stop> {
        let outcome = self.optimiser.minimise_with_progress(&self.problem, |progress| {
            self.problem.key.store(derive(self.key, progress.done as u32), Ordering::Relaxed);
            if progress.done as u64 >= samples {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        // The rows are finite, so a loss that is not has the weights to blame.
        outcome.map_err(|error| match error {
            Error::Value { .. } => Error::Diverged { step: self.optimiser.steps() },
            error => error,
        })
    }

    /// Keeps the weights if they are the best so far, and stops if they have long been worse.
    fn check(&mut self) -> Result<()> {
        let (weights, Problem { stack, table, rows, .. }) =
            (self.optimiser.solution(), &self.problem);
        self.record.epochs = self.optimiser.samples() as f64 / rows.len() as f64;
        if !self.held_out.is_empty() {
            let alone = Committee {
                stack,
                head: table.head,
                members: vec![&weights],
                doubt: &Doubt::Members,
            };
            let beliefs = alone.predict_rows(table, self.held_out)?;
            let loss = HeldOut { head: table.head, target: table.scale, rows: &beliefs }.loss()?;
            tracing::trace!(
                epoch = self.record.epochs,
                training = self.optimiser.loss(),
                loss,
                "checked"
            );
            let least = self.least_loss;
            let noise = (self.held_out.len() as f64).sqrt().recip();
            self.strikes = if loss > least + noise { self.strikes + 1 } else { 0 };
            self.is_done |= self.strikes >= 15;
            // Later weights have had smaller steps, and so win a near tie.
            if loss > least + 0.15 * noise {
                return Ok(());
            }
            (self.record.held_out_loss, self.least_loss) = (Some(loss), loss.min(least));
        }
        (self.best, self.record.best_epoch) = (weights, self.record.epochs);
        Ok(())
    }

    pub(super) fn cancel(&mut self) -> Result<()> {
        if !self.is_done {
            (self.is_done, self.record.cancelled) = (true, true);
            self.check()?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> (Vec<f32>, Training) {
        tracing::debug!(training = ?self.record, "trained a network");
        (self.best, self.record)
    }
}
