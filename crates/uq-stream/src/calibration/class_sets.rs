//! Prediction sets of classes, with online coverage control.

use serde::{Deserialize, Serialize};

/// The tracking step: one miss lowers the threshold by about 17%.
const TRACKING_STEP: f64 = 0.2;
/// The tracked miss rate as a fraction of the nominal one, so that coverage stays above the level.
const TARGET_MISS_RATE_RATIO: f64 = 0.9;
/// The cap on θ, at which every set contains every class. It bounds the recovery time.
const MAX_LOG_THRESHOLD_OFFSET: f64 = 50.0;

/// Excludes the least probable classes while their total probability is at most (1 − level)·e^(−θ).
///
/// θ ≥ 0 follows quantile tracking, so a set is never smaller than the probabilities imply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ClassSetCalibrator {
    /// θ.
    log_threshold_offset: f64,
}

impl ClassSetCalibrator {
    /// Returns the set's class indices in ascending order. It is empty only if `probabilities` is.
    pub(crate) fn predict_set(&self, probabilities: &[f64], level: f64) -> Vec<usize> {
        let mut classes: Vec<usize> = (0..probabilities.len()).collect();
        classes.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
        let mut excludable_probability = (1.0 - level) * (-self.log_threshold_offset).exp();
        while let [_, .., least_probable] = classes[..] {
            excludable_probability -= probabilities[least_probable];
            if excludable_probability < 0.0 {
                break;
            }
            classes.pop();
        }
        classes.sort_unstable();
        classes
    }

    /// Records whether a set at `level` missed the true class.
    pub(crate) fn record_outcome(&mut self, is_miss: bool, level: f64) {
        let excess = f64::from(is_miss) - TARGET_MISS_RATE_RATIO * (1.0 - level);
        self.log_threshold_offset = (self.log_threshold_offset + TRACKING_STEP * excess)
            .clamp(0.0, MAX_LOG_THRESHOLD_OFFSET);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROBABILITIES: [f64; 4] = [0.06, 0.6, 0.03, 0.31];

    #[test]
    fn set_excludes_the_least_probable_classes_but_is_never_empty() {
        let calibrator = ClassSetCalibrator::default();
        assert_eq!(calibrator.predict_set(&PROBABILITIES, 0.95), [0, 1, 3]);
        assert_eq!(calibrator.predict_set(&PROBABILITIES, 0.9), [1, 3]);
        assert_eq!(calibrator.predict_set(&PROBABILITIES, 1e-9), [1]);
    }

    #[test]
    fn misses_enlarge_the_set_and_hits_restore_it() {
        let mut calibrator = ClassSetCalibrator::default();
        calibrator.record_outcome(true, 0.9);
        assert_eq!(calibrator.predict_set(&PROBABILITIES, 0.9), [0, 1, 3]);
        (0..1000).for_each(|_| calibrator.record_outcome(false, 0.9));
        assert_eq!(calibrator.predict_set(&PROBABILITIES, 0.9), [1, 3]);
    }
}
