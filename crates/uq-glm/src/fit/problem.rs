//! A GLM's likelihood as a surface to climb.

use uq_core::{ColumnNames, Error, Family, Likelihood, Result};
use uq_linalg::{Cholesky, Information};

use super::design::{Block, Design};
use super::newton::Surface;
use crate::basis::Basis;
use crate::coefficient::input_name;
use crate::table::Table;

#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub(crate) design: Design<'a>,
    pub(crate) likelihood: Likelihood,
    pub(crate) firth: bool,
    pub(crate) names: Option<&'a ColumnNames>,
}

impl<'a> Problem<'a> {
    pub(crate) fn plain(table: Table<'a>, basis: &'a Basis, likelihood: Likelihood) -> Self {
        Self { design: Design::new(table, basis), likelihood, firth: false, names: None }
    }

    /// The likelihood's own, with no correction.
    pub(crate) fn information(&self, at: &[f64]) -> Result<Information> {
        self.design.gather(|block| {
            block.predict(at);
            Ok(block.terms(&self.likelihood))
        })
    }

    /// Firth's correction adds half the log determinant of the information. That is as if each row
    /// had half its leverage more successes and, for the binomial, as many more failures.
    fn corrected(&self, at: &[f64], plain: Information) -> Result<Information> {
        let Ok(factor) = Cholesky::new(plain.gram()) else {
            return Ok(Information::outside(at.len()));
        };
        let whitening = factor.inverse_lower();
        let mut information = self.design.gather(|block| {
            block.predict(at);
            let means: Vec<f64> =
                block.values.iter().map(|&f| self.likelihood.link.mean(f)).collect();
            let deviance = block.terms(&self.likelihood);
            for (i, leverage) in block.leverages(&whitening)?.into_iter().enumerate() {
                let failures = f64::from(self.likelihood.family == Family::Binomial);
                block.slopes[i] += leverage * (0.5 - failures * means[i]);
                block.values[i] = block.values[i]
                    .hypot((failures * leverage * means[i] * (1.0 - means[i]).abs()).sqrt());
            }
            Ok(deviance)
        })?;
        information.log_likelihood += 0.5 * factor.log_determinant();
        Ok(information)
    }

    /// A start for when the intercept alone gives no valid means: least squares from means that are
    /// halfway between each target and their `average`.
    pub(crate) fn start_from_targets(&self, average: f64) -> Result<Vec<f64>> {
        let information = self.design.gather(|block| {
            let latents: Vec<f64> =
                block.y.iter().map(|y| self.likelihood.link.latent(0.5 * (y + average))).collect();
            block.values.copy_from_slice(&latents);
            let deviance = block.terms(&self.likelihood);
            for i in (0..latents.len()).filter(|&i| block.values[i] > 0.0) {
                block.slopes[i] = block.values[i].powi(2) * (latents[i] - block.offsets[i]);
            }
            Ok(deviance)
        })?;
        Cholesky::with_jitter(information.gram())?.solve(information.gradient())
    }

    /// Fails if some mean has all but reached an end of its range that the link could pass.
    /// Standard errors do not hold there.
    pub(crate) fn check_inside(&self, at: &[f64], average: f64) -> Result<()> {
        let Likelihood { family, link, .. } = self.likelihood;
        let (below, above) =
            (!link.is_unbounded(), family == Family::Binomial && link != family.link());
        if family == Family::Gaussian || !(below || above && link == uq_core::Link::Log) {
            return Ok(());
        }
        let [on_edge] = self.design.sum(|block| {
            block.predict(at);
            let on_edge = |&i: &usize| {
                let (y, mean) = (block.y[i], link.mean(block.values[i]));
                let (least, most) =
                    (if y == 0.0 { 1e-7 * average } else { 0.0 }, 1e7 * y.max(average));
                let is_inside =
                    (!below || mean > least && mean < most) && (!above || mean < 1.0 - 1e-7);
                block.weights[i] > 0.0 && !is_inside
            };
            [(0..block.y.len()).filter(on_edge).count() as f64]
        })?;
        let advice = "some mean is at the edge of its range, where standard errors do not hold; use the family's usual link";
        if on_edge > 0.0 { Err(Error::NoEstimate(advice)) } else { Ok(()) }
    }
}

impl Surface for Problem<'_> {
    fn gather(&self, at: &[f64]) -> Result<Information> {
        let plain = self.information(at)?;
        if self.firth { self.corrected(at, plain) } else { Ok(plain) }
    }

    fn check_finite(&self, step: &[f64]) -> Result<()> {
        if self.firth || !self.likelihood.link.is_unbounded() {
            return Ok(());
        }
        let top = if self.likelihood.family == Family::Binomial { 1.0 } else { f64::NAN };
        let moves = |block: &mut Block| {
            block.combine(step);
            let rows =
                block.values.iter().zip(&block.y).zip(&block.weights).filter(|row| *row.1 > 0.0);
            let harm = |moved: f64, y: f64| {
                if moved < 0.0 && y <= 0.0 || moved > 0.0 && y == top { 0.0 } else { moved.abs() }
            };
            rows.map(|((&moved, &y), _)| [moved.abs(), harm(moved, y)]).collect()
        };
        check_separation(&self.design, moves, self.design.basis, step, self.names)
    }

    fn count(&self) -> f64 {
        self.design.table.source.row_count as f64
    }
}

/// `moves` gives how far a step moves each row's linear predictor, and how much of that fits the
/// row worse. A step that moves some rows far and harms none can be repeated for ever.
pub(crate) fn check_separation(
    design: &Design<'_>,
    moves: impl Fn(&mut Block) -> Vec<[f64; 2]> + Sync,
    basis: &Basis,
    step: &[f64],
    names: Option<&ColumnNames>,
) -> Result<()> {
    let widen = |most: &mut [f64; 2], other: [f64; 2]| {
        *most = [most[0].max(other[0]), most[1].max(other[1])];
        Ok(())
    };
    let visit = |most: &mut [f64; 2], block: &mut Block| {
        moves(block).into_iter().try_for_each(|row| widen(most, row))
    };
    let [moved, harmed] = design.fold(|| [0.0; 2], visit, widen)?;
    if moved < 0.01 || harmed > 1e-6 * moved {
        return Ok(());
    }
    let input = basis.most_moved(step);
    let name = input
        .map_or("the intercept alone".into(), |input| format!("`{}`", input_name(names, input)));
    Err(Error::Separation { input, name })
}
