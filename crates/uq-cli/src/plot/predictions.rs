//! The plot of `uq predict`.

use std::path::Path;

use anyhow::Result;
use uq_pipeline::table::{ColumnKind, SECONDS_PER_DAY};
use uq_pipeline::{
    DateColumn, Estimate, Pipeline, PredictOptions, PredictedRow, PredictionKind, TablePredictor,
};

use super::series::{Axes, save_series};
use super::trace::{Point, Trace};

/// The quantity on the horizontal axis.
enum Abscissa {
    /// The model's only input.
    Input,
    Date(DateColumn),
    RowNumber,
}

pub(crate) struct PredictionPlot {
    trace: Trace,
    abscissa: Abscissa,
    axes: Axes,
    shows_targets: bool,
}

impl PredictionPlot {
    pub(crate) fn new(
        pipeline: &Pipeline,
        predictor: &TablePredictor<'_>,
        options: PredictOptions,
    ) -> Self {
        let schema = pipeline.get_schema();
        let (x, seconds, abscissa) = match &schema.inputs[..] {
            [input] if input.get_levels().is_none() => {
                let seconds = (input.kind == ColumnKind::Date).then_some(SECONDS_PER_DAY);
                (input.name.clone(), seconds, Abscissa::Input)
            }
            _ if let Some(column) = predictor.find_date_column() => {
                (column.name.clone(), Some(1.0), Abscissa::Date(column))
            }
            _ => ("row".into(), None, Abscissa::RowNumber),
        };
        let target = &schema.target.name;
        let y = match (options.kind, schema.get_classes()) {
            (PredictionKind::Latent, _) => format!("latent value of {target}"),
            (_, Some([_, second])) => format!("probability of {target}={second}"),
            (_, Some(_)) => format!("probability of the likeliest {target}"),
            _ => target.clone(),
        };
        let level = options.level.unwrap_or(pipeline.get_level());
        Self {
            trace: Trace::default(),
            abscissa,
            axes: Axes { x, y, seconds, level, coverage: false },
            shows_targets: options.kind != PredictionKind::Latent,
        }
    }

    pub(crate) fn add_row(&mut self, row: &PredictedRow) {
        let Some(prediction) = &row.prediction else { return };
        let x = match &mut self.abscissa {
            Abscissa::Input => row.query.features.first().copied().filter(|x| x.is_finite()),
            Abscissa::Date(column) => column.parse_time(&row.query.record),
            Abscissa::RowNumber => Some(row.row_number as f64),
        };
        if let Some(x) = x {
            let observed = row.observed.filter(|_| self.shows_targets);
            self.trace.push(Point { x, ..create_point(&prediction.estimate, observed) });
        }
    }

    pub(crate) fn save_svg(self, path: &Path) -> Result<()> {
        save_series(path, self.trace, &self.axes)
    }
}

fn create_point(estimate: &Estimate, observed: Option<f64>) -> Point {
    match *estimate {
        Estimate::Mean { mean, interval } => {
            Point { observed, mean: Some(mean), band: Some(interval), ..Point::default() }
        }
        Estimate::Distribution { prediction, interval } => Point {
            observed,
            mean: Some(prediction.mean()),
            band: Some(interval),
            missed: observed.map(|target| !interval.contains(target)),
            ..Point::default()
        },
        Estimate::Classes { ref probabilities, ref set } => {
            let highest = probabilities.iter().copied().fold(0.0, f64::max);
            let is_missed = |class: usize| match set {
                Some(set) => !set.contains(&class),
                None => probabilities.get(class).is_none_or(|&probability| probability < highest),
            };
            let missed = observed.map(|class| is_missed(class as usize));
            match probabilities[..] {
                [_, second] => Point { observed, mean: Some(second), missed, ..Point::default() },
                _ => Point { mean: Some(highest), missed, ..Point::default() },
            }
        }
    }
}
