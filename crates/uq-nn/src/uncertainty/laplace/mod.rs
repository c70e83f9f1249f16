//! Laplace's approximation in the output layer, over the features that the hidden layers give.
//!
//! Each output's weights, the bias among them, have the prior N(0, s²I) and a posterior of their
//! own. s and a Gaussian's noise maximise the evidence, by MacKay's updates. A fit takes O(nh² + h³)
//! for h features, and a prediction or an update O(h²) for each output.

mod spectrum;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use uq_core::special::log_softmax;
use uq_core::{Error, Family, Prediction, Result, check};
use uq_linalg::{Information, Projection, WeightPosterior, threads};
use uq_opt::Generator;

use super::belief::{Belief, widen};
use crate::head::{Head, LEAST_SD};
use crate::pass::Pass;
use crate::stack::Stack;
use crate::train::Table;
pub(crate) use spectrum::Given;
use spectrum::Spectrum;

/// The draws of the log odds that a class's probability is averaged over.
const DRAWS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LastLayer {
    pub(crate) prior_sd: f64,
    /// A Gaussian's, in standard units. It is 1 for other families.
    pub(crate) noise_sd: f64,
    /// For each output, how far its weights are from the network's, in units of `prior_sd`.
    posteriors: Vec<WeightPosterior>,
    /// For classes, each draw's standard normal value for each output.
    draws: Vec<f64>,
}

/// For one output of a row: its family, its target, and what is added to it to give the latent
/// value. A class is binomial against the others, which are held where they are.
fn lesson(head: Head, outputs: &[f64], output: usize, [y, level]: [f64; 2]) -> (Family, f64, f64) {
    match head.family() {
        Some(family) => (family, y, level),
        None => {
            let mut others = outputs.to_vec();
            others.remove(output);
            let first = others[0];
            log_softmax(&mut others);
            (Family::Binomial, f64::from(output == y as usize), others[0] - first)
        }
    }
}

impl LastLayer {
    /// Refuses an output layer whose posterior would be too large.
    pub(crate) fn check(stack: &Stack) -> Result<()> {
        let features = stack.last().input.size();
        if features > 2048 || features * features * stack.outputs() > 1 << 26 {
            let found = format!("a list whose last hidden layer has {features} outputs");
            let expected = "at most 2,048 for Laplace's method, and fewer with over 16 classes; end \
                            with a smaller dense layer";
            return Err(Error::from_argument("layers", found, expected));
        }
        Ok(())
    }

    /// The posterior after some `rows` of a table.
    pub(crate) fn fit(
        stack: &Stack,
        parameters: &mut [f32],
        table: &Table,
        rows: &[usize],
        given: Given,
    ) -> Result<Self> {
        let (last, outputs) = (stack.last().parameters.clone(), stack.outputs());
        let informations = gather(stack, parameters, table, rows)?;
        let mut spectrum = Spectrum::default();
        let mut bases = Vec::new();
        for (output, information) in informations.iter().enumerate() {
            let own = parameters[last.clone()][output..].iter().step_by(outputs);
            bases.push(spectrum.add(information, &own.map(|&w| w.into()).collect::<Vec<_>>())?);
        }
        let is_gaussian = table.head.family() == Some(Family::Gaussian);
        let moves = is_gaussian && !given.weights;
        let squares = is_gaussian.then(|| (informations[0].log_likelihood, rows.len() as f64));
        let least_noise = LEAST_SD
            * rows
                .iter()
                .map(|&row| table.target(row)[0])
                .collect::<uq_core::Moments>()
                .variance()
                .sqrt()
                .clamp(1e-10, 1.0);
        let (prior_sd, noise_sd, weights) = spectrum.tune(given, moves, squares, least_noise);
        if moves {
            for (feature, weight) in parameters[last].iter_mut().enumerate() {
                let along = bases[0].row(feature).iter().zip(&weights);
                *weight = along.map(|(entry, weight)| entry * weight).sum::<f64>() as f32;
            }
        }

        let posterior = |information: &Information| {
            let gram = information.gram() * faer::Scale((prior_sd / noise_sd).powi(2));
            WeightPosterior::from_information(gram.as_ref(), &vec![0.0; gram.nrows()])
        };
        let posteriors = informations.iter().map(posterior).collect::<Result<_>>()?;
        let draws = if table.head.classes().is_some() { even_draws(outputs)? } else { Vec::new() };
        Ok(Self { prior_sd, noise_sd, posteriors, draws })
    }

    pub(crate) fn validate(&self, stack: &Stack, head: Head) -> Result<()> {
        check::positive("the prior's sd", self.prior_sd)?;
        check::positive("the noise's sd", self.noise_sd)?;
        check::vector("draw", &self.draws, head.classes().map_or(0, |_| DRAWS * stack.outputs()))?;
        check::length("posteriors", stack.outputs(), self.posteriors.len())?;
        self.posteriors.iter().try_for_each(|posterior| {
            posterior.validate()?;
            check::length("weights", stack.last().input.size() + 1, posterior.mean().len())?;
            // In standard units, a usable target can be up to 1e190.
            let is_sound =
                |&own: &f64| check::parameter("a weight", own, own.abs() < 1e200, "within ±1e200");
            posterior.mean().iter().try_for_each(is_sound)
        })
    }

