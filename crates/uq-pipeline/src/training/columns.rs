//! Selection of a training table's columns.

use uq_table::{
    Column, ColumnKind, ColumnParser, ColumnRoles, ColumnSelection, LevelSource, Levels, Result,
    Schema, TableSample, message,
};

use super::plan::{ColumnSource, ReadPlan};
use super::task::FitObserver;

/// The columns that a fit reads.
pub(super) struct TrainingColumns {
    /// The target, the auxiliary columns, and then the inputs.
    pub(super) parsers: Vec<ColumnParser>,
    /// The names of the timestamps and dates that are not inputs.
    pub(super) copied_names: Vec<String>,
}

impl TrainingColumns {
    /// Selects the columns, and infers the number and date formats of `sample` from them.
    pub(super) fn select_columns(
        sample: &mut TableSample<'_>,
        plan: &ReadPlan<'_>,
        observer: &dyn FitObserver,
    ) -> Result<Self> {
        let columns = match plan.columns {
            ColumnSource::Schema(schema) => Self::find_schema_columns(sample, schema)?,
            ColumnSource::Selection(selection) => Self::infer_columns(sample, selection, plan)?,
        };
        let find_indices = |kind: ColumnKind| -> Vec<usize> {
            let parsers = columns.parsers.iter().filter(|parser| parser.column.kind == kind);
            parsers.map(|parser| parser.index).collect()
        };
        let numeric = find_indices(ColumnKind::Number);
        // Each numeric input is one feature, so a table that is too wide is refused before it is read.
        let leading_numeric_count = plan.count_leading_columns() - usize::from(plan.has_classes);
        plan.check_feature_count(numeric.len().saturating_sub(leading_numeric_count))?;

        numeric.iter().for_each(|&index| sample.infer_number_format(index));
        if let Some(warning) = sample.find_missing_code(&numeric) {
            observer.handle_event(warning.into());
        }
        find_indices(ColumnKind::Date).into_iter().for_each(|index| sample.infer_date_order(index));
        Ok(columns)
    }

    fn find_schema_columns(sample: &TableSample<'_>, schema: &Schema) -> Result<Self> {
        let auxiliary = schema.auxiliary.values().map(|name| Column::new(name, ColumnKind::Number));
        let create_parser = |column: Column| {
            let index = sample.header.find_column(&column.name)?;
            Ok(ColumnParser::new(index, column, LevelSource::Schema))
        };
        let columns =
            [schema.target.clone()].into_iter().chain(auxiliary).chain(schema.inputs.clone());
        let parsers = columns.map(create_parser).collect::<Result<_>>()?;
        Ok(Self { parsers, copied_names: Vec::new() })
    }

    fn infer_columns(
        sample: &TableSample<'_>,
        selection: &ColumnSelection,
        plan: &ReadPlan<'_>,
    ) -> Result<Self> {
        let roles =
            ColumnRoles::infer_roles(sample, selection, &plan.requirements.auxiliary, true)?;
        let names = sample.header.get_names();
        let create_parser = |index: usize, kind, level_source| {
            ColumnParser::new(index, Column::new(&names[index], kind), level_source)
        };

        let target_kind = if plan.has_classes {
            ColumnKind::Category(Levels::default())
        } else if sample.is_text_column(roles.target) {
            let name = &names[roles.target];
            return Err(message!(
                "`{name}` holds text; for classes, use ",
                [model = "sparse-gp"],
                ", glm or nn with ",
                [family = "binomial"],
                " or multinomial"
            )
            .into());
        } else {
            ColumnKind::Number
        };
        let mut parsers = vec![create_parser(roles.target, target_kind, LevelSource::Rows)];
        for &index in &roles.auxiliary {
            parsers.push(create_parser(index, ColumnKind::Number, LevelSource::Rows));
        }
        let level_source = match selection.inputs {
            Some(_) => LevelSource::Rows,
            None => LevelSource::RowsUnlessIdentifier,
        };
        for &index in &roles.inputs {
            parsers.push(create_parser(
                index,
                ColumnKind::infer_kind(sample, index)?,
                level_source,
            ));
        }

        let is_timestamp = |&&index: &&usize| match roles.time {
            Some(time) if time == index => !roles.inputs.contains(&index),
            _ => sample.is_date_column(index),
        };
        let copied_names =
            roles.copied.iter().filter(is_timestamp).map(|&index| names[index].clone()).collect();
        Ok(Self { parsers, copied_names })
    }
}
