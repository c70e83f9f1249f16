//! The information gain of each dictionary point, kept current in O(m) a row.
//!
//! A point's *innovation* is the part of the function's value there that the other points do not
//! predict. Standardised, its prior is N(0, 1). With posterior N(a, s), the point's gain is
//! KL(posterior ‖ prior) = ½(a² + s − 1 − ln s): what the data has taught that only this point holds.
//!
//! Information about a place that the stream has left is less likely to be needed, so for pruning a
//! gain is discounted by the time since a row came near its point.
//!
//! With R the whitener and N(μ, P) the whitened weights, the innovation of point j is Rⱼ'w/‖Rⱼ‖.

use faer::MatRef;
use serde::{Deserialize, Serialize};
use uq_core::simd::{dot, vectorised};
use uq_core::{Result, check};
use uq_linalg::{Insertion, Projection, product};

/// KL(N(a, 1 − `explained`) ‖ N(0, 1)), from a².
pub(super) fn divergence(squared_mean: f64, explained: f64) -> f64 {
    let explained = explained.clamp(0.0, 1.0 - f64::EPSILON);
    0.5 * (squared_mean - explained - (-explained).ln_1p())
}

/// A point's innovation.
pub(super) struct Innovation {
    /// Its prior sd, as a share of the curve's.
    pub(super) sd: f64,
    /// Its posterior, in units of that.
    pub(super) mean: f64,
    pub(super) variance: f64,
}

impl Innovation {
    /// What it adds to the mean at its point, in units of the curve's sd.
    pub(super) fn shift(&self) -> f64 {
        self.sd * self.mean
    }
}

/// Functions of the whitener and the posterior, which are updated incrementally.
///
/// They are saved, because recomputing them changes their rounding, and a resumed stream could then
/// prune a different point.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct InnovationCache {
    /// ‖Rⱼ‖².
    precision: Vec<f64>,
    /// Rⱼ'μ.
    mean: Vec<f64>,
    /// Rⱼ'(I − P)Rⱼ.
    explained: Vec<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Gains {
    cache: InnovationCache,
    /// Rows since the stream was last near the point.
    idle: Vec<f64>,
}

impl Gains {
    /// Recomputes every gain, in O(m³).
    pub(super) fn renew(
        &mut self,
        whitener: MatRef<'_, f64>,
        mean: &[f64],
        covariance: MatRef<'_, f64>,
    ) -> Result<()> {
        let (spread, whitener) = (product(covariance, whitener)?, whitener.to_owned());
        let columns = || (0..mean.len()).map(|j| whitener.col_as_slice(j));
        self.cache.precision = columns().map(|column| dot(column, column)).collect();
        self.cache.mean = columns().map(|column| dot(column, mean)).collect();
        self.cache.explained = (columns().enumerate())
            .map(|(j, column)| self.cache.precision[j] - dot(column, spread.col_as_slice(j)))
            .collect();
        self.idle.resize(mean.len(), 0.0);
        Ok(())
    }

