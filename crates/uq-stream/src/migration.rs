//! Compatibility with format 1: the migration of stream files, and the serialised form of tickets.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uq_core::file::{Value, ValueExt, migrate_model_file};
use uq_core::{ModelFile, Tails};

use crate::calibration::calibrator::{CalibratedForecast, RowContext};
use crate::calibration::scale::ScaleForecast;
use crate::features::builder::PreparedRow;
use crate::forecaster::PendingForecast;
use crate::outliers::range::RollingRange;
use crate::stream_model::ModelRole;
use crate::ticket::Ticket;

/// A model's [`StreamModel::migrate_v1_to_v2`](crate::StreamModel::migrate_v1_to_v2).
type ModelMigration = fn(&mut Value, ModelRole);

/// Migrates a [`Stream`](crate::Stream).
pub(crate) fn migrate_stream(stream: &mut Value, migrate_model: ModelMigration, role: ModelRole) {
    let live_model = stream.take_key("engine.model").unwrap_or(Value::Null);
    let snapshot = stream.take_key("rehearsal.engine.model").unwrap_or(Value::Null);
    let mut runtime = std::mem::replace(stream, Value::Map(Vec::new()));
    migrate_runtime(&mut runtime);
    stream.insert_key("models.live", live_model);
    stream.insert_key("models.snapshot", snapshot);
    stream.insert_key("runtime", runtime);
    stream.for_each_at("models.*", |model| migrate_model(model, role));
}

/// Migrates a [`ClassStream`](crate::ClassStream).
pub(crate) fn migrate_class_stream(stream: &mut Value, migrate_model: ModelMigration) {
    for path in ["fresh", "members.*"] {
        stream.for_each_at(path, |member| {
            migrate_stream(member, migrate_model, ModelRole::ClassMember)
        });
    }
    stream.for_each_at("sets", migrate_class_set_calibrator);
    move_keys(
        stream,
        &[
            ("fresh", "template"),
            ("sets", "combiner.set_calibrator"),
            ("rows", "combiner.row_count"),
            ("checked", "combiner.calibration_count"),
        ],
    );
}

/// Migrates a [`Corrected`](crate::Corrected) model, in the library's or the command's layout.
pub(crate) fn migrate_corrected(model: &mut Value, migrate_model: ModelMigration, role: ModelRole) {
    model.for_each_at("fitted", |fitted| migrate_command_fitted_model(fitted, role));
    model.for_each_at("correction", |correction| migrate_model(correction, role));
    move_keys(
        model,
        &[
            ("family", "combiner.family"),
            ("has_lags", "combiner.has_lags"),
            ("agreement", "combiner.cross_product_sum"),
            ("size", "combiner.squared_correction_sum"),
        ],
    );
}

/// Migrates the command's `{file, class}` to the bytes of that file, which is every library
/// model's serde form. If one class's probability must be selected from the model's output, the
/// result is `{model, class_index}`. Any other value is the library's layout, and is unchanged.
fn migrate_command_fitted_model(fitted: &mut Value, role: ModelRole) {
    let (Some(file), Some(class)) = (fitted.get_path("file"), fitted.get_path("class")) else {
        return;
    };
    let (mut file, class) = (file.clone(), class.clone());
    migrate_model_file(&mut file);
    let Some(bytes) = file.as_bytes() else { return };
    // Outside a class stream, a logistic GLM's own prediction is the probability of class 1.
    let selects_class = !class.is_null()
        && (role == ModelRole::ClassMember
            || ModelFile::from_bytes(bytes.clone())
                .kind()
                .is_ok_and(|kind| kind.ends_with("-classifier")));
    *fitted = match selects_class {
        true => Value::Map(vec![("model".into(), file), ("class_index".into(), class)]),
        false => file,
    };
}

fn migrate_runtime(runtime: &mut Value) {
    runtime.rename_keys(&[
        ("engine", "forecaster"),
        ("outcomes", "probability_calibrator"),
        ("rehearsal", "backtest"),
        ("next_rehearsal", "next_backtest_row"),
        ("rows", "row_count"),
        ("opening", "warmup_buffer"),
    ]);
    runtime.for_each_at("forecaster", migrate_forecaster);
    runtime.for_each_at("probability_calibrator", |calibrator| {
        calibrator.for_each_at("sets", migrate_class_set_calibrator);
        calibrator.rename_keys(&[("sets", "set_calibrator")]);
    });
    runtime.for_each_at("backtest", |backtest| {
        backtest.rename_keys(&[("engine", "forecaster")]);
        backtest.for_each_at("forecaster", migrate_forecaster);
        backtest
            .for_each_at("rows.*.outcome", |pair| name_items(pair, &["target", "one_step_error"]));
    });
    runtime.for_each_at("clock", |clock| {
        clock.rename_keys(&[
            ("last", "last_timestamp"),
            ("early", "out_of_order_timestamp"),
            ("unstamped", "untimed_row_count"),
            ("gaps", "intervals"),
        ]);
    });
    runtime.for_each_at("warmup_buffer", |buffer| {
        buffer.for_each_at("*", |row| name_items(row, &["x", "target"]));
        *buffer = Value::Map(vec![("rows".into(), std::mem::replace(buffer, Value::Null))]);
    });
}

