//! The features that a fit works on, and the way back to the user's coefficients.
//!
//! Features are the intercept's 1 and the centred, scaled inputs. Where those are nearly dependent,
//! the aliased ones are left out and the rest are made orthonormal.

use faer::{Mat, MatMut, MatRef};
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, dot};
use uq_core::{Result, Rows, check};
use uq_linalg::routines::{solve_lower_in_place, solve_upper_in_place};
use uq_linalg::{Cholesky, rowwise};

use crate::table::Table;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) intercept: bool,
    pub(crate) centres: Vec<f64>,
    /// One over each input's spread.
    pub(crate) factors: Vec<f64>,
    rotation: Option<Rotation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Rotation {
    /// The inputs that are not aliased.
    kept: Vec<usize>,
    /// The transpose of R in their QR factorisation.
    factor: Cholesky,
}

impl Basis {
    /// The inputs as they are.
    pub(crate) fn plain(intercept: bool, inputs: usize) -> Self {
        Self { intercept, centres: vec![0.0; inputs], factors: vec![1.0; inputs], rotation: None }
    }

    /// By the weighted means and sds of up to about `rows` rows. With no intercept, nothing is
    /// centred.
    pub(crate) fn standard(table: &Table<'_>, intercept: bool, rows: usize) -> Result<Self> {
        let (mut means, mut squares) =
            (vec![0.0; table.source.input_count], vec![0.0; table.source.input_count]);
        let mut total = 0.0;
        table.each(|data, _| {
            for row in (0..data.len()).step_by((table.source.row_count / rows) | 1) {
                let weight = data.observation(row).1;
                total += weight;
                let share = if intercept && weight > 0.0 { weight / total } else { 0.0 };
                for ((mean, square), x) in means.iter_mut().zip(&mut squares).zip(data.x.row(row)) {
                    let deviation = x - *mean;
                    *mean += share * deviation;
                    *square += weight * (1.0 - share) * deviation * deviation;
                }
            }
            Ok(())
        })?;
        Ok(Self::of_sums(intercept, means, &squares, total))
    }

    /// The same for the rows of several `parts`, each with its total weight and its inputs' means
    /// and variances. They are `like` another basis in their inputs and intercept.
    pub(crate) fn pooled(like: &Self, parts: impl Iterator<Item = (f64, Vec<[f64; 2]>)>) -> Self {
        let (mut means, mut squares) = (vec![0.0; like.inputs()], vec![0.0; like.inputs()]);
        let mut total = 0.0;
        for (weight, moments) in parts {
            total += weight;
            for ((mean, square), [own, variance]) in means.iter_mut().zip(&mut squares).zip(moments)
            {
                let (deviation, share) = (own - *mean, weight / total);
                *mean += share * deviation;
                *square += weight * (variance + (1.0 - share) * deviation * deviation);
            }
        }
        Self::of_sums(like.intercept, means, &squares, total)
    }

    fn of_sums(intercept: bool, centres: Vec<f64>, squares: &[f64], total: f64) -> Self {
        let factor = |square: &f64| {
            Some((total / square).sqrt()).filter(|&f| f > 0.0 && check::is_usable(f))
        };
        let factors = squares.iter().map(|square| factor(square).unwrap_or(1.0)).collect();
        Self { intercept, centres, factors, rotation: None }
    }

    pub(crate) fn inputs(&self) -> usize {
        self.centres.len()
    }

    /// The number of the user's coefficients, aliased ones included.
    pub(crate) fn coefficients(&self) -> usize {
        usize::from(self.intercept) + self.inputs()
    }

    /// The number of features.
    pub(crate) fn len(&self) -> usize {
        self.rotation.as_ref().map_or(self.coefficients(), |rotation| rotation.factor.len())
    }

    pub(crate) fn is_aliased(&self, input: usize) -> bool {
        self.rotation.as_ref().is_some_and(|rotation| !rotation.kept.contains(&input))
    }

    /// Writes the features of each row, one row after another.
    pub(crate) fn fill(&self, rows: Rows<'_>, features: &mut [f64]) {
        let (first, len) = (usize::from(self.intercept), self.len());
        features.chunks_exact_mut(len).for_each(|features| features[0] = 1.0);
        let Some(Rotation { kept, factor }) = &self.rotation else {
            return rowwise::standardise(features, len, rows, [&self.centres, &self.factors]);
        };
        for (features, x) in features.chunks_exact_mut(len).zip(rows.iter()) {
            let scaled = kept.iter().map(|&i| (x[i] - self.centres[i]) * self.factors[i]);
            features[first..].iter_mut().zip(scaled).for_each(|(feature, own)| *feature = own);
        }
        let block = MatMut::from_column_major_slice_mut(features, len, rows.len());
        solve_lower_in_place(factor.lower(), block);
    }

    pub(crate) fn features(&self, x: &[f64]) -> Result<Vec<f64>> {
        check::vector("input", x, self.inputs())?;
        let mut features = vec![0.0; self.len()];
        self.fill(Rows::new(x, x.len())?, &mut features);
        Ok(features)
    }

    /// The weights of these features for a model that is its `intercept` alone.
    pub(crate) fn only(&self, intercept: f64) -> Vec<f64> {
        let mut weights = vec![0.0; self.len()];
        if self.intercept {
            weights[0] = intercept
                * self.rotation.as_ref().map_or(1.0, |rotation| rotation.factor.lower()[(0, 0)]);
        }
        weights
    }

