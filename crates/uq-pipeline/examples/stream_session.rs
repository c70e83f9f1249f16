//! Runs a stream session row by row, as a service would on readings that it receives as named text.
//!
//! ```sh
//! cargo run --release --example stream_session -- boiler.uq
//! uq show boiler.uq
//! ```

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;

use uq_pipeline::{AnyForecast, StreamConfig, StreamSession};

pub(crate) const COLUMNS: [&str; 3] = ["time", "load", "temp"];
pub(crate) const HOUR_COUNT: u32 = 240;

fn main() -> Result<(), Box<dyn Error>> {
    forecast_readings(std::env::args_os().nth(1).map(PathBuf::from), &mut io::stdout())
}

/// The values of [`COLUMNS`] for a simulated boiler, whose load sensor fails once.
pub(crate) fn read_sensors(hour: u32) -> [String; 3] {
    let load = 0.5 + 0.4 * (f64::from(hour) / 3.8).sin();
    let temp = 60.0 + 25.0 * load * load + f64::from(hour * 37 % 11) / 10.0;
    [
        format!("2024-03-{:02}T{:02}:00", 1 + hour / 24, hour % 24),
        if hour == 100 { "ERR".into() } else { format!("{load:.3}") },
        format!("{temp:.2}"),
    ]
}

fn name_values(values: &[String; 3]) -> Vec<(&str, &str)> {
    COLUMNS.into_iter().zip(values.iter().map(String::as_str)).collect()
}

/// Writes each hour's forecast. The stream resumes from `state` if that exists, and is saved to it.
pub(crate) fn forecast_readings(
    state: Option<PathBuf>,
    output: &mut dyn Write,
) -> Result<(), Box<dyn Error>> {
    let mut config = StreamConfig { state, ..StreamConfig::new("temp") };
    config.columns.time = Some("time".into());
    let mut session = StreamSession::from_first_row(&config, &name_values(&read_sensors(0)))?;

    for hour in 0..HOUR_COUNT {
        // The forecast is made before the session learns this row's temperature.
        let row = session.observe_row(&name_values(&read_sensors(hour)))?;
        if let AnyForecast::Number(forecast) = row.forecast {
            writeln!(output, "{} in {}", forecast.mean(), forecast.bounds)?;
        }
        for warning in session.take_warnings() {
            eprintln!("warning: {}", warning.to_message());
        }
    }
    Ok(session.save_state()?)
}
