//! Conditions that do not stop a fit, a prediction or a stream.

use uq_core::Family;
use uq_stream::MAX_STREAM_CLASSES;
use uq_table::{
    AuxiliaryRole, CellError, CellLocation, Message, ParseError, format_list, message,
    sanitize_text,
};

/// A condition that does not stop a fit, a prediction or a stream.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// A condition in the table itself.
    Table(uq_table::Warning),
    /// Training rows with a missing value were dropped.
    DroppedRows {
        /// How many were dropped.
        dropped_count: usize,
        /// How many the table has.
        row_count: usize,
        /// The columns with missing values.
        columns: Vec<String>,
    },
    /// One target accounts for most of the variance of all.
    DominantTarget(f64),
    /// The conformal intervals are unbounded at the model's level.
    TooFewCalibrationRows {
        /// The number of held-out rows.
        row_count: usize,
        /// The nominal coverage.
        level: f64,
    },
    /// The optimisation of these hyperparameters ended on a bound.
    HyperparametersAtBound(Vec<String>),
    /// The log marginal likelihood is not finite at the initial hyperparameters.
    InvalidInitialHyperparameters,
    /// This coefficient's input is a linear combination of earlier ones, and is not used.
    AliasedCoefficient(String),
    /// The rows alone have no estimate, so the coefficients include the template model's rows.
    EstimateIncludesTemplateRows,
    /// A network explains under 1% of the target's variance.
    UninformativeNetwork {
        /// Whether its weights were imported.
        is_imported: bool,
    },
    /// A network did not use this many rows, whose targets are extreme outliers.
    ExcludedOutliers(u64),
    /// The table lacks an optional auxiliary column that the model was fitted with.
    MissingAuxiliaryColumn {
        /// Its role.
        role: AuxiliaryRole,
        /// Its name.
        column: String,
    },
    /// An input is outside its range in the training rows. Each input is reported once.
    OutsideTrainingRange {
        /// The table's name.
        source_name: String,
        /// The first such cell.
        location: CellLocation,
    },
    /// Some rows of a table have no prediction.
    UnpredictedRows {
        /// How many have none.
        unpredicted_count: u64,
        /// How many the table has.
        row_count: u64,
        /// Whether a row's weight or the link function can also be the cause.
        has_link: bool,
    },
    /// A stream's row has the wrong number of cells, so all are treated as missing.
    MalformedRow {
        /// The table's name.
        source_name: String,
        /// The row's line.
        line: u64,
        /// Its number of cells.
        cell_count: usize,
        /// The header's number of columns.
        column_count: usize,
        /// Whether further consecutive rows of this kind are only counted.
        suppresses_repeats: bool,
    },
    /// A cell of a stream's row was not used as it is.
    StreamCell {
        /// The table's name.
        source_name: String,
        /// The cell.
        location: CellLocation,
        /// What is wrong with it.
        problem: CellProblem,
        /// Whether further consecutive problems in this column are only counted.
        suppresses_repeats: bool,
    },
}

/// Why a cell of a stream's row was not used as it is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum CellProblem {
    /// It is not a value of its column, and is treated as missing.
    InvalidValue(CellError),
    /// The target is not in the support of this family, and is treated as missing.
    OutsideSupport(Family),
    /// The target would exceed [`MAX_STREAM_CLASSES`], and is treated as missing.
    TooManyClasses,
    /// The timestamp does not parse. The row is taken to follow the previous one by the usual step.
    InvalidTime(ParseError),
    /// The timestamp is before an earlier one. The row is taken to follow by the usual step.
    TimeOutOfOrder,
    /// It is the column's first `NaN`, which is treated as missing but may be an upstream fault.
    FirstNan,
    /// It is the first number in a column that began with text, and so is not an input.
    NumberInTextColumn,
    /// It is a new class, which has no output column.
    ClassWithoutColumn,
}

impl From<uq_table::Warning> for Warning {
    fn from(warning: uq_table::Warning) -> Self {
        Self::Table(warning)
    }
}

impl Warning {
    /// Whether it only reports how the table was read, and suggests no change.
    pub fn is_informational(&self) -> bool {
        match self {
            Self::Table(warning) => warning.is_informational(),
            _ => matches!(self, Self::DroppedRows { .. } | Self::MissingAuxiliaryColumn { .. }),
        }
    }

