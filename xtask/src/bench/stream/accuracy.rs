//! Interval scores and coverage with default settings.

use anyhow::Result;
use uq_gp::{Scores, StreamingGp};

use super::baseline;
use crate::bench::data::{self, Row};
use crate::bench::programs::Peers;
use crate::bench::report::Target;
use crate::bench::{Args, Report, plot};
use crate::root;

pub(crate) use super::baseline::WARM_UP;

/// Name, file, first and last input, target, and the interval score to reach.
type Reference = (&'static str, &'static str, [&'static str; 2], &'static str, Option<f64>);

#[rustfmt::skip]
const REFERENCES: [Reference; 9] = [
    ("air_quality", "streams/air_quality.csv", ["s1_co", "abs_humidity"], "ref_co", Some(1.39)),
    ("gas_turbine", "streams/gas_turbine.csv", ["ambient_temp", "compressor_discharge_pressure"], "nox", Some(15.5)),
    ("sml2010", "streams/sml2010.csv", ["forecast_temp", "day_of_week"], "temp_dining", Some(0.142)),
    ("sarcos_test", "streams/sarcos_test.csv", ["pos1", "acc7"], "torque1", Some(21.2)),
    ("bike_hourly", "streams/bike_hourly.csv", ["season", "wind_scaled"], "rentals", Some(240.0)),
    ("air_quality NO2", "streams/air_quality.csv", ["s1_co", "abs_humidity"], "ref_no2", None),
    ("gas_turbine CO", "streams/gas_turbine.csv", ["ambient_temp", "compressor_discharge_pressure"], "co", None),
    ("sarcos_test 2", "streams/sarcos_test.csv", ["pos1", "acc7"], "torque2", None),
    ("occupancy CO2", "classification/occupancy_train.csv", ["temp", "light"], "co2", None),
];

pub(crate) struct Stream {
    pub(crate) name: &'static str,
    pub(crate) rows: Vec<Row>,
    /// Without one, the target is a tenth below the window GP.
    score: Option<f64>,
}

impl Stream {
    /// Whether it is the shipped sample, or has a score of its own to reach.
    pub(crate) fn is_main(&self) -> bool {
        self.score.is_some() || self.name == "jfk_weather"
    }
}

/// The share of `hits` in each window.
pub(crate) fn rolling(hits: &[f64]) -> Vec<f64> {
    hits.windows(WARM_UP).map(|hits| hits.iter().sum::<f64>() / WARM_UP as f64).collect()
}

pub(crate) fn streams(args: &Args) -> Result<Vec<Stream>> {
    let weather =
        data::read(&root().join("benches/data/jfk_weather.csv"), ["hour", "visib"], "temp")?;
    let own = [
        ("jfk_weather", weather),
        ("seeded steady", data::generate(6000, 5, 0.0, 0.0)),
        ("seeded drift", data::generate(6000, 5, 0.9, 2e-3)),
    ];
    let mut streams = Vec::from(own.map(|(name, rows)| Stream { name, rows, score: None }));
    if let Some(folder) = &args.data {
        for (name, file, inputs, target, score) in REFERENCES {
            streams.push(Stream {
                name,
                rows: data::read(&folder.join(file), inputs, target)?,
                score,
            });
        }
    }
    Ok(streams)
}

pub(super) fn run(
    args: &Args,
    streams: &[Stream],
    peers: Option<&Peers>,
    report: &mut Report,
) -> Result<()> {
    let mut curves = Vec::new();
    for Stream { name, rows, score } in streams {
        let (mut gp, mut scores, mut hits) =
            (StreamingGp::builder().build(rows[0].0.len())?, Scores::new(0.95)?, vec![]);
        for (i, (x, y)) in rows.iter().enumerate() {
            let forecast = gp.observe(x, *y)?;
            if i >= WARM_UP {
                scores.push_forecast(&forecast, *y)?;
                hits.push(f64::from(forecast.bounds.contains(*y)));
            }
        }
        let summary = anyhow::Context::context(scores.summary(), "too few rows to score")?;
        let [window, calibrated] = baseline::window_gp_scores(rows)?;
        let rolling = rolling(&hits);

        report.add(
            format!("{name}: interval score"),
            summary.interval_score,
            Target::AtMost(score.unwrap_or(0.9 * window)),
        );
        report.add(format!("{name}: interval score of the window GP"), window, Target::None);
        report.add(
            format!("{name}: interval score of the window GP, calibrated"),
            calibrated,
            Target::None,
        );
        if let Some(peers) = peers.filter(|_| !args.quick) {
            let file = report.path("rows.csv");
            data::write(&file, rows)?;
            let river = peers.river(if args.long { "score-all" } else { "score" }, &file, 1)?[0];
            report.add(format!("{name}: interval score of river"), river, Target::None);
        }
        report.add(format!("{name}: coverage"), summary.coverage, Target::Between(0.94, 0.96));
        report.add(
            format!("{name}: least coverage of 500 rows"),
            rolling.iter().copied().fold(1.0, f64::min),
            Target::AtLeast(0.9),
        );
        curves.push((name.to_string(), rolling));
    }
    plot::coverage(&report.path("stream-coverage.svg"), &curves)
}
