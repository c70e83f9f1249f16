//! A compressed GP that learns its own scales and hyperparameters as the stream runs.

use serde::{Deserialize, Serialize};
use uq_core::{Observation, OnlineModel, Prediction, Result, Scale, check};

use super::compressed::Query;
use super::parameters::{LENGTHS, Units, beliefs};
use super::schedule::Schedule;
use super::search::{Objective, Plan, Search, SearchPhase};
use super::window::Window;
use super::{CompressedGp, Pruning};
use crate::Profile;

/// With fewer rows, only the scales are learnt.
const FEWEST_ROWS: u64 = 16;

/// Until this row, searches are longer and less tied to earlier ones.
const YOUNG: u64 = 1000;
/// The most rows that are learnt again at once.
const REBUILD_ROWS: usize = 256;
/// The share of the model's error below which a rebuilt one takes over.
const OUTDONE: f64 = 0.7;
/// The log of a factor by which a scale can change and leave what was learnt worthless.
const UTTER_CHANGE: f64 = 4.0;

/// Which parts of the prior are learnt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Freedom {
    pub(super) scales: bool,
    pub(super) hyperparameters: bool,
    /// How many of the last inputs are made of past targets.
    pub(super) past_inputs: usize,
    /// The value of each parameter that the user has set, in the data's units.
    pub(super) fixed: Vec<Option<f64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TunedGp {
    pub(super) gp: CompressedGp,
    freedom: Freedom,
    units: Units,
    /// The log parameters, in `units`.
    logs: Vec<f64>,
    window: Window,
    schedule: Schedule,
    /// The retuning under way, and the units that it works in.
    search: Option<(Search, Units)>,
}

impl TunedGp {
    pub(super) fn new(
        profile: Profile,
        inputs: usize,
        budget: usize,
        pruning: Pruning,
        freedom: Freedom,
    ) -> Result<Self> {
        let units = Units::uniform(
            inputs,
            if freedom.scales { Scale { centre: 0.0, spread: 0.0 } } else { Scale::IDENTITY },
        );
        let logs: Vec<f64> = beliefs(inputs).iter().map(|belief| belief.centre).collect();
        let gp = CompressedGp::new(units.prior(profile, &logs, &freedom.fixed), budget)?
            .with_pruning(pruning)?;
        Ok(Self {
            gp,
            freedom,
            units,
            logs,
            window: Window::new(inputs),
            schedule: Schedule::default(),
            search: None,
        })
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.gp.validate()?;
        let (inputs, parameters) = (self.gp.inputs(), beliefs(self.gp.inputs()).len());
        check::vector("parameter", &self.logs, parameters)?;
        check::length("parameters", parameters, self.freedom.fixed.len())?;
        check::index(self.freedom.past_inputs, inputs + 1)?;
        check::length("scales", inputs, self.units.inputs.len())?;
        if let Some((search, units)) = &self.search {
            check::length("scales", inputs, units.inputs.len())?;
            search.validate(inputs)?;
        }
        self.window.validate(inputs)
    }

    /// Does this row's share of the tuning.
    fn tune(&mut self, woke: bool) -> Result<()> {
        if woke {
            self.search = None;
        }
        let due =
            if self.search.is_some() { self.schedule.steps() } else { self.schedule.starts() };
        if !due {
            return Ok(());
        }
        let _span = tracing::debug_span!("retune", row = self.schedule.rows).entered();
        match self.search.take() {
            None => self.start(woke)?,
            Some((mut search, units)) => match search.advance()? {
                None => self.search = Some((search, units)),
                Some(stop) => {
                    tracing::debug!(?stop, "search ended");
                    self.adopt(units, search.best().to_vec())?;
                }
            },
        }
        if let Some((search, _)) = &self.search {
            self.schedule.book_step();
            search.work_ahead();
        }
        Ok(())
    }

    fn start(&mut self, woke: bool) -> Result<()> {
        let (inputs, rows) = (self.gp.inputs(), self.schedule.rows);
        let sample = self.window.sample();
        let recent = sample.units(inputs);
        let units =
            if self.freedom.scales { self.units.updated(&recent) } else { self.units.clone() };
        let searching = self.freedom.hyperparameters && rows >= FEWEST_ROWS;

        let plan = self.plan(&units, &recent, searching && rows > 2 * FEWEST_ROWS);
        let blocks = if searching { sample.blocks(&units) } else { vec![] };

        // Scales that have leapt may be a passing burst's, so they are soon looked at again.
        if rows > YOUNG && self.units.is_far_from(&units) {
            self.schedule.rejuvenate();
        }
        // A model of a flat target is of no use once that moves. Any other can wait for the search.
        if !searching || woke && (self.units.target.is_flat() || blocks.is_empty()) {
            self.adopt(units.clone(), plan.start.clone())?;
        }
        if !blocks.is_empty() {
            let phase = if rows < YOUNG { SearchPhase::Early } else { SearchPhase::Mature };
            let (profile, start) = (self.gp.prior().kernel.profile, plan.start.clone());
            let objective = Objective { profile, inputs, blocks, start, phase };
            self.search = Some((Search::new(objective, &plan, self.schedule.doubts())?, units));
        }
        Ok(())
    }

