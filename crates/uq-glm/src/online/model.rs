//! The online GLM's state, its forecasts and its file.

use serde::{Deserialize, Serialize};
use uq_core::{
    ColumnNames, Family, Likelihood, Link, ModelFile, Observation, OnlineModel, PendingUpdate,
    Persist, Prediction, Result, check, file,
};
use uq_linalg::{BatchPosterior, Projection};

use crate::basis::Basis;
use crate::{Case, Coefficient, GlmBuilder, coefficient};

/// An input above this multiple of its range would overflow, and the rows so far do not inform it.
pub(super) const MAX_INPUT_RANGE_RATIO: f64 = 1e30;

/// A GLM that learns one row at a time, in O(p²) time and fixed memory, and has standard errors
/// throughout.
///
/// ```
/// use uq_glm::{Family, OnlineGlm, OnlineModel};
///
/// let mut glm = OnlineGlm::builder(Family::Gaussian).build(1)?;
/// for hour in (0..200).map(f64::from) {
///     let forecast = glm.observe(&[hour], 3.0 + 0.5 * hour + (hour * hour).sin())?;
///     println!("{:.1}", forecast.interval(0.95)?);
/// }
/// assert!(glm.coefficients()[1].interval(0.99)?.contains(0.5));
/// # Ok::<(), uq_glm::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnlineGlm {
    pub(super) likelihood: Likelihood,
    /// Centred on the first rows, unless the prior is the user's.
    pub(super) basis: Basis,
    pub(super) posterior: BatchPosterior,
    /// The root of each weight's prior precision is `firmness` times its feature's range: for the
    /// Gaussian its largest recent value, and otherwise its usual one.
    pub(super) ranges: Vec<f64>,
    pub(super) firmness: f64,
    pub(super) has_prior: bool,
    /// The first row's weight.
    pub(super) unit: f64,
    pub(super) first_rows: Option<WarmUp>,
    /// `None` if the dispersion is known.
    pub(super) noise: Option<Noise>,
    pub(super) memory: f64,
    /// The share of the prior that forgetting has worn away.
    pub(super) owed: f64,
    pub(super) parts: Option<[bool; 3]>,
    #[serde(deserialize_with = "uq_core::file::count")]
    pub(super) rows: u64,
    pub(super) names: Option<ColumnNames>,
}

/// The first rows, which are kept for refitting.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct WarmUp {
    pub(super) x: Vec<f64>,
    /// Each row's target, weight and offset.
    pub(super) rows: Vec<[f64; 3]>,
}

/// The dispersion is `excess` over `unit`, two sums over `degrees` rows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Noise {
    pub(super) excess: f64,
    pub(super) unit: f64,
    pub(super) degrees: f64,
}

impl OnlineGlm {
    uq_core::impl_file_methods!("online-glm");

    /// The family, the link and the dispersion so far.
    pub fn likelihood(&self) -> Likelihood {
        self.likelihood
    }

    /// The time over which a row's weight falls by a factor of e.
    pub fn memory(&self) -> f64 {
        self.memory
    }

