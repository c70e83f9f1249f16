//! A stream whose target is one of several classes.

use serde::{Deserialize, Serialize};
use uq_core::{ColumnNames, Error, Family, OnlineModel, Result, check};

use crate::one_vs_rest::{ClassForecast, OneVsRestCombiner};
use crate::runtime::Runtime;
use crate::settings::StreamSettings;
use crate::stream::{Stream, collect_inputs};
use crate::ticket::{ClassTicket, Ticket};

/// The maximum number of classes in a stream.
pub const MAX_STREAM_CLASSES: usize = 256;

/// The limit on the size of all the models, so that a column of identifiers cannot exhaust memory.
const MAX_MODEL_BYTES: u64 = 8 << 30;
/// During a backtest, a stream holds a second copy of its model.
const MODEL_COPY_COUNT: u64 = 2;

/// A one-vs-rest classifier, with a binomial [`Stream`] for each class. A class is added when it
/// first occurs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClassStream<M> {
    /// Each new class starts as a copy of this stream.
    template: Stream<M>,
    members: Vec<Stream<M>>,
    labels: Vec<String>,
    combiner: OneVsRestCombiner,
}

/// Checks that `member` is binomial and has `input_count` inputs.
fn check_member(member: &Runtime, input_count: usize) -> Result<()> {
    check::length("inputs", input_count, member.get_input_count())?;
    match member.get_settings().family {
        Family::Binomial => Ok(()),
        family => Err(Error::from_argument("family", family, "binomial, in a stream of classes")),
    }
}

impl<M: OnlineModel + Clone> ClassStream<M> {
    /// Creates a stream with no classes. Each new class starts as a copy of `fresh`.
    ///
    /// # Errors
    /// Unless the family of `fresh` is binomial.
    pub fn new(fresh: Stream<M>) -> Result<Self> {
        check_member(&fresh.runtime, fresh.inputs())?;
        let combiner = OneVsRestCombiner::default();
        Ok(Self { template: fresh, members: Vec::new(), labels: Vec::new(), combiner })
    }

    /// Adds a class before it occurs, with its own `stream` or else a copy of [`fresh`](Self::fresh).
    ///
    /// # Errors
    /// If `label` is a duplicate, there are already [`MAX_STREAM_CLASSES`], the models could exceed
    /// 8 GiB, or the inputs or the family of `stream` differ.
    pub fn add_class(&mut self, label: &str, stream: Option<Stream<M>>) -> Result<()> {
        let class_count = self.labels.len() + 1;
        let is_in_range = class_count <= MAX_STREAM_CLASSES;
        check::parameter("the number of classes", class_count as f64, is_in_range, "at most 256")?;
        let stream = stream.unwrap_or_else(|| self.template.clone());
        let sizes = self.members.iter().chain([&stream]).map(|member| member.model().most_bytes());
        let byte_count = sizes.fold(0, u64::saturating_add).saturating_mul(MODEL_COPY_COUNT);
        check::memory(
            byte_count,
            MAX_MODEL_BYTES,
            "use fewer classes, or a smaller budget or network",
        )?;
        check_member(&stream.runtime, self.inputs())?;
        if self.position(label).is_some() {
            let found = format!("the duplicate class label `{label}`");
            return Err(Error::from_argument("label", found, "a new label"));
        }
        self.labels.push(label.into());
        self.members.push(stream);
        Ok(())
    }

    /// The class labels, in the order in which they were added.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The index of `label` in [`labels`](Self::labels).
    pub fn position(&self, label: &str) -> Option<usize> {
        self.labels.iter().position(|candidate| candidate == label)
    }

    /// The one-vs-rest stream of each class.
    pub fn members(&self) -> &[Stream<M>] {
        &self.members
    }

    /// The template stream that a new class starts from.
    pub fn fresh(&self) -> &Stream<M> {
        &self.template
    }

    /// The template's settings.
    pub fn settings(&self) -> &StreamSettings {
        self.template.settings()
    }

    /// The nominal coverage at which the prediction sets are calibrated.
    pub fn level(&self) -> f64 {
        self.template.level()
    }

    /// The column names, if they were set.
    pub fn names(&self) -> Option<&ColumnNames> {
        self.template.names()
    }

    /// The number of inputs in a row.
    pub fn inputs(&self) -> usize {
        self.template.inputs()
    }

    /// The number of rows that have been observed or issued.
    pub fn rows(&self) -> u64 {
        self.combiner.row_count
    }

    /// Forecasts the next row at the inputs `x`, without changing the stream. A missing input is
    /// `None`.
    ///
    /// # Errors
    /// If `x` has the wrong length or a value that is not finite.
    pub fn forecast(&self, x: &[impl Copy + Into<Option<f64>>]) -> Result<ClassForecast> {
        let x = self.check_inputs(collect_inputs(x))?;
        let mut forecasts = Vec::with_capacity(self.members.len());
        for member in &self.members {
            forecasts.push(member.runtime.forecast_row(member.model(), &x)?);
        }
        Ok(self.combiner.combine_forecasts(&x, &forecasts, &self.get_weights(), self.settings()))
    }

    /// Forecasts a row, then learns its `class`. Without a class, only time advances.
    ///
    /// # Errors
    /// If `x` is invalid, or a new `class` exceeds the limits of [`add_class`](Self::add_class). The
    /// stream is then unchanged.
    pub fn observe(
        &mut self,
        x: &[impl Copy + Into<Option<f64>>],
        class: Option<&str>,
    ) -> Result<ClassForecast> {
        self.observe_row(None, collect_inputs(x), class)
    }

