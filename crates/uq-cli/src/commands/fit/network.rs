//! The flags of `--model nn`.

use std::path::PathBuf;

use clap::ValueEnum;
use uq_pipeline::models::{NetworkConfig, OptimiserKind};
use uq_pipeline::nn::{Activation, Layer, Method, Shape};
use uq_pipeline::{Result, TargetFamily};

use crate::commands::flags::{parse_number, parse_positive};

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Network")]
pub(super) struct NetworkArgs {
    /// The hidden layers: widths such as 96,96, or 'conv(16, 5, stride=1, padding=0), relu,
    /// maxpool(2), avgpool(2), globalpool, dense(64), gelu, dropout(0.1)' [default: by the shape]
    #[arg(long)]
    layers: Option<String>,

    /// The activation after bare widths and in the default layers: relu, leaky-relu, sigmoid, tanh,
    /// softplus, silu or gelu [default: silu, or relu with --shape]
    #[arg(long, value_name = "NAME")]
    activation: Option<Activation>,

    /// How the inputs are arranged, one channel after another: CHANNELSxSTEPS, or
    /// CHANNELSxHEIGHTxWIDTH [default: flat]
    #[arg(long)]
    shape: Option<Shape>,

    /// How the network finds out how unsure it is [default: ensemble]
    #[arg(long)]
    method: Option<MethodName>,

    /// The networks in an ensemble [default: 6]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    members: Option<u16>,

    /// The draws of MC dropout [default: 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=4096))]
    draws: Option<u16>,

    /// The prior sd of Laplace's weights, in standard units [default: by the evidence]
    #[arg(long, value_name = "SD", value_parser = parse_positive)]
    prior_sd: Option<f64>,

    /// Give Laplace's intervals to a PyTorch nn.Sequential in this safetensors file, instead of
    /// training; --layers describes all but its last Linear
    #[arg(long, value_name = "FILE", requires = "layers")]
    pub(super) import: Option<PathBuf>,

    /// The most passes over the rows [default: by their number]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    epochs: Option<u32>,

    /// The rows in a batch [default: 32 to 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    batch: Option<u32>,

    /// The step size, or learning rate [default: 0.005 at its peak]
    #[arg(long, value_name = "SIZE", value_parser = parse_positive)]
    step: Option<f64>,

    /// The default optimiser's weight decay [default: 0.03]
    #[arg(long, value_name = "RATE", value_parser = parse_weight_decay)]
    weight_decay: Option<f64>,

    /// The share of the rows, up to 0.5, to stop early and calibrate on [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = parse_held_out)]
    held_out: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum MethodName {
    /// Several networks; the most accurate
    Ensemble,
    /// MC dropout
    Dropout,
    /// Last-layer Laplace; the quickest
    Laplace,
}

impl NetworkArgs {
    /// Describes a flag that the method would ignore.
    pub(super) fn find_conflict(&self) -> Option<&'static str> {
        if self.members.is_some() && self.method.is_some_and(|name| name != MethodName::Ensemble) {
            Some("--members needs --method ensemble")
        } else if self.draws.is_some() && self.method != Some(MethodName::Dropout) {
            Some("--draws needs --method dropout")
        } else {
            None
        }
    }

    fn get_method(&self) -> Option<Method> {
        let named = self.method.map(|name| match name {
            MethodName::Ensemble => Method::ENSEMBLE,
            MethodName::Dropout => Method::DROPOUT,
            MethodName::Laplace => Method::Laplace,
        });
        let members = self.members.map(|members| Method::Ensemble { members: members.into() });
        members.or(self.draws.map(|draws| Method::Dropout { draws: draws.into() })).or(named)
    }

    pub(super) fn to_config(
        &self,
        family: TargetFamily,
        noise_sd: Option<f64>,
        optimiser: Option<OptimiserKind>,
    ) -> Result<NetworkConfig> {
        // An imported network has its own activation, which no default may replace.
        let default_activation =
            self.import.is_none().then(|| Activation::usual(self.shape.unwrap_or(Shape::Flat(1))));
        let parse_layers = |text| Layer::parse_all(text, self.activation.or(default_activation));
        Ok(NetworkConfig {
            family,
            layers: self.layers.as_deref().map(parse_layers).transpose()?,
            activation: self.activation,
            shape: self.shape,
            method: self.get_method(),
            prior_sd: self.prior_sd,
            noise_sd,
            import: self.import.clone(),
            epochs: self.epochs.map(|epochs| epochs as usize),
            batch: self.batch.map(|batch_size| batch_size as usize),
            step: self.step,
            weight_decay: self.weight_decay,
            held_out: self.held_out,
            optimiser,
        })
    }
}

fn parse_weight_decay(text: &str) -> Result<f64, String> {
    parse_number(text, |rate| rate >= 0.0 && rate.is_finite(), "a finite number, 0 or more")
}

fn parse_held_out(text: &str) -> Result<f64, String> {
    parse_number(text, |fraction| (0.0..=0.5).contains(&fraction), "from 0 to 0.5")
}
