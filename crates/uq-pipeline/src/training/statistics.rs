//! One pass over the spooled rows, which counts the complete ones and summarises them.

use uq_table::{ColumnParser, Result, format_list, message};

use super::spool::Spool;

/// A target is dominant if it accounts for this fraction of the sum of squared deviations.
const DOMINANT_VARIANCE_FRACTION: f64 = 0.8;
/// With fewer rows, a dominant target is not unusual.
const MIN_ROWS_FOR_DOMINANCE: usize = 30;

/// A column that is used, and its index in the spool's rows.
pub(super) struct SpooledColumn {
    pub(super) spool_index: usize,
    pub(super) parser: ColumnParser,
}

/// Statistics of the rows that have no missing value. Column 0 is the target.
pub(super) struct ColumnStatistics {
    pub(super) row_count: usize,
    /// Each non-categorical column's minimum and maximum.
    pub(super) ranges: Vec<[f64; 2]>,
    /// Each categorical column's number of rows at each level.
    pub(super) level_counts: Vec<Vec<usize>>,
    /// The index of the first row of each class, or of the table.
    pub(super) first_class_rows: Vec<usize>,
    /// The first target, and the sums of the targets' differences from it and of their squares.
    target_origin: f64,
    target_sum: f64,
    target_square_sum: f64,
}

impl ColumnStatistics {
    /// The inputs among `columns` start at `first_input`. Fails if most rows are incomplete.
    pub(super) fn compute_statistics(
        spool: &Spool,
        columns: &[SpooledColumn],
        first_input: usize,
    ) -> Result<Self> {
        if spool.row_count == 0 {
            return Err(message!("the table has no rows").into());
        }
        let count_levels =
            |column: &SpooledColumn| column.parser.column.get_levels().map_or(0, <[String]>::len);
        let mut statistics = Self {
            row_count: 0,
            ranges: vec![[f64::INFINITY, f64::NEG_INFINITY]; columns.len()],
            level_counts: columns.iter().map(|column| vec![0; count_levels(column)]).collect(),
            first_class_rows: Vec::new(),
            target_origin: 0.0,
            target_sum: 0.0,
            target_square_sum: 0.0,
        };
        // A dropped row is attributed to its first missing value in this order, which ends with the
        // inputs that have most. A prefix's total is then the number dropped if only it were used.
        let mut ranked: Vec<&SpooledColumn> = columns.iter().collect();
        ranked[first_input..].sort_by_key(|column| column.parser.missing_count);
        let incomplete_ranks: Vec<usize> =
            (0..ranked.len()).filter(|&rank| ranked[rank].parser.missing_count > 0).collect();
        let mut dropped_counts = vec![0; ranked.len()];
        spool.visit_rows::<uq_core::Error>(|row| {
            match incomplete_ranks.iter().find(|&&rank| row[ranked[rank].spool_index].is_nan()) {
                Some(&rank) => dropped_counts[rank] += 1,
                None => statistics.add_row(row, columns),
            }
            Ok(())
        })?;

        let row_count = spool.row_count;
        let drops_majority =
            |prefix: usize| 2 * dropped_counts[..prefix].iter().sum::<usize>() > row_count;
        if !drops_majority(ranked.len()) {
            return Ok(statistics);
        }
        let usable_prefix =
            (first_input..ranked.len()).rev().find(|&prefix| !drops_majority(prefix));
        let worst_names: Vec<String> =
            (ranked[usable_prefix.unwrap_or(first_input)..].iter().rev())
                .map(|column| column.parser.column.name.clone())
                .collect();
        let advice = match usable_prefix {
            None => {
                let target = &columns[0].parser.column.name;
                message!("remove the rows with no `{target}` first")
            }
            Some(prefix) if prefix > first_input => {
                message!("pass ", [ignore = format!("'{}'", worst_names.join(","))])
            }
            Some(_) => message!("fill in or remove the gaps in ", (format_list(&worst_names))),
        };
        let dropped_count = row_count - statistics.row_count;
        Err(message!("{dropped_count} of {row_count} rows have a missing value; ", (advice)).into())
    }

    fn add_row(&mut self, row: &[f64], columns: &[SpooledColumn]) {
        let target = row[0];
        if self.row_count == 0 {
            self.target_origin = target;
        }
        if self.row_count == 0 || self.level_counts[0].get(target as usize) == Some(&0) {
            self.first_class_rows.push(self.row_count);
        }
        for ((column, [minimum, maximum]), level_counts) in
            columns.iter().zip(&mut self.ranges).zip(&mut self.level_counts)
        {
            let value = row[column.spool_index];
            if level_counts.is_empty() {
                *minimum = if value < *minimum { value } else { *minimum };
                *maximum = if value > *maximum { value } else { *maximum };
            } else {
                level_counts[value as usize] += 1;
            }
        }
        self.target_sum += target - self.target_origin;
        self.target_square_sum += (target - self.target_origin).powi(2);
        self.row_count += 1;
    }

    /// The minimum or maximum target, if it accounts for most of the variance by itself.
    pub(super) fn find_dominant_target(&self) -> Option<f64> {
        let mean_offset = self.target_sum / self.row_count as f64;
        let total_square_sum = self.target_square_sum - mean_offset * self.target_sum;
        let is_dominant = |target: &f64| {
            (target - self.target_origin - mean_offset).powi(2)
                > DOMINANT_VARIANCE_FRACTION * total_square_sum
        };
        self.ranges[0]
            .into_iter()
            .find(is_dominant)
            .filter(|_| self.row_count >= MIN_ROWS_FOR_DOMINANCE)
    }
}
