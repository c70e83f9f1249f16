//! The longest step that the objective's curvature allows.
//!
//! One group of each batch is evaluated again at a nearby probe point. For a shift u, the change d
//! of its gradient is Hu, with H the group's Hessian. The next shift follows the running mean of d,
//! which is a power iteration. Then ‖d‖²/u'd, averaged, is about λ + R/m: the largest curvature,
//! plus a single sample's (the Hessian's trace, for Gaussian inputs) over the group's size. The
//! step is its reciprocal, so a small batch takes small steps and a large one takes 1/λ.
//!
//! A second probe, half as far, shows how far the loss is from a quadratic.

use serde::{Deserialize, Serialize};

use crate::real::{Real, blend, dot, epsilon, norm, update};
use crate::stochastic::batch::{GROUPS, Group, Site};
use crate::stochastic::region::Region;

/// What a probe found, for a shift u of unit length.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Bend {
    /// |u'd|.
    along: f64,
    /// ‖d‖².
    square: f64,
    /// ‖d‖, and the length of what a quadratic loss would not have of it.
    length: f64,
    warped: f64,
}

impl Bend {
    /// Infinite until some curvature has been seen.
    pub(super) fn step(self) -> f64 {
        if self.square > 0.0 { self.along / self.square } else { f64::INFINITY }
    }

    /// How far the loss is from a quadratic over the length of a step: from 0 to about 1, for a kink.
    pub(super) fn warp(self) -> f64 {
        if self.length > 0.0 { self.warped / self.length } else { 0.0 }
    }

    /// The most momentum β that a batch of `size` can bear at the step η, with `len` coordinates.
    ///
    /// A direction of curvature λ feeds back ηλ/(1 − β + ηλ) of its error as noise, over the batch
    /// size. Those shares must sum to below 1, which any β allows once the batch is larger than the
    /// dimension. Below that, the worst case is that all curvatures are equal.
    pub(super) fn most_momentum(self, size: f64, len: usize) -> f64 {
        let from_samples = (1.0 - self.along * self.step()).max(0.0) / GROUPS as f64;
        1.0 - from_samples * (1.0 - size / len as f64).max(0.0)
    }

    pub(super) fn blend(&mut self, share: f64, other: Self) {
        self.along += share * (other.along - self.along);
        self.square += share * (other.square - self.square);
        self.length += share * (other.length - self.length);
        self.warped += share * (other.warped - self.warped);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Probe<T> {
    /// The probe, and the one half as far.
    pub(super) sites: [Site<T>; 2],
    /// The running mean of Hu, each of about unit length.
    direction: Vec<T>,
}

impl<T: Real> Probe<T> {
    pub(super) fn new(len: usize) -> Self {
        // Any direction will do that no symmetry of the objective is likely to share.
        let direction = (1..=len).map(|i| T::of(1.0 + (i as f64).sin())).collect();
        Self { sites: [Site::new(len), Site::new(len)], direction }
    }

    pub(super) fn lengths(&self) -> impl Iterator<Item = usize> {
        self.sites.iter().flat_map(Site::lengths).chain([self.direction.len()])
    }

    /// Places the probe `width` from `origin`. It goes to either side, since a wall or a kink may
    /// hide one.
    pub(super) fn aim(&mut self, origin: &[T], width: f64, region: &Region<T>, steps: u64) {
        let least =
            (epsilon::<T>().sqrt() * norm(origin)).max(T::min_positive_value().sqrt().into());
        let side = if steps.count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
        let scale = T::of(side * width.max(least) / norm(&self.direction));
        let [far, half] = &mut self.sites;
        far.point.copy_from_slice(origin);
        update(&mut far.point, &self.direction, |w, direction| w + scale * direction);
        region.project(&mut far.point);
        half.point.copy_from_slice(origin);
        blend(&mut half.point, 0.5, &far.point);
        (far.group.samples, half.group.samples) = (0, 0);
    }

    /// Compares the probes with the same `group` at `origin`, and turns towards the change, by a
    /// `share`. `None` if they left the loss's domain or could not move.
    pub(super) fn read(&mut self, origin: &[T], group: &Group<T>, share: f64) -> Option<Bend> {
        let [far, half] = &mut self.sites;
        let (shift, change, warp) =
            (&mut far.point, &mut far.group.gradient_or_nan, &mut half.group.gradient_or_nan);
        update(shift, origin, |probe, origin| probe - origin);
        update(change, &group.gradient_or_nan, |probe, own| probe - own);
        update(warp, &group.gradient_or_nan, |probe, own| probe - own);
        update(warp, change, |half, whole| whole - half - half);
        let (width, length) = (norm(shift), norm(change));
        let rounding = 4.0 * epsilon::<T>() * norm(&group.gradient_or_nan);
        let found = Bend {
            along: dot(shift, change).abs() / width / width,
            square: (length / width).powi(2),
            length: length / width,
            warped: (norm(warp) - rounding).max(0.0) / width,
        };
        let sum = far.group.loss_or_nan
            + half.group.loss_or_nan
            + found.along
            + found.square
            + found.warped;
        if far.group.samples != group.samples || !sum.is_finite() {
            return None;
        }
        let new = T::of((share / length).copysign(dot(shift, &self.direction)));
        if new.is_finite() {
            update(&mut self.direction, change, |mean, change| {
                T::of(1.0 - share) * mean + new * change
            });
        }
        Some(found)
    }

    /// Turns a little towards `gradient`, in which a stiff direction that was missed soon shows.
    pub(super) fn hint(&mut self, gradient: &[T]) {
        let share = 0.05 * norm(&self.direction) / norm(gradient);
        let share = T::of(share.copysign(dot(&self.direction, gradient)));
        if share.is_finite() {
            update(&mut self.direction, gradient, |mean, gradient| {
                T::of(0.95) * mean + share * gradient
            });
        }
    }
}
