//! What a model's fit asks for, receives and reports.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use uq_core::{ColumnNames, Progress};
use uq_table::{AuxiliaryRole, CategoryEncoding, Message, ReadOptions, format_list, message};

use super::data::TrainingData;
use crate::family::TargetFamily;
use crate::warning::Warning;

/// How a table must be read for a model.
#[derive(Clone, Debug, PartialEq)]
pub struct TableRequirements {
    /// The target's distribution. A binomial target has two classes, unless there is a column of trials.
    pub family: TargetFamily,
    /// The name of each auxiliary column.
    pub auxiliary: BTreeMap<AuxiliaryRole, String>,
    /// The encoding of categorical inputs.
    pub encoding: CategoryEncoding,
    /// Whether the model accepts over 1,024 features, and checks its own limit.
    pub supports_wide_rows: bool,
    /// Whether the model accepts a column of trials, so that an error can suggest one.
    pub supports_trials: bool,
}

impl Default for TableRequirements {
    /// A Gaussian target, one-hot encoding, and up to 1,024 features.
    fn default() -> Self {
        Self {
            family: TargetFamily::default(),
            auxiliary: BTreeMap::new(),
            encoding: CategoryEncoding::OneHot,
            supports_wide_rows: false,
            supports_trials: false,
        }
    }
}

/// What a model's fit receives.
#[non_exhaustive]
pub struct FitTask<'a> {
    /// The training rows.
    pub data: &'a TrainingData,
    /// The names to give the model. They contain the schema.
    pub names: ColumnNames,
    /// The seed of every random choice.
    pub seed: u64,
    /// How the table was read, for any further table that the model reads.
    pub read_options: &'a ReadOptions,
    /// The receiver of progress and events.
    pub observer: &'a dyn FitObserver,
}

/// Receives a fit's events when they occur. `()` ignores them.
pub trait FitObserver {
    /// Called for each warning, and at the end of each stage.
    fn handle_event(&self, _event: FitEvent) {}

    /// Called during optimisation. After a `Break`, the fit returns the best model so far.
    fn handle_progress(&self, _progress: &Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

impl FitObserver for () {}

/// An event during a fit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FitEvent {
    /// The table has been read. Each categorical column's name is followed by its number of levels.
    ColumnsSelected {
        /// The target.
        target: String,
        /// The inputs.
        inputs: Vec<String>,
        /// The timestamps and identifiers, which are not inputs.
        copied: Vec<String>,
    },
    /// A variational GP has been conditioned on the rows.
    VariationalUpdate {
        /// The lower bound on the rows' log marginal likelihood.
        elbo: f64,
    },
    /// The conformal scores have been computed.
    Calibrated {
        /// The number of held-out rows.
        row_count: usize,
    },
    /// A condition that does not stop the fit.
    Warning(Warning),
}

impl From<Warning> for FitEvent {
    fn from(warning: Warning) -> Self {
        Self::Warning(warning)
    }
}

impl From<uq_table::Warning> for FitEvent {
    fn from(warning: uq_table::Warning) -> Self {
        Self::Warning(warning.into())
    }
}

impl FitEvent {
    /// The text.
    pub fn to_message(&self) -> Message {
        match self {
            Self::ColumnsSelected { target, inputs, copied } => {
                let target = format_list([target]);
                let [inputs, copied] = [inputs, copied].map(format_list);
                message!("target: {target}; inputs: {inputs}; copied: {copied}")
            }
            Self::VariationalUpdate { elbo } => {
                message!("the bound on these rows' log probability is {elbo:.1}")
            }
            Self::Calibrated { row_count } => message!("calibrated on {row_count} held-out rows"),
            Self::Warning(warning) => warning.to_message(),
        }
    }
}