    fn project(&self, features: &[f32]) -> Result<Vec<Projection>> {
        let scaled = features.iter().chain(&[1.0]).map(|&value| self.prior_sd * widen(value));
        let features: Vec<f64> = scaled.map(check::nearest_usable).collect();
        self.posteriors.iter().map(|posterior| posterior.project(&features)).collect()
    }

    pub(crate) fn belief(&self, head: Head, outputs: &[f64], features: &[f32]) -> Result<Belief> {
        let projections = self.project(features)?;
        if head.classes().is_none() {
            let Projection { mean, variance, .. } = projections[0];
            let noise = self.noise_sd.powi(2);
            return Ok(Belief::Number { mean: outputs[0] + mean, ignorance: variance, noise });
        }
        let each = self.draws.iter().zip(outputs.iter().zip(&projections).cycle());
        let draws = each.map(|(z, (output, own))| output + own.mean + z * own.variance.sqrt());
        Ok(Belief::of(head, &draws.collect::<Vec<_>>()))
    }

    /// Learns a row's `target`, which is as [`Head::loss`] takes it. A Gaussian's noise has so much
    /// `extra_variance`.
    pub(crate) fn learn(
        &mut self,
        head: Head,
        outputs: &[f32],
        features: &[f32],
        target: [f64; 2],
        extra_variance: f64,
    ) -> Result<()> {
        let projections = self.project(features)?;
        let means: Vec<f64> = outputs
            .iter()
            .zip(&projections)
            .map(|(&output, own)| widen(output) + own.mean)
            .collect();
        for (output, (posterior, own)) in self.posteriors.iter_mut().zip(&projections).enumerate() {
            let (family, y, offset) = lesson(head, &means, output, target);
            let mean = means[output] + offset;
            let (reading, noise) = match family {
                Family::Gaussian => (y, self.noise_sd.powi(2) + extra_variance),
                _ => family.stand_in(y, mean, own.variance),
            };
            posterior.condition(own, own.mean + (reading - mean), noise.max(own.least_noise))?;
        }
        Ok(())
    }

    /// Lets the weights drift: the posterior keeps this share of its distance from the prior, which
    /// is then centred on the network's own weights.
    pub(crate) fn fade(&mut self, retention: f64) -> Result<()> {
        self.posteriors.iter_mut().try_for_each(|own| own.fade(&vec![retention; own.mean().len()]))
    }

    /// Moves the output layer's `parameters` by what has been learnt since the fit.
    pub(crate) fn add_to(&self, parameters: &mut [f32]) {
        for (output, posterior) in self.posteriors.iter().enumerate() {
            let own = parameters[output..].iter_mut().step_by(self.posteriors.len());
            own.zip(posterior.mean())
                .for_each(|(weight, by)| *weight += (self.prior_sd * by) as f32);
        }
    }
}

/// What the rows say about each output's weights. In place of a Gaussian's log likelihood it has the
/// sum of its squared errors.
fn gather(
    stack: &Stack,
    parameters: &[f32],
    table: &Table,
    rows: &[usize],
) -> Result<Vec<Information>> {
    let len = stack.last().input.size() + 1;
    let stretch = |range: std::ops::Range<usize>| {
        let mut sums = vec![Information::new(len); stack.outputs()];
        let mut pass = Pass::for_prediction(stack, range.len());
        for block in rows[range].chunks(128) {
            let (mut features, mut outputs) = (Vec::new(), Vec::new());
            for tile in block.chunks(pass.capacity) {
                pass.inputs(tile.len()).zip(tile).for_each(|(into, &row)| table.fill(row, into));
                pass.forward(parameters, 0);
                features.extend(
                    pass.features()
                        .flat_map(|own| own.iter().map(|&value| widen(value)).chain([1.0])),
                );
                outputs.extend(pass.outputs().flatten().map(|&value| widen(value)));
            }
            for (output, sum) in sums.iter_mut().enumerate() {
                let mut each = |(outputs, &row): (&[f64], &usize)| {
                    let (family, y, offset) =
                        lesson(table.head, outputs, output, table.target(row));
                    let latent = outputs[output] + offset;
                    let latent = if family == Family::Poisson { latent.min(100.0) } else { latent };
                    let working = family.working(y, latent);
                    sum.log_likelihood += working.slope.powi(2);
                    (working.slope, working.weight.sqrt())
                };
                let (slopes, roots): (Vec<f64>, Vec<f64>) =
                    outputs.chunks_exact(stack.outputs()).zip(block).map(&mut each).unzip();
                sum.add_rows(&mut features.clone(), &slopes, &roots)?;
            }
        }
        Ok(sums)
    };
    threads::sum(rows.len(), stretch, |sums: &mut Vec<Information>, others| {
        sums.iter_mut().zip(&others).try_for_each(|(sum, other)| sum.merge(other))
    })
}

/// For each output, evenly spaced quantiles of the normal in an order of its own.
fn even_draws(outputs: usize) -> Result<Vec<f64>> {
    let normal = Prediction::normal(0.0, 1.0)?;
    let quantiles = (0..DRAWS).map(|i| normal.quantile((i as f64 + 0.5) / DRAWS as f64));
    let (mut values, mut random) =
        (quantiles.collect::<Result<Vec<_>>>()?, Generator::seed_from_u64(0));
    let mut draws = vec![0.0; DRAWS * outputs];
    for output in 0..outputs {
        values.shuffle(&mut random);
        draws[output..].iter_mut().step_by(outputs).zip(&values).for_each(|(draw, z)| *draw = *z);
    }
    Ok(draws)
}
