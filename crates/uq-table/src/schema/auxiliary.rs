//! Columns that describe an observation, and are neither its inputs nor its target.

use std::fmt;

use serde::{Deserialize, Serialize};
use uq_core::Family;

/// The role of a numeric column that describes an observation, and is neither an input nor the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuxiliaryRole {
    /// The standard deviation of the row's measurement error.
    KnownNoise,
    /// A precision weight, which divides the row's variance.
    Weight,
    /// The number of equal observations that the row represents.
    Frequency,
    /// The number of binomial trials.
    Trials,
    /// A term that is added to the linear predictor.
    Offset,
    /// The time or size at risk, whose logarithm is an offset.
    Exposure,
}

impl AuxiliaryRole {
    /// Every role. `role as usize` is its index.
    pub const ALL: [Self; 6] = [
        Self::KnownNoise,
        Self::Weight,
        Self::Frequency,
        Self::Trials,
        Self::Offset,
        Self::Exposure,
    ];

    /// Whether a model that was fitted with this column cannot predict without it.
    pub fn is_required_for_prediction(self) -> bool {
        matches!(self, Self::Trials | Self::Offset | Self::Exposure)
    }

    /// Checks that `value` is in the role's range.
    ///
    /// # Errors
    /// The predicate of a sentence whose subject is the cell.
    pub fn check_value(self, value: f64) -> Result<(), &'static str> {
        match self {
            Self::KnownNoise if value < 0.0 => Err("is not an sd; it must be 0 or more"),
            Self::Weight | Self::Frequency if value < 0.0 => {
                Err("is not a weight; it must be 0 or more")
            }
            Self::Trials if !Family::Poisson.allows(value) => {
                Err("is not a number of trials; it must be a whole number")
            }
            Self::Exposure if value <= 0.0 => Err("is not an exposure; it must be positive"),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for AuxiliaryRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KnownNoise => "known noise",
            Self::Weight => "weight",
            Self::Frequency => "frequency",
            Self::Trials => "trials",
            Self::Offset => "offset",
            Self::Exposure => "exposure",
        })
    }
}
