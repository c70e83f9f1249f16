use serde::Serialize;
use uq_core::{Result, check};

use crate::fit::problem::Problem;
use crate::fit::shrinkage::Shrinkage;
use crate::table::Table;
use crate::{Case, Data, Glm};

/// How one row was fitted. For a row with a frequency, it is about each of its observations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The fitted mean; for the binomial, of one trial.
    pub fitted: f64,
    /// The target less that; for the binomial, as a share of the trials.
    pub residual: f64,
    /// The residual over its sd for φ = 1.
    pub pearson: f64,
    /// The signed root of the row's deviance.
    pub deviance: f64,
    /// From 0 to 1: how far the row pulls its own fit.
    pub leverage: f64,
}

impl Glm {
    /// Residuals and leverage for each row of the `data` that it was fitted to.
    ///
    /// # Errors
    /// If `data` is malformed, or has other columns than the fit had.
    pub fn diagnostics(&self, data: &Data<'_>) -> Result<Vec<Diagnostic>> {
        check::length("inputs", self.basis.inputs(), data.x.width())?;
        data.check(self.likelihood.family)?;
        let first: Case = if data.len() > 0 { data.case(0) } else { return Ok(Vec::new()) };
        first.check_parts(self.parts)?;
        let (table, likelihood) = (Table::whole(data), self.likelihood);
        let problem = Problem::plain(table, &self.basis, likelihood);
        let information = problem.information(&self.weights)?;
        let shrinkage = Shrinkage::new(self.penalty, table.weight, &self.basis, 1);
        let whitening = shrinkage
            .holding_zeros(&self.weights)
            .precision(information.gram(), 1.0)?
            .inverse_lower();
        problem.design.collect(|block| {
            block.predict(&self.weights);
            let latents = block.values.clone();
            block.terms(&likelihood);
            let diagnostic = |((i, row), leverage): ((usize, usize), f64)| {
                let (y, weight) = data.case(row).observation(data.y[row]);
                let (fitted, term) =
                    (likelihood.link.mean(latents[i]), likelihood.term(y, latents[i]));
                let signed = |square: f64| {
                    if weight > 0.0 { (weight * square).sqrt().copysign(y - fitted) } else { 0.0 }
                };
                Diagnostic {
                    fitted,
                    residual: y - fitted,
                    pearson: signed((term.slope / term.root).powi(2)),
                    deviance: signed(term.deviance),
                    leverage: leverage / data.frequency(row).max(f64::MIN_POSITIVE),
                }
            };
            Ok(block
                .rows
                .clone()
                .enumerate()
                .zip(block.leverages(&whitening)?)
                .map(diagnostic)
                .collect())
        })
    }
}
