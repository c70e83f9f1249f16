//! The storage of [`Rows`](crate::Rows) with the `faer` feature: a matrix view with one column per
//! row. Its columns may be padded, so safe code cannot view it as one slice.

use faer::{ContiguousFwd, MatRef};

#[derive(Clone, Copy, Debug)]
pub(super) struct Storage<'a>(MatRef<'a, f64, usize, usize, ContiguousFwd>);

impl<'a> Storage<'a> {
    /// `width` is positive and divides the length of `values`.
    pub(super) fn from_slice(values: &'a [f64], width: usize) -> Self {
        let matrix = MatRef::from_column_major_slice(values, width, values.len() / width);
        Self::from_columns(matrix).expect("a column-major slice has a row stride of 1")
    }

    /// `None` unless each column is contiguous.
    pub(super) fn from_columns(matrix: MatRef<'a, f64>) -> Option<Self> {
        matrix.try_as_col_major().map(Self)
    }

    /// The number of rows and the number of values in a row.
    #[inline]
    pub(super) fn get_shape(self) -> (usize, usize) {
        (self.0.ncols(), self.0.nrows())
    }

    #[inline]
    pub(super) fn get_rows(self, start: usize, row_count: usize) -> Self {
        Self(self.0.subcols(start, row_count))
    }

    #[inline]
    pub(super) fn get_row(self, index: usize) -> &'a [f64] {
        self.0.col(index).as_slice()
    }
}
