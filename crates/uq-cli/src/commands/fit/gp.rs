//! The flags of the Gaussian processes.

use std::path::PathBuf;

use clap::ValueEnum;
use uq_pipeline::TargetFamily;
use uq_pipeline::gp::{Approximation, MAX_INDUCING, Selection, Setting, Solver, Subspace};
use uq_pipeline::models::{ExactGpConfig, GpConfig, SparseGpConfig};

use crate::commands::flags::{
    parse_number, parse_positive, parse_positive_or_infinite, parse_probability,
};

const BYTES_PER_GIBIBYTE: f64 = (1u64 << 30) as f64;

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Gaussian processes")]
pub(super) struct GpArgs {
    /// Sums and products of rbf, matern12, matern32, matern52, rational_quadratic, periodic, linear
    /// and constant, each with any inputs and values: 'rbf(load, length=1..50) * periodic(hour,
    /// period=24) + linear'
    #[arg(long, value_name = "EXPRESSION")]
    pub(super) kernel: Option<String>,

    /// The value that the function returns to far from the data [default: the data's mean]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true, value_parser = parse_mean)]
    pub(super) mean: Option<f64>,

    /// Further starts for tuning to try [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1000))]
    pub(super) restarts: Option<u16>,

    /// The most evaluations in each stage of tuning; 0 keeps the starting values
    #[arg(long, value_name = "N")]
    pub(super) max_evaluations: Option<usize>,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Exact GP")]
pub(super) struct ExactArgs {
    /// A column with the sd of each row's own measurement error
    #[arg(long, value_name = "COL")]
    pub(super) known_noise: Option<String>,

    /// The most memory for the matrices [default: 4]
    #[arg(long, value_name = "GIB", value_parser = parse_positive_or_infinite)]
    pub(super) memory_limit: Option<f64>,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Sparse GP")]
pub(super) struct SparseArgs {
    /// The most inducing points [default: 512]
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u16).range(1..=MAX_INDUCING as i64))]
    pub(super) inducing: Option<u16>,

    /// How to choose them [default: mean-square]
    #[arg(long)]
    selection: Option<SelectionName>,

    /// Stop mean-square selection once its relative gap is below this, such as 0.025
    #[arg(long, value_parser = parse_positive)]
    gap: Option<f64>,

    /// A table of your own inducing points
    #[arg(long, value_name = "FILE", conflicts_with_all = ["inducing", "selection", "gap"])]
    pub(super) inducing_points: Option<PathBuf>,

    /// Whether to move them by gradient [default: true, but false for your own]
    #[arg(long, value_name = "BOOL")]
    pub(super) moving: Option<bool>,

    /// Replace the points by a random subspace of this rank
    #[arg(long, value_name = "M", value_parser = clap::value_parser!(u16).range(1..=MAX_INDUCING as i64))]
    pub(super) subspace_rank: Option<u16>,

    /// Replace the points by a subspace that leaves this share of the prior variance unexplained
    #[arg(long, value_name = "SHARE", value_parser = parse_probability, conflicts_with = "subspace_rank")]
    pub(super) subspace_error: Option<f64>,

    /// The approximation [default: vfe]
    #[arg(long)]
    approximation: Option<ApproximationName>,

    /// The final solve [default: v]
    #[arg(long)]
    solver: Option<SolverName>,

    /// The most rows that tuning looks at; the posterior uses them all [default: 65536]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub(super) tuning_rows: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum SelectionName {
    Uniform,
    InformationGain,
    MeanSquare,
    Pivoted,
    RandomlyPivoted,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum ApproximationName {
    Vfe,
    Dtc,
    Fitc,
    /// Subset of regressors
    Sor,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum SolverName {
    V,
    Qr,
}

impl GpArgs {
    pub(super) fn to_config(&self, noise_sd: Option<Setting>) -> GpConfig {
        GpConfig {
            kernel: self.kernel.clone(),
            noise_sd,
            mean: self.mean,
            restarts: self.restarts.map(usize::from),
            max_evaluations: self.max_evaluations,
        }
    }
}

impl ExactArgs {
    pub(super) fn to_config(&self, gp: GpConfig) -> ExactGpConfig {
        let memory_limit =
            self.memory_limit.map(|gibibytes| (gibibytes * BYTES_PER_GIBIBYTE) as u64);
        ExactGpConfig { gp, known_noise: self.known_noise.clone(), memory_limit }
    }
}

impl SparseArgs {
    /// Whether any flag but `--inducing` is set.
    pub(super) fn has_model_parameters(&self) -> bool {
        *self != Self { inducing: self.inducing, ..Self::default() }
    }

    /// Describes a flag that the selection method would ignore.
    pub(super) fn find_conflict(&self) -> Option<&'static str> {
        let is_other = self.selection.is_some_and(|name| name != SelectionName::MeanSquare);
        (is_other && self.gap.is_some()).then_some("--gap needs --selection mean-square")
    }

    pub(super) fn to_config(&self, family: TargetFamily, gp: GpConfig) -> SparseGpConfig {
        let selection = match self.selection.unwrap_or(SelectionName::MeanSquare) {
            SelectionName::Uniform => Selection::Uniform,
            SelectionName::InformationGain => Selection::InformationGain,
            SelectionName::MeanSquare => Selection::MeanSquare { gap: self.gap.unwrap_or(0.0) },
            SelectionName::Pivoted => Selection::Pivoted,
            SelectionName::RandomlyPivoted => Selection::RandomlyPivoted,
        };
        let approximation = self.approximation.map(|name| match name {
            ApproximationName::Vfe => Approximation::Vfe,
            ApproximationName::Dtc => Approximation::Dtc,
            ApproximationName::Fitc => Approximation::Fitc,
            ApproximationName::Sor => Approximation::Regressors,
        });
        let solver = self.solver.map(|name| match name {
            SolverName::V => Solver::V,
            SolverName::Qr => Solver::Qr,
        });
        let subspace_rank = self.subspace_rank.map(|rank| Subspace::Rank(rank.into()));
        SparseGpConfig {
            family,
            gp,
            inducing: self.inducing.map(usize::from),
            selection: Some(selection),
            inducing_points: self.inducing_points.clone(),
            moving: self.moving,
            subspace: subspace_rank.or(self.subspace_error.map(Subspace::Error)),
            approximation,
            solver,
            tuning_rows: self.tuning_rows.map(|row_count| row_count as usize),
        }
    }
}

fn parse_mean(text: &str) -> Result<f64, String> {
    parse_number(text, f64::is_finite, "a finite number")
}
