use serde::{Deserialize, Serialize};

use super::custom::Custom;
use super::{Profile, Setting};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Form {
    Stationary(Profile),
    RationalQuadratic,
    Periodic,
    Linear,
    Constant,
    Custom(Custom),
}

impl Form {
    pub(super) const BUILT_IN: [Self; 8] = [
        Self::Stationary(Profile::Rbf),
        Self::Stationary(Profile::Matern12),
        Self::Stationary(Profile::Matern32),
        Self::Stationary(Profile::Matern52),
        Self::RationalQuadratic,
        Self::Periodic,
        Self::Linear,
        Self::Constant,
    ];

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Stationary(profile) => profile.get_name(),
            Self::RationalQuadratic => "rational_quadratic",
            Self::Periodic => "periodic",
            Self::Linear => "linear",
            Self::Constant => "constant",
            Self::Custom(custom) => &custom.name,
        }
    }

    /// Its parameters in order, each with whether every input has its own. A custom kernel has more.
    pub(super) fn parameters(&self) -> &'static [(&'static str, bool)] {
        match self {
            Self::Stationary(_) => &[("sd", false), ("length", true)],
            Self::RationalQuadratic => &[("sd", false), ("length", true), ("alpha", false)],
            Self::Periodic => &[("sd", false), ("length", true), ("period", true)],
            Self::Linear => &[("slope", true)],
            Self::Constant | Self::Custom(_) => &[("sd", false)],
        }
    }
}

/// One kernel, with what is known of its parameters. Mistakes, such as a parameter that it does not
/// have, are reported when a model is fitted.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub(super) form: Form,
    pub(super) inputs: Option<Vec<usize>>,
    pub(super) settings: Vec<(String, Vec<Setting>)>,
    pub(super) shared_length: bool,
    pub(super) origin: Option<Vec<f64>>,
}

impl Term {
    pub(super) fn new(form: Form) -> Self {
        Self { form, inputs: None, settings: Vec::new(), shared_length: false, origin: None }
    }

    /// Looks only at these inputs, counting from zero.
    pub fn on(self, inputs: &[usize]) -> Self {
        Self { inputs: Some(inputs.to_vec()), ..self }
    }

    /// How far the function varies, in the target's units.
    pub fn sd(self, sd: impl Into<Setting>) -> Self {
        self.set("sd", sd)
    }

    /// The same setting for each input's length. They are still learnt separately.
    pub fn length(self, length: impl Into<Setting>) -> Self {
        self.set("length", length)
    }

    /// A setting for each input's length.
    pub fn lengths(self, lengths: &[impl Copy + Into<Setting>]) -> Self {
        self.set_each("length", lengths)
    }

    /// One length for all the inputs, which should then have the same unit.
    pub fn shared_length(self, length: impl Into<Setting>) -> Self {
        Self { shared_length: true, ..self.length(length) }
    }

    /// The period of a periodic kernel.
    pub fn period(self, period: impl Into<Setting>) -> Self {
        self.set("period", period)
    }

    /// Where a linear kernel's plane is zero: one value for all the inputs, or one for each.
    pub fn origin(self, origin: &[f64]) -> Self {
        Self { origin: Some(origin.to_vec()), ..self }
    }

    /// Any parameter by name, such as `alpha` or `slope`. A custom kernel gets its parameters in the
    /// order in which they are first set.
    pub fn set(self, name: &str, setting: impl Into<Setting>) -> Self {
        self.set_each(name, &[setting.into()])
    }

    /// Like [`set`](Self::set), with a setting for each input.
    pub fn set_each(mut self, name: &str, settings: &[impl Copy + Into<Setting>]) -> Self {
        let settings = settings.iter().map(|&setting| setting.into()).collect();
        match self.settings.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = settings,
            None => self.settings.push((name.into(), settings)),
        }
        self
    }
}
