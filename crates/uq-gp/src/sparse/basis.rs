//! The inducing variables u, as whitened features v(x) = L⁻¹·cov(u, f(x)), where LL' = cov(u).

use faer::{Mat, MatMut, MatRef};
use serde::{Deserialize, Serialize};
use uq_core::{Result, check};
use uq_linalg::routines::multiply_matrices;
use uq_linalg::{Cholesky, PivotedCholesky};

use crate::batch::{BLOCK, Factor};
use crate::kernel::{Covariance, Pairs};
use crate::points::Points;

/// A point is left out if the others explain all but this share of the largest variance.
const REDUNDANT: f64 = 1e-13;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Basis {
    pub(super) points: Points,
    /// For a subspace, u = Φf(points), and this is Φ row after row. Otherwise u = f(points).
    projection: Option<Vec<f64>>,
    pub(super) factor: Factor,
}

impl Basis {
    /// All the points, with their variances raised by the share `jitter`. Unlike leaving points out,
    /// that is smooth in the hyperparameters.
    pub(super) fn smooth(kernel: &Covariance, points: Points, jitter: f64) -> Result<Self> {
        let factor = Cholesky::build(Mat::zeros(points.len(), points.len()), |mut matrix| {
            kernel.lower(&points, 0, matrix.as_mut());
            for entry in matrix.diagonal_mut().column_vector_mut().iter_mut() {
                // A point with no variance, such as a plane's origin, has no covariances either.
                *entry = if *entry == 0.0 { 1.0 } else { *entry * (1.0 + jitter) };
            }
        })?;
        Ok(Self { points, projection: None, factor: factor.into() })
    }

    /// The points in pivoted order, without any that add nothing (Foster et al., 2009).
    pub(super) fn pivoted(kernel: &Covariance, points: &Points) -> Result<Self> {
        let mut x = Vec::new();
        let (kept, factor) = pivot(kernel.diagonal(points), |j, column| {
            x.clear();
            x.extend(points.point(j));
            kernel.fill(Pairs { points, first: 0, x: &x }, column);
        })?;
        Ok(Self { points: points.select(&kept), projection: None, factor })
    }

    /// The variables Φf(points), where the columns of `directions` are the rows of Φ, and which of them
    /// are kept.
    pub(super) fn projected(
        points: Points,
        directions: MatRef<'_, f64>,
        covariance: &Mat<f64>,
    ) -> Result<(Self, Vec<usize>)> {
        let diagonal = (0..covariance.nrows()).map(|i| covariance[(i, i)].max(0.0)).collect();
        let (kept, factor) =
            pivot(diagonal, |j, column| column.copy_from_slice(covariance.col_as_slice(j)))?;
        let projection = kept.iter().flat_map(|&j| directions.col(j).iter().copied()).collect();
        Ok((Self { points, projection: Some(projection), factor }, kept))
    }

    pub(super) fn len(&self) -> usize {
        self.factor.cholesky.len()
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.points.columns(), &self.projection, self.factor.cholesky.lower())
            == (other.points.columns(), &other.projection, other.factor.cholesky.lower())
    }

    pub(super) fn is_subspace(&self) -> bool {
        self.projection.is_some()
    }

    /// Writes cov(u, f(x)) for each of the `rows`.
    pub(super) fn covariances(&self, kernel: &Covariance, rows: &Points, out: MatMut<'_, f64>) {
        match &self.projection {
            None => kernel.cross(rows, &self.points, out),
            Some(projection) => {
                let directions =
                    MatRef::from_column_major_slice(projection, self.points.len(), self.len());
                project(kernel, rows, &self.points, directions, out);
            }
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.points.validate(self.points.inputs())?;
        match &self.projection {
            None => check::length("inducing points", self.len(), self.points.len()),
            Some(projection) => {
                check::vector("projection", projection, self.len() * self.points.len())
            }
        }
    }
}

/// Writes K(rows, points)·directions, without holding that kernel matrix.
pub(super) fn project(
    kernel: &Covariance,
    rows: &Points,
    points: &Points,
    directions: MatRef<'_, f64>,
    mut out: MatMut<'_, f64>,
) {
    let mut storage = Mat::zeros(rows.len(), BLOCK);
    out.fill(0.0);
    for first in (0..points.len()).step_by(BLOCK) {
        let part: Vec<usize> = (first..points.len().min(first + BLOCK)).collect();
        kernel.cross(rows, &points.select(&part), storage.get_mut(.., ..part.len()));
        out +=
            multiply_matrices(storage.get(.., ..part.len()), directions.subrows(first, part.len()));
    }
}

/// The rows of a matrix that are worth keeping, in pivoted order, and their factor.
fn pivot(diagonal: Vec<f64>, fill: impl FnMut(usize, &mut [f64])) -> Result<(Vec<usize>, Factor)> {
    let (len, largest) = (diagonal.len(), diagonal.iter().copied().fold(0.0, f64::max));
    let mut partial = PivotedCholesky::new(diagonal)?;
    partial.grow(len, REDUNDANT * largest, fill)?;
    let (kept, factor) = (partial.pivots(), partial.factor());
    let lower = Mat::from_fn(kept.len(), kept.len(), |i, j| factor[(kept[i], j)]);
    Ok((kept.to_vec(), Cholesky::from_lower(lower.as_ref())?.into()))
}
