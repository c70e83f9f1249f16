//! How far one step may go. It starts short, and grows with the moves while the loss looks quadratic.

use serde::{Deserialize, Serialize};

/// The warp that a move may span. For e^w, that is a move of 0.6.
const WARP: f64 = 0.15;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reach {
    /// The longest move for the gradient, and for the momentum.
    pub(super) farthest: f64,
    /// How far away the probe is: about a move, so that it sees the kinks that a move would cross.
    pub(super) width: f64,
    /// How far the last probe suggests that the loss is quadratic.
    straight: f64,
    moved: f64,
}

impl Reach {
    pub(super) fn new(scale: f64) -> Self {
        Self { farthest: 1e-3 * scale, width: 1e-6 * scale, straight: f64::INFINITY, moved: 0.0 }
    }

    /// Takes the `warp` that a probe found; `None` if it found nothing.
    pub(super) fn measure(&mut self, warp: Option<f64>) {
        match warp {
            Some(warp) => self.straight = WARP * self.width / warp,
            None => self.width *= 0.25,
        }
    }

    /// The longest move that is not known to be risky.
    pub(super) fn safe(&self) -> f64 {
        self.farthest.max(self.straight)
    }

    pub(super) fn most_momentum(&self) -> f64 {
        self.farthest / self.moved
    }

    pub(super) fn follow(&mut self, moved: f64) {
        self.farthest = self.farthest.max((1.5 * moved).min(self.straight));
        self.width += 0.25 * (moved - self.width);
        self.moved = moved;
    }

    pub(super) fn stretch_towards(&mut self, wanted: f64) {
        self.farthest = self.farthest.max(wanted.min(16.0 * self.farthest));
    }

    /// For when a move has met far more curvature.
    pub(super) fn shorten(&mut self) {
        self.farthest = self.moved.clamp(0.25 * self.farthest, self.farthest);
    }

    /// For when a move has gone past the bottom.
    pub(super) fn halve(&mut self) {
        self.farthest = (0.5 * self.moved).clamp(0.25 * self.farthest, self.farthest);
    }

    /// For when a move has had to be undone.
    pub(super) fn retreat(&mut self, moved: f64) {
        self.farthest = 0.125 * if moved > 0.0 { self.farthest.min(moved) } else { self.farthest };
        self.width = self.width.min(self.farthest);
    }
}
