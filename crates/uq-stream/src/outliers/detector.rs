//! Classification of each target as an inlier, an outlier or part of a level shift.

use serde::{Deserialize, Serialize};

use super::level_shift::LevelShiftDetector;
use super::range::{
    INLIER_RANGE_MARGIN, MAX_CONSECUTIVE_REJECTIONS, OUTLIER_RANGE_MARGIN, RollingRange,
};

/// A target more than this many sds from its forecast is down-weighted: the usual three-sigma rule.
pub(crate) const DOWNWEIGHT_Z_SCORE: f64 = 3.0;
/// A target more than this many sds from its forecast is an outlier. It is high because the
/// residuals of real series are heavy-tailed.
const OUTLIER_Z_SCORE: f64 = 8.0;
/// The cap on the variance inflation, which keeps the model's update finite.
const MAX_VARIANCE_INFLATION: f64 = 1e12;
/// Until the forecast sd is calibrated, this fraction of the target's range replaces it: the
/// largest sd that a distribution on that range can have.
const UNCALIBRATED_SD_RANGE_FRACTION: f64 = 0.5;
/// Rejection is disabled while `outlier_rate` exceeds this: the residuals are then treated as
/// heavy-tailed.
const MAX_OUTLIER_RATE: f64 = 0.02;
/// The EWMA timescale of `outlier_rate`, in rows. Five outliers in quick succession disable rejection.
const OUTLIER_RATE_TIMESCALE: f64 = 200.0;

/// The changes in `persistence_score` when an outlier is followed by another, and by an inlier.
/// Rejecting a real change costs more than accepting a glitch, so the first is larger.
const PERSISTENT_OUTLIER_SCORE: f64 = 1.0;
const ISOLATED_OUTLIER_SCORE: f64 = -0.5;
/// The bounds of `persistence_score`, so that a few contrary events can reverse it.
const MIN_PERSISTENCE_SCORE: f64 = -2.0;
const MAX_PERSISTENCE_SCORE: f64 = 5.0;
/// The decay of `persistence_score` per row: old events are forgotten in about 5,000 rows.
const PERSISTENCE_DECAY_RATE: f64 = 2e-4;
/// From this score, which one persistent outlier reaches, outliers near the range are accepted.
const ACCEPTANCE_PERSISTENCE_SCORE: f64 = 0.5;
/// Below this score, outliers have been isolated so often that a rejection does not widen the
/// next interval.
const WIDENING_PERSISTENCE_SCORE: f64 = -1.0;
/// If the previous target was not rejected, require 3 residuals instead of 2 before applying a
/// level shift, because the model may adapt by itself.
const MIN_ACCEPTED_RUN_LENGTH: f64 = 3.0;

/// A target and its forecast error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Residual {
    pub(crate) target: f64,
    /// The target minus the forecast mean.
    pub(crate) error: f64,
    /// The forecast sd, or `None` if too few residuals have calibrated it.
    pub(crate) sd: Option<f64>,
    /// Whether a shift in an input may explain the error.
    pub(crate) has_input_shift: bool,
}

/// What the forecaster must do with a target.
#[derive(Debug, PartialEq)]
pub(crate) enum Decision {
    /// Learn it, with `variance_inflation` times the model's variance as additional noise.
    Accept { variance_inflation: f64 },
    /// Treat it as missing.
    Reject,
    /// The offset has changed. Holds the targets since the shift minus the offset, newest first.
    LevelShift(Vec<f64>),
}

/// Rejects isolated outliers, and absorbs level shifts into an offset.
///
/// With z = |error|/sd, a target is an outlier if z > `OUTLIER_Z_SCORE`. An accepted target has
/// the variance inflation max(0, (z/`DOWNWEIGHT_Z_SCORE`)² − 1). The model learns the target minus
/// the offset, so what it has learnt remains valid after a shift. If outliers have usually
/// persisted, they are accepted at once, unless they are far outside the target's range.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OutlierDetector {
    /// The sum of the level shifts.
    pub(crate) offset: f64,
    /// The range of the accepted targets minus the offset.
    pub(crate) target_range: RollingRange,
    /// The error of the previous target, if it was rejected and may be a real change; otherwise 0.
    pub(crate) pending_residual: f64,
    #[serde(deserialize_with = "uq_core::file::count")]
    consecutive_outliers: usize,
    /// The EWMA of the indicator that a row starts a run of outliers.
    outlier_rate: f64,
    previous_was_rejected: bool,
    /// Positive if recent outliers have persisted, and negative if they have been isolated.
    persistence_score: f64,
    level_shift: LevelShiftDetector,
}

