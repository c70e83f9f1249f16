//! The independent choices that make a sparse GP.

use serde::{Deserialize, Serialize};

/// The most inducing points. Choosing that many takes over 2 GiB, at 128m² bytes or more.
pub const MAX_INDUCING: usize = 4096;

/// How inducing points are chosen from the rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Selection {
    /// At random, as in the Nyström method (Williams and Seeger, 2001).
    Uniform,
    /// The row that would change the posterior most (Seeger, Williams and Lawrence, 2003).
    InformationGain,
    /// The row, of 59 random ones, that lowers the penalised squared error most (Smola and Bartlett,
    /// 2001). [`SparseGp::gap`](crate::SparseGp::gap) then certifies the result.
    MeanSquare {
        /// Stops early once the relative gap is below this. The paper has 0.025; zero never stops.
        gap: f64,
    },
    /// The row that the others explain least: pivoted Cholesky, or greedy variance.
    Pivoted,
    /// A row drawn in proportion to its unexplained variance: randomly pivoted Cholesky (Chen, Epperly,
    /// Tropp and Webber, 2022).
    RandomlyPivoted,
}

impl Default for Selection {
    /// Mean square, with no early stop.
    fn default() -> Self {
        Self::MeanSquare { gap: 0.0 }
    }
}

/// What is done about the variance d that the inducing variables leave unexplained at each row (Bauer,
/// van der Wilk and Rasmussen, 2016).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Approximation {
    /// Variational free energy: d is a penalty, so that tuning raises a lower bound on the evidence.
    #[default]
    Vfe,
    /// Deterministic training conditional: d counts only in predictions.
    Dtc,
    /// Fully independent training conditional: d is extra noise. It tends to underestimate the noise.
    Fitc,
    /// Subset of regressors: d is ignored, so intervals collapse far from the inducing points.
    Regressors,
}

/// Its name: `vfe`, `dtc`, `fitc` or `regressors`.
impl std::fmt::Display for Approximation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Vfe => "vfe",
            Self::Dtc => "dtc",
            Self::Fitc => "fitc",
            Self::Regressors => "regressors",
        })
    }
}

/// How the final posterior is worked out (Foster et al., 2009). Both put the points in pivoted order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Solver {
    /// The V method: a Cholesky factor in whitened features.
    #[default]
    V,
    /// A QR factor of the stacked least-squares system. It is slower, and keeps more digits when the
    /// noise is tiny.
    Qr,
}

/// Inducing variables that are random projections of all the rows (Banerjee, Dunson and Tokdar, 2013).
/// They cost O(n²m) time and O(nm) memory, and a prediction costs O(nm). There may be up to 100,000 rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Subspace {
    /// This many of them.
    Rank(usize),
    /// As many as leave at most this share of the prior variance unexplained, up to
    /// [`MAX_INDUCING`](crate::MAX_INDUCING). It is an error if those are too few, or do not fit in memory.
    Error(f64),
}
