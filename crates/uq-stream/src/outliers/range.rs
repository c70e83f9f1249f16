//! The minimum and maximum of a column's recent values.

use serde::{Deserialize, Serialize};

use super::rolling::Rolling;

/// A reading or a forecast more than this many range widths outside the range is an outlier. A
/// trend cannot move that far in one row.
pub(crate) const OUTLIER_RANGE_MARGIN: f64 = 4.0;

/// Readings that return to within this many range widths of a range are consistent with it.
pub(crate) const INLIER_RANGE_MARGIN: f64 = 1.0;

/// The number of consecutive outliers that are rejected. A longer run is more likely a real change
/// than a sensor glitch, so it is accepted.
pub(crate) const MAX_CONSECUTIVE_REJECTIONS: usize = 2;

/// The interval [min, max] of a column's recent accepted values.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RollingRange(Rolling<Option<(f64, f64)>>);

impl RollingRange {
    /// Returns the range of `values` without their minimum and maximum, which may be outliers. It
    /// is empty for fewer than 4 values.
    pub(crate) fn from_trimmed(mut values: Vec<f64>) -> Self {
        let mut range = Self::default();
        values.sort_by(f64::total_cmp);
        if let [_, min, .., max, _] = values[..] {
            range.include_value(min);
            range.include_value(max);
        }
        range
    }

    pub(crate) fn include_value(&mut self, value: f64) {
        self.0.update_statistic(|bounds| {
            let (min, max) = bounds.unwrap_or((value, value));
            *bounds = Some((min.min(value), max.max(value)));
        });
    }

    /// Clamps `value` to [min − `margin`·width, max + `margin`·width]. A range of zero width
    /// defines no scale, so it returns `value` unchanged.
    pub(crate) fn clamp_value(&self, value: f64, margin: f64) -> f64 {
        match *self.0.get_statistic() {
            Some((min, max)) if max > min => {
                value.max(min - margin * (max - min)).min(max + margin * (max - min))
            }
            _ => value,
        }
    }

    /// Whether [`clamp_value`](Self::clamp_value) would change `value`.
    pub(crate) fn excludes_value(&self, value: f64, margin: f64) -> bool {
        self.clamp_value(value, margin) != value
    }

    /// Whether the column has been constant, and `value` differs from that constant.
    pub(crate) fn is_first_change(&self, value: f64) -> bool {
        self.0.get_statistic().is_some_and(|(min, max)| min == max && value != min)
    }

    pub(crate) fn get_max(&self) -> Option<f64> {
        self.0.get_statistic().map(|(_, max)| max)
    }

    /// Returns max − min, or 0 if the range is empty.
    pub(crate) fn get_width(&self) -> f64 {
        self.0.get_statistic().map_or(0.0, |(min, max)| max - min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_drops_both_extremes() {
        let range = RollingRange::from_trimmed(vec![3.0, 1e9, 1.0, -1e9, 2.0]);
        assert_eq!((range.get_max(), range.get_width()), (Some(3.0), 2.0));
        assert_eq!([-100.0, 4.0, 100.0].map(|x| range.clamp_value(x, 2.0)), [-3.0, 4.0, 7.0]);
        assert_eq!(RollingRange::from_trimmed(vec![1.0, 2.0, 3.0]).get_max(), None);
    }

    #[test]
    fn constant_column_excludes_nothing_but_reports_its_first_change() {
        let range = RollingRange::from_trimmed(vec![5.0; 8]);
        assert!(!range.excludes_value(1e9, 0.0));
        assert_eq!([5.0, 5.1].map(|value| range.is_first_change(value)), [false, true]);
    }
}
