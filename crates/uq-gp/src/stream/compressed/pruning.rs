//! The rules that choose which point leaves the dictionary.
//!
//! Information gain decides before a point is inserted, and replaces the lowest-scoring point in one
//! step. The other rules insert every point, learn its row, and then remove points. A removed point
//! is marginalised out, and its slot is uncorrelated with every input until it is reused.

use uq_core::Result;
use uq_core::simd::{add_scaled, dot};
use uq_linalg::Cholesky;

use super::filter::{CompressedGp, JITTER};
use super::rule::Pruning;
use crate::matrices::{row_dots, row_squares};

/// An inducing point of the dictionary. The one with the least `loss` is pruned next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeptPoint {
    /// Its location in input space.
    pub input: Vec<f64>,
    /// The information, in nats, that the data has given about this point's innovation: the part
    /// of the function value that the other points do not predict.
    pub gain: f64,
    /// The recency factor: 1 after a row near the point, decaying to 0.03 without one.
    pub discount: f64,
    /// The pruning rule's score: `gain * discount`, a squared change of the mean, twice a weighted
    /// divergence, a Hellinger distance, or the number of older points.
    pub loss: f64,
}

impl CompressedGp {
    /// The inducing points, oldest first.
    ///
    /// # Errors
    /// If rounding error has left no valid posterior to score them by.
    pub fn dictionary(&self) -> Result<Vec<KeptPoint>> {
        let (gains, losses): (Vec<_>, _) = (self.gains.all().collect(), self.compute_losses()?);
        let point = |&j: &usize| KeptPoint {
            input: self.dictionary.point(j).collect(),
            gain: gains[j].0,
            discount: gains[j].1,
            loss: losses[j],
        };
        Ok(self.slots.occupied.iter().map(point).collect())
    }

    /// Removes points as the rule and the budget require, after the insertion in slot `newest`.
    pub(super) fn prune_dictionary(&mut self, newest: usize) -> Result<()> {
        loop {
            let exceeds_budget = self.slots.occupied.len() > self.budget;
            let tolerance = match self.pruning {
                Pruning::Hellinger { tolerance } => tolerance,
                _ if exceeds_budget => 1.0,
                _ => return Ok(()),
            };
            // If rounding has invalidated the scores, remove the oldest point.
            let losses =
                self.approximate_losses().unwrap_or_else(|_| vec![0.0; self.dictionary.len()]);
            let min_loss_slot = self
                .slots
                .occupied
                .iter()
                .copied()
                .min_by(|&a, &b| losses[a].total_cmp(&losses[b]));
            let Some(slot) = min_loss_slot else { return Ok(()) };
            if !exceeds_budget
                && !self
                    .compute_hellinger_distance(slot)
                    .is_ok_and(|distance| distance <= tolerance)
            {
                return Ok(());
            }
            self.remove_point(slot)?;
            // While the newest point stays, the loss of others does not change the forecast there.
            if slot == newest {
                return Ok(());
            }
        }
    }

    /// Returns the rule's loss for removing the point in each slot.
    fn compute_losses(&self) -> Result<Vec<f64>> {
        match self.pruning {
            Pruning::Hellinger { .. } => (0..self.dictionary.len())
                .map(|slot| self.compute_hellinger_distance(slot))
                .collect(),
            _ => self.approximate_losses(),
        }
    }

    /// The same, with a cheaper approximation of the Hellinger distance that is used for ranking.
    fn approximate_losses(&self) -> Result<Vec<f64>> {
        let (slots, Self { prior, gains, .. }) = (0..self.dictionary.len(), self);
        let shift = |slot| prior.kernel.sd * gains.innovation(slot).shift();
        Ok(match self.pruning {
            Pruning::InformationGain => {
                gains.all().map(|(gain, discount)| gain * discount).collect()
            }
            Pruning::MeanSquare => slots.map(|slot| shift(slot).powi(2)).collect(),
            Pruning::WeightedKl => self.compute_weighted_divergences()?,
            Pruning::Hellinger { .. } => {
                let approximate_loss = |slot| {
                    let innovation = gains.innovation(slot);
                    let variance_increase = (prior.kernel.sd * innovation.sd / prior.noise_sd)
                        .powi(2)
                        * (1.0 - innovation.variance);
                    (shift(slot) / prior.noise_sd).powi(2)
                        + 0.5 * variance_increase * variance_increase
                };
                slots.map(approximate_loss).collect()
            }
            Pruning::Oldest => {
                let mut ranks = vec![0.0; slots.len()];
                self.slots
                    .occupied
                    .iter()
                    .enumerate()
                    .for_each(|(rank, &slot)| ranks[slot] = rank as f64);
                ranks
            }
        })
    }

