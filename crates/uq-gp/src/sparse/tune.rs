//! Climbs a sparse GP's evidence, in the hyperparameters and the inducing points.

use uq_core::{Result, Scale};

use super::SparseGpBuilder;
use super::basis::Basis;
use super::problem::Problem;
use super::table::{Data, Table};
use crate::batch::{Evidence, Limits, Process, Tuner};
use crate::points::Points;

/// The share by which tuning raises the variance of each inducing point.
const JITTER: f64 = 1e-11;

/// Hyperparameters and inducing points, as far as tuning has got.
#[derive(Clone)]
pub(super) struct Candidate {
    /// Where the hyperparameters began.
    pub(super) start: Process,
    pub(super) process: Process,
    pub(super) points: Points,
    pub(super) evidence: f64,
}

impl SparseGpBuilder {
    /// `weights` holds the mode of the last call, which is a good start for this one.
    pub(super) fn evaluate(
        &self,
        rows: Data<'_>,
        process: &Process,
        points: Points,
        weights: &mut Vec<f64>,
    ) -> Result<Evidence> {
        let basis = &Basis::smooth(&process.covariance, points, JITTER)?;
        let unwhiten = basis.factor.cholesky.inverse_lower();
        let problem = Problem::new(
            Table::from_valid_batch(rows),
            (process, basis),
            self.family,
            self.approximation,
        )
        .quickest(&unwhiten);
        let solution = problem.solve(weights)?;
        let evidence = problem.evidence(&solution, unwhiten, JITTER)?;
        *weights = solution.posterior.mean;
        Ok(evidence)
    }

    /// Tunes `candidate` on `rows`. Given the inputs' `scales`, it moves the points too.
    pub(super) fn climb(
        &self,
        candidate: &mut Candidate,
        rows: Data<'_>,
        scales: Option<&[Scale]>,
        limits: Limits,
        tuner: &mut Tuner<'_>,
    ) -> Result<()> {
        let Candidate { start, process, points, .. } = &*candidate;
        // A point sways only its share of the rows, so its coordinates are stretched to bend like the rest.
        let stretch = 0.15 * (points.len() as f64).sqrt();
        let unit = |(input, scale): (usize, &Scale)| {
            stretch * process.covariance.reach(input).min(3.0 * scale.spread)
        };
        let units: Vec<f64> = scales.unwrap_or_default().iter().enumerate().map(unit).collect();
        let free = process.free().count();
        if free + units.len() * points.len() == 0 || limits.evaluations == 0 {
            return Ok(());
        }
        let moved = |at: &[f64]| {
            let mut points = points.clone();
            for (k, (column, unit)) in points.columns_mut().iter_mut().zip(&units).enumerate() {
                let steps = at.iter().skip(free + k).step_by(units.len());
                column
                    .iter_mut()
                    .zip(steps)
                    .for_each(|(z, step)| *z = uq_core::check::nearest_usable(*z + unit * step));
            }
            points
        };
        let (mut search, mut weights) =
            (Tuner::search(process, units.len() * points.len())?, Vec::new());
        let stage = if units.is_empty() { "tuning" } else { "moving the inducing points" };
        let evidence = tuner.climb(stage, &mut search, rows.len(), limits, |at| {
            let evidence = self.evaluate(rows, &process.at(at), moved(at), &mut weights)?;
            let by_points = evidence.inducing_gradient.iter().zip(units.iter().cycle());
            let mut slopes: Vec<f64> = process
                .slopes(&evidence)
                .chain(by_points.map(|(slope, unit)| slope * unit))
                .collect();
            let prior = start.log_prior(at, &mut slopes);
            Ok((evidence.value + prior, slopes))
        })?;
        (candidate.process, candidate.points) =
            (process.at(search.best()).tuned_on(rows.len()), moved(search.best()));
        candidate.evidence = evidence;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use uq_core::{Family, Rows};

    use super::*;
    use crate::batch::Posterior;
    use crate::{Approximation, ExactGp, kernel};

    #[test]
    fn sums_are_whitened_only_where_that_gives_the_same_evidence() -> Result<()> {
        let x: Vec<f64> = (0..2000).map(|i| 3.0 * f64::from(i * i).sin()).collect();
        let y: Vec<f64> =
            x.chunks(2).map(|x| (x[0] + x[1]).sin() + 0.3 * (1e4 * x[0]).sin()).collect();
        let rows = Data { x: Rows::new(&x, 2)?, y: &y };
        let settings =
            ExactGp::builder().kernel(kernel::matern52().sd(1.7).length(1.5)).noise_sd(0.3);
        let gp = settings.fit(rows.x.slice(0..5), &y[..5])?;
        for (gap, is_safe) in [(1.0, true), (0.1, true), (3e-3, true), (1e-4, false)] {
            let mut points = Points::from_rows(rows.x.slice(0..20));
            points.push(&[x[0] + gap, x[1]]);
            let basis = Basis::smooth(gp.kernel(), points, JITTER)?;
            let (table, unwhiten) =
                (Table::from_valid_batch(rows), basis.factor.cholesky.inverse_lower());
            let plain =
                Problem::new(table, (gp.process(), &basis), Family::Gaussian, Approximation::Vfe);
            let quick = plain.quickest(&unwhiten);
            assert_eq!(quick.whitens_sums, is_safe, "{gap}");
            let all = |problem: Problem<'_>| -> Result<(f64, Vec<f64>)> {
                let own = problem.evidence(&problem.solve(&[])?, unwhiten.clone(), JITTER)?;
                Ok((own.value, [own.gradient, own.inducing_gradient].concat()))
            };
            let ((value, slopes), (true_value, true_slopes)) = (all(quick)?, all(plain)?);
            assert!((value - true_value).abs() < 1e-7 * rows.len() as f64, "{gap}: {value}");
            // A close pair's slopes are differences of large terms, so the steepest sets the scale.
            let steepest = true_slopes.iter().fold(0.0, |most, slope: &f64| slope.abs().max(most));
            for (slope, truth) in slopes.into_iter().zip(true_slopes) {
                assert!((slope - truth).abs() < 1e-7 * steepest, "{gap}: {slope}, {truth}");
            }
        }
        Ok(())
    }
}