    /// As [`observe`](Self::observe), for a row with a timestamp as in [`Stream::observe_at`].
    ///
    /// # Errors
    /// As [`observe`](Self::observe), or if `time` is not finite.
    pub fn observe_at(
        &mut self,
        time: f64,
        x: &[impl Copy + Into<Option<f64>>],
        class: Option<&str>,
    ) -> Result<ClassForecast> {
        check::value("time", time)?;
        self.observe_row(Some(time), collect_inputs(x), class)
    }

    /// Forecasts a row whose class is delayed, as [`Stream::issue`] does.
    ///
    /// # Errors
    /// If `x` is invalid. The stream is then unchanged.
    pub fn issue(
        &mut self,
        x: &[impl Copy + Into<Option<f64>>],
    ) -> Result<(ClassForecast, ClassTicket)> {
        let x = self.check_inputs(collect_inputs(x))?;
        let weights = self.get_weights();
        let (mut forecasts, mut tickets) = (Vec::new(), Vec::new());
        for member in &mut self.members {
            let (forecast, ticket) = member.issue(&x)?;
            forecasts.push(forecast);
            tickets.push(ticket);
        }
        let forecast = self.combiner.combine_forecasts(&x, &forecasts, &weights, self.settings());
        self.combiner.row_count += 1;
        let set = forecast.set.clone();
        Ok((forecast, ClassTicket { x, members: tickets, set }))
    }

    /// Learns the delayed class of an earlier row, and calibrates on the set that was issued for it.
    /// Tickets may be resolved in any order.
    ///
    /// # Errors
    /// If a new `class` exceeds the limits of [`add_class`](Self::add_class), or the ticket has
    /// another stream's number of inputs. The stream is then unchanged.
    pub fn resolve(&mut self, ticket: ClassTicket, class: &str) -> Result<()> {
        let x = self.check_inputs(ticket.x)?;
        let class_index = self.find_or_add_class(class)?;
        let mut member_tickets = ticket.members.into_iter();
        for (index, member) in self.members.iter_mut().enumerate() {
            let ticket = member_tickets.next().unwrap_or_else(|| Ticket::new_unissued(x.clone()));
            member.resolve(ticket, f64::from(index == class_index))?;
        }
        self.combiner.record_class(class_index, ticket.set.as_deref(), self.level());
        Ok(())
    }

    /// Validates a deserialised stream, with `validate_model` for each model.
    pub(crate) fn validate(&self, validate_model: fn(&M) -> Result<()>) -> Result<()> {
        check::length("labels", self.members.len(), self.labels.len())?;
        self.members.iter().chain([&self.template]).try_for_each(|member| {
            member.validate(validate_model)?;
            check_member(&member.runtime, self.inputs())
        })
    }

    fn observe_row(
        &mut self,
        timestamp: Option<f64>,
        x: Vec<Option<f64>>,
        class: Option<&str>,
    ) -> Result<ClassForecast> {
        let x = self.check_inputs(x)?;
        // The forecast must not reveal a class that this row adds.
        let weights = self.get_weights();
        let class_index = class.map(|label| self.find_or_add_class(label)).transpose()?;
        let mut forecasts = Vec::with_capacity(self.members.len());
        for (index, Stream { models, runtime }) in self.members.iter_mut().enumerate() {
            let target = class_index.map(|class_index| f64::from(index == class_index));
            forecasts.push(runtime.observe_row(models, timestamp, x.clone(), target)?);
        }
        forecasts.truncate(weights.len());
        let forecast = self.combiner.combine_forecasts(&x, &forecasts, &weights, self.settings());
        if let Some(class_index) = class_index {
            self.combiner.record_class(class_index, forecast.set.as_deref(), self.level());
        }
        self.combiner.row_count += 1;
        Ok(forecast)
    }

    fn check_inputs(&self, x: Vec<Option<f64>>) -> Result<Vec<Option<f64>>> {
        self.template.runtime.check_row(&x, None).map(|()| x)
    }

    fn find_or_add_class(&mut self, label: &str) -> Result<usize> {
        let next_index = self.labels.len();
        self.position(label).map_or_else(|| self.add_class(label, None).map(|()| next_index), Ok)
    }

    fn get_weights(&self) -> Vec<f64> {
        self.members.iter().map(|member| self.combiner.get_weight(member.rows())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_model::{SumModel, create_settings};

    #[test]
    fn wrong_family_and_duplicate_label_are_distinct_errors() {
        let create_stream = |family| {
            Stream::new(SumModel::new(1), StreamSettings { family, ..create_settings(0) }).unwrap()
        };
        let mut classes = ClassStream::new(create_stream(Family::Binomial)).unwrap();
        classes.add_class("a", None).unwrap();
        let errors = [
            ClassStream::new(create_stream(Family::Gaussian)).unwrap_err(),
            classes.add_class("b", Some(create_stream(Family::Poisson))).unwrap_err(),
            classes.add_class("a", None).unwrap_err(),
        ];
        let names = errors.map(|error| error.get_parameter_name().unwrap());
        assert_eq!(names, ["family", "family", "label"]);
        assert_eq!(classes.labels(), ["a"]);
    }
}
