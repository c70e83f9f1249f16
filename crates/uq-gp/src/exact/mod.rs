//! The exact Gaussian process: mean k'(K + σ²I)⁻¹y, variance κ − k'(K + σ²I)⁻¹k + σ².

mod builder;
mod persist;
mod table;
mod tune;

use faer::{Mat, MatMut};
use uq_core::{Error, Model, Prediction, Result, Rows, check};

pub use builder::ExactGpBuilder;
pub(crate) use table::Table;
use table::row_noise;
pub(crate) use tune::tune;

use crate::batch::{Factor, Latent, Posterior, Process, shared_methods};
use crate::evidence::log_evidence;
use crate::kernel::{Pairs, Parameter};

use crate::points::Points;
use crate::{ColumnNames, Tuning};

/// A Gaussian process that keeps every row.
///
/// Fitting costs O(n³). Predicting, adding and removing a row cost O(n²).
///
/// ```
/// use uq_gp::{ExactGp, Model, Rows};
///
/// let x: Vec<f64> = (0..60).map(f64::from).collect();
/// let y: Vec<f64> = x.iter().map(|x| (x / 6.0).sin() + 0.05 * (x * x).sin()).collect();
/// let gp = ExactGp::builder().fit(Rows::new(&x, 1)?, &y)?;
/// assert!(gp.predict_one(&[9.4])?.interval(0.95)?.contains(1.0));
/// # Ok::<(), uq_gp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ExactGp {
    process: Process,
    table: Table,
    memory_limit: u64,
    tuning: Option<Tuning>,
    names: Option<ColumnNames>,
    factor: Factor,
    /// L⁻¹(y − mean).
    whitened: Vec<f64>,
}

impl ExactGp {
    /// The most rows, whatever the memory limit.
    pub const MAX_ROWS: usize = 50_000;

    fn new(
        process: Process,
        table: Table,
        memory_limit: u64,
        tuning: Option<Tuning>,
        names: Option<ColumnNames>,
    ) -> Result<Self> {
        let factor = table.factor(&process, Mat::new())?;
        let whitened = factor.solve_lower(&table.centred(&process))?;
        Ok(Self { process, table, memory_limit, tuning, names, factor: factor.into(), whitened })
    }

    shared_methods!();

    /// How many rows it holds.
    pub fn rows(&self) -> usize {
        self.table.len()
    }

    /// The targets held.
    pub fn targets(&self) -> &[f64] {
        &self.table.targets
    }

    /// The sd of the noise that all rows share.
    pub fn noise_sd(&self) -> &Parameter {
        &self.process.noise
    }

    /// The most variance that was added to a row's noise to keep the matrix positive definite. It is
    /// zero unless the noise sd is about a millionth of the kernel's, and at most 1e-6 of the row's variance.
    pub fn jitter(&self) -> f64 {
        let added = |(prior, &known): (f64, &f64)| {
            let noise = row_noise(&self.process, known, prior);
            noise - (self.process.noise_variance() + known)
                + self.factor.cholesky.jitter() * (prior + noise)
        };
        let priors = self.kernel().diagonal(&self.table.points);
        priors.into_iter().zip(&self.table.known).map(added).fold(0.0, f64::max)
    }

    /// The log of the density of the targets under the prior.
    pub fn log_evidence(&self) -> f64 {
        log_evidence(&self.factor.cholesky, &self.whitened)
    }

    /// The prediction of each row's target from all the other rows, in O(n³).
    ///
    /// # Errors
    /// If the sums overflow.
    pub fn leave_one_out(&self) -> Result<Vec<Prediction>> {
        let alpha = self.factor.cholesky.solve(&self.table.centred(&self.process))?;
        let precisions = self.factor.substitution().inverse_diagonal();
        let predict = |i: usize| {
            let (known, noise_sd) = (self.table.known[i], self.process.noise.value);
            let latent = (precisions[i].recip() - known - noise_sd * noise_sd).max(0.0);
            let sd = self.process.predictive_sd(latent, noise_sd).hypot(known.sqrt());
            Prediction::normal(self.table.targets[i] - alpha[i] / precisions[i], sd)
        };
        (0..self.rows()).map(predict).collect()
    }

