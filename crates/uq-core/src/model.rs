use std::fmt;

use crate::{Prediction, Result, Rows};

/// A fitted model, which gives the distribution of an observation at any input.
pub trait Model {
    /// The number of values in a row.
    fn inputs(&self) -> usize;

    /// The distribution of an observation at `x`.
    ///
    /// # Errors
    /// If `x` has the wrong length or a value that is not finite.
    fn predict_one(&self, x: &[f64]) -> Result<Prediction>;

    /// One prediction for each row, independent of the other rows.
    ///
    /// # Errors
    /// If the rows have the wrong width.
    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Prediction>> {
        rows.iter().map(|x| self.predict_one(x)).collect()
    }
}

/// A fitted model whose target is one of several classes, counted from zero.
pub trait Classifier {
    /// The number of values in a row.
    fn inputs(&self) -> usize;

    /// The number of classes.
    fn classes(&self) -> usize;

    /// The probability of each class at `x`.
    ///
    /// # Errors
    /// If `x` has the wrong length or a value that is not finite.
    fn predict_one(&self, x: &[f64]) -> Result<Vec<f64>>;

    /// The same for each row, independent of the other rows.
    ///
    /// # Errors
    /// If the rows have the wrong width.
    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Vec<f64>>> {
        rows.iter().map(|x| self.predict_one(x)).collect()
    }
}

/// A target to learn, with any additional noise variance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// The observed value.
    pub target: f64,
    /// Variance on top of the model's own noise, as when an input had to be guessed.
    pub extra_variance: f64,
}

impl Observation {
    /// A target with only the model's own noise.
    pub fn new(target: f64) -> Self {
        Self { target, extra_variance: 0.0 }
    }

    /// Checks its values.
    ///
    /// # Errors
    /// Unless the target is finite, and the extra variance finite and not negative.
    pub fn check(&self) -> Result<()> {
        crate::check::value("target", self.target)?;
        crate::check::non_negative("extra variance", self.extra_variance)
    }

    /// Checks its values for a model of this `family`.
    ///
    /// # Errors
    /// As [`check`](Self::check), or if the family cannot give the target.
    pub fn check_for(&self, family: crate::Family) -> Result<()> {
        self.check()?;
        crate::check::parameter(
            "the target",
            self.target,
            family.allows(self.target),
            family.requirement(),
        )
    }
}

/// A forecast, and the deferred update of the model that made it.
///
/// It borrows the model exclusively and owns the terms that were computed for the forecast, so the
/// update reuses them and they cannot become stale. Dropping it leaves the model unchanged.
#[must_use = "the model is unchanged until `learn` is called"]
pub struct PendingUpdate<'a> {
    forecast: Prediction,
    apply: Box<dyn FnOnce(Option<Observation>) -> Result<()> + 'a>,
}

impl<'a> PendingUpdate<'a> {
    /// Pairs a `forecast` with the closure that [`learn`](Self::learn) calls. `apply` must make
    /// every change to the model, and none if it returns an error.
    pub fn new(
        forecast: Prediction,
        apply: impl FnOnce(Option<Observation>) -> Result<()> + 'a,
    ) -> Self {
        Self { forecast, apply: Box::new(apply) }
    }

    /// Returns the predictive distribution of the row's target.
    pub fn get_forecast(&self) -> &Prediction {
        &self.forecast
    }

    /// Advances the model by the elapsed time, then conditions it on `observation`, if there is one.
    ///
    /// # Errors
    /// If `observation` is not finite or is outside the family's support. The model is then
    /// unchanged.
    pub fn learn(self, observation: Option<Observation>) -> Result<()> {
        (self.apply)(observation)
    }
}

impl fmt::Debug for PendingUpdate<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("PendingUpdate");
        fields.field("forecast", &self.forecast).finish_non_exhaustive()
    }
}

/// A model that learns one row at a time. `elapsed` is the time since the previous row.
///
/// The trait is dyn-compatible, so models of different types can be boxed and combined.
pub trait OnlineModel {
    /// The number of values in a row.
    fn inputs(&self) -> usize;

    /// The distribution of the next observation, were it at `x`.
    ///
    /// # Errors
    /// If `x` has the wrong length, a value is not finite, or `elapsed` is negative.
    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction>;

    /// Computes the [`forecast`](Self::forecast) at `x` without changing the model. Call
    /// [`PendingUpdate::learn`] on the result to learn the row.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast).
    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>>;

    /// The approximate maximum size of the model in bytes, or 0 if that is negligible.
    fn most_bytes(&self) -> u64 {
        0
    }

    /// Learns `y` one unit of time after the previous row, and returns the forecast made before.
    ///
    /// # Errors
    /// As [`prepare_update`](Self::prepare_update) and [`PendingUpdate::learn`].
    fn observe(&mut self, x: &[f64], y: f64) -> Result<Prediction> {
        let update = self.prepare_update(x, 1.0)?;
        let forecast = *update.get_forecast();
        update.learn(Some(Observation::new(y))).map(|()| forecast)
    }
}

impl<M: OnlineModel + ?Sized> OnlineModel for Box<M> {
    fn inputs(&self) -> usize {
        (**self).inputs()
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        (**self).forecast(x, elapsed)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        (**self).prepare_update(x, elapsed)
    }

    fn most_bytes(&self) -> u64 {
        (**self).most_bytes()
    }

    fn observe(&mut self, x: &[f64], y: f64) -> Result<Prediction> {
        (**self).observe(x, y)
    }
}
