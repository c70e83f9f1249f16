#[cfg(feature = "faer")]
mod matrix_storage;
#[cfg(any(test, not(feature = "faer")))]
mod slice_storage;

use std::ops::Range;

#[cfg(feature = "faer")]
use matrix_storage::Storage;
#[cfg(not(feature = "faer"))]
use slice_storage::Storage;

use crate::{Error, Result, check};

/// Classes as the targets of a table.
pub fn as_targets(classes: &[usize]) -> Vec<f64> {
    classes.iter().map(|&class| class as f64).collect()
}

/// A borrowed table of finite numbers, one row per observation. Making one copies nothing.
///
/// ```
/// use uq_core::Rows;
///
/// let flat = Rows::new(&[1.0, 2.0, 3.0, 4.0], 2)?;
/// let nested = Rows::from_arrays(&[[1.0, 2.0], [3.0, 4.0]])?;
/// assert!(flat.iter().eq(nested.iter()));
/// # Ok::<(), uq_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    storage: Storage<'a>,
}

impl<'a> Rows<'a> {
    /// Views `values` as consecutive rows of `width` numbers.
    ///
    /// # Errors
    /// If `width` is zero, the last row is short, or a value is not finite.
    pub fn new(values: &'a [f64], width: usize) -> Result<Self> {
        check::parameter("row width", width as f64, width > 0, "at least 1")?;
        check::length("values in whole rows", values.len().next_multiple_of(width), values.len())?;
        let rows = Self { storage: Storage::from_slice(values, width) };
        match check::first_unmet(values, check::is_usable) {
            None => Ok(rows),
            Some(_) => rows.check_values(),
        }
    }

    /// Views each array as a row.
    ///
    /// # Errors
    /// If the arrays are empty or a value is not finite.
    pub fn from_arrays<const WIDTH: usize>(rows: &'a [[f64; WIDTH]]) -> Result<Self> {
        Self::new(rows.as_flattened(), WIDTH)
    }

    /// Views each *column* of a faer matrix as a row. For a matrix with one observation per row,
    /// pass `matrix.transpose().to_owned()`.
    ///
    /// Requires uq-core's `faer` feature, which `uq-linalg` and every model crate enable.
    ///
    /// # Errors
    /// If the columns are not contiguous or a value is not finite.
    #[cfg(feature = "faer")]
    pub fn from_columns(matrix: faer::MatRef<'a, f64>) -> Result<Self> {
        let storage = Storage::from_columns(matrix).ok_or(Error::Parameter {
            name: "row stride",
            value: matrix.row_stride() as f64,
            requirement: "1; copy the matrix with `to_owned`",
        })?;
        Self { storage }.check_values()
    }

    fn check_values(self) -> Result<Self> {
        for (row, values) in self.iter().enumerate() {
            if let Some(column) = check::first_unmet(values, check::is_usable) {
                let value = values[column];
                return Err(Error::Value {
                    what: "input",
                    row: Some(row),
                    column: Some(column),
                    value,
                });
            }
        }
        Ok(self)
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.storage.get_shape().0
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of values in a row.
    #[inline]
    pub fn width(&self) -> usize {
        self.storage.get_shape().1
    }

    /// The rows in `range`, or as many of them as there are.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let end = range.end.min(self.len());
        let start = range.start.min(end);
        Self { storage: self.storage.get_rows(start, end - start) }
    }

    /// One row; empty if there is none at `index`.
    #[inline]
    pub fn row(&self, index: usize) -> &'a [f64] {
        if index < self.len() { self.storage.get_row(index) } else { &[] }
    }

    /// The rows in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a [f64]> + use<'a> {
        let storage = self.storage;
        (0..self.len()).map(move |row| storage.get_row(row))
    }
}
