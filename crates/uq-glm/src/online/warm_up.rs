//! The first rows of a stream that is not Gaussian.
//!
//! A row's update is only as good as the estimate that it starts from, and an early mistake would
//! never be undone. So the first rows are kept, and fitted afresh each time that their number
//! doubles.

use std::ops::ControlFlow;

use uq_core::{Family, Result, Rows};
use uq_linalg::BatchPosterior;

use super::model::{Noise, OnlineGlm, WarmUp};
use crate::fit::newton::Peak;
use crate::fit::problem::Problem;
use crate::fit::shrinkage::Shrinkage;
use crate::fit::{alternate, level};
use crate::table::Table;
use crate::{Data, Penalty};

/// The default prior's sd for the effect of an input's usual deviation, and for the intercept.
pub(super) const PRIOR_SD: f64 = 5.0;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}

impl OnlineGlm {
    /// Keeps a row while the stream is young. Returns whether that has replaced the posterior.
    pub(super) fn warm_up(&mut self, x: &[f64], row: [f64; 3]) -> bool {
        let Some(mut kept) = self.first_rows.take() else { return false };
        kept.x.extend(x);
        kept.rows.push(row);
        let (count, len) = (kept.rows.len(), self.basis.len());
        let refitted = count.is_power_of_two() && self.refit(&kept).is_ok();
        let enough = (64 * len).min((1 << 21) / len).min(self.memory.max(16.0) as usize);
        self.first_rows = (count < enough || !count.is_power_of_two()).then_some(kept);
        refitted
    }

    fn refit(&mut self, kept: &WarmUp) -> Result<()> {
        let [y, weights, offsets] =
            [0, 1, 2].map(|part| kept.rows.iter().map(|row| row[part]).collect::<Vec<_>>());
        let (x, mut basis) = (Rows::new(&kept.x, self.basis.inputs())?, self.basis.clone());
        let data = Data::new(x, &y).weights(&weights).offsets(&offsets);
        data.check_lengths()?;
        let (table, mut likelihood) = (Table::whole(&data), self.likelihood);
        let Table { count, weight, average, .. } = table;

        // Medians, so that one wild input does not set the scale.
        let mut ranges = vec![1.0; usize::from(basis.intercept)];
        for i in 0..x.width() {
            let centre =
                if basis.intercept { median(x.iter().map(|x| x[i]).collect()) } else { 0.0 };
            ranges.push(median(
                x.iter().map(|x| (x[i] - centre).abs()).filter(|&away| away > 0.0).collect(),
            ));
            basis.centres[i] = centre;
        }
        let level = if basis.intercept { level(&table, likelihood.link)? } else { 0.0 };
        let usual = likelihood.term(average, likelihood.link.latent(average)).root
            * (weight / count).sqrt();
        let firmness =
            if likelihood.family.has_scale() && usual > 0.0 { usual } else { 1.0 } / PRIOR_SD;
        let shrinkage = Shrinkage::each(
            ranges.iter().map(|range| Penalty::ridge((firmness * range).powi(2).max(1e-280))),
        );

        // The intercept's prior is centred on the level, which an offset takes care of.
        let offsets: Vec<f64> = offsets.iter().map(|offset| offset + level).collect();
        let data = data.offsets(&offsets);
        let mut problem = Problem::plain(Table::whole(&data), &basis, likelihood);
        let silent = &mut |_: &_| ControlFlow::Continue(());
        let mut peak = Peak::start(&problem, vec![0.0; basis.len()])?
            .climb(&problem, &shrinkage, 1e-6, silent)?;
        let degrees = (count - ranges.iter().filter(|&&range| range > 0.0).count() as f64).max(0.0);
        let mut unit = degrees;
        if self.noise.is_some() && likelihood.family == Family::NegativeBinomial {
            peak = alternate(&mut problem, peak, &shrinkage, silent)?;
            likelihood = problem.likelihood;
            unit *= (average.recip() + likelihood.dispersion).powi(-2);
        } else if self.noise.is_some() {
            let [pearson] = problem.design.sum(|block| {
                block.predict(&peak.at);
                block.terms(&likelihood);
                [block.pearson()]
            })?;
            likelihood.dispersion = if degrees > 0.0 { pearson / degrees } else { 1.0 };
        }
        let precision = shrinkage.precision(peak.information.gram(), 1.0)?;
        peak.at[0] += level;
        self.noise =
            self.noise.map(|_| Noise { excess: unit * likelihood.dispersion, unit, degrees });
        self.posterior = BatchPosterior { mean: peak.at, precision };
        (self.basis, self.ranges, self.firmness, self.likelihood) =
            (basis, ranges, firmness, likelihood);
        Ok(())
    }
}
