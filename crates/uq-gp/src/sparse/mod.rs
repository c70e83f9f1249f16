//! Sparse Gaussian processes, which sum up n rows in m inducing variables.

mod basis;
mod builder;
mod calibration;
mod choices;
mod classifier;
mod fit;
mod fit_methods;
mod gradient;
mod merge;
mod persist;
mod problem;
mod qr;
mod quality;
mod select;
mod spread;
mod subspace;
mod table;
mod tune;

use faer::MatMut;
use uq_core::{Family, Interval, Model, Prediction, Result, Rows, check};

use basis::Basis;
pub use builder::SparseGpBuilder;
pub use choices::{Approximation, MAX_INDUCING, Selection, Solver, Subspace};
pub use classifier::{GpClassifier, MAX_CLASSES};
use quality::Quality;
pub use spread::Spread;
pub use table::Visit;

use crate::batch::{Factor, Latent, Posterior, Process, shared_methods};
use crate::kernel::Parameter;
use crate::points::Points;
use crate::{ColumnNames, Tuning};

/// A Gaussian process for any number of rows.
///
/// Fitting costs O(nm²) time, and O(m²) memory beyond the data. A prediction costs O(m²).
///
/// ```
/// use uq_gp::{Family, Model, Rows, SparseGp};
///
/// let hours: Vec<f64> = (0..2000).map(|i| f64::from(i % 24)).collect();
/// let calls: Vec<f64> = (0..2000).map(|i| f64::from(i % 24 / 2 + i * 37 % 5)).collect();
/// let settings = SparseGp::builder().family(Family::Poisson).inducing(12);
/// let gp = settings.fit(Rows::new(&hours, 1)?, &calls)?;
/// let lines_needed = gp.predict_one(&[16.0])?.quantile(0.99)?;
/// assert!((16.0..=20.0).contains(&lines_needed));
/// # Ok::<(), uq_gp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SparseGp {
    process: Process,
    family: Family,
    approximation: Approximation,
    basis: Basis,
    weights: Vec<f64>,
    precision: Factor,
    spread: Spread,
    rows: usize,
    quality: Quality,
    relevance: Vec<f64>,
    tuning: Option<Tuning>,
    names: Option<ColumnNames>,
}

impl SparseGp {
    shared_methods!();

    /// The distribution of the target.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The approximation.
    pub fn approximation(&self) -> Approximation {
        self.approximation
    }

    /// How many rows it was fitted to.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many inducing variables it has. Any that would add nothing were left out.
    pub fn rank(&self) -> usize {
        self.basis.len()
    }

    /// The inducing points, point after point, unless it has a subspace instead.
    pub fn inducing_points(&self) -> Option<Vec<f64>> {
        self.points().map(Points::to_flat)
    }

    /// The sd of the noise as the approximation has it, for a Gaussian target.
    pub fn noise_sd(&self) -> Option<&Parameter> {
        (self.family == Family::Gaussian).then_some(&self.process.noise)
    }

    /// How observations are predicted from the latent function. If anything was tuned, it has been
    /// calibrated on leave-one-out errors.
    pub fn spread(&self) -> Spread {
        self.spread
    }

    /// The share, at most 1e-6, by which the diagonal of the weights' precision was raised so that it could
    /// be factored. It is zero unless the noise is vanishingly small; [`Solver::Qr`] never needs any.
    pub fn jitter(&self) -> f64 {
        self.quality.jitter
    }

    /// The approximation's log evidence.
    pub fn log_evidence(&self) -> f64 {
        self.quality.evidence
    }

    /// Bounds on the exact GP's log evidence at these hyperparameters, for a Gaussian target. If they are
    /// close, more inducing points would change nothing.
    pub fn evidence_bounds(&self) -> Option<Interval> {
        self.quality.bounds.map(|[lower, upper]| Interval { lower, upper })
    }

    /// Smola and Bartlett's certificate G: over the training rows, the squared differences between this
    /// model's means and the exact GP's sum to at most 2G. It comes with [`Selection::MeanSquare`], a
    /// Gaussian target, and any approximation but FITC.
    pub fn gap(&self) -> Option<f64> {
        self.quality.gap
    }

    /// How much each input matters: about the sd that it adds to the latent mean, found by shuffling it.
    pub fn relevance(&self) -> &[f64] {
        &self.relevance
    }

    fn predict_from(&self, latent: Latent) -> Result<Prediction> {
        self.observation(self.spread, latent.mean, latent.variance())
    }
}

impl Posterior for SparseGp {
    fn process(&self) -> &Process {
        &self.process
    }

    fn weights(&self) -> &[f64] {
        &self.weights
    }

    fn factor(&self) -> &Factor {
        &self.basis.factor
    }

    fn points(&self) -> Option<&Points> {
        (!self.basis.is_subspace()).then_some(&self.basis.points)
    }

    fn covariances(&self, points: &Points, out: MatMut<'_, f64>) {
        self.basis.covariances(&self.process.covariance, points, out);
    }

    fn precision(&self) -> Option<&Factor> {
        Some(&self.precision)
    }

    fn keeps_residual(&self) -> bool {
        self.approximation != Approximation::Regressors
    }
}

impl Model for SparseGp {
    fn inputs(&self) -> usize {
        self.basis.points.inputs()
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        self.predict_from(self.latent_at(x)?)
    }

    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Prediction>> {
        self.each_latent(rows, |latent| self.predict_from(latent))
    }
}
