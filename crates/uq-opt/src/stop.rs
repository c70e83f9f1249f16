use serde::{Deserialize, Serialize};

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stop {
    /// The projected gradient is within the tolerance, at a finite point.
    Converged,
    /// The evaluations ran out.
    OutOfEvaluations,
    /// Another batch would pass the limit on samples.
    OutOfSamples,
    /// The limit on steps was reached.
    OutOfSteps,
    /// The confidence intervals are as narrow as was asked.
    Narrow,
    /// The last steps gained too little to matter, although the gradient is above the tolerance.
    Levelled,
    /// A progress callback asked to stop.
    Cancelled,
    /// No step lowers the value, although the gradient is above the tolerance.
    Stalled,
    /// The value or the gradient is not finite at the start.
    InvalidStart,
}
