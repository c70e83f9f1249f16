//! Strict decoding, migration, and models embedded in other values.

use std::assert_matches;
use std::collections::BTreeMap;

use ciborium::cbor;
use serde::{Deserialize, Serialize};
use uq_core::file::{self, Value, ValueExt};
use uq_core::{Error, FileProblem, ModelFile, Persist, Result, check};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Link {
    Identity,
    Power(f64),
    Clamped(i32, i32),
    Shifted { offset: Option<f32> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedLine {
    coefficients: [f64; 2],
    noise_sd: Option<f64>,
    links: Vec<Link>,
    notes: BTreeMap<String, bool>,
}

#[derive(Debug, PartialEq)]
struct Line(SavedLine);

impl Line {
    uq_core::impl_file_methods!("line");
}

impl Persist for Line {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, &self.0)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        let migrate_v1_to_v2 = |body: &mut Value| body.rename_keys(&[("sd", "noise_sd")]);
        file.decode(Self::FILE_KIND, migrate_v1_to_v2, |saved: SavedLine| {
            check::positive("noise_sd", saved.noise_sd.unwrap_or(1.0)).map(|()| Self(saved))
        })
    }
}

uq_core::impl_serde_as_file!(Line, format_1_kind = Line::FILE_KIND);

fn create_line() -> Line {
    Line(SavedLine {
        coefficients: [0.1, -2.0],
        noise_sd: Some(0.5),
        links: vec![
            Link::Identity,
            Link::Power(1.5),
            Link::Clamped(-3, 4),
            Link::Shifted { offset: None },
        ],
        notes: [("is_fitted".into(), true)].into(),
    })
}

fn create_body(version: u32) -> Value {
    let mut body = Value::serialized(&create_line().0).unwrap();
    if version == 1 {
        body.rename_keys(&[("noise_sd", "sd")]);
    }
    body
}

fn create_file(version: u32, body: &Value, trailing_bytes: &[u8]) -> Vec<u8> {
    let mut bytes = [b"\x89uqmodel".as_slice(), &version.to_le_bytes()].concat();
    ciborium::into_writer(Line::FILE_KIND, &mut bytes).unwrap();
    ciborium::into_writer(body, &mut bytes).unwrap();
    bytes.extend(trailing_bytes);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn get_invalid_reason(bytes: &[u8]) -> String {
    match Line::from_bytes(bytes) {
        Err(Error::File { problem: FileProblem::Invalid(reason), .. }) => reason,
        other => panic!("expected FileProblem::Invalid, found {other:?}"),
    }
}

#[test]
fn bytes_and_files_round_trip_identically() {
    let (line, temp_directory) = (create_line(), tempfile::tempdir().unwrap());
    let (bytes, path) = (line.to_bytes().unwrap(), temp_directory.path().join("line.uq"));
    assert_eq!(bytes, create_file(2, &create_body(2), &[]));
    assert_eq!(Line::from_bytes(&bytes).unwrap(), line);
    line.save(&path).unwrap();
    assert_eq!(ModelFile::open(&path).unwrap().as_bytes(), bytes);

    std::fs::remove_file(&path).unwrap();
    ModelFile::from_bytes(bytes).save(&path).unwrap();
    assert_matches!(ModelFile::from_bytes(vec![1, 2]).save(&path), Err(Error::File { .. }));
    assert_eq!(Line::load(&path).unwrap(), line);
}

#[test]
fn only_format_1_is_migrated() {
    assert_eq!(Line::from_bytes(&create_file(1, &create_body(1), &[])).unwrap(), create_line());
    let reason = get_invalid_reason(&create_file(2, &create_body(1), &[]));
    assert!(reason.starts_with("unknown field `sd`"), "{reason}");
    assert!(get_invalid_reason(&create_file(0, &create_body(1), &[])).contains("version is 0"));
}

#[test]
fn missing_unknown_and_extra_items_are_rejected_with_their_key_path() {
    let cases: [(file::Migration, &str); 7] = [
        (|body| body.remove_keys(&["noise_sd", "sd"]), "missing field `noise_sd`"),
        (|body| body.remove_keys(&["links.3.Shifted.offset"]), "`links`: missing field `offset`"),
        (|body| body.insert_key("links.3.Shifted.scale", 1), "`links`: unknown field `scale`"),
        (|body| body.insert_key("links.0", "Power"), "`links`: variant `Power` requires a value"),
        (
            |body| body.insert_key("links.3.Shifted.offset", "0"),
            "`links.offset`: expected a float, found a string",
        ),
        (
            |body| body.insert_key("coefficients", cbor!([1.0, 2.0, 3.0]).unwrap()),
            "`coefficients`: an array or a map has more items than expected",
        ),
        (
            |body| body.as_map_mut().unwrap().push(("notes".into(), cbor!({}).unwrap())),
            "`notes`: duplicate field `notes`",
        ),
    ];
    for version in [1, 2] {
        for (corrupt, expected_reason) in cases {
            let mut body = create_body(version);
            corrupt(&mut body);
            let reason = get_invalid_reason(&create_file(version, &body, &[]));
            assert!(reason.starts_with(expected_reason), "format {version}: {reason}");
        }
        let reason = get_invalid_reason(&create_file(version, &create_body(version), &[0, 0]));
        assert_eq!(reason, "2 trailing bytes follow the model");
    }
}

#[test]
fn arrays_of_indefinite_length_are_decoded() {
    struct EvenNumbers;
    impl Serialize for EvenNumbers {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq((0..5).filter(|number| number % 2 == 0))
        }
    }
    let file = ModelFile::from_bytes(file::encode("numbers", &EvenNumbers).unwrap());
    assert_eq!(file.load("numbers", Ok::<Vec<u8>, _>).unwrap(), [0, 2, 4]);
    assert_eq!(file.load("numbers", Ok::<[u8; 3], _>).unwrap(), [0, 2, 4]);
    assert!(file.load("numbers", Ok::<[u8; 2], _>).is_err());
}

