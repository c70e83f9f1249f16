use faer::Mat;
use serde::Serialize;
use uq_core::simd::dot;
use uq_core::{ColumnNames, Interval, Result, Tails};

use crate::basis::Basis;

/// One coefficient, in the data's own units.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Coefficient {
    /// `(Intercept)`, or the input's name.
    pub name: String,
    /// Zero if it is aliased.
    pub estimate: f64,
    /// `None` if there is no valid one: the input is aliased, the fit is penalised, or too little
    /// is known.
    pub std_error: Option<f64>,
    /// Whether the input was left out, because those before it determine it.
    pub aliased: bool,
    /// Student's t if the dispersion was estimated, and otherwise normal.
    #[serde(skip)]
    pub tails: Tails,
}

impl Coefficient {
    /// The estimate over its standard error.
    pub fn statistic(&self) -> Option<f64> {
        Some(self.estimate / self.std_error?).filter(|ratio| !ratio.is_nan())
    }

    /// The two-sided p-value for a true value of zero.
    pub fn p_value(&self) -> Option<f64> {
        Some(2.0 * self.tails.cdf(-self.statistic()?.abs()))
    }

    /// Wald's confidence interval; unbounded if there is no standard error.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn interval(&self, level: f64) -> Result<Interval> {
        let reach = self.tails.half_width(level)?;
        Ok(self
            .std_error
            .map_or(Interval::EVERYTHING, |error| Interval::around(self.estimate, reach * error)))
    }
}

pub(crate) fn input_name(names: Option<&ColumnNames>, input: usize) -> String {
    names
        .and_then(|names| names.inputs.get(input).cloned())
        .unwrap_or_else(|| format!("x{}", input + 1))
}

/// The user's coefficients for the features' `weights`. `variance` gives that of a combination of
/// those.
pub(crate) fn table(
    basis: &Basis,
    weights: &[f64],
    variance: impl Fn(&[f64]) -> Option<f64>,
    degrees: f64,
    names: Option<&ColumnNames>,
) -> Vec<Coefficient> {
    let (readout, tails): (Mat<f64>, _) = (basis.readout(), Tails::student(degrees).ok());
    let coefficient = |k: usize| {
        let (input, column) =
            (k.checked_sub(usize::from(basis.intercept)), readout.col_as_slice(k));
        let aliased = input.is_some_and(|input| basis.is_aliased(input));
        Coefficient {
            name: input.map_or("(Intercept)".into(), |input| input_name(names, input)),
            estimate: dot(column, weights),
            std_error: tails.filter(|_| !aliased).and_then(|_| variance(column)).map(f64::sqrt),
            aliased,
            tails: tails.unwrap_or(Tails::NORMAL),
        }
    };
    (0..basis.coefficients()).map(coefficient).collect()
}

/// a'Cb, for a symmetric C that is stored whole. The zeros in a cost nothing.
pub(crate) fn form(covariance: &[f64], a: &[f64], b: &[f64]) -> f64 {
    let columns = covariance.chunks_exact(a.len().max(1)).zip(a);
    columns.filter(|(_, a)| **a != 0.0).map(|(column, a)| a * dot(column, b)).sum()
}
