//! A GLM as an objective for `uq-opt`.

use uq_core::Likelihood;
use uq_core::simd::{add_scaled, dot};
use uq_linalg::rowwise::add_combination;
use uq_opt::{Objective, OptimiserBuilder};

use super::design::Block;
use crate::basis::Basis;
use crate::{Data, Penalty};

/// Half a row's deviance, on standardised inputs.
pub(crate) struct Loss<'a> {
    pub(crate) data: &'a Data<'a>,
    pub(crate) basis: &'a Basis,
    pub(crate) likelihood: Likelihood,
    pub(crate) penalty: Option<Penalty>,
    /// The rows' usual weight.
    pub(crate) unit: f64,
    /// For rows that are part of a stream, the number of the first one.
    pub(crate) first: Option<usize>,
}

/// `optimiser` with the lasso part of a penalty. The loss has the ridge.
pub(crate) fn penalised(
    optimiser: OptimiserBuilder,
    penalty: Option<Penalty>,
    basis: &Basis,
) -> OptimiserBuilder {
    let Some(Penalty { lasso, .. }) = penalty.filter(|penalty| penalty.lasso > 0.0) else {
        return optimiser;
    };
    let each = (0..basis.len()).map(|i| if basis.intercept && i == 0 { 0.0 } else { lasso });
    optimiser.l1(&each.collect::<Vec<_>>())
}

impl Loss<'_> {
    /// Visits the `samples` in runs of consecutive rows, with their slopes and roots. Returns their
    /// mean loss.
    fn visit(
        &self,
        point: &[f64],
        samples: &[usize],
        mut each: impl FnMut(&mut Block, f64),
    ) -> f64 {
        let (mut block, mut deviance) = (Block::default(), 0.0);
        let share = (self.unit * samples.len() as f64).recip();
        for run in samples.chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(64)) {
            let row = run[0].wrapping_sub(self.first.unwrap_or(0));
            block.load(self.data, self.basis, row..row + run.len());
            block.predict(point);
            deviance += block.terms(&self.likelihood);
            each(&mut block, share);
        }
        0.5 * share * deviance
    }
}

impl Objective for Loss<'_> {
    fn rows(&self) -> Option<usize> {
        self.first.is_none().then(|| self.data.len())
    }

    fn evaluate(&self, point: &[f64], samples: &[usize], gradient: &mut [f64]) -> f64 {
        let loss = self.visit(point, samples, |block, share| {
            block.slopes.iter_mut().for_each(|slope| *slope *= -share);
            add_combination(gradient, &block.features, &block.slopes);
        });
        let (ridge, first) =
            (self.penalty.map_or(0.0, |penalty| penalty.ridge), usize::from(self.basis.intercept));
        add_scaled(&mut gradient[first..], ridge, &point[first..]);
        loss + 0.5 * ridge * dot(&point[first..], &point[first..])
    }

    fn hessian(&self, point: &[f64], samples: &[usize], hessian: &mut [f64]) {
        self.visit(point, samples, |block, share| {
            for (features, root) in block.features.chunks_exact(point.len()).zip(&block.values) {
                let lines = hessian.chunks_exact_mut(point.len()).zip(features);
                lines.for_each(|(line, feature)| {
                    add_scaled(line, share * root * root * feature, features)
                });
            }
        });
    }
}
