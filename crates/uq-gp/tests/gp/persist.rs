//! The batch models as bytes, and embedded in other values.

use std::assert_matches;

use serde::Serialize;
use serde::de::DeserializeOwned;
use uq_gp::{Classifier, Error, FileProblem, GpClassifier, Persist, VariationalGp};

use super::*;

/// Checks that the serde form of `model` is its file, and returns the deserialised model.
fn round_trip_json<M: Persist + Serialize + DeserializeOwned>(model: &M) -> M {
    let json = serde_json::to_string(model).unwrap();
    assert_eq!(serde_json::from_str::<Vec<u8>>(&json).unwrap(), model.to_bytes().unwrap());
    serde_json::from_str(&json).unwrap()
}

#[test]
fn deserialised_models_predict_the_same_bits() {
    let (x, y) = table(5, 60, 2);
    let x = rows(&x, 2);
    let exact = ExactGp::builder().kernel(kernel::rbf()).fit(x, &y).unwrap();
    assert_eq!(round_trip_json(&exact).predict(x).unwrap(), exact.predict(x).unwrap());
    let builder = SparseGp::builder().kernel(kernel::rbf()).inducing(8);
    let sparse = builder.fit(x, &y).unwrap();
    assert_eq!(round_trip_json(&sparse).predict(x).unwrap(), sparse.predict(x).unwrap());
    let classes: Vec<usize> = y.iter().map(|&y| usize::from(y > 0.0)).collect();
    let classifier: GpClassifier = builder.fit_classes(x, &classes).unwrap();
    assert_eq!(round_trip_json(&classifier).predict(x).unwrap(), classifier.predict(x).unwrap());

    let kernel = Stationary::new(Profile::Rbf, 1.0, &[1.0, 2.0]).unwrap();
    let mut variational = VariationalGp::new(kernel, 0.1, 12).unwrap();
    for _ in 0..3 {
        let mut resumed = round_trip_json(&variational);
        assert_eq!(resumed.predict(x).unwrap(), variational.predict(x).unwrap());
        assert_eq!(resumed.update(x, &y).unwrap(), variational.update(x, &y).unwrap());
    }
}

#[test]
fn a_classifier_with_a_custom_kernel_requires_its_code() {
    let (x, y) = table(6, 40, 1);
    let (x, temp_file) = (rows(&x, 1), tempfile::NamedTempFile::new().unwrap());
    let classes: Vec<usize> = y.iter().map(|&y| usize::from(y > 0.0)).collect();
    let covariance = |x: &[f64], z: &[f64], _: &[f64]| (-(x[0] - z[0]).abs()).exp();
    let custom_kernel = kernel::custom("exponential", covariance);
    let builder = SparseGp::builder().kernel(custom_kernel.clone()).inducing(5);
    let classifier = builder.fit_classes(x, &classes).unwrap();
    classifier.save(&temp_file).unwrap();
    assert_matches!(
        GpClassifier::load(&temp_file),
        Err(Error::File { problem: FileProblem::Needs(_), path }) if path == temp_file.path()
    );
    let loaded = GpClassifier::load_with(&temp_file, custom_kernel).unwrap();
    assert_eq!(loaded.predict(x).unwrap(), classifier.predict(x).unwrap());
}
