//! The builder's public methods that run a fit.

use std::ops::ControlFlow;

use uq_core::{Progress, Result, Rows};

use super::fit;
use crate::table::Table;
use crate::{Data, Glm, GlmBuilder, Visit};

impl GlmBuilder {
    /// Fits rows `x` to targets `y`.
    ///
    /// # Errors
    /// As [`fit_data`](Self::fit_data).
    pub fn fit(&self, x: Rows<'_>, y: &[f64]) -> Result<Glm> {
        self.fit_data(&Data::new(x, y))
    }

    /// The same, showing `progress` before each step. If that cancels the fit, the model so far has
    /// no standard errors.
    ///
    /// # Errors
    /// As [`fit_data`](Self::fit_data).
    pub fn fit_with_progress(
        &self,
        x: Rows<'_>,
        y: &[f64],
        progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Glm> {
        self.fit_data_with_progress(&Data::new(x, y), progress)
    }

    /// Fits rows that may have weights, offsets or trials. An input that those before it determine
    /// is left out, and marked as [aliased](crate::Coefficient::aliased).
    ///
    /// # Errors
    /// [`Error::Target`](crate::Error::Target) or [`Error::Row`](crate::Error::Row)
    /// names a value that is out of range, and [`Error::Separation`](crate::Error::Separation)
    /// an input whose coefficient would be infinite. Others are for settings
    /// that do not go together.
    pub fn fit_data(&self, data: &Data<'_>) -> Result<Glm> {
        self.fit_data_with_progress(data, |_| ControlFlow::Continue(()))
    }

    /// The same with `progress`, as for [`fit_with_progress`](Self::fit_with_progress).
    ///
    /// # Errors
    /// As [`fit_data`](Self::fit_data).
    pub fn fit_data_with_progress(
        &self,
        data: &Data<'_>,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Glm> {
        self.check(data.x.width(), data.parts())?;
        fit(self, Table::checked(data, self.likelihood.family)?, &mut progress)
    }

    /// The same for more rows than memory holds. `pass` is called for each pass over them, and must
    /// give the same batches each time to the function that it gets.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use uq_glm::{Data, Family, Glm, Rows, Visit};
    ///
    /// let pass = |visit: Visit<'_>| {
    ///     (0..10).map(f64::from).try_for_each(|day| {
    ///         let (x, y) = ([day, day + 0.5], [2.0 * day, 2.0 * day + 1.0]); // read from a file, say
    ///         visit(&Data::new(Rows::new(&x, 1)?, &y))
    ///     })
    /// };
    /// let glm = Glm::builder(Family::Gaussian).fit_in_passes(pass, |_| ControlFlow::Continue(()))?;
    /// assert!((glm.coefficients()[1].estimate - 2.0).abs() < 1e-12);
    /// # Ok::<(), uq_glm::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit_data`](Self::fit_data), those of `pass`, if passes differ in their columns or number
    /// of rows, or if there is an [`optimiser`](Self::optimiser).
    pub fn fit_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Glm> {
        fit(self, Table::in_passes(&pass, self.likelihood.family)?, &mut progress)
    }
}
