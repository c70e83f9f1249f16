//! The estimated step size and momentum: the least of several limits.
//!
//! | Limit | Guards against |
//! |---|---|
//! | [`curvature`] | overshooting in the stiffest direction |
//! | [`outliers`] | rare, stiff samples that the probes miss |
//! | [`reach`] | leaping along a flat stretch |
//! | [`wander`] | noise that momentum would build up for nothing |
//!
//! Their memories lengthen as a run goes on, since averaging cancels the points' noise only under a
//! smooth step size. They start afresh if the loss has become far flatter.

mod curvature;
mod outliers;
mod reach;
mod wander;

use serde::{Deserialize, Serialize};

use super::batch::{Batch, GROUPS, Group, Site};
use super::region::Region;
use crate::Objective;
use crate::real::{Real, distance, norm};
use curvature::{Bend, Probe};
use outliers::Outliers;
use reach::Reach;
use wander::Wander;

/// The most that a step size may grow at once.
const GROWTH: f64 = 1.7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pace<T> {
    probe: Probe<T>,
    /// Room to look into an outlier.
    #[serde(skip, default = "Site::empty")]
    trial: Site<T>,
    /// The point of the batch in hand.
    origin: Vec<T>,
    reach: Reach,
    bend: Bend,
    outliers: Outliers,
    wander: Wander,
    /// The probes since the memories were last cleared.
    age: f64,
    /// For how many steps the probes have found far less curvature than is remembered.
    slack: f64,
    /// How long that must last to clear the memories. It doubles whenever an outlier then returns.
    patience: f64,
    /// What the next step size may grow from.
    base: f64,
    /// The last step size, before any limit on the wander.
    last: Option<f64>,
    /// How many steps, from the first, were far shorter than the curvature allowed.
    pub(super) warm_up: u64,
}

/// What the pace is told of a batch.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a, T> {
    pub(super) batch: &'a Batch<T>,
    /// The group that was probed.
    pub(super) probed: usize,
    pub(super) slope: f64,
    /// The mean square of a sample's gradient.
    pub(super) square: f64,
    /// Whether the batch is the whole data set.
    pub(super) exact: bool,
    /// Whether its gradient is far longer than the first ones were.
    pub(super) wild: bool,
    pub(super) steps: u64,
    /// The schedule's factor.
    pub(super) factor: f64,
}

impl<T: Real> Pace<T> {
    pub(super) fn new(start: &[T], region: &Region<T>) -> Self {
        let mut pace = Self {
            probe: Probe::new(start.len()),
            trial: Site::new(start.len()),
            origin: start.to_vec(),
            reach: Reach::new(norm(start).max(1.0)),
            bend: Bend::default(),
            outliers: Outliers::default(),
            wander: Wander::new(start.len()),
            age: 0.0,
            slack: 0.0,
            patience: 2.0,
            base: f64::INFINITY,
            last: None,
            warm_up: 0,
        };
        pace.probe.aim(start, pace.reach.width, region, 0);
        pace
    }

    pub(super) fn lengths(&self) -> impl Iterator<Item = usize> {
        self.probe.lengths().chain(self.wander.lengths()).chain([self.origin.len()])
    }

    /// Where the probed group is to be evaluated too.
    pub(super) fn probes(&mut self) -> &mut [Site<T>] {
        &mut self.probe.sites
    }

    /// Whether the memories hold only the last batch.
    fn is_new(&self) -> bool {
        self.age <= 1.0
    }

    /// The share of their weight that past points should keep at this step.
    pub(super) fn past_share(&self) -> f64 {
        match self.is_new() {
            true => 0.0,
            false if self.wander.is_travelling() => self.age / (self.age + 16.0),
            false => 1.0,
        }
    }

    /// Whether outliers hold the step back at this batch `size`, so that a larger one would cost
    /// nothing.
    pub(super) fn wants_samples(&self, size: f64) -> bool {
        size / self.outliers.stiffest < 0.5 * self.bend.step()
    }

    /// Looks into `group` if its gradient is an outlier. Its `samples` are part of a batch of `size`.
    pub(super) fn inspect(
        &mut self,
        objective: &dyn Objective<T>,
        samples: &[usize],
        group: &Group<T>,
        size: usize,
        region: &Region<T>,
    ) {
        let Some(last) = self.last.filter(|_| self.outliers.includes(group)) else { return };
        let evaluate = |trial: &mut Site<T>| {
            region.project(&mut trial.point);
            trial.group.evaluate(objective, &trial.point, samples);
        };
        self.trial.point.clone_from(&self.origin);
        let limits = [last / size as f64, self.reach.safe()];
        let stiffness = outliers::stiffness(group, limits, &mut self.trial, evaluate);
        if stiffness > 0.25 * self.outliers.stiffest {
            self.patience *= if self.outliers.stiffest == 0.0 { 2.0 } else { 1.0 };
            (self.outliers.stiffest, self.slack) = (self.outliers.stiffest.max(stiffness), 0.0);
        }
    }

