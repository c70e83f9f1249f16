//! The columns that every output table has.

use std::io;

use uq_table::{Field, Header, Record, RowWriter};

/// Writes `row`, the names of the `copied` columns, and `result_names`. A copied name that is already
/// taken gets trailing underscores.
pub(crate) fn write_header(
    writer: &mut dyn RowWriter,
    header: &Header,
    copied: &[usize],
    result_names: &[String],
) -> io::Result<()> {
    let mut names = vec![String::from("row")];
    for &column in copied {
        let mut name = header.get_names()[column].clone();
        while names.contains(&name) || result_names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    for name in names.iter().chain(result_names) {
        writer.write_field(Field::Text(name.as_bytes()))?;
    }
    writer.end_row()
}

/// Writes a row's number and its `copied` cells.
pub(crate) fn write_row_prefix(
    writer: &mut dyn RowWriter,
    row_number: u64,
    record: &Record,
    copied: &[usize],
) -> io::Result<()> {
    writer.write_field(Field::Integer(row_number))?;
    copied.iter().try_for_each(|&column| writer.write_field(Field::Text(record.get_cell(column))))
}

pub(crate) fn write_numbers(writer: &mut dyn RowWriter, values: &[f64]) -> io::Result<()> {
    values.iter().try_for_each(|&value| writer.write_field(Field::Number(value)))
}

/// Writes the `labels` of the classes in `set`, separated by `|`.
pub(crate) fn write_class_set(
    writer: &mut dyn RowWriter,
    set: &[usize],
    labels: &[String],
) -> io::Result<()> {
    let members: Vec<&str> =
        set.iter().filter_map(|&class| labels.get(class).map(String::as_str)).collect();
    writer.write_field(Field::Text(members.join("|").as_bytes()))
}

/// The first of the `labels` with the highest probability, and that probability.
pub(crate) fn find_likeliest_class<'a>(
    labels: &'a [String],
    probabilities: &[f64],
) -> Option<(&'a str, f64)> {
    let classes = labels.iter().map(String::as_str).zip(probabilities.iter().copied());
    classes.rev().max_by(|(_, first), (_, second)| first.total_cmp(second))
}

/// Whether `record` is a spreadsheet's empty padding: a real row would have its `copied` time or label.
pub(crate) fn is_padding_row(record: &Record, copied: &[usize]) -> bool {
    !copied.is_empty() && record.is_blank()
}
