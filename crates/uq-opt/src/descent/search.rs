//! The line search that every method shares.
//!
//! Coordinates that the gradient presses against a bound are held there, a method gives a direction
//! in the rest, and a backtracking search follows its projection onto the box.

use uq_core::check;
use uq_core::simd::dot;

use super::{Curvature, Descent};
use crate::Stop;

/// The share of the promised decrease that a step must deliver (Armijo's rule).
const SUFFICIENT: f64 = 1e-4;

impl<M: Curvature> Descent<M> {
    /// Takes in the trial's value and gradient. `accept` is run on the method if the trial is kept.
    pub(super) fn advance(&mut self, value: f64, gradient: &[f64], accept: impl FnOnce(&mut M)) {
        let trial = self.trial();
        let taken = difference(&trial, &self.best);
        let promised = dot(&self.gradient, &taken);
        let valid = value.is_finite()
            && gradient.iter().chain(&trial).all(|&entry| check::is_usable(entry));
        let slope = self.slope(&trial, gradient);
        // At the very bottom, rounding hides the fall of the value but not that of the gradient.
        let flatter = value <= self.value + 64.0 * f64::EPSILON * self.value.abs()
            && slope <= 0.5 * self.slope(&self.best, &self.gradient);
        let kept = valid && (flatter || value <= self.value + SUFFICIENT * promised.min(0.0));
        if kept {
            self.remember(taken, difference(gradient, &self.gradient));
            accept(&mut self.method);
            (self.best, self.value, self.gradient) = (trial, value, gradient.to_vec());
            self.step = self.direction();
            if slope <= self.tolerance {
                self.stop = Some(Stop::Converged);
            }
        } else if self.value.is_infinite() {
            self.stop = Some(Stop::InvalidStart);
        } else {
            // The least of the parabola through both values and the slope, within safe limits.
            let parabola = 0.5 * promised / (promised + self.value - value);
            let shrink = if parabola.is_finite() { parabola.clamp(0.1, 0.5) } else { 0.25 };
            self.step = taken.iter().map(|entry| shrink * entry).collect();
        }
        self.evaluations_left = self.evaluations_left.saturating_sub(1);
        if self.stop.is_none() && self.evaluations_left == 0 {
            self.stop = Some(Stop::OutOfEvaluations);
        }
        if self.stop.is_none() && !self.step_descends(kept && flatter) {
            let knew_more = self.method.forget();
            self.step = self.direction();
            if !(knew_more && self.step_descends(false)) {
                self.stop = Some(Stop::Stalled);
            }
        }
    }

    /// Whether the trial promises a decrease that rounding would not hide, or any while the
    /// gradient is `falling` fast.
    fn step_descends(&self, falling: bool) -> bool {
        let promised = dot(&self.gradient, &difference(&self.trial(), &self.best));
        promised < if falling { 0.0 } else { -1e-3 * f64::EPSILON * self.value.abs() }
    }

    fn remember(&mut self, step: Vec<f64>, change: Vec<f64>) {
        if dot(&step, &change) > 0.0 {
            self.method.remember(step, change);
        } else if self.value.is_finite() {
            // The slope steepened, so a longer step would have done better.
            self.method.forget();
            self.reach = 3.0 * dot(&step, &step).sqrt();
        }
    }

    fn direction(&self) -> Vec<f64> {
        let free: Vec<bool> =
            (0..self.best.len()).map(|i| !self.is_held(i, &self.best, &self.gradient)).collect();
        let gradient = only(&free, &self.gradient);
        let mut direction = self
            .method
            .step(&gradient, &free)
            .filter(|step| step.iter().all(|&entry| check::is_usable(entry)))
            .unwrap_or_else(|| {
                let scale = self.reach / dot(&gradient, &gradient).sqrt().max(1e-150);
                gradient.iter().map(|entry| entry * -scale).collect()
            });
        let longest = direction.iter().fold(0.0, |longest: f64, entry| longest.max(entry.abs()));
        if longest > self.longest_step {
            direction.iter_mut().for_each(|entry| *entry *= self.longest_step / longest);
        }
        direction
    }

    fn is_held(&self, i: usize, point: &[f64], gradient: &[f64]) -> bool {
        point[i] == if gradient[i] > 0.0 { self.lower[i] } else { self.upper[i] }
    }

    /// The largest entry of the gradient that no bound holds back.
    fn slope(&self, point: &[f64], gradient: &[f64]) -> f64 {
        let free = (0..point.len()).filter(|&i| !self.is_held(i, point, gradient));
        free.fold(0.0, |largest, i| largest.max(gradient[i].abs()))
    }

    pub(super) fn moved(&self, step: &[f64]) -> Vec<f64> {
        (0..step.len())
            .map(|i| (self.best[i] + step[i]).max(self.lower[i]).min(self.upper[i]))
            .collect()
    }
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// `values`, with zeros where they are not `free`.
pub(super) fn only(free: &[bool], values: &[f64]) -> Vec<f64> {
    values.iter().zip(free).map(|(&value, &free)| if free { value } else { 0.0 }).collect()
}
