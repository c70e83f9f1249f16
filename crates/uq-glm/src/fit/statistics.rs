//! From the peak to a model: the dispersion, the covariance, and measures of fit.

use std::ops::ControlFlow;

use uq_core::{Family, Likelihood, Result};
use uq_linalg::{Cholesky, threads};

use super::design::{Block, Design};
use super::digest::Digest;
use super::newton::{PRECISION, Peak};
use super::problem::Problem;
use super::shrinkage::Shrinkage;
use super::{Fit, qr, sandwich};
use crate::basis::Basis;
use crate::table::Table;
use crate::{Data, Glm, GlmBuilder, StandardErrors, Statistics};

/// What a model needs of its rows, beside the peak.
pub(crate) struct Measures {
    pub(crate) likelihood: Likelihood,
    pub(crate) deviance: f64,
    pub(crate) pearson: f64,
    pub(crate) null_deviance: Option<f64>,
    pub(crate) parts: [bool; 3],
    pub(crate) digest: Digest,
}

impl GlmBuilder {
    fn estimates_scale(&self) -> bool {
        self.likelihood.family.has_scale() && !self.fixed_dispersion
    }

    /// As in R, the likelihood takes the mean deviance for an estimated φ.
    pub(crate) fn scaled(&self, likelihood: Likelihood, deviance: f64, count: f64) -> Likelihood {
        let dispersion =
            if self.estimates_scale() { deviance / count } else { likelihood.dispersion };
        Likelihood { dispersion, ..likelihood }
    }
}

impl Measures {
    /// Sandwich errors need the `rows`.
    pub(crate) fn model(
        self,
        settings: &GlmBuilder,
        basis: Basis,
        peak: Peak,
        shrinkage: &Shrinkage,
        rows: Option<&Problem<'_>>,
    ) -> Result<Glm> {
        let Self { mut likelihood, deviance, pearson, null_deviance, parts, digest } = self;
        let (gram, count) = (peak.information.gram(), digest.count);
        let used = shrinkage.degrees(gram, &peak.at)?;
        let residual_degrees = (count - used).max(0.0);
        if settings.estimates_scale() {
            likelihood.dispersion =
                if residual_degrees > 0.0 { pearson / residual_degrees } else { 0.0 };
        }

        let factor: Cholesky = shrinkage.precision(gram, likelihood.scale())?;
        let covariance = match rows.filter(|_| settings.errors != StandardErrors::Classical) {
            None => factor.inverse() * faer::Scale(likelihood.scale()),
            Some(rows) => sandwich::covariance(rows, &peak.at, &factor, settings.errors, count)?,
        };
        let learnt = !settings.fixed_dispersion
            && !matches!(likelihood.family, Family::Binomial | Family::Poisson);
        let scale = settings.scaled(likelihood, deviance, count).scale().max(1e-280);
        let statistics = Statistics {
            observations: count,
            parameters: used + f64::from(learnt),
            residual_degrees,
            deviance,
            null_deviance,
            log_likelihood: digest.perfect[0] + digest.perfect[1] * scale.ln()
                - 0.5 * deviance / scale,
            steps: peak.steps,
            cancelled: peak.cancelled,
            borrowed: false,
        };
        Ok(Glm {
            likelihood,
            dispersion_degrees: if learnt { residual_degrees } else { f64::INFINITY },
            basis,
            covariance: (0..peak.at.len())
                .flat_map(|j| covariance.col_as_slice(j))
                .copied()
                .collect(),
            weights: peak.at,
            statistics,
            errors: settings.errors,
            penalty: settings.penalty,
            firth: settings.firth,
            parts,
            digest,
            names: settings.names.clone(),
        })
    }
}

