//! The hyperparameters as the tuner sees them: one vector of logs, in standard units.

use serde::{Deserialize, Serialize};
use uq_core::Scale;

use super::prior::{LARGEST_SD, Prior};
use crate::{Profile, Stationary};

pub(super) const SIGNAL: usize = 0;
pub(super) const HEIGHT: usize = 1;
pub(super) const LEVEL: usize = 2;
pub(super) const NOISE: usize = 3;
pub(super) const CURVE_MEMORY: usize = 4;
pub(super) const PLANE_MEMORY: usize = 5;
pub(super) const LEVEL_MEMORY: usize = 6;
/// The lengths start here, and the slope sds follow them.
pub(super) const LENGTHS: usize = 7;

/// What is believed of a parameter before any data: a normal distribution of its log, cut off.
#[derive(Clone, Copy)]
pub(super) struct Belief {
    pub(super) centre: f64,
    pub(super) sd: f64,
    pub(super) lower: f64,
    pub(super) upper: f64,
}

impl Belief {
    pub(super) fn capped(self, most: f64) -> Self {
        let [centre, lower, upper] = [self.centre, self.lower, self.upper].map(|log| log.min(most));
        Self { centre, lower, upper, ..self }
    }
}

pub(super) fn beliefs(inputs: usize) -> Vec<Belief> {
    let belief = |median: f64, sd: f64, lower: f64, upper: f64| Belief {
        centre: median.ln(),
        sd,
        lower: lower.ln(),
        upper: upper.ln(),
    };
    // With more inputs, each should matter less.
    let root = (inputs.max(1) as f64).sqrt();
    let mut beliefs = vec![
        belief(0.7, 1.5, 1e-5, 30.0),
        belief(0.5, 1.0, 1e-3, 30.0),
        belief(0.05, 2.0, 1e-6, 10.0),
        belief(0.1, 2.0, 1e-4, 10.0),
        belief(3e3, 2.0, 2.0, 1e7),
        belief(1e4, 2.0, 2.0, 1e7),
        belief(20.0, 1.5, 1.0, 1e4),
    ];
    beliefs.extend([belief(1.5 * root, 1.2, 0.01, 1e3)].repeat(inputs));
    beliefs.extend([belief(0.2 / root, 1.5, 1e-6, 30.0)].repeat(inputs));
    beliefs
}

/// The origin and unit of each input and of the target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Units {
    pub(super) inputs: Vec<Scale>,
    pub(super) target: Scale,
}

impl Units {
    pub(super) fn uniform(inputs: usize, scale: Scale) -> Self {
        Self { inputs: vec![scale; inputs], target: scale }
    }

    /// The `recent` units, except that a column which is flat for now keeps the spread it had.
    pub(super) fn updated(&self, recent: &Self) -> Self {
        let update = |old: &Scale, new: &Scale| {
            if new.is_flat() { Scale { spread: old.spread, ..*new } } else { *new }
        };
        Self {
            inputs: self
                .inputs
                .iter()
                .zip(&recent.inputs)
                .map(|(old, new)| update(old, new))
                .collect(),
            target: update(&self.target, &recent.target),
        }
    }

    /// Whether some parameter's unit differs over twentyfold.
    pub(super) fn is_far_from(&self, other: &Self) -> bool {
        self.logs()
            .iter()
            .zip(other.logs())
            .any(|(a, b)| (3.0..f64::INFINITY).contains(&(a - b).abs()))
    }

    /// Whether a column that has never moved does in this row.
    pub(super) fn is_woken_by(&self, x: &[f64], target: f64) -> bool {
        let wakes =
            |scale: &Scale, value: f64| scale.is_flat() && (value - scale.centre).abs() > 1e-80;
        wakes(&self.target, target)
            || self.inputs.iter().zip(x).any(|(scale, &value)| wakes(scale, value))
    }

    /// A target that has never moved gets a unit near its rounding error.
    pub(super) fn target_spread(&self) -> f64 {
        if self.target.is_flat() {
            (1e-9 * self.target.centre.abs()).max(1e-80)
        } else {
            self.target.spread
        }
    }

    /// The log of each parameter's unit. An input that has never moved gets an infinite length and
    /// no slope.
    pub(super) fn logs(&self) -> Vec<f64> {
        let target = self.target_spread().ln();
        let spreads = || {
            self.inputs
                .iter()
                .map(|scale| if scale.is_flat() { f64::INFINITY } else { scale.spread.ln() })
        };
        let mut logs = vec![0.0; LENGTHS];
        logs[..CURVE_MEMORY].fill(target);
        logs.extend(spreads().chain(spreads().map(|spread| target - spread)));
        logs
    }

    /// The prior in these units. Parameters that are `fixed` take those values instead.
    pub(super) fn prior(&self, profile: Profile, logs: &[f64], fixed: &[Option<f64>]) -> Prior {
        let mut values: Vec<f64> =
            logs.iter().zip(self.logs()).map(|(log, unit)| (log + unit).exp()).collect();
        values[..CURVE_MEMORY].iter_mut().for_each(|sd| *sd = sd.clamp(1e-99, LARGEST_SD));
        values.iter_mut().zip(fixed).for_each(|(value, fixed)| *value = fixed.unwrap_or(*value));
        let (lengths, slope_sds) = values[LENGTHS..].split_at(self.inputs.len());
        let lengths =
            lengths.iter().map(|&length| if length > 1e100 { f64::INFINITY } else { length });
        Prior {
            mean: self.target.centre,
            kernel: Stationary { profile, sd: values[SIGNAL], lengths: lengths.collect() },
            curve_memory: values[CURVE_MEMORY],
            centre: self.inputs.iter().map(|scale| scale.centre).collect(),
            height_sd: values[HEIGHT],
            slope_sds: slope_sds.to_vec(),
            plane_memory: values[PLANE_MEMORY],
            level_sd: values[LEVEL],
            level_memory: values[LEVEL_MEMORY],
            noise_sd: values[NOISE],
        }
    }
}
