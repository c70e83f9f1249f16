//! Detection of a persistent shift in the target's level.

use serde::{Deserialize, Serialize};
use uq_core::Moments;

/// A residual below this many baseline sds is ordinary noise, and ends the run.
const MIN_RUN_Z_SCORE: f64 = 2.0;
/// A residual continues the run if it is within this many baseline sds of the run's mean, as
/// nearly all do after a true shift.
const MAX_RUN_DEVIATION: f64 = 3.5;
/// A run that reaches this length without detection restarts, which bounds the memory.
const MAX_RUN_LENGTH: usize = 16;
/// The threshold of the CUSUM statistic. Two residuals of 6 sds, or five of 3 sds, reach it.
const CUSUM_THRESHOLD: f64 = 10.0;
/// The number of rows that a shift's size is averaged over. Its standard error is then 0.1 sds.
const MAX_SHIFT_SAMPLE_COUNT: f64 = 100.0;
/// Residuals are clipped at this many baseline sds in that average, so that outliers cannot bias it.
const REFINEMENT_CLIP_Z_SCORE: f64 = 3.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct RunRow {
    target: f64,
    residual: f64,
}

/// A CUSUM-type test on a run of similar residuals.
///
/// With σ the forecast sd at the start of the run, n ≥ 2 residuals of mean ē are a level shift if
/// n·(|ē|/σ − 1) > `CUSUM_THRESHOLD`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct LevelShiftDetector {
    /// The latest rows whose residuals have the same sign and a similar size, oldest first.
    run: Vec<RunRow>,
    /// σ.
    baseline_sd: f64,
    /// Whether an input shifted during the run. The model must then learn the effect itself.
    input_shift_seen: bool,
    /// The number of rows in the estimate of the last shift, while that is being refined.
    shift_sample_count: Option<f64>,
}

impl LevelShiftDetector {
    /// Adds a row with forecast sd `sd`. Returns the moments of the run's residuals if they are a
    /// level shift that no input explains.
    pub(super) fn push_residual(
        &mut self,
        target: f64,
        residual: f64,
        sd: f64,
        has_input_shift: bool,
    ) -> Option<Moments> {
        let run_mean = self.get_run_moments().mean();
        let continues_run = run_mean * residual > 0.0
            && (residual - run_mean).abs() < MAX_RUN_DEVIATION * self.baseline_sd;
        if !continues_run || self.run.len() >= MAX_RUN_LENGTH {
            self.run.clear();
            self.baseline_sd = sd;
        }
        if residual.abs() < MIN_RUN_Z_SCORE * self.baseline_sd {
            self.run.clear();
            self.input_shift_seen = false;
            return None;
        }
        self.run.push(RunRow { target, residual });
        self.input_shift_seen |= has_input_shift;
        let moments = self.get_run_moments();
        let cusum = (moments.mean().abs() / self.baseline_sd - 1.0) * moments.count();
        (self.run.len() > 1 && cusum > CUSUM_THRESHOLD && !self.input_shift_seen).then_some(moments)
    }

    /// Ends the run as an accepted shift. Returns its targets minus `offset`, newest first.
    pub(super) fn accept_shift(&mut self, offset: f64) -> Vec<f64> {
        self.shift_sample_count = Some(self.run.len() as f64);
        self.run.drain(..).rev().map(|row| row.target - offset).collect()
    }

    /// Adds `residual` to the running mean that estimates the last shift. Returns the change in
    /// that estimate, or `None` once it is final.
    pub(super) fn refine_shift(&mut self, residual: f64) -> Option<f64> {
        let sample_count = self.shift_sample_count? + 1.0;
        self.shift_sample_count = (sample_count < MAX_SHIFT_SAMPLE_COUNT).then_some(sample_count);
        let limit = REFINEMENT_CLIP_Z_SCORE * self.baseline_sd;
        Some(residual.max(-limit).min(limit) / sample_count)
    }

    fn get_run_moments(&self) -> Moments {
        self.run.iter().map(|row| row.residual).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_detection_index(residuals: &[f64], has_input_shift: bool) -> Option<usize> {
        let mut detector = LevelShiftDetector::default();
        residuals.iter().position(|&residual| {
            detector.push_residual(residual, residual, 1.0, has_input_shift).is_some()
        })
    }

    #[test]
    fn smaller_shifts_need_longer_runs() {
        assert_eq!(find_detection_index(&[7.0; 40], false), Some(1));
        assert_eq!(find_detection_index(&[3.0; 40], false), Some(5));
        assert_eq!(find_detection_index(&[1.9; 40], false), None);
    }

    #[test]
    fn alternating_signs_and_input_shifts_are_not_level_shifts() {
        assert_eq!(find_detection_index(&[7.0, -7.0].repeat(20), false), None);
        assert_eq!(find_detection_index(&[7.0; 40], true), None);
    }

    #[test]
    fn accepted_shift_is_refined_by_a_clipped_running_mean() {
        let mut detector = LevelShiftDetector::default();
        detector.push_residual(17.0, 7.0, 1.0, false);
        detector.push_residual(18.0, 8.0, 1.0, false);
        assert_eq!(detector.accept_shift(7.5), [10.5, 9.5]);
        assert_eq!(detector.refine_shift(1e6), Some(1.0));
        assert_eq!(std::iter::from_fn(|| detector.refine_shift(0.0)).count(), 97);
    }
}
