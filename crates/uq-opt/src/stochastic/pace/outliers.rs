//! Rare samples with far more curvature than the rest, such as the rows of a rare category or event.
//!
//! The probes see only an eighth of the samples, but such a one gives itself away by its gradient.
//! Its group is then evaluated a step further on, to see how much of that gradient the step would
//! use up.

use serde::{Deserialize, Serialize};

use crate::real::{Real, dot, epsilon, update};
use crate::stochastic::batch::{Group, Site};

/// A mean square of this many times the usual one is an outlier's.
const OUTLYING: f64 = 8.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Outliers {
    /// A batch's size over this is the longest step that the stiffest recent outlier can bear.
    pub(super) stiffest: f64,
    /// From 0 to 1: how far the gradients have lately risen, as they do when the points' own noise
    /// feeds them.
    pub(super) unrest: f64,
    /// The usual mean square of a sample's gradient, and the least that it has been.
    usual: f64,
    least: f64,
}

impl Outliers {
    pub(super) fn includes<T: Real>(&self, group: &Group<T>) -> bool {
        group.samples as f64 * dot(&group.gradient_or_nan, &group.gradient_or_nan)
            > OUTLYING * self.usual
    }

    /// Takes a batch's mean `square`, with `age` batches before it.
    pub(super) fn push(&mut self, square: f64, age: f64) {
        let capped = if self.usual > 0.0 { square.min(OUTLYING * self.usual) } else { square };
        self.usual += 16.0 / (16.0 + age) * (capped - self.usual);
        if age < 16.0 || self.usual < self.least {
            self.least = self.usual;
        }
        let fading = (4.0 + age).recip();
        self.unrest =
            (self.unrest - 0.12 * fading).max(0.0).max(self.usual / self.least - 3.0).min(1.0);
        self.stiffest *= 1.0 - 0.5 * fading;
    }
}

/// The reciprocal of the step, for each sample, that uses up half of `group`'s gradient or moves
/// the point by `reach`. `step` is the one in use, and `trial` starts at the batch's point, and
/// `evaluate` takes the same samples there once it has moved.
pub(super) fn stiffness<T: Real>(
    group: &Group<T>,
    [step, reach]: [f64; 2],
    trial: &mut Site<T>,
    evaluate: impl FnOnce(&mut Site<T>),
) -> f64 {
    let (size, square) =
        (group.samples as f64, dot(&group.gradient_or_nan, &group.gradient_or_nan));
    let within_reach = reach / (size * square.sqrt());
    let tried = (2.0 * step).min(within_reach);
    update(&mut trial.point, &group.gradient_or_nan, |w, g| w - T::of(size * tried) * g);
    evaluate(trial);
    let left = dot(&trial.group.gradient_or_nan, &group.gradient_or_nan) / square;
    let used = if (trial.group.loss_or_nan + left).is_finite() {
        1.0 - left - 8.0 * epsilon::<T>()
    } else {
        2.0
    };
    (2.0 * used / tried).max(within_reach.recip()).min(1e200)
}
