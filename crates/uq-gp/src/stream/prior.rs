use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

use crate::Stationary;

/// Leaves room below 1e100 for sums of features.
pub(super) const LARGEST_SD: f64 = 1e95;

/// The hyperparameters of a streaming GP, in the data's own units.
///
/// The target is `mean` + curve(x) + plane(x) + level + noise. The curve, the plane and the level
/// are independent Gaussian processes. Each drifts: its covariance between two rows is multiplied
/// by exp(−time apart / memory), and an infinite memory never forgets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prior {
    /// The target's prior mean.
    pub mean: f64,
    /// The covariance of the curve.
    pub kernel: Stationary,
    /// How slowly the curve drifts.
    pub curve_memory: f64,
    /// The point about which the plane tilts.
    pub centre: Vec<f64>,
    /// The sd of the plane's height at the centre.
    pub height_sd: f64,
    /// The sd of the plane's slope along each input.
    pub slope_sds: Vec<f64>,
    /// How slowly the plane drifts.
    pub plane_memory: f64,
    /// The sd of the level, which is the same at every input.
    pub level_sd: f64,
    /// How slowly the level drifts.
    pub level_memory: f64,
    /// The sd of the noise.
    pub noise_sd: f64,
}

impl Prior {
    /// An ordinary zero-mean GP: no plane, no level and no drift.
    pub fn new(kernel: Stationary, noise_sd: f64) -> Self {
        let zeros = vec![0.0; kernel.lengths.len()];
        Self {
            mean: 0.0,
            kernel,
            curve_memory: f64::INFINITY,
            centre: zeros.clone(),
            height_sd: 0.0,
            slope_sds: zeros,
            plane_memory: f64::INFINITY,
            level_sd: 0.0,
            level_memory: f64::INFINITY,
            noise_sd,
        }
    }

    pub(crate) fn inputs(&self) -> usize {
        self.kernel.lengths.len()
    }

    /// The number of weights that come before the dictionary's: level, height, then slopes.
    pub(crate) fn linear_weights(&self) -> usize {
        2 + self.inputs()
    }

    /// The features of the level and the plane at `x`.
    pub(crate) fn linear_features(&self, x: &[f64]) -> impl Iterator<Item = f64> {
        let slopes = x.iter().zip(&self.centre).zip(&self.slope_sds);
        let slopes = slopes.map(|((x, centre), sd)| ((x - centre) * sd).clamp(-1e90, 1e90));
        [self.level_sd, self.height_sd].into_iter().chain(slopes)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        Stationary::new(self.kernel.profile, self.kernel.sd, &self.kernel.lengths)?;
        check::value("mean", self.mean)?;
        check::vector("centre", &self.centre, self.inputs())?;
        check::length("slope sds", self.inputs(), self.slope_sds.len())?;
        check::positive("noise sd", self.noise_sd)?;
        let inputs = self.inputs();
        check::parameter("the number of inputs", inputs as f64, inputs <= 2048, "at most 2048")?;
        for sd in [self.kernel.sd, self.height_sd, self.level_sd] {
            check::parameter("sd", sd, (0.0..=LARGEST_SD).contains(&sd), "from 0 to 1e95")?;
        }
        self.slope_sds.iter().try_for_each(|&sd| check::non_negative("slope sd", sd))?;
        [self.curve_memory, self.plane_memory, self.level_memory]
            .into_iter()
            .try_for_each(|memory| check::parameter("memory", memory, memory > 0.0, "positive"))
    }
}
