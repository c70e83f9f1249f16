//! What a method makes of one row, before calibration.

use uq_core::Moments;

use crate::head::Head;

/// A prediction's variance, split by its cause. For classes it is the variance of each one's
/// indicator, summed; for two, that of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Uncertainty {
    /// The part that more rows would not remove.
    pub noise: f64,
    /// The part that comes from not knowing the function. It rises on unfamiliar inputs.
    pub ignorance: f64,
}

/// It is in the units of the network's outputs.
#[derive(Clone, Debug)]
pub(crate) enum Belief {
    /// A latent value's mean and variance, and the variance of a Gaussian's noise.
    Number { mean: f64, ignorance: f64, noise: f64 },
    /// Equally likely draws of each class's log odds, one draw after another.
    Classes { logits: Vec<f64>, classes: usize },
}

impl Belief {
    /// From equally likely draws of the outputs, one after another.
    pub(crate) fn of(head: Head, draws: &[f64]) -> Self {
        match head {
            Head::Classes(classes) => Self::Classes { logits: draws.to_vec(), classes },
            Head::Latent(uq_core::Family::Binomial) => Self::Classes {
                logits: draws.iter().flat_map(|&odds| [0.0, odds]).collect(),
                classes: 2,
            },
            _ => {
                let each = || draws.chunks_exact(head.outputs());
                let means: Moments = each().map(|draw| draw[0]).collect();
                let noises =
                    each().filter_map(|draw| draw.get(1)).map(|&raw| Head::sd(raw).0.powi(2));
                let count = means.count();
                Self::Number {
                    mean: means.mean(),
                    ignorance: means.variance() * count / (count - 1.0).max(1.0),
                    noise: if head == Head::MeanAndSd { noises.sum::<f64>() / count } else { 1.0 },
                }
            }
        }
    }
}

/// A value that has overflowed counts as very large.
pub(crate) fn widen(value: f32) -> f64 {
    if value.is_nan() { f32::MAX.into() } else { value.clamp(f32::MIN, f32::MAX).into() }
}
