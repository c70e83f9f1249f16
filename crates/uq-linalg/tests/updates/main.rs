//! Seeded property tests: every update against working the same thing out from scratch.

mod blocked;
mod cholesky;
mod inverse;
mod posterior;
mod rows;
mod saved;
mod whitener;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use uq_linalg::faer::{Mat, MatRef};

fn seeded(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn vector(rng: &mut impl RngExt, len: usize) -> Vec<f64> {
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn matrix(rng: &mut impl RngExt, rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| rng.random_range(-1.0..1.0))
}

fn column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

fn identity(n: usize) -> Mat<f64> {
    Mat::identity(n, n)
}

fn positive_definite(rng: &mut impl RngExt, n: usize) -> Mat<f64> {
    let root = matrix(rng, n, n);
    &root * root.transpose() + identity(n)
}

fn without(matrix: &Mat<f64>, index: usize) -> Mat<f64> {
    let (n, skip) = (matrix.nrows() - 1, |i| i + usize::from(i >= index));
    Mat::from_fn(n, n, |i, j| matrix[(skip(i), skip(j))])
}

fn rbf(a: &[f64], b: &[f64]) -> f64 {
    (-0.5 * a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp()
}

fn gram(points: &[Vec<f64>], diagonal: f64) -> Mat<f64> {
    Mat::from_fn(points.len(), points.len(), |i, j| {
        if i == j { diagonal } else { rbf(&points[i], &points[j]) }
    })
}

#[track_caller]
fn assert_close(found: MatRef<'_, f64>, expected: MatRef<'_, f64>, tolerance: f64) {
    let error = (found - expected).norm_max();
    assert!(found.is_all_finite() && error <= tolerance, "off by {error:e}");
}