    /// Each point's gain, and the discount on it.
    pub(super) fn all(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..self.cache.mean.len()).map(|j| (self.gain(j), self.discount(self.idle[j])))
    }

    pub(super) fn innovation(&self, j: usize) -> Innovation {
        let (sd, explained) = (
            self.cache.precision[j].sqrt().recip(),
            self.cache.explained[j] / self.cache.precision[j],
        );
        Innovation {
            sd,
            mean: sd * self.cache.mean[j],
            variance: (1.0 - explained).clamp(f64::EPSILON, 1.0),
        }
    }

    fn gain(&self, j: usize) -> f64 {
        divergence(
            self.cache.mean[j].powi(2) / self.cache.precision[j],
            self.cache.explained[j] / self.cache.precision[j],
        )
    }

    /// The point with the least discounted gain, if that is below `limit`.
    pub(super) fn weakest_below(&self, mut limit: f64) -> Option<usize> {
        // The start of the logarithm's series is a lower bound, and rules out most points cheaply.
        let mut bounds = self.cache.precision.clone();
        vectorised(
            #[inline(always)]
            || {
                let points = bounds
                    .iter_mut()
                    .zip(&self.cache.mean)
                    .zip(&self.cache.explained)
                    .zip(&self.idle);
                for (((bound, mean), explained), &idle) in points {
                    let scale = bound.recip();
                    let share = (explained * scale).clamp(0.0, 1.0);
                    let series = 0.25 + share * (1.0 / 6.0 + share * (0.125 + share * 0.1));
                    *bound =
                        (0.5 * mean * mean * scale + share * share * series) * self.discount(idle);
                }
            },
        );
        let mut weakest = None;
        for (j, &bound) in bounds.iter().enumerate() {
            if bound < limit {
                let value = self.gain(j) * self.discount(self.idle[j]);
                (weakest, limit) = if value < limit { (Some(j), value) } else { (weakest, limit) };
            }
        }
        weakest
    }

    #[inline(always)]
    fn discount(&self, idle: f64) -> f64 {
        let patience = (2.0 * self.idle.len() as f64).powi(2);
        // The floor stops a trifling gain nearby from displacing a large one elsewhere.
        (patience / (patience + idle * idle)).max(0.03)
    }

    /// Counts a row with these correlations to the points. It is near those that are at most twice
    /// as unlike it as the nearest, and not far less correlated.
    pub(super) fn visit(&mut self, correlations: &[f64]) {
        vectorised(
            #[inline(always)]
            || {
                // Positive numbers are ordered as their bits, and a maximum of those vectorises.
                let nearest =
                    f64::from_bits(correlations.iter().map(|k| k.to_bits()).max().unwrap_or(0));
                let near = (2.0 * nearest - 1.0).max(0.3 * nearest);
                for (idle, &correlation) in self.idle.iter_mut().zip(correlations) {
                    *idle = if correlation >= near { 0.0 } else { *idle + 1.0 };
                }
            },
        );
    }

    pub(super) fn fade(&mut self, retention: f64) {
        self.cache.mean.iter_mut().for_each(|mean| *mean *= retention);
        self.cache.explained.iter_mut().for_each(|explained| *explained *= retention * retention);
    }

    /// Follows a new point into `place`. `dropped` is the innovation that made way for it, and
    /// `coupling` is R' times its covariance with the weights that stay.
    pub(super) fn replace(
        &mut self,
        place: usize,
        insertion: &Insertion,
        dropped: &Projection,
        coupling: &[f64],
    ) {
        let len = insertion.lost.len();
        for part in [
            &mut self.cache.precision,
            &mut self.cache.mean,
            &mut self.cache.explained,
            &mut self.idle,
        ] {
            part.resize(len, 0.0);
        }
        let (precision, mean, explained) = (
            &mut self.cache.precision[..len],
            &mut self.cache.mean[..len],
            &mut self.cache.explained[..len],
        );
        let (lost, gained, coupling) =
            (&insertion.lost[..len], &insertion.gained[..len], &coupling[..len]);
        for j in 0..len {
            precision[j] += gained[j] * gained[j] - lost[j] * lost[j];
            mean[j] -= lost[j] * dropped.mean;
            explained[j] += lost[j] * (2.0 * coupling[j] - lost[j] * (1.0 - dropped.variance));
        }
        (precision[place], mean[place], explained[place]) = (gained[place].powi(2), 0.0, 0.0);
        self.idle[place] = 0.0;
    }

    /// Follows an observation whose error had the given variance. `coupling` is R' times its
    /// covariance with the weights.
    pub(super) fn observe(&mut self, coupling: &[f64], error: f64, variance: f64) {
        let precision = variance.recip();
        for ((mean, explained), coupling) in
            self.cache.mean.iter_mut().zip(&mut self.cache.explained).zip(coupling)
        {
            *mean += coupling * precision * error;
            *explained += coupling * precision * coupling;
        }
    }

    pub(super) fn validate(&self, len: usize) -> Result<()> {
        let lens = [
            self.cache.precision.len(),
            self.cache.mean.len(),
            self.cache.explained.len(),
            self.idle.len(),
        ];
        lens.into_iter().try_for_each(|found| check::length("gains", len, found))
    }
}
