//! A stream of any model, for numbers or for classes.

use uq_core::{Family, ModelFile, Persist};
use uq_stream::{ClassStream, Stream, StreamModel, StreamSettings};
use uq_table::{ColumnKind, Result};

use super::forecast::{AnyForecast, Target};
use super::learner::{Learner, StreamContext};
use crate::model_columns::{ModelColumns, create_numbered_labels};
use crate::predict::prediction::{Estimate, RowPrediction};
use crate::predict::query::Query;
use crate::summary::SummaryContext;

/// A [`Stream`] or a [`ClassStream`] with its model's type erased.
pub(crate) trait AnyStream: Send + Sync {
    /// The online model. For classes, it is that of the first class.
    fn get_learner(&self) -> &dyn Learner;
    fn get_settings(&self) -> &StreamSettings;
    fn count_features(&self) -> usize;
    fn count_rows(&self) -> u64;
    /// The classes, if this is a stream of classes.
    fn get_labels(&self) -> Option<&[String]>;
    fn forecast_row(&self, features: &[Option<f64>]) -> uq_core::Result<AnyForecast>;
    fn observe_row(
        &mut self,
        time: Option<f64>,
        features: &[Option<f64>],
        target: Option<&Target>,
    ) -> uq_core::Result<AnyForecast>;
    fn clone_stream(&self) -> Box<dyn AnyStream>;
    fn encode_state(&self) -> uq_core::Result<Vec<u8>>;
}

impl dyn AnyStream {
    /// The columns for predictions and summaries, with the current classes and the stream's level.
    pub(crate) fn get_columns(&self) -> Result<ModelColumns> {
        let settings = self.get_settings();
        let is_binary = settings.family == Family::Binomial && self.get_labels().is_none();
        let classes = is_binary.then(|| create_numbered_labels(2));
        let mut columns =
            ModelColumns::new(settings.names.as_ref(), self.count_features(), classes)?;
        if let Some(labels) = self.get_labels() {
            columns.schema.target.kind = ColumnKind::Category(labels.iter().collect());
        }
        columns.schema.level = Some(settings.level);
        Ok(columns)
    }

    pub(crate) fn get_context<'a>(&'a self, columns: SummaryContext<'a>) -> StreamContext<'a> {
        let (settings, row_count, labels) =
            (self.get_settings(), self.count_rows(), self.get_labels());
        StreamContext { columns, settings, row_count, labels }
    }

    /// The forecast for `query` as the next row. The stream does not change.
    pub(crate) fn predict_query(&self, query: &Query, level: f64) -> Result<RowPrediction> {
        let features: Vec<Option<f64>> = query.features.iter().copied().map(to_optional).collect();
        Ok(match self.forecast_row(&features)? {
            AnyForecast::Class(forecast) => {
                RowPrediction::from_probabilities(forecast.probabilities)
            }
            AnyForecast::Number(forecast) if self.get_settings().family == Family::Binomial => {
                RowPrediction::from_binary_probability(forecast.mean())
            }
            AnyForecast::Number(forecast) => {
                let interval = forecast.interval(level)?;
                Estimate::Distribution { prediction: forecast.prediction, interval }.into()
            }
        })
    }
}

/// A stream takes a missing feature as `None`, and a schema encodes it as NaN.
pub(super) fn to_optional(feature: f64) -> Option<f64> {
    (!feature.is_nan()).then_some(feature)
}

/// Boxes `stream`. If the target `has_labels`, it is the template for each class.
pub(super) fn erase_stream<M: StreamModel + Learner + 'static>(
    stream: Stream<M>,
    has_labels: bool,
) -> Result<Box<dyn AnyStream>> {
    Ok(if has_labels { Box::new(ClassStream::new(stream)?) } else { Box::new(stream) })
}

/// The stream in `file`, if `kind` is that of a stream of `M`.
pub(super) fn open_stream_of<M: StreamModel + Learner + 'static>(
    file: &ModelFile,
    kind: &str,
) -> uq_core::Result<Option<Box<dyn AnyStream>>> {
    Ok(if kind == M::FILE_KIND {
        Some(Box::new(Stream::<M>::from_file(file)?))
    } else if kind == ClassStream::<M>::file_kind() {
        Some(Box::new(ClassStream::<M>::from_file(file)?))
    } else {
        None
    })
}

/// The methods that are the same for both types, which have no common trait.
macro_rules! implement_stream_methods {
    () => {
        fn get_settings(&self) -> &StreamSettings {
            self.settings()
        }

        fn count_features(&self) -> usize {
            self.inputs()
        }

        fn count_rows(&self) -> u64 {
            self.rows()
        }

        fn clone_stream(&self) -> Box<dyn AnyStream> {
            Box::new(self.clone())
        }

        fn encode_state(&self) -> uq_core::Result<Vec<u8>> {
            self.to_bytes()
        }
    };
}

impl<M: StreamModel + Learner + 'static> AnyStream for Stream<M> {
    implement_stream_methods!();

    fn get_learner(&self) -> &dyn Learner {
        self.model()
    }

    fn get_labels(&self) -> Option<&[String]> {
        None
    }

    fn forecast_row(&self, features: &[Option<f64>]) -> uq_core::Result<AnyForecast> {
        self.forecast(features).map(AnyForecast::Number)
    }

    fn observe_row(
        &mut self,
        time: Option<f64>,
        features: &[Option<f64>],
        target: Option<&Target>,
    ) -> uq_core::Result<AnyForecast> {
        let target = if let Some(&Target::Number(value)) = target { Some(value) } else { None };
        match time {
            Some(time) => self.observe_at(time, features, target),
            None => self.observe(features, target),
        }
        .map(AnyForecast::Number)
    }
}

impl<M: StreamModel + Learner + 'static> AnyStream for ClassStream<M> {
    implement_stream_methods!();

    fn get_learner(&self) -> &dyn Learner {
        self.members().first().unwrap_or(self.fresh()).model()
    }

    fn get_labels(&self) -> Option<&[String]> {
        Some(self.labels())
    }

    fn forecast_row(&self, features: &[Option<f64>]) -> uq_core::Result<AnyForecast> {
        self.forecast(features).map(AnyForecast::Class)
    }

    fn observe_row(
        &mut self,
        time: Option<f64>,
        features: &[Option<f64>],
        target: Option<&Target>,
    ) -> uq_core::Result<AnyForecast> {
        let label =
            if let Some(Target::Class(label)) = target { Some(label.as_str()) } else { None };
        match time {
            Some(time) => self.observe_at(time, features, label),
            None => self.observe(features, label),
        }
        .map(AnyForecast::Class)
    }
}
