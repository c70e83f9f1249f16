//! Wald and likelihood-ratio tests.

use faer::Mat;
use serde::Serialize;
use uq_core::simd::{add_scaled, dot};
use uq_core::special::{beta_below, gamma_tails};
use uq_core::{Error, Result, Rows, check};
use uq_linalg::Cholesky;

use crate::coefficient::form;
use crate::{Glm, StandardErrors};

/// The result of a test: χ², or F if φ was estimated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Test {
    /// χ² or F.
    pub statistic: f64,
    /// How many restrictions were tested.
    pub degrees: f64,
    /// F's second degrees of freedom; `None` for χ².
    pub residual_degrees: Option<f64>,
    /// The probability of so large a statistic, were the restrictions true.
    pub p_value: f64,
}

impl Test {
    fn new(chi_square: f64, degrees: f64, residual: f64) -> Self {
        let chi_square = chi_square.clamp(0.0, 1e300);
        if residual.is_infinite() {
            let p_value = gamma_tails(0.5 * degrees, (0.5 * chi_square).ln())[1];
            return Self { statistic: chi_square, degrees, residual_degrees: None, p_value };
        }
        let [rest, share] = [residual, chi_square].map(|part| part / (residual + chi_square));
        let p_value = beta_below(0.5 * residual, 0.5 * degrees, rest, share);
        Self { statistic: chi_square / degrees, degrees, residual_degrees: Some(residual), p_value }
    }
}

impl Glm {
    /// Wald's test that each row of `combinations`, times the [`coefficients`](Self::coefficients),
    /// equals its entry of `values`. It uses the model's own kind of standard errors.
    ///
    /// # Errors
    /// If the sizes are wrong, the combinations depend on each other or only on aliased inputs, or
    /// the model has no standard errors.
    pub fn wald(&self, combinations: Rows<'_>, values: &[f64]) -> Result<Test> {
        check::length("entries in a combination", self.basis.coefficients(), combinations.width())?;
        check::vector("value", values, combinations.len().max(1))?;
        if self.standard_errors().is_none() {
            let reason = "the model has no standard errors; fit it to completion, with no `penalty` and more rows than coefficients";
            return Err(Error::Unsupported { operation: "run a Wald test", reason: reason.into() });
        }
        if combinations.is_empty() {
            return Err(Error::from_argument("combinations", "empty", "at least one restriction"));
        }
        let readout = self.basis.readout();
        let in_features = |row: &[f64]| {
            let mut sum = vec![0.0; self.weights.len()];
            row.iter()
                .enumerate()
                .for_each(|(k, &share)| add_scaled(&mut sum, share, readout.col_as_slice(k)));
            sum
        };
        // Restrictions far from the data's centre are nearly parallel, so they are made orthonormal
        // first.
        let (mut rows, mut misses) = (Vec::<Vec<f64>>::new(), Vec::new());
        for (mut row, &(mut value)) in combinations.iter().map(in_features).zip(values) {
            let whole = dot(&row, &row).sqrt();
            for (other, miss) in rows.iter().zip(&misses).chain(rows.iter().zip(&misses)) {
                let overlap = dot(&row, other);
                add_scaled(&mut row, -overlap, other);
                value -= overlap * (dot(other, &self.weights) - miss);
            }
            let left = dot(&row, &row).sqrt();
            if left <= 1e-14 * whole {
                return Err(Error::from_argument(
                    "combinations",
                    format!("rank-deficient at row {}", rows.len()),
                    "linearly independent restrictions on inputs that are not aliased; omit that row",
                ));
            }
            misses.push((dot(&row, &self.weights) - value) / left);
            rows.push(row.iter().map(|entry| entry / left).collect());
        }
        let covariance =
            Mat::from_fn(rows.len(), rows.len(), |i, j| form(&self.covariance, &rows[i], &rows[j]));
        let white = Cholesky::new(covariance.as_ref())?.solve_lower(&misses)?;
        Ok(Test::new(dot(&white, &white), rows.len() as f64, self.degrees()))
    }

    /// Wald's test that the coefficients at these positions are all zero, such as those of one
    /// category.
    ///
    /// # Errors
    /// As [`wald`](Self::wald).
    pub fn wald_zero(&self, positions: &[usize]) -> Result<Test> {
        let len = self.basis.coefficients();
        positions.iter().try_for_each(|&position| check::index(position, len))?;
        let picks: Vec<f64> = positions
            .iter()
            .flat_map(|&position| (0..len).map(move |k| f64::from(k == position)))
            .collect();
        self.wald(Rows::new(&picks, len)?, &vec![0.0; positions.len()])
    }

    /// The likelihood-ratio test against a `smaller` model, which must be a special case of this
    /// one and fitted to the same rows.
    ///
    /// # Errors
    /// If the two differ in family, link or observations, `smaller` is not smaller, or either has a
    /// penalty, Firth's correction or sandwich errors.
    pub fn likelihood_ratio(&self, smaller: &Self) -> Result<Test> {
        let kind =
            |glm: &Self| (glm.likelihood.family, glm.likelihood.link, glm.statistics.observations);
        let known =
            |glm: &Self| glm.dispersion_degrees.is_infinite().then_some(glm.likelihood.dispersion);
        let (ours, theirs) = (self.statistics, smaller.statistics);
        if [self, smaller]
            .iter()
            .any(|glm| glm.standard_errors() != Some(StandardErrors::Classical) || glm.firth)
        {
            return Err(Error::Unsupported {
                operation: "run a likelihood-ratio test",
                reason:
                    "it requires classical errors, and no `penalty` or `firth`; use a Wald test"
                        .into(),
            });
        } else if kind(self) != kind(smaller)
            || known(self) != known(smaller)
            || theirs.residual_degrees <= ours.residual_degrees
        {
            return Err(Error::from_argument(
                "smaller",
                "not nested in this model",
                "the same family, link, rows and any fixed dispersion, and fewer coefficients",
            ));
        }
        let chi_square = match self.likelihood.family.has_scale() {
            true => {
                (theirs.deviance - ours.deviance)
                    / self.likelihood.dispersion.max(f64::MIN_POSITIVE)
            }
            false => 2.0 * (ours.log_likelihood - theirs.log_likelihood),
        };
        if chi_square < -1e-3 {
            return Err(Error::from_argument(
                "smaller",
                format!("a better fit (χ² = {chi_square:.3})"),
                "a model nested in this one",
            ));
        }
        Ok(Test::new(chi_square, theirs.residual_degrees - ours.residual_degrees, self.degrees()))
    }
}
