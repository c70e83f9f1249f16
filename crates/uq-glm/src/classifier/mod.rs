//! Multinomial logistic regression. Each class but the first has weights for its log odds against
//! the first.

mod fit;
mod surface;

use faer::Mat;
use serde::{Deserialize, Serialize};
use uq_core::simd::dot;
use uq_core::{Classifier, ColumnNames, ModelFile, Persist, Result, check, file};

pub(crate) use surface::Classes;

use crate::basis::Basis;
use crate::fit::digest::Digest;
use crate::fit::newton::Peak;
use crate::fit::shrinkage::Shrinkage;
use crate::{Coefficient, Penalty, Statistics, coefficient};

/// A fitted multinomial logistic regression. [`fit_classes`](crate::GlmBuilder::fit_classes) makes one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GlmClassifier {
    pub(crate) basis: Basis,
    /// One class after another.
    pub(crate) weights: Vec<f64>,
    pub(crate) covariance: Vec<f64>,
    pub(crate) statistics: Statistics,
    pub(crate) penalty: Option<Penalty>,
    pub(crate) digest: Digest,
    pub(crate) names: Option<ColumnNames>,
}

/// Each class's log odds against the first, the first's own zero included.
fn log_odds(features: &[f64], weights: &[f64]) -> Vec<f64> {
    [0.0]
        .into_iter()
        .chain(weights.chunks_exact(features.len()).map(|own| dot(own, features)))
        .collect()
}

impl GlmClassifier {
    uq_core::impl_file_methods!("glm-classifier");

    pub(crate) fn at_peak(
        basis: Basis,
        peak: Peak,
        shrinkage: &Shrinkage,
        digest: Digest,
        penalty: Option<Penalty>,
        names: Option<ColumnNames>,
    ) -> Result<Self> {
        let (gram, deviance, count) = (peak.information.gram(), peak.deviance(), digest.count);
        let (parameters, covariance) =
            (shrinkage.degrees(gram, &peak.at)?, shrinkage.precision(gram, 1.0)?.inverse());
        let statistics = Statistics {
            observations: count,
            parameters,
            residual_degrees: (count - parameters).max(0.0),
            deviance,
            null_deviance: None,
            log_likelihood: -0.5 * deviance,
            steps: peak.steps,
            cancelled: peak.cancelled,
            borrowed: false,
        };
        let covariance =
            (0..peak.at.len()).flat_map(|j| covariance.col_as_slice(j)).copied().collect();
        Ok(Self { basis, weights: peak.at, covariance, statistics, penalty, digest, names })
    }

    /// Measures of the fit.
    pub fn statistics(&self) -> Statistics {
        self.statistics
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

    /// The covariance of the products of `features` with the weights of two classes, counted from 1.
    fn covariance(&self, [first, second]: [usize; 2], features: &[f64]) -> f64 {
        let (len, all) = (features.len(), self.weights.len());
        let columns = self.covariance.chunks_exact(all).skip((first - 1) * len).zip(features);
        columns.map(|(column, own)| own * dot(&column[(second - 1) * len..], features)).sum()
    }

    /// For each class from 1 on, the coefficients of its log odds against class 0.
    pub fn coefficients(&self) -> Vec<Vec<Coefficient>> {
        let table = |(other, own): (usize, &[f64])| {
            let variance = |column: &[f64]| {
                (self.penalty.is_none() && !self.statistics.cancelled)
                    .then(|| self.covariance([other + 1; 2], column).max(0.0))
            };
            coefficient::table(&self.basis, own, variance, f64::INFINITY, self.names())
        };
        self.weights.chunks_exact(self.basis.len()).enumerate().map(table).collect()
    }
}

impl Persist for GlmClassifier {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.load(Self::FILE_KIND, |saved: Self| {
            saved.basis.validate()?;
            check::names(saved.names(), saved.inputs())?;
            check::vector(
                "weight",
                &saved.weights,
                saved.basis.len() * (saved.classes() - 1).max(1),
            )?;
            saved.digest.validate(&saved.basis, saved.classes() - 1)?;
            check::length("covariances", saved.weights.len().pow(2), saved.covariance.len())?;
            Ok(saved)
        })
    }
}

impl Classifier for GlmClassifier {
    fn classes(&self) -> usize {
        self.weights.len() / self.basis.len() + 1
    }

    fn inputs(&self) -> usize {
        self.basis.inputs()
    }

    /// The odds of each pair of classes are drawn towards even by the doubt about them (MacKay's
    /// approximation).
    fn predict_one(&self, x: &[f64]) -> Result<Vec<f64>> {
        let (features, others) = (self.basis.features(x)?, self.classes() - 1);
        let covariance = Mat::from_fn(others + 1, others + 1, |i, j| {
            if j == 0 || i < j { 0.0 } else { self.covariance([i, j], &features) }
        });
        let odds = log_odds(&features, &self.weights);
        let against = |k: usize, l: usize| {
            let variance =
                covariance[(k, k)] + covariance[(l, l)] - 2.0 * covariance[(k.max(l), k.min(l))];
            ((odds[l] - odds[k]) / (1.0 + std::f64::consts::FRAC_PI_8 * variance.max(0.0)).sqrt())
                .exp()
        };
        let shares: Vec<f64> = (0..=others)
            .map(|k| (0..=others).map(|l| against(k, l)).sum::<f64>().recip())
            .collect();
        let total: f64 = shares.iter().sum();
        Ok(shares.iter().map(|share| share / total).collect())
    }
}
