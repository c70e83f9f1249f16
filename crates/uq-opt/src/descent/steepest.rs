use serde::{Deserialize, Serialize};
use uq_core::simd::dot;

use super::curvature::Direction;
use super::{Curvature, Descent, FirstOrder};

/// Gradient descent, which first tries Barzilai and Borwein's step size. A step costs O(dimension).
/// [`Descent`] has its methods.
pub type GradientDescent = Descent<Steepest>;

/// What [`GradientDescent`] knows of the curvature: its reciprocal along the last step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Steepest {
    size: Option<f64>,
}

impl Curvature for Steepest {}
impl FirstOrder for Steepest {}

impl Direction for Steepest {
    const KIND: &str = "gradient-descent";

    fn remember(&mut self, step: Vec<f64>, change: Vec<f64>) {
        self.size =
            Some(dot(&step, &change) / dot(&change, &change)).filter(|size| size.is_finite());
    }

    fn forget(&mut self) -> bool {
        self.size.take().is_some()
    }

    fn step(&self, gradient: &[f64], _: &[bool]) -> Option<Vec<f64>> {
        self.size.map(|size| gradient.iter().map(|entry| -size * entry).collect())
    }

    fn fits(&self, _: usize) -> bool {
        true
    }
}
