//! The value types and parsers that several commands share.

use clap::ValueEnum;
use uq_pipeline::{Family, TargetFamily};

const DEFAULT_TWEEDIE_POWER: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(super) enum FamilyName {
    #[default]
    Gaussian,
    Binomial,
    Multinomial,
    Poisson,
    NegativeBinomial,
    Gamma,
    InverseGaussian,
    Tweedie,
}

impl FamilyName {
    pub(super) fn to_target_family(self, power: Option<f64>) -> TargetFamily {
        TargetFamily::Scalar(match self {
            Self::Multinomial => return TargetFamily::Multinomial,
            Self::Gaussian => Family::Gaussian,
            Self::Binomial => Family::Binomial,
            Self::Poisson => Family::Poisson,
            Self::NegativeBinomial => Family::NegativeBinomial,
            Self::Gamma => Family::Gamma,
            Self::InverseGaussian => Family::InverseGaussian,
            Self::Tweedie => Family::Tweedie { power: power.unwrap_or(DEFAULT_TWEEDIE_POWER) },
        })
    }
}

/// Parses a flag's number. If it is not valid, the error states the `requirement`.
pub(super) fn parse_number(
    text: &str,
    is_valid: impl Fn(f64) -> bool,
    requirement: &str,
) -> Result<f64, String> {
    text.parse().ok().filter(|&value| is_valid(value)).ok_or(format!("it must be {requirement}"))
}

pub(super) fn parse_positive(text: &str) -> Result<f64, String> {
    parse_number(text, |value| value > 0.0 && value.is_finite(), "a finite number above 0")
}

pub(super) fn parse_positive_or_infinite(text: &str) -> Result<f64, String> {
    parse_number(text, |value| value > 0.0, "a number above 0, or inf")
}

pub(super) fn parse_probability(text: &str) -> Result<f64, String> {
    parse_number(text, |value| value > 0.0 && value < 1.0, "between 0 and 1, such as 0.95")
}
