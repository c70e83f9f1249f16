//! Confidence intervals for the mean of SGD's points, kept up to date online.
//!
//! For a decay of power between ½ and 1, that mean is about normal around the minimiser, with
//! covariance H⁻¹SH⁻¹/n after n samples (Polyak and Juditsky). H is the Hessian there and S the
//! covariance of a sample's gradient.

mod plug_in;
mod random_scaling;

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

use crate::Objective;
use crate::real::{Real, blend};
use plug_in::PlugIn;
use random_scaling::RandomScaling;

/// How confidence intervals are made. Both ways need a smooth loss with one minimum, and samples that
/// are independent and never repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Intervals {
    /// From running means of Hessians and gradients (Chen et al.), widened by the bias that they
    /// reveal. O(p²) a sample, for up to 2,048 coordinates.
    PlugIn,
    /// From the path of the mean alone (Lee et al.). O(p) a step, and about 30% wider. It cannot
    /// see a direction in which SGD has hardly moved, so inputs must be centred, scaled and not
    /// collinear.
    RandomScaling,
}

impl Intervals {
    pub(crate) fn check(self, len: usize) -> Result<()> {
        let fits = self != Self::PlugIn || len <= 2048;
        let requirement = "at most 2,048 for plug-in intervals; random scaling takes any number";
        check::parameter("the number of coordinates", len as f64, fits, requirement)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inference {
    #[serde(deserialize_with = "uq_core::file::count")]
    steps: u64,
    method: Estimator,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Estimator {
    PlugIn(PlugIn),
    RandomScaling(RandomScaling),
}

/// With fewer averaged steps than this, intervals are unbounded.
const LEAST_STEPS: u64 = 100;

impl Inference {
    pub(crate) fn new(method: Intervals, len: usize) -> Self {
        let method = match method {
            Intervals::PlugIn => Estimator::PlugIn(PlugIn::new(len)),
            Intervals::RandomScaling => Estimator::RandomScaling(RandomScaling::new(len)),
        };
        Self { steps: 0, method }
    }

    /// Takes some of the `samples` of the batch at `point`, and the `mean` of the points before it.
    pub(crate) fn add_samples<T: Real>(
        &mut self,
        objective: &dyn Objective<T>,
        point: &[T],
        mean: Option<&[f64]>,
        samples: &[usize],
    ) {
        if let Estimator::PlugIn(plug_in) = &mut self.method {
            let mut at = point.to_vec();
            mean.into_iter().for_each(|mean| blend(&mut at, 1.0, mean));
            plug_in.add(objective, &at, samples);
        }
    }

    /// Takes a `point`, and the `mean` that now includes it.
    pub(crate) fn add_step<T: Real>(&mut self, point: &[T], mean: &[f64]) {
        self.steps += 1;
        if let Estimator::RandomScaling(scaling) = &mut self.method {
            scaling.add(self.steps as f64, point, mean);
        }
    }

    /// Whether `mean` is known to be far from the minimiser, by the measure of the noise.
    pub(crate) fn is_far(&self, mean: &[f64]) -> bool {
        matches!(&self.method, Estimator::PlugIn(plug_in) if plug_in.is_far(mean))
    }

    /// The reach of each interval around `mean`. `sequential` says that they decide when the run
    /// stops.
    pub(crate) fn half_widths(
        &self,
        mean: &[f64],
        level: f64,
        sequential: bool,
    ) -> Result<Vec<f64>> {
        check::probability("the level", level)?;
        let mut halves = match &self.method {
            Estimator::PlugIn(plug_in) => plug_in.half_widths(mean, level)?,
            Estimator::RandomScaling(scaling) => {
                scaling.half_widths(self.steps as f64, mean, level, sequential)
            }
        };
        for half in &mut halves {
            if self.steps < LEAST_STEPS || half.is_nan() || *half == 0.0 {
                *half = f64::INFINITY;
            }
        }
        Ok(halves)
    }

    pub(crate) fn validate(&self, len: usize) -> Result<()> {
        match &self.method {
            Estimator::PlugIn(plug_in) => plug_in.validate(len),
            Estimator::RandomScaling(scaling) => scaling.validate(len),
        }
    }
}