impl Fit<'_> {
    /// The `null_deviance` may be known from the start.
    pub(super) fn finish(
        &self,
        mut problem: Problem<'_>,
        mut peak: Peak,
        shrinkage: &Shrinkage,
        null_deviance: Option<f64>,
    ) -> Result<Glm> {
        let (settings, table, basis) = (self.settings, &self.table, problem.design.basis);
        if std::mem::take(&mut problem.firth) {
            peak.information = problem.information(&peak.at)?;
        }
        let [deviance, pearson] = match settings.estimates_scale() || settings.penalty.is_some() {
            false => [peak.deviance(); 2],
            true => problem.design.sum(|block| {
                block.predict(&peak.at);
                [block.terms(&problem.likelihood), block.pearson()]
            })?,
        };
        let (likelihood, deviance) = (problem.likelihood, deviance.max(0.0));
        let is_shaky = || settings.penalty.is_some() && qr::is_needed(peak.information.gram());
        let mut digest = if basis.is_rotated() || is_shaky() {
            let (basis, at) = basis.unrotated(&peak.at);
            Digest::of_rows(&Problem::plain(*table, &basis, likelihood), &at)?
        } else {
            peak.information.log_likelihood = -0.5 * deviance;
            Digest::of_information(table, basis, &peak.at, &peak.information)?
        };
        digest.excess = pearson - deviance;
        digest.perfect = perfect_fit(table, settings.scaled(likelihood, deviance, table.count))?;
        let (null_deviance, parts) =
            (null_deviance.or_else(|| self.null_deviance(&problem)), table.parts);
        Measures { likelihood, deviance, pearson, null_deviance, parts, digest }.model(
            settings,
            basis.clone(),
            peak,
            shrinkage,
            Some(&problem),
        )
    }

    /// That of the intercept alone, or of nothing if there is none. `None` if that model has no
    /// estimate.
    fn null_deviance(&self, problem: &Problem<'_>) -> Option<f64> {
        let basis = Basis::plain(true, 0);
        let null = Problem { design: Design::new(self.table, &basis), ..*problem };
        let level = [if self.settings.intercept { self.level } else { 0.0 }];
        // Only offsets move the best intercept away from that of the mean target.
        let deviance = if self.settings.intercept && self.table.parts[..2] != [false; 2] {
            let start = Peak::start(&null, level.into())
                .ok()
                .filter(|start| start.deviance().is_finite())?;
            start
                .climb(&null, &Shrinkage::none(1), PRECISION, &mut |_| ControlFlow::Continue(()))
                .ok()?
                .deviance()
        } else {
            let own = |block: &mut Block| {
                block.predict(&level);
                [block.terms(&null.likelihood)]
            };
            null.design.sum(own).ok()?[0]
        };
        deviance.is_finite().then_some(deviance.max(0.0))
    }
}

/// The log likelihood of a perfect fit, as a constant and a multiple of log φ. That is exact at this
/// φ, and at any other for the Gaussian and the inverse Gaussian.
pub(crate) fn perfect_fit(table: &Table<'_>, mut likelihood: Likelihood) -> Result<[f64; 2]> {
    if likelihood.scale() < 1e-200 {
        likelihood.dispersion = 1.0;
    }
    let slope = match likelihood.family {
        Family::Gamma | Family::Tweedie { .. } => {
            table.sum(|data| Ok(peak_slope(data, &likelihood)))?
        }
        _ => -0.5 * table.count,
    };
    Ok([table.sum(|data| log_peak(data, &likelihood))? - slope * likelihood.scale().ln(), slope])
}

/// The derivative of [`log_peak`] in log φ, from a sample of a long table.
fn peak_slope(data: &Data<'_>, likelihood: &Likelihood) -> f64 {
    const STEP: f64 = 1e-3;
    let wider = Likelihood { dispersion: likelihood.dispersion * STEP.exp(), ..*likelihood };
    let rows = (0..data.len()).step_by((data.len() / 512).clamp(1, 11) | 1);
    let share = data.len() as f64 / rows.len().max(1) as f64;
    share / STEP
        * rows.map(|row| row_peak(data, row, &wider) - row_peak(data, row, likelihood)).sum::<f64>()
}

fn row_peak(data: &Data<'_>, row: usize, likelihood: &Likelihood) -> f64 {
    let (case, (y, weight), family) = (data.case(row), data.observation(row), likelihood.family);
    let copies = data.frequency(row) * case.weight.filter(|_| family.is_count()).unwrap_or(1.0);
    if weight > 0.0 { copies * likelihood.log_peak(y, case.size(family)) } else { 0.0 }
}

fn log_peak(data: &Data<'_>, likelihood: &Likelihood) -> Result<f64> {
    let family = likelihood.family;
    if data.is_plain() && matches!(family, Family::Gaussian | Family::Binomial) {
        return Ok(data.len() as f64 * likelihood.log_peak(0.0, 1.0));
    }
    // Most counts are small, and the logarithms of their factorials are slow.
    let tabled = if data.is_plain() && family.is_count() { (data.len() / 64).min(256) } else { 0 };
    let small: Vec<f64> = (0..tabled).map(|y| likelihood.log_peak(y as f64, 1.0)).collect();
    let own = |row: usize| row_peak(data, row, likelihood);
    let peak = |row: usize| small.get(data.y[row] as usize).copied().unwrap_or_else(|| own(row));
    if data.len() < 1 << 14 {
        return Ok((0..data.len()).map(peak).sum());
    }
    let add = |sum: &mut f64, other: f64| {
        *sum += other;
        Ok(())
    };
    threads::sum(data.len(), |rows| Ok(rows.map(peak).sum()), add)
}
