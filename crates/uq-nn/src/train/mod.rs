//! From settings and rows to a fitted network.

mod member;
mod plan;
mod problem;
mod split;
mod summary;
mod table;

use std::ops::ControlFlow;

use rand::{RngExt, SeedableRng};
use uq_core::{Error, Family, Moments, Progress, Result, Rows};
use uq_linalg::threads::{map_in_parallel, run_in_pool};
use uq_opt::Generator;

use crate::fitted::Fitted;
use crate::head::Head;
use crate::scaling::Scaling;
use crate::stack::Stack;
use crate::uncertainty::committee::Doubt;
use crate::uncertainty::held_out::HeldOut;
use crate::uncertainty::laplace::{Given, LastLayer};
use crate::{Corrections, Method, NetworkBuilder};
use member::Member;
use plan::Plan;
use split::Split;
pub use summary::Training;
pub(crate) use table::Table;

type Callback<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

impl NetworkBuilder {
    pub(crate) fn train(
        &self,
        head: Head,
        x: Rows<'_>,
        y: &[f64],
        progress: Callback<'_>,
    ) -> Result<Fitted> {
        let (stack, method) = (self.stack(head, x.width())?, self.chosen_method());
        let needs_many = self.weights.is_none() && self.held_out != Some(0.0);
        if y.len() < if needs_many { 10 } else { 1 } {
            return Err(Error::NoEstimate(
                "a network needs at least 10 rows; a GP or a GLM can do with fewer",
            ));
        }
        let mut random = Generator::seed_from_u64(self.seed);
        let (scaling, table, splits, members, training);
        if let Some(weights) = &self.weights {
            (scaling, members) = (weights.scaling(&stack)?, vec![weights.parameters(&stack)?]);
            table = Table::new(head, &scaling, x, y, false);
            (splits, training) =
                (vec![Split { seen: (0..y.len()).collect(), held_out: Vec::new() }], Vec::new());
        } else {
            scaling = Scaling::of(stack.input(), head, x, y);
            table = Table::new(head, &scaling, x, y, true);
            splits = Split::all(self, &table, &mut random);
            (members, training) = self.run(&stack, &table, &splits, &mut random, progress)?;
        }
        let doubt = match method {
            Method::Dropout { draws } => Doubt::Dropout { draws, key: random.random() },
            _ => Doubt::Members,
        };
        let (calibration, names, rows) =
            (Corrections::NONE, self.names.clone(), table.usual_rows().count() as u64);
        let left_out = y.len() as u64 - rows;
        let mut fitted = Fitted {
            stack,
            head,
            scaling,
            members,
            doubt,
            calibration,
            training,
            rows,
            left_out,
            explained: 0.0,
            names,
        };
        match method {
            Method::Laplace => self.add_posterior(&mut fitted, &table, &splits[0])?,
            _ => calibrate(&mut fitted, &table, &splits, [0.3, 4.0])?,
        }
        fitted.explained = explained(&fitted, &table)?;
        Ok(fitted)
    }

    /// Trains the members side by side, in rounds between which the callback has its turn.
    fn run(
        &self,
        stack: &Stack,
        table: &Table,
        splits: &[Split],
        random: &mut Generator,
        progress: Callback<'_>,
    ) -> Result<(Vec<Vec<f32>>, Vec<Training>)> {
        let plan = Plan::new(self, stack, splits[0].seen.len())?;
        let member = |split| Member::new(stack, table, split, &plan, random);
        let mut members = splits
            .iter()
            .cycle()
            .take(self.chosen_method().networks())
            .map(member)
            .collect::<Result<Vec<_>>>()?;
        for round in 0..plan.rounds {
            let (done, most) = (plan.samples_after(round) as usize, plan.samples as usize);
            if progress(&Progress { stage: "training", done, most }).is_break() {
                members.iter_mut().try_for_each(Member::cancel)?;
            }
            if members.iter().all(Member::is_done) {
                break;
            }
            // Inside the pool, a member that shares its batches finds the other threads awake.
            run_in_pool(&mut || {
                let train_member = |member: &mut Member<'_>| member.train(round + 1);
                map_in_parallel(members.iter_mut(), &train_member).into_iter().collect()
            })?;
        }
        Ok(members.into_iter().map(Member::finish).unzip())
    }

