//! A Newton step under ridge and lasso penalties.

use faer::{Mat, MatRef};
use uq_core::Result;
use uq_core::simd::{add_scaled, dot};
use uq_linalg::{Cholesky, Information};

use crate::Penalty;
use crate::basis::Basis;

/// A penalty on each weight, on the scale of the log likelihood.
#[derive(Clone, Debug)]
pub(crate) struct Shrinkage(Vec<Penalty>);

impl Shrinkage {
    /// For so many `runs` of a basis's weights. Intercepts go free.
    pub(crate) fn new(
        penalty: Option<Penalty>,
        total_weight: f64,
        basis: &Basis,
        runs: usize,
    ) -> Self {
        let Penalty { lasso, ridge } = penalty.unwrap_or(Penalty::ridge(0.0));
        let scaled = |i: usize| {
            let by =
                if basis.intercept && i.is_multiple_of(basis.len()) { 0.0 } else { total_weight };
            Penalty { lasso: by * lasso, ridge: by * ridge }
        };
        Self::each((0..runs * basis.len()).map(scaled))
    }

    pub(crate) fn each(penalties: impl Iterator<Item = Penalty>) -> Self {
        Self(penalties.collect())
    }

    /// Its ridge alone, but with the `weights` that the lasso has set to zero held there.
    pub(crate) fn holding_zeros(&self, weights: &[f64]) -> Self {
        let held = |(penalty, &w): (&Penalty, &f64)| {
            if penalty.lasso > 0.0 && w == 0.0 { 1e200 } else { penalty.ridge }
        };
        Self::each(self.0.iter().zip(weights).map(held).map(Penalty::ridge))
    }

    pub(crate) fn none(len: usize) -> Self {
        Self(vec![Penalty::ridge(0.0); len])
    }

    pub(crate) fn is_none(&self) -> bool {
        self.0.iter().all(|penalty| penalty.lasso + penalty.ridge == 0.0)
    }

    /// What it adds to the deviance.
    pub(crate) fn cost(&self, weights: &[f64]) -> f64 {
        self.0
            .iter()
            .zip(weights)
            .map(|(penalty, w)| 2.0 * penalty.lasso * w.abs() + penalty.ridge * w * w)
            .sum()
    }

    /// The whole symmetric `gram`, with `extra` on its diagonal.
    fn stiffened(&self, gram: MatRef<'_, f64>, extra: impl Fn(Penalty) -> f64) -> Mat<f64> {
        let entry = |i: usize, j: usize| {
            gram[(i.max(j), i.min(j))] + if i == j { extra(self.0[i]) } else { 0.0 }
        };
        Mat::from_fn(self.0.len(), self.0.len(), entry)
    }

    /// The step to the least of the penalised quadratic model, and the fall in deviance that the
    /// model's curvature accounts for.
    pub(crate) fn step(&self, information: &Information, at: &[f64]) -> Result<(Vec<f64>, f64)> {
        let pull = |i: usize| information.gradient()[i] - self.0[i].ridge * at[i];
        let pulls: Vec<f64> = (0..at.len()).map(pull).collect();
        let curvature = self.stiffened(information.gram(), |penalty| penalty.ridge);
        let step = match self.0.iter().any(|penalty| penalty.lasso > 0.0) {
            true => self.lasso_step(&curvature, pulls, at),
            false => Cholesky::with_jitter(curvature.as_ref())?.solve(&pulls)?,
        };
        let fall = (0..at.len()).map(|i| step[i] * dot(curvature.col_as_slice(i), &step)).sum();
        Ok((step, fall))
    }

    /// Coordinate descent finds which weights are zero. It crawls along a valley, so every so often
    /// the rest are solved for at once.
    fn lasso_step(&self, curvature: &Mat<f64>, mut pulls: Vec<f64>, at: &[f64]) -> Vec<f64> {
        let mut weights = at.to_vec();
        let mut shift = |weights: &mut [f64], pulls: &mut [f64], i: usize, to: f64| {
            let change = to - std::mem::replace(&mut weights[i], to);
            if change != 0.0 {
                add_scaled(pulls, -change, curvature.col_as_slice(i));
            }
            curvature[(i, i)] * change * change
        };
        let mut largest: f64 = 0.0;
        for sweep in 1..=2000 {
            let mut gain = 0.0;
            for i in (0..at.len()).filter(|&i| curvature[(i, i)] > 0.0) {
                let (own, lasso) = (curvature[(i, i)] * weights[i] + pulls[i], self.0[i].lasso);
                gain += shift(
                    &mut weights,
                    &mut pulls,
                    i,
                    (own - own.clamp(-lasso, lasso)) / curvature[(i, i)],
                );
            }
            largest = largest.max(gain);
            if gain <= 1e-14 * largest {
                break;
            }
            if sweep % 8 == 0 {
                self.leap(curvature, &mut weights, &mut pulls, &mut shift);
            }
        }
        weights.iter().zip(at).map(|(to, from)| to - from).collect()
    }

    /// Moves the weights that are not zero towards their joint least, until one would change its
    /// sign.
    fn leap(
        &self,
        curvature: &Mat<f64>,
        weights: &mut [f64],
        pulls: &mut [f64],
        shift: &mut impl FnMut(&mut [f64], &mut [f64], usize, f64) -> f64,
    ) {
        let active: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] != 0.0).collect();
        let part =
            Mat::from_fn(active.len(), active.len(), |i, j| curvature[(active[i], active[j])]);
        let own: Vec<f64> =
            active.iter().map(|&i| pulls[i] - self.0[i].lasso.copysign(weights[i])).collect();
        let Ok(step) = Cholesky::with_jitter(part.as_ref()).and_then(|factor| factor.solve(&own))
        else {
            return;
        };
        let room = |(&i, step): (&usize, &f64)| {
            Some(-weights[i] / step).filter(|&room| room > 0.0 && self.0[i].lasso > 0.0)
        };
        let share = active.iter().zip(&step).filter_map(room).fold(1.0, f64::min);
        for (&i, step) in active.iter().zip(&step) {
            shift(weights, pulls, i, weights[i] + share * step);
        }
    }

    /// The factor of the posterior precision, times the likelihood's `scale`, when the penalty is
    /// read as a prior. A normal prior of the same variance stands in for the lasso's.
    pub(crate) fn precision(&self, gram: MatRef<'_, f64>, scale: f64) -> Result<Cholesky> {
        let prior =
            |penalty: Penalty| penalty.ridge + 0.5 * penalty.lasso.powi(2) / scale.max(1e-100);
        Cholesky::with_jitter(self.stiffened(gram, prior).as_ref())
    }

    /// The effective number of weights: the trace of the hat matrix of those that are not zero.
    pub(crate) fn degrees(&self, gram: MatRef<'_, f64>, weights: &[f64]) -> Result<f64> {
        let active: Vec<usize> =
            (0..weights.len()).filter(|&i| weights[i] != 0.0 || self.0[i].lasso == 0.0).collect();
        if active.iter().all(|&i| self.0[i].ridge == 0.0) {
            return Ok(active.len() as f64);
        }
        let curvature = self.stiffened(gram, |penalty| penalty.ridge);
        let part =
            Mat::from_fn(active.len(), active.len(), |i, j| curvature[(active[i], active[j])]);
        let inverse = Cholesky::with_jitter(part.as_ref())?.inverse();
        Ok(active.iter().enumerate().map(|(k, &i)| 1.0 - self.0[i].ridge * inverse[(k, k)]).sum())
    }
}
