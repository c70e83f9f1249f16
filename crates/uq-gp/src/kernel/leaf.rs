//! The values and derivatives of one fitted term.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use uq_core::simd::{Arithmetic, dot, fused, multiply, sum_runs, vectorised};
use uq_core::{Result, Scale, check};

use super::custom::{Custom, STEP};
use super::distance::{Axis, CHUNK, Pairs, squares};
use super::profile::rational;
use super::{Form, Parameter, Profile};
use crate::points::Points;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Leaf {
    pub(super) form: Form,
    pub(super) inputs: Vec<usize>,
    /// For each of those inputs. A linear kernel's origin is the centre.
    pub(super) scales: Vec<Scale>,
    pub(super) shared_length: bool,
    /// Its place among the kernel's parameters, which are in the order of `Form::parameters`.
    pub(super) parameters: Range<usize>,
}

impl Leaf {
    /// Writes k for each pair, given the leaf's own parameters.
    pub(super) fn fill(&self, own: &[Parameter], pairs: Pairs<'_>, out: &mut [f64]) {
        let variance = own.first().map_or(0.0, |sd| sd.value.powi(2));
        match &self.form {
            Form::Constant => out.fill(variance),
            Form::Linear => fused(
                #[inline(always)]
                |math| {
                    out.fill(0.0);
                    let whole = self.inputs.len() / 4 * 4;
                    for k in (0..whole).step_by(4) {
                        self.add_products(math, [k, k + 1, k + 2, k + 3], own, pairs, out);
                    }
                    for k in whole..self.inputs.len() {
                        self.add_products(math, [k], own, pairs, out);
                    }
                },
            ),
            Form::Custom(custom) => {
                custom.fill(&self.inputs, &values(&own[1..]), pairs, out);
                out.iter_mut().for_each(|k| *k *= variance);
            }
            form => fused(
                #[inline(always)]
                |math| {
                    self.squares(math, own, pairs, out);
                    if let Some(profile) = profile(form) {
                        return profile.apply(math, out, |correlation, _| variance * correlation);
                    }
                    let alpha = own[own.len() - 1].value;
                    for k in out {
                        *k = variance * rational(math, alpha, *k)[0];
                    }
                },
            ),
        }
    }

    /// k(x, x).
    pub(super) fn variance(&self, own: &[Parameter], x: &[f64]) -> f64 {
        if self.is_stationary() {
            return own[0].value.powi(2);
        }
        let mut point = Points::new(x.len());
        point.push(x);
        self.diagonal(own, &point)[0]
    }

    pub(super) fn is_stationary(&self) -> bool {
        !matches!(self.form, Form::Linear | Form::Custom(_))
    }

    /// k(x, x) for each point.
    pub(super) fn diagonal(&self, own: &[Parameter], points: &Points) -> Vec<f64> {
        let mut out = vec![0.0; points.len()];
        match &self.form {
            Form::Linear => vectorised(
                #[inline(always)]
                || {
                    for ((&input, scale), slope) in self.inputs.iter().zip(&self.scales).zip(own) {
                        let (slope, origin) = (slope.value, scale.centre);
                        for (k, z) in out.iter_mut().zip(&points.columns()[input]) {
                            *k += (slope * (z - origin)).powi(2);
                        }
                    }
                },
            ),
            Form::Custom(_) => points.for_each(0..points.len(), |first, x| {
                self.fill(own, Pairs { points, first, x }, &mut out[first..=first]);
            }),
            _ => out.fill(own[0].value.powi(2)),
        }
        out
    }

    /// Adds the derivatives of Σ weights·k, in the log of each parameter and in `pairs.x`. There are
    /// at most `CHUNK` weights.
    pub(super) fn pull(
        &self,
        own: &[Parameter],
        pairs: Pairs<'_>,
        weights: &[f64],
        by_logs: &mut [f64],
        by_x: &mut [f64],
    ) {
        match &self.form {
            Form::Constant => {
                by_logs[0] += 2.0 * own[0].value.powi(2) * weights.iter().sum::<f64>()
            }
            Form::Linear => {
                for (k, (&input, scale)) in self.inputs.iter().zip(&self.scales).enumerate() {
                    let ((column, x), origin) = (pairs.along(input, weights.len()), scale.centre);
                    let slope = own[k].value;
                    let [sum] =
                        sum_runs(column, weights, |z, weight| [slope * (z - origin) * weight]);
                    by_logs[k] += 2.0 * sum * (slope * (x - origin));
                    by_x[input] += sum * slope;
                }
            }
            Form::Custom(custom) => self.pull_custom(custom, own, pairs, weights, by_logs, by_x),
            _ => self.pull_radial(own, pairs, weights, by_logs, by_x),
        }
    }

