//! The rows of a GLM fit, with the totals that the fit needs.

use uq_core::data_source::{Batch, DataSource};
use uq_core::{Error, Family, Result, Rows};

use crate::Data;

/// What a fit in passes gives its caller, to be called with each batch in turn.
pub type Visit<'a> = &'a mut dyn FnMut(&Data<'_>) -> Result<()>;

pub(crate) type Pass<'a> = &'a (dyn Fn(Visit<'_>) -> Result<()> + Sync);

#[doc(hidden)]
impl<'a> Batch for Data<'a> {
    type Borrowed<'b> = Data<'b>;
    type Pass = Pass<'a>;

    fn run_pass(pass: Pass<'a>, visit: &mut impl FnMut(Data<'_>) -> Result<()>) -> Result<()> {
        pass(&mut |batch| visit(*batch))
    }

    fn visit_batch(self, visit: impl FnOnce(Data<'_>) -> Result<()>) -> Result<()> {
        visit(self)
    }

    fn get_inputs(&self) -> Rows<'_> {
        self.x
    }

    fn validate(&self, family: Family) -> Result<()> {
        self.check(family)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    pub(crate) source: DataSource<Data<'a>, Pass<'a>>,
    /// Which of an offset, an exposure and trials the rows have.
    pub(crate) parts: [bool; 3],
    /// The number of observations, their total weight, and their mean target.
    pub(crate) count: f64,
    pub(crate) weight: f64,
    pub(crate) average: f64,
}

impl<'a> Table<'a> {
    /// For rows that have been checked.
    pub(crate) fn whole(data: &Data<'a>) -> Self {
        Self::new(DataSource::from_valid_batch(*data), data.parts(), data.totals())
    }

    pub(crate) fn checked(data: &Data<'a>, family: Family) -> Result<Self> {
        Ok(Self::new(DataSource::from_batch(*data, family)?, data.parts(), data.totals()))
    }

    /// Makes a first pass.
    pub(crate) fn in_passes(pass: Pass<'a>, family: Family) -> Result<Self> {
        let (mut parts, mut totals) = (None, [0.0; 3]);
        let source = DataSource::<Data<'a>, _>::from_pass(pass, family, |batch| {
            parts.get_or_insert(batch.parts());
            totals.iter_mut().zip(batch.totals()).for_each(|(total, term)| *total += term);
        })?;
        Ok(Self::new(source, parts.unwrap_or_default(), totals))
    }

    fn new(
        source: DataSource<Data<'a>, Pass<'a>>,
        parts: [bool; 3],
        [count, weight, sum]: [f64; 3],
    ) -> Self {
        Self { source, parts, count, weight, average: sum / weight }
    }

    /// Calls `visit(batch, first_row_index)` on each batch in order.
    pub(crate) fn each(&self, mut visit: impl FnMut(&Data<'_>, usize) -> Result<()>) -> Result<()> {
        self.visit_batches(&mut visit)
    }

    /// The body of [`each`](Self::each), compiled once instead of for each closure.
    fn visit_batches(&self, visit: &mut dyn FnMut(&Data<'_>, usize) -> Result<()>) -> Result<()> {
        self.source.for_each_batch(|batch, first_row_index| {
            if batch.parts() != self.parts {
                let columns = format_optional_columns(batch.parts());
                let found = format!("a pass whose batch at row {first_row_index} has {columns}");
                let expected =
                    format!("{}, as in the first batch", format_optional_columns(self.parts));
                return Err(Error::from_argument("pass", found, expected));
            }
            visit(&batch, first_row_index)
        })
    }

    /// The total of what `term` gives for each batch.
    pub(crate) fn sum(&self, term: impl Fn(&Data<'_>) -> Result<f64>) -> Result<f64> {
        let mut sum = 0.0;
        self.each(|data, _| term(data).map(|own| sum += own)).map(|()| sum)
    }
}

fn format_optional_columns(is_present: [bool; 3]) -> String {
    let columns = ["offsets", "exposures", "trials"].into_iter().zip(is_present);
    let names: Vec<&str> =
        columns.filter_map(|(name, is_present)| is_present.then_some(name)).collect();
    format!("the optional columns [{}]", names.join(", "))
}
