//! Subspace projection: Φ' is an orthonormal basis of KΩ, for a Gaussian Ω.

use faer::{Mat, MatRef};
use rand::RngExt;
use rand_distr::StandardNormal;
use uq_core::simd::{add_scaled, dot};
use uq_core::{Error, Result, check};
use uq_linalg::routines::multiply_matrices;
use uq_linalg::threads;

use super::basis::{Basis, project};
use super::{MAX_INDUCING, Subspace};
use crate::batch::{BLOCK, Tuner};
use crate::kernel::Covariance;
use crate::points::Points;

/// The most bytes for the n × m matrices.
const MEMORY_LIMIT: u64 = 4 << 30;

pub(super) fn check_memory(rows: usize, rank: usize) -> Result<()> {
    check::parameter(
        "the number of rows",
        rows as f64,
        rows <= 100_000,
        "at most 100,000 for a subspace",
    )?;
    let needed = 40 * rows as u64 * rank.min(rows) as u64;
    let advice = "lower the subspace's rank, or use inducing points";
    check::memory(needed, MEMORY_LIMIT, advice)
}

pub(super) fn basis(
    kernel: &Covariance,
    points: &Points,
    size: Subspace,
    rng: &mut impl RngExt,
    tuner: &mut Tuner<'_>,
) -> Result<Basis> {
    let (n, total) = (points.len(), kernel.diagonal(points).iter().sum::<f64>());
    let affordable = (MEMORY_LIMIT / 40 / n.max(1) as u64) as usize;
    let (most, tolerance) = match size {
        Subspace::Rank(rank) => (rank.min(n), 0.0),
        Subspace::Error(share) => (MAX_INDUCING.min(n).min(affordable), share * total),
    };
    // Φ' and KΦ', column after column.
    let (mut directions, mut images) = (Vec::new(), Vec::new());
    loop {
        let rank = directions.len() / n.max(1);
        let more = if tolerance > 0.0 { (rank / 4).max(8).min(most - rank) } else { most };
        let probes = Mat::from_fn(n, more, |_, _| rng.sample::<f64, _>(StandardNormal));
        orthonormalise(&mut directions, apply(kernel, points, probes.as_ref()));
        let grown = directions.len() / n.max(1);
        let phi = MatRef::from_column_major_slice(&directions, n, grown);
        let new = apply(kernel, points, phi.get(.., rank..));
        (0..new.ncols()).for_each(|j| images.extend(new.col_as_slice(j)));

        let images = MatRef::from_column_major_slice(&images, n, grown);
        let (basis, kept) =
            Basis::projected(points.clone(), phi, &multiply_matrices(phi.transpose(), images))?;
        let mut features = Mat::from_fn(n, kept.len(), |i, j| images[(i, kept[j])]);
        basis.factor.whiten(features.as_mut())?;
        let (left, exhausted) =
            (total - features.squared_norm_l2(), grown < rank + more || grown == n);
        if left <= tolerance || exhausted || matches!(size, Subspace::Rank(_)) {
            return Ok(basis);
        }
        if grown >= most {
            let found = format!("an error of at most {:.2e}", tolerance / total);
            let expected =
                format!("at least {:.2e}, the error at the largest rank, {most}", left / total);
            return Err(Error::from_argument("subspace", found, expected));
        }
        // Cancelling ends only tuning: the error that was asked for is still reached.
        tuner.report("projecting", grown, most);
    }
}

/// K·columns.
fn apply(kernel: &Covariance, points: &Points, columns: MatRef<'_, f64>) -> Mat<f64> {
    let mut product = Mat::zeros(points.len(), columns.ncols());
    threads::map(
        points.len(),
        threads::column_panels(product.transpose_mut(), BLOCK),
        |(first, rows)| {
            let block = points.select(&(first..first + rows.ncols()).collect::<Vec<_>>());
            project(kernel, &block, points, columns, rows.transpose_mut());
        },
    );
    product
}

/// Appends what is new in each of `columns` to the orthonormal `basis`. Gram-Schmidt is done twice,
/// since KΩ is nearly dependent.
fn orthonormalise(basis: &mut Vec<f64>, mut columns: Mat<f64>) {
    for j in 0..columns.ncols() {
        let scale = columns.col(j).norm_l2().recip();
        let column = columns.col_as_slice_mut(j);
        column.iter_mut().for_each(|entry| *entry *= scale);
        for _ in 0..2 {
            basis
                .chunks_exact(column.len())
                .for_each(|old| add_scaled(column, -dot(old, column), old));
        }
        let length = dot(column, column).sqrt();
        if length > 1e-14 {
            basis.extend(column.iter().map(|entry| entry / length));
        }
    }
}
