//! The stochastic optimiser: update rule × step schedule × batch policy × averaging.

mod average;
mod batch;
mod builder;
mod feed;
mod order;
mod pace;
mod presets;
mod recovery;
mod region;
mod rule;
mod sampling;
mod schedule;
mod step;
mod watch;

use serde::{Deserialize, Serialize};
use uq_core::{Error, Interval, ModelFile, Persist, Result, check, file};

pub use average::Averaging;
pub use builder::OptimiserBuilder;
pub use rule::{Momentum, Rule};
pub use sampling::Sampling;
pub use schedule::Schedule;

use crate::intervals::Inference;
use crate::migration::migrate_optimiser;
use crate::real::{Real, check_vector};
use average::Average;
use batch::{Batch, GROUPS, Group};
use order::Order;
use pace::Pace;
use rule::Stepper;
use sampling::Sizer;
use watch::Watch;

/// A search for the least mean loss, from gradients of a few samples at a time.
///
/// Feed it in any of three ways: hand it an [`Objective`](crate::Objective) with
/// [`minimise`](Self::minimise), show it samples as they arrive with [`observe`](Self::observe), or
/// [`push`](Self::push) gradients that you took yourself. Its memory is O(p) for p coordinates, and
/// O(p²) with plug-in intervals.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Optimiser<T: Real = f64> {
    settings: OptimiserBuilder<T>,
    stepper: Stepper<T>,
    batch: Batch<T>,
    /// Room to evaluate samples before they are accepted.
    #[serde(skip, default = "Group::empty")]
    spare: Group<T>,
    sizer: Sizer<T>,
    pace: Option<Pace<T>>,
    average: Average,
    inference: Option<Inference>,
    watch: Watch<T>,
    steps: u64,
    samples: u64,
    /// The root mean square of the first samples' gradients.
    first_slope: f64,
    step_size: Option<f64>,
    variance: Option<f64>,
    #[serde(skip)]
    order: Order,
}

impl<T: Real> OptimiserBuilder<T> {
    /// An optimiser at `start`, or at the nearest point that is allowed.
    ///
    /// # Errors
    /// If `start` is empty or not finite, a setting is out of range, or the parts do not go together.
    pub fn build(&self, start: &[T]) -> Result<Optimiser<T>> {
        check_vector("the start's coordinate", start, start.len())?;
        self.check(start.len())?;
        Ok(Optimiser::start(self.clone(), start))
    }
}

impl<T: Real> Optimiser<T> {
    fn start(settings: OptimiserBuilder<T>, start: &[T]) -> Self {
        let (mut start, len) = (start.to_vec(), start.len());
        settings.region.project(&mut start);
        Self {
            stepper: Stepper::new(settings.rule, &start),
            batch: Batch::new(len, Self::groups(&settings)),
            spare: Group::new(len),
            sizer: Sizer::new(settings.batch, len),
            pace: settings.step.is_none().then(|| Pace::new(&start, &settings.region)),
            average: Average::new(len),
            inference: settings.intervals.map(|method| Inference::new(method, len)),
            watch: Watch::new(&start, settings.step.is_none()),
            steps: 0,
            samples: 0,
            first_slope: 0.0,
            step_size: None,
            variance: None,
            order: Order::default(),
            settings,
        }
    }

    fn groups(settings: &OptimiserBuilder<T>) -> usize {
        match (settings.sampling, settings.step) {
            (Sampling::Fixed, Some(_)) => settings.batch.min(settings.groups),
            (Sampling::Fixed, None) => settings.batch.min(GROUPS),
            _ => GROUPS,
        }
    }

    /// The answer so far: the mean of the points, or the iterate while there is no mean.
    pub fn solution(&self) -> Vec<T> {
        if self.average.weight > 0.0 {
            self.average.mean.iter().map(|&mean| T::of(mean)).collect()
        } else {
            self.iterate().to_vec()
        }
    }

    /// The rule's latest point, with no averaging.
    pub fn iterate(&self) -> &[T] {
        self.stepper.iterate(self.settings.rule)
    }

