//! The transform to the scale on which errors are calibrated, and its inverse.

use uq_core::{Family, Interval, Prediction, Result, Tails, check};

use crate::calibration::calibrator::MIN_HALF_WIDTH;

/// The largest count. It is below 2^53, so every count is an exact `f64`.
const MAX_COUNT: f64 = 1e15;
/// The cap on a transformed sd, so that its square is finite.
const MAX_SD: f64 = 1e120;
/// The floor of a forecast rate, which keeps its logarithm finite.
const MIN_RATE: f64 = 1e-9;
/// An upper bound is at most `COUNT_CAP_MULTIPLE` times the largest recent count plus
/// `COUNT_CAP_OFFSET`, because the inverse transform turns a small excess into an implausible count.
const COUNT_CAP_MULTIPLE: f64 = 3.0;
const COUNT_CAP_OFFSET: f64 = 10.0;
/// The forecast rate is at most this fraction of that cap, which leaves room for the upper tail.
const MAX_RATE_CAP_FRACTION: f64 = 0.5;

/// A transform under which forecast errors are approximately symmetric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TargetTransform {
    Identity,
    /// z = ln(1 + y), for counts.
    Log1p,
}

impl TargetTransform {
    pub(crate) fn from_family(family: Family) -> Self {
        match family {
            Family::Poisson | Family::NegativeBinomial => Self::Log1p,
            _ => Self::Identity,
        }
    }

    pub(crate) fn transform_target(self, target: f64) -> f64 {
        match self {
            Self::Identity => target,
            Self::Log1p => target.ln_1p(),
        }
    }

    /// Returns the valid target that is nearest to the inverse transform of `value`.
    pub(crate) fn invert_target(self, value: f64) -> f64 {
        match self {
            Self::Identity => check::nearest_usable(value),
            Self::Log1p => value.exp_m1().round().clamp(0.0, MAX_COUNT),
        }
    }

    /// Returns a normal approximation of the transformed `prediction`, by the delta method.
    /// `fallback_sd` replaces an infinite sd.
    pub(crate) fn transform_prediction(
        self,
        prediction: &Prediction,
        fallback_sd: f64,
    ) -> Result<Prediction> {
        let derivative = match self {
            Self::Identity => 1.0,
            Self::Log1p => (1.0 + prediction.mean()).recip(),
        };
        let mean = check::nearest_usable(self.transform_target(prediction.mean()));
        let sd = derivative * prediction.sd();
        Prediction::normal(mean, if sd.is_finite() { sd } else { fallback_sd }.min(MAX_SD))
    }

    /// Returns the sd of the sampling noise at the transformed `mean`: 1/√rate for a Poisson count.
    pub(crate) fn get_min_sd(self, mean: f64) -> f64 {
        match self {
            Self::Identity => 0.0,
            Self::Log1p => (-0.5 * mean.max(0.0)).exp(),
        }
    }
}

/// Converts a `prediction` of ln(1 + y) to a Poisson-lognormal distribution of y, and its interval
/// at `level`. `max_target` is the largest recent ln(1 + y), if that is known.
pub(crate) fn invert_count_prediction(
    prediction: &Prediction,
    level: f64,
    max_target: Option<f64>,
) -> Result<(Prediction, Interval)> {
    let max_count = max_target.map_or(MAX_COUNT, |value| {
        COUNT_CAP_MULTIPLE * TargetTransform::Log1p.invert_target(value) + COUNT_CAP_OFFSET
    });
    let rate = prediction.mean().exp_m1().clamp(MIN_RATE, MAX_RATE_CAP_FRACTION * max_count);
    let log_interval = prediction.interval(level)?;
    let sd = 0.5 * log_interval.width() / Tails::NORMAL.half_width(level)?.max(MIN_HALF_WIDTH);
    let log_rate_sd = (sd * sd - (1.0 + rate).recip()).max(0.0).sqrt();
    let count_prediction = Prediction::count(rate.ln(), log_rate_sd)?;

    // Coverage is tracked on `log_interval`, so the result must contain all of its counts. Adding 0
    // converts -0 to 0.
    let Interval { lower, upper } = count_prediction.interval(level)?;
    let lower = lower.min(log_interval.lower.exp_m1().ceil().max(0.0)) + 0.0;
    let upper = upper.max(log_interval.upper.exp_m1().floor()).min(max_count.max(lower));
    Ok((count_prediction, Interval { lower, upper }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_survive_a_round_trip_and_stay_non_negative() {
        let transform = TargetTransform::from_family(Family::Poisson);
        for count in [0.0, 1.0, 17.0, 1e9] {
            assert_eq!(transform.invert_target(transform.transform_target(count)), count);
        }
        assert_eq!(transform.invert_target(-5.0), 0.0);
        assert_eq!(TargetTransform::from_family(Family::Binomial), TargetTransform::Identity);
    }

    #[test]
    fn sd_follows_the_delta_method_or_the_fallback() {
        let sds = [8.0, f64::INFINITY].map(|sd| {
            let prediction = Prediction::normal(3.0, sd).unwrap();
            TargetTransform::Log1p.transform_prediction(&prediction, 7.0).unwrap().sd()
        });
        assert_eq!(sds, [2.0, 7.0]);
    }

    #[test]
    fn count_interval_contains_the_log_interval_up_to_the_cap() {
        let prediction = Prediction::normal(20f64.ln_1p(), 1.0).unwrap();
        let (_, interval) = invert_count_prediction(&prediction, 0.95, None).unwrap();
        // 21·exp(±1.96) − 1 is 1.96 and 148.1.
        assert!(interval.lower <= 2.0 && interval.upper >= 148.0, "{interval}");
        let (_, capped) = invert_count_prediction(&prediction, 0.95, Some(30f64.ln_1p())).unwrap();
        assert_eq!(capped.upper, 100.0);
    }
}
