//! The encoding of a row as a model's inputs.

use std::iter::repeat_n;
use std::ops::Range;

use super::definition::Schema;

/// Encodes rows as a [`Schema`] defines.
#[derive(Clone, Debug)]
pub struct RowEncoder {
    /// For each categorical input, the levels that have an indicator.
    indicator_levels: Vec<Option<Range<u32>>>,
}

impl RowEncoder {
    /// The encoder of `schema`'s inputs.
    pub fn new(schema: &Schema) -> Self {
        let indicator_levels = schema.iter_feature_counts().map(|(column, feature_count)| {
            let level_count = column.get_levels()?.len();
            Some(level_count.saturating_sub(feature_count) as u32..level_count as u32)
        });
        Self { indicator_levels: indicator_levels.collect() }
    }

    /// Appends one row's features to `features`. `values` has the [value](crate::Column::parse_cell) of
    /// each input column, or NaN if it is missing. Every feature of a missing value is NaN.
    #[inline]
    pub fn encode_row(&self, values: impl Iterator<Item = f64>, features: &mut Vec<f64>) {
        for (levels, value) in self.indicator_levels.iter().zip(values) {
            match levels.clone() {
                None => features.push(value),
                Some(levels) if value.is_nan() => features.extend(repeat_n(value, levels.len())),
                Some(levels) => {
                    features.extend(levels.map(|level| f64::from(f64::from(level) == value)));
                }
            }
        }
    }
}
