//! The saved form of the tiled matrices.

use uq_core::ModelFile;
use uq_core::file::{self, Migration, Value, ValueExt};
use uq_linalg::migration::migrate_whitener;
use uq_linalg::{Result, WeightPosterior, Whitener};

use super::*;

fn to_file(value: &impl serde::Serialize) -> ModelFile {
    ModelFile::from_bytes(file::encode("state", value).unwrap())
}

/// Adds one or two pending updates. A reset makes the stored matrix asymmetric by rounding.
fn update_posterior(posterior: &mut WeightPosterior, step: u64) {
    if step.is_multiple_of(5) {
        posterior.push();
    }
    let mut features = vector(&mut seeded(step), posterior.mean().len());
    if step.is_multiple_of(3) {
        let norm = column(&features).norm_l2();
        features.iter_mut().for_each(|feature| *feature /= norm);
        posterior.reset(&features).unwrap();
    } else {
        posterior.observe(&features, 1.0, 0.1).unwrap();
    }
}

#[test]
fn a_posterior_that_is_reloaded_at_every_step_keeps_the_same_bits() {
    let mut uninterrupted = WeightPosterior::new(0).unwrap();
    let (mut resumed, mut max_asymmetric_count) = (uninterrupted.clone(), 0);
    for step in 0..100 {
        let saved = file::to_value(&resumed).unwrap();
        let entries = saved.get_path("explained.asymmetric_entries").unwrap().as_array().unwrap();
        max_asymmetric_count = entries.len().max(max_asymmetric_count);
        resumed = to_file(&resumed).load("state", Ok).unwrap();
        update_posterior(&mut uninterrupted, step);
        update_posterior(&mut resumed, step);
        // `Debug` shows every stored value, padding included.
        assert_eq!(format!("{resumed:?}"), format!("{uninterrupted:?}"), "step {step}");
    }
    assert!(max_asymmetric_count > 0);
}

#[test]
fn a_whitener_is_reloaded_with_the_same_bits() {
    let (mut rng, mut whitener) = (seeded(2), Whitener::default());
    for size in 0..20 {
        let reloaded: Whitener = to_file(&whitener).load("state", Ok).unwrap();
        assert_eq!(format!("{reloaded:?}"), format!("{whitener:?}"), "size {size}");
        whitener.insert(size, &vector(&mut rng, size), 30.0).unwrap();
    }
}

#[test]
fn malformed_matrices_are_rejected() {
    let mut posterior = WeightPosterior::new(2).unwrap();
    posterior.observe(&[1.0, 2.0], 1.0, 0.1).unwrap();
    let corruptions: [Migration; 5] = [
        |matrix| matrix.insert_key("rows.1", vec![Value::Float(0.0)]),
        |matrix| matrix.insert_key("pending_updates.0.1", vec![Value::Float(0.0)]),
        |matrix| matrix.insert_key("asymmetric_entries", file::to_value(&[(0, 2, 1.0)]).unwrap()),
        |matrix| matrix.insert_key("asymmetric_entries", file::to_value(&[(1, 0, 1.0)]).unwrap()),
        |matrix| matrix.insert_key("pending_updates", file::to_value(&[[[0.0; 2]; 2]; 5]).unwrap()),
    ];
    for (index, corrupt) in corruptions.into_iter().enumerate() {
        let mut saved = file::to_value(&posterior).unwrap();
        saved.for_each_at("explained", corrupt);
        assert!(to_file(&saved).load("state", Ok::<WeightPosterior, _>).is_err(), "case {index}");
    }
}

#[test]
fn format_1_tiles_migrate_only_if_they_match_the_size() {
    // Two panels of one tile each. Entry (i, j) is 10i + j, and one update adds 1 to every entry.
    let get_line = |i: u32| std::array::from_fn::<f64, 8, _>(|j| f64::from(10 * i) + j as f64);
    let tiles = [[0, 1, 2, 3], [4, 5, 6, 7]].map(|panel| panel.map(get_line));
    let load_format_1 = |size: u64, pending_line_count: usize| -> Result<Whitener> {
        let mut saved = Value::Map(Vec::new());
        saved.insert_key("size", size);
        saved.insert_key("tiles", file::to_value(&tiles).unwrap());
        saved.insert_key("waiting", file::to_value(&vec![[1.0; 8]; pending_line_count]).unwrap());
        migrate_whitener(&mut saved);
        to_file(&saved).load("state", Ok)
    };
    let expected = Mat::from_fn(6, 6, |i, j| (10 * i + j + 1) as f64);
    assert_eq!(load_format_1(6, 2).unwrap().matrix(), expected);
    for (size, pending_line_count) in [(0, 0), (9, 0), (u64::MAX, 0), (6, 1), (6, 10)] {
        assert!(load_format_1(size, pending_line_count).is_err(), "size {size}");
    }
}
