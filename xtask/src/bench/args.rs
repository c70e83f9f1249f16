//! The arguments and the seed that all suites share.

use std::path::PathBuf;

/// The seed of all generated data.
pub(super) const SEED: u64 = 2027;

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// The suites to run [default: all]
    #[arg(value_parser = ["stream", "gp", "opt", "glm", "nn", "calibrate", "features"])]
    pub(super) suites: Vec<String>,
    /// Add the reference data sets in this folder (see docs/performance.md)
    #[arg(long, value_name = "DIR")]
    pub(super) data: Option<PathBuf>,
    /// Install the pinned peers under target/ and time them in the same run; needs Python
    #[arg(long)]
    pub(super) peers: bool,
    /// Fewer repeats and rows
    #[arg(long, conflicts_with = "long")]
    pub(super) quick: bool,
    /// Add the runs that take over a few minutes
    #[arg(long)]
    pub(super) long: bool,
    /// Only the times, without the accuracy on whole data sets or the long tables
    #[arg(long)]
    pub(super) speed: bool,
    /// Of the features and the GP and GLM races, only those whose names have this text; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub(super) only: Vec<String>,
    /// Fail if a target is missed
    #[arg(long)]
    pub(super) check: bool,
}

impl Args {
    pub(super) fn skips(&self, name: &str) -> bool {
        !self.only.is_empty() && !self.only.iter().any(|part| name.contains(part))
    }
}