    /// How much each input matters: about the sd that it adds to the predicted mean, found by shuffling it.
    ///
    /// # Errors
    /// If the sums overflow.
    pub fn relevance(&self) -> Result<Vec<f64>> {
        self.relevance_on(Rows::new(&self.table.points.to_flat(), self.inputs())?, self.names())
    }

    /// Adds a row, and returns the prediction made for it before. The hyperparameters stay.
    ///
    /// # Errors
    /// If `x` has the wrong length, a value is not finite, or the memory limit is reached.
    pub fn observe(&mut self, x: &[f64], y: f64) -> Result<Prediction> {
        check::value("target", y)?;
        check_memory(self.rows() + 1, self.memory_limit)?;
        let (before, n) = (self.predict_one(x)?, self.rows());
        let (mut cross, prior) = (vec![0.0; n], self.kernel().variance(x));
        self.kernel().fill(Pairs { points: &self.table.points, first: 0, x }, &mut cross);
        let variance = prior + row_noise(&self.process, 0.0, prior);
        self.factor.change(|factor| factor.append(&cross, variance))?;
        self.whitened.push((y - before.mean()) / self.factor.cholesky.lower()[(n, n)]);
        self.table.points.push(x);
        self.table.targets.push(y);
        self.table.known.push(0.0);
        Ok(before)
    }

    /// Removes row `index`. Later rows move up by one.
    ///
    /// # Errors
    /// If there is no such row.
    pub fn remove(&mut self, index: usize) -> Result<()> {
        self.factor.change(|factor| factor.remove(index))?;
        self.table.points.remove(index);
        self.table.targets.remove(index);
        self.table.known.remove(index);
        self.whitened = self.factor.cholesky.solve_lower(&self.table.centred(&self.process))?;
        Ok(())
    }

    /// Predicts observations that have known noise in addition to the model's: the sd of row `i` is
    /// `sd.hypot(sds[i])`, where `sd` is that of [`predict`](Model::predict).
    ///
    /// # Errors
    /// If `rows` have the wrong width, or `sds` is not one finite, non-negative value per row.
    pub fn predict_with_known_noise(&self, rows: Rows<'_>, sds: &[f64]) -> Result<Vec<Prediction>> {
        check::length("known noise sds", rows.len(), sds.len())?;
        if let Some(row) = check::first_unmet(sds, |sd| sd >= 0.0 && sd.is_finite()) {
            let requirement = "finite and not negative";
            return Err(Error::Row { what: "known noise sd", row, value: sds[row], requirement });
        }
        let add_noise = |(prediction, &known_sd): (Prediction, &f64)| {
            Prediction::normal(prediction.mean(), prediction.sd().hypot(known_sd))
        };
        self.predict(rows)?.into_iter().zip(sds).map(add_noise).collect()
    }

    fn observation(&self, latent: Latent) -> Result<Prediction> {
        Prediction::normal(
            latent.mean,
            self.process.predictive_sd(latent.variance(), self.process.noise.value),
        )
    }
}

impl Posterior for ExactGp {
    fn process(&self) -> &Process {
        &self.process
    }

    fn weights(&self) -> &[f64] {
        &self.whitened
    }

    fn factor(&self) -> &Factor {
        &self.factor
    }

    fn points(&self) -> Option<&Points> {
        Some(&self.table.points)
    }

    fn covariances(&self, points: &Points, out: MatMut<'_, f64>) {
        self.kernel().cross(points, &self.table.points, out);
    }

    fn precision(&self) -> Option<&Factor> {
        None
    }
}

impl Model for ExactGp {
    fn inputs(&self) -> usize {
        self.table.points.inputs()
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        self.observation(self.latent_at(x)?)
    }

    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Prediction>> {
        self.each_latent(rows, |latent| self.observation(latent))
    }
}

fn check_memory(rows: usize, limit: u64) -> Result<()> {
    let needed = (rows as u64).saturating_pow(2).saturating_mul(16);
    let advice = "an exact GP cannot hold this many rows, so use the sparse GP";
    check::memory(needed, limit, advice)?;
    // A file names its own limit, so that alone would not bound what opening it takes.
    let requirement = "at most 50,000 for an exact GP; use the sparse GP";
    check::parameter("the number of rows", rows as f64, rows <= ExactGp::MAX_ROWS, requirement)
}
