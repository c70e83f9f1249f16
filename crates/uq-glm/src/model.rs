use serde::{Deserialize, Serialize};
use uq_core::simd::dot;
use uq_core::{
    ColumnNames, Family, Interval, Likelihood, Link, Model, Prediction, Result, Rows, Tails, check,
};
use uq_linalg::{rowwise, threads};

use crate::basis::Basis;
use crate::coefficient::{self, form};
use crate::fit::digest::Digest;
use crate::{Case, Coefficient, Penalty, StandardErrors};

/// A fitted generalised linear model.
///
/// Its predictions are distributions of the next observation, with both the family's noise and the
/// doubt about the coefficients. [`mean_interval`](Self::mean_interval) has the latter alone.
#[derive(Clone, Debug)]
pub struct Glm {
    pub(crate) likelihood: Likelihood,
    /// Infinite if the dispersion is known.
    pub(crate) dispersion_degrees: f64,
    pub(crate) basis: Basis,
    /// The features' weights and their covariance.
    pub(crate) weights: Vec<f64>,
    pub(crate) covariance: Vec<f64>,
    pub(crate) statistics: Statistics,
    pub(crate) errors: StandardErrors,
    pub(crate) penalty: Option<Penalty>,
    pub(crate) firth: bool,
    /// Which parts of a [`Case`] it was fitted with.
    pub(crate) parts: [bool; 3],
    pub(crate) digest: Digest,
    pub(crate) names: Option<ColumnNames>,
}

/// Measures of a fit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// The rows with any weight, each counted by its frequency.
    pub observations: f64,
    /// The coefficients, and any dispersion that was estimated. A penalty lowers the effective
    /// number.
    pub parameters: f64,
    /// The observations less the coefficients.
    pub residual_degrees: f64,
    /// Twice the log likelihood that is lost against a perfect fit, for φ = 1.
    pub deviance: f64,
    /// The same for the intercept and any offsets alone, if they have a fit.
    pub null_deviance: Option<f64>,
    /// The log likelihood. An estimated φ counts as the deviance over the observations.
    pub log_likelihood: f64,
    /// Newton's steps over all the rows.
    pub steps: usize,
    /// Whether a progress callback stopped the fit before its end.
    pub cancelled: bool,
    /// Whether its own rows had no estimate, so that all here is for those and the rows of the model
    /// that it was [fitted like](Glm::fit_like) together. Merging counts only its own.
    pub borrowed: bool,
}

impl Statistics {
    /// Akaike's information criterion.
    pub fn aic(&self) -> f64 {
        2.0 * (self.parameters - self.log_likelihood)
    }

    /// The Bayesian information criterion.
    pub fn bic(&self) -> f64 {
        self.parameters * self.observations.ln() - 2.0 * self.log_likelihood
    }
}

impl Glm {
    /// The family, the link and the dispersion. An estimated φ is Pearson's, and the negative
    /// binomial's α has the greatest likelihood.
    pub fn likelihood(&self) -> Likelihood {
        self.likelihood
    }

    /// Measures of the fit.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// How its standard errors were worked out; `None` if it has none.
    pub fn standard_errors(&self) -> Option<StandardErrors> {
        let is_valid =
            self.penalty.is_none() && !self.statistics.cancelled && self.degrees() >= 1.0;
        is_valid.then_some(self.errors)
    }

    /// Its penalty, if it has one.
    pub fn penalty(&self) -> Option<Penalty> {
        self.penalty
    }

    /// What its columns are called.
    pub fn names(&self) -> Option<&ColumnNames> {
        self.names.as_ref()
    }

    /// The same model with other names for its columns.
    ///
    /// # Errors
    /// Unless there is one for each input.
    pub fn named(self, names: ColumnNames) -> Result<Self> {
        check::names(Some(&names), self.inputs())?;
        Ok(Self { names: Some(names), ..self })
    }

    /// The degrees of freedom of its tests; infinite unless φ was estimated.
    pub(crate) fn degrees(&self) -> f64 {
        if self.likelihood.family.has_scale() { self.dispersion_degrees } else { f64::INFINITY }
    }

    /// The intercept, if there is one, and then a coefficient for each input.
    pub fn coefficients(&self) -> Vec<Coefficient> {
        let variance = |column: &[f64]| {
            self.standard_errors().map(|_| form(&self.covariance, column, column).max(0.0))
        };
        coefficient::table(&self.basis, &self.weights, variance, self.degrees(), self.names())
    }

