//! Model files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use uq_core::file::{FileProblem, load, save};
use uq_core::{Error, check};

fn problem(path: &Path, kind: &str) -> FileProblem {
    match load(path, kind, |values: Vec<f64>| check::length("values", 3, values.len())) {
        Err(Error::File { problem, .. }) => problem,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

#[test]
fn every_bit_survives_and_no_draft_is_left() {
    let folder = tempfile::tempdir().unwrap();
    let (path, values) = (folder.path().join("model"), [0.1 + 0.2, f64::INFINITY, -0.0, 5e-324]);
    save(&path, "numbers", &[1.0]).unwrap();
    save(&path, "numbers", &values).unwrap();
    let loaded: [f64; 4] = load(&path, "numbers", Ok).unwrap();
    assert_eq!(loaded.map(f64::to_bits), values.map(f64::to_bits));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn any_cut_or_altered_file_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    save(&path, "numbers", &[0.1, 0.2, 0.3]).unwrap();
    let bytes = fs::read(&path).unwrap();
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 0x10;
        for broken in [&altered[..], &bytes[..at]] {
            fs::write(&path, broken).unwrap();
            assert_eq!(
                problem(&path, "numbers"),
                if at < 8 { FileProblem::Foreign } else { FileProblem::Damaged }
            );
        }
    }
}

#[test]
fn other_kinds_newer_formats_and_invalid_models_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    save(&path, "numbers", &[0.1]).unwrap();
    assert_eq!(problem(&path, "words"), FileProblem::OtherKind("numbers".into()));
    assert_eq!(
        problem(&path, "numbers"),
        FileProblem::Invalid("values: expected 3, found 1".into())
    );

    let mut bytes = fs::read(&path).unwrap();
    bytes[8] = 99;
    bytes.truncate(bytes.len() - 4);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    fs::write(&path, bytes).unwrap();
    assert_eq!(problem(&path, "numbers"), FileProblem::Newer(99));
}

#[test]
fn a_model_with_nan_does_not_replace_a_sound_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let model = |field, value: f64| BTreeMap::from([(field, [1.0, value])]);
    save(file.path(), "numbers", &model("loss_or_nan", f64::NAN)).unwrap();
    let error = save(file.path(), "numbers", &model("weights", f64::NAN)).unwrap_err();
    assert!(error.to_string().ends_with("`weights` contains NaN"), "{error}");
    let kept: BTreeMap<String, [f64; 2]> = load(file.path(), "numbers", Ok).unwrap();
    assert!(kept["loss_or_nan"][1].is_nan());
}

#[test]
fn a_missing_folder_is_an_error_that_names_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let error = save(&folder.path().join("absent/model.uq"), "numbers", &0).unwrap_err();
    assert!(matches!(error, Error::Io { .. }) && error.to_string().contains("model.uq"));
}
