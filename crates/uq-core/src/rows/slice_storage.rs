//! The storage of [`Rows`](crate::Rows) without the `faer` feature: one row-major slice.

#[derive(Clone, Copy, Debug)]
pub(super) struct Storage<'a> {
    values: &'a [f64],
    width: usize,
    row_count: usize,
}

impl<'a> Storage<'a> {
    /// `width` is positive and divides the length of `values`.
    pub(super) fn from_slice(values: &'a [f64], width: usize) -> Self {
        Self { values, width, row_count: values.len() / width }
    }

    /// The number of rows and the number of values in a row.
    #[inline]
    pub(super) fn get_shape(self) -> (usize, usize) {
        (self.row_count, self.width)
    }

    #[inline]
    pub(super) fn get_rows(self, start: usize, row_count: usize) -> Self {
        Self { values: &self.values[start * self.width..], row_count, ..self }
    }

    #[inline]
    pub(super) fn get_row(self, index: usize) -> &'a [f64] {
        &self.values[index * self.width..][..self.width]
    }
}

#[test]
fn row_ranges_are_indexed_from_their_start() {
    let storage = Storage::from_slice(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2);
    assert_eq!((storage.get_shape(), storage.get_row(2)), ((3, 2), &[5.0, 6.0][..]));
    let middle_rows = storage.get_rows(1, 1);
    assert_eq!((middle_rows.get_shape(), middle_rows.get_row(0)), ((1, 2), &[3.0, 4.0][..]));
    assert_eq!(storage.get_rows(3, 0).get_shape(), (0, 2));
}
