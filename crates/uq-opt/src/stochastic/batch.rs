//! A batch's mean gradient and its noise.
//!
//! The samples fall into at most eight groups, and only each group's mean is kept. The scatter of
//! those means estimates the variance of one sample's gradient without bias, in O(p) memory. For a
//! batch of up to eight it is the sample variance itself.

use serde::{Deserialize, Serialize};
use uq_core::check;
use uq_core::simd::sum_runs;

use crate::Objective;
use crate::real::{Real, blend, dot, norm, zeros};

pub(super) const GROUPS: usize = 8;

/// The mean loss and gradient of some samples, as the objective gave them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Group<T> {
    #[serde(deserialize_with = "uq_core::file::count")]
    pub(super) samples: usize,
    pub(super) loss_or_nan: f64,
    pub(super) gradient_or_nan: Vec<T>,
}

impl<T> Group<T> {
    /// A scratch group, which is not saved. Its gradient is sized when it is written.
    pub(super) fn empty() -> Self {
        Self { samples: 0, loss_or_nan: 0.0, gradient_or_nan: Vec::new() }
    }
}

impl<T: Real> Group<T> {
    pub(super) fn new(len: usize) -> Self {
        Self { samples: 0, loss_or_nan: 0.0, gradient_or_nan: zeros(len) }
    }

    pub(super) fn evaluate(&mut self, objective: &dyn Objective<T>, at: &[T], samples: &[usize]) {
        self.gradient_or_nan.clear();
        self.gradient_or_nan.resize(at.len(), T::zero());
        self.samples = samples.len();
        self.loss_or_nan = objective.evaluate(at, samples, &mut self.gradient_or_nan);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.samples += other.samples;
        let share = other.samples as f64 / self.samples as f64;
        self.loss_or_nan = if share < 1.0 {
            self.loss_or_nan + share * (other.loss_or_nan - self.loss_or_nan)
        } else {
            other.loss_or_nan
        };
        blend(&mut self.gradient_or_nan, share, &other.gradient_or_nan);
    }

    /// The loss, or NaN if it or the gradient is unusable.
    pub(super) fn usable_loss(&self) -> f64 {
        let usable = self.loss_or_nan.is_finite() && check::is_usable(norm(&self.gradient_or_nan));
        if usable { self.loss_or_nan } else { f64::NAN }
    }
}

/// A point other than the batch's own, and a group of samples there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Site<T> {
    pub(super) point: Vec<T>,
    pub(super) group: Group<T>,
}

impl<T> Site<T> {
    /// A scratch site, which is not saved. Its vectors are sized when they are written.
    pub(super) fn empty() -> Self {
        Self { point: Vec::new(), group: Group::empty() }
    }
}

impl<T: Real> Site<T> {
    pub(super) fn new(len: usize) -> Self {
        Self { point: zeros(len), group: Group::new(len) }
    }

    pub(super) fn lengths(&self) -> [usize; 2] {
        [self.point.len(), self.group.gradient_or_nan.len()]
    }
}

/// The variances of one sample's gradient.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scatter {
    /// Summed over all directions.
    pub(super) total: f64,
    /// In the direction that was asked for.
    pub(super) along: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Batch<T> {
    pub(super) groups: Vec<Group<T>>,
    /// All of them, once the batch is closed.
    #[serde(skip, default = "Group::empty")]
    pub(super) whole: Group<T>,
    /// The length of its gradient.
    #[serde(skip)]
    pub(super) length: f64,
}

impl<T: Real> Batch<T> {
    pub(super) fn new(len: usize, groups: usize) -> Self {
        Self { groups: vec![Group::new(len); groups], whole: Group::new(len), length: 0.0 }
    }

    pub(super) fn samples(&self) -> usize {
        self.groups.iter().map(|group| group.samples).sum()
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = &Group<T>> {
        self.groups.iter().filter(|group| group.samples > 0)
    }

    pub(super) fn close(&mut self) {
        self.whole.samples = 0;
        self.whole.gradient_or_nan.resize(self.groups[0].gradient_or_nan.len(), T::zero());
        let filled = self.groups.iter().filter(|group| group.samples > 0);
        filled.for_each(|group| self.whole.merge(group));
        self.length = norm(&self.whole.gradient_or_nan);
    }

    pub(super) fn clear(&mut self) {
        self.groups.iter_mut().for_each(|group| group.samples = 0);
    }

    /// `None` for a single group.
    pub(super) fn scatter(&self, direction: &[T]) -> Option<Scatter> {
        let degrees = self.filled().count().checked_sub(1).filter(|&degrees| degrees > 0)? as f64;
        let mean = &self.whole.gradient_or_nan;
        let (length, centre) = (norm(direction), dot(mean, direction));
        let mut scatter = Scatter { total: 0.0, along: 0.0 };
        for group in self.filled() {
            let [square] = sum_runs(
                &group.gradient_or_nan,
                mean,
                #[inline(always)]
                |own, mean| [(own - mean) * (own - mean)],
            );
            let along = (dot(&group.gradient_or_nan, direction) - centre) / length;
            scatter.total += group.samples as f64 * square / degrees;
            scatter.along += group.samples as f64 * along * along / degrees;
        }
        // With no direction, this makes `along` the total.
        scatter.along = scatter.along.min(scatter.total);
        Some(scatter)
    }
}
