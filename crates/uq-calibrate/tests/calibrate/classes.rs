//! Class scores against values worked by hand.

use uq_calibrate::ClassScores;

#[test]
fn class_scores_equal_their_definitions() {
    let mut scores = ClassScores::default();
    assert!(
        scores.push(&[0.5, 0.5], 2).is_err()
            && scores.push(&[1.5, 0.0], 0).is_err()
            && scores.summary().is_none()
    );
    for (probabilities, class) in
        [([0.7, 0.2, 0.1], 0), ([0.2, 0.7, 0.1], 0), ([0.05, 0.05, 0.9], 2)]
    {
        scores.push(&probabilities, class).unwrap();
    }
    let found = scores.summary().unwrap();
    let sums = [-(0.7f64 * 0.2 * 0.9).ln(), 2.0, 0.14 + 1.14 + 0.015, 0.4 + 0.1];
    for (found, sum) in [found.nll, found.accuracy, found.brier, found.ece].into_iter().zip(sums) {
        assert!((found - sum / 3.0).abs() < 1e-14);
    }
}
