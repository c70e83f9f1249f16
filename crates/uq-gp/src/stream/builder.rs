use serde::{Deserialize, Serialize};
use uq_core::{Family, Result, check};
use uq_stream::StreamSettings;

use super::Pruning;
use super::parameters::{CURVE_MEMORY, LENGTHS, LEVEL, NOISE, PLANE_MEMORY, SIGNAL};
use super::tuned::{Freedom, TunedGp};
use crate::Profile;

/// The most inputs that a streaming GP takes.
pub const MAX_INPUTS: usize = 1024;

/// The settings of a [`StreamingGp`](crate::StreamingGp). None needs changing. Values are in the data's own units, and
/// are checked by [`build`](Self::build).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct StreamingGpBuilder {
    budget: usize,
    pruning: Pruning,
    profile: Profile,
    scaling: bool,
    tuning: bool,
    linear: bool,
    lengths: Option<Vec<f64>>,
    signal_sd: Option<f64>,
    noise_sd: Option<f64>,
    memory: Option<f64>,
    pub(super) stream: StreamSettings,
}

impl Default for StreamingGpBuilder {
    fn default() -> Self {
        Self {
            budget: 128,
            pruning: Pruning::default(),
            profile: Profile::default(),
            scaling: true,
            tuning: true,
            linear: true,
            lengths: None,
            signal_sd: None,
            noise_sd: None,
            memory: None,
            stream: StreamSettings::default(),
        }
    }
}

impl StreamingGpBuilder {
    /// The most points to keep, from 1 to 4,096. Time per row and memory grow with its square.
    /// Default 128.
    pub fn budget(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    /// Which point goes when there are too many. Default information gain.
    pub fn pruning(self, pruning: Pruning) -> Self {
        Self { pruning, ..self }
    }

    /// The kernel's profile. Default Matérn 5/2.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Whether to learn each column's centre and spread. If not, they are taken to be 0 and 1.
    pub fn scaling(self, scaling: bool) -> Self {
        Self { scaling, ..self }
    }

    /// Whether to learn the hyperparameters that are not fixed. If not, they keep their starting
    /// values, relative to the columns' spreads.
    pub fn tuning(self, tuning: bool) -> Self {
        Self { tuning, ..self }
    }

    /// Whether the model has a term that is linear in the inputs. Default yes.
    pub fn linear(self, linear: bool) -> Self {
        Self { linear, ..self }
    }

    /// Fixes the kernel's length for each input.
    pub fn lengths(self, lengths: &[f64]) -> Self {
        Self { lengths: Some(lengths.to_vec()), ..self }
    }

    /// Fixes the kernel's sd.
    pub fn signal_sd(self, sd: f64) -> Self {
        Self { signal_sd: Some(sd), ..self }
    }

    /// Fixes the sd of the noise.
    pub fn noise_sd(self, sd: f64) -> Self {
        Self { noise_sd: Some(sd), ..self }
    }

    /// Fixes how many rows the curve and the plane take to forget, by a factor e. Infinity switches off all drift.
    pub fn memory(self, rows: f64) -> Self {
        Self { memory: Some(rows), ..self }
    }

    uq_stream::stream_setters!();

    /// Builds the GP for `all_inputs` features. The first `inputs` are the caller's, and the last
    /// `past_inputs` are in the target's units.
    pub(super) fn build_tuned_gp(
        &self,
        family: Family,
        inputs: usize,
        all_inputs: usize,
        past_inputs: usize,
    ) -> Result<TunedGp> {
        check::length("lengths", inputs, self.lengths.as_ref().map_or(inputs, Vec::len))?;
        let mut fixed = vec![None; LENGTHS + 2 * all_inputs];
        (fixed[SIGNAL], fixed[NOISE]) = (self.signal_sd, self.noise_sd);
        (fixed[CURVE_MEMORY], fixed[PLANE_MEMORY]) = (self.memory, self.memory);
        fixed[LEVEL] = (self.memory == Some(f64::INFINITY)).then_some(0.0);
        for (slot, &length) in fixed[LENGTHS..].iter_mut().zip(self.lengths.iter().flatten()) {
            *slot = Some(length);
        }
        fixed[LENGTHS + all_inputs..].fill((!self.linear).then_some(0.0));

        let freedom = Freedom {
            scales: self.scaling,
            hyperparameters: self.tuning,
            past_inputs: if family == Family::Binomial { 0 } else { past_inputs },
            fixed,
        };
        TunedGp::new(self.profile, all_inputs, self.budget, self.pruning, freedom)
    }
}
