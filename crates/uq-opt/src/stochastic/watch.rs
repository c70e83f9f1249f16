use serde::{Deserialize, Serialize};

use crate::real::Real;

/// A loss this many times another has run away from it.
pub(super) const RUNAWAY: f64 = 1e3;

/// Looks out for divergence, and keeps points to go back to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Watch<T> {
    pub(super) start: Vec<T>,
    /// The point at which the recent loss was last near its least.
    pub(super) best: Vec<T>,
    /// The last point, if the step is estimated. Only then can a run go back one step and try again.
    pub(super) last: Option<Vec<T>>,
    /// The sizes of the first loss that was not zero, or of a later outlier's, and of the last.
    first_loss: f64,
    last_loss: f64,
    recent: Option<f64>,
    least: f64,
    /// How many pushed gradients in a row were huge.
    pub(super) strikes: u8,
}

impl<T: Real> Watch<T> {
    pub(super) fn new(start: &[T], retries: bool) -> Self {
        Self {
            start: start.to_vec(),
            best: start.to_vec(),
            last: retries.then(|| start.to_vec()),
            first_loss: 0.0,
            last_loss: 0.0,
            recent: None,
            least: f64::INFINITY,
            strikes: 0,
        }
    }

    pub(super) fn lengths(&self) -> impl Iterator<Item = usize> {
        [&self.start, &self.best].into_iter().chain(&self.last).map(Vec::len)
    }

    /// The mean loss of the last dozen or so batches.
    pub(super) fn recent(&self) -> Option<f64> {
        self.recent
    }

    /// Whether `loss` has leapt in one step.
    pub(super) fn has_leapt(&self, loss: f64) -> bool {
        loss.is_nan()
            || self.last.is_some() && self.last_loss > 0.0 && loss > RUNAWAY * self.last_loss
    }

    pub(super) fn suspects(&self, loss: f64) -> bool {
        self.has_leapt(loss) || self.has_run_away(loss)
    }

    /// Whether it is far above the first. A given step gets more leeway, since
    /// going back ends its run.
    fn has_run_away(&self, loss: f64) -> bool {
        let most =
            if self.last.is_some() { self.first_loss } else { RUNAWAY * (1.0 + self.first_loss) };
        self.first_loss > 0.0 && loss > RUNAWAY * most
    }

    pub(super) fn record(&mut self, point: &[T], loss: f64) {
        // A suspect loss that gets this far is the samples' own, and so are the points that it
        // leads to.
        if self.first_loss == 0.0 || self.has_run_away(loss) {
            self.first_loss = loss.abs();
        }
        let recent = self.recent.map_or(loss, |recent| recent + (loss - recent) / 8.0);
        // The record fades, so that the best point keeps up with a drifting stream.
        self.least += 1e-3 * (recent - self.least).clamp(0.0, self.least.abs().min(f64::MAX));
        if loss.max(recent) <= self.least {
            self.best.copy_from_slice(point);
        }
        self.last.iter_mut().for_each(|last| last.copy_from_slice(point));
        (self.recent, self.least, self.last_loss) =
            (Some(recent), self.least.min(recent), loss.abs());
    }
}