fn migrate_forecaster(forecaster: &mut Value) {
    forecaster.for_each_at("channels.*", migrate_imputer);
    forecaster.for_each_at("past", migrate_lags);
    forecaster.for_each_at("season", migrate_season_detector);
    forecaster.for_each_at("guard", migrate_outlier_detector);
    forecaster.for_each_at("calibrator", migrate_calibrator);
    if let Some(method) = forecaster.get_path("settings.calibration").cloned() {
        forecaster.insert_key("calibrator.method", method);
    }
    move_keys(
        forecaster,
        &[
            ("channels", "features.imputers"),
            ("past", "features.lags"),
            ("season", "features.season"),
            ("guard", "outlier_detector"),
            ("horizons.excess", "horizons.excess_squared_errors"),
            ("horizons", "horizon_variance"),
        ],
    );
}

fn migrate_imputer(imputer: &mut Value) {
    // A checkpoint has the same statistics as its imputer.
    for path in ["", "before_burst"] {
        imputer.for_each_at(path, |owner| {
            owner.for_each_at("habits.*", |statistics| {
                statistics.rename_keys(&[("squared_steps", "squared_differences")]);
            });
            owner.rename_keys(&[("habits", "statistics"), ("readings_ago", "age")]);
        });
    }
    imputer.rename_keys(&[
        ("last", "last_value"),
        ("rows_missed", "missing_row_count"),
        ("wild_in_a_row", "consecutive_outliers"),
        ("has_moved", "has_changed"),
        ("before_burst", "checkpoint"),
        ("is_known", "is_fitted"),
    ]);
}

fn migrate_lags(lags: &mut Value) {
    lags.remove_keys(&["spacing"]);
    lags.rename_keys(&[
        ("values", "targets"),
        ("latest", "last_observed_target"),
        ("gap", "gap_length"),
        ("lingering", "imputed_lag_count"),
        ("phase", "rows_since_shift"),
        ("waited", "rows_since_target"),
    ]);
}

fn migrate_season_detector(detector: &mut Value) {
    detector.rename_keys(&[
        ("rows", "row_count"),
        ("size", "absolute_deviation"),
        ("changes", "standardised_differences"),
    ]);
}

fn migrate_outlier_detector(detector: &mut Value) {
    detector.for_each_at("run.*", |row| name_items(row, &["target", "residual"]));
    move_keys(
        detector,
        &[
            ("range", "target_range"),
            ("doubt", "pending_residual"),
            ("wild_in_a_row", "consecutive_outliers"),
            ("alarms", "outlier_rate"),
            ("held", "previous_was_rejected"),
            ("lasting", "persistence_score"),
            ("run", "level_shift.run"),
            ("excused", "level_shift.input_shift_seen"),
            ("calm_sd", "level_shift.baseline_sd"),
            ("settling", "level_shift.shift_sample_count"),
        ],
    );
}

fn migrate_calibrator(calibrator: &mut Value) {
    calibrator.for_each_at("volatility", |model| {
        model.rename_keys(&[
            ("count", "sample_count"),
            ("errors", "absolute_errors"),
            ("ratios", "error_ratios"),
            ("log_model_sd", "log_model_sds"),
            ("means", "model_means"),
            ("last_mean", "last_model_mean"),
            ("moves", "mean_changes"),
        ]);
    });
    // Keep the learnt state, and drop the constants and the caches beside it.
    calibrator.for_each_at("candidates.*", |candidate| replace_by_key(candidate, "log_likelihood"));
    calibrator.for_each_at("conformal", |conformal| {
        replace_by_key(conformal, "rule");
        conformal.remove_keys(&["Tracking.step", "Experts.sorted"]);
        conformal.for_each_at("Experts.experts.*", |expert| expert.remove_keys(&["step"]));
        conformal.move_key("Experts.recent", "Experts.recent_scores");
    });
    move_keys(
        calibrator,
        &[
            ("volatility", "scale_model"),
            ("candidates", "tail_log_likelihoods"),
            ("stretch", "tracker.log_scale_factor"),
            ("guess_stretch", "tracker.imputed_log_scale_factor"),
            ("recent_excess", "tracker.short_excess_miss_rate"),
            ("lasting_excess", "tracker.long_excess_miss_rate"),
            ("checked", "calibration_count"),
        ],
    );
}

fn migrate_class_set_calibrator(calibrator: &mut Value) {
    calibrator.rename_keys(&[("caution", "log_threshold_offset")]);
}

/// Applies each `(source_path, destination_path)` move in order.
fn move_keys(map: &mut Value, moves: &[(&str, &str)]) {
    for (source_path, destination_path) in moves {
        map.move_key(source_path, destination_path);
    }
}

/// Replaces `map` by the value of its `key`.
fn replace_by_key(map: &mut Value, key: &str) {
    if let Some(value) = map.take_key(key) {
        *map = value;
    }
}

