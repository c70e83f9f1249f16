//! The rows of a fit, whether they are in memory or arrive in batches.

use crate::error::{Error, Result};
use crate::{Family, Rows, check};

/// Borrowed rows with their targets, and any other columns that a model takes.
pub trait Batch: Copy {
    /// The same type with another lifetime. A pass lends each batch only for one call.
    type Borrowed<'b>: Batch;

    /// The caller's function that supplies every batch in order.
    type Pass: Copy;

    /// Calls `visit` on each batch of `pass`.
    ///
    /// # Errors
    /// Those of `pass` and `visit`.
    fn run_pass(
        pass: Self::Pass,
        visit: &mut impl FnMut(Self::Borrowed<'_>) -> Result<()>,
    ) -> Result<()>;

    /// Calls `visit` on this batch, as [`run_pass`](Self::run_pass) does on each of a pass's.
    ///
    /// # Errors
    /// Those of `visit`.
    fn visit_batch(self, visit: impl FnOnce(Self::Borrowed<'_>) -> Result<()>) -> Result<()>;

    /// The inputs.
    fn get_inputs(&self) -> Rows<'_>;

    /// Checks the lengths and the values of the columns.
    ///
    /// # Errors
    /// If one is invalid for a target of this `family`.
    fn validate(&self, family: Family) -> Result<()>;
}

/// One batch `B` in memory, or a pass `P` over batches that is repeated for each sweep of a fit.
///
/// `P` is always `B::Pass`. As a parameter, it keeps this type covariant in the batch's lifetime.
#[derive(Clone, Copy)]
pub struct DataSource<B, P> {
    storage: Storage<B, P>,
    /// The number of rows in all the batches.
    pub row_count: usize,
    /// The number of inputs in a row.
    pub input_count: usize,
}

#[derive(Clone, Copy)]
enum Storage<B, P> {
    InMemory(B),
    /// With the family that every pass's targets are validated against.
    InPasses(P, Family),
}

impl<B: Batch<Pass = P>, P: Copy> DataSource<B, P> {
    /// Wraps a `batch` that has been validated.
    pub fn from_valid_batch(batch: B) -> Self {
        let (row_count, input_count) = (batch.get_inputs().len(), batch.get_inputs().width());
        Self { storage: Storage::InMemory(batch), row_count, input_count }
    }

    /// Validates and wraps `batch`.
    ///
    /// # Errors
    /// As [`Batch::validate`].
    pub fn from_batch(batch: B, family: Family) -> Result<Self> {
        batch.validate(family).map(|()| Self::from_valid_batch(batch))
    }

    /// Runs `pass` once, to validate and count its rows, and shows each batch to `inspect`.
    ///
    /// # Errors
    /// If `pass` fails, has no batch, or has an invalid batch.
    pub fn from_pass(
        pass: P,
        family: Family,
        mut inspect: impl FnMut(B::Borrowed<'_>),
    ) -> Result<Self> {
        let mut input_count = None;
        let row_count =
            Self::run_validated_pass(pass, family, &mut input_count, &mut |batch, _| {
                inspect(batch);
                Ok(())
            })?;
        let input_count = input_count.ok_or(Error::NoEstimate("there are no rows"))?;
        Ok(Self { storage: Storage::InPasses(pass, family), row_count, input_count })
    }

    /// The only batch, if all the rows are in memory.
    pub fn get_in_memory_batch(&self) -> Option<B> {
        if let Storage::InMemory(batch) = self.storage { Some(batch) } else { None }
    }

    /// Calls `visit(batch, first_row_index)` on each batch in order.
    ///
    /// # Errors
    /// If the pass or `visit` fails, a batch is invalid, or the shape differs from the first pass's.
    pub fn for_each_batch(
        &self,
        mut visit: impl FnMut(B::Borrowed<'_>, usize) -> Result<()>,
    ) -> Result<()> {
        match self.storage {
            Storage::InMemory(batch) => batch.visit_batch(|batch| visit(batch, 0)),
            Storage::InPasses(pass, family) => check::length(
                "rows in a pass, which must be the same each time",
                self.row_count,
                Self::run_validated_pass(pass, family, &mut Some(self.input_count), &mut visit)?,
            ),
        }
    }

    /// Returns the number of rows. If `input_count` is `None`, the first batch sets it.
    fn run_validated_pass(
        pass: P,
        family: Family,
        input_count: &mut Option<usize>,
        visit: &mut impl FnMut(B::Borrowed<'_>, usize) -> Result<()>,
    ) -> Result<usize> {
        let mut row_count = 0;
        B::run_pass(pass, &mut |batch| {
            let (first_row_index, inputs) = (row_count, batch.get_inputs());
            let expected_width = *input_count.get_or_insert(inputs.width());
            check::length("inputs in a batch", expected_width, inputs.width())?;
            batch.validate(family).map_err(|error| error.after_rows(first_row_index))?;
            row_count += inputs.len();
            visit(batch, first_row_index)
        })?;
        Ok(row_count)
    }
}
