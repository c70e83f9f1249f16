//! The choice of pruning rule.

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

/// The rule that selects the inducing point to remove from a streaming GP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Pruning {
    /// The one with the least information gain, discounted by the time since a row was near it.
    #[default]
    InformationGain,
    /// The one whose loss least changes the mean at its own input (Csató and Opper).
    MeanSquare,
    /// The one whose loss least changes the posterior, by a KL divergence that is weighted towards
    /// high values of the function (McIntire, Ratner and Ermon). It is for finding maxima, and a row
    /// costs O(m³).
    WeightedKl,
    /// Any whose loss moves the forecast at its own input by a Hellinger distance of at most the
    /// tolerance (after Koppel et al.). The dictionary finds its own size, up to the budget.
    Hellinger {
        /// From 0 to 1. At 0.1, the mean moves by up to 0.28 sds.
        tolerance: f64,
    },
    /// The one that was inserted first.
    Oldest,
}

impl Pruning {
    pub(super) fn check_tolerance(self) -> Result<()> {
        let Self::Hellinger { tolerance } = self else { return Ok(()) };
        check::parameter(
            "tolerance",
            tolerance,
            (0.0..1.0).contains(&tolerance),
            "from 0 to below 1",
        )
    }
}
