//! The flags of a stream's model.

use anyhow::Result;
use clap::ValueEnum;
use uq_pipeline::gp::{Calibration, MAX_BUDGET, Profile, Pruning};
use uq_pipeline::nn::{Activation, Layer};
use uq_pipeline::{Error, StreamGpConfig, StreamModelConfig, StreamModelKind};

use crate::commands::flags::{
    FamilyName, parse_number, parse_positive, parse_positive_or_infinite, parse_probability,
};
use crate::terminal::create_usage_error;

const DEFAULT_HELLINGER_TOLERANCE: f64 = 0.05;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub(super) struct ModelArgs {
    /// The kind of model [default: gp]
    #[arg(long)]
    model: Option<ModelName>,

    /// The distribution of the target; gamma, inverse-gaussian and tweedie are only for tables
    /// [default: gaussian]
    #[arg(long)]
    family: Option<FamilyName>,

    /// The share of targets that the intervals should hold [default: 0.95]
    #[arg(long, value_parser = parse_probability)]
    level: Option<f64>,

    /// How the intervals are fitted to recent errors [default: log-tracking]
    #[arg(long, value_name = "METHOD")]
    calibration: Option<CalibrationName>,

    /// Report the model's own intervals
    #[arg(long, conflicts_with = "calibration")]
    no_calibration: bool,

    /// Past targets to use as inputs [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=32))]
    lags: Option<u8>,

    /// Fix how many rows it takes to forget; `inf` never forgets
    #[arg(long, value_name = "ROWS", value_parser = parse_positive_or_infinite)]
    memory: Option<f64>,

    /// Learn every reading, however wild
    #[arg(long)]
    no_guard: bool,

    /// Do not look for a cycle in the target
    #[arg(long)]
    no_seasonal: bool,

    /// A network's hidden layers, as for `uq fit` [default: 48,48]
    #[arg(long)]
    layers: Option<String>,

    #[command(flatten)]
    gp: GpArgs,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "GP")]
struct GpArgs {
    /// The most points to keep [default: 128]
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u16).range(1..=MAX_BUDGET as i64))]
    budget: Option<u16>,

    /// Which point goes when there are too many [default: information-gain]
    #[arg(long, value_name = "RULE")]
    pruning: Option<PruningName>,

    /// Drop any point that moves the forecast by at most this Hellinger distance [default: 0.05]
    #[arg(long, value_name = "DISTANCE", value_parser = parse_tolerance)]
    tolerance: Option<f64>,

    /// The kernel [default: matern52]
    #[arg(long)]
    kernel: Option<KernelName>,

    /// Fix the kernel's length for each input, in that input's units
    #[arg(long, value_name = "L1,L2", value_delimiter = ',', value_parser = parse_positive_or_infinite)]
    lengths: Option<Vec<f64>>,

    /// Fix the kernel's sd, in the target's units
    #[arg(long, value_name = "SD", value_parser = parse_positive)]
    signal_sd: Option<f64>,

    /// Fix the sd of the noise, in the target's units
    #[arg(long, value_name = "SD", value_parser = parse_positive)]
    noise_sd: Option<f64>,

    /// Do not learn hyperparameters
    #[arg(long)]
    no_tuning: bool,

    /// Do not centre and scale the columns
    #[arg(long)]
    no_scaling: bool,

    /// Leave out the term that is linear in the inputs
    #[arg(long)]
    no_linear: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum ModelName {
    /// A Gaussian process; the most accurate
    Gp,
    /// A generalised linear model; the quickest
    Glm,
    /// A neural network
    Nn,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum CalibrationName {
    LogTracking,
    Tracking,
    Aci,
    Dtaci,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum PruningName {
    InformationGain,
    MeanSquare,
    WeightedKl,
    Hellinger,
    Oldest,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum KernelName {
    Rbf,
    Matern12,
    Matern32,
    Matern52,
}

impl ModelArgs {
    pub(super) fn to_config(&self) -> Result<StreamModelConfig> {
        let model = self.model.map(|name| match name {
            ModelName::Gp => StreamModelKind::Gp,
            ModelName::Glm => StreamModelKind::Glm,
            ModelName::Nn => StreamModelKind::Network,
        });
        let calibration = self.calibration.map(|name| match name {
            CalibrationName::LogTracking => Calibration::LogTracking,
            CalibrationName::Tracking => Calibration::Tracking,
            CalibrationName::Aci => Calibration::Aci,
            CalibrationName::Dtaci => Calibration::DtAci,
        });
        let layers =
            self.layers.as_ref().map(|text| Layer::parse_all(text, Some(Activation::Silu)));
        Ok(StreamModelConfig {
            model,
            family: self.family.map(|name| name.to_target_family(None)),
            level: self.level,
            calibration: calibration.or(self.no_calibration.then_some(Calibration::None)),
            lags: self.lags.map(usize::from),
            memory: self.memory,
            guard: self.no_guard.then_some(false),
            seasonal: self.no_seasonal.then_some(false),
            layers: layers.transpose().map_err(Error::from)?,
            gp: self.gp.to_config()?,
        })
    }
}

impl GpArgs {
    fn to_config(&self) -> Result<StreamGpConfig> {
        let pruning = match (self.pruning, self.tolerance) {
            (None, None) => None,
            (None | Some(PruningName::Hellinger), tolerance) => Some(Pruning::Hellinger {
                tolerance: tolerance.unwrap_or(DEFAULT_HELLINGER_TOLERANCE),
            }),
            (_, Some(_)) => {
                return Err(create_usage_error("--tolerance needs --pruning hellinger"));
            }
            (Some(PruningName::InformationGain), _) => Some(Pruning::InformationGain),
            (Some(PruningName::MeanSquare), _) => Some(Pruning::MeanSquare),
            (Some(PruningName::WeightedKl), _) => Some(Pruning::WeightedKl),
            (Some(PruningName::Oldest), _) => Some(Pruning::Oldest),
        };
        let kernel = self.kernel.map(|name| match name {
            KernelName::Rbf => Profile::Rbf,
            KernelName::Matern12 => Profile::Matern12,
            KernelName::Matern32 => Profile::Matern32,
            KernelName::Matern52 => Profile::Matern52,
        });
        Ok(StreamGpConfig {
            budget: self.budget.map(usize::from),
            pruning,
            kernel,
            lengths: self.lengths.clone(),
            signal_sd: self.signal_sd,
            noise_sd: self.noise_sd,
            tuning: self.no_tuning.then_some(false),
            scaling: self.no_scaling.then_some(false),
            linear: self.no_linear.then_some(false),
        })
    }
}

fn parse_tolerance(text: &str) -> Result<f64, String> {
    parse_number(text, |distance| (0.0..1.0).contains(&distance), "from 0 to below 1")
}
