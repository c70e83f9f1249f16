//! A stream's forecast for one row, beside that row's target.

use std::io;
use std::sync::Arc;

use uq_stream::{ClassForecast, Forecast};
use uq_table::{Field, RowWriter};

use crate::output::{find_likeliest_class, write_class_set, write_numbers};

/// A row's target.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// A number or a count.
    Number(f64),
    /// A class's label.
    Class(String),
}

/// The forecast of a number or of a class.
#[derive(Clone, Debug, PartialEq)]
pub enum AnyForecast {
    /// The forecast of a number or a count.
    Number(Forecast),
    /// The forecast of a class.
    Class(ClassForecast),
}

/// How a stream treated a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowFlags {
    /// Whether a missing input was imputed. The output column is `bridged`.
    pub is_imputed: bool,
    /// Whether the target or an input was rejected as an outlier. The output column is `spike`.
    pub is_outlier: bool,
    /// Whether the timestamp was before an earlier one.
    pub is_out_of_order: bool,
}

/// A stream's forecast for one row, made before it saw the target.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RowForecast {
    /// The row's number in the stream, counting from 1 across restarts.
    pub row_number: u64,
    /// Its timestamp. A date is in seconds since 1970.
    pub time: Option<f64>,
    /// Its target, if it has a valid one.
    pub target: Option<Target>,
    /// The forecast.
    pub forecast: AnyForecast,
    /// The stream's classes, including one that this row added. It is empty for a numeric target.
    pub labels: Arc<[String]>,
}

impl RowForecast {
    /// How the stream treated the row.
    pub fn get_flags(&self) -> RowFlags {
        let (AnyForecast::Number(Forecast { bridged, spike, out_of_order, .. })
        | AnyForecast::Class(ClassForecast { bridged, spike, out_of_order, .. })) = self.forecast;
        RowFlags { is_imputed: bridged, is_outlier: spike, is_out_of_order: out_of_order }
    }

    /// Whether the interval or set could exclude a target. In a stream's first rows it cannot.
    pub fn is_bounded(&self) -> bool {
        match &self.forecast {
            AnyForecast::Number(forecast) => forecast.bounds.width().is_finite(),
            AnyForecast::Class(forecast) => forecast.set.is_some(),
        }
    }

    /// Whether the target, if there is one, is outside the interval or set.
    pub fn is_outside(&self) -> Option<bool> {
        match (&self.forecast, self.target.as_ref()?) {
            (AnyForecast::Number(forecast), &Target::Number(target)) => {
                Some(!forecast.bounds.contains(target))
            }
            (AnyForecast::Class(forecast), Target::Class(label)) => {
                let is_other_class = |&class: &usize| self.labels.get(class) != Some(label);
                Some(forecast.set.as_ref().is_some_and(|set| set.iter().all(is_other_class)))
            }
            _ => None,
        }
    }

    /// The forecast probability of a class. It is zero for one that the stream had not seen.
    pub fn get_probability(&self, label: &str) -> f64 {
        let AnyForecast::Class(forecast) = &self.forecast else { return 0.0 };
        let mut classes = self.labels.iter().zip(&forecast.probabilities);
        classes.find(|(known, _)| *known == label).map_or(0.0, |(_, &probability)| probability)
    }

    /// The names of the fields that [`write_fields`](Self::write_fields) writes.
    pub(super) fn get_field_names(output_classes: Option<&[String]>) -> Vec<String> {
        let common = ["observed", "mean", "sd", "lower", "upper", "outside", "bridged", "spike"];
        let mut names = Vec::from(common.map(String::from));
        if let Some(classes) = output_classes {
            names.extend(["class".into(), "set".into()]);
            names.extend(classes.iter().map(|class| format!("p_{class}")));
        }
        names
    }

    pub(super) fn write_fields(
        &self,
        writer: &mut dyn RowWriter,
        output_classes: &[String],
    ) -> io::Result<()> {
        writer.write_field(match &self.target {
            Some(Target::Class(label)) => Field::Text(label.as_bytes()),
            Some(Target::Number(target)) => Field::Number(*target),
            None => Field::Missing,
        })?;
        let write_flags = |writer: &mut dyn RowWriter| {
            let RowFlags { is_imputed, is_outlier, .. } = self.get_flags();
            let flags = [self.is_outside(), Some(is_imputed), Some(is_outlier)];
            flags.into_iter().try_for_each(|flag| writer.write_field(flag.into()))
        };
        let forecast = match &self.forecast {
            AnyForecast::Class(forecast) => forecast,
            AnyForecast::Number(forecast) => {
                let bounds = forecast.bounds;
                write_numbers(
                    writer,
                    &[forecast.mean(), forecast.sd(), bounds.lower, bounds.upper],
                )?;
                return write_flags(writer);
            }
        };
        // For classes, `mean` and `sd` are those of the likeliest class's indicator.
        let likeliest = find_likeliest_class(&self.labels, &forecast.probabilities);
        let mean = likeliest.map(|(_, probability)| probability);
        for value in [mean, mean.map(|mean| (mean * (1.0 - mean)).sqrt()), None, None] {
            writer.write_field(value.into())?;
        }
        write_flags(writer)?;
        writer.write_field(Field::Text(likeliest.unwrap_or_default().0.as_bytes()))?;
        match &forecast.set {
            Some(set) => write_class_set(writer, set, &self.labels)?,
            None => writer.write_field(Field::Text(b"*"))?,
        }
        (output_classes.iter())
            .try_for_each(|label| writer.write_field(Field::Number(self.get_probability(label))))
    }
}
