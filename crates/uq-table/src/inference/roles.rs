//! Assignment of a role to each column, for a fit and for a stream.

use std::collections::{BTreeMap, HashSet};

use crate::error::Result;
use crate::message;
use crate::sample::TableSample;
use crate::schema::auxiliary::AuxiliaryRole;
use crate::schema::column::{ColumnKind, Levels};
use crate::schema::definition::Schema;
use crate::text::{are_names_equal, normalize_name};

/// The columns that the caller names. The roles of the others are inferred.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ColumnSelection {
    /// The column to predict.
    pub target: String,
    /// The columns to predict from. By default they are inferred.
    pub inputs: Option<Vec<String>>,
    /// Columns that are neither inputs nor copied.
    pub ignore: Vec<String>,
    /// The timestamp column.
    pub time: Option<String>,
}

/// The role of each column of a table, by index.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnRoles {
    /// The target.
    pub target: usize,
    /// The auxiliary columns, in the order of their roles.
    pub auxiliary: Vec<usize>,
    /// The inputs, in order.
    pub inputs: Vec<usize>,
    /// The timestamp.
    pub time: Option<usize>,
    /// The timestamp, and the text columns that are not inputs. They are copied to the output.
    pub copied: Vec<usize>,
}

impl ColumnSelection {
    /// A selection that names only the `target`.
    pub fn new(target: impl Into<String>) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    /// The name of the first field that contradicts `schema`: `target`, `inputs` or `ignore`.
    pub fn find_conflict(&self, schema: &Schema) -> Option<&'static str> {
        let inputs = schema.get_input_names();
        let is_input = |name: &String| {
            inputs.iter().any(|input| normalize_name(input) == normalize_name(name))
        };
        if normalize_name(&self.target) != normalize_name(&schema.target.name) {
            Some("target")
        } else if self.inputs.as_ref().is_some_and(|names| !are_names_equal(names, &inputs)) {
            Some("inputs")
        } else {
            self.ignore.iter().any(is_input).then_some("ignore")
        }
    }
}

impl ColumnRoles {
    /// Assigns the roles that `selection` and `auxiliary` name. Unless the inputs are named, they are the
    /// other numeric columns and, if `infers_categories`, the other text columns that are not dates.
    ///
    /// # Errors
    /// If a name does not match exactly one column, or a column has two roles.
    pub fn infer_roles(
        sample: &TableSample<'_>,
        selection: &ColumnSelection,
        auxiliary: &BTreeMap<AuxiliaryRole, String>,
        infers_categories: bool,
    ) -> Result<Self> {
        let header = sample.header;
        let names = header.get_names();
        let target = header.find_column(&selection.target)?;
        let auxiliary: Vec<usize> =
            auxiliary.values().map(|name| header.find_column(name)).collect::<Result<_>>()?;
        let ignored = HashSet::<usize>::from_iter(header.find_columns(&selection.ignore)?);
        let time = selection.time.as_ref().map(|name| header.find_column(name)).transpose()?;
        let candidates = (0..names.len()).filter(|index| {
            *index != target
                && !auxiliary.contains(index)
                && !ignored.contains(index)
                && !names[*index].is_empty()
        });

        let is_default_input = |&index: &usize| {
            Some(index) != time
                && !if infers_categories {
                    sample.is_date_column(index)
                } else {
                    sample.is_text_column(index)
                }
        };
        let mut inputs = match &selection.inputs {
            Some(listed) => header.find_columns(listed)?,
            None => candidates.clone().filter(is_default_input).collect(),
        };
        inputs.retain(|index| !ignored.contains(index));

        if inputs.contains(&target) || time == Some(target) {
            let name = &names[target];
            return Err(message!(
                "`{name}` is the target, so it cannot also be an input or the time"
            )
            .into());
        }
        let mut assigned = HashSet::new();
        for &index in [target].iter().chain(&auxiliary).chain(&inputs) {
            // A saved model finds the column by its name, which must therefore be unique.
            let name = &names[index];
            header.find_column(name)?;
            if !assigned.insert(index) {
                return Err(message!(
                    "`{name}` is named twice among the target, ",
                    [inputs],
                    " and the other columns; name it once"
                )
                .into());
            }
        }
        let is_copied = |&index: &usize| {
            Some(index) == time || !assigned.contains(&index) && sample.is_text_column(index)
        };
        let copied = candidates.filter(is_copied).collect();
        Ok(Self { target, auxiliary, inputs, time, copied })
    }
}

impl ColumnKind {
    /// The type of an input column. A category has no levels yet.
    ///
    /// # Errors
    /// If its cells are numbers with a unit.
    pub fn infer_kind(sample: &TableSample<'_>, column: usize) -> Result<Self> {
        if !sample.is_text_column(column) {
            Ok(Self::Number)
        } else if sample.is_date_column(column) {
            Ok(Self::Date)
        } else if sample.has_unit(column) {
            let problem =
                message!("is a number with a unit; remove the unit, or ", [ignore], " the column");
            Err(sample.header.locate_cell(sample.records[0], column).create_error(problem))
        } else {
            Ok(Self::Category(Levels::default()))
        }
    }
}
