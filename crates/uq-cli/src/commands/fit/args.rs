//! The flags of `uq fit` that are not one model's own.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use uq_pipeline::calibrate::Score;
use uq_pipeline::gp::Setting;
use uq_pipeline::models::{OptimiserKind, VariationalGpConfig};
use uq_pipeline::{ColumnSelection, ConformalConfig, FitConfig, ModelConfig, TargetFamily};

use super::glm::GlmArgs;
use super::gp::{ExactArgs, GpArgs, SparseArgs};
use super::network::NetworkArgs;
use crate::commands::flags::{FamilyName, parse_probability};
use crate::commands::table::TableArgs;

#[derive(Debug, clap::Args)]
pub(in crate::commands) struct Args {
    /// The table to read [default: standard input]
    pub(super) file: Option<PathBuf>,

    /// The column to predict
    #[arg(long, value_name = "COL", required_unless_present_any = ["like", "from"])]
    pub(super) target: Option<String>,

    /// The kind of model
    #[arg(long, required_unless_present_any = ["like", "from"])]
    pub(super) model: Option<ModelName>,

    /// Take the columns, settings and inducing points of this GLM or sparse GP, so that `uq merge` can
    /// join the two
    #[arg(long, value_name = "MODEL")]
    pub(super) like: Option<PathBuf>,

    /// Update this variational GP with the rows; the file is left alone
    #[arg(long, value_name = "MODEL", conflicts_with = "like")]
    pub(super) from: Option<PathBuf>,

    /// Where to save the model
    #[arg(long, value_name = "MODEL")]
    pub(super) out: PathBuf,

    /// The columns to predict from; a date listed here counts in days [default: every other number
    /// or category]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) inputs: Option<Vec<String>>,

    /// Columns to leave out
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) ignore: Vec<String>,

    /// A time stamp, which is copied to predictions and is not an input
    #[arg(long, value_name = "COL")]
    pub(super) time: Option<String>,

    /// The level of the intervals that `predict` and `score` give by default [default: 0.95]
    #[arg(long, value_parser = parse_probability)]
    pub(super) level: Option<f64>,

    /// The distribution of the target [default: gaussian]
    #[arg(long)]
    pub(super) family: Option<FamilyName>,

    /// Hold this share of the rows out, such as 0.2, and give conformal intervals or sets of classes
    /// from their errors
    #[arg(long, value_name = "SHARE", value_parser = parse_probability, conflicts_with = "frequencies")]
    pub(super) calibrate: Option<f64>,

    /// What --calibrate measures a number's error by [default: scaled]
    #[arg(long, value_name = "SCORE", requires = "calibrate")]
    pub(super) conformal: Option<ScoreName>,

    /// For a GP or a network with --method laplace, the sd of the noise. 2 fixes it; for a GP, ~2
    /// starts from it and 1..5 bounds it [default: auto]
    #[arg(long, value_name = "SD")]
    pub(super) noise_sd: Option<Setting>,

    /// A stochastic optimiser: for a network, in place of AdamW on one cycle; for a GLM, before
    /// Newton's closing passes
    #[arg(long)]
    pub(super) optimiser: Option<OptimiserName>,

    #[command(flatten)]
    pub(super) table: TableArgs,

    #[command(flatten)]
    pub(super) glm: GlmArgs,

    #[command(flatten)]
    pub(super) network: NetworkArgs,

    #[command(flatten)]
    pub(super) gp: GpArgs,

    #[command(flatten)]
    pub(super) exact: ExactArgs,

    #[command(flatten)]
    pub(super) sparse: SparseArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum ModelName {
    /// An exact Gaussian process, for up to some thousands of rows
    Gp,
    /// A sparse Gaussian process, for any number of rows, and for counts and classes
    SparseGp,
    /// A sparse Gaussian process that --from updates with each new batch of rows
    VariationalGp,
    /// A generalised linear model, with coefficients and their standard errors
    Glm,
    /// Neural networks, for tables, windows of sensor channels and images
    Nn,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum OptimiserName {
    Nagd,
    Sgd,
    Adam,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum ScoreName {
    /// Errors in units of the model's sd
    Scaled,
    /// Plain errors, which give every interval the same width
    Absolute,
}

impl Args {
    pub(super) fn get_family(&self) -> TargetFamily {
        self.family.unwrap_or_default().to_target_family(self.glm.power)
    }

    pub(super) fn to_column_selection(&self, target: &str) -> ColumnSelection {
        ColumnSelection {
            target: target.into(),
            inputs: self.inputs.clone(),
            ignore: self.ignore.clone(),
            time: self.time.clone(),
        }
    }

    pub(super) fn to_fit_config(&self, seed: u64) -> Result<FitConfig> {
        let score = match self.conformal {
            None | Some(ScoreName::Scaled) => Score::Scaled,
            Some(ScoreName::Absolute) => Score::Absolute,
        };
        Ok(FitConfig {
            level: self.level,
            calibrate: self.calibrate.map(|fraction| ConformalConfig { fraction, score }),
            seed,
            // The system's temporary directory may be in memory.
            spool_directory: Some(std::path::absolute(&self.out)?.with_file_name("")),
        })
    }

    pub(super) fn to_model_config(&self, model: ModelName) -> Result<Box<dyn ModelConfig>> {
        let family = self.get_family();
        let optimiser = self.optimiser.map(|name| match name {
            OptimiserName::Nagd => OptimiserKind::Nagd,
            OptimiserName::Sgd => OptimiserKind::Sgd,
            OptimiserName::Adam => OptimiserKind::Adam,
        });
        Ok(match model {
            ModelName::Gp => Box::new(self.exact.to_config(self.gp.to_config(self.noise_sd))),
            ModelName::SparseGp => {
                Box::new(self.sparse.to_config(family, self.gp.to_config(self.noise_sd)))
            }
            ModelName::VariationalGp => {
                Box::new(VariationalGpConfig { inducing: self.sparse.inducing.map(usize::from) })
            }
            ModelName::Glm => Box::new(self.glm.to_config(family, optimiser)),
            ModelName::Nn => {
                let noise_sd = self.noise_sd.and_then(Setting::fixed_value);
                Box::new(self.network.to_config(family, noise_sd, optimiser)?)
            }
        })
    }
}
