//! The filter's state, its forecast and its update.

use faer::Mat;
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, dot};
use uq_core::{Observation, OnlineModel, PendingUpdate, Prediction, Result, Rows, check};
use uq_linalg::{Cholesky, Projection, WeightPosterior, Whitener, product};

use super::rule::Pruning;
use super::slots::SlotAllocator;
use crate::points::Points;
use crate::stream::gains::{Gains, divergence};
use crate::stream::prior::Prior;

/// The largest budget. The model then takes 200 MB, and over 1 GB while it retunes.
pub const MAX_BUDGET: usize = 4096;

/// Added to the diagonal of the dictionary's correlations, which bounds their condition number.
pub(super) const JITTER: f64 = 1e-8;

/// The factor on a candidate point's expected squared mean shift, when its gain is compared with
/// the dictionary's. At 1, each candidate only replaces the previous one, at twice the cost.
const CANDIDATE_GAIN_DISCOUNT: f64 = 0.2;

/// Rows between refactorings, which clear the rounding error of the updates.
const REFACTOR_INTERVAL: u32 = 1 << 15;

/// A streaming GP with given hyperparameters, and none of [`StreamingGp`](crate::StreamingGp)'s
/// tuning, guards or calibration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompressedGp {
    pub(super) prior: Prior,
    pub(super) budget: usize,
    pub(super) pruning: Pruning,
    frozen: bool,
    pub(super) dictionary: Points,
    pub(super) slots: SlotAllocator,
    pub(super) whitener: Whitener,
    /// The level's and the plane's weights, then the dictionary's.
    pub(super) posterior: WeightPosterior,
    pub(super) gains: Gains,
    #[serde(deserialize_with = "uq_core::file::count")]
    pruned: u64,
    rows_since_refactoring: u32,
}

impl CompressedGp {
    /// A model that has seen nothing and will keep at most `budget` points.
    ///
    /// # Errors
    /// If a hyperparameter is out of range, or the budget is not from 1 to [`MAX_BUDGET`].
    pub fn new(prior: Prior, budget: usize) -> Result<Self> {
        prior.validate()?;
        let gp = Self {
            dictionary: Points::new(prior.inputs()),
            posterior: WeightPosterior::new(prior.linear_weights())?,
            prior,
            budget,
            pruning: Pruning::default(),
            frozen: false,
            slots: SlotAllocator::default(),
            whitener: Whitener::default(),
            gains: Gains::default(),
            pruned: 0,
            rows_since_refactoring: 0,
        };
        gp.validate().map(|()| gp)
    }

    /// The same model with another rule for pruning.
    ///
    /// # Errors
    /// If a tolerance is out of range.
    pub fn with_pruning(self, pruning: Pruning) -> Result<Self> {
        pruning.check_tolerance().map(|()| Self { pruning, ..self })
    }

    /// Its rule for pruning.
    pub fn pruning(&self) -> Pruning {
        self.pruning
    }

    /// A model whose dictionary is `points` for good. Without drift it equals the batch FITC fit.
    ///
    /// # Errors
    /// As [`new`](Self::new), or if the points have the wrong width.
    pub fn with_dictionary(prior: Prior, points: Rows<'_>) -> Result<Self> {
        check::length("inputs in a point", prior.inputs(), points.width())?;
        let mut gp = Self::new(prior, points.len())?;
        (gp.dictionary, gp.frozen) = (Points::from_rows(points), true);
        gp.slots.occupied = (0..points.len()).collect();
        gp.posterior = WeightPosterior::new(gp.prior.linear_weights() + points.len())?;
        gp.set_basis(&gp.factorise_correlations(&gp.prior)?)?;
        Ok(gp)
    }

    /// The hyperparameters.
    pub fn prior(&self) -> &Prior {
        &self.prior
    }

    /// The most points that it will keep.
    pub fn budget(&self) -> usize {
        self.budget
    }

    /// The number of points kept.
    pub fn points(&self) -> usize {
        self.slots.occupied.len()
    }

