//! What rows say about a GLM's weights w, in a size that does not depend on their number: the
//! deviance is ‖Rw − r‖² and a constant. That is exact for a Gaussian target with the identity link,
//! and otherwise holds near the weights at which it was taken. Digests join by a QR factorisation.

use std::ops::ControlFlow;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};
use uq_core::simd::dot;
use uq_core::{Error, Result, check};
use uq_linalg::{Cholesky, Information, PivotedCholesky, fold_rows};

use super::newton::{PRECISION, Peak, Surface};
use super::problem::Problem;
use super::shrinkage::Shrinkage;
use crate::Penalty;
use crate::basis::Basis;
use crate::table::Table;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Digest {
    /// It has every input, since one that is aliased in these rows may not be in others.
    basis: Basis,
    /// The runs of weights: one, or one for each class but the first.
    runs: usize,
    /// [R r], row after row.
    root: Vec<f64>,
    least: f64,
    /// Pearson's statistic less the deviance.
    pub(crate) excess: f64,
    /// The log likelihood of a perfect fit, as a constant and a multiple of log φ.
    pub(crate) perfect: [f64; 2],
    pub(crate) count: f64,
    weight: f64,
}

/// A digest as a surface, for the features of some basis.
pub(crate) struct Quadratic {
    features: Mat<f64>,
    targets: Vec<f64>,
    least: f64,
    count: f64,
}

/// Rows together with a digest of others.
struct Joint<'a, S>(&'a S, &'a Quadratic);

impl Digest {
    fn new(table: &Table<'_>, basis: &Basis, root: MatRef<'_, f64>, least: f64) -> Self {
        Self {
            basis: basis.clone(),
            runs: (root.ncols() - 1) / basis.len(),
            root: root.row_iter().flat_map(|row| row.iter().copied()).collect(),
            least,
            excess: 0.0,
            perfect: [0.0; 2],
            count: table.count,
            weight: table.weight,
        }
    }

    /// From what the rows say `at` some weights of a `basis` with no rotation.
    pub(crate) fn of_information(
        table: &Table<'_>,
        basis: &Basis,
        at: &[f64],
        information: &Information,
    ) -> Result<Self> {
        let (lower, pivots) = semidefinite_factor(information.gram())?;
        let (mut root, mut steps) = (Mat::zeros(pivots.len(), at.len() + 1), Vec::new());
        root.get_mut(.., ..at.len()).copy_from(lower.transpose());
        for (k, &pivot) in pivots.iter().enumerate() {
            let earlier = dot(&root.col_as_slice(pivot)[..k], &steps);
            steps.push((information.gradient()[pivot] - earlier) / lower[(pivot, k)]);
            root[(k, at.len())] = dot(lower.col_as_slice(k), at) + steps[k];
        }
        let least = -2.0 * information.log_likelihood - dot(&steps, &steps);
        Ok(Self::new(table, basis, root.as_ref(), least))
    }

    /// The same from a pass over the rows, which loses no digits to nearly dependent inputs.
    pub(crate) fn of_rows(problem: &Problem<'_>, at: &[f64]) -> Result<Self> {
        let (design, len) = (problem.design, at.len());
        let (triangle, excess) = design.fold(
            || (Mat::zeros(len + 1, len + 1), 0.0),
            |(triangle, excess), block| {
                block.combine(at);
                let latents = block.values.clone();
                block.predict(at);
                let deviance = block.terms(&problem.likelihood);
                *excess += block.pearson() - deviance;
                let entry = |i: usize, j: usize| match block.values[i] {
                    root if j < len => root * block.features[i * len + j],
                    0.0 => 0.0,
                    root => root * latents[i] + block.slopes[i] / root,
                };
                fold_rows(triangle, Mat::from_fn(latents.len(), len + 1, entry))
            },
            |sum, other| {
                sum.1 += other.1;
                fold_rows(&mut sum.0, other.0)
            },
        )?;
        let least = triangle[(len, len)].powi(2) - excess;
        Ok(Self {
            excess,
            ..Self::new(&design.table, design.basis, triangle.get(..len, ..), least)
        })
    }

    fn len(&self) -> usize {
        self.runs * self.basis.len()
    }

