//! What a training table must contain, and the checks of its rows and schema against that.

use uq_core::Family;
use uq_table::{
    AuxiliaryRole, CellLocation, ColumnSelection, Result, Schema, format_list, message,
};

use super::task::TableRequirements;
use crate::family::TargetFamily;

/// Where the roles and types of the columns come from.
#[derive(Clone, Copy)]
pub(crate) enum ColumnSource<'a> {
    /// They are inferred, except for those that are named.
    Selection(&'a ColumnSelection),
    /// They are an existing model's.
    Schema(&'a Schema),
}

pub(crate) struct ReadPlan<'a> {
    pub(super) columns: ColumnSource<'a>,
    pub(super) requirements: TableRequirements,
    pub(super) has_classes: bool,
}

impl<'a> ReadPlan<'a> {
    pub(crate) fn new(columns: ColumnSource<'a>, requirements: TableRequirements) -> Self {
        let has_classes = match columns {
            ColumnSource::Schema(schema) => schema.get_classes().is_some(),
            ColumnSource::Selection(_) => {
                requirements.family.to_family() == Family::Binomial
                    && !requirements.auxiliary.contains_key(&AuxiliaryRole::Trials)
            }
        };
        Self { columns, requirements, has_classes }
    }

    pub(crate) fn from_schema(schema: &'a Schema, family: Family) -> Self {
        let requirements = TableRequirements {
            family: family.into(),
            auxiliary: schema.auxiliary.clone(),
            ..TableRequirements::default()
        };
        Self::new(ColumnSource::Schema(schema), requirements)
    }

    /// The number of columns before the inputs: the target and the auxiliary columns.
    pub(super) fn count_leading_columns(&self) -> usize {
        1 + self.requirements.auxiliary.len()
    }

    pub(super) fn check_feature_count(&self, feature_count: usize) -> Result<()> {
        if feature_count <= uq_gp::MAX_INPUTS || self.requirements.supports_wide_rows {
            return Ok(());
        }
        Err(message!(
            "the columns make {feature_count} inputs, and the limit is 1,024; ",
            [ignore],
            " some"
        )
        .into())
    }

    /// Checks an inferred schema.
    pub(super) fn check_schema(&self, schema: &Schema) -> Result<()> {
        self.check_feature_count(schema.count_features())?;
        let Some(classes) = schema.get_classes() else { return Ok(()) };
        let (name, labels) = (&schema.target.name, format_list(classes));
        match classes.len() {
            0 | 1 => {
                Err(message!("`{name}` has only the class {labels}; add rows of another").into())
            }
            class_count @ 3.. if self.requirements.family != TargetFamily::Multinomial => {
                Err(message!(
                    "`{name}` has {class_count} classes ({labels}); use ",
                    [family = "multinomial"]
                )
                .into())
            }
            _ => Ok(()),
        }
    }

    /// Checks a row's leading `values`, which are NaN where missing. `locate_cell` takes an index in them.
    pub(super) fn check_row(
        &self,
        values: &[f64],
        locate_cell: impl Fn(usize) -> CellLocation,
    ) -> Result<()> {
        let TableRequirements { family, auxiliary, supports_trials, .. } = &self.requirements;
        let mut trial_count = f64::INFINITY;
        for (index, &role) in (1..).zip(auxiliary.keys()) {
            let value = values[index];
            if !value.is_nan() {
                role.check_value(value)
                    .map_err(|problem| locate_cell(index).create_error(problem))?;
                trial_count = if role == AuxiliaryRole::Trials { value } else { trial_count };
            }
        }
        let target = values[0];
        let problem = match *family {
            _ if target.is_nan() => return Ok(()),
            TargetFamily::Multinomial => return Ok(()),
            _ if self.has_classes && (target <= 1.0 || !supports_trials) => return Ok(()),
            _ if self.has_classes => message!(
                "is a third class; use ",
                [family = "multinomial"],
                ", or ",
                [trials],
                " if the target counts successes"
            ),
            TargetFamily::Scalar(Family::Binomial) => {
                if Family::Poisson.allows(target) && target <= trial_count {
                    return Ok(());
                }
                message!(
                    "is not a number of successes; it must be a whole number, up to the trials"
                )
            }
            TargetFamily::Scalar(family) if family.allows(target) => return Ok(()),
            TargetFamily::Scalar(family) => {
                let expected = if family.is_count() { "a count" } else { "in the family's range" };
                message!("is not {expected}; it must be ", (family.requirement()))
            }
        };
        Err(locate_cell(0).create_error(problem))
    }
}
