//! Tells travelling from wandering, so that momentum is kept only while it gains something.
//!
//! Noise makes the points wander around the minimum, the more so with momentum. Averaging cancels
//! that for a quadratic loss, but leaves a bias for any other. With Δ the point's offset from its
//! recent mean, μ = g'Δ/‖Δ‖², averaged, is the curvature that pulls the points back. The flattest
//! directions weigh most in it, and it is about zero or less while the points are still travelling.
//! A step η with momentum β undoes μη/(1 − β) of the offset, and a tenth is enough.

use serde::{Deserialize, Serialize};

use crate::real::{Real, blend, dot, update, zeros};

/// The share of the offset that a step needs to undo, once a run is under way.
const ENOUGH: f64 = 0.1;

/// Below this warp, the loss is quadratic enough that wandering does ever less harm.
pub(super) const HARMLESS: f64 = 3e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Wander {
    centre: Vec<f64>,
    offset: Vec<f64>,
    /// The running means of g'Δ and ‖Δ‖².
    pull: f64,
    spread: f64,
    steps: f64,
}

impl Wander {
    pub(super) fn new(len: usize) -> Self {
        Self { centre: zeros(len), offset: zeros(len), pull: 0.0, spread: 0.0, steps: 0.0 }
    }

    pub(super) fn lengths(&self) -> [usize; 2] {
        [self.centre.len(), self.offset.len()]
    }

    /// Whether the points are downhill of their recent mean.
    pub(super) fn is_travelling(&self) -> bool {
        self.pull < 0.0
    }

    /// The most that η/(1 − β) should be, for a loss that is `warp` from a quadratic.
    pub(super) fn longest_step(&self, warp: f64) -> f64 {
        let enough = (6.0 / self.steps).clamp(ENOUGH, 0.5) * (HARMLESS / warp).powi(2).max(1.0);
        if self.pull > 0.0 { enough * self.spread / self.pull } else { f64::INFINITY }
    }

    pub(super) fn push<T: Real>(&mut self, point: &[T], gradient: &[T]) {
        blend(&mut self.centre, 4.0 / (4.0 + self.steps), point);
        blend(&mut self.offset, 1.0, point);
        update(&mut self.offset, &self.centre, |point, centre| point - centre);
        let share = 16.0 / (16.0 + self.steps);
        self.spread += share * (dot(&self.offset, &self.offset) - self.spread);
        update(&mut self.offset, gradient, |offset, gradient| offset * gradient.into());
        self.pull += share * (self.offset.iter().sum::<f64>() - self.pull);
        self.steps += 1.0;
    }
}
