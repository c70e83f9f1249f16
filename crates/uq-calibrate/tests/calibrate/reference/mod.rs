//! Against MAPIE and SciPy; see `make.py`.

use serde::Deserialize;
use uq_calibrate::{Conformal, Prediction, Score, Scores, Tails};

/// The held-out rows come first, and then those that were predicted.
#[derive(Deserialize)]
struct Values {
    levels: Vec<f64>,
    means: Vec<f64>,
    sds: Vec<f64>,
    y: Vec<f64>,
    absolute: Vec<Vec<[f64; 2]>>,
    scaled: Vec<Vec<[f64; 2]>>,
    probabilities: Vec<Vec<f64>>,
    classes: Vec<usize>,
    sets: Vec<Vec<Vec<bool>>>,
    nll: f64,
    crps: f64,
    pit: Vec<f64>,
}

fn values() -> Values {
    serde_json::from_str(include_str!("values.json")).unwrap()
}

#[test]
fn intervals_equal_mapies() {
    let Values { levels, means, sds, y, absolute, scaled, .. } = values();
    let predictions: Vec<_> =
        means.iter().zip(sds).map(|(&mean, sd)| Prediction::normal(mean, sd).unwrap()).collect();
    for (score, expected) in [(Score::Absolute, absolute), (Score::Scaled, scaled)] {
        let conformal =
            Conformal::of_numbers(score, predictions.iter().copied().zip(y.iter().copied()))
                .unwrap();
        for (&level, expected) in levels.iter().zip(expected) {
            for (prediction, [lower, upper]) in predictions[y.len()..].iter().zip(expected) {
                let found = conformal.interval(prediction, level).unwrap();
                assert!(
                    (found.lower - lower).abs() + (found.upper - upper).abs() < 1e-12,
                    "{score:?} at {level}: {found}, not {lower} to {upper}"
                );
            }
        }
    }
}

#[test]
fn sets_equal_mapies() {
    let Values { levels, probabilities, classes, sets, .. } = values();
    let conformal =
        Conformal::of_classes(probabilities.iter().zip(classes.iter().copied())).unwrap();
    for (&level, sets) in levels.iter().zip(sets) {
        for (probabilities, marks) in probabilities[classes.len()..].iter().zip(sets) {
            assert_eq!(
                conformal.set(probabilities, level).unwrap(),
                (0..3).filter(|&class| marks[class]).collect::<Vec<_>>(),
                "at {level}"
            );
        }
    }
}

#[test]
fn scores_equal_scipys() {
    let (Values { means, sds, y, nll, crps, pit, .. }, mut scores) =
        (values(), Scores::new(0.9).unwrap());
    for ((mean, scale), y) in means.into_iter().zip(sds).zip(y) {
        scores
            .push(&Prediction::new(mean, scale, Tails::student(5.0).unwrap()).unwrap(), y)
            .unwrap();
    }
    let summary = scores.summary().unwrap();
    assert!((summary.nll - nll).abs() < 1e-12 && (summary.crps - crps).abs() < 1e-7, "{summary:?}");
    assert!(scores.pit().iter().zip(pit).all(|(found, expected)| (found - expected).abs() < 1e-12));
}