    /// Where a search in new `units` starts and may go. `recent` are the window's own units, and
    /// `continuing` says that the present values are worth starting from.
    fn plan(&self, units: &Units, recent: &Units, continuing: bool) -> Plan {
        let (old, new, mut plan) = (self.units.logs(), units.logs(), Plan::default());
        for (i, mut belief) in beliefs(self.gp.inputs()).into_iter().enumerate() {
            // A slope on past targets is of order one, however little they happen to vary.
            if i + self.freedom.past_inputs >= new.len() && new[i].is_finite() {
                belief = belief.capped(-new[i]);
            }
            // Keep the parameter's value in the data's units, unless those have changed utterly.
            let shift = old[i] - new[i];
            let kept = Some(self.logs[i] + shift)
                .filter(|log| continuing && (belief.lower - 1.0..belief.upper + 1.0).contains(log))
                .filter(|_| i < LENGTHS || shift.abs() < UTTER_CHANGE);
            let start = kept.map_or(belief.centre, |log| log.clamp(belief.lower, belief.upper));

            let fixed = self.freedom.fixed[i].map(|value| value.ln() - new[i]);
            let fixed = fixed.map(|log| if log.is_nan() { 0.0 } else { log.clamp(-100.0, 100.0) });
            // Recent rows say nothing about an input that has not moved in them.
            let unseen = i >= LENGTHS && recent.inputs[(i - LENGTHS) % self.gp.inputs()].is_flat();
            let pinned = fixed.or(unseen.then_some(start));
            plan.start.push(pinned.unwrap_or(start));
            plan.fresh.push(pinned.unwrap_or(belief.centre));
            plan.lower.push(pinned.unwrap_or(belief.lower));
            plan.upper.push(pinned.unwrap_or(belief.upper));
        }
        plan
    }

    /// Moves the model to new hyperparameters, carrying its posterior over. It is rebuilt from the
    /// latest rows instead if those are all there have been, if the scale has changed utterly, or
    /// if that forecasts them far better: what the older rows taught no longer holds.
    fn adopt(&mut self, units: Units, logs: Vec<f64>) -> Result<()> {
        let prior = units.prior(self.gp.prior().kernel.profile, &logs, &self.freedom.fixed);
        let mut rebuilt =
            CompressedGp::new(prior.clone(), self.gp.budget())?.with_pruning(self.gp.pruning())?;
        let replay = || self.window.sample().replay(REBUILD_ROWS, &mut rebuilt);
        let outdone = tracing::debug_span!("rebuild").in_scope(replay)? < OUTDONE;
        let comparable = (prior.noise_sd / self.gp.prior().noise_sd).ln().abs() < UTTER_CHANGE;
        let carry = comparable && !outdone && self.schedule.rows > REBUILD_ROWS as u64;
        let carried = carry.then(|| self.gp.retuned(prior.clone()).ok()).flatten();
        tracing::debug!(
            carried = carried.is_some(),
            noise_sd = prior.noise_sd,
            signal_sd = prior.kernel.sd,
            memory = prior.curve_memory,
            lengths = ?prior.kernel.lengths,
            "retuned"
        );
        self.gp = carried.unwrap_or(rebuilt);
        (self.units, self.logs) = (units, logs);
        Ok(())
    }

    /// Updates the GP as [`CompressedGp::apply_update`] does, then advances the tuning. `forecast`
    /// and `query` are the GP's for `x` and `elapsed`.
    pub(super) fn apply_update(
        &mut self,
        x: &[f64],
        elapsed: f64,
        forecast: &Prediction,
        query: Query,
        observation: Option<Observation>,
    ) -> Result<()> {
        self.gp.apply_update(x, query, observation)?;
        if !self.freedom.scales && !self.freedom.hyperparameters {
            return Ok(());
        }
        self.window.push(x, elapsed, forecast.mean(), observation);
        if let Some(Observation { target, .. }) = observation {
            let units = self.search.as_ref().map_or(&self.units, |(_, units)| units);
            let woke = units.is_woken_by(x, target);
            self.schedule.count((target - forecast.mean()) / forecast.sd(), woke);
            // The row is learnt by now, so a retuning that fails only leaves the model as it is.
            if let Err(error) = self.tune(woke) {
                tracing::warn!(%error, "retuning abandoned");
            }
        }
        Ok(())
    }
}
