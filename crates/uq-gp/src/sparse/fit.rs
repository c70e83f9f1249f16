//! The steps of a sparse fit: a pilot exact GP, choosing points, tuning, and the posterior on all rows.

use std::borrow::Cow;

use rand_chacha::ChaCha8Rng;
use uq_core::{Family, Result, Rows};

use super::basis::Basis;
use super::problem::Problem;
use super::select::Pool;
use super::table::{Data, Table, select_rows};
use super::tune::Candidate;
use super::{Approximation, Selection, SparseGp, SparseGpBuilder, Spread, subspace};
use crate::Setting;
use crate::batch::{Evidence, Limits, Posterior, Process, Tuner, without_copies};
use crate::exact::{self, Table as Sample};
use crate::kernel::{Profile, Survey};
use crate::points::Points;

const MOST_HELD_OUT: usize = 2048;
/// The rows that the pilot sees.
const PILOT_ROWS: usize = 1000;
/// What the default kernel is chosen from. A rougher one needs a point on nearly every row.
const PROFILES: [Profile; 2] = [Profile::Matern52, Profile::Rbf];

pub(super) struct Fit<'a> {
    settings: &'a SparseGpBuilder,
    all: Table<'a>,
    /// All of a short table, and a random part of a long one, in the rows' order.
    sample: Data<'a>,
    rng: ChaCha8Rng,
}

impl<'a> Fit<'a> {
    pub(super) fn evidence_at_start(
        settings: &'a SparseGpBuilder,
        rows: Data<'a>,
        points: Points,
    ) -> Result<Evidence> {
        let fit = Self {
            settings,
            all: Table::from_valid_batch(rows),
            sample: rows,
            rng: settings.shared.rng(),
        };
        let stand_ins = fit.stand_ins(rows.y);
        let (kernel, survey) =
            (&settings.shared.kernels(&PROFILES)[0], Survey::new(rows.x, &stand_ins));
        let start = settings.shared.start(kernel, &survey, &stand_ins)?;
        settings.evaluate(rows, &fit.for_family(start)?, points, &mut Vec::new())
    }

    pub(super) fn run(
        settings: &SparseGpBuilder,
        all: Table<'_>,
        tuner: &mut Tuner<'_>,
    ) -> Result<SparseGp> {
        let (mut rng, pool_size) = (settings.shared.rng(), (8 * settings.count()).max(4096));
        let wanted = settings.tuning_rows.saturating_add(MOST_HELD_OUT).max(pool_size);
        let drawn =
            rand::seq::index::sample(&mut rng, all.row_count, wanted.min(all.row_count)).into_vec();
        let mut sorted = drawn.clone();
        sorted.sort_unstable();
        let order = drawn.iter().map(|row| sorted.partition_point(|own| own < row)).collect();
        let (x, y) = select_rows(all, sorted.into_iter())?;
        let sample = Data { x: Rows::new(&x, all.input_count)?, y: &y };
        Fit { settings, all, sample, rng }.run_on(order, pool_size, tuner)
    }

    /// `order` shuffles the sample.
    fn run_on(
        mut self,
        mut order: Vec<usize>,
        pool_size: usize,
        tuner: &mut Tuner<'_>,
    ) -> Result<SparseGp> {
        let (settings, all) = (self.settings, self.sample);
        let inputs = |row: usize| all.x.row(row);
        if settings.family == Family::Gaussian && !settings.shared.noise_sd.is_fixed() {
            order = without_copies(order.iter().map(|&row| (inputs(row), all.y[row])))
                .into_iter()
                .map(|i| order[i])
                .collect();
        }
        let x: Vec<f64> = order.iter().flat_map(|&row| inputs(row)).copied().collect();
        let y: Vec<f64> = order.iter().map(|&row| all.y[row]).collect();
        let (held_out, shuffled) =
            Data { x: Rows::new(&x, all.x.width())?, y: &y }.split(self.held_out(y.len()));
        let pool = shuffled.split(pool_size).0;
        let pool = Sample::new(pool.x, &self.stand_ins(pool.y));

        let tuned = self.tune(shuffled.split(settings.tuning_rows).0, &pool, tuner)?;
        let was_tuned = tuned.evidence.is_finite();
        let mut gp = self.finish(tuned, &pool, tuner)?;
        if was_tuned {
            gp.calibrate(held_out, shuffled.split(MOST_HELD_OUT).0)?;
        }
        Ok(gp)
    }

