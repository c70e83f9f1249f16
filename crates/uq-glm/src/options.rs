//! The options that a builder takes and a fitted model keeps: standard errors and penalties.

use serde::{Deserialize, Serialize};

/// How standard errors are worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum StandardErrors {
    /// From the expected information, which trusts the family's variance.
    #[default]
    Classical,
    /// White's sandwich, which holds whatever each row's variance is.
    Hc0,
    /// The same, times n/(n − p).
    Hc1,
    /// Each squared score over 1 − its leverage.
    Hc2,
    /// Each over the square of that. It is the safest for few rows.
    Hc3,
    /// Newey and West's sandwich, for rows in time order that are correlated with their neighbours.
    NeweyWest {
        /// How far the correlation may reach, in rows. `None` is 4(n/100)^(2/9).
        lags: Option<usize>,
    },
}

/// A penalty on the coefficients b of the standardised inputs, but not on the intercept. The fit
/// minimises deviance/2n + `lasso`·Σ|b| + `ridge`·Σb²/2, where n is the rows' total weight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Penalty {
    /// Sets some coefficients to zero.
    pub lasso: f64,
    /// Shrinks them all.
    pub ridge: f64,
}

impl Penalty {
    /// Ridge alone.
    pub fn ridge(strength: f64) -> Self {
        Self::elastic_net(strength, 0.0)
    }

    /// The lasso alone.
    pub fn lasso(strength: f64) -> Self {
        Self::elastic_net(strength, 1.0)
    }

    /// A share of `strength` as the lasso, and the rest as ridge.
    pub fn elastic_net(strength: f64, lasso_share: f64) -> Self {
        Self { lasso: strength * lasso_share, ridge: strength * (1.0 - lasso_share) }
    }
}
