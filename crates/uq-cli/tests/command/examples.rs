//! The examples of `uq-pipeline` give the command's results.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../../uq-pipeline/examples/predict_named_values.rs"]
mod predict_named_values;
#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../../../uq-pipeline/examples/stream_session.rs"]
mod stream_session;

use std::fs;

use super::{Outcome, Place};

/// The command's means and intervals, as the examples write them.
fn format_forecasts(outcome: &Outcome) -> Vec<String> {
    let [means, lower, upper] = ["mean", "lower", "upper"].map(|name| outcome.numbers(name));
    (0..means.len())
        .map(|row| format!("{} in [{}, {}]", means[row], lower[row], upper[row]))
        .collect()
}

#[test]
fn named_raw_values_get_the_predictions_of_the_command() {
    let stores = ["north", "south", "west"];
    let mut table = String::from("date,store,price,sales\n");
    for day in 0..84 {
        let price = 3.0 + (day * 7 % 10) as f64 / 4.0;
        let sales =
            90.0 + 0.4 * day as f64 + 15.0 * (day % 3) as f64 - 6.0 * price + (day * 37 % 5) as f64;
        let (date, store) =
            (format!("{:02}/{:02}/2024", 1 + day % 28, 1 + day / 28), stores[day % 3]);
        table += &format!("{date},{store},{price},{sales}\n");
    }
    let directory = Place::new();
    for model in ["glm", "glm --calibrate 0.3", "gp", "nn --epochs 5"] {
        let flags = "--target sales --inputs date,store,price --time-format %d/%m/%Y --out m.uq";
        directory.uq(&table, &format!("fit {flags} --model {model}")).ok();
        // The model's saved format decides that this date is in February.
        let expected = directory.uq("date,store,price\n03/02/2024,west,4.5\n", "predict m.uq").ok();

        let model_path = directory.path("m.uq").display().to_string();
        let arguments =
            [&model_path, "store=west", "price=4.5", "date=03/02/2024"].map(String::from);
        let mut output = Vec::new();
        predict_named_values::write_prediction(&arguments, &mut output).unwrap();
        assert_eq!(
            str::from_utf8(&output).unwrap().trim(),
            format_forecasts(&expected)[0],
            "{model}"
        );
    }
}

#[test]
fn a_session_gets_the_forecasts_and_the_state_of_the_command() {
    let directory = Place::new();
    let rows =
        (0..stream_session::HOUR_COUNT).map(|hour| stream_session::read_sensors(hour).join(","));
    let table =
        format!("{}\n{}\n", stream_session::COLUMNS.join(","), Vec::from_iter(rows).join("\n"));
    let expected = directory.run(table, "--target temp --time time --state command.uq").ok();

    let mut output = Vec::new();
    stream_session::forecast_readings(Some(directory.path("session.uq")), &mut output).unwrap();
    assert_eq!(
        Vec::from_iter(str::from_utf8(&output).unwrap().lines()),
        format_forecasts(&expected)
    );
    let [command_state, session_state] =
        ["command.uq", "session.uq"].map(|name| fs::read(directory.path(name)).unwrap());
    assert!(command_state == session_state);
}
