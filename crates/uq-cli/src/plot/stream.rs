//! The plot of `uq stream`.

use std::path::Path;

use anyhow::Result;
use uq_pipeline::{AnyForecast, RowForecast, StreamSession, Target};

use super::series::{Axes, save_series};
use super::trace::{Point, Trace};

pub(crate) struct StreamPlot {
    trace: Trace,
    axes: Axes,
    has_timestamps: bool,
    /// The last observed row's abscissa, and the last positive step between two rows.
    last_x: Option<f64>,
    x_step: f64,
}

impl StreamPlot {
    pub(crate) fn new(session: &StreamSession) -> Self {
        let (names, roles) = (session.get_header().get_names(), session.get_roles());
        let target = &names[roles.target];
        let axes = Axes {
            x: roles.time.map_or("row".into(), |index| names[index].clone()),
            y: match session.has_classes() {
                true => format!("probability of the true {target}"),
                false => target.clone(),
            },
            seconds: session.has_dates().then_some(1.0),
            level: session.get_level(),
            coverage: true,
        };
        let has_timestamps = roles.time.is_some();
        Self { trace: Trace::default(), axes, has_timestamps, last_x: None, x_step: 1.0 }
    }

    pub(crate) fn add_row(&mut self, row: &RowForecast) {
        let x = match self.has_timestamps {
            true => row.time.filter(|_| !row.get_flags().is_out_of_order).or(self.last_x),
            false => Some(row.row_number as f64),
        };
        let Some(x) = x else { return };
        if let Some(last_x) = self.last_x.replace(x).filter(|&last_x| x > last_x) {
            self.x_step = x - last_x;
        }
        self.trace.push(create_point(row, x));
    }

    /// Adds the forecast `horizon` rows after the last observed one.
    pub(crate) fn add_future_row(&mut self, row: &RowForecast, horizon: u32) {
        if let Some(last_x) = self.last_x {
            self.trace.push(create_point(row, last_x + f64::from(horizon) * self.x_step));
        }
    }

    pub(crate) fn save_svg(self, path: &Path) -> Result<()> {
        save_series(path, self.trace, &self.axes)
    }
}

/// For classes, the plot shows the probability that the true one was given.
fn create_point(row: &RowForecast, x: f64) -> Point {
    let missed = row.is_outside().filter(|_| row.is_bounded());
    let point = Point { x, missed, spike: row.get_flags().is_outlier, ..Point::default() };
    match (&row.forecast, &row.target) {
        (AnyForecast::Number(forecast), target) => {
            let observed =
                if let Some(Target::Number(value)) = *target { Some(value) } else { None };
            Point { observed, mean: Some(forecast.mean()), band: Some(forecast.bounds), ..point }
        }
        (_, Some(Target::Class(label))) => {
            Point { mean: Some(row.get_probability(label)), ..point }
        }
        _ => point,
    }
}