/// Converts `tuple` to a struct with these field `names`, if it has one item for each.
fn name_items(tuple: &mut Value, names: &[&str]) {
    if let Some(items) = tuple.as_array_mut().filter(|items| items.len() == names.len()) {
        *tuple = Value::Map(names.iter().map(|&name| name.into()).zip(items.drain(..)).collect());
    }
}

// Callers store tickets in formats of their own choice, with no version, and some of those formats
// identify a field only by its position. The definitions below therefore fix the names, the order
// and the types that format 1 used.

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ticket", rename = "Ticket")]
struct TicketV1 {
    x: Vec<Option<f64>>,
    #[serde(rename = "issued")]
    pending: Option<PendingForecast>,
    #[serde(deserialize_with = "deserialize_bounds")]
    bounds: [f64; 2],
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PendingForecast", rename = "Issued")]
struct PendingForecastV1 {
    #[serde(with = "PreparedRowV1")]
    row: PreparedRow,
    #[serde(rename = "extra", with = "RowContextV1")]
    context: RowContext,
    #[serde(with = "CalibratedForecastV1")]
    calibrated: CalibratedForecast,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "PreparedRow", rename = "Row")]
struct PreparedRowV1 {
    features: Vec<f64>,
    #[serde(rename = "wild")]
    outlier_flags: Vec<bool>,
    #[serde(rename = "jumped")]
    has_input_shift: bool,
    #[serde(rename = "guesses")]
    imputed_features: Vec<(usize, f64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RowContext", rename = "Uncertainty")]
struct RowContextV1 {
    #[serde(rename = "range")]
    target_range: RollingRange,
    offset: f64,
    #[serde(rename = "added")]
    imputation_variance: f64,
    #[serde(rename = "doubt")]
    pending_residual: f64,
    #[serde(rename = "seasonal")]
    seasonal_error_ratio: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CalibratedForecast", rename = "Calibrated")]
struct CalibratedForecastV1 {
    mean: f64,
    scale: f64,
    #[serde(serialize_with = "serialize_tails", deserialize_with = "deserialize_tails")]
    tails: Tails,
    #[serde(rename = "reach", deserialize_with = "deserialize_or_infinity")]
    half_width: f64,
    #[serde(rename = "calm_sd")]
    baseline_sd: f64,
    #[serde(rename = "model")]
    model_moments: [f64; 2],
    #[serde(rename = "outlook", with = "ScaleForecastV1")]
    scale_forecast: ScaleForecast,
    #[serde(rename = "added_sd")]
    imputation_sd: f64,
    #[serde(rename = "guessed")]
    imputed_fraction: f64,
    #[serde(rename = "unit")]
    score_unit: f64,
    #[serde(rename = "given", deserialize_with = "deserialize_or_infinity")]
    conformal_threshold: f64,
    #[serde(rename = "checked")]
    calibration_count: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ScaleForecast", rename = "Outlook")]
struct ScaleForecastV1 {
    scale: f64,
    #[serde(rename = "unlimited")]
    unclamped_scale: f64,
    #[serde(rename = "cues")]
    features: [f64; 9],
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Tails")]
struct TailsV1 {
    degrees: f64,
    log_peak: f64,
}

impl Serialize for Ticket {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        TicketV1::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Ticket {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        TicketV1::deserialize(deserializer)
    }
}

impl Serialize for PendingForecast {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        PendingForecastV1::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for PendingForecast {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut pending = PendingForecastV1::deserialize(deserializer)?;
        // JSON loses an infinity's sign. The threshold is +∞ only if the interval is unbounded.
        let CalibratedForecast { conformal_threshold, half_width, .. } = &mut pending.calibrated;
        if conformal_threshold.is_infinite() && half_width.is_finite() {
            *conformal_threshold = f64::NEG_INFINITY;
        }
        Ok(pending)
    }
}

fn serialize_tails<S: Serializer>(tails: &Tails, serializer: S) -> Result<S::Ok, S::Error> {
    TailsV1 { degrees: tails.degrees(), log_peak: tails.log_density(0.0) }.serialize(serializer)
}

fn deserialize_tails<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tails, D::Error> {
    Tails::student(TailsV1::deserialize(deserializer)?.degrees).map_err(D::Error::custom)
}

/// A float that JSON writes as `null` if it is infinite.
#[derive(Deserialize)]
#[serde(untagged)]
enum NullableFloat {
    Number(f64),
    Null,
}

impl NullableFloat {
    fn unwrap_or(self, infinity: f64) -> f64 {
        match self {
            Self::Number(value) => value,
            Self::Null => infinity,
        }
    }
}

fn deserialize_or_infinity<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    // A binary format stores infinities, and may not be self-describing.
    if !deserializer.is_human_readable() {
        return f64::deserialize(deserializer);
    }
    Ok(NullableFloat::deserialize(deserializer)?.unwrap_or(f64::INFINITY))
}

fn deserialize_bounds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[f64; 2], D::Error> {
    if !deserializer.is_human_readable() {
        return Deserialize::deserialize(deserializer);
    }
    let [lower, upper] = <[NullableFloat; 2]>::deserialize(deserializer)?;
    Ok([lower.unwrap_or(f64::NEG_INFINITY), upper.unwrap_or(f64::INFINITY)])
}
