use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The format version of the model files that this release writes.
pub const FORMAT_VERSION: u32 = 2;

/// The result of any fallible uq call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that fails has changed nothing. Positions count from zero.
///
/// Wherever data must be "finite", it must also be within ±1e100.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A slice or matrix has the wrong size.
    #[error("{what}: expected {expected}, found {found}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// The size that was needed.
        expected: usize,
        /// The size that was given.
        found: usize,
    },

    /// A number is NaN, infinite or beyond ±1e100.
    #[error("{what}{} is {value:e}; it must be a finite number within ±1e100", place(*.row, *.column))]
    Value {
        /// What the number stands for.
        what: &'static str,
        /// Its row, if several were given.
        row: Option<usize>,
        /// Its position in the row or vector.
        column: Option<usize>,
        /// The number.
        value: f64,
    },

    /// A setting or an argument is outside its range.
    #[error("{name} is {value}; it must be {requirement}")]
    Parameter {
        /// The setting.
        name: &'static str,
        /// What it was set to.
        value: f64,
        /// What is allowed.
        requirement: &'static str,
    },

    /// A target is not one that the model's family can give.
    #[error("the target of row {row} is {value}; it must be {requirement}")]
    Target {
        /// Its row.
        row: usize,
        /// The target.
        value: f64,
        /// What is allowed.
        requirement: &'static str,
    },

    /// Something else that a row comes with, such as its weight, is out of range.
    #[error("the {what} of row {row} is {value}; it must be {requirement}")]
    Row {
        /// What the number stands for.
        what: &'static str,
        /// Its row.
        row: usize,
        /// The number.
        value: f64,
        /// What is allowed.
        requirement: &'static str,
    },

    /// An argument has a value or a count that is not accepted. A number outside its range is an
    /// [`Error::Parameter`] instead.
    #[error("`{name}` is {found}; expected {expected}")]
    Argument {
        /// The parameter's name in snake case, as in the builder or the function.
        name: &'static str,
        /// The value that was given.
        found: String,
        /// The values that are accepted, and any advice.
        expected: String,
    },

    /// Two settings exclude each other.
    #[error("`{name}` conflicts with `{conflicts_with}`; {advice}")]
    Conflict {
        /// One parameter's name in snake case, as in the builder or the function.
        name: &'static str,
        /// The other parameter's name.
        conflicts_with: &'static str,
        /// Which values conflict, and what to change.
        advice: &'static str,
    },

    /// A model or an optimiser cannot perform an operation, as it was configured.
    #[error("cannot {operation}: {reason}")]
    Unsupported {
        /// The operation, as a verb phrase such as "compute intervals".
        operation: &'static str,
        /// Why not, and what to change.
        reason: String,
    },

    /// A kernel expression has a syntax error, or a list of layers is invalid.
    #[error("{0}")]
    Settings(String),

    /// A model cannot be merged with the first of those given.
    #[error("model {model} differs from the first in its {what}; fit both like the same model")]
    Mismatch {
        /// Its position.
        model: usize,
        /// The first thing that differs.
        what: &'static str,
    },

    /// The job would take more memory than its limit.
    #[error("this needs {} of memory and the limit is {}; {advice}", size(*.needed), size(*.limit))]
    Memory {
        /// The bytes that it would take.
        needed: u64,
        /// The bytes allowed.
        limit: u64,
        /// What to do instead.
        advice: &'static str,
    },

    /// A position is past the end.
    #[error("there is no position {index} among {len}")]
    Index {
        /// The position asked for.
        index: usize,
        /// How many there are.
        len: usize,
    },

    /// A matrix is not positive definite, or would not be after the change.
    #[error("the matrix is not positive definite at row {row}; remove repeats or add noise")]
    NotPositiveDefinite {
        /// The row at which it showed.
        row: usize,
    },

    /// A matrix would have no inverse after the change.
    #[error("the change would make the matrix singular")]
    Singular,

    /// A coefficient would have to be infinite, as when an input separates the classes.
    #[error(
        "there is no finite estimate: {name} predicts some targets perfectly; leave it out or merge its levels, or ask for a penalty or, for a logistic or Poisson model, Firth's correction"
    )]
    Separation {
        /// The input that is most to blame, or `None` for the intercept.
        input: Option<usize>,
        /// What it is called.
        name: String,
    },

    /// A row to predict is so far from the data that its link gives no mean that the family can have.
    #[error(
        "a linear predictor of {latent:e} gives no valid mean; this row is too far from the data for the link"
    )]
    NoMean {
        /// The linear predictor.
        latent: f64,
    },

    /// The data admit no estimate under these settings.
    #[error("{0}")]
    NoEstimate(&'static str),

    /// A run diverged. An optimiser has then gone back to its last good point.
    #[error(
        "the run diverged by step {step}; lower any step size that was given and, for a loss of your own, scale the inputs and check the gradient's sign"
    )]
    Diverged {
        /// How many steps had been taken.
        step: u64,
    },

    /// A file could not be read or written.
    #[error("{}{cause}", format_path_prefix(.path))]
    Io {
        /// The file. Empty if the bytes were to stay in memory.
        path: PathBuf,
        /// What the system reported.
        cause: std::io::Error,
    },

    /// A file does not hold the model that was asked for.
    #[error("{}", format_file_error(.path, .problem))]
    File {
        /// The file. Empty if the bytes came from memory.
        path: PathBuf,
        /// What is wrong with it.
        problem: FileProblem,
    },
}