    /// How many of the `rows` are kept from tuning, to judge VFE's noise or the overdispersion by.
    fn held_out(&self, rows: usize) -> usize {
        let SparseGpBuilder { family, approximation, shared, .. } = self.settings;
        let learnt_vfe = !shared.noise_sd.is_fixed() && *approximation == Approximation::Vfe;
        let judged = *family == Family::Poisson || *family == Family::Gaussian && learnt_vfe;
        if judged && shared.max_evaluations != Some(0) {
            (rows / 10).min(MOST_HELD_OUT).min(rows.saturating_sub(self.settings.count()))
        } else {
            0
        }
    }

    fn tune(&mut self, many: Data<'_>, pool: &Sample, tuner: &mut Tuner<'_>) -> Result<Candidate> {
        let (settings, stand_ins) = (self.settings, self.stand_ins(self.sample.y));
        let survey = Survey::new(self.sample.x, &stand_ins);
        let few = many.split((16 * settings.count()).max(4096)).0;
        let limits = |evaluations: usize, steps: usize, rows: Data<'_>, gain_a_row: f64| Limits {
            evaluations: if rows.len() < 2 {
                0
            } else {
                settings.shared.max_evaluations.unwrap_or(evaluations)
            },
            steps,
            gain: (gain_a_row * rows.len() as f64).max(0.05),
        };

