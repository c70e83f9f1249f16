use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

use crate::Kernel;
use crate::kernel::{Covariance, Parameter};

/// A log evidence, or what stands for it in a sparse model, with its gradient.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// The value.
    pub value: f64,
    /// Its derivative in the log of each of the kernel's
    /// [`parameters`](crate::kernel::Covariance::parameters), and last in the log of the noise sd.
    pub gradient: Vec<f64>,
    /// Its derivative in each input of each inducing point, point after point.
    pub inducing_gradient: Vec<f64>,
}

impl Evidence {
    /// Fails if the sums overflowed, as when the targets are vastly larger than the kernel's sd.
    pub(crate) fn checked(self) -> Result<Self> {
        check::value("evidence", self.value)?;
        self.gradient.iter().try_for_each(|&entry| check::value("gradient", entry)).map(|()| self)
    }
}

/// The prior: a kernel, noise and a constant mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Process {
    pub(crate) covariance: Covariance,
    pub(crate) noise: Parameter,
    pub(crate) mean: f64,
    /// The factor on predictive variances that allows for the hyperparameters being estimates.
    pub(crate) widening: f64,
}

impl Process {
    pub(crate) fn noise_variance(&self) -> f64 {
        self.noise.value.powi(2)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Parameter> {
        self.covariance.parameters.iter().chain([&self.noise])
    }

    /// The parameters that are learnt.
    pub(crate) fn free(&self) -> impl Iterator<Item = &Parameter> {
        self.all().filter(|parameter| !parameter.is_fixed())
    }

    pub(crate) fn free_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        let all = self.covariance.parameters.iter_mut().chain([&mut self.noise]);
        all.filter(|parameter| !parameter.is_fixed())
    }

    /// The search's coordinates: the log of `value` for each free parameter, times its stiffness.
    pub(crate) fn coordinates(&self, value: impl Fn(&Parameter) -> f64) -> Vec<f64> {
        self.free().map(|parameter| value(parameter).ln() * parameter.stiffness).collect()
    }

    /// The prior at these coordinates. Any further ones are ignored.
    pub(crate) fn at(&self, coordinates: &[f64]) -> Self {
        let mut moved = self.clone();
        moved.free_mut().zip(coordinates).for_each(|(p, at)| p.set((at / p.stiffness).exp()));
        moved
    }

    /// The gradient in the coordinates.
    pub(crate) fn slopes<'a>(&'a self, evidence: &'a Evidence) -> impl Iterator<Item = f64> + 'a {
        let free =
            self.all().zip(&evidence.gradient).filter(|(parameter, _)| !parameter.is_fixed());
        free.map(|(parameter, slope)| slope / parameter.stiffness)
    }

    /// The log prior at these coordinates, for hyperparameters that began here. Adds its gradient to
    /// `slopes`. Each guessed log has a Student-t about its guess, which steadies a fit to a few rows
    /// and gives way to many.
    pub(crate) fn log_prior(&self, at: &[f64], slopes: &mut [f64]) -> f64 {
        let (degrees, scale) = (4.0, 1.5);
        let term = |((parameter, at), slope): ((&Parameter, &f64), &mut f64)| {
            let (away, width) = (at - parameter.value.ln(), degrees * scale * scale);
            *slope -= (degrees + 1.0) * away / (width + away * away);
            -0.5 * (degrees + 1.0) * (away * away / width).ln_1p()
        };
        self.free()
            .zip(at)
            .zip(slopes)
            .filter(|((parameter, _), _)| parameter.guessed)
            .map(term)
            .sum()
    }

    /// Sets the widening to Akaike's (n + p)/(n − p), for p learnt values, of which at most n/2 count.
    pub(crate) fn tuned_on(self, rows: usize) -> Self {
        let share = (self.free().count() as f64 / rows as f64).min(0.5);
        Self { widening: (1.0 + share) / (1.0 - share), ..self }
    }

    /// The sd of an observation. Noise that the user fixed is not widened.
    pub(crate) fn predictive_sd(&self, latent_variance: f64, noise_sd: f64) -> f64 {
        let widening = if self.noise.is_fixed() { 1.0 } else { self.widening };
        (self.widening * latent_variance + widening * noise_sd * noise_sd).sqrt()
    }

    /// Another start: each term's guessed lengths are multiplied by its factor, and every guess by e^(`scatter`·z).
    pub(crate) fn shaken(&self, factors: &[f64], scatter: f64, rng: &mut impl RngExt) -> Self {
        let mut moved = self.clone();
        for parameter in moved.free_mut().filter(|parameter| parameter.guessed) {
            let factor = parameter
                .term
                .filter(|_| parameter.name == "length")
                .map_or(1.0, |term| factors[term]);
            let z: f64 = rng.sample(StandardNormal);
            parameter.set(parameter.value * factor * (scatter * z).exp());
        }
        moved
    }

    /// Checks a deserialised prior, and gives custom kernels their code.
    pub(crate) fn revive(&mut self, inputs: usize, source: Option<&Kernel>) -> Result<()> {
        check::value("mean", self.mean)?;
        check::positive("widening", self.widening)?;
        self.noise.validate()?;
        self.covariance.revive(inputs, source)
    }
}