impl OutlierDetector {
    /// Classifies a target, and updates the offset if it completes or follows a level shift.
    pub(crate) fn classify_residual(&mut self, residual: Residual) -> Decision {
        let Residual { target, error, sd, has_input_shift } = residual;
        let is_outlier = match sd {
            Some(sd) => error.abs() > OUTLIER_Z_SCORE * sd,
            None => self.target_range.excludes_value(target - self.offset, OUTLIER_RANGE_MARGIN),
        };
        let starts_run = is_outlier && self.consecutive_outliers == 0;
        self.outlier_rate += (f64::from(starts_run) - self.outlier_rate) / OUTLIER_RATE_TIMESCALE;
        if self.outlier_rate > MAX_OUTLIER_RATE || sd.is_none() && !is_outlier {
            *self = Self {
                offset: self.offset,
                target_range: self.target_range,
                outlier_rate: self.outlier_rate,
                consecutive_outliers: usize::from(is_outlier),
                ..Self::default()
            };
            return Decision::Accept { variance_inflation: 0.0 };
        }
        let sd = sd.unwrap_or(UNCALIBRATED_SD_RANGE_FRACTION * self.target_range.get_width());

        self.update_persistence(is_outlier);
        let shift = self.level_shift.push_residual(target, error, sd, has_input_shift);
        let is_out_of_range =
            self.target_range.excludes_value(target - self.offset, INLIER_RANGE_MARGIN);
        let max_rejections = match is_out_of_range {
            true => MAX_CONSECUTIVE_REJECTIONS,
            false => usize::from(self.persistence_score < ACCEPTANCE_PERSISTENCE_SCORE),
        };
        self.pending_residual = 0.0;
        if (1..=max_rejections).contains(&self.consecutive_outliers) {
            if !is_out_of_range && self.persistence_score > WIDENING_PERSISTENCE_SCORE {
                self.pending_residual = error;
            }
            self.previous_was_rejected = true;
            return Decision::Reject;
        }

        let previous_was_rejected = std::mem::take(&mut self.previous_was_rejected);
        if let Some(shift) = shift
            && (previous_was_rejected || shift.count() >= MIN_ACCEPTED_RUN_LENGTH)
        {
            tracing::debug!(shift = shift.mean(), "level shift");
            self.offset += shift.mean();
            self.consecutive_outliers = 0;
            return Decision::LevelShift(self.level_shift.accept_shift(self.offset));
        }
        if let Some(correction) = self.level_shift.refine_shift(error) {
            self.offset += correction;
        }
        let variance_inflation = (error / (DOWNWEIGHT_Z_SCORE * sd)).powi(2) - 1.0;
        Decision::Accept {
            variance_inflation: variance_inflation.clamp(0.0, MAX_VARIANCE_INFLATION),
        }
    }

    fn update_persistence(&mut self, is_outlier: bool) {
        if self.consecutive_outliers == 1 {
            let change = if is_outlier { PERSISTENT_OUTLIER_SCORE } else { ISOLATED_OUTLIER_SCORE };
            self.persistence_score = (self.persistence_score + change)
                .clamp(MIN_PERSISTENCE_SCORE, MAX_PERSISTENCE_SCORE);
        }
        self.persistence_score *= 1.0 - PERSISTENCE_DECAY_RATE;
        self.consecutive_outliers = if is_outlier { self.consecutive_outliers + 1 } else { 0 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FULL_WEIGHT: Decision = Decision::Accept { variance_inflation: 0.0 };

    /// Returns a detector whose targets have ranged over [-50, 50].
    fn create_detector() -> OutlierDetector {
        let target_range = RollingRange::from_trimmed(vec![-50.0, -50.0, 50.0, 50.0]);
        OutlierDetector { target_range, ..OutlierDetector::default() }
    }

    /// Classifies `target` under the forecast N(offset, 1).
    fn classify_target(detector: &mut OutlierDetector, target: f64) -> Decision {
        let error = target - detector.offset;
        detector.classify_residual(Residual {
            target,
            error,
            sd: Some(1.0),
            has_input_shift: false,
        })
    }

    #[test]
    fn weight_depends_on_the_z_score() {
        let decisions = [2.0, 6.0, 9.0].map(|z| classify_target(&mut create_detector(), z));
        let down_weighted = Decision::Accept { variance_inflation: 3.0 };
        assert_eq!(decisions, [FULL_WEIGHT, down_weighted, Decision::Reject]);
    }

    #[test]
    fn two_similar_outliers_become_an_offset() {
        let mut detector = create_detector();
        assert_eq!(classify_target(&mut detector, 20.0), Decision::Reject);
        assert_eq!(detector.pending_residual, 20.0);
        assert_eq!(classify_target(&mut detector, 21.0), Decision::LevelShift(vec![0.5, -0.5]));
        assert_eq!((detector.offset, detector.pending_residual), (20.5, 0.0));
    }

    #[test]
    fn frequent_outliers_disable_rejection() {
        let mut detector = create_detector();
        let decisions =
            [20.0, 0.0].repeat(20).into_iter().map(|y| classify_target(&mut detector, y));
        assert_eq!(decisions.filter(|decision| *decision == Decision::Reject).count(), 4);
    }

    #[test]
    fn range_decides_while_the_sd_is_uncalibrated() {
        let decisions = [449.0, 451.0].map(|target| {
            let residual = Residual { target, error: target, sd: None, has_input_shift: false };
            create_detector().classify_residual(residual)
        });
        assert_eq!(decisions, [FULL_WEIGHT, Decision::Reject]);
    }
}