    fn rows(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.root, self.root.len() / (self.len() + 1), self.len() + 1)
    }

    /// [R r] for the inputs as another `basis` centres and scales them.
    fn rescaled(&self, basis: &Basis) -> Mat<f64> {
        let (rows, own, first) = (self.rows(), &self.basis, usize::from(basis.intercept));
        let mut rescaled = rows.to_owned();
        for start in (0..self.len()).step_by(own.len()) {
            let ones = rescaled.col_as_slice(start).to_vec();
            for i in 0..own.inputs() {
                let (shift, by) = (own.centres[i] - basis.centres[i], basis.factors[i]);
                for (entry, one) in
                    rescaled.col_as_slice_mut(start + first + i).iter_mut().zip(&ones)
                {
                    *entry = (*entry / own.factors[i] + shift * one) * by;
                }
            }
        }
        rescaled
    }

    /// That of all their rows. They must have the same inputs and runs.
    pub(crate) fn join(first: &Self, others: &[&Self]) -> Result<Self> {
        let all = || [first].into_iter().chain(others.iter().copied());
        let basis = Basis::pooled(&first.basis, all().map(|own| (own.weight, own.moments())));
        let (len, sum) = (first.len(), |term: fn(&Self) -> f64| all().map(term).sum::<f64>());
        let mut triangle = Mat::zeros(len + 1, len + 1);
        all().try_for_each(|own| fold_rows(&mut triangle, own.rescaled(&basis)))?;
        Ok(Self {
            root: triangle.row_iter().take(len).flat_map(|row| row.iter().copied()).collect(),
            least: sum(|own| own.least) + triangle[(len, len)].powi(2),
            excess: sum(|own| own.excess),
            perfect: [sum(|own| own.perfect[0]), sum(|own| own.perfect[1])],
            count: sum(|own| own.count),
            weight: sum(|own| own.weight),
            runs: first.runs,
            basis,
        })
    }

    /// Each input's mean and variance.
    fn moments(&self) -> Vec<[f64; 2]> {
        let Basis { intercept, centres, factors, .. } = &self.basis;
        let varies = |i: usize| self.rows().col(usize::from(*intercept) + i).norm_max() > 0.0;
        let variance = |i: usize| if varies(i) { factors[i].powi(-2) } else { 0.0 };
        (0..centres.len()).map(|i| [centres[i], variance(i)]).collect()
    }

    pub(crate) fn quadratic(&self, basis: &Basis) -> Quadratic {
        let (rows, run) = (self.rescaled(basis), self.basis.len());
        let mut features = Mat::zeros(rows.nrows(), self.runs * basis.len());
        for own in 0..self.runs {
            let rotated = basis.rotate(rows.subcols(own * run, run));
            features.as_mut().subcols_mut(own * basis.len(), basis.len()).copy_from(rotated);
        }
        let targets = rows.col_as_slice(self.len()).to_vec();
        Quadratic { features, targets, least: self.least, count: self.count }
    }

    /// The fit to its rows.
    pub(crate) fn solve(&self, penalty: Option<Penalty>) -> Result<(Basis, Peak, Shrinkage)> {
        let inputs = self.rows().subcols(0, self.basis.len());
        let unit = if self.basis.intercept { inputs.col(0).norm_l2() } else { self.weight.sqrt() };
        let basis = match penalty {
            Some(_) => self.basis.clone(),
            None => self.basis.rotated(&(inputs * faer::Scale(unit.recip())))?,
        };
        let shrinkage = Shrinkage::new(penalty, self.weight, &basis, self.runs);
        let peak = climb(&self.quadratic(&basis), vec![0.0; self.runs * basis.len()], &shrinkage)?;
        Ok((basis, peak, shrinkage))
    }

    /// The peak for its rows and some new `rows` together, which is the best guess at where a
    /// merged model will be. The new ones' digest errs least if it is taken there.
    pub(crate) fn peak_with(
        &self,
        rows: &impl Surface,
        table: &Table<'_>,
        basis: &Basis,
        penalty: Option<Penalty>,
    ) -> Result<Vec<f64>> {
        let (own, weight) = (self.quadratic(basis), self.weight + table.weight);
        // A slight ridge settles the directions that no row does.
        let slight = 1e-4 * self.rows().col(0).squared_norm_l2() / self.weight / weight;
        let Penalty { lasso, ridge } = penalty.unwrap_or(Penalty::ridge(0.0));
        let penalty = Some(Penalty { lasso, ridge: ridge + slight });
        let shrinkage = Shrinkage::new(penalty, weight, basis, self.runs);
        let start = climb(&own, vec![0.0; self.len()], &shrinkage)?.at;
        Ok(climb(&Joint(rows, &own), start, &shrinkage)?.at)
    }

    /// The least deviance of the intercept alone, or of nothing if there is none.
    pub(crate) fn null_deviance(&self) -> f64 {
        let Quadratic { features, mut targets, least, .. } = self.quadratic(&self.basis);
        if self.basis.intercept {
            let ones = features.col_as_slice(0);
            let level = dot(ones, &targets) / dot(ones, ones);
            uq_core::simd::add_scaled(&mut targets, -level, ones);
        }
        (least + dot(&targets, &targets)).max(0.0)
    }

    /// Checks a deserialised one against its model's `basis` and `runs`.
    pub(crate) fn validate(&self, basis: &Basis, runs: usize) -> Result<()> {
        self.basis.validate()?;
        check::length("inputs", basis.inputs(), self.basis.inputs())?;
        check::length("features", basis.coefficients(), self.basis.coefficients())?;
        check::length("features", basis.coefficients(), self.basis.len())?;
        check::length("runs of weights", runs, self.runs)?;
        check::positive("the total weight", self.weight.min(check::LARGEST))?;
        check::length("entries", self.root.len().next_multiple_of(self.len() + 1), self.root.len())
    }
}

