//! A hyperparameter: as it is asked for, and as it is fitted.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uq_core::{Error, Result, check};

/// What is known of a positive parameter. A plain number converts to a fixed one.
///
/// As text it is `2` (fixed), `~2` (learnt, from 2), `1..5` (learnt within bounds) or `auto`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Setting {
    start: Option<f64>,
    bounds: Option<(f64, f64)>,
}

impl Setting {
    /// Learnt, with a start and bounds from the data.
    pub const AUTO: Self = Self { start: None, bounds: None };

    /// Never changed.
    pub fn fixed(value: f64) -> Self {
        Self::between(value, value)
    }

    /// Learnt, starting from `value`.
    pub fn near(value: f64) -> Self {
        Self::AUTO.starting_at(value)
    }

    /// Learnt, within these bounds.
    pub fn between(lower: f64, upper: f64) -> Self {
        Self { start: None, bounds: Some((lower, upper)) }
    }

    /// The same, starting from `value`.
    pub fn starting_at(self, value: f64) -> Self {
        Self { start: Some(value), ..self }
    }

    /// Its value, if it is fixed.
    pub fn fixed_value(self) -> Option<f64> {
        self.bounds.filter(|_| self.is_fixed()).map(|bounds| bounds.0)
    }

    pub(super) fn bounds(self) -> Option<(f64, f64)> {
        self.bounds
    }

    /// Whether a start is still to be found.
    pub(super) fn is_open(self) -> bool {
        self.start.is_none() && !self.is_fixed()
    }

    pub(crate) fn is_fixed(self) -> bool {
        self.bounds.is_some_and(|(lower, upper)| lower == upper)
    }

    /// A value that the setting names, if it names any.
    pub(super) fn hint(self) -> Option<f64> {
        self.start.or(self.bounds.map(|(lower, upper)| lower.sqrt() * upper.sqrt()))
    }

    /// Fills in what is not set from a `usual` value, and the factors that bound it.
    pub(crate) fn resolve(self, name: &str, usual: f64, reach: [f64; 2]) -> Result<Parameter> {
        let usable = |value: f64| value.clamp(1.0 / check::LARGEST, check::LARGEST);
        let start = self.start.unwrap_or(usable(usual));
        let (lower, upper) = self
            .bounds
            .unwrap_or((usable(usual.min(start) * reach[0]), usable(usual.max(start) * reach[1])));
        let ignored = name == "length" && lower == f64::INFINITY;
        if let Some(value) = [start, lower, upper].into_iter().find(|&v| !ignored && v != usable(v))
        {
            return Err(to_setting_error(
                name,
                value.to_string(),
                "a positive value (1e-100 to 1e100)",
            ));
        }
        if !(lower..=upper).contains(&self.start.unwrap_or(lower)) {
            let start = self.start.map_or(String::new(), |start| format!(", starting at {start}"));
            let expected = "the lower bound first, and any start between the bounds";
            return Err(to_setting_error(name, format!("{lower}..{upper}{start}"), expected));
        }
        let value = if (lower..=upper).contains(&start) || lower == upper {
            start.clamp(lower, upper)
        } else {
            lower.sqrt() * upper.sqrt()
        };
        let guessed = self.start.is_none();
        Ok(Parameter {
            name: name.into(),
            term: None,
            input: None,
            value,
            lower,
            upper,
            guessed,
            stiffness: 1.0,
        })
    }
}

/// Every hyperparameter but `noise_sd` is a part of the `kernel` argument.
fn to_setting_error(hyperparameter_name: &str, value: String, expected: &str) -> Error {
    match hyperparameter_name {
        "noise_sd" => Error::from_argument("noise_sd", value, expected),
        name => Error::from_argument("kernel", format!("{name}={value}"), expected),
    }
}

impl From<f64> for Setting {
    fn from(value: f64) -> Self {
        Self::fixed(value)
    }
}

impl FromStr for Setting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |part: &str| {
            part.trim().parse().ok().filter(|&value: &f64| value > 0.0).ok_or_else(|| {
                let forms = "2 (fixed), ~2 (a start), 1..5 (bounds) or auto, with numbers above 0";
                Error::Settings(format!("`{text}` is not a value; write {forms}"))
            })
        };
        match (text.trim().strip_prefix('~'), text.split_once("..")) {
            _ if text.trim() == "auto" => Ok(Self::AUTO),
            (Some(start), _) => number(start).map(Self::near),
            (_, Some((lower, upper))) => Ok(Self::between(number(lower)?, number(upper)?)),
            _ => number(text).map(Self::fixed),
        }
    }
}

/// A fitted hyperparameter, in the data's units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// Such as `sd`, `length` or `noise_sd`.
    pub name: String,
    /// Which of the kernel's terms it belongs to, counting from the left.
    pub term: Option<usize>,
    /// The input that it belongs to, if it has one of its own.
    pub input: Option<usize>,
    /// Its value. The length of an input that never varied is infinite.
    pub value: f64,
    /// The least value that it was allowed.
    pub lower: f64,
    /// The greatest value that it was allowed.
    pub upper: f64,
    /// Whether the start came from the data, so that a restart may choose another.
    pub(crate) guessed: bool,
    /// How many times more sharply than usual the evidence bends with its log.
    pub(crate) stiffness: f64,
}

/// One end of a parameter's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// The least value allowed.
    Lower,
    /// The greatest value allowed.
    Upper,
}

impl Parameter {
    /// Whether it was fixed rather than learnt.
    pub fn is_fixed(&self) -> bool {
        self.lower == self.upper
    }

    /// The bound that tuning ended on, if it did.
    pub fn bound_hit(&self) -> Option<Bound> {
        match self.value {
            _ if self.is_fixed() => None,
            value if value <= self.lower * 1.001 => Some(Bound::Lower),
            value if value >= self.upper / 1.001 => Some(Bound::Upper),
            _ => None,
        }
    }

    pub(crate) fn set(&mut self, value: f64) {
        self.value = value.max(self.lower).min(self.upper);
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check::parameter("a hyperparameter", self.value, self.value > 0.0, "positive")
    }
}
