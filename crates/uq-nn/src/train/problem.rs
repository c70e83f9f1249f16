//! A network's loss, as an optimiser sees it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use uq_opt::Objective;

use super::Table;
use crate::layers::dropout::derive;
use crate::pass::Pass;
use crate::stack::Stack;

/// A pass, and room for one row's outputs.
type Desk<'a> = (Pass<'a>, Vec<f64>);

pub(super) struct Problem<'a> {
    pub(super) stack: &'a Stack,
    pub(super) table: &'a Table,
    pub(super) rows: &'a [usize],
    /// What this step's dropout masks are made from. It holds still within a step, since an
    /// optimiser may evaluate the same rows again.
    pub(super) key: AtomicU32,
    /// Those that no thread is using.
    pub(super) desks: Mutex<Vec<Desk<'a>>>,
}

impl<'a> Problem<'a> {
    fn desks(&self) -> MutexGuard<'_, Vec<Desk<'a>>> {
        self.desks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Objective<f32> for Problem<'_> {
    fn rows(&self) -> Option<usize> {
        Some(self.rows.len())
    }

    fn evaluate(&self, parameters: &[f32], samples: &[usize], gradient: &mut [f32]) -> f64 {
        let free = self.desks().pop();
        let (mut pass, mut spare) = free
            .unwrap_or_else(|| (Pass::for_training(self.stack), vec![0.0; self.stack.outputs()]));
        let (key, share) = (self.key.load(Ordering::Relaxed), (samples.len() as f64).recip());
        let mut total = 0.0;
        for tile in samples.chunks(pass.capacity) {
            for (into, &sample) in pass.inputs(tile.len()).zip(tile) {
                self.table.fill(self.rows[sample], into);
            }
            pass.keys.extend(tile.iter().map(|&sample| derive(key, sample as u32)));
            pass.forward(parameters, 0);
            total += pass.backward(parameters, gradient, |row, outputs, slopes| {
                let target = self.table.target(self.rows[tile[row]]);
                let loss = self.table.head.loss(outputs, target, slopes, &mut spare);
                slopes.iter_mut().for_each(|slope| *slope *= share as f32);
                loss
            });
        }
        self.desks().push((pass, spare));
        share * total
    }
}