#[test]
fn errors_about_bytes_in_memory_have_no_path() {
    assert_eq!(Line::from_bytes(b"x,y\n").unwrap_err().to_string(), "not a uq model file");
    let line = Line(SavedLine { noise_sd: Some(f64::NAN), ..create_line().0 });
    let message = line.to_bytes().unwrap_err().to_string();
    assert_eq!(message, "the model was not saved: `noise_sd` contains NaN");
}

#[test]
fn an_embedded_model_is_its_validated_file() {
    let line = create_line();
    assert_eq!(Value::serialized(&line).unwrap(), Value::Bytes(line.to_bytes().unwrap()));
    for json in [serde_json::to_string(&line), serde_json::to_string(&create_body(1))] {
        assert_eq!(serde_json::from_str::<Line>(&json.unwrap()).unwrap(), line);
    }
    let decode_embedded = |value: &Value| {
        ModelFile::from_bytes(file::encode("outer", value)?).load("outer", Ok::<Line, _>)
    };
    assert_eq!(decode_embedded(&Value::serialized(&line).unwrap()).unwrap(), line);
    let mut body = create_body(1);
    assert_eq!(decode_embedded(&body).unwrap(), line);
    body.insert_key("sd", -1.0);
    assert!(decode_embedded(&body).unwrap_err().to_string().contains("noise_sd is -1"));
}

#[test]
fn a_model_file_is_a_byte_string_and_its_format_1_form_migrates() {
    let mut value = cbor!({"bytes" => [1, 255]}).unwrap();
    file::migrate_model_file(&mut value);
    assert_eq!(value, Value::serialized(&ModelFile::from_bytes(vec![1, 255])).unwrap());
    assert_eq!(value, Value::Bytes(vec![1, 255]));
    let file: ModelFile = serde_json::from_str(r#"{"bytes": [1, 255]}"#).unwrap();
    assert_eq!(file.as_bytes(), [1, 255]);
    assert!(serde_json::from_str::<ModelFile>(r#"{"bytes": [256]}"#).is_err());
}

#[test]
fn migration_helpers_ignore_paths_that_match_nothing() {
    let original = cbor!({"a" => [1, null], "b" => null, 3 => "c"}).unwrap();
    let mut value = original.clone();
    for path in ["a.1", "a.2", "a.x", "a.0.y", "b", "b.*", "z.*"] {
        value.for_each_at(path, |_| panic!("`{path}` matched"));
    }
    value.remove_keys(&["a.0", "b.x", "z", ""]);
    value.move_key("z", "y");
    value.insert_key("a.0.x", 1);
    value.for_each_at("a", |items| items.rename_keys(&[("0", "1")]));
    assert_eq!(value, original);
    value.rename_keys(&[("a", "b"), ("b", "a")]);
    assert_eq!((value.get_path("a"), value.get_path("b.0")), (Some(&Value::Null), Some(&1.into())));
}

#[test]
fn configuration_errors_name_their_parameter() {
    let conflict = Error::Conflict { name: "firth", conflicts_with: "penalty", advice: "omit one" };
    assert_eq!(conflict.to_string(), "`firth` conflicts with `penalty`; omit one");
    assert_eq!(
        (conflict.get_parameter_name(), conflict.is_configuration_error()),
        (Some("firth"), true)
    );
    let range_error = check::positive("noise_sd", 0.0).unwrap_err();
    assert_eq!(range_error.get_parameter_name(), Some("noise_sd"));
    assert!(!range_error.is_configuration_error());
    assert_eq!(check::length("inputs in a row", 1, 2).unwrap_err().get_parameter_name(), None);
}
