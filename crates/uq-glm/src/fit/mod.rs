//! The steps of a batch fit: a start, a basis that is well conditioned, the peak, and what it
//! implies.

pub(crate) mod design;
pub(crate) mod digest;
mod methods;
pub(crate) mod newton;
mod overdispersion;
pub(crate) mod problem;
pub(crate) mod qr;
mod sandwich;
pub(crate) mod shrinkage;
pub(crate) mod statistics;
pub(crate) mod stochastic;

use std::ops::ControlFlow;

use uq_core::{Error, Family, Likelihood, Link, Result};
use uq_opt::OptimiserBuilder;

use crate::basis::Basis;
use crate::table::Table;
use crate::{Data, Glm, GlmBuilder};
use design::Design;
use newton::{PRECISION, Peak, Watcher};
use problem::Problem;
use shrinkage::Shrinkage;
use stochastic::Loss;

/// The sample for a warm start has at least this many rows for each feature.
const WARM_ROWS: usize = 40;

struct Fit<'a> {
    settings: &'a GlmBuilder,
    table: Table<'a>,
    /// An intercept that suits the mean target.
    level: f64,
}

/// Whether the deviance is a quadratic in the weights.
pub(crate) fn is_linear(likelihood: Likelihood) -> bool {
    (likelihood.family, likelihood.link) == (Family::Gaussian, Link::Identity)
}

pub(crate) fn fit(settings: &GlmBuilder, table: Table<'_>, progress: Watcher<'_>) -> Result<Glm> {
    settings.check(table.source.input_count, table.parts)?;
    let Table { weight, average, .. } = table;
    if weight == 0.0 {
        return Err(Error::NoEstimate("there are no rows with any weight"));
    }
    let family = settings.likelihood.family;
    let is_extreme = family != Family::Gaussian && average == 0.0
        || family == Family::Binomial && average == 1.0;
    if is_extreme && settings.intercept && !settings.firth {
        return Err(Error::NoEstimate(
            "there is no finite estimate, since every target is at the same end of its range; add other rows",
        ));
    }
    let fit = Fit { settings, table, level: level(&table, settings.likelihood.link)? };
    let penalised = settings.penalty.is_some();
    // Only a penalty or a stochastic search depends on the scales.
    let rows = if penalised || settings.optimiser.is_some() { usize::MAX } else { 128 };
    let mut basis = Basis::standard(&table, settings.intercept, rows)?;
    let warm = match &settings.optimiser {
        Some(optimiser) => Some(fit.search(&basis, optimiser, progress)?),
        None => fit.warm_start(&basis),
    };
    let mut peak = fit.start(&basis, warm)?;
    if !penalised && qr::is_needed(peak.information.gram()) {
        basis = qr::rotate(&Design::new(table, &basis))?;
        peak = fit.start(&basis, None)?;
    }

    let mut problem = fit.problem(&basis);
    let is_null = peak.at == basis.only(fit.level) && table.parts[..2] == [false; 2];
    let null_deviance =
        (is_null && problem.likelihood == settings.likelihood).then(|| peak.deviance());
    if settings.firth {
        problem.firth = true;
        peak = Peak::start(&problem, peak.at)?;
    }
    let shrinkage = Shrinkage::new(settings.penalty, weight, &basis, 1);
    peak = peak.climb(&problem, &shrinkage, PRECISION, progress)?;
    if problem.likelihood.family == Family::NegativeBinomial && !settings.fixed_dispersion {
        peak = alternate(&mut problem, peak, &shrinkage, progress)?;
    }
    problem.check_inside(&peak.at, average)?;
    fit.finish(problem, peak, &shrinkage, null_deviance)
}

/// Estimates the negative binomial's α and its weights in turn. They hardly affect each other.
pub(crate) fn alternate(
    problem: &mut Problem<'_>,
    mut peak: Peak,
    shrinkage: &Shrinkage,
    progress: Watcher<'_>,
) -> Result<Peak> {
    for _ in 0..100 {
        let alpha = overdispersion::estimate(problem, &peak.at)?;
        if peak.cancelled || (alpha - problem.likelihood.dispersion).abs() <= 1e-8 * alpha {
            break;
        }
        problem.likelihood.dispersion = alpha;
        peak = Peak { steps: peak.steps, ..Peak::start(problem, peak.at)? }
            .climb(problem, shrinkage, PRECISION, progress)?;
    }
    Ok(peak)
}

