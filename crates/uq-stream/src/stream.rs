//! The public stream type: a generic shell that owns the model and delegates to the runtime.

use serde::{Deserialize, Serialize};
use uq_core::{ColumnNames, OnlineModel, Result};

use crate::forecast::Forecast;
use crate::model_store::Models;
use crate::runtime::Runtime;
use crate::settings::StreamSettings;
use crate::ticket::Ticket;

/// An online model with calibration, outlier rejection, imputation and lag features around it.
///
/// Memory is bounded, and the whole state serialises, so a resumed stream gives the same bits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream<M> {
    pub(crate) models: Models<M>,
    pub(crate) runtime: Runtime,
}

/// Converts inputs of type `f64` or `Option<f64>` to the latter.
pub(crate) fn collect_inputs(x: &[impl Copy + Into<Option<f64>>]) -> Vec<Option<f64>> {
    x.iter().map(|&value| value.into()).collect()
}

impl<M: OnlineModel + Clone> Stream<M> {
    /// Wraps a model that takes the caller's inputs and then
    /// [`added_inputs`](StreamSettings::added_inputs) more.
    ///
    /// # Errors
    /// If a setting is out of range, or the model has too few inputs.
    pub fn new(model: M, settings: StreamSettings) -> Result<Self> {
        let runtime = Runtime::new(&model, settings)?;
        Ok(Self { models: Models { live: model, snapshot: None }, runtime })
    }

    /// The wrapped model.
    pub fn model(&self) -> &M {
        &self.models.live
    }

    /// The settings.
    pub fn settings(&self) -> &StreamSettings {
        self.runtime.get_settings()
    }

    /// The nominal coverage at which the intervals are calibrated.
    pub fn level(&self) -> f64 {
        self.settings().level
    }

    /// The column names, if they were set.
    pub fn names(&self) -> Option<&ColumnNames> {
        self.settings().names.as_ref()
    }

    /// The number of inputs in a row.
    pub fn inputs(&self) -> usize {
        self.runtime.get_input_count()
    }

    /// The number of rows that have been observed or issued.
    pub fn rows(&self) -> u64 {
        self.runtime.get_row_count()
    }

    /// The seasonal period in rows, if one has been detected.
    pub fn period(&self) -> Option<usize> {
        self.runtime.get_period()
    }

    /// Forecasts the next row at the inputs `x`, without changing the stream. A missing input is
    /// `None`.
    ///
    /// # Errors
    /// If `x` has the wrong length or a value that is not finite.
    pub fn forecast(&self, x: &[impl Copy + Into<Option<f64>>]) -> Result<Forecast> {
        self.runtime.forecast_row(self.model(), &collect_inputs(x))
    }

    /// Forecasts the next `rows` with no target in between, without changing the stream. An unknown
    /// input is `None`. Each interval includes the backtested error at its horizon, and the variance
    /// of the imputed inputs.
    ///
    /// # Errors
    /// If a row has the wrong length or a value that is not finite.
    pub fn forecast_ahead<V: Copy + Into<Option<f64>>>(
        &self,
        rows: &[impl AsRef<[V]>],
    ) -> Result<Vec<Forecast>> {
        let mut copy = self.clone();
        rows.iter().map(|x| copy.observe(x.as_ref(), None)).collect()
    }

    /// Forecasts a row, then learns it. A missing input or target is `None`; without a target, only
    /// time advances.
    ///
    /// # Errors
    /// If `x` has the wrong length, a value is not finite, or `y` is outside the family's support.
    /// The stream is then unchanged.
    pub fn observe(
        &mut self,
        x: &[impl Copy + Into<Option<f64>>],
        y: impl Into<Option<f64>>,
    ) -> Result<Forecast> {
        self.runtime.observe_row(&mut self.models, None, collect_inputs(x), y.into())
    }

    /// As [`observe`](Self::observe), for a row with a timestamp in any unit. A gap of several
    /// sampling intervals counts as that many rows without a target. A timestamp before the previous
    /// one counts as one interval, and is marked [`out_of_order`](Forecast::out_of_order).
    ///
    /// # Errors
    /// As [`observe`](Self::observe), or if `time` is not finite.
    pub fn observe_at(
        &mut self,
        time: f64,
        x: &[impl Copy + Into<Option<f64>>],
        y: impl Into<Option<f64>>,
    ) -> Result<Forecast> {
        self.runtime.observe_row(&mut self.models, Some(time), collect_inputs(x), y.into())
    }

    /// Forecasts a row whose target is delayed by any number of rows. Pass the ticket to
    /// [`resolve`](Self::resolve) when the target arrives.
    ///
    /// The lag features are the latest resolved targets, so the model learns to forecast across the
    /// delay.
    ///
    /// # Errors
    /// If `x` has the wrong length or a value that is not finite. The stream is then unchanged.
    pub fn issue(&mut self, x: &[impl Copy + Into<Option<f64>>]) -> Result<(Forecast, Ticket)> {
        self.runtime.issue_ticket(&mut self.models, collect_inputs(x))
    }

    /// Learns the delayed target of an earlier row, and calibrates on the interval that was issued
    /// for it. Tickets may be resolved in any order. Returns whether `y` was rejected as an outlier.
    ///
    /// # Errors
    /// If `y` is outside the family's support, or the ticket has another stream's number of inputs.
    /// The stream is then unchanged.
    pub fn resolve(&mut self, ticket: Ticket, y: f64) -> Result<bool> {
        self.runtime.resolve_ticket(&mut self.models.live, ticket, y)
    }

    /// Validates a deserialised stream, with `validate_model` for its model. Call it before any
    /// other method.
    ///
    /// # Errors
    /// If a setting is out of range, or the components' sizes are inconsistent.
    pub fn validate(&self, validate_model: impl Fn(&M) -> Result<()>) -> Result<()> {
        let snapshot = self.models.snapshot.as_deref();
        validate_model(self.model())?;
        snapshot.map_or(Ok(()), validate_model)?;
        self.runtime.validate(self.model(), snapshot.map(|model| model as &dyn OnlineModel))
    }
}