    /// The same basis with the aliased inputs left out and the rest orthonormal, from the triangle
    /// `r` of the features' QR factorisation. An input is aliased if the ones before it leave only
    /// rounding of it.
    pub(crate) fn rotated(&self, r: &Mat<f64>) -> Result<Self> {
        let (first, mut kept, mut axes) =
            (usize::from(self.intercept), Vec::new(), Vec::<Vec<f64>>::new());
        let mut lower = Mat::zeros(r.ncols(), r.ncols());
        for j in 0..r.ncols() {
            let (mut rest, row) = (r.col_as_slice(j).to_vec(), axes.len());
            let whole = dot(&rest, &rest).sqrt();
            lower.row_mut(row).fill(0.0);
            // Gram and Schmidt's method needs a second round to keep its digits.
            for (k, axis) in axes.iter().enumerate().chain(axes.iter().enumerate()) {
                let overlap = dot(axis, &rest);
                add_scaled(&mut rest, -overlap, axis);
                lower[(row, k)] += overlap;
            }
            let (left, input) = (dot(&rest, &rest).sqrt(), j.checked_sub(first));
            let origin = input.map_or(0.0, |i| (self.centres[i] * self.factors[i]).abs());
            if left > 1e-11 * whole + 4.0 * f64::EPSILON * origin {
                lower[(row, row)] = left;
                axes.push(rest.iter().map(|entry| entry / left).collect());
                kept.extend(input);
            }
        }
        if axes.is_empty() {
            return Err(uq_core::Error::NoEstimate(
                "every input is zero, and there is no intercept",
            ));
        }
        let factor = Cholesky::from_lower(lower.get(..axes.len(), ..axes.len()))?;
        Ok(Self { rotation: Some(Rotation { kept, factor }), ..self.clone() })
    }

    pub(crate) fn is_rotated(&self) -> bool {
        self.rotation.is_some()
    }

    /// The positions of the features that a rotation is made from.
    fn sources<'a>(&self, rotation: &'a Rotation) -> impl Iterator<Item = usize> + 'a {
        let first = usize::from(self.intercept);
        (0..first).chain(rotation.kept.iter().map(move |input| first + input))
    }

    /// The features for `rows` of those before any rotation.
    pub(crate) fn rotate(&self, rows: MatRef<'_, f64>) -> Mat<f64> {
        let Some(rotation) = &self.rotation else { return rows.to_owned() };
        let sources: Vec<usize> = self.sources(rotation).collect();
        let mut kept = Mat::from_fn(rows.nrows(), self.len(), |i, j| rows[(i, sources[j])]);
        let columns = kept.as_mut().transpose_mut();
        solve_lower_in_place(rotation.factor.lower(), columns);
        kept
    }

    /// The basis before any rotation, and the weights there that do the same as these.
    pub(crate) fn unrotated(&self, weights: &[f64]) -> (Self, Vec<f64>) {
        let Some(rotation) = &self.rotation else { return (self.clone(), weights.to_vec()) };
        let (runs, mut kept) = (weights.len() / self.len(), weights.to_vec());
        let columns = MatMut::from_column_major_slice_mut(&mut kept, self.len(), runs);
        solve_upper_in_place(rotation.factor.lower().transpose(), columns);
        let mut all = vec![0.0; runs * self.coefficients()];
        for (all, kept) in all.chunks_mut(self.coefficients()).zip(kept.chunks(self.len())) {
            self.sources(rotation).zip(kept).for_each(|(i, &weight)| all[i] = weight);
        }
        (Self { rotation: None, ..self.clone() }, all)
    }

    /// The matrix whose column k, times the features' weights, is the user's coefficient k.
    pub(crate) fn readout(&self) -> Mat<f64> {
        let first = usize::from(self.intercept);
        let kept = self
            .rotation
            .as_ref()
            .map_or((0..self.inputs()).collect(), |rotation| rotation.kept.clone());
        let mut readout = Mat::zeros(self.len(), self.coefficients());
        for (feature, i) in (first..).zip(kept) {
            readout[(feature, first + i)] = self.factors[i];
            if self.intercept {
                readout[(feature, 0)] = -self.centres[i] * self.factors[i];
            }
        }
        if self.intercept {
            readout[(0, 0)] = 1.0;
        }
        if let Some(rotation) = &self.rotation {
            solve_lower_in_place(rotation.factor.lower(), readout.as_mut());
        }
        readout
    }

    /// The input whose coefficient a change of the weights moves most, in units of its spread.
    /// `None` if only the intercept moves.
    pub(crate) fn most_moved(&self, change: &[f64]) -> Option<usize> {
        let (readout, first) = (self.readout(), usize::from(self.intercept));
        let moved = |i: usize| dot(readout.col_as_slice(first + i), change).abs() / self.factors[i];
        let most = (0..self.inputs()).max_by(|&a, &b| moved(a).total_cmp(&moved(b)));
        most.filter(|&i| moved(i) > 1e-4 * dot(change, change).sqrt())
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check::vector("centre", &self.centres, self.inputs())?;
        check::vector("factor", &self.factors, self.inputs())?;
        check::index(0, self.inputs().min(self.len()))?;
        let Some(Rotation { kept, factor }) = &self.rotation else { return Ok(()) };
        check::length("features", usize::from(self.intercept) + kept.len(), factor.len())?;
        kept.iter().try_for_each(|&input| check::index(input, self.inputs()))
    }
}
