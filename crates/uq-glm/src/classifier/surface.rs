//! The multinomial likelihood as a surface to climb.

use uq_core::simd::{InstructionSet, dot, vectorised};
use uq_core::special::log_softmax;
use uq_core::{ColumnNames, Result, check};
use uq_linalg::Information;

use super::log_odds;
use crate::basis::Basis;
use crate::fit::design::{Block, Design};
use crate::fit::digest::Digest;
use crate::fit::newton::Surface;
use crate::fit::problem::check_separation;
use crate::table::Table;

pub(crate) struct Classes<'a> {
    design: Design<'a>,
    names: Option<&'a ColumnNames>,
}

impl<'a> Classes<'a> {
    pub(crate) fn new(table: Table<'a>, basis: &'a Basis, names: Option<&'a ColumnNames>) -> Self {
        Self { design: Design::new(table, basis), names }
    }

    pub(crate) fn digest(&self, at: &[f64]) -> Result<Digest> {
        let (table, (basis, at)) = (self.design.table, self.design.basis.unrotated(at));
        Digest::of_information(&table, &basis, &at, &Classes::new(table, &basis, None).gather(&at)?)
    }
}

impl Surface for Classes<'_> {
    /// A row's information is a sum over pairs of classes, of the product of their probabilities
    /// times the square of the difference of their log odds' gradients. So each pair has a Gram
    /// matrix of its own.
    fn gather(&self, at: &[f64]) -> Result<Information> {
        let (len, classes) = (self.design.basis.len(), at.len() / self.design.basis.len() + 1);
        let pairs = || (0..classes).flat_map(|k| (0..k).map(move |l| (k, l)));
        let visit = |sums: &mut Vec<Information>, block: &mut Block| {
            // Each class's probability in every row, one class after another.
            let (rows, mut logs) = (block.y.len(), vec![0.0; classes]);
            let (mut shares, mut features) = (vec![0.0; classes * rows], block.features.clone());
            for (own, weights) in shares.chunks_exact_mut(rows).skip(1).zip(at.chunks_exact(len)) {
                block.combine(weights);
                own.copy_from_slice(&block.values);
            }
            for (i, &y) in block.y.iter().enumerate() {
                check::index(y as usize, classes)?;
                (0..classes).for_each(|k| logs[k] = shares[k * rows + i]);
                log_softmax(&mut logs);
                (0..classes).for_each(|k| shares[k * rows + i] = logs[k]);
                sums[0].log_likelihood += block.weights[i] * logs[y as usize];
            }
            InstructionSet::best().exp_in_place(&mut shares);
            pairs().zip(sums).try_for_each(|((k, l), sum)| {
                let own = shares[k * rows..]
                    .iter()
                    .zip(&shares[l * rows..])
                    .zip(block.y.iter().zip(&block.weights));
                let outputs = block.slopes.iter_mut().zip(&mut block.values);
                vectorised(
                    #[inline(always)]
                    || {
                        for ((slope, root), ((first, second), (&y, weight))) in outputs.zip(own) {
                            *slope = weight
                                * (f64::from(y == k as f64) * second
                                    - f64::from(y == l as f64) * first);
                            *root = (weight * first * second).sqrt();
                        }
                    },
                );
                features.copy_from_slice(&block.features);
                sum.add_rows(&mut features, &block.slopes, &block.values)
            })
        };
        let merge = |sums: &mut Vec<Information>, others: Vec<Information>| {
            sums.iter_mut().zip(&others).try_for_each(|(sum, other)| sum.merge(other))
        };
        let sums =
            self.design.fold(|| pairs().map(|_| Information::new(len)).collect(), visit, merge)?;

        let mut whole = Information::new(at.len());
        for ((k, l), sum) in pairs().zip(&sums) {
            let starts = [(k, 1.0), (l, -1.0)].into_iter().filter(|own| own.0 > 0);
            whole.merge_at(
                sum,
                &starts.map(|(class, sign)| ((class - 1) * len, sign)).collect::<Vec<_>>(),
            )?;
        }
        Ok(whole)
    }

    fn check_finite(&self, step: &[f64]) -> Result<()> {
        let len = self.design.basis.len();
        let moves = |block: &mut Block| {
            let rows = block
                .features
                .chunks_exact(len)
                .zip(&block.y)
                .zip(&block.weights)
                .filter(|row| *row.1 > 0.0);
            let row = |((features, &y), _): ((&[f64], &f64), _)| {
                let odds = log_odds(features, step);
                let gaps =
                    || odds.iter().map(|other| other - odds[(y as usize).min(odds.len() - 1)]);
                [gaps().fold(0.0, |most: f64, gap| most.max(gap.abs())), gaps().fold(0.0, f64::max)]
            };
            rows.map(row).collect()
        };
        let largest =
            step.chunks_exact(len).max_by(|a, b| dot(a, a).total_cmp(&dot(b, b))).unwrap_or(step);
        check_separation(&self.design, moves, self.design.basis, largest, self.names)
    }

    fn count(&self) -> f64 {
        self.design.table.source.row_count as f64
    }
}
