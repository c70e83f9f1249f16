//! The rows of a sparse fit.

use uq_core::data_source::{Batch, DataSource};
use uq_core::{Family, Result, Rows};

/// What a fit in passes gives its caller, to be called with each batch's inputs and targets in turn.
pub type Visit<'a> = &'a mut dyn FnMut(Rows<'_>, &[f64]) -> Result<()>;

pub(super) type Pass<'a> = &'a (dyn Fn(Visit<'_>) -> Result<()> + Sync);

/// Rows with their targets.
#[derive(Clone, Copy)]
pub(super) struct Data<'a> {
    pub(super) x: Rows<'a>,
    pub(super) y: &'a [f64],
}

impl Data<'_> {
    pub(super) fn len(&self) -> usize {
        self.y.len()
    }

    /// The first `count` rows, or as many as there are, and the rest.
    pub(super) fn split(&self, count: usize) -> (Self, Self) {
        let (first, rest) = self.y.split_at(count.min(self.len()));
        (
            Self { x: self.x.slice(0..count), y: first },
            Self { x: self.x.slice(count..usize::MAX), y: rest },
        )
    }
}

impl<'a> Batch for Data<'a> {
    type Borrowed<'b> = Data<'b>;
    type Pass = Pass<'a>;

    fn run_pass(pass: Pass<'a>, visit: &mut impl FnMut(Data<'_>) -> Result<()>) -> Result<()> {
        pass(&mut |x, y| visit(Data { x, y }))
    }

    fn visit_batch(self, visit: impl FnOnce(Data<'_>) -> Result<()>) -> Result<()> {
        visit(self)
    }

    fn get_inputs(&self) -> Rows<'_> {
        self.x
    }

    fn validate(&self, family: Family) -> Result<()> {
        family.check(self.y, self.x.len())
    }
}

pub(super) type Table<'a> = DataSource<Data<'a>, Pass<'a>>;

/// The inputs and the targets of the rows at `row_indices`, which are in ascending order.
pub(super) fn select_rows(
    table: Table<'_>,
    row_indices: impl Iterator<Item = usize>,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (mut x, mut y, mut row_indices) = (Vec::new(), Vec::new(), row_indices.peekable());
    table.for_each_batch(|batch, first_row_index| {
        while let Some(index) = row_indices.next_if(|&index| index < first_row_index + batch.len())
        {
            x.extend(batch.x.row(index - first_row_index));
            y.push(batch.y[index - first_row_index]);
        }
        Ok(())
    })?;
    Ok((x, y))
}