        let mut candidates = Vec::new();
        for kernel in settings.shared.kernels(&PROFILES) {
            let start = settings.shared.start(&kernel, &survey, &stand_ins)?;
            let pilot = self.pilot(&start, pool, tuner)?;
            let (start, process) = (self.for_family(start)?, self.for_family(pilot.clone())?);
            let (points, noise) = (Points::new(many.x.width()), pilot.noise_variance());
            let mut candidate = Candidate { start, process, points, evidence: f64::NEG_INFINITY };
            if candidate.process.free().next().is_some() {
                // Rough points, quickly chosen, will do until the hyperparameters have settled.
                candidate.points = self.choose(Selection::RandomlyPivoted, &pilot, noise, pool)?;
                settings.climb(&mut candidate, few, None, limits(15, 3, few, 5e-3), tuner)?;
            }
            candidates.push((candidate, noise));
        }
        candidates.sort_by(|a, b| b.0.evidence.total_cmp(&a.0.evidence));
        let (mut best, pilot_noise) = candidates.swap_remove(0);
        let noise = if settings.family == Family::Gaussian {
            best.process.noise_variance()
        } else {
            pilot_noise
        };
        best.points = self.choose(settings.selection, &best.process, noise, pool)?;
        // With a point on every row, there is nothing to gain by moving.
        let has_room = settings.points.is_some() || best.points.len() < pool.len();
        if !(has_room && settings.moving.unwrap_or(settings.points.is_none())) {
            return settings
                .climb(&mut best, many, None, limits(100, 3, many, 1e-5), tuner)
                .map(|()| best);
        }
        // Early steps on a few rows save some on the many.
        let in_two_stages = 2 * few.len() < many.len();
        if in_two_stages {
            settings.climb(
                &mut best,
                few,
                Some(survey.scales()),
                limits(40, 10, few, 2e-3),
                tuner,
            )?;
        }
        let last = limits(if in_two_stages { 40 } else { 60 }, 10, many, 2e-3);
        settings.climb(&mut best, many, Some(survey.scales()), last, tuner).map(|()| best)
    }

    /// The targets on the latent scale, roughly, for the steps that take them to be Gaussian.
    fn stand_ins<'y>(&self, y: &'y [f64]) -> Cow<'y, [f64]> {
        match self.settings.family {
            Family::Gaussian => y.into(),
            family => y.iter().map(|&y| family.latent_for(y, 1.0)).collect(),
        }
    }

    /// An exact GP on some rows finds which inputs matter, which a sparse one with ill-placed points can miss.
    fn pilot(&mut self, start: &Process, pool: &Sample, tuner: &mut Tuner<'_>) -> Result<Process> {
        let rows: Vec<usize> =
            (0..pool.len().min(PILOT_ROWS).min(self.settings.tuning_rows)).collect();
        exact::tune(
            std::slice::from_ref(start),
            &pool.select(&rows),
            &self.settings.shared,
            &mut self.rng,
            tuner,
        )
    }

    /// Other families have their own mean, and no noise.
    fn for_family(&self, process: Process) -> Result<Process> {
        let family = self.settings.family;
        if family == Family::Gaussian {
            return Ok(process);
        }
        let usual = || family.latent_for(self.sample.y.iter().sum(), self.sample.len() as f64);
        let noise = Setting::fixed(1.0).resolve("noise_sd", 1.0, [1.0; 2])?;
        Ok(Process {
            mean: self.settings.shared.mean.unwrap_or_else(usual),
            noise,
            widening: 1.0,
            ..process
        })
    }

    fn choose(
        &mut self,
        rule: Selection,
        process: &Process,
        noise: f64,
        pool: &Sample,
    ) -> Result<Points> {
        let (settings, may_stop) =
            (self.settings, matches!(rule, Selection::MeanSquare { gap } if gap > 0.0));
        match &settings.points {
            Some(given) => Ok(given.clone()),
            None if pool.len() <= if may_stop { 1 } else { settings.inducing } => {
                Ok(pool.points.clone())
            }
            None => {
                let rows =
                    as_pool(pool, process, noise).select(rule, settings.inducing, &mut self.rng)?;
                Ok(pool.points.select(&rows))
            }
        }
    }

    fn finish(
        mut self,
        tuned: Candidate,
        pool: &Sample,
        tuner: &mut Tuner<'_>,
    ) -> Result<SparseGp> {
        let (settings, process) = (self.settings, &tuned.process);
        tuner.report("fitting every row", 0, 1);
        let basis = match settings.subspace {
            Some(size) => subspace::basis(
                &process.covariance,
                &Points::from_rows(Rows::new(
                    &select_rows(self.all, 0..self.all.row_count)?.0,
                    self.all.input_count,
                )?),
                size,
                &mut self.rng,
                tuner,
            )?,
            None => Basis::pivoted(&process.covariance, &tuned.points)?,
        };
        let (family, approximation) = (settings.family, settings.approximation);
        let problem = Problem::new(self.all, (process, &basis), family, approximation);
        // The sample's mode saves passes over a long table.
        let guess = match family != Family::Gaussian && self.all.row_count > 2 * self.sample.len() {
            true => {
                Problem { table: Table::from_valid_batch(self.sample), ..problem }
                    .solve(&[])?
                    .posterior
                    .mean
            }
            false => Vec::new(),
        };
        let (posterior, mut quality) = problem.solve_and_assess(settings.solver, &guess)?;
        quality.gap = match (settings.selection, quality.gap) {
            (Selection::MeanSquare { .. }, Some(error)) => Some(
                0.5 * (error
                    - as_pool(pool, process, process.noise_variance()).least_error(basis.len())?)
                .max(0.0),
            ),
            _ => None,
        };
        let mut gp = SparseGp {
            spread: Spread::plain(family, process.noise.value),
            process: tuned.process,
            family,
            approximation,
            basis,
            weights: posterior.mean,
            precision: posterior.precision.into(),
            rows: self.all.row_count,
            quality,
            relevance: Vec::new(),
            tuning: tuner.outcome,
            names: settings.shared.names.clone(),
        };
        gp.relevance = gp.relevance_on(self.sample.x, gp.names())?;
        Ok(gp)
    }
}

fn as_pool<'a>(table: &'a Sample, process: &'a Process, noise: f64) -> Pool<'a> {
    Pool {
        kernel: &process.covariance,
        points: &table.points,
        targets: table.centred(process),
        noise,
    }
}
