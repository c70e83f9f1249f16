use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uq_core::simd::fused;
use uq_core::single::Single;
use uq_core::{Error, Result};

use crate::Shape;

/// A function that is applied to each value a. Each equals PyTorch's with default settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Activation {
    /// max(a, 0).
    Relu,
    /// max(a, a/100).
    LeakyRelu,
    /// 1/(1 + e^−a).
    Sigmoid,
    /// (1 − e^−2a)/(1 + e^−2a).
    Tanh,
    /// ln(1 + e^a).
    Softplus,
    /// a/(1 + e^−a).
    Silu,
    /// a·Φ(a), with Φ the normal distribution function.
    Gelu,
}

impl Activation {
    /// Every one.
    pub const ALL: [Self; 7] = [
        Self::Relu,
        Self::LeakyRelu,
        Self::Sigmoid,
        Self::Tanh,
        Self::Softplus,
        Self::Silu,
        Self::Gelu,
    ];

    /// The default for inputs of a shape: SiLU if they are flat, and otherwise ReLU.
    #[doc(hidden)]
    pub fn usual(shape: Shape) -> Self {
        if matches!(shape, Shape::Flat(_)) { Self::Silu } else { Self::Relu }
    }

    /// Whether it never falls.
    pub(crate) fn rises(self) -> bool {
        !matches!(self, Self::Silu | Self::Gelu)
    }

    /// Applies it to each value.
    pub fn apply(self, values: &mut [f32]) {
        self.forward(values, None);
    }

    /// Applies it, and keeps its `slopes` if they are wanted.
    pub(crate) fn forward(self, values: &mut [f32], slopes: Option<&mut [f32]>) {
        macro_rules! each {
            (|$maths:pat_param, $a:ident| $value_and_slope:expr) => {
                fused(
                    #[inline(always)]
                    |arithmetic| {
                        let $maths = Single(arithmetic);
                        if let Some(slopes) = slopes {
                            for (value, slope) in values.iter_mut().zip(slopes) {
                                let $a = *value;
                                (*value, *slope) = $value_and_slope;
                            }
                        } else {
                            for value in values {
                                let $a = *value;
                                *value = $value_and_slope.0;
                            }
                        }
                    },
                )
            };
        }
        match self {
            Self::Relu => each!(|_, a| if a <= 0.0 { (0.0, 0.0) } else { (a, 1.0) }),
            Self::LeakyRelu => each!(|_, a| if a <= 0.0 { (0.01 * a, 0.01) } else { (a, 1.0) }),
            Self::Sigmoid => each!(|maths, a| {
                let share = maths.sigmoid(a);
                (share, share * (1.0 - share))
            }),
            Self::Tanh => each!(|maths, a| {
                let value = maths.tanh(a);
                (value, 1.0 - value * value)
            }),
            Self::Softplus => each!(|maths, a| (maths.softplus(a), maths.sigmoid(a))),
            Self::Silu => each!(|maths, a| {
                let share = maths.sigmoid(a);
                (a * share, share + a * share * (1.0 - share))
            }),
            Self::Gelu => each!(|maths, a| {
                let (below, density) = maths.normal(a);
                (a * below, below + a * density)
            }),
        }
    }
}

impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Relu => "relu",
            Self::LeakyRelu => "leaky-relu",
            Self::Sigmoid => "sigmoid",
            Self::Tanh => "tanh",
            Self::Softplus => "softplus",
            Self::Silu => "silu",
            Self::Gelu => "gelu",
        })
    }
}

impl FromStr for Activation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let plain = |name: &str| name.replace(['-', '_'], "").to_ascii_lowercase();
        Self::ALL.into_iter().find(|own| plain(&own.to_string()) == plain(text)).ok_or_else(|| {
            let names = Self::ALL.map(|own| own.to_string()).join(", ");
            Error::from_argument("activation", format!("`{text}`"), format!("one of {names}"))
        })
    }
}