    /// The covariance of the [`coefficients`](Self::coefficients), with zeros for the aliased.
    /// `None` if it has no standard errors.
    pub fn covariance(&self) -> Option<Vec<Vec<f64>>> {
        let (readout, len) =
            (self.standard_errors().map(|_| self.basis.readout())?, self.basis.coefficients());
        let entry = |i, j| form(&self.covariance, readout.col_as_slice(i), readout.col_as_slice(j));
        Some((0..len).map(|i| (0..len).map(|j| entry(i, j)).collect()).collect())
    }

    /// The linear predictor's mean and sd.
    fn linear(&self, x: &[f64], case: Case) -> Result<(f64, f64)> {
        case.check_parts(self.parts)?;
        case.check()?;
        let (mean, sd) = self.at_features(&self.basis.features(x)?);
        Ok((mean + case.shift(), sd))
    }

    #[inline]
    fn at_features(&self, features: &[f64]) -> (f64, f64) {
        let variance = rowwise::square_form(&self.covariance, features);
        let sd = if variance.is_nan() { f64::INFINITY } else { variance.max(0.0).sqrt() };
        (dot(features, &self.weights), sd)
    }

    #[inline]
    fn observation(&self, (latent, sd): (f64, f64), case: Case) -> Result<Prediction> {
        self.likelihood.predict(
            latent,
            sd,
            case.size(self.likelihood.family),
            self.dispersion_degrees,
        )
    }

    /// The distribution of an observation at `x`. Its mean is the fitted one, but a single trial's
    /// probability is averaged over the doubt about the coefficients.
    ///
    /// # Errors
    /// If `x` is malformed, `case` does not suit the model, or the link gives no valid mean there.
    pub fn predict_case(&self, x: &[f64], case: Case) -> Result<Prediction> {
        self.observation(self.linear(x, case)?, case)
    }

    /// The distribution of the linear predictor at `x`.
    ///
    /// # Errors
    /// If `x` is malformed, or the model needs a [`Case`].
    pub fn latent(&self, x: &[f64]) -> Result<Prediction> {
        self.latent_case(x, Case::default())
    }

    /// The same for a row with a `case`, offset included.
    ///
    /// # Errors
    /// If `x` is malformed, or `case` does not suit the model.
    pub fn latent_case(&self, x: &[f64], case: Case) -> Result<Prediction> {
        let (mean, sd) = self.linear(x, case)?;
        match Tails::student(self.degrees()) {
            Ok(tails) => Prediction::new(mean, sd, tails),
            Err(_) => Prediction::normal(mean, f64::INFINITY),
        }
    }

    /// The fitted mean at `x`; for the binomial, of one trial.
    ///
    /// # Errors
    /// As [`latent_case`](Self::latent_case).
    pub fn mean(&self, x: &[f64], case: Case) -> Result<f64> {
        Ok(self.likelihood.nearest_mean(self.linear(x, case)?.0))
    }

    /// A confidence interval for that mean. A new observation often falls outside it.
    ///
    /// # Errors
    /// As [`latent_case`](Self::latent_case), or unless `level` is between 0 and 1.
    pub fn mean_interval(&self, x: &[f64], case: Case, level: f64) -> Result<Interval> {
        let (Interval { lower, upper }, Likelihood { family, link, .. }) =
            (self.latent_case(x, case)?.interval(level)?, self.likelihood);
        if link == Link::Inverse && family == Family::Gaussian && lower * upper <= 0.0 {
            return Ok(Interval::EVERYTHING);
        }
        let [a, b] = [lower, upper].map(|end| self.likelihood.nearest_mean(end));
        Ok(Interval { lower: a.min(b), upper: a.max(b) })
    }
}

impl Model for Glm {
    fn inputs(&self) -> usize {
        self.basis.inputs()
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        self.predict_case(x, Case::default())
    }

    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Prediction>> {
        const BLOCK: usize = 64;
        let (case, len) = (Case::default(), self.basis.len());
        case.check_parts(self.parts)?;
        check::length("inputs in a row", self.inputs(), rows.width())?;
        let stretch = |stretch: std::ops::Range<usize>| {
            let (mut features, mut all) =
                (vec![0.0; BLOCK * len], Vec::with_capacity(stretch.len()));
            // A rotation's rounding depends on the rows beside it.
            let step = if self.basis.is_rotated() { 1 } else { BLOCK };
            for first in stretch.clone().step_by(step) {
                let block = rows.slice(first..stretch.end.min(first + step));
                let features = &mut features[..block.len() * len];
                self.basis.fill(block, features);
                for own in features.chunks_exact(len) {
                    all.push(self.observation(self.at_features(own), case)?);
                }
            }
            Ok(all)
        };
        threads::sum(rows.len(), stretch, |all, more| {
            all.extend(more);
            Ok(())
        })
    }
}
