use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

/// How the step size changes with the step number t, which starts at 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Schedule {
    /// It does not.
    Constant,
    /// It is multiplied by (1 + (t − 1)/`delay`)^−`power`. A delay of 1 gives t^−`power`.
    Decay {
        /// From 0 to 1. Robbins and Monro's conditions need more than ½.
        power: f64,
        /// About how many steps pass before the decay sets in.
        delay: f64,
    },
    /// It rises in a line over the first tenth of the steps, and then falls along a cosine to a
    /// thousandth of its peak, where it stays.
    OneCycle {
        /// The length of the cycle.
        steps: u64,
    },
}

impl Schedule {
    pub(super) fn check(self) -> Result<()> {
        let Self::Decay { power, delay } = self else { return Ok(()) };
        check::parameter("the decay's power", power, (0.0..=1.0).contains(&power), "from 0 to 1")?;
        check::positive("the decay's delay", delay)
    }

    /// The factor on the step size, once `steps` have been taken.
    pub(super) fn factor(self, steps: u64) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Decay { power, delay } => (1.0 + steps as f64 / delay).powf(-power),
            Self::OneCycle { steps: length } => {
                let done = ((steps as f64 + 1.0) / length as f64).min(1.0);
                let falling = 0.5 + 0.5 * (std::f64::consts::PI * (done - 0.1) / 0.9).cos();
                if done < 0.1 { 10.0 * done } else { falling.max(1e-3) }
            }
        }
    }
}
