//! The summary of one network's training.

use serde::{Deserialize, Serialize};

/// How one network's training went.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Training {
    /// The passes over its rows that it made.
    pub epochs: f64,
    /// The passes after which it was at its best. Those weights were kept.
    pub best_epoch: f64,
    /// The number of rows that it held out.
    pub held_out: usize,
    /// Their negative log likelihood with the kept weights, in the target's units.
    pub held_out_loss: Option<f64>,
    /// Whether a callback ended it.
    pub cancelled: bool,
}
