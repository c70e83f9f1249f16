//! Reads the schema of format 1, which the command spread over several untyped notes.

use uq_core::ColumnNames;

use super::auxiliary::AuxiliaryRole;
use super::column::{Column, ColumnKind};
use super::definition::{CategoryEncoding, Schema};
use crate::value::format::{DecimalMark, ValueFormat};

/// The topic that named each of [`AuxiliaryRole::ALL`].
const AUXILIARY_TOPICS: [&str; 6] =
    ["known noise", "weights", "frequencies", "trials", "offset", "exposure"];

/// Converts format 1's notes to a schema. Notes of other topics stay in [`Schema::notes`].
pub(super) fn migrate_v1_to_v2(names: &ColumnNames) -> Schema {
    let mut notes = names.notes.clone();
    let mut take_note = |topic: &str| notes.remove(topic);
    let get_first = |note: Option<Vec<String>>| note?.into_iter().next();

    // A GLM's inputs are named as coefficients, so a note listed its columns.
    let (encoding, mut input_names) = match (take_note("columns"), take_note("no intercept")) {
        (Some(columns), Some(_)) => (CategoryEncoding::TreatmentWithoutIntercept, columns),
        (Some(columns), None) => (CategoryEncoding::Treatment, columns),
        (None, _) => (CategoryEncoding::OneHot, names.inputs.clone()),
    };
    input_names.dedup();
    let date_columns = take_note("dates").unwrap_or_default();
    let mut migrate_column = |name: &String| {
        let kind = match take_note(&format!("levels of {name}")) {
            Some(levels) => ColumnKind::Category(levels.into()),
            None if date_columns.contains(name) => ColumnKind::Date,
            None => ColumnKind::Number,
        };
        let training_range = take_note(&format!("range of {name}"))
            .and_then(|range| Some([range.first()?.parse().ok()?, range.last()?.parse().ok()?]));
        Column { name: name.clone(), kind, training_range }
    };
    let inputs = input_names.iter().map(&mut migrate_column).collect();
    let target = migrate_column(&names.target);

    let auxiliary = (AuxiliaryRole::ALL.into_iter().zip(AUXILIARY_TOPICS))
        .filter_map(|(role, topic)| Some((role, get_first(take_note(topic))?)))
        .collect();
    let format = ValueFormat {
        missing: take_note("missing").unwrap_or_default(),
        decimal: get_first(take_note("decimal"))
            .map(|mark| if mark == "," { DecimalMark::Comma } else { DecimalMark::Point }),
        time_format: get_first(take_note("time format")),
    };
    let level = get_first(take_note("level")).and_then(|level| level.parse().ok());
    Schema { inputs, target, time: names.time.clone(), auxiliary, encoding, format, level, notes }
}
