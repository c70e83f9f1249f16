use std::ops::Range;

use serde::{Deserialize, Serialize};
use uq_core::{Result, Rows, check};

/// Points stored input by input, so that kernel loops run along contiguous memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Points {
    len: usize,
    columns: Vec<Vec<f64>>,
}

impl Points {
    pub(crate) fn new(inputs: usize) -> Self {
        Self { len: 0, columns: vec![Vec::new(); inputs] }
    }

    pub(crate) fn from_rows(rows: Rows<'_>) -> Self {
        let mut points = Self::new(rows.width());
        points.refill(rows);
        points
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn inputs(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn columns(&self) -> &[Vec<f64>] {
        &self.columns
    }

    pub(crate) fn point(&self, index: usize) -> impl Iterator<Item = f64> + Clone {
        self.columns.iter().map(move |column| column[index])
    }

    /// Visits each point in `range`, with its index.
    pub(crate) fn for_each(&self, range: Range<usize>, mut visit: impl FnMut(usize, &[f64])) {
        let mut x = Vec::with_capacity(self.inputs());
        for index in range {
            x.clear();
            x.extend(self.point(index));
            visit(index, &x);
        }
    }

    /// The points with these indices.
    pub(crate) fn select(&self, indices: &[usize]) -> Self {
        let pick = |column: &Vec<f64>| indices.iter().map(|&i| column[i]).collect();
        Self { len: indices.len(), columns: self.columns.iter().map(pick).collect() }
    }

    /// The values, point after point.
    pub(crate) fn to_flat(&self) -> Vec<f64> {
        (0..self.len).flat_map(|index| self.point(index)).collect()
    }

    pub(crate) fn columns_mut(&mut self) -> &mut [Vec<f64>] {
        &mut self.columns
    }

    /// Replaces the points by `rows`, in the same memory.
    pub(crate) fn refill(&mut self, rows: Rows<'_>) {
        const RUN: usize = 8;
        self.columns.iter_mut().for_each(Vec::clear);
        // Taking a few rows at a time reads and writes each cache line once.
        for first in (0..rows.len()).step_by(RUN) {
            let run: [&[f64]; RUN] =
                std::array::from_fn(|i| rows.row((first + i).min(rows.len() - 1)));
            for (k, column) in self.columns.iter_mut().enumerate() {
                column.extend_from_slice(&run.map(|x| x[k]));
            }
        }
        self.columns.iter_mut().for_each(|column| column.truncate(rows.len()));
        self.len = rows.len();
    }

    pub(crate) fn push(&mut self, x: &[f64]) {
        self.columns.iter_mut().zip(x).for_each(|(column, &value)| column.push(value));
        self.len += 1;
    }

    /// Overwrites point `index`, or appends if that is the length.
    pub(crate) fn put(&mut self, index: usize, x: &[f64]) {
        if index == self.len {
            return self.push(x);
        }
        self.columns.iter_mut().zip(x).for_each(|(column, &value)| column[index] = value);
    }

    pub(crate) fn remove(&mut self, index: usize) {
        self.columns.iter_mut().for_each(|column| _ = column.remove(index));
        self.len -= 1;
    }

    pub(crate) fn validate(&self, inputs: usize) -> Result<()> {
        check::length("inputs", inputs, self.inputs())?;
        self.columns.iter().try_for_each(|column| check::vector("point", column, self.len))
    }
}
