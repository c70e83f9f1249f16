//! How the posterior takes in a row, and how it forgets.

use uq_core::special::crossing;
use uq_core::{Family, Link, Result, check};

use super::model::{MAX_INPUT_RANGE_RATIO, Noise, OnlineGlm};
use crate::Case;

impl OnlineGlm {
    /// Fades the precision. The prior's share of it is paid back in advance, for a tenth at a time,
    /// so that no variance can pass the prior's.
    pub(super) fn forget(&mut self, elapsed: f64) -> Result<()> {
        let kept = (-elapsed / self.memory).exp().max(1e-12);
        if kept == 1.0 {
            return Ok(());
        }
        self.posterior.precision.scale(kept)?;
        self.owed = 1.0 - kept * (1.0 - self.owed);
        if self.owed > 0.0 {
            // A flat prior would let rounding into the directions that the rows have left.
            let root =
                (self.owed + 0.1).sqrt() * self.firmness * if self.is_flat() { 1e4 } else { 1.0 };
            (0..self.ranges.len())
                .try_for_each(|i| self.posterior.steady(i, root * self.ranges[i]))?;
            self.owed = -0.1;
        }
        if self.is_flat() {
            self.ranges.iter_mut().for_each(|range| *range *= kept.sqrt());
        }
        if let Some(noise) = &mut self.noise {
            *noise = Noise {
                excess: kept * noise.excess,
                unit: kept * noise.unit,
                degrees: kept * noise.degrees,
            };
        }
        Ok(())
    }

    fn is_flat(&self) -> bool {
        !self.has_prior && self.likelihood.link == Link::Identity
    }

    pub(super) fn learn(&mut self, x: &[f64], y: f64, case: Case) -> Result<()> {
        let ((y, weight), shift) = (case.observation(y), case.shift());
        if self.warm_up(x, [y, weight, shift]) {
            (self.rows, self.parts) = (self.rows + 1, Some(case.parts()));
            return Ok(());
        } else if self.rows == 0 && self.is_flat() {
            (self.unit, self.firmness) = (weight, 1e-7 * weight.sqrt());
            if self.basis.intercept {
                (self.basis.centres, self.posterior.mean[0]) = (x.to_vec(), y - shift);
            }
        }
        let features = self.features(x)?;
        for (i, feature) in features.iter().enumerate() {
            let (new, old) = (feature.abs(), self.ranges[i]);
            if new > old && (new > MAX_INPUT_RANGE_RATIO * old || self.is_flat()) {
                self.posterior
                    .steady(i, self.firmness * (new - old).sqrt() * (new + old).sqrt())?;
                self.ranges[i] = new;
            }
        }
        let projection = self.posterior.project(&features)?;
        let (before, variance) = (projection.mean + shift, projection.variance);
        let likelihood = self.likelihood;
        // `pull` is the slope at the mode, which is `variance` times that from the forecast.
        let pull = match likelihood.link {
            Link::Identity => (y - before) / (variance + weight.recip()),
            _ if variance == 0.0 => 0.0,
            _ => {
                let most = if likelihood.link == Link::Log { 230.0 } else { f64::MAX };
                let excess = |f: f64| f - before - variance * weight * likelihood.term(y, f).slope;
                (crossing(
                    before,
                    variance.sqrt().min(1.0),
                    [f64::MIN, most],
                    1e-9 * variance.sqrt(),
                    excess,
                ) - before)
                    / variance
            }
        };
        let mode = before + variance * pull;
        let term = likelihood.term(y, mode);
        let root = weight.sqrt() * term.root;
        for (mean, covariance) in self.posterior.mean.iter().zip(&projection.covariance) {
            let moved = mean + pull * covariance;
            check::parameter("a coefficient", moved, moved.abs() < 1e200, "within ±1e200")?;
        }
        self.posterior.condition(&projection, &features, pull, root)?;
        (self.rows, self.parts) = (self.rows + 1, Some(case.parts()));

        let doubt = root * root * variance;
        let is_known = self.is_known(doubt);
        if let Some(noise) = self.noise.as_mut().filter(|_| is_known && root > 0.0) {
            // The row has drawn the mode towards itself, which this undoes.
            let slope = if variance > 0.0 { pull } else { weight * term.slope };
            let pearson = ((slope / root).powi(2) * (1.0 + doubt)).min(1e280);
            let (excess, unit) = match likelihood.family {
                Family::NegativeBinomial => {
                    let share = (likelihood.link.mean(mode).recip() + likelihood.dispersion)
                        .recip()
                        / (1.0 + doubt);
                    (
                        share * (pearson - 1.0 + likelihood.dispersion * share * (1.0 + doubt)),
                        share * share * (1.0 + doubt),
                    )
                }
                _ => (pearson, 1.0),
            };
            // That is exact only for the Gaussian. Otherwise early rows, whose means were little
            // known, count less.
            let (share, kept) = match likelihood.link {
                Link::Identity => (1.0, 1.0),
                _ => ((1.0 + doubt).powi(-3), 1.0 - (self.rows as f64).recip()),
            };
            *noise = Noise {
                excess: kept * noise.excess + share * excess,
                unit: kept * noise.unit + share * unit,
                degrees: noise.degrees + share,
            };
            self.likelihood.dispersion =
                (noise.excess / noise.unit.max(f64::MIN_POSITIVE)).clamp(0.0, 1e280);
        }
        Ok(())
    }
}
