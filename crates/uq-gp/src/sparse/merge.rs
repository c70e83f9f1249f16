//! Models that are fitted apart, and then joined without their rows.

use uq_core::{Model, Result, Rows, check};
use uq_linalg::BatchPosterior;

use super::problem::Problem;
use super::quality::Quality;
use super::table::{Data, Table, Visit};
use super::{Solver, SparseGp};
use crate::ColumnNames;
use crate::batch::Posterior;

impl SparseGp {
    /// Fits other rows with this model's hyperparameters and inducing points, so that the two can
    /// be [merged](Self::merge). The result knows nothing else of this model's rows.
    ///
    /// # Errors
    /// If the sizes do not match, or the family cannot give a target.
    pub fn fit_like(&self, x: Rows<'_>, y: &[f64]) -> Result<Self> {
        self.like(Table::from_batch(Data { x, y }, self.family)?)
    }

    /// The same for rows that come in batches, as for
    /// [`fit_in_passes`](super::SparseGpBuilder::fit_in_passes).
    ///
    /// # Errors
    /// As [`fit_like`](Self::fit_like), and those of `pass`.
    pub fn fit_like_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
    ) -> Result<Self> {
        self.like(Table::from_pass(&pass, self.family, |_| {})?)
    }

    fn like(&self, table: Table<'_>) -> Result<Self> {
        check::length("inputs in a row", self.inputs(), table.input_count)?;
        let Self { process, basis, family, approximation, .. } = self;
        let problem = Problem::new(table, (process, basis), *family, *approximation);
        let (posterior, quality) = problem.solve_and_assess(Solver::V, &self.weights)?;
        self.with(posterior, Quality { gap: None, ..quality }, table.row_count)
    }

    /// The model of all the rows that the `models` were fitted to. They must share their
    /// hyperparameters and inducing points, as [`fit_like`](Self::fit_like) has them do. For a
    /// Gaussian target it equals one such fit, and otherwise it is close to one.
    ///
    /// ```
    /// use uq_gp::{Model, Rows, SparseGp};
    ///
    /// let x: Vec<f64> = (0..600).map(|i| f64::from(i * 37 % 101) / 10.0).collect();
    /// let y: Vec<f64> = (0..600).map(|i| x[i].sin() + (i % 7) as f64 / 20.0).collect();
    /// let first = SparseGp::builder().inducing(16).fit(Rows::new(&x[..200], 1)?, &y[..200])?;
    /// let second = first.fit_like(Rows::new(&x[200..], 1)?, &y[200..])?;
    ///
    /// let merged = SparseGp::merge(&[&first, &second])?.predict_one(&[5.0])?;
    /// let at_once = first.fit_like(Rows::new(&x, 1)?, &y)?.predict_one(&[5.0])?;
    /// assert!((merged.mean() - at_once.mean()).abs() < 1e-9);
    /// # Ok::<(), uq_gp::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Mismatch`](crate::Error::Mismatch) if they differ. Another if there is no model.
    pub fn merge(models: &[&Self]) -> Result<Self> {
        let (first, _) = check::alike(models, |a, b| {
            [
                ("family", a.family == b.family),
                ("columns", a.inputs() == b.inputs() && ColumnNames::agree(a.names(), b.names())),
                ("approximation", a.approximation == b.approximation),
                ("hyperparameters", a.process == b.process && a.spread == b.spread),
                ("inducing points", a.basis.is_like(&b.basis)),
            ]
        })?;
        let own = |gp: &&Self| BatchPosterior {
            mean: gp.weights.clone(),
            precision: gp.precision.cholesky.clone(),
        };
        let parts: Vec<BatchPosterior> = models.iter().map(own).collect();
        let (posterior, gain) = BatchPosterior::merge(&parts.iter().collect::<Vec<_>>())?;
        let quality = Quality {
            evidence: models.iter().map(|gp| gp.quality.evidence).sum::<f64>() + gain,
            jitter: models
                .iter()
                .map(|gp| gp.jitter())
                .fold(posterior.precision.jitter(), f64::max),
            bounds: None,
            gap: None,
        };
        first.with(
            posterior,
            quality,
            models.iter().fold(0, |rows, gp| gp.rows.saturating_add(rows)),
        )
    }

    /// This model with another posterior. Its points stand in for the rows in judging relevance.
    fn with(&self, posterior: BatchPosterior, quality: Quality, rows: usize) -> Result<Self> {
        let (weights, precision) = (posterior.mean, posterior.precision.into());
        let mut gp = Self { weights, precision, quality, rows, ..self.clone() };
        gp.relevance =
            gp.relevance_on(Rows::new(&gp.basis.points.to_flat(), gp.inputs())?, gp.names())?;
        Ok(gp)
    }
}
