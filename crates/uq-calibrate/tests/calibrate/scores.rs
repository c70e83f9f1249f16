//! Regression scores against their closed forms.

use uq_calibrate::{Prediction, Scores};

#[test]
fn scores_equal_their_closed_forms() {
    let mut scores = Scores::new(0.95).unwrap();
    scores.push(&Prediction::normal(0.0, f64::INFINITY).unwrap(), 1.0).unwrap();
    assert_eq!(scores.summary(), None);
    for y in [10.0, 16.0] {
        scores.push(&Prediction::normal(10.0, 2.0).unwrap(), y).unwrap();
    }
    assert!(scores.push(&Prediction::normal(0.0, 1.0).unwrap(), f64::NAN).is_err());
    let (summary, z) = (scores.summary().unwrap(), 1.959_963_984_540_054);
    assert_eq!((summary.rows, summary.coverage), (2, 0.5));
    let found = [summary.rmse, summary.nll, summary.width, summary.interval_score, summary.crps];
    let nll = 0.5 * (8.0 * std::f64::consts::PI).ln() + 2.25;
    let expected = [
        18f64.sqrt(),
        nll,
        4.0 * z,
        4.0 * z + 20.0 * (6.0 - 2.0 * z),
        0.233_694_977 + 2.436_574_725,
    ];
    found
        .iter()
        .zip(expected)
        .for_each(|(found, expected)| assert!((found - expected).abs() < 1e-8, "{found}"));
}