    /// The distribution of the noise-free target at `x`, `elapsed` after the last row.
    ///
    /// # Errors
    /// If `x` has the wrong length, a value is not finite, or `elapsed` is negative.
    pub fn latent(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        self.to_prediction(&self.compute_query(x, elapsed)?, 0.0)
    }

    /// The same model under other hyperparameters, keeping what the rows so far have taught.
    /// Costs O(m³).
    ///
    /// # Errors
    /// If a hyperparameter is out of range, or so far from the old one that rounding error leaves no
    /// valid posterior.
    pub fn retuned(&self, prior: Prior) -> Result<Self> {
        prior.validate()?;
        check::length("inputs", self.prior.inputs(), prior.inputs())?;
        let (old, factor) = (&self.prior, self.factorise_correlations(&prior)?);
        let (linear, points) = (old.linear_weights(), self.dictionary.len());
        let ratio = |new: f64, old: f64| if old > 0.0 { new / old } else { 0.0 };

        // The old weights that describe the same level, plane and curve as given new ones.
        let mut map = Mat::zeros(linear + points, linear + points);
        let mut shift = vec![0.0; linear + points];
        map[(0, 0)] = ratio(prior.level_sd, old.level_sd);
        shift[1] = ratio(prior.mean - old.mean, old.height_sd);
        for (j, feature) in prior.linear_features(&old.centre).enumerate().skip(1) {
            map[(1, j)] = ratio(feature, old.height_sd);
        }
        for (i, (&new, &old)) in prior.slope_sds.iter().zip(&old.slope_sds).enumerate() {
            map[(2 + i, 2 + i)] = ratio(new, old);
        }
        let curve = product(self.whitener.matrix().as_ref(), factor.lower())?;
        let scale = faer::Scale(prior.kernel.sd / old.kernel.sd);
        map.submatrix_mut(linear, linear, points, points).copy_from(curve * scale);

        // The old rows were learnt with the old noise, and now count as if with the new.
        let weight = (old.noise_sd / prior.noise_sd).powi(2);
        let posterior = self.posterior.transfer(map.as_ref(), &shift, weight)?;
        let mut gp = Self { prior, posterior, ..self.clone() };
        gp.set_basis(&factor)?;
        Ok(gp)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let (budget, points) = (self.budget, self.dictionary.len());
        check::parameter(
            "budget",
            budget as f64,
            (1..=MAX_BUDGET).contains(&budget),
            "from 1 to 4096",
        )?;
        check::index(self.rows_since_refactoring as usize, 2 * REFACTOR_INTERVAL as usize)?;
        self.prior.validate()?;
        self.dictionary.validate(self.prior.inputs())?;
        self.whitener.validate()?;
        self.posterior.validate()?;
        self.gains.validate(points)?;
        self.slots.validate(points).and(self.pruning.check_tolerance())?;
        check::length("whitener rows", points, self.whitener.len())?;
        check::length("weights", self.prior.linear_weights() + points, self.posterior.mean().len())
    }

    fn factorise_correlations(&self, prior: &Prior) -> Result<Cholesky> {
        let mut correlations = prior.kernel.matrix(&self.dictionary, 1.0);
        for &slot in &self.slots.free {
            correlations.row_mut(slot).fill(0.0);
            correlations.col_mut(slot).fill(0.0);
            correlations[(slot, slot)] = 1.0;
        }
        (0..self.dictionary.len()).for_each(|i| correlations[(i, i)] += JITTER);
        Cholesky::new(correlations.as_ref())
    }

    /// Takes `factor` as the basis in which the posterior is already expressed.
    fn set_basis(&mut self, factor: &Cholesky) -> Result<()> {
        let (linear, points) = (self.prior.linear_weights(), factor.len());
        self.whitener = Whitener::new(factor);
        self.rows_since_refactoring = 0;
        let covariance = self.posterior.covariance();
        self.gains.renew(
            self.whitener.matrix().as_ref(),
            &self.posterior.mean()[linear..],
            covariance.submatrix(linear, linear, points, points),
        )
    }

