use uq_core::{Error, Family, Result, Rows, check};

use super::table::Table;
use super::{Approximation, MAX_INDUCING, Selection, Solver, SparseGp, Subspace, subspace};
use crate::batch::{Settings, shared_settings};
use crate::points::Points;

/// The settings of a [`SparseGp`] or a [`GpClassifier`](crate::GpClassifier).
#[derive(Clone, Debug)]
#[must_use]
pub struct SparseGpBuilder {
    pub(super) shared: Settings,
    pub(super) family: Family,
    pub(super) inducing: usize,
    pub(super) selection: Selection,
    pub(super) points: Option<Points>,
    pub(super) moving: Option<bool>,
    pub(super) subspace: Option<Subspace>,
    pub(super) approximation: Approximation,
    pub(super) solver: Solver,
    pub(super) tuning_rows: usize,
}

impl Default for SparseGpBuilder {
    fn default() -> Self {
        Self {
            shared: Settings::default(),
            family: Family::Gaussian,
            inducing: 512,
            selection: Selection::default(),
            points: None,
            moving: None,
            subspace: None,
            approximation: Approximation::default(),
            solver: Solver::default(),
            tuning_rows: 65_536,
        }
    }
}

impl SparseGp {
    /// The default settings, to change or to [`fit`](SparseGpBuilder::fit) with.
    pub fn builder() -> SparseGpBuilder {
        SparseGpBuilder::default()
    }
}

impl SparseGpBuilder {
    shared_settings!();

    /// Sets the distribution of the target. Any but the Gaussian is fitted by Laplace's
    /// approximation, and the kernel and the mean are then on the scale of the log odds or the log
    /// rate.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// Sets the most inducing points, from 1 to [`MAX_INDUCING`]. The default is 512.
    pub fn inducing(self, inducing: usize) -> Self {
        Self { inducing, ..self }
    }

    /// Sets how the inducing points are chosen.
    pub fn selection(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    /// Gives the inducing points, instead of choosing them.
    pub fn inducing_points(self, points: Rows<'_>) -> Self {
        Self { points: Some(Points::from_rows(points)), ..self }
    }

    /// Sets whether the inducing points are then moved by gradient. By default chosen ones are, and
    /// given ones are not.
    pub fn moving(self, moving: bool) -> Self {
        Self { moving: Some(moving), ..self }
    }

    /// Replaces the inducing points by a subspace, once they have served to tune the hyperparameters.
    pub fn subspace(self, subspace: Subspace) -> Self {
        Self { subspace: Some(subspace), ..self }
    }

    /// Sets the approximation.
    pub fn approximation(self, approximation: Approximation) -> Self {
        Self { approximation, ..self }
    }

    /// Sets the solver.
    pub fn solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// Sets the most rows, drawn at random, that tuning looks at. The default is 65,536. The
    /// posterior always uses every row.
    pub fn tuning_rows(self, tuning_rows: usize) -> Self {
        Self { tuning_rows, ..self }
    }

    pub(super) fn count(&self) -> usize {
        self.points.as_ref().map_or(self.inducing, Points::len)
    }

    pub(super) fn check<'a>(&self, table: Table<'a>) -> Result<Table<'a>> {
        self.shared.check(Rows::new(&[], table.input_count)?)?;
        if !matches!(self.family, Family::Gaussian | Family::Binomial | Family::Poisson) {
            return Err(Error::from_argument(
                "family",
                self.family,
                "gaussian, binomial or poisson for a GP; use a GLM for any other",
            ));
        }
        let count = |name, count: usize| {
            check::parameter(
                name,
                count as f64,
                (1..=MAX_INDUCING).contains(&count),
                "from 1 to 4,096",
            )
        };
        count("the number of inducing points", self.count())?;
        check::length(
            "inputs of an inducing point",
            table.input_count,
            self.points.as_ref().map_or(table.input_count, Points::inputs),
        )?;
        check::parameter(
            "the number of tuning rows",
            self.tuning_rows as f64,
            self.tuning_rows > 1,
            "at least 2",
        )?;
        if let Selection::MeanSquare { gap } = self.selection {
            check::non_negative("the gap", gap)?;
        }
        match self.subspace {
            Some(Subspace::Rank(rank)) => {
                count("the rank", rank).and(subspace::check_memory(table.row_count, rank))?
            }
            Some(Subspace::Error(share)) => {
                check::probability("the subspace's error", share)
                    .and(subspace::check_memory(table.row_count, 256))?;
            }
            None => {}
        }
        if self.family != Family::Gaussian {
            check::conflicts(&[
                (
                    self.approximation == Approximation::Fitc,
                    "approximation",
                    "family",
                    "FITC requires a Gaussian target; use another approximation",
                ),
                (
                    self.solver == Solver::Qr,
                    "solver",
                    "family",
                    "the QR solver requires a Gaussian target; use the default solver",
                ),
                (
                    self.shared.noise_sd != crate::Setting::AUTO,
                    "noise_sd",
                    "family",
                    "a noise sd requires a Gaussian target; omit it",
                ),
            ])?;
        }
        Ok(table)
    }
}
