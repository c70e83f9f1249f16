//! Loads a model that `uq fit` saved, and predicts one row from named raw values.
//!
//! ```sh
//! uq fit sales.csv --target sales --inputs date,store,price --model glm --out sales.uq
//! cargo run --release --example predict_named_values -- sales.uq store=north date=2024-03-10 price=4.5
//! ```

use std::error::Error;
use std::io::{self, Write};

use uq_pipeline::{Estimate, Pipeline, PredictOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    write_prediction(&arguments, &mut io::stdout())
}

/// `arguments` are the model's path, and then `NAME=VALUE` for each input.
pub(crate) fn write_prediction(
    arguments: &[String],
    output: &mut dyn Write,
) -> Result<(), Box<dyn Error>> {
    let usage = "usage: predict_named_values MODEL NAME=VALUE...";
    let (model_path, assignments) = arguments.split_first().ok_or(usage)?;
    let row: Option<Vec<(&str, &str)>> =
        assignments.iter().map(|text| text.split_once('=')).collect();

    // The file has the schema: each column's type, a category's levels, and how dates are written.
    let pipeline = Pipeline::load(model_path)?;
    let result = pipeline.predict_row(&row.ok_or(usage)?, PredictOptions::default())?;
    for warning in &result.warnings {
        eprintln!("warning: {}", warning.to_message());
    }
    match result.prediction.ok_or("an input is missing")?.estimate {
        Estimate::Distribution { prediction, interval } => {
            writeln!(output, "{} in {interval}", prediction.mean())?;
        }
        Estimate::Mean { mean, interval } => writeln!(output, "{mean} in {interval}")?,
        Estimate::Classes { probabilities, .. } => {
            let classes = pipeline.get_schema().get_classes().unwrap_or_default();
            for (class, probability) in classes.iter().zip(probabilities) {
                writeln!(output, "{class}: {probability}")?;
            }
        }
    }
    Ok(())
}