    /// Computes the terms that the forecast and the update share.
    pub(super) fn compute_query(&self, x: &[f64], elapsed: f64) -> Result<Query> {
        check::vector("input", x, self.prior.inputs())?;
        check::non_negative("elapsed time", elapsed)?;
        let (prior, linear) = (&self.prior, self.prior.linear_weights());
        let get_retention = |memory: f64| (-elapsed / memory).exp();
        let mut retention = vec![get_retention(prior.curve_memory); self.posterior.mean().len()];
        retention[0] = get_retention(prior.level_memory);
        retention[1..linear].fill(get_retention(prior.plane_memory));

        let mut correlations = prior.kernel.correlations(&self.dictionary, x);
        self.slots.free.iter().for_each(|&slot| correlations[slot] = 0.0);
        let whitened = self.whitener.whiten(&correlations)?;
        let mut features = Vec::with_capacity(retention.len());
        features.extend(prior.linear_features(x));
        features.extend(whitened.iter().map(|value| prior.kernel.sd * value));
        let projection = self.posterior.project_faded(&features, &retention)?;
        let residual_fraction = (1.0 - dot(&whitened, &whitened)).max(0.0);
        Ok(Query { retention, correlations, whitened, residual_fraction, projection })
    }

    pub(super) fn to_prediction(&self, query: &Query, noise_sd: f64) -> Result<Prediction> {
        let variance =
            query.projection.variance + query.residual_fraction * self.prior.kernel.variance();
        Prediction::normal(
            self.prior.mean + query.projection.mean,
            (variance + noise_sd * noise_sd).sqrt(),
        )
    }

    /// Returns the slot for a new point: a free one, or that of the point with the least gain if
    /// the new point's expected gain is higher.
    fn select_slot(&self, query: &Query, noise: f64) -> Option<usize> {
        if self.frozen || query.residual_fraction <= 2.0 * JITTER {
            return None;
        }
        if self.points() < self.budget || self.pruning != Pruning::InformationGain {
            return Some(self.slots.free.last().copied().unwrap_or(self.dictionary.len()));
        }
        let residual_variance = query.residual_fraction * self.prior.kernel.variance();
        let gain_fraction =
            residual_variance / (residual_variance + query.projection.variance + noise);
        self.gains.weakest_below(divergence(CANDIDATE_GAIN_DISCOUNT * gain_fraction, gain_fraction))
    }

    /// Puts `x` in the dictionary, marginalising out any point in its slot, and brings `query` up
    /// to date. Returns R' times its covariance with the dictionary's weights.
    fn insert_point(&mut self, slot: usize, x: &[f64], query: &mut Query) -> Result<Vec<f64>> {
        let (linear, sd) = (self.prior.linear_weights(), self.prior.kernel.sd);
        let insertion = self.whitener.insert(slot, &query.whitened, 1.0 + JITTER)?;
        let projection = &mut query.projection;
        if slot == self.dictionary.len() {
            self.posterior.push();
            projection.covariance.push(0.0);
        } else if !self.slots.free.contains(&slot) {
            self.count_pruned(slot);
        }
        self.slots.occupy_slot(slot);
        self.dictionary.put(slot, x);
        let mut direction = vec![0.0; linear];
        direction.extend(&insertion.direction);
        let mut dropped = self.posterior.reset(&direction)?;

        // The input's feature along the direction, before and after. Jitter belongs to the stored
        // point, not to the input.
        let before = sd * dot(&insertion.direction, &query.whitened);
        let after = sd * (insertion.pivot - JITTER / insertion.pivot);
        let shared = dot(&direction, &projection.covariance);
        projection.mean -= before * dropped.mean;
        projection.variance += after * after - before * (2.0 * shared - before * dropped.variance);
        add_scaled(&mut dropped.covariance, -dropped.variance, &direction);
        add_scaled(&mut projection.covariance, -before, &dropped.covariance);
        add_scaled(&mut projection.covariance, after - shared, &direction);
        query.residual_fraction = JITTER * (1.0 - JITTER / insertion.pivot.powi(2));

        let [by_dropped, by_row] = self
            .whitener
            .transposed_times([&dropped.covariance[linear..], &projection.covariance[linear..]])?;
        self.gains.replace(slot, &insertion, &dropped, &by_dropped);
        Ok(by_row)
    }