    /// How many rows it has learnt.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub(super) fn features(&self, x: &[f64]) -> Result<Vec<f64>> {
        Ok(self.basis.features(x)?.into_iter().map(check::nearest_usable).collect())
    }

    fn degrees(&self) -> f64 {
        self.noise.map_or(f64::INFINITY, |noise| noise.degrees)
    }

    /// Whether a linear predictor whose variance is `doubt` times the noise's owes more to rows
    /// than to the flat prior, which forgetting makes firmer.
    pub(super) fn is_known(&self, doubt: f64) -> bool {
        self.has_prior || doubt < if self.memory.is_finite() { 1e4 } else { 1e9 }
    }

    /// The posterior of `features`'w for φ = 1. An input that has never moved, or never
    /// by anything like as much, is left out.
    fn project(&self, features: &[f64]) -> Result<(Projection, bool)> {
        let seen: Vec<f64> = features
            .iter()
            .zip(&self.ranges)
            .map(|(&x, &range)| if x.abs() < MAX_INPUT_RANGE_RATIO * range { x } else { 0.0 })
            .collect();
        Ok((self.posterior.project(&seen)?, seen == features))
    }

    /// The intercept, if there is one, and then a coefficient for each input: their posterior means
    /// and sds.
    pub fn coefficients(&self) -> Vec<Coefficient> {
        let variance = |column: &[f64]| {
            let (projection, seen) = self.project(column).ok()?;
            seen.then(|| projection.variance * self.likelihood.scale())
        };
        let degrees =
            if self.likelihood.family.has_scale() { self.degrees() } else { f64::INFINITY };
        coefficient::table(
            &self.basis,
            &self.posterior.mean,
            variance,
            degrees,
            self.names.as_ref(),
        )
    }

    /// The distribution of an observation at `x`, once `elapsed` time has passed.
    ///
    /// # Errors
    /// If an argument is malformed, or `case` has other parts than the rows so far.
    pub fn forecast_case(&self, x: &[f64], case: Case, elapsed: f64) -> Result<Prediction> {
        check::non_negative("the elapsed time", elapsed)?;
        case.check().and(self.parts.map_or(Ok(()), |parts| case.check_parts(parts)))?;
        let features = self.features(x)?;
        let ((projection, seen), scale) = (self.project(&features)?, self.likelihood.scale());
        let of_prior = |(x, range): (&f64, &f64)| {
            if *x == 0.0 { 0.0 } else { (x / (range * self.firmness)).powi(2) }
        };
        let prior: f64 = features.iter().zip(&self.ranges).map(of_prior).sum();
        let variance = (projection.variance * (elapsed / self.memory).min(200.0).exp()).min(prior);
        let sd = if seen && self.is_known(self.unit * variance) {
            (variance * scale).sqrt()
        } else {
            f64::INFINITY
        };
        let latent = projection.mean + case.shift();
        // A stream must go on, however far out a row is.
        let farthest = if self.likelihood.link == Link::Identity { check::LARGEST } else { 230.0 };
        let latent = latent.clamp(-farthest, farthest);
        let size = Some(case.size(self.likelihood.family)).filter(|&size| size > 0.0);
        self.likelihood.predict(latent, sd, size.unwrap_or(1.0), self.degrees())
    }

    /// Learns `y` one unit of time after the previous row, and returns the forecast made before. A
    /// row with no weight changes nothing.
    ///
    /// # Errors
    /// As [`forecast_case`](Self::forecast_case), or if the family cannot give `y`. Nothing has
    /// then changed.
    pub fn observe_case(&mut self, x: &[f64], y: f64, case: Case) -> Result<Prediction> {
        let forecast = self.forecast_case(x, case, 1.0)?;
        self.check_target(y, case)?;
        if case.observation(y).1 > 0.0 {
            self.forget(1.0)?;
            self.learn(x, y, case)?;
        }
        Ok(forecast)
    }

    /// Applies forgetting for `elapsed`, then learns any `observation`. `x` has been validated.
    fn apply_update(
        &mut self,
        x: &[f64],
        elapsed: f64,
        observation: Option<Observation>,
    ) -> Result<()> {
        let Some(observation) = observation else { return self.forget(elapsed) };
        let Observation { target, extra_variance } = observation;
        observation.check()?;
        self.check_target(target, Case::default())?;
        self.forget(elapsed)?;
        let weight = (extra_variance > 0.0 && self.likelihood.family == Family::Gaussian)
            .then(|| (1.0 + extra_variance / self.likelihood.dispersion).recip().max(1e-12));
        // The row is valid, so only overflow can fail the update. The stream then skips the row.
        if let Err(error) = self.learn(x, target, Case { weight, ..Case::default() }) {
            tracing::warn!(%error, "a row overflowed, and was not learnt");
        }
        Ok(())
    }

    fn check_target(&self, y: f64, case: Case) -> Result<()> {
        GlmBuilder::check_parts(self.likelihood, case.parts())?;
        case.unmet(self.likelihood.family, y)
            .map_or(Ok(()), |requirement| check::parameter("the target", y, false, requirement))
    }

    /// What its columns are called.
    pub fn names(&self) -> Option<&ColumnNames> {
        self.names.as_ref()
    }

    pub(super) fn check(&self) -> Result<()> {
        self.likelihood.check().and(self.basis.validate())?;
        let lengths =
            [self.posterior.mean.len(), self.posterior.precision.len(), self.ranges.len()];
        lengths
            .into_iter()
            .try_for_each(|len| check::length("weights", self.basis.coefficients(), len))?;
        check::length("features", self.basis.coefficients(), self.basis.len())
    }
}

/// A decoded model continues with the same bits as the original.
impl Persist for OnlineGlm {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        // The body is the same in formats 1 and 2.
        file.load(Self::FILE_KIND, |saved: Self| saved.check().map(|()| saved))
    }
}

impl OnlineModel for OnlineGlm {
    fn inputs(&self) -> usize {
        self.basis.inputs()
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        self.forecast_case(x, Case::default(), elapsed)
    }

    /// An observation's extra variance lowers a Gaussian row's weight. Other families pass over it. A row
    /// that would overflow the sums is logged as a warning, and left out of [`rows`](Self::rows).
    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        let forecast = self.forecast(x, elapsed)?;
        let x = x.to_vec();
        Ok(PendingUpdate::new(forecast, move |observation| {
            self.apply_update(&x, elapsed, observation)
        }))
    }

    /// Avoids the allocations of a [`PendingUpdate`].
    fn observe(&mut self, x: &[f64], y: f64) -> Result<Prediction> {
        let forecast = self.forecast(x, 1.0)?;
        self.apply_update(x, 1.0, Some(Observation::new(y))).map(|()| forecast)
    }
}