impl<'a> Fit<'a> {
    /// A negative binomial starts as a Poisson.
    fn problem(&self, basis: &'a Basis) -> Problem<'a> {
        let mut likelihood = self.settings.likelihood;
        if likelihood.family == Family::NegativeBinomial && !self.settings.fixed_dispersion {
            likelihood.dispersion = 0.0;
        }
        Problem {
            design: Design::new(self.table, basis),
            likelihood,
            firth: false,
            names: self.settings.names.as_ref(),
        }
    }

    /// The peak for a sample of a long table, which saves most passes over all of it.
    fn warm_start(&self, basis: &Basis) -> Option<Vec<f64>> {
        let rows = self.table.source.get_in_memory_batch()?.len();
        let stride = (rows / (WARM_ROWS * basis.len())).min(16);
        let mut sample = self.problem(basis);
        sample.design.stride = stride;
        if stride < 4
            || rows < 50_000
            || is_linear(sample.likelihood)
            || self.settings.penalty.is_some()
        {
            return None;
        }
        let start = Peak::start(&sample, basis.only(self.level))
            .ok()
            .filter(|start| !qr::is_needed(start.information.gram()))?;
        let mut steps = 0..12;
        let mut briefly =
            |_: &_| steps.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
        let peak = start.climb(&sample, &Shrinkage::none(basis.len()), 1e-4, &mut briefly).ok()?;
        (!peak.cancelled).then_some(peak.at)
    }

    fn search(
        &self,
        basis: &Basis,
        optimiser: &OptimiserBuilder,
        progress: Watcher<'_>,
    ) -> Result<Vec<f64>> {
        let (penalty, rows) = (self.settings.penalty, self.table.source.row_count);
        let data = &self.table.source.get_in_memory_batch().ok_or(Error::Conflict {
            name: "optimiser",
            conflicts_with: "fit_in_passes",
            advice: "a stochastic optimiser requires every row in memory; omit it",
        })?;
        let likelihood = self.problem(basis).likelihood;
        let loss = Loss {
            data,
            basis,
            likelihood,
            penalty,
            unit: self.table.weight / rows as f64,
            first: None,
        };
        let optimiser = optimiser.clone().unless_limited((2 * rows as u64).max(20_000));
        let start = self.start(basis, None).map(|peak| peak.at)?;
        let mut optimiser = stochastic::penalised(optimiser, penalty, basis).build(&start)?;
        optimiser.minimise_with_progress(&loss, progress)?;
        Ok(optimiser.solution())
    }

    /// The first valid one of the `warm` start, the intercept alone, and a fit to the targets' own
    /// latents.
    fn start(&self, basis: &Basis, warm: Option<Vec<f64>>) -> Result<Peak> {
        let problem = self.problem(basis);
        let valid = |at: Vec<f64>| {
            Peak::start(&problem, at).ok().filter(|peak| peak.deviance().is_finite())
        };
        (warm.and_then(valid))
            .or_else(|| valid(basis.only(self.level)))
            .or_else(|| valid(problem.start_from_targets(self.table.average).ok()?))
            .ok_or(Error::NoEstimate("no start gives every row a valid mean; check any offsets, or use the family's usual link"))
    }
}

/// An intercept that suits the mean target. A mean on the edge of its range is moved in by half
/// an observation.
pub(crate) fn level(table: &Table<'_>, link: Link) -> Result<f64> {
    let Table { count, weight, average, parts, .. } = *table;
    let inside = [average, average + 0.5 / (count + 1.0), average - 0.5 / (count + 1.0), 1.0];
    let latent = inside
        .into_iter()
        .map(|mean| link.latent(mean))
        .find(|latent| latent.is_finite())
        .unwrap_or(0.0);
    if parts[..2] == [false; 2] {
        return Ok(latent);
    }
    let mean = |of: &dyn Fn(f64) -> f64| {
        let term = |data: &Data<'_>, row| data.observation(row).1 * of(data.case(row).shift());
        table
            .sum(|data| Ok((0..data.len()).map(|row| term(data, row)).sum()))
            .map(|sum| sum / weight)
    };
    let usual = mean(&|shift| shift)?;
    let lift =
        if link == Link::Log { mean(&|shift| (shift - usual).min(600.0).exp())? } else { 1.0 };
    Ok(latent - usual - lift.ln())
}
