//! Batch policies: how many samples the next step takes.

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

use super::batch::{Batch, Scatter};
use crate::real::{Real, blend, norm, zeros};

/// The most samples in a batch.
pub(super) const LARGEST: usize = 1 << 26;

/// How the batch grows from its first size. It never shrinks, nor passes the number of rows or 2²⁶.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Sampling {
    /// It stays as it is.
    Fixed,
    /// Step t takes t^`power` times the first size.
    Growing {
        /// Zero or more. At 3, Nesterov's rule keeps its 1/t² rate under noise.
        power: f64,
    },
    /// Until the noise of the batch's gradient is at most `theta` times that gradient (Byrd et al.).
    NormTest {
        /// Positive, and below 1 for a rule with momentum.
        theta: f64,
    },
    /// The inner-product and orthogonality tests, which bound that noise along the gradient and
    /// across it (Bollapragada, Byrd and Nocedal). With momentum, `theta`² + `nu`² must be below 1.
    AngleTests {
        /// The noise allowed along the gradient. The authors use 0.9 for SGD.
        theta: f64,
        /// The noise allowed across it. They use 5.84.
        nu: f64,
    },
}

impl Sampling {
    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Fixed => Ok(()),
            Self::Growing { power } => check::non_negative("the batch's power", power),
            Self::NormTest { theta } => check::positive("theta", theta),
            Self::AngleTests { theta, nu } => {
                check::positive("theta", theta).and(check::positive("nu", nu))
            }
        }
    }

    /// The variance that the tests allow a batch's gradient, over its square. `None` with no test.
    pub(super) fn noise_allowed(self) -> Option<f64> {
        match self {
            Self::NormTest { theta } => Some(theta * theta),
            Self::AngleTests { theta, nu } => Some(theta * theta + nu * nu),
            _ => None,
        }
    }

    /// The size at which a gradient of the given length would pass the tests.
    fn demand(self, Scatter { total, along }: Scatter, length: f64) -> f64 {
        let variance = match self {
            Self::NormTest { theta } => total / (theta * theta),
            Self::AngleTests { theta, nu } => {
                (along / (theta * theta)).max((total - along) / (nu * nu))
            }
            _ => 0.0,
        };
        if variance == 0.0 { 0.0 } else { variance / (length * length) }
    }
}

/// A batch policy's state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sizer<T> {
    pub(super) size: usize,
    /// The mean gradient over the last `steady` steps, which all had this size.
    pub(super) recent: Vec<T>,
    steady: u32,
}

impl<T: Real> Sizer<T> {
    pub(super) fn new(size: usize, len: usize) -> Self {
        Self { size, recent: zeros(len), steady: 0 }
    }

    /// The size that the tests ask for after `batch`, whose gradient has the given `slope` and
    /// `scatter`.
    pub(super) fn demand(
        &mut self,
        sampling: Sampling,
        batch: &Batch<T>,
        scatter: Scatter,
        slope: f64,
    ) -> f64 {
        let (gradient, mut demand) =
            (&batch.whole.gradient_or_nan, sampling.demand(scatter, slope));
        // Pure noise passes the angle tests, since it is aligned with itself. The authors' safeguard
        // repeats them on a mean of ten gradients, if that is much shorter.
        if matches!(sampling, Sampling::AngleTests { .. }) {
            self.steady = self.steady % 10 + 1;
            blend(&mut self.recent, f64::from(self.steady).recip(), gradient);
            let length = norm(&self.recent);
            if self.steady == 10 && length < 0.38 * norm(gradient) {
                let again = batch.scatter(&self.recent).map(|again| sampling.demand(again, length));
                demand = demand.max(again.unwrap_or(0.0));
            }
        }
        demand
    }

    pub(super) fn grow_to(&mut self, size: f64) {
        let size = (size.ceil() as usize).min(LARGEST);
        if size > self.size {
            (self.size, self.steady) = (size, 0);
        }
    }
}