fn climb(surface: &impl Surface, start: Vec<f64>, shrinkage: &Shrinkage) -> Result<Peak> {
    let start = Some(Peak::start(surface, start)?).filter(|start| start.deviance().is_finite());
    let start = start.ok_or(Error::NoEstimate(
        "the model gives some row no valid mean; use the family's usual link",
    ))?;
    start.climb(surface, shrinkage, PRECISION, &mut |_| ControlFlow::Continue(()))
}

/// F with FF' = `gram`, and the row at which each of its columns starts.
fn semidefinite_factor(gram: MatRef<'_, f64>) -> Result<(Mat<f64>, Vec<usize>)> {
    let len = gram.nrows();
    let is_clear = |i: usize, left: f64| left > 1e-11 * gram[(i, i)];
    if let Ok(factor) = Cholesky::new(gram)
        && (0..len).all(|i| is_clear(i, factor.lower()[(i, i)].powi(2)))
    {
        let entry = |i, j| if i < j { 0.0 } else { factor.lower()[(i, j)] };
        return Ok((Mat::from_fn(len, len, entry), (0..len).collect()));
    }
    let mut factor = PivotedCholesky::new((0..len).map(|i| gram[(i, i)]).collect())?;
    for j in 0..len {
        if is_clear(j, factor.residual()[j]) {
            factor
                .push(j, |column| (0..len).for_each(|i| column[i] = gram[(i.max(j), i.min(j))]))?;
        }
    }
    Ok((factor.factor().to_owned(), factor.pivots().to_vec()))
}

impl Surface for Quadratic {
    fn gather(&self, at: &[f64]) -> Result<Information> {
        let (mut residuals, mut information) = (self.targets.clone(), Information::new(at.len()));
        for (j, weight) in at.iter().enumerate() {
            uq_core::simd::add_scaled(&mut residuals, -weight, self.features.col_as_slice(j));
        }
        information.add(self.features.clone().as_mut(), &residuals, &vec![1.0; residuals.len()])?;
        information.log_likelihood = -0.5 * (self.least + dot(&residuals, &residuals));
        Ok(information)
    }

    fn count(&self) -> f64 {
        self.count
    }
}

impl<S: Surface> Surface for Joint<'_, S> {
    fn gather(&self, at: &[f64]) -> Result<Information> {
        let mut information = self.0.gather(at)?;
        information.merge(&self.1.gather(at)?).map(|()| information)
    }

    fn count(&self) -> f64 {
        self.0.count() + self.1.count()
    }
}