    pub(super) fn count_pruned(&mut self, slot: usize) {
        self.pruned += 1;
        tracing::trace!(point = slot, "pruned");
        if self.pruned.is_multiple_of(self.budget as u64) {
            tracing::debug!(points = self.pruned, "pruned so far");
        }
    }

    /// Returns the forecast at `x`, and the terms that [`apply_update`](Self::apply_update) reuses.
    pub(in crate::stream) fn prepare_forecast(
        &self,
        x: &[f64],
        elapsed: f64,
    ) -> Result<(Prediction, Query)> {
        let query = self.compute_query(x, elapsed)?;
        Ok((self.to_prediction(&query, self.prior.noise_sd)?, query))
    }

    /// Applies the Kalman time update, then the measurement update for any `observation`. `query`
    /// must have been computed for `x` from the current state.
    pub(in crate::stream) fn apply_update(
        &mut self,
        x: &[f64],
        query: Query,
        observation: Option<Observation>,
    ) -> Result<()> {
        observation.as_ref().map_or(Ok(()), Observation::check)?;
        self.posterior.fade(&query.retention)?;
        self.gains.fade(query.retention[query.retention.len() - 1]);
        observation.map_or(Ok(()), |observation| self.learn_observation(x, query, observation))
    }

    fn learn_observation(
        &mut self,
        x: &[f64],
        mut query: Query,
        observation: Observation,
    ) -> Result<()> {
        let noise = self.prior.noise_sd.powi(2) + observation.extra_variance;
        self.gains.visit(&query.correlations);
        let slot = self.select_slot(&query, noise);
        let coupling = match slot {
            Some(slot) => self.insert_point(slot, x, &mut query)?,
            None => {
                let with_points = &query.projection.covariance[self.prior.linear_weights()..];
                let [coupling] = self.whitener.transposed_times([with_points])?;
                coupling
            }
        };
        let noise = (noise + query.residual_fraction * self.prior.kernel.variance())
            .max(query.projection.least_noise);
        let (target, before) = (observation.target - self.prior.mean, &query.projection);
        self.posterior.condition(before, target, noise)?;
        self.gains.observe(&coupling, target - before.mean, before.variance + noise);
        slot.map_or(Ok(()), |slot| self.prune_dictionary(slot))?;

        self.rows_since_refactoring += 1;
        if self.rows_since_refactoring >= REFACTOR_INTERVAL {
            self.rows_since_refactoring = 0;
            match self.retuned(self.prior.clone()) {
                Ok(fresh) => *self = fresh,
                Err(error) => tracing::debug!(%error, "refactorisation deferred"),
            }
        }
        Ok(())
    }
}

pub(in crate::stream) struct Query {
    /// Each weight's decay factor over the elapsed time.
    retention: Vec<f64>,
    correlations: Vec<f64>,
    pub(super) whitened: Vec<f64>,
    /// The fraction of the kernel's variance that the dictionary does not explain: 1 − v'v.
    residual_fraction: f64,
    pub(super) projection: Projection,
}

impl OnlineModel for CompressedGp {
    fn inputs(&self) -> usize {
        self.prior.inputs()
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        self.to_prediction(&self.compute_query(x, elapsed)?, self.prior.noise_sd)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        let (forecast, query) = self.prepare_forecast(x, elapsed)?;
        let x = x.to_vec();
        Ok(PendingUpdate::new(forecast, move |observation| {
            self.apply_update(&x, query, observation)
        }))
    }

    /// Avoids the allocations of a [`PendingUpdate`].
    fn observe(&mut self, x: &[f64], y: f64) -> Result<Prediction> {
        let (forecast, query) = self.prepare_forecast(x, 1.0)?;
        self.apply_update(x, query, Some(Observation::new(y))).map(|()| forecast)
    }
}
