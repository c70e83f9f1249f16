//! The layers. Each file has one's forward and backward pass, over rows that lie one after another.

pub(crate) mod activation;
pub(crate) mod conv;
pub(crate) mod dense;
pub(crate) mod dropout;
mod gathered;
pub(crate) mod pool;
mod text;
pub(crate) mod window;

use serde::{Deserialize, Serialize};

use crate::Shape;
pub use activation::Activation;

/// A hidden layer. The output layer follows from the target, and is added for you.
///
/// Convolutions and pools are 1-D on a [`Shape::Signal`] and 2-D, with square windows, on a
/// [`Shape::Image`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Layer {
    /// So many weighted sums of all the values, which are flattened if need be.
    Dense(usize),
    /// Weighted sums of a sliding window.
    Conv {
        /// The number of sums at each position.
        channels: usize,
        /// The window's length.
        size: usize,
        /// How far it moves at a time.
        stride: usize,
        /// The zeros that are added at each end.
        padding: usize,
    },
    /// Each channel's largest value in a sliding window.
    MaxPool {
        /// The window's length.
        size: usize,
        /// How far it moves at a time.
        stride: usize,
    },
    /// Each channel's mean over a sliding window.
    AvgPool {
        /// The window's length.
        size: usize,
        /// How far it moves at a time.
        stride: usize,
    },
    /// Each channel's mean over all positions.
    GlobalPool,
    /// A function of each value.
    Activation(Activation),
    /// Zeroes this share of the values at random, in training and in MC dropout's draws.
    Dropout(f64),
}

impl Layer {
    /// A convolution with a stride of 1 and no padding.
    pub fn conv(channels: usize, size: usize) -> Self {
        Self::Conv { channels, size, stride: 1, padding: 0 }
    }

    /// A max pool whose windows do not overlap.
    pub fn max_pool(size: usize) -> Self {
        Self::MaxPool { size, stride: size }
    }

    /// An average pool whose windows do not overlap.
    pub fn avg_pool(size: usize) -> Self {
        Self::AvgPool { size, stride: size }
    }

    /// The layers that a network has unless it is given others, with `activation` in place of the
    /// usual one.
    pub fn defaults(shape: Shape, activation: Option<Activation>) -> Vec<Self> {
        let activation = Self::Activation(activation.unwrap_or(Activation::usual(shape)));
        let (mut length, widths) = match shape {
            Shape::Flat(_) => return [Self::Dense(96), activation].repeat(3),
            Shape::Signal { steps, .. } => (steps, [32, 32]),
            Shape::Image { height, width, .. } => (height.min(width), [16, 32]),
        };
        let mut layers = Vec::new();
        for channels in widths {
            let (size, padding) = if length < 12 { (3, 1) } else { (5, 0) };
            layers.push(Self::Conv { channels, size, stride: 1, padding });
            length = length + 2 * padding + 1 - size;
            if length >= 4 {
                layers.push(Self::max_pool(2));
                length /= 2;
            }
            layers.push(activation);
        }
        if length >= 8 {
            layers.push(Self::avg_pool(length / 4));
        }
        layers.extend([Self::Dense(96), activation]);
        layers
    }
}

impl From<Activation> for Layer {
    fn from(activation: Activation) -> Self {
        Self::Activation(activation)
    }
}
