//! One retuning: an L-BFGS search that advances one evaluation at a time.
//!
//! Each evaluation is started on rayon's pool and collected at a set later row. If no thread has
//! got to it by then, the stream's own thread does the work. Results therefore never depend on
//! timing or on the number of threads, and a saved search needs nothing that was in flight.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use uq_core::simd::add_scaled;
use uq_core::{Result, Scale, check};
use uq_opt::{Lbfgs, Stop};

use super::objective::Block;
use super::parameters::{Belief, Units, beliefs};
use super::window::BLOCKS;
use crate::Profile;

/// A gradient below this many nats per unit of log is within the noise of the evidence.
const TOLERANCE: f64 = 0.5;

/// How much data earlier searches have seen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum SearchPhase {
    Early,
    Mature,
}

impl SearchPhase {
    /// The precision of the proximal term that ties a search to its start. It stands for the rows
    /// that earlier searches saw, so it grows with them.
    fn get_proximal_weight(self) -> f64 {
        match self {
            Self::Early => 0.3,
            Self::Mature => 2.0,
        }
    }

    /// An early search starts farther from the optimum, so it has more evaluations.
    fn get_max_evaluations(self) -> usize {
        match self {
            Self::Early => 16,
            Self::Mature => 12,
        }
    }
}

/// A value and its gradient.
type Term = (f64, Vec<f64>);

/// For each log parameter: where the last search left it, where a first one would start, and its
/// bounds.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) start: Vec<f64>,
    pub(super) fresh: Vec<f64>,
    pub(super) lower: Vec<f64>,
    pub(super) upper: Vec<f64>,
}

/// Minus the log posterior density of the log parameters. The blocks count as independent, which
/// is far cheaper than one matrix over all their rows.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Objective {
    pub(super) profile: Profile,
    pub(super) inputs: usize,
    pub(super) blocks: Vec<Block>,
    /// The initial point, which is the centre of the proximal term.
    pub(super) start: Vec<f64>,
    pub(super) phase: SearchPhase,
}

impl Objective {
    /// The log evidence of one block, and its gradient.
    fn evidence(&self, block: &Block, logs: &[f64]) -> Term {
        let prior = Units::uniform(self.inputs, Scale::IDENTITY).prior(self.profile, logs, &[]);
        let mut gradient = vec![0.0; logs.len()];
        (block.log_evidence(&prior, &mut gradient).unwrap_or(f64::NAN), gradient)
    }

    /// The rest of the objective, and its gradient.
    fn penalty(&self, logs: &[f64]) -> Term {
        let proximal_weight = self.phase.get_proximal_weight();
        let (mut value, mut gradient) = (0.0, Vec::new());
        for ((log, start), Belief { centre, sd, .. }) in
            logs.iter().zip(&self.start).zip(beliefs(self.inputs))
        {
            let (unusual, moved) = ((log - centre) / sd, log - start);
            value += 0.5 * (unusual * unusual + proximal_weight * moved * moved);
            gradient.push(unusual / sd + proximal_weight * moved);
        }
        (value, gradient)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Search {
    objective: Arc<Objective>,
    optimiser: Lbfgs,
    /// The search from the other start: yet to run, or finished.
    rival: Option<Lbfgs>,
    /// The evidence of each block at the trial point, once some thread has worked it out.
    #[serde(skip)]
    terms: Arc<[OnceLock<Term>; BLOCKS]>,
}

impl Search {
    /// Searches from the plan's start and, if `in_doubt`, from its fresh one too. The better wins.
    pub(super) fn new(objective: Objective, plan: &Plan, in_doubt: bool) -> Result<Self> {
        let from = |start: &[f64]| -> Result<Lbfgs> {
            let search = Lbfgs::new(start)?.bounded(&plan.lower, &plan.upper)?;
            Ok(search.tolerance(TOLERANCE).max_evaluations(objective.phase.get_max_evaluations()))
        };
        let (optimiser, rival) =
            (from(&plan.start)?, in_doubt.then(|| from(&plan.fresh)).transpose()?);
        Ok(Self { objective: Arc::new(objective), optimiser, rival, terms: Arc::default() })
    }

    /// Offers the next evaluation to another thread.
    pub(super) fn work_ahead(&self) {
        if rayon::current_num_threads() > 1 {
            let (objective, logs) = (Arc::clone(&self.objective), self.optimiser.trial());
            let terms = Arc::downgrade(&self.terms);
            rayon::spawn(move || {
                for (block, term) in objective
                    .blocks
                    .iter()
                    .zip(terms.upgrade().iter().flat_map(|terms| terms.iter()))
                {
                    term.get_or_init(|| objective.evidence(block, &logs));
                }
            });
        }
    }

    /// Collects one evaluation. Returns the reason if the search has ended.
    pub(super) fn advance(&mut self) -> Result<Option<Stop>> {
        let (terms, logs) = (std::mem::take(&mut self.terms), self.optimiser.trial());
        let (mut value, mut gradient) = self.objective.penalty(&logs);
        // From the other end, so that two threads share the blocks.
        for (block, term) in self.objective.blocks.iter().zip(terms.iter()).rev() {
            let (evidence, slope) = term.get_or_init(|| self.objective.evidence(block, &logs));
            value -= evidence;
            add_scaled(&mut gradient, -1.0, slope);
        }
        let stop = self.optimiser.tell(value, &gradient)?;
        if let Some(rival) = self.rival.as_mut().filter(|_| stop.is_some()) {
            if rival.stop().is_none() || rival.value() < self.optimiser.value() {
                std::mem::swap(rival, &mut self.optimiser);
            }
            return Ok(self.optimiser.stop());
        }
        Ok(stop)
    }

    pub(super) fn best(&self) -> &[f64] {
        self.optimiser.best()
    }

    pub(super) fn validate(&self, inputs: usize) -> Result<()> {
        for optimiser in self.rival.iter().chain([&self.optimiser]) {
            optimiser.validate()?;
            check::vector("parameter", optimiser.best(), beliefs(inputs).len())?;
        }
        check::length("inputs", inputs, self.objective.inputs)?;
        check::vector("parameter", &self.objective.start, self.best().len())?;
        self.objective.blocks.iter().try_for_each(|block| block.validate(inputs))
    }
}
