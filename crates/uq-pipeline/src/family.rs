//! The distribution of a target.

use uq_core::Family;

/// The distribution of a target: a [`Family`], or any number of classes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetFamily {
    /// One number. [`Family::Binomial`] is two classes, or a count of successes.
    Scalar(Family),
    /// Two or more classes.
    Multinomial,
}

impl TargetFamily {
    /// The family of one output. Each of several classes is binomial against the rest.
    pub fn to_family(self) -> Family {
        match self {
            Self::Scalar(family) => family,
            Self::Multinomial => Family::Binomial,
        }
    }
}

impl Default for TargetFamily {
    fn default() -> Self {
        Self::Scalar(Family::Gaussian)
    }
}

impl From<Family> for TargetFamily {
    fn from(family: Family) -> Self {
        Self::Scalar(family)
    }
}
