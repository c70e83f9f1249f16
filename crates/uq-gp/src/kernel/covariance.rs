//! A kernel with a value for every parameter. Its gradients are vector-Jacobian products, so no
//! matrix is kept for each parameter.

use faer::{MatMut, MatRef};
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, multiply};
use uq_core::{FileProblem, Result, check};

use super::distance::CHUNK;
use super::leaf::Leaf;
use super::{Form, Kernel, Pairs, Parameter, Setting, Term, Tree};
use crate::matrices::{column, column_mut};
use crate::points::Points;

/// A fitted kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Covariance {
    pub(super) tree: Tree<Leaf>,
    pub(super) inputs: usize,
    pub(crate) parameters: Vec<Parameter>,
}

impl Covariance {
    /// Every parameter, term by term: the sd, then the lengths, then any others.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The number of values in a row.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The name of each term, from left to right.
    pub fn terms(&self) -> Vec<&str> {
        self.tree.leaves().into_iter().map(|leaf| leaf.form.name()).collect()
    }

    /// The terms' names with the operators between them, such as `rbf * periodic + linear`.
    pub fn formula(&self) -> String {
        self.tree.write(&|leaf| leaf.form.name().into())
    }

    /// k(x, z).
    ///
    /// # Errors
    /// If a point has the wrong length or is not finite.
    pub fn between(&self, x: &[f64], z: &[f64]) -> Result<f64> {
        [x, z].iter().try_for_each(|point| check::vector("input", point, self.inputs))?;
        let (mut points, mut value) = (Points::new(self.inputs), [0.0]);
        points.push(z);
        self.fill(Pairs { points: &points, first: 0, x }, &mut value);
        Ok(value[0])
    }

    /// The kernel with each learnt parameter set by `setting`, to fit another model with.
    /// `|p| Setting::fixed(p.value)` keeps them all, and `|p| Setting::near(p.value)` starts from them.
    pub fn to_kernel(&self, setting: impl Fn(&Parameter) -> Setting) -> Kernel {
        Kernel(self.tree.map(&|leaf| {
            let mut term = Term::new(leaf.form.clone()).on(&leaf.inputs);
            term.shared_length = leaf.shared_length;
            if leaf.form == Form::Linear {
                term.origin = Some(leaf.scales.iter().map(|scale| scale.centre).collect());
            }
            let kept = |p: &Parameter| if p.is_fixed() { p.value.into() } else { setting(p) };
            self.own(leaf).chunk_by(|a, b| a.name == b.name).fold(term, |term, group| {
                term.set_each(&group[0].name, &group.iter().map(kept).collect::<Vec<_>>())
            })
        }))
    }

    /// Writes k for each pair.
    pub(crate) fn fill(&self, pairs: Pairs<'_>, out: &mut [f64]) {
        for (index, out) in out.chunks_mut(CHUNK).enumerate() {
            self.fill_part(&self.tree, pairs.skip(index * CHUNK), out);
        }
    }

    /// Writes k(aᵢ, bⱼ) to row i and column j.
    pub(crate) fn cross(&self, a: &Points, b: &Points, mut out: MatMut<'_, f64>) {
        if a.len() >= b.len().min(16) {
            return b.for_each(0..b.len(), |j, x| {
                self.fill(Pairs { points: a, first: 0, x }, column_mut(out.as_mut(), j));
            });
        }
        // The vector loops run along the longer side. A kernel is symmetric to the last bit.
        let mut row = vec![0.0; b.len()];
        a.for_each(0..a.len(), |i, x| {
            self.fill(Pairs { points: b, first: 0, x }, &mut row);
            out.as_mut().row_mut(i).copy_from(faer::RowRef::from_slice(&row));
        });
    }

    /// Writes the columns from `start` on of the points' own matrix. Only its lower triangle is complete.
    pub(crate) fn lower(&self, points: &Points, start: usize, mut out: MatMut<'_, f64>) {
        points.for_each(start..start + out.ncols(), |j, x| {
            let first = super::padded_start(j, points.len());
            self.fill(
                Pairs { points, first, x },
                &mut column_mut(out.as_mut(), j - start)[first..],
            );
        });
    }

    /// k(x, x).
    pub(crate) fn variance(&self, x: &[f64]) -> f64 {
        self.variance_part(&self.tree, x)
    }

    fn variance_part(&self, part: &Tree<Leaf>, x: &[f64]) -> f64 {
        match part {
            Tree::Leaf(leaf) => leaf.variance(self.own(leaf), x),
            Tree::Sum(parts) => parts.iter().map(|own| self.variance_part(own, x)).sum(),
            Tree::Product(parts) => parts.iter().map(|own| self.variance_part(own, x)).product(),
        }
    }

    /// k(x, x) for each point.
    pub(crate) fn diagonal(&self, points: &Points) -> Vec<f64> {
        self.diagonal_part(&self.tree, points)
    }

    fn diagonal_part(&self, part: &Tree<Leaf>, points: &Points) -> Vec<f64> {
        match part {
            Tree::Leaf(leaf) => leaf.diagonal(self.own(leaf), points),
            Tree::Sum(parts) | Tree::Product(parts) => {
                let mut out = self.diagonal_part(&parts[0], points);
                combine(part, &mut out, &self.diagonal_part(&parts[1], points));
                out
            }
        }
    }

