//! Passes over the rows, in blocks that stay in cache and are shared among threads.

use std::ops::Range;

use faer::{Mat, MatRef};
use uq_core::simd::{dot, vectorised};
use uq_core::{Likelihood, Result};
use uq_linalg::{Information, product, rowwise, threads};

use crate::Data;
use crate::basis::Basis;
use crate::table::Table;

/// The rows of a block.
const BLOCK: usize = 256;

/// A pass of fewer operations than this stays on the calling thread.
const SHARED: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Design<'a> {
    pub(crate) table: Table<'a>,
    pub(crate) basis: &'a Basis,
    /// Only one block in this many is looked at.
    pub(crate) stride: usize,
}

/// Some rows, and room for what is worked out about each.
#[derive(Default)]
pub(crate) struct Block {
    /// Their positions in the whole table.
    pub(crate) rows: Range<usize>,
    /// One row after another.
    pub(crate) features: Vec<f64>,
    pub(crate) y: Vec<f64>,
    pub(crate) weights: Vec<f64>,
    pub(crate) offsets: Vec<f64>,
    /// Empty if the rows have none.
    pub(crate) frequencies: Vec<f64>,
    /// The log likelihood's derivatives in the linear predictor.
    pub(crate) slopes: Vec<f64>,
    /// The linear predictors, and after `terms` the roots of the working weights.
    pub(crate) values: Vec<f64>,
    /// After `terms`, each row's deviance before its weight.
    pub(crate) deviances: Vec<f64>,
}

impl Block {
    pub(crate) fn load(&mut self, data: &Data<'_>, basis: &Basis, rows: Range<usize>) {
        let len = rows.len();
        self.features.resize(len * basis.len(), 1.0);
        if basis.inputs() > 0 {
            basis.fill(data.x.slice(rows.clone()), &mut self.features);
        } else {
            self.features.fill(1.0);
        }
        self.weights.resize(len, 1.0);
        for column in [
            &mut self.y,
            &mut self.offsets,
            &mut self.slopes,
            &mut self.values,
            &mut self.deviances,
        ] {
            column.resize(len, 0.0);
        }
        if data.is_plain() {
            self.y.copy_from_slice(&data.y[rows.clone()]);
        } else {
            for (i, row) in rows.clone().enumerate() {
                (self.y[i], self.weights[i]) = data.observation(row);
                self.offsets[i] = data.case(row).shift();
            }
        }
        self.frequencies.clear();
        self.frequencies.extend(data.frequencies.map_or(&[][..], |all| &all[rows.clone()]));
        self.rows = rows;
    }

    /// Sets `values` to the features times `weights`.
    pub(crate) fn combine(&mut self, weights: &[f64]) {
        rowwise::inner_products(&mut self.values, &self.features, weights);
    }

    /// Sets `values` to the linear predictors.
    pub(crate) fn predict(&mut self, weights: &[f64]) {
        self.combine(weights);
        uq_core::simd::add_scaled(&mut self.values, 1.0, &self.offsets);
    }

    /// Turns the linear predictors into slopes and roots, and returns the deviance.
    pub(crate) fn terms(&mut self, likelihood: &Likelihood) -> f64 {
        likelihood.terms(
            &self.y,
            &self.weights,
            &mut self.values,
            [&mut self.slopes, &mut self.deviances],
        )
    }

    /// Each row's share of the trace of the hat matrix, once there are roots. `whitening` is L⁻¹,
    /// with LL' the information.
    pub(crate) fn leverages(&self, whitening: &Mat<f64>) -> Result<Vec<f64>> {
        let rows =
            MatRef::from_column_major_slice(&self.features, whitening.ncols(), self.values.len());
        let white = product(whitening.as_ref(), rows)?;
        let leverage = |(i, root): (usize, &f64)| {
            root * root * dot(white.col_as_slice(i), white.col_as_slice(i))
        };
        Ok(self.values.iter().enumerate().map(leverage).collect())
    }

    /// The sum of squared Pearson residuals, once there are roots.
    pub(crate) fn pearson(&self) -> f64 {
        let square =
            |(slope, root): (&f64, &f64)| if *root > 0.0 { (slope / root).powi(2) } else { 0.0 };
        vectorised(
            #[inline(always)]
            || self.slopes.iter().zip(&self.values).map(square).sum(),
        )
    }
}

impl<'a> Design<'a> {
    pub(crate) fn new(table: Table<'a>, basis: &'a Basis) -> Self {
        Self { table, basis, stride: 1 }
    }

    /// Visits every block. The result does not depend on the number of threads.
    pub(crate) fn fold<T: Send>(
        &self,
        empty: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &mut Block) -> Result<()> + Sync,
        merge: impl Fn(&mut T, T) -> Result<()> + Sync,
    ) -> Result<T> {
        self.fold_blocks(&empty, &visit, &merge)
    }

    /// The body of [`fold`](Self::fold), compiled once for each `T` instead of for each closure.
    fn fold_blocks<T: Send>(
        &self,
        empty: &(dyn Fn() -> T + Sync),
        visit: &(dyn Fn(&mut T, &mut Block) -> Result<()> + Sync),
        merge: &(dyn Fn(&mut T, T) -> Result<()> + Sync),
    ) -> Result<T> {
        let mut total = None;
        self.table.each(|data, before| {
            let work = |rows: Range<usize>| {
                let (mut sum, mut block) = (empty(), Block::default());
                for first in rows.clone().step_by(BLOCK * self.stride) {
                    block.load(data, self.basis, first..rows.end.min(first + BLOCK));
                    block.rows = before + first..before + block.rows.end;
                    visit(&mut sum, &mut block)?;
                }
                Ok(sum)
            };
            let own = match data.len() * (self.basis.len().pow(2) + 64) < SHARED {
                true => work(0..data.len()),
                false => threads::sum(data.len(), work, merge),
            }?;
            threads::gather(&mut total, own, merge)
        })?;
        Ok(total.unwrap_or_else(empty))
    }

    /// The totals of what `terms` gives for each block.
    pub(crate) fn sum<const N: usize>(
        &self,
        terms: impl Fn(&mut Block) -> [f64; N] + Sync,
    ) -> Result<[f64; N]> {
        let add = |sum: &mut [f64; N], terms: [f64; N]| {
            sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            Ok(())
        };
        self.fold(|| [0.0; N], |sum, block| add(sum, terms(block)), add)
    }

    /// What `each` gives for each block, in the rows' order.
    pub(crate) fn collect<T: Send>(
        &self,
        each: impl Fn(&mut Block) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let add = |all: &mut Vec<T>, more: Vec<T>| {
            all.extend(more);
            Ok(())
        };
        self.fold(Vec::new, |all, block| add(all, each(block)?), add)
    }

    /// The gradient and the Gram matrix for the slopes and roots that `prepare` sets. It returns
    /// the block's deviance.
    pub(crate) fn gather(
        &self,
        prepare: impl Fn(&mut Block) -> Result<f64> + Sync,
    ) -> Result<Information> {
        let visit = |sum: &mut Information, block: &mut Block| {
            sum.log_likelihood -= 0.5 * prepare(block)?;
            sum.add_rows(&mut block.features, &block.slopes, &block.values)
        };
        self.fold(|| Information::new(self.basis.len()), visit, |sum, other| sum.merge(&other))
    }
}
