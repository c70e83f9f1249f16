//! The library interface. The command's tests cover the same code through every flag.

use std::assert_matches;
use std::cell::RefCell;
use std::io::Cursor;

use uq_pipeline::models::{ExactGpConfig, GlmConfig};
use uq_pipeline::{
    AnyForecast, CellProblem, ColumnSelection, ErrorKind, Estimate, FitConfig, FitEvent,
    FitObserver, Persist, Pipeline, PredictOptions, PredictionKind, StreamConfig, StreamModelKind,
    StreamSession, TableSource, Warning,
};

/// Rows of `y = 2 load + 10 [site = west]`, with a little noise. Row 5 has no load.
fn create_source(rows: std::ops::Range<u32>) -> TableSource {
    let mut text = String::from("site,load,y\n");
    for row in rows {
        let (site, effect) = [("east", 0.0), ("west", 10.0)][row as usize % 2];
        let load = f64::from(row * 7 % 11);
        let y = 2.0 * load + effect + f64::from(row * 5 % 3) / 100.0;
        text += &if row == 5 { format!("{site},,{y}\n") } else { format!("{site},{load},{y}\n") };
    }
    TableSource::from_reader("plant", Cursor::new(text))
}

fn fit_glm(rows: std::ops::Range<u32>, observer: &dyn FitObserver) -> Pipeline {
    let (columns, model) = (ColumnSelection::new("y"), GlmConfig::default());
    Pipeline::fit(create_source(rows), &columns, &model, &FitConfig::default(), observer)
        .unwrap()
        .pipeline
}

fn predict_mean(pipeline: &Pipeline, row: &[(&str, &str)]) -> f64 {
    match pipeline.predict_row(row, PredictOptions::default()).unwrap().prediction.unwrap().estimate
    {
        Estimate::Distribution { prediction, .. } => prediction.mean(),
        other => panic!("expected a distribution, found {other:?}"),
    }
}

#[derive(Default)]
struct EventLog(RefCell<Vec<FitEvent>>);

impl FitObserver for EventLog {
    fn handle_event(&self, event: FitEvent) {
        self.0.borrow_mut().push(event);
    }
}

#[test]
fn a_fit_reports_typed_events_and_survives_a_round_trip() {
    let log = EventLog::default();
    let pipeline = fit_glm(0..60, &log);
    let dropped =
        Warning::DroppedRows { dropped_count: 1, row_count: 60, columns: vec!["load".into()] };
    assert!(log.0.borrow().contains(&dropped.into()), "{:?}", log.0);

    let row = [("load", "3"), ("site", "west"), ("comment", "unused")];
    let mean = predict_mean(&pipeline, &row);
    assert!((mean - 16.01).abs() < 0.01, "{mean}");
    let loaded = Pipeline::from_bytes(&pipeline.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.get_schema(), pipeline.get_schema());
    assert_eq!(predict_mean(&loaded, &row), mean);
}

#[test]
fn a_model_crate_keeps_the_schema_through_a_load_and_a_save() {
    let pipeline = fit_glm(0..60, &());
    let glm = uq_pipeline::glm::Glm::from_bytes(&pipeline.to_bytes().unwrap()).unwrap();
    let loaded = Pipeline::from_bytes(&glm.to_bytes().unwrap()).unwrap();
    assert_eq!(loaded.get_schema(), pipeline.get_schema());
}

#[test]
fn a_merge_equals_the_fit_to_all_rows() {
    let first = fit_glm(0..30, &());
    let second =
        first.fit_like(create_source(30..60), &FitConfig::default(), &()).unwrap().pipeline;
    let row = [("site", "east"), ("load", "8")];
    let merged_mean = predict_mean(&first.merge(&second).unwrap(), &row);
    assert!((merged_mean - predict_mean(&fit_glm(0..60, &()), &row)).abs() < 1e-9);
}

#[test]
fn a_row_that_cannot_be_predicted_gives_an_error_a_warning_or_no_prediction() {
    let pipeline = fit_glm(0..60, &());
    let predict = |row: &[(&str, &str)]| pipeline.predict_row(row, PredictOptions::default());
    assert_eq!(predict(&[("site", "east"), ("load", "NA")]).unwrap().prediction, None);
    let warnings = predict(&[("site", "east"), ("load", "99")]).unwrap().warnings;
    assert_matches!(&warnings[..], [Warning::OutsideTrainingRange { location, .. }] if location.text == "99");
    let error = predict(&[("site", "east")]).unwrap_err().to_string();
    assert!(error.starts_with("there is no column `load`"), "{error}");
    let error = predict(&[("site", "north"), ("load", "1")]).unwrap_err().to_string();
    assert!(
        error.ends_with("which had east, west; name it in `missing` to skip its rows"),
        "{error}"
    );
}

#[test]
fn an_unsupported_prediction_names_its_parameter() {
    let (columns, model) = (ColumnSelection::new("y"), ExactGpConfig::default());
    let fit =
        Pipeline::fit(create_source(0..20), &columns, &model, &FitConfig::default(), &()).unwrap();
    let options = PredictOptions { kind: PredictionKind::Mean, level: None };
    let error = fit.pipeline.predict_row(&[("site", "east"), ("load", "1")], options).unwrap_err();
    assert_eq!(error.to_message().iter_parameters().next().unwrap().name, "mean");
}

#[test]
fn a_session_takes_columns_in_any_order_and_reports_bad_cells() {
    let mut config = StreamConfig::new("y");
    config.model.model = Some(StreamModelKind::Glm);
    let first_row = [("x", "0"), ("y", "0")];
    let [mut session, mut reordered] =
        [(); 2].map(|()| StreamSession::from_first_row(&config, &first_row).unwrap());
    for row in 0..50 {
        let (x, y) = ((row % 7).to_string(), (row % 7 * 3 + row % 2).to_string());
        let forecast = session.observe_row(&[("x", &x), ("y", &y)]).unwrap();
        assert_eq!(reordered.observe_row(&[("Y", &y), ("x", &x)]).unwrap(), forecast);
    }
    assert!(session.observe_row(&[("z", "1")]).is_err());
    assert!(session.observe_row(&[("x", "1"), ("x", "2")]).is_err());
    assert_eq!(session.count_rows(), 50);

    let future = session.forecast_ahead().next().unwrap().unwrap();
    let row = session.observe_row(&[("x", "ERR")]).unwrap();
    assert_eq!(row, future);
    assert_matches!(row.forecast, AnyForecast::Number(forecast) if forecast.bridged);
    assert_matches!(
        session.take_warnings()[..],
        [Warning::StreamCell { problem: CellProblem::InvalidValue(_), .. }]
    );

    config.model.gp.budget = Some(8);
    let error = StreamSession::from_first_row(&config, &first_row).err().unwrap();
    assert_eq!(error.get_kind(), ErrorKind::Configuration);
}
