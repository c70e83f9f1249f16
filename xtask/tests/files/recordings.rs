//! Every format-1 fixture gives the answers that the first release recorded.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use uq_core::{OnlineModel, PendingUpdate, Persist, Prediction, Result};
use uq_glm::Glm;
use uq_gp::{OnlineGp, SparseGp, VariationalGp};
use uq_stream::{Corrected, ModelRole, Stream, StreamModel, Value};

use crate::container::Container;
use crate::fixtures::{
    COMMAND_DIRECTORY, LIBRARY_DIRECTORY, assert_close, assert_matches_recording,
    list_library_fixtures, list_model_names,
};
use crate::queries::{Answers, RECORDED_ROW_COUNT};

#[test]
fn every_fixture_gives_its_recorded_answers() {
    for fixture in list_library_fixtures() {
        let path = fixture.get_path();
        let answers = (fixture.query)(&path, RECORDED_ROW_COUNT).unwrap();
        assert_matches_recording(&answers, &path.with_extension("txt"));
    }
}

#[test]
fn every_file_in_the_directory_is_a_listed_fixture() {
    let listed = list_library_fixtures().map(|fixture| fixture.name.to_owned()).collect();
    assert_eq!(list_model_names(LIBRARY_DIRECTORY), listed);
}

#[test]
fn every_kind_in_the_manual_has_a_fixture() {
    let kinds: BTreeSet<String> = list_library_fixtures()
        .map(|fixture| Container::decode(&fixture.read_bytes()).kind)
        .collect();
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/model-files.md"));
    let manual = manual.unwrap();
    let table = manual.lines().skip_while(|line| !line.starts_with("| Kind"));
    let cells = table.map_while(|line| line.split('|').nth(1));
    let listed: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(listed.contains(&"exact-gp"), "the table of kinds was not found");
    for name in listed.into_iter().filter(|name| !name.starts_with('-')) {
        assert!(kinds.contains(name), "{name} has no fixture");
    }
}

/// Reads the columns `names` of a CSV table without quotes, as one array for each row.
fn parse_columns<const N: usize>(table: &str, names: [&str; N]) -> Vec<[f64; N]> {
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    let indices = names.map(|name| rows[0].iter().position(|&cell| cell == name).unwrap());
    rows[1..].iter().map(|row| indices.map(|index| row[index].parse().unwrap())).collect()
}

/// Loads a stream, and returns its forecast means and sds on `rows` of a time, two inputs and a target.
fn resume_stream<M: StreamModel>(path: &Path, rows: &[[f64; 4]]) -> Answers {
    let mut stream = Stream::<M>::load(path)?;
    let forecasts = rows.iter().map(|&[time, load, speed, y]| {
        stream.observe_at(time, &[load, speed], y).map(|forecast| [forecast.mean(), forecast.sd()])
    });
    Ok(forecasts.collect::<Result<Vec<_>>>()?.concat())
}

/// The first release's command stored the fitted model's file, and its library stored the model inline.
#[test]
fn the_commands_corrected_streams_give_the_commands_recorded_outputs() {
    type Resume = fn(&Path, &[[f64; 4]]) -> Answers;
    let cases: [(&str, &str, Resume); 4] = [
        ("glm", "heat", resume_stream::<Corrected<Glm, OnlineGp>>),
        ("logistic", "flag", resume_stream::<Corrected<Glm, OnlineGp>>),
        ("sparse-gp", "heat", resume_stream::<Corrected<SparseGp, OnlineGp>>),
        ("variational-gp", "heat", resume_stream::<Corrected<VariationalGp, OnlineGp>>),
    ];
    let directory = Path::new(COMMAND_DIRECTORY);
    let table = fs::read_to_string(directory.join("query.csv")).unwrap();
    for (model, target, resume) in cases {
        let path = directory.join(format!("from-numeric-{model}.uq"));
        let actual =
            resume(&path, &parse_columns(&table, ["hour", "load", "speed", target])).unwrap();
        let transcript = fs::read_to_string(path.with_extension("txt")).unwrap();
        let (_, last_step) = transcript.split_once("$ uq stream ").unwrap();
        let expected = parse_columns(last_step.split_once('\n').unwrap().1, ["mean", "sd"]);
        assert_close(&actual, expected.as_flattened(), &path);
    }
}

/// A user's model that contains one of the library's, and is saved as that model is.
#[derive(Clone, Serialize, Deserialize)]
struct WrappedGp(OnlineGp);

impl OnlineModel for WrappedGp {
    fn inputs(&self) -> usize {
        self.0.inputs()
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        self.0.forecast(x, elapsed)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        self.0.prepare_update(x, elapsed)
    }
}

impl StreamModel for WrappedGp {
    const FILE_KIND: &str = OnlineGp::FILE_KIND;

    type Builder = ();

    fn validate(&self) -> Result<()> {
        self.0.validate()
    }

    fn migrate_v1_to_v2(model: &mut Value, role: ModelRole) {
        OnlineGp::migrate_v1_to_v2(model, role);
    }
}

#[test]
fn a_users_model_migrates_the_library_model_inside_it() {
    let path = Path::new(LIBRARY_DIRECTORY).join("streaming-gp.uq");
    let wrapped = Stream::<WrappedGp>::load(&path).unwrap().to_bytes().unwrap();
    assert!(wrapped == Stream::<OnlineGp>::load(&path).unwrap().to_bytes().unwrap());
}
