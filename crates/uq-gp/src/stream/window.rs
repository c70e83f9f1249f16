//! The latest rows, from which scales and hyperparameters are learnt.

use serde::{Deserialize, Serialize};
use uq_core::{Moments, Observation, Result, Scale, check};

use super::compressed::CompressedGp;
use super::objective::Block;
use super::parameters::Units;
use crate::points::Points;

const ROWS: usize = 1024;
/// Rows in a block. Its cost is cubic, and 192 is enough to span a week of hourly readings.
const BLOCK_ROWS: usize = 192;
pub(super) const BLOCKS: usize = 2;
/// The most repeats of one target that are kept, so that a stuck sensor cannot crowd out the rest.
const STUCK: usize = 32;
/// How many of the latest rows a replayed model is judged on.
const CONTEST: usize = 64;

/// A row is its inputs and then this many numbers more.
const OTHERS: usize = 4;

#[derive(Clone, Copy)]
struct Row<'a> {
    x: &'a [f64],
    target: f64,
    extra_variance: f64,
    /// Since the previous row that was learnt.
    elapsed: f64,
    /// What the stream's model forecast.
    forecast: f64,
}

impl Row<'_> {
    /// Input `column`, or past the last input the target.
    fn value(&self, column: usize) -> f64 {
        self.x.get(column).copied().unwrap_or(self.target)
    }
}

/// A ring in one allocation. Small ones for each row would settle between tuning's large matrices,
/// and stop the allocator from reusing that room.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Window {
    inputs: usize,
    values: Vec<f64>,
    /// How many rows have ever been kept.
    #[serde(deserialize_with = "uq_core::file::count")]
    kept: u64,
    idle: f64,
}

impl Window {
    pub(super) fn new(inputs: usize) -> Self {
        Self { inputs, values: Vec::new(), kept: 0, idle: 0.0 }
    }

    pub(super) fn push(
        &mut self,
        x: &[f64],
        elapsed: f64,
        forecast: f64,
        observation: Option<Observation>,
    ) {
        self.idle = (self.idle + elapsed).min(1e12);
        let Some(Observation { target, extra_variance }) = observation else { return };
        let repeats = self.rows().rev().take(STUCK).take_while(|row| row.target == target).count();
        self.kept += u64::from(repeats < STUCK);
        self.values.resize(self.len() * (self.inputs + OTHERS), 0.0);
        let place = self.place(self.kept - 1);
        let others: [f64; OTHERS] =
            [target, extra_variance, std::mem::take(&mut self.idle), forecast];
        self.values[place]
            .iter_mut()
            .zip(x.iter().chain(&others))
            .for_each(|(old, new)| *old = *new);
    }

    /// The rows, without any brief burst of values far from all the rest, which would otherwise
    /// set the scale. The latest row always stays, since it may begin a lasting change.
    pub(super) fn sample(&self) -> Sample<'_> {
        let mut rows: Vec<Row> = self.rows().collect();
        let Some(&latest) = rows.last() else { return Sample(rows) };
        for column in 0..=self.inputs {
            let mut values: Vec<f64> = self.rows().map(|row| row.value(column)).collect();
            // The more rows are in the burst, the further out it must be.
            for (share, margin) in [(32, 30.0), (4, 300.0)] {
                let (tail, last) = (values.len() / share, values.len() - 1);
                let [low, high] = [tail, last - tail]
                    .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
                let usual = low - margin * (high - low)..=high + margin * (high - low);
                if high > low && usual.contains(&latest.value(column)) {
                    rows.retain(|row| usual.contains(&row.value(column)));
                }
            }
        }
        Sample(rows)
    }

    pub(super) fn validate(&self, inputs: usize) -> Result<()> {
        check::length("inputs", inputs, self.inputs)?;
        check::length("values in the window", self.len() * (inputs + OTHERS), self.values.len())
    }

    fn len(&self) -> usize {
        self.kept.min(ROWS as u64) as usize
    }

    fn place(&self, row: u64) -> std::ops::Range<usize> {
        let (slot, width) = ((row % ROWS as u64) as usize, self.inputs + OTHERS);
        slot * width..(slot + 1) * width
    }

    /// Oldest first.
    fn rows(&self) -> impl DoubleEndedIterator<Item = Row<'_>> {
        (self.kept - self.len() as u64..self.kept).map(|row| {
            let (x, others) = self.values[self.place(row)].split_at(self.inputs);
            Row {
                x,
                target: others[0],
                extra_variance: others[1],
                elapsed: others[2],
                forecast: others[3],
            }
        })
    }
}

/// The rows of a window that are fit to learn from, oldest first.
pub(super) struct Sample<'a>(Vec<Row<'a>>);

impl Sample<'_> {
    /// Teaches the last `count` rows to `model`. Returns its typical error on the latest of them,
    /// as a share of the stream's own.
    pub(super) fn replay(&self, count: usize, model: &mut CompressedGp) -> Result<f64> {
        let (mut replayed, mut original) = (0.0, 0.0);
        for (age, row) in self.0.iter().rev().take(count).enumerate().rev() {
            let observation =
                Observation { target: row.target, extra_variance: row.extra_variance };
            let (forecast, query) = model.prepare_forecast(row.x, row.elapsed)?;
            model.apply_update(row.x, query, Some(observation))?;
            if age < CONTEST {
                // Square roots keep one large error from deciding.
                replayed += (row.target - forecast.mean()).abs().sqrt();
                original += (row.target - row.forecast).abs().sqrt();
            }
        }
        Ok((replayed / original).powi(2))
    }

    /// The centre and spread of each column.
    pub(super) fn units(&self, inputs: usize) -> Units {
        let scale =
            |column: usize| self.0.iter().map(|row| row.value(column)).collect::<Moments>().scale();
        Units { inputs: (0..inputs).map(scale).collect(), target: scale(inputs) }
    }

    /// The latest runs of rows, in standard units. A run in which the target was stuck says nothing
    /// about the hyperparameters, and is left out.
    pub(super) fn blocks(&self, units: &Units) -> Vec<Block> {
        let moving = |rows: &&[Row]| rows.iter().any(|row| row.target != rows[0].target);
        self.0
            .rchunks(BLOCK_ROWS)
            .filter(moving)
            .take(BLOCKS)
            .map(|rows| block(rows, units))
            .collect()
    }
}

fn block(rows: &[Row], units: &Units) -> Block {
    let target = Scale { spread: units.target_spread(), ..units.target };
    let (mut points, mut times) = (Points::new(units.inputs.len()), Vec::new());
    for row in rows {
        let x: Vec<f64> =
            row.x.iter().zip(&units.inputs).map(|(&x, scale)| scale.standardise(x)).collect();
        points.push(&x);
        times.push(times.last().unwrap_or(&0.0) + row.elapsed);
    }
    Block {
        points,
        times,
        targets: rows.iter().map(|row| target.standardise(row.target)).collect(),
        extra_variances: rows
            .iter()
            .map(|row| (row.extra_variance / target.spread.powi(2)).min(1e12))
            .collect(),
    }
}
