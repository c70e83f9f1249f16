use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, dot};

use super::curvature::Direction;
use super::search::only;
use super::{Curvature, Descent, FirstOrder};

/// Limited-memory BFGS, by Nocedal's two-loop recursion. A step costs O(dimension × memory).
/// [`Descent`] has its methods.
pub type Lbfgs = Descent<History>;

/// What [`Lbfgs`] knows of the curvature.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    memory: usize,
    /// Past changes of the point and of the gradient, oldest first.
    pairs: VecDeque<(Vec<f64>, Vec<f64>)>,
}

impl Default for History {
    fn default() -> Self {
        Self { memory: 12, pairs: VecDeque::new() }
    }
}

impl Lbfgs {
    /// Sets how many past steps shape the direction. The default is 12.
    pub fn memory(mut self, memory: usize) -> Self {
        self.method.memory = memory;
        self
    }
}

impl Curvature for History {}
impl FirstOrder for History {}

impl Direction for History {
    const KIND: &str = "lbfgs";

    fn remember(&mut self, step: Vec<f64>, change: Vec<f64>) {
        if self.pairs.len() >= self.memory {
            self.pairs.pop_front();
        }
        self.pairs.push_back((step, change));
    }

    fn forget(&mut self) -> bool {
        !std::mem::take(&mut self.pairs).is_empty()
    }

    fn step(&self, gradient: &[f64], free: &[bool]) -> Option<Vec<f64>> {
        let pairs: Vec<_> = (self.pairs.iter())
            .map(|(step, change)| (only(free, step), only(free, change)))
            .map(|(step, change)| (dot(&step, &change), step, change))
            .filter(|(curvature, _, change)| *curvature > f64::EPSILON * dot(change, change))
            .collect();
        let scale = pairs.last().map(|(curvature, _, change)| curvature / dot(change, change))?;

        let (mut direction, mut weights) = (gradient.to_vec(), Vec::new());
        for (curvature, step, change) in pairs.iter().rev() {
            weights.push(dot(step, &direction) / curvature);
            add_scaled(&mut direction, -weights[weights.len() - 1], change);
        }
        direction.iter_mut().for_each(|entry| *entry *= -scale);
        for ((curvature, step, change), weight) in pairs.iter().zip(weights.iter().rev()) {
            let correction = weight + dot(change, &direction) / curvature;
            add_scaled(&mut direction, -correction, step);
        }
        Some(direction)
    }

    fn fits(&self, len: usize) -> bool {
        self.pairs.iter().all(|(step, change)| step.len() == len && change.len() == len)
    }
}
