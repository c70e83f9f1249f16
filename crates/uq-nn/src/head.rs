//! What a network's outputs mean, and the loss that trains them.

use serde::{Deserialize, Serialize};
use uq_core::special::log_softmax;
use uq_core::{Family, Likelihood, Scale, check};

/// The least sd of the noise, as a share of the target's.
pub(crate) const LEAST_SD: f64 = 1e-4;

/// Beyond so many sds, an error's loss grows only as its log. One wild target then cannot undo a fit.
const WILD: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Head {
    /// A Gaussian's mean and, through softplus, its sd.
    MeanAndSd,
    /// A family's latent value.
    Latent(Family),
    /// The log odds of each of so many classes.
    Classes(usize),
}

impl Head {
    pub(crate) fn outputs(self) -> usize {
        match self {
            Self::MeanAndSd => 2,
            Self::Latent(_) => 1,
            Self::Classes(classes) => classes,
        }
    }

    pub(crate) fn family(self) -> Option<Family> {
        match self {
            Self::MeanAndSd => Some(Family::Gaussian),
            Self::Latent(family) => Some(family),
            Self::Classes(_) => None,
        }
    }

    /// The number of classes, if the target is one.
    pub(crate) fn classes(self) -> Option<usize> {
        match self {
            Self::Latent(Family::Binomial) => Some(2),
            Self::Classes(classes) => Some(classes),
            _ => None,
        }
    }

    /// The noise's sd that an output stands for, and its slope in that output.
    pub(crate) fn sd(output: f64) -> (f64, f64) {
        let odds = (-output.abs()).exp();
        let slope = if output < 0.0 { odds } else { 1.0 } / (1.0 + odds);
        (LEAST_SD + output.max(0.0) + odds.ln_1p(), slope)
    }

    /// A target as the outputs should meet it, and the level that is added to them first.
    pub(crate) fn target(self, scale: Scale, y: f64) -> [f64; 2] {
        match self.family() {
            Some(Family::Gaussian) => [check::nearest_usable(scale.standardise(y)), 0.0],
            _ => [y, scale.centre],
        }
    }

    /// The loss of a row with such a [`target`](Self::target). Its `slopes` in the outputs are
    /// written, and `spare` has room for as many.
    pub(crate) fn loss(
        self,
        outputs: &[f32],
        [y, level]: [f64; 2],
        slopes: &mut [f32],
        spare: &mut [f64],
    ) -> f64 {
        let first = f64::from(outputs[0]);
        match self {
            Self::MeanAndSd => {
                let (sd, sd_slope) = Self::sd(outputs[1].into());
                let z = (first - y) / sd;
                let (loss, pull) = tamed_square(z);
                // Both slopes are multiplied by the sd (Seitzer et al.'s β = ½). Otherwise rows that
                // are fitted badly at first would be written off as noise.
                (slopes[0], slopes[1]) = (pull as f32, ((1.0 - z * pull) * sd_slope) as f32);
                loss + sd.ln()
            }
            Self::Latent(Family::Gaussian) => {
                let (loss, pull) = tamed_square(first - y);
                slopes[0] = pull as f32;
                loss
            }
            Self::Latent(family) => {
                let term = Likelihood::of(family).term(y, (first + level).clamp(-100.0, 100.0));
                // Large counts would otherwise need a step size of their own.
                let unit = if family == Family::Poisson { (-level.max(0.0)).exp() } else { 1.0 };
                slopes[0] = (-unit * term.slope) as f32;
                0.5 * unit * term.deviance
            }
            Self::Classes(_) => {
                spare.iter_mut().zip(outputs).for_each(|(log, &output)| *log = output.into());
                log_softmax(spare);
                for (class, (slope, log)) in slopes.iter_mut().zip(&*spare).enumerate() {
                    // The floor keeps subnormal numbers, which are slow, out of the backward pass.
                    *slope = (log.max(-40.0).exp() - f64::from(class == y as usize)) as f32;
                }
                -spare[y as usize]
            }
        }
    }
}

/// z²/2 up to [`WILD`], and its slope.
fn tamed_square(z: f64) -> (f64, f64) {
    if z.abs() <= WILD {
        (0.5 * z * z, z)
    } else {
        (WILD * WILD * (0.5 + (z.abs() / WILD).ln()), WILD * WILD / z)
    }
}
