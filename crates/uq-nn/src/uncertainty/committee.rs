//! The three ways to doubt a network's outputs. Each turns a row into a [`Belief`].

use serde::{Deserialize, Serialize};
use uq_core::Result;
use uq_linalg::threads::map_in_parallel;

use super::belief::{Belief, widen};
use super::laplace::LastLayer;
use crate::head::Head;
use crate::layers::dropout::derive;
use crate::pass::Pass;
use crate::stack::{Operation, Stack};
use crate::train::Table;

/// The rows that a thread takes at a time.
const CHUNK: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Doubt {
    /// The members disagree.
    Members,
    /// So many masks are drawn from a key. Every row meets the same ones.
    Dropout {
        draws: usize,
        key: u32,
    },
    LastLayer(LastLayer),
}

pub(crate) struct Committee<'a> {
    pub(crate) stack: &'a Stack,
    pub(crate) head: Head,
    /// The parameters of each network.
    pub(crate) members: Vec<&'a [f32]>,
    pub(crate) doubt: &'a Doubt,
}

impl Committee<'_> {
    /// The raw predictions for the rows of `table` at `row_indices`, each with its target.
    pub(crate) fn predict_rows(
        &self,
        table: &Table,
        row_indices: &[usize],
    ) -> Result<Vec<(Belief, f64)>> {
        let write_input = |index: usize, buffer: &mut [f32]| table.fill(row_indices[index], buffer);
        let predictions = self.map(row_indices.len(), write_input, Ok)?;
        Ok(predictions.into_iter().zip(row_indices.iter().map(|&index| table.y[index])).collect())
    }

    /// `finish` of the belief about each of so many `rows`, whose inputs `fill` writes.
    pub(crate) fn map<T: Send>(
        &self,
        rows: usize,
        fill: impl Fn(usize, &mut [f32]) + Sync,
        finish: impl Fn(Belief) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let chunk = |start: usize| {
            let end = rows.min(start + CHUNK);
            let room =
                (end - start).max(if let Doubt::Dropout { .. } = self.doubt { 8 } else { 1 });
            let (mut pass, mut results) = (Pass::for_prediction(self.stack, room), Vec::new());
            for first in (start..end).step_by(pass.capacity) {
                let count = pass.capacity.min(end - first);
                for belief in self.tile(&mut pass, count, &|row, into| fill(first + row, into))? {
                    results.push(finish(belief)?);
                }
            }
            Ok(results)
        };
        if rows <= CHUNK {
            return chunk(0);
        }
        let chunks = map_in_parallel((0..rows).step_by(CHUNK), &chunk).into_iter();
        Ok(chunks.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn tile(
        &self,
        pass: &mut Pass<'_>,
        rows: usize,
        fill: &dyn Fn(usize, &mut [f32]),
    ) -> Result<Vec<Belief>> {
        // Where the rows leave room, draws of dropout go side by side.
        let (count, abreast) = match self.doubt {
            Doubt::Dropout { draws, .. } => (*draws, (pass.capacity / rows).min(*draws)),
            _ => (self.members.len(), 1),
        };
        let (stages, outputs) = (&self.stack.steps, self.stack.outputs());
        let mut draws = vec![0.0; rows * count * outputs];
        for draw in (0..count).step_by(abreast) {
            let places =
                || (draw..draw + abreast).flat_map(|draw| (0..rows).map(move |row| (draw, row)));
            // Draws of dropout agree up to its first layer.
            let first = match self.doubt {
                Doubt::Dropout { .. } if draw > 0 => {
                    stages.iter().position(|stage| matches!(stage.operation, Operation::Dropout(_)))
                }
                _ => None,
            };
            if first.is_none() {
                places()
                    .zip(pass.inputs(rows * abreast))
                    .for_each(|((_, row), into)| fill(row, into));
            }
            if let Doubt::Dropout { key, .. } = self.doubt {
                pass.keys.clear();
                pass.keys.extend(places().map(|(draw, _)| derive(*key, draw as u32)));
            }
            pass.forward(self.members[draw % self.members.len()], first.unwrap_or(0));
            for ((draw, row), values) in places().zip(pass.outputs()).filter(|own| own.0.0 < count)
            {
                let own = &mut draws[(row * count + draw) * outputs..];
                own.iter_mut().zip(values).for_each(|(to, &value)| *to = widen(value));
            }
        }
        let each = draws.chunks_exact(count * outputs);
        match self.doubt {
            Doubt::LastLayer(layer) => each
                .zip(pass.features())
                .map(|(outputs, features)| layer.belief(self.head, outputs, features))
                .collect(),
            _ => Ok(each.map(|draws| Belief::of(self.head, draws)).collect()),
        }
    }
}