    /// The evidence and the calibration each have their own rows. The posterior then takes them all.
    fn add_posterior(&self, fitted: &mut Fitted, table: &Table, split: &Split) -> Result<()> {
        let noise_sd =
            self.noise_sd.map(|sd| (sd / fitted.scaling.target.spread).clamp(1e-20, 1e20));
        let mut given =
            Given { prior_sd: self.prior_sd, noise_sd, weights: self.weights.is_some() };
        if !split.held_out.is_empty() && noise_sd.is_none() {
            let layer =
                LastLayer::fit(&fitted.stack, &mut fitted.members[0], table, &split.seen, given)?;
            (given.prior_sd, given.noise_sd) = (Some(layer.prior_sd), Some(layer.noise_sd));
            fitted.doubt = Doubt::LastLayer(layer);
            // Laplace's approximation overstates the doubt about classes that hardly overlap, and
            // frozen features hide some of that about numbers.
            let range = if table.head.classes().is_some() { [0.02, 1.0] } else { [1.0, 10.0] };
            calibrate(fitted, table, std::slice::from_ref(split), range)?;
        }
        let all: Vec<usize> = table.usual_rows().collect();
        let layer = LastLayer::fit(&fitted.stack, &mut fitted.members[0], table, &all, given)?;
        fitted.doubt = Doubt::LastLayer(layer);
        Ok(())
    }
}

/// The members that share a split predict the rows that they held out.
fn calibrate(fitted: &mut Fitted, table: &Table, splits: &[Split], range: [f64; 2]) -> Result<()> {
    let mut rows = Vec::new();
    for (index, split) in splits.iter().enumerate() {
        let mut team = fitted.committee();
        team.members = team.members.into_iter().skip(index).step_by(splits.len()).collect();
        rows.extend(team.predict_rows(table, &split.held_out[..split.held_out.len().min(4000)])?);
    }
    if !rows.is_empty() {
        let held_out = HeldOut { head: table.head, target: table.scale, rows: &rows };
        fitted.calibration = held_out.calibrate(range)?;
        // One team's rows have also chosen its weights, and so flatter it. With more, each team is
        // weaker than the whole, which makes up for that.
        if splits.len() == 1 && table.head.family() == Some(Family::Gaussian) {
            held_out.cover(&mut fitted.calibration)?;
        }
        tracing::debug!(calibration = ?fitted.calibration, rows = rows.len(), "calibrated");
    }
    Ok(())
}

/// One less the mean squared error over the variance. A class counts as its indicators.
fn explained(fitted: &Fitted, table: &Table) -> Result<f64> {
    let rows = table.usual_rows().step_by(table.y.len().div_ceil(2000));
    let rows: Vec<usize> = rows.collect();
    let (mut errors, mut targets) =
        (0.0, vec![Moments::default(); table.head.classes().unwrap_or(1)]);
    for (belief, y) in fitted.committee().predict_rows(table, &rows)? {
        let means = match table.head.classes() {
            Some(_) => fitted.calibration.probabilities(&belief).0,
            None => vec![fitted.predict(&belief)?.0.mean()],
        };
        for (class, (mean, target)) in means.iter().zip(&mut targets).enumerate() {
            let y = if means.len() > 1 { f64::from(class == y as usize) } else { y };
            errors += (y - mean).powi(2);
            target.push(y);
        }
    }
    let variance = rows.len() as f64 * targets.iter().map(Moments::variance).sum::<f64>();
    Ok(if variance > 0.0 { 1.0 - errors / variance } else { 1.0 })
}
