//! The configuration of a stream.

use std::path::PathBuf;

use uq_gp::{Profile, Pruning};
use uq_nn::Layer;
use uq_stream::{Calibration, StreamSettings};
use uq_table::{ColumnSelection, Error, ErrorKind, Result, ValueFormat, message};

use crate::family::TargetFamily;

/// What a stream reads, and what it starts from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamConfig {
    /// The columns. By default the inputs are the other numeric ones.
    pub columns: ColumnSelection,
    /// How values are written. A saved state or model supplies what this and a table's options leave unset.
    pub format: ValueFormat,
    /// The file that the state is saved to. If it exists, the stream resumes from it.
    pub state: Option<PathBuf>,
    /// A fitted model to start from, whose residuals a streaming GP learns.
    pub from: Option<PathBuf>,
    /// The classes that get an output column. By default, those that are known or in the first rows.
    pub classes: Vec<String>,
    /// The seed of a network's initial weights and batches.
    pub seed: u64,
    /// The model.
    pub model: StreamModelConfig,
}

/// The model of a stream. An unset field has the builder's default in a new stream, and the saved value
/// in a resumed one. A set field must equal the saved value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamModelConfig {
    /// The kind of model.
    pub model: Option<StreamModelKind>,
    /// The target's distribution: Gaussian, Poisson, negative binomial, binomial or multinomial.
    pub family: Option<TargetFamily>,
    /// The nominal coverage of the intervals.
    pub level: Option<f64>,
    /// The online calibration method.
    pub calibration: Option<Calibration>,
    /// The number of lagged targets that are inputs.
    pub lags: Option<usize>,
    /// The forgetting timescale, in rows.
    pub memory: Option<f64>,
    /// Whether outliers are rejected.
    pub guard: Option<bool>,
    /// Whether a seasonal period is detected.
    pub seasonal: Option<bool>,
    /// A network's hidden layers.
    pub layers: Option<Vec<Layer>>,
    /// The parameters of a GP, including the one that corrects a fitted model.
    pub gp: StreamGpConfig,
}

/// The parameters of a [`StreamingGp`](uq_gp::StreamingGp).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StreamGpConfig {
    /// The maximum number of inducing points.
    pub budget: Option<usize>,
    /// Which inducing point is removed when there are too many.
    pub pruning: Option<Pruning>,
    /// The stationary kernel.
    pub kernel: Option<Profile>,
    /// Fixed lengthscales, in each input's units.
    pub lengths: Option<Vec<f64>>,
    /// A fixed standard deviation of the kernel term.
    pub signal_sd: Option<f64>,
    /// A fixed noise standard deviation.
    pub noise_sd: Option<f64>,
    /// Whether hyperparameters are optimised.
    pub tuning: Option<bool>,
    /// Whether the columns are standardised.
    pub scaling: Option<bool>,
    /// Whether there is a linear term.
    pub linear: Option<bool>,
}

/// The kind of online model in a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamModelKind {
    /// A Gaussian process, which is the most accurate.
    #[default]
    Gp,
    /// A generalised linear model, which is the fastest.
    Glm,
    /// A neural network.
    Network,
}

impl StreamConfig {
    /// The default configuration for a `target`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { columns: ColumnSelection::new(target), ..Self::default() }
    }
}

/// A builder with parameters applied to it, and the names of those that changed it.
pub(super) struct Overrides<B> {
    pub(super) builder: B,
    pub(super) changed_parameters: Vec<&'static str>,
}

impl<B: Clone + PartialEq> Overrides<B> {
    pub(super) fn new(builder: B) -> Self {
        Self { builder, changed_parameters: Vec::new() }
    }

    pub(super) fn set_parameter<T>(
        mut self,
        name: &'static str,
        value: Option<T>,
        set: fn(B, T) -> B,
    ) -> Self {
        if let Some(builder) = value.map(|value| set(self.builder.clone(), value))
            && builder != self.builder
        {
            self.builder = builder;
            self.changed_parameters.push(name);
        }
        self
    }
}

impl StreamModelConfig {
    /// Refuses parameters that a model of this `kind` would ignore.
    pub(super) fn check_parameters(&self, kind: StreamModelKind) -> Result<()> {
        let message = if kind != StreamModelKind::Gp && self.gp != StreamGpConfig::default() {
            message!([budget], " and the other parameters of the GP need ", [model = "gp"])
        } else if kind != StreamModelKind::Network && self.layers.is_some() {
            message!([layers], " needs ", [model = "nn"], ", with no ", [from])
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Configuration, message))
    }

    /// Applies the parameters that every stream has.
    pub(super) fn override_settings(&self, settings: StreamSettings) -> Overrides<StreamSettings> {
        macro_rules! set_field {
            ($name:ident) => {
                |mut settings: StreamSettings, value| {
                    settings.$name = value;
                    settings
                }
            };
        }
        Overrides::new(settings)
            .set_parameter("family", self.family.map(TargetFamily::to_family), set_field!(family))
            .set_parameter("level", self.level, set_field!(level))
            .set_parameter("lags", self.lags, set_field!(lags))
            .set_parameter("calibration", self.calibration, set_field!(calibration))
            .set_parameter("guard", self.guard, set_field!(guard))
            .set_parameter("seasonal", self.seasonal, set_field!(seasonal))
    }
}
