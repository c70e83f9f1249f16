//! A format-1 file migrates without loss, and the result is stable.

use std::collections::{BTreeMap, BTreeSet};

use ciborium::Value;
use uq_core::file::VERSION;

use crate::container::{Container, visit_values};
use crate::fixtures::list_all_fixtures;
use crate::queries::LONG_ROW_COUNT;

/// Format-1 key paths whose values are no longer saved. Each matches the paths that contain it.
const DROPPED_PATHS: &[&str] = &[
    // A cache: the Student-t log density at zero follows from the degrees of freedom.
    "tails.log_peak",
    // A cache: the Cholesky factor of a variational GP's precision follows from its Gram matrix.
    "variational-gp.precision",
    // An optimiser's scratch buffers, which each step overwrites.
    ".spare.",
    ".batch.whole.",
    ".batch.length_or_nan",
    ".pace.trial.",
    // A cache: the usual spacing of a stream's targets follows from `spacings`.
    ".past.spacing$",
    // Constants and caches: each candidate's degrees of freedom, and its quantile at the level.
    ".candidates[].tails.degrees",
    ".candidates[].half_width",
    // Constants: the step sizes of the online conformal methods, and one minus the level.
    ".conformal.rule.Tracking.step",
    ".experts[].step",
    ".conformal.miss_rate",
    // A cache: the recent scores in sorted order.
    ".Experts.sorted",
    // A tiled matrix's size, which is the number of its saved rows.
    ".explained.size",
    ".whitener.size",
    // A constant: the proximal weight of a hyperparameter search follows from its `phase`.
    ".objective.pull",
    // A logistic GLM predicts the probability of class 1 by itself, so a single stream omits the index.
    "corrected-stream.engine.model.fitted.class",
    "corrected-stream.rehearsal.engine.model.fitted.class",
];

/// Format-1 key paths of SIMD tiles. They are padded with zeros, and a symmetric matrix's diagonal
/// tiles hold both triangles, so only their distinct non-zero values must remain.
const TILE_PATHS: [&str; 2] = [".tiles[]", ".waiting[]"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scalar {
    Bool(bool),
    Integer(i128),
    FloatBits(u64),
    Text(String),
}

/// Visits the scalars of a file and of the files embedded in it. Each key path ends with `$`.
fn visit_scalars(container: &Container, visitor: &mut dyn FnMut(Scalar, &str)) {
    visit_values(&container.model, &container.kind, &mut |value, path, _| {
        let scalar = match value {
            Value::Bool(flag) => Scalar::Bool(*flag),
            Value::Integer(integer) => Scalar::Integer((*integer).into()),
            Value::Float(float) => Scalar::FloatBits(float.to_bits()),
            Value::Text(text) => Scalar::Text(text.clone()),
            _ => {
                return Container::decode_embedded(value)
                    .iter()
                    .for_each(|file| visit_scalars(file, visitor));
            }
        };
        visitor(scalar, &format!("{path}$"));
    });
}

/// Returns the key paths of the scalars that occur more often in `old` than in `new`. Adds the entries
/// of `DROPPED_PATHS` that apply to `used_exceptions`.
fn find_lost_paths(
    old: &Container,
    new: &Container,
    used_exceptions: &mut BTreeSet<&str>,
) -> BTreeSet<String> {
    let (mut counts, mut lost_paths) = (BTreeMap::<Scalar, isize>::new(), BTreeSet::new());
    visit_scalars(new, &mut |scalar, _| *counts.entry(scalar).or_default() += 1);
    visit_scalars(old, &mut |scalar, path| {
        let is_present =
            if let Some(exception) = DROPPED_PATHS.iter().find(|&part| path.contains(part)) {
                used_exceptions.insert(exception);
                true
            } else if TILE_PATHS.iter().any(|part| path.contains(part)) {
                matches!(scalar, Scalar::FloatBits(bits) if f64::from_bits(bits) == 0.0)
                    || counts.contains_key(&scalar)
            } else {
                counts.get_mut(&scalar).is_some_and(|count| {
                    *count -= 1;
                    *count >= 0
                })
            };
        if !is_present {
            lost_paths.insert(path.to_owned());
        }
    });
    lost_paths
}

#[test]
fn every_scalar_survives_the_migration() {
    let (mut used_exceptions, mut losses) = (BTreeSet::new(), Vec::new());
    for fixture in list_all_fixtures() {
        let [old, new] =
            [fixture.read_bytes(), fixture.migrate_bytes()].map(|bytes| Container::decode(&bytes));
        assert_eq!((old.version, new.version, &old.kind), (1, VERSION, &new.kind));
        let paths = find_lost_paths(&old, &new, &mut used_exceptions);
        losses.extend(paths.iter().map(|path| format!("{}: {path}", fixture.name)));
    }
    assert!(
        losses.is_empty(),
        "lost at these paths, or at others with equal values:\n{}",
        losses.join("\n")
    );
    assert_eq!(used_exceptions, DROPPED_PATHS.iter().copied().collect());
}

#[test]
fn a_lost_scalar_is_detected_even_if_an_equal_one_remains() {
    let create_container = |weights: &[f64]| {
        let weights = Value::Array(weights.iter().map(|&weight| weight.into()).collect());
        Container {
            version: 1,
            kind: "kind".into(),
            model: Value::Map(vec![("weights".into(), weights)]),
        }
    };
    let old = create_container(&[0.5, 2.0, 0.5]);
    let find_losses =
        |new| Vec::from_iter(find_lost_paths(&old, &create_container(new), &mut BTreeSet::new()));
    assert_eq!(find_losses(&[2.0, 0.5, 0.5, 7.0]), [""; 0]);
    assert_eq!(find_losses(&[0.5, 2.0]), ["kind.weights[]$"]);
}

#[test]
fn a_migrated_file_round_trips_to_the_same_bytes() {
    for fixture in list_all_fixtures() {
        let bytes = fixture.migrate_bytes();
        assert!(fixture.resave_bytes(&bytes).unwrap() == bytes, "{}", fixture.name);
    }
}

#[test]
fn a_migrated_file_gives_bit_identical_answers() {
    for fixture in list_all_fixtures() {
        let [old, new] = [fixture.read_bytes(), fixture.migrate_bytes()].map(|bytes| {
            let answers = fixture.query_bytes(&bytes, LONG_ROW_COUNT).unwrap();
            answers.into_iter().map(f64::to_bits).collect::<Vec<_>>()
        });
        assert_eq!(old, new, "{}", fixture.name);
    }
}
