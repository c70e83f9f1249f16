//! The flags of `--model glm`.

use clap::ValueEnum;
use uq_pipeline::TargetFamily;
use uq_pipeline::glm::{Link, StandardErrors};
use uq_pipeline::models::{GlmConfig, OptimiserKind};

use crate::commands::flags::{parse_number, parse_positive};

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "GLM")]
pub(super) struct GlmArgs {
    /// How the mean follows from the inputs [default: identity if gaussian, logit if binomial, else
    /// log]
    #[arg(long)]
    link: Option<LinkName>,

    /// The power of the mean in the tweedie family's variance, from 1.01 to 1.99 [default: 1.5]
    #[arg(long, value_parser = parse_power)]
    pub(super) power: Option<f64>,

    /// A column of precision weights: a row's variance is divided by its weight
    #[arg(long, value_name = "COL")]
    pub(super) weights: Option<String>,

    /// A column that says how many equal observations each row stands for
    #[arg(long, value_name = "COL")]
    pub(super) frequencies: Option<String>,

    /// A column with the number of trials, of which a binomial target counts the successes
    #[arg(long, value_name = "COL")]
    pub(super) trials: Option<String>,

    /// A column to add to the linear predictor
    #[arg(long, value_name = "COL")]
    pub(super) offset: Option<String>,

    /// A column with the time or size at risk, whose logarithm is an offset
    #[arg(long, value_name = "COL")]
    pub(super) exposure: Option<String>,

    /// Leave the intercept out
    #[arg(long)]
    pub(super) no_intercept: bool,

    /// Fix the dispersion, or the negative binomial's alpha [default: estimated]
    #[arg(long, value_parser = parse_positive)]
    dispersion: Option<f64>,

    /// A ridge penalty on the standardised coefficients
    #[arg(long, value_name = "STRENGTH", value_parser = parse_positive)]
    ridge: Option<f64>,

    /// A lasso penalty; with --ridge, an elastic net
    #[arg(long, value_name = "STRENGTH", value_parser = parse_positive)]
    lasso: Option<f64>,

    /// Firth's correction, which keeps logistic and Poisson estimates finite under separation
    #[arg(long)]
    firth: bool,

    /// The kind of standard errors [default: classical]
    #[arg(long)]
    pub(super) errors: Option<ErrorsName>,

    /// How many rows apart newey-west errors allow for correlation [default: 4(n/100)^(2/9)]
    #[arg(long, value_name = "ROWS")]
    pub(super) lags: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum LinkName {
    Identity,
    Log,
    Logit,
    Probit,
    Cloglog,
    Inverse,
    Sqrt,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum ErrorsName {
    Classical,
    Hc0,
    Hc1,
    Hc2,
    Hc3,
    NeweyWest,
}

impl GlmArgs {
    pub(super) fn get_link(&self) -> Option<Link> {
        self.link.map(|name| match name {
            LinkName::Identity => Link::Identity,
            LinkName::Log => Link::Log,
            LinkName::Logit => Link::Logit,
            LinkName::Probit => Link::Probit,
            LinkName::Cloglog => Link::Cloglog,
            LinkName::Inverse => Link::Inverse,
            LinkName::Sqrt => Link::Sqrt,
        })
    }

    /// Whether any flag is set but the link, the power and the auxiliary columns.
    pub(super) fn has_model_parameters(&self) -> bool {
        let numbers = [self.dispersion, self.ridge, self.lasso];
        self.no_intercept
            || self.firth
            || self.errors.is_some()
            || self.lags.is_some()
            || numbers != [None; 3]
    }

    pub(super) fn to_config(
        &self,
        family: TargetFamily,
        optimiser: Option<OptimiserKind>,
    ) -> GlmConfig {
        let standard_errors = self.errors.map(|name| match name {
            ErrorsName::Classical => StandardErrors::Classical,
            ErrorsName::Hc0 => StandardErrors::Hc0,
            ErrorsName::Hc1 => StandardErrors::Hc1,
            ErrorsName::Hc2 => StandardErrors::Hc2,
            ErrorsName::Hc3 => StandardErrors::Hc3,
            ErrorsName::NeweyWest => StandardErrors::NeweyWest { lags: self.lags },
        });
        GlmConfig {
            family,
            link: self.get_link(),
            weights: self.weights.clone(),
            frequencies: self.frequencies.clone(),
            trials: self.trials.clone(),
            offset: self.offset.clone(),
            exposure: self.exposure.clone(),
            no_intercept: self.no_intercept,
            dispersion: self.dispersion,
            ridge: self.ridge,
            lasso: self.lasso,
            firth: self.firth,
            standard_errors,
            optimiser,
        }
    }
}

fn parse_power(text: &str) -> Result<f64, String> {
    parse_number(text, |power| (1.01..=1.99).contains(&power), "from 1.01 to 1.99")
}
