//! Newton's method with the expected information, which is iteratively reweighted least squares.

use std::ops::ControlFlow;

use uq_core::simd::{add_scaled, dot};
use uq_core::{Error, Progress, Result};
use uq_linalg::Information;

use super::shrinkage::Shrinkage;

const MOST_STEPS: usize = 500;

/// The last step then changes standard errors by under a millionth.
pub(crate) const PRECISION: f64 = 1e-13;

pub(crate) type Watcher<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// A log likelihood to climb.
pub(crate) trait Surface {
    /// What the rows say at these weights. Its log likelihood is minus half the deviance, and NaN
    /// if the weights are outside the family's domain.
    fn gather(&self, at: &[f64]) -> Result<Information>;

    /// Fails with [`Error::Separation`] if the likelihood rises for ever along `step`.
    fn check_finite(&self, _step: &[f64]) -> Result<()> {
        Ok(())
    }

    /// The number of observations.
    fn count(&self) -> f64;
}

/// Weights, and what the rows say there or within rounding of there.
pub(crate) struct Peak {
    pub(crate) at: Vec<f64>,
    pub(crate) information: Information,
    pub(crate) steps: usize,
    pub(crate) cancelled: bool,
}

impl Peak {
    pub(crate) fn start(surface: &impl Surface, at: Vec<f64>) -> Result<Self> {
        Ok(Self { information: surface.gather(&at)?, at, steps: 0, cancelled: false })
    }

    pub(crate) fn deviance(&self) -> f64 {
        -2.0 * self.information.log_likelihood
    }

    /// Climbs until a step would gain less than `precision` of the deviance, and takes that step on
    /// trust. A short table, whose rows each pull harder, is held to more.
    pub(crate) fn climb(
        mut self,
        surface: &impl Surface,
        shrinkage: &Shrinkage,
        precision: f64,
        progress: Watcher<'_>,
    ) -> Result<Self> {
        let (first, mut last_fall) = (self.deviance().abs(), f64::INFINITY);
        for _ in 0..MOST_STEPS {
            let (step, fall) = shrinkage.step(&self.information, &self.at)?;
            let height = self.deviance().abs() + shrinkage.cost(&self.at);
            // Near a true peak the gain collapses from step to step. Under separation it only
            // shrinks.
            if fall < 1e-9 * first && fall > 0.05 * last_fall && shrinkage.is_none() {
                surface.check_finite(&step)?;
            }
            // Rounding can hide a gain this small.
            let rounding = 1e-9 * height + 1e-20 * first;
            let at_rounding = fall >= last_fall && fall <= rounding;
            if fall <= precision * (1e-3 * surface.count()).clamp(0.01, 1.0).powi(2) * height
                || at_rounding
            {
                add_scaled(&mut self.at, 1.0, &step);
                self.information.log_likelihood += 0.5 * fall.min(self.deviance().max(0.0));
                self.information.follow(&step)?;
                return Ok(self);
            }
            if progress(&Progress {
                stage: "fitting",
                done: self.steps,
                most: self.steps.max(7) + 1,
            })
            .is_break()
            {
                return Ok(Self { cancelled: true, ..self });
            }
            if !self.advance(surface, shrinkage, &step, fall, fall < rounding)? {
                break;
            }
            last_fall = fall;
        }
        Err(Error::NoEstimate(
            "the fit did not settle, as when some mean is pushed to the edge of its range; use the family's \
             usual link, or a penalty",
        ))
    }

    /// Shortens the step until it stays in the domain and gains. Returns whether it moved.
    fn advance(
        &mut self,
        surface: &impl Surface,
        shrinkage: &Shrinkage,
        step: &[f64],
        fall: f64,
        trusted: bool,
    ) -> Result<bool> {
        let cost = |peak: &Self| peak.deviance() + shrinkage.cost(&peak.at);
        let most =
            cost(self) + if trusted { 1e-6 * cost(self).abs() + f64::MIN_POSITIVE } else { 0.0 };
        let mut share = 1.0;
        for tries in 0..64 {
            let mut at = self.at.clone();
            add_scaled(&mut at, share, step);
            let trial = Self::start(surface, at)?;
            // Where the expected information is far from the true curvature, whole steps would
            // swing or crawl.
            let stiffer = (dot(self.information.gradient(), step)
                - dot(trial.information.gradient(), step))
                / fall;
            // Where the slope has levelled as promised, a slight rise is the rounding of large
            // counts.
            let most = if (0.5..1.5).contains(&stiffer) { most + 1e-3 * most.abs() } else { most };
            if tries == 0
                && ((1.5..1e4).contains(&stiffer)
                    || (0.0..0.3).contains(&stiffer) && shrinkage.is_none())
            {
                share /= stiffer.max(1.0 / 16.0);
            } else if cost(&trial) < most {
                *self = Self { steps: self.steps + 1, ..trial };
                return Ok(true);
            } else {
                share *= 0.5;
            }
        }
        Ok(false)
    }
}
