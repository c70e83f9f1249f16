//! What a fitted network can tell of itself.

use uq_core::Family;

use super::Fitted;
use crate::uncertainty::committee::Doubt;
use crate::{Corrections, Layer, Method, Shape, Training};

/// What a fitted network is made of, and how it got there.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// The target's family; `None` for several classes.
    pub family: Option<Family>,
    /// The shape of its input.
    pub shape: Shape,
    /// Its layers, the output layer last.
    pub layers: Vec<LayerDescription>,
    /// Its method.
    pub method: Method,
    /// How many rows it has learnt.
    pub rows: u64,
    /// How many more it left out, for a target over 300 sds from the others.
    pub left_out: u64,
    /// The share of the target's variance that it explains on its own training rows, or on up to
    /// 2,000 of them.
    pub explained: f64,
    /// How each network's training went. It is empty if the weights were given.
    pub training: Vec<Training>,
    /// Its corrections.
    pub calibration: Corrections,
    /// For Laplace's method, the prior sd of the output layer's weights.
    pub prior_sd: Option<f64>,
    /// For Laplace's method, the sd of a Gaussian's noise before calibration.
    pub noise_sd: Option<f64>,
}

/// A layer in its place.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LayerDescription {
    /// The layer.
    pub layer: Layer,
    /// The shape of what it gives.
    pub output: Shape,
    /// The number of its weights and biases.
    pub parameters: usize,
}

impl Fitted {
    pub(crate) fn describe(&self) -> Description {
        let layer = if let Doubt::LastLayer(layer) = &self.doubt { Some(layer) } else { None };
        let layers = self.stack.stages.iter().map(|stage| LayerDescription {
            layer: stage.layer,
            output: stage.output,
            parameters: stage.parameters.len(),
        });
        Description {
            family: self.head.family(),
            explained: self.explained,
            shape: self.stack.input(),
            layers: layers.collect(),
            method: self.method(),
            rows: self.rows,
            left_out: self.left_out,
            training: self.training.clone(),
            calibration: self.calibration,
            prior_sd: layer.map(|layer| layer.prior_sd),
            noise_sd: layer
                .filter(|_| self.head.family() == Some(Family::Gaussian))
                .map(|layer| layer.noise_sd * self.scaling.target.spread),
        }
    }
}