    /// Where the next gradient is to be taken. For Nesterov's rule and AC-SA it is ahead of the
    /// iterate.
    pub fn point(&self) -> &[T] {
        &self.stepper.point
    }

    /// How many samples the next step wants.
    pub fn batch_size(&self) -> usize {
        self.sizer.size
    }

    /// How many observed samples are waiting for their batch to fill.
    pub fn waiting(&self) -> usize {
        self.batch.samples()
    }

    /// How many steps have been taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// How many samples those steps used. Estimating the step size takes a quarter more evaluations.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// The size of the last step, given or estimated, with the schedule's factor.
    pub fn step_size(&self) -> Option<f64> {
        self.step_size
    }

    /// The variance of one sample's gradient, summed over the coordinates, as the last batch shows
    /// it. `None` after a single sample or a pushed gradient.
    pub fn gradient_variance(&self) -> Option<f64> {
        self.variance
    }

    /// The mean loss of the last dozen or so batches, at their own points and without any penalty.
    /// Pushed gradients and [`root`](crate::root) have no loss, and their length stands in for it.
    pub fn loss(&self) -> Option<f64> {
        self.watch.recent()
    }

    /// For each coordinate, an interval around the solution that holds the true minimiser with
    /// probability `level`. It is unbounded while too little is known.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1, or [intervals](OptimiserBuilder::intervals) were not
    /// asked for.
    pub fn intervals(&self, level: f64) -> Result<Vec<Interval>> {
        let around = |(centre, half): (T, f64)| Interval::around(centre.into(), half);
        Ok(self.solution().into_iter().zip(self.half_widths(level)?).map(around).collect())
    }

    fn half_widths(&self, level: f64) -> Result<Vec<f64>> {
        let inference = self.inference.as_ref().ok_or_else(|| Error::Unsupported {
            operation: "compute intervals",
            reason: "`intervals` is not set; build with Optimiser::averaged_sgd().intervals(..)"
                .into(),
        })?;
        inference.half_widths(&self.average.mean, level, self.settings.narrow.is_some())
    }

    /// Replaces both limits, so that a run that has ended can go on. They count from its start.
    pub fn set_limits(&mut self, max_samples: u64, max_steps: u64) {
        (self.settings.max_samples, self.settings.max_steps) = (Some(max_samples), max_steps);
    }

    fn get_file_kind() -> String {
        format!("optimiser-f{}", 8 * size_of::<T>())
    }

    uq_core::impl_file_methods!();

    /// Checks that a deserialised optimiser is whole. Call it before any other method.
    ///
    /// # Errors
    /// If a setting is out of range or the parts differ in size.
    pub fn validate(&self) -> Result<()> {
        let (len, settings) = (self.point().len(), &self.settings);
        settings.check(len)?;
        settings.clone().batch(self.sizer.size).check(len)?;
        check::length("groups", Self::groups(settings), self.batch.groups.len())?;
        let waiting =
            self.batch.groups.iter().fold(0, |sum, group| group.samples.saturating_add(sum));
        check::index(waiting, self.sizer.size)?;
        check::value("the count of samples", self.samples.max(self.steps) as f64 * 1e81)?;
        self.inference.as_ref().map_or(Ok(()), |inference| inference.validate(len))?;
        check::vector("the mean's coordinate", &self.average.mean, len)?;
        (self.batch.groups.iter().map(|group| group.gradient_or_nan.len()))
            .chain(self.stepper.lengths())
            .chain(self.pace.iter().flat_map(Pace::lengths))
            .chain([self.sizer.recent.len()])
            .chain(self.watch.lengths())
            .try_for_each(|found| check::length("coordinates", len, found))
    }
}

/// A run that resumes from a file gives the same bits as an uninterrupted one.
impl<T: Real> Persist for Optimiser<T> {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(&Self::get_file_kind(), self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.decode(&Self::get_file_kind(), migrate_optimiser, |saved: Self| {
            saved.validate().map(|()| saved)
        })
    }
}
