//! How a network knows that it is unsure.
//!
//! A [`Method`]'s committee makes a belief of a row, and corrections that held-out rows have chosen
//! turn that into a prediction.

pub(crate) mod belief;
pub(crate) mod committee;
pub(crate) mod corrections;
pub(crate) mod held_out;
pub(crate) mod laplace;

use std::fmt;

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

/// How a network finds out how unsure it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// Several networks train from different starts, and disagree where the rows leave them free.
    /// It is the most accurate.
    Ensemble {
        /// From 1 to 256. One alone has no ignorance.
        members: usize,
    },
    /// MC dropout: one network predicts several times, with different units dropped. If the layers
    /// have no dropout, it is added after each activation.
    Dropout {
        /// From 2 to 4,096.
        draws: usize,
    },
    /// One network, with a Gaussian posterior over its output layer. It is the quickest, and can
    /// go on learning. A Gaussian's noise is the same everywhere.
    Laplace,
}

impl Method {
    /// The default: an ensemble of six.
    pub const ENSEMBLE: Self = Self::Ensemble { members: 6 };
    /// MC dropout with 32 draws.
    pub const DROPOUT: Self = Self::Dropout { draws: 32 };

    pub(crate) fn networks(self) -> usize {
        if let Self::Ensemble { members } = self { members } else { 1 }
    }

    pub(crate) fn check(self) -> Result<()> {
        let (name, count, range, requirement) = match self {
            Self::Ensemble { members } => ("the number of members", members, 1..=256, "1 to 256"),
            Self::Dropout { draws } => ("the number of draws", draws, 2..=4096, "2 to 4,096"),
            Self::Laplace => return Ok(()),
        };
        check::parameter(name, count as f64, range.contains(&count), requirement)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ensemble { members } => write!(f, "an ensemble of {members}"),
            Self::Dropout { draws } => write!(f, "MC dropout with {draws} draws"),
            Self::Laplace => f.write_str("last-layer Laplace"),
        }
    }
}