    /// Adds the derivatives of Σ weights·k, in the log of each parameter and in `pairs.x`.
    pub(crate) fn pull(
        &self,
        pairs: Pairs<'_>,
        weights: &[f64],
        by_logs: &mut [f64],
        by_x: &mut [f64],
    ) {
        for (index, weights) in weights.chunks(CHUNK).enumerate() {
            self.pull_part(&self.tree, pairs.skip(index * CHUNK), weights, by_logs, by_x);
        }
    }

    /// [`pull`](Self::pull) for a matrix from [`cross`](Self::cross). `by_b` holds point after point.
    pub(crate) fn pull_cross(
        &self,
        [a, b]: [&Points; 2],
        weights: MatRef<'_, f64>,
        by_logs: &mut [f64],
        by_b: &mut [f64],
    ) {
        b.for_each(0..b.len(), |j, x| {
            let by_x = &mut by_b[j * self.inputs..][..self.inputs];
            self.pull(Pairs { points: a, first: 0, x }, column(weights, j), by_logs, by_x);
        });
    }

    /// [`pull`](Self::pull) for the [`diagonal`](Self::diagonal).
    pub(crate) fn pull_diagonal(&self, points: &Points, weights: &[f64], by_logs: &mut [f64]) {
        let (distinct, mut unused) = (self.distinct_variances(points), vec![0.0; self.inputs]);
        points.for_each(0..distinct, |first, x| {
            let weight = if distinct == 1 { weights.iter().sum() } else { weights[first] };
            self.pull(Pairs { points, first, x }, &[weight], by_logs, &mut unused);
        });
    }

    /// The distance along `input` over which the kernel changes, if a length says.
    pub(crate) fn reach(&self, input: usize) -> f64 {
        let of_leaf = |leaf: &Leaf| {
            let own = self.own(leaf).iter().filter(|p| p.input.is_none_or(|own| own == input));
            let value = |name| own.clone().find(|p| p.name == name).map(|p| p.value);
            let turn = value("period").map_or(1.0, |period| period / std::f64::consts::TAU);
            value("length").filter(|_| leaf.inputs.contains(&input)).map(|length| length * turn)
        };
        self.tree.leaves().into_iter().filter_map(of_leaf).fold(f64::INFINITY, f64::min)
    }

    /// How many points' variances need working out: with a stationary kernel, the first stands for all.
    fn distinct_variances(&self, points: &Points) -> usize {
        let varies = |leaf: &&Leaf| !leaf.is_stationary();
        if self.tree.leaves().iter().any(varies) { points.len() } else { points.len().min(1) }
    }

    fn own(&self, leaf: &Leaf) -> &[Parameter] {
        &self.parameters[leaf.parameters.clone()]
    }

    fn fill_part(&self, part: &Tree<Leaf>, pairs: Pairs<'_>, out: &mut [f64]) {
        match part {
            Tree::Leaf(leaf) => leaf.fill(self.own(leaf), pairs, out),
            Tree::Sum(parts) | Tree::Product(parts) => {
                let other = &mut [0.0; CHUNK][..out.len()];
                self.fill_part(&parts[0], pairs, out);
                self.fill_part(&parts[1], pairs, other);
                combine(part, out, other);
            }
        }
    }

    fn pull_part(
        &self,
        part: &Tree<Leaf>,
        pairs: Pairs<'_>,
        weights: &[f64],
        by_logs: &mut [f64],
        by_x: &mut [f64],
    ) {
        match part {
            Tree::Leaf(leaf) => {
                leaf.pull(
                    self.own(leaf),
                    pairs,
                    weights,
                    &mut by_logs[leaf.parameters.clone()],
                    by_x,
                );
            }
            Tree::Sum(parts) => {
                parts.iter().for_each(|part| self.pull_part(part, pairs, weights, by_logs, by_x));
            }
            Tree::Product(parts) => {
                let scaled = &mut [0.0; CHUNK][..weights.len()];
                for (own, other) in [(0, 1), (1, 0)] {
                    self.fill_part(&parts[other], pairs, scaled);
                    multiply(scaled, weights);
                    self.pull_part(&parts[own], pairs, scaled, by_logs, by_x);
                }
            }
        }
    }

    /// Checks a deserialised kernel, and gives its custom terms their code from those in `source`.
    pub(crate) fn revive(&mut self, inputs: usize, source: Option<&Kernel>) -> Result<()> {
        check::length("inputs", inputs, self.inputs)?;
        self.parameters.iter().try_for_each(Parameter::validate)?;
        let known = source.map_or(Vec::new(), |kernel| kernel.0.leaves());
        self.tree = self.tree.map(&|leaf| {
            let term = known.iter().find(|term| term.form == leaf.form);
            Leaf { form: term.map_or(&leaf.form, |term| &term.form).clone(), ..leaf.clone() }
        });
        self.tree.leaves().into_iter().try_for_each(|leaf| match &leaf.form {
            Form::Custom(custom) if custom.code.is_none() => Err(FileProblem::Needs(format!(
                "the kernel term `{}` is custom; load the model in the program that defines it, with `load_with`",
                custom.name
            )).into()),
            _ => leaf.validate(inputs, self.parameters.len()),
        })
    }
}

/// Joins the values of the two sides of a sum or a product.
fn combine(part: &Tree<Leaf>, out: &mut [f64], other: &[f64]) {
    if let Tree::Sum(_) = part { add_scaled(out, 1.0, other) } else { multiply(out, other) }
}