    /// Takes in a batch and its probe, and returns the step size and the most momentum.
    pub(super) fn limits(&mut self, reading: Reading<'_, T>) -> (f64, f64) {
        let (size, groups) =
            (reading.batch.whole.samples as f64, reading.batch.filled().count() as f64);
        let before = self.bend.step();
        self.learn(reading, size, groups);
        // A step that depended on the batch would weight the samples unevenly, so the batch has a say
        // only when it finds far more curvature.
        let bent =
            if self.is_new() { self.bend.step() } else { before.min(2.0 * self.bend.step()) };
        // A probe of more than an eighth of the batch leaves less margin.
        let margin = if reading.exact { 1.0 } else { (groups / GROUPS as f64).sqrt() };
        let allowed =
            (margin * bent * reading.factor).min(GROWTH * self.base).min(T::max_value().into());
        let mut step = allowed.min(self.reach.farthest / reading.slope.max(1e-200));
        let (mut momentum, mut longest) = (1.0, f64::INFINITY);
        if !reading.exact {
            step = step.min(size / self.outliers.stiffest);
            // A loss in which no bend has been found may well have kinks.
            let warp = if bent.is_finite() { self.bend.warp() } else { 1.0 };
            longest = self.wander.longest_step(warp + 0.3 * self.outliers.unrest);
            momentum = (1.0 - step / longest).min(self.bend.most_momentum(size, self.origin.len()));
            self.wander.push(&self.origin, &reading.batch.whole.gradient_or_nan);
        }
        if self.warm_up == reading.steps && step < 0.125 * bent * reading.factor {
            self.warm_up += 1;
        }
        // For a quadratic loss, a wild gradient says nothing about the steps to come. More like it
        // must soon get their whole step, or the solution would leave them out.
        let is_warped = self.bend.warp() > wander::HARMLESS;
        let base = if reading.wild && !is_warped {
            self.reach.stretch_towards(allowed * reading.slope);
            allowed.min(size / self.outliers.stiffest)
        } else {
            step
        };
        self.base = base.max(f64::MIN_POSITIVE);
        // Speed that was gathered with long steps must not outlast them.
        let change = self.last.replace(step.max(f64::MIN_POSITIVE)).map_or(1.0, |last| step / last);
        if change < 0.125 && is_warped {
            self.reach.shorten();
        }
        (step.min(longest), momentum.min(1.1 * change).min(self.reach.most_momentum()).max(0.0))
    }

    fn learn(&mut self, reading: Reading<'_, T>, size: f64, groups: f64) {
        let turn = if reading.exact { 0.5 } else { (size / 512.0).clamp(0.1, 0.5) };
        let found = self.probe.read(&self.origin, &reading.batch.groups[reading.probed], turn);
        self.probe.hint(&reading.batch.whole.gradient_or_nan);
        self.reach.measure(found.map(Bend::warp));
        let Some(found) = found else { return };

        let remembered = self.bend.step().min(size / self.outliers.stiffest);
        if found.step().is_finite() {
            self.slack = if found.step() > 8.0 * remembered { self.slack + 1.0 } else { 0.0 };
        }
        if self.slack
            > self.patience + if reading.exact { groups } else { reading.steps as f64 / 16.0 }
        {
            (self.outliers, self.wander) = (Outliers::default(), Wander::new(self.origin.len()));
            (self.age, self.slack) = (0.0, 0.0);
        }
        let share = 4.0 / (4.0 + self.age);
        self.bend.blend(if reading.exact { share.max(groups.recip()) } else { share }, found);
        self.outliers.push(reading.square, self.age);
        self.age += 1.0;
    }

    /// Notes that an exact gradient points back along the last move.
    pub(super) fn overshot(&mut self) {
        self.reach.halve();
    }

    /// Notes the move to `point`, and places the next probe. A `retreat` follows a move that was
    /// too long.
    pub(super) fn follow(&mut self, point: &[T], retreat: bool, region: &Region<T>, steps: u64) {
        let moved = distance(point, &self.origin);
        if retreat {
            self.reach.retreat(moved)
        } else {
            self.reach.follow(moved)
        }
        self.origin.copy_from_slice(point);
        self.probe.aim(point, self.reach.width, region, steps);
    }
}