    fn pull_radial(
        &self,
        own: &[Parameter],
        pairs: Pairs<'_>,
        weights: &[f64],
        by_logs: &mut [f64],
        by_x: &mut [f64],
    ) {
        let (mut slopes, mut correlations) = ([0.0; CHUNK], [0.0; CHUNK]);
        let (slopes, correlations) =
            (&mut slopes[..weights.len()], &mut correlations[..weights.len()]);
        let (variance, last) = (own[0].value.powi(2), own.len() - 1);
        fused(
            #[inline(always)]
            |math| {
                self.squares(math, own, pairs, slopes);
                if let Some(profile) = profile(&self.form) {
                    return profile.apply_both(math, slopes, correlations);
                }
                let (alpha, mut by_alpha) = (own[last].value, [0.0; CHUNK]);
                for ((slope, correlation), by) in
                    slopes.iter_mut().zip(&mut *correlations).zip(&mut by_alpha)
                {
                    [*correlation, *slope, *by] = rational(math, alpha, *slope);
                }
                by_logs[last] += variance * dot(&by_alpha, weights);
            },
        );
        by_logs[0] += 2.0 * variance * dot(correlations, weights);
        multiply(slopes, weights);
        for k in 0..self.inputs.len() {
            let axis = if self.form == Form::Periodic {
                self.circular(own, k)
            } else {
                self.straight(own, k)
            };
            let pull = axis.pull(pairs, slopes);
            by_logs[self.length_of(k)] += variance * pull.by_length;
            by_x[axis.input] += variance * pull.by_x;
            if self.form == Form::Periodic {
                by_logs[own.len() - self.inputs.len() + k] += variance * pull.by_period;
            }
        }
    }

    fn pull_custom(
        &self,
        custom: &Custom,
        own: &[Parameter],
        pairs: Pairs<'_>,
        weights: &[f64],
        by_logs: &mut [f64],
        by_x: &mut [f64],
    ) {
        let sum = |parameters: &[f64], x: &[f64]| {
            let out = &mut [0.0; CHUNK][..weights.len()];
            custom.fill(&self.inputs, parameters, Pairs { x, ..pairs }, out);
            own[0].value.powi(2) * dot(out, weights)
        };
        let moved = |values: &[f64], index: usize, to: f64| {
            let mut values = values.to_vec();
            values[index] = to;
            values
        };
        let parameters = values(&own[1..]);
        by_logs[0] += 2.0 * sum(&parameters, pairs.x);
        for (k, value) in parameters.iter().enumerate() {
            let at = |step: f64| sum(&moved(&parameters, k, value * step.exp()), pairs.x);
            by_logs[1 + k] += (at(STEP) - at(-STEP)) / (2.0 * STEP);
        }
        for (&input, scale) in self.inputs.iter().zip(&self.scales) {
            let [up, down] = [STEP, -STEP].map(|step| pairs.x[input] + step * scale.spread);
            let at = |to: f64| sum(&parameters, &moved(pairs.x, input, to));
            by_x[input] += if up > down { (at(up) - at(down)) / (up - down) } else { 0.0 };
        }
    }

    /// Adds a linear kernel's terms for some of its inputs, which share the loads and stores.
    #[inline(always)]
    fn add_products<const N: usize>(
        &self,
        math: Arithmetic,
        which: [usize; N],
        own: &[Parameter],
        pairs: Pairs<'_>,
        out: &mut [f64],
    ) {
        let (len, mut terms) = (out.len(), [(&[][..], 0.0, 0.0); N]);
        for (term, k) in terms.iter_mut().zip(which) {
            let ((column, x), origin) = (pairs.along(self.inputs[k], len), self.scales[k].centre);
            *term = (column, origin, own[k].value * (own[k].value * (x - origin)));
        }
        for i in 0..len {
            let mut sum = out[i];
            for (column, origin, factor) in &terms {
                sum = math.mul_add(column[i] - origin, *factor, sum);
            }
            out[i] = sum;
        }
    }

    #[inline(always)]
    fn squares(&self, math: Arithmetic, own: &[Parameter], pairs: Pairs<'_>, out: &mut [f64]) {
        match self.form {
            Form::Periodic => {
                squares(math, self.inputs.len(), |k| self.circular(own, k), pairs, out)
            }
            _ => squares(math, self.inputs.len(), |k| self.straight(own, k), pairs, out),
        }
    }

    #[inline(always)]
    fn straight(&self, own: &[Parameter], k: usize) -> Axis {
        Axis::straight(self.inputs[k], own[self.length_of(k)].value)
    }

    #[inline(always)]
    fn circular(&self, own: &[Parameter], k: usize) -> Axis {
        let period = own[own.len() - self.inputs.len() + k].value;
        Axis::circular(self.inputs[k], own[self.length_of(k)].value, period)
    }

    #[inline(always)]
    fn length_of(&self, k: usize) -> usize {
        if self.shared_length { 1 } else { 1 + k }
    }

    /// How many values the parameter `name` has.
    pub(super) fn count(&self, name: &str, per_input: bool) -> usize {
        if per_input && !(self.shared_length && name == "length") { self.inputs.len() } else { 1 }
    }

    pub(super) fn validate(&self, inputs: usize, parameters: usize) -> Result<()> {
        self.inputs.iter().try_for_each(|&input| check::index(input, inputs))?;
        check::length("scales", self.inputs.len(), self.scales.len())?;
        check::index(self.parameters.end, parameters + 1)?;
        check::index(self.parameters.start, self.parameters.end)?;
        let least = self.form.parameters().iter().map(|&(name, each)| self.count(name, each)).sum();
        let found = self.parameters.len();
        let extra = matches!(self.form, Form::Custom(_)) && found > least;
        check::length("parameters", if extra { found } else { least }, found)
    }
}

/// The profile of a kernel of distance, unless it is the rational quadratic.
#[inline(always)]
fn profile(form: &Form) -> Option<Profile> {
    match form {
        Form::Stationary(profile) => Some(*profile),
        Form::Periodic => Some(Profile::Rbf),
        _ => None,
    }
}

fn values(parameters: &[Parameter]) -> Vec<f64> {
    parameters.iter().map(|parameter| parameter.value).collect()
}