    /// The text.
    pub fn to_message(&self) -> Message {
        let get_suffix = |&suppresses_repeats: &bool| {
            if suppresses_repeats { "; further ones in a row are only counted" } else { "" }
        };
        match self {
            Self::Table(warning) => warning.to_message(),
            Self::DroppedRows { dropped_count, row_count, columns } => message!(
                "dropped {dropped_count} of {row_count} rows, for a missing value in ",
                (format_list(columns))
            ),
            Self::DominantTarget(value) => message!(
                "the target {value} outweighs all the others; if it is a fault, name it in ",
                [missing]
            ),
            Self::TooFewCalibrationRows { row_count, level } => message!(
                "{row_count} calibration rows are too few to bound an interval at ",
                [level = level],
                "; increase ",
                [calibrate],
                ", or decrease ",
                [level]
            ),
            Self::HyperparametersAtBound(names) => {
                message!("tuning ended on a bound of ", (format_list(names)))
            }
            Self::InvalidInitialHyperparameters => {
                message!("tuning could not start from these values; check any that are fixed")
            }
            Self::AliasedCoefficient(name) => {
                let name = sanitize_text(name);
                message!(
                    "`{name}` is aliased: the inputs before it determine it, so it is left out"
                )
            }
            Self::EstimateIncludesTemplateRows => message!(
                "these rows alone have no estimate, so the coefficients are for them and those of ",
                [like],
                "; a merge counts only these"
            ),
            Self::UninformativeNetwork { is_imported } => {
                let cause = match is_imported {
                    true => message!(
                        "check the activations in ",
                        [layers],
                        ", and the order and units of the inputs"
                    ),
                    false => message!("the inputs may say little about it"),
                };
                message!("the network predicts the target no better than a constant; ", (cause))
            }
            Self::ExcludedOutliers(row_count) => message!(
                "rows left out for a target over 300 sds from the others: {row_count}; ",
                "if those are no fault, fit the target's log"
            ),
            Self::MissingAuxiliaryColumn { role, column } => {
                let effect = match role {
                    AuxiliaryRole::Weight => "are for a weight of 1",
                    _ => "leave out each row's own error",
                };
                message!("there is no column ", (sanitize_text(column)), ", so intervals {effect}")
            }
            Self::OutsideTrainingRange { source_name, location } => message!(
                "{source_name}: {location} is beyond the training rows; ",
                "such predictions rest on the model's form alone"
            ),
            Self::UnpredictedRows { unpredicted_count, row_count, has_link } => {
                let cause = match has_link {
                    true => "a missing value, no weight or no valid mean under the link",
                    false => "a missing input",
                };
                message!(
                    "{unpredicted_count} of {row_count} rows have {cause}, and so no prediction"
                )
            }
            Self::MalformedRow {
                source_name,
                line,
                cell_count,
                column_count,
                suppresses_repeats,
            } => {
                message!(
                    "{source_name}: line {line}: {cell_count} cells under {column_count} names; ",
                    "treated as missing",
                    (get_suffix(suppresses_repeats))
                )
            }
            Self::StreamCell { source_name, location, problem, suppresses_repeats } => {
                message!(
                    "{source_name}: {location}",
                    (problem.to_message()),
                    (get_suffix(suppresses_repeats))
                )
            }
        }
    }
}

impl CellProblem {
    /// The text that follows the cell's location.
    fn to_message(&self) -> Message {
        match self {
            Self::InvalidValue(CellError::Parse(ParseError::NotANumber)) => {
                message!(
                    " is not a number; treated as missing (",
                    [missing],
                    " accepts it quietly)"
                )
            }
            Self::InvalidValue(error) => message!(" ", (error.clone()), "; treated as missing"),
            Self::OutsideSupport(family) => {
                let advice = match family {
                    Family::Binomial => {
                        message!(" (other labels need ", [family = "multinomial"], ")")
                    }
                    _ => Message::default(),
                };
                message!(" is not ", (family.requirement()), (advice), "; treated as missing")
            }
            Self::TooManyClasses => {
                let class_number = MAX_STREAM_CLASSES + 1;
                message!(" would be a {class_number}th class; treated as missing")
            }
            Self::InvalidTime(error) => message!(" ", (*error), "; taken as the next row"),
            Self::TimeOutOfOrder => {
                message!(" is before an earlier row's time; taken as the next row")
            }
            Self::FirstNan => message!(" is treated as missing, here and below"),
            Self::NumberInTextColumn => message!(
                ": the column began with text, so it is not an input; to use it, list it in ",
                [inputs]
            ),
            Self::ClassWithoutColumn => {
                message!(
                    " is a new class. It is learnt, but only ",
                    [classes],
                    " gives it a column"
                )
            }
        }
    }
}
