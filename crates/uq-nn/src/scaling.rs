//! From the data's units to a network's, and back.

use serde::{Deserialize, Serialize};
use uq_core::simd::vectorised;
use uq_core::{Family, Moments, Result, Rows, Scale, check};

use crate::Shape;
use crate::head::Head;

/// All but wild inputs are within this of zero, and training takes those no farther.
pub(crate) const USUAL: f64 = 12.0;

/// A prediction's inputs stop here, which leaves the layers room before `f32` overflows.
pub(crate) const FARTHEST: f64 = 1e15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    /// One for each channel, since its positions share their weights.
    pub(crate) inputs: Vec<Scale>,
    /// From the first output to the target or its log rate.
    pub(crate) target: Scale,
}

impl Scaling {
    pub(crate) fn of(shape: Shape, head: Head, x: Rows<'_>, y: &[f64]) -> Self {
        let positions = shape.positions();
        let channel = |channel: usize| {
            let own = x.iter().flat_map(|row| &row[channel * positions..][..positions]);
            let usual = usual_values(own.copied().collect());
            let Scale { centre, spread } = usual.iter().copied().collect::<Moments>().scale();
            // A rare indicator would otherwise be far larger than any other input.
            let farthest =
                usual.iter().fold(0.0, |most: f64, value| most.max((value - centre).abs()));
            Scale { centre, spread: spread.max(farthest / USUAL) }
        };
        let target = match head.family() {
            Some(Family::Gaussian) => {
                match usual_values(y.to_vec()).into_iter().collect::<Moments>().scale() {
                    flat if flat.is_flat() => {
                        Scale { spread: 1e-6 * flat.centre.abs().max(1.0), ..flat }
                    }
                    scale => scale,
                }
            }
            Some(Family::Poisson) => Scale {
                centre: Family::Poisson.latent_for(y.iter().sum(), y.len() as f64),
                spread: 1.0,
            },
            _ => Scale::IDENTITY,
        };
        Self { inputs: (0..shape.channels()).map(channel).collect(), target }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check::positive("the target's spread", self.target.spread)?;
        self.inputs.iter().chain([&self.target]).try_for_each(|scale| {
            check::value("a centre", scale.centre)
                .and(check::non_negative("a spread", scale.spread))
        })
    }

    /// Writes a `row` in standard units, none beyond ±`limit`, with its channels innermost.
    pub(crate) fn encode(&self, row: &[f64], limit: f64, into: &mut [f32]) {
        let (channels, positions) = (self.inputs.len(), row.len() / self.inputs.len());
        let standard =
            |scale: &Scale, value: f64| scale.standardise(value).clamp(-limit, limit) as f32;
        vectorised(
            #[inline(always)]
            || match (channels, positions) {
                (1, _) => {
                    into.iter_mut().zip(row).for_each(|(to, &x)| *to = standard(&self.inputs[0], x))
                }
                (_, 1) => {
                    for ((to, &x), scale) in into.iter_mut().zip(row).zip(&self.inputs) {
                        *to = standard(scale, x);
                    }
                }
                _ => {
                    for (channel, own) in row.chunks_exact(positions).enumerate() {
                        let places = into[channel..].iter_mut().step_by(channels);
                        places
                            .zip(own)
                            .for_each(|(to, &x)| *to = standard(&self.inputs[channel], x));
                    }
                }
            },
        );
    }
}

/// All but wild values, whose sd would squeeze the others into a point.
fn usual_values(mut values: Vec<f64>) -> Vec<f64> {
    let mut sample: Vec<f64> =
        values.iter().step_by(values.len() / 20_000 * 2 + 1).copied().collect();
    let outer = sample.len().div_ceil(100).min((sample.len() - 1) / 2);
    let ranks = [outer, sample.len() - 1 - outer];
    let [low, high] = ranks.map(|rank| *sample.select_nth_unstable_by(rank, f64::total_cmp).1);
    let reach = if high > low { 10.0 * (high - low) } else { f64::INFINITY };
    values.retain(|value| (low - reach..=high + reach).contains(value));
    values
}