/// Why a model file was rejected.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileProblem {
    /// It does not start with uq's magic bytes.
    #[error("not a uq model file")]
    Foreign,
    /// It has this format version, which is later than this release's.
    #[error("written in format {0}, and this release reads up to {FORMAT_VERSION}; upgrade uq")]
    Newer(u32),
    /// Its checksum does not match its contents.
    #[error("checksum mismatch: the model file is truncated or corrupt; restore it from a backup")]
    Damaged,
    /// It contains a model of this kind, which is not the expected one.
    #[error("unexpected model kind `{0}`")]
    OtherKind(String),
    /// It is intact, but requires something from the calling program, such as a custom kernel.
    #[error("{0}")]
    Needs(String),
    /// Its checksum matches, but its contents fail deserialisation or validation.
    #[error("the contents are not a valid model ({0}); restore the file from a backup")]
    Invalid(String),
}

/// An error about a file in memory, which has no path.
impl From<FileProblem> for Error {
    fn from(problem: FileProblem) -> Self {
        Self::File { path: PathBuf::new(), problem }
    }
}

impl Error {
    /// An [`Error::Argument`].
    #[doc(hidden)]
    pub fn from_argument(name: &'static str, found: impl Display, expected: impl Display) -> Self {
        Self::Argument { name, found: found.to_string(), expected: expected.to_string() }
    }

    /// The name of the parameter that caused the error, in snake case, as in the builder or the
    /// function. `None` if the error names no parameter, or describes it in several words.
    pub fn get_parameter_name(&self) -> Option<&'static str> {
        match *self {
            Self::Argument { name, .. } | Self::Conflict { name, .. } => Some(name),
            Self::Parameter { name, .. } | Self::Length { what: name, .. } => {
                Some(name).filter(|name| !name.contains(' '))
            }
            _ => None,
        }
    }

    /// Whether the settings do not define a valid model or operation: [`Error::Argument`],
    /// [`Error::Conflict`], [`Error::Unsupported`] or [`Error::Settings`].
    pub fn is_configuration_error(&self) -> bool {
        matches!(
            self,
            Self::Argument { .. }
                | Self::Conflict { .. }
                | Self::Unsupported { .. }
                | Self::Settings(_)
        )
    }

    /// The same error for a batch that came after so many `rows`.
    pub fn after_rows(mut self, rows: usize) -> Self {
        if let Self::Target { row, .. }
        | Self::Row { row, .. }
        | Self::Value { row: Some(row), .. } = &mut self
        {
            *row = row.saturating_add(rows);
        }
        self
    }
}

fn format_path_prefix(path: &Path) -> String {
    if path.as_os_str().is_empty() { String::new() } else { format!("{}: ", path.display()) }
}

fn format_file_error(path: &Path, problem: &FileProblem) -> String {
    match (format_path_prefix(path), problem) {
        (prefix, FileProblem::Foreign) if !prefix.is_empty() => {
            format!("{prefix}{problem}; check the path")
        }
        (prefix, _) => format!("{prefix}{problem}"),
    }
}

fn size(bytes: u64) -> String {
    match bytes as f64 / f64::from(1 << 20) {
        mebibytes if mebibytes < 1.0 => format!("{bytes} bytes"),
        mebibytes if mebibytes < 1024.0 => format!("{mebibytes:.1} MiB"),
        mebibytes => format!("{:.2} GiB", mebibytes / 1024.0),
    }
}

fn place(row: Option<usize>, column: Option<usize>) -> String {
    match (row, column) {
        (Some(row), Some(column)) => format!(" {column} of row {row}"),
        (Some(row), None) => format!(" of row {row}"),
        (None, Some(column)) => format!(" {column}"),
        (None, None) => String::new(),
    }
}