    /// The distance between the forecasts at a point's input, with it and without it.
    fn compute_hellinger_distance(&self, slot: usize) -> Result<f64> {
        let query = self.compute_query(&self.dictionary.point(slot).collect::<Vec<_>>(), 0.0)?;
        let innovation = self.gains.innovation(slot);
        let column: Vec<f64> =
            self.whitener.column(slot)?.iter().map(|entry| entry * innovation.sd).collect();
        let along = self.prior.kernel.sd * dot(&column, &query.whitened);
        let shared = dot(&column, &query.projection.covariance[self.prior.linear_weights()..]);
        let with = self.to_prediction(&query, self.prior.noise_sd)?.variance();
        let without = (with + along * (along * (1.0 + innovation.variance) - 2.0 * shared))
            .max(f64::MIN_POSITIVE);
        let overlap = 0.25 * (-((with - without) / (with + without)).powi(2)).ln_1p()
            - 0.25 * (along * innovation.mean).powi(2) / (with + without);
        Ok((-overlap.exp_m1()).sqrt())
    }

    /// McIntire et al.'s score, which has a closed form in whitened coordinates. With N(μ, P) the
    /// curve's weights, the weighting moves their mean by q = Pμ/μ'μ.
    fn compute_weighted_divergences(&self) -> Result<Vec<f64>> {
        let (linear, points) = (self.prior.linear_weights(), self.dictionary.len());
        let (mean, covariance) = (&self.posterior.mean()[linear..], self.posterior.covariance());
        let covariance = covariance.submatrix(linear, linear, points, points);
        let inverse = Some(dot(mean, mean).recip()).filter(|&inverse| inverse < 1e9).unwrap_or(0.0);
        let mean_shift: Vec<f64> =
            row_dots(covariance, mean).iter().map(|value| inverse * value).collect();
        let (mut solved, [point_shifts]) = (
            self.whitener.matrix().transpose().to_owned(),
            self.whitener.transposed_times([&mean_shift])?,
        );
        Cholesky::with_jitter(covariance)?.substitution().solve_rows(solved.as_mut())?;
        let (squares, along) = (row_squares(solved.as_ref()), dot(&mean_shift, mean));
        let score = |slot: usize| {
            let innovation = self.gains.innovation(slot);
            let (point_shift, precision) =
                (point_shifts[slot] * innovation.sd, squares[slot] * innovation.sd * innovation.sd);
            let kept = inverse * (along - 2.0 * point_shift * innovation.mean)
                + point_shift * point_shift * (precision + 1.0);
            (innovation.mean + point_shift).powi(2) - kept + innovation.variance * (precision + 1.0)
                - 2.0
                - innovation.variance.ln()
        };
        Ok((0..points).map(score).collect())
    }

    fn remove_point(&mut self, slot: usize) -> Result<()> {
        let linear = self.prior.linear_weights();
        let insertion =
            self.whitener.insert(slot, &vec![0.0; self.dictionary.len()], 1.0 + JITTER)?;
        let direction = [&vec![0.0; linear][..], &insertion.direction].concat();
        let mut dropped = self.posterior.reset(&direction)?;
        add_scaled(&mut dropped.covariance, -dropped.variance, &direction);
        let [coupling] = self.whitener.transposed_times([&dropped.covariance[linear..]])?;
        self.gains.replace(slot, &insertion, &dropped, &coupling);
        self.slots.free_slot(slot);
        self.count_pruned(slot);
        Ok(())
    }
}
