use std::assert_matches;

use uq_linalg::faer::mat;
use uq_linalg::{Cholesky, Error, PivotedCholesky};

use super::*;

#[test]
fn solves_inverts_and_gives_the_determinant() {
    for n in [0, 1, 2, 7, 33, 150] {
        let mut rng = seeded(n as u64);
        let (a, b) = (positive_definite(&mut rng, n), vector(&mut rng, n));
        let factor = Cholesky::new(a.as_ref()).unwrap();
        assert_close((factor.lower() * factor.lower().transpose()).as_ref(), a.as_ref(), 1e-12);
        assert_close((&a * column(&factor.solve(&b).unwrap())).as_ref(), column(&b), 1e-12);
        assert_close((&a * factor.inverse()).as_ref(), identity(n).as_ref(), 1e-12);
        assert!((factor.log_determinant() - a.determinant().ln()).abs() < 1e-10);
    }
}

#[test]
fn a_hundred_thousand_mixed_updates_do_not_drift() {
    let mut rng = seeded(1);
    // The matrix is a kernel matrix plus the outer products that are in at the moment, so it can be
    // rebuilt exactly at any time.
    let (mut points, mut terms): (Vec<Vec<f64>>, Vec<Vec<f64>>) = (vec![], vec![]);
    let mut factor = Cholesky::empty();
    for step in 1..=100_000 {
        let n = points.len();
        match rng.random_range(0..2) {
            0 if rng.random_range(0..60) >= n => {
                let point = vector(&mut rng, 3);
                factor
                    .append(
                        &points.iter().map(|other| rbf(other, &point)).collect::<Vec<_>>(),
                        1.01,
                    )
                    .unwrap();
                points.push(point);
                terms.iter_mut().for_each(|term| term.push(0.0));
            }
            0 => {
                // Row 0 is never removed, so that errors have somewhere to build up.
                let index = rng.random_range(1..n.max(2));
                if factor.remove(index).is_ok() {
                    points.remove(index);
                    terms.iter_mut().for_each(|term| _ = term.remove(index));
                }
            }
            _ if rng.random_range(0..8) >= terms.len() => {
                terms.push(vector(&mut rng, n));
                factor.update(&terms[terms.len() - 1]).unwrap();
            }
            _ => factor.downdate(&terms.swap_remove(rng.random_range(0..terms.len()))).unwrap(),
        }
        if step < 300 || step % 1000 == 0 {
            let a = terms
                .iter()
                .fold(gram(&points, 1.01), |a, term| a + column(term) * column(term).transpose());
            // Under one rounding error an update. In the factor, pivots as small as 0.1 amplify it.
            let rounding = f64::from(step + 50) * f64::EPSILON;
            assert_close(
                (factor.lower() * factor.lower().transpose()).as_ref(),
                a.as_ref(),
                rounding,
            );
            assert_close(
                factor.lower(),
                Cholesky::new(a.as_ref()).unwrap().lower(),
                10.0 * rounding,
            );
        }
    }
}

#[test]
fn a_failed_change_leaves_the_factor_as_it_was() {
    let mut factor = Cholesky::new(mat![[4.0, 2.0], [2.0, 3.0]].as_ref()).unwrap();
    let before = factor.lower().to_owned();
    assert_matches!(factor.downdate(&[1.0, 3.0]), Err(Error::NotPositiveDefinite { row: 1 }));
    assert_matches!(factor.append(&[4.0, 2.0], 4.0), Err(Error::NotPositiveDefinite { row: 2 }));
    for bad in [&[1.0, f64::NAN][..], &[f64::INFINITY, 0.0], &[1e200, 1e200], &[1.0]] {
        assert!(
            factor.update(bad).is_err()
                && factor.downdate(bad).is_err()
                && factor.append(bad, 9.0).is_err()
        );
    }
    assert!(factor.remove(2).is_err() && factor.append(&[0.0, 0.0], f64::NAN).is_err());
    assert_eq!(factor.lower(), before.as_ref());
}

#[test]
fn jitter_is_relative_bounded_and_reported() {
    for scale in [1e-40, 1.0, 1e40] {
        let singular = Mat::from_fn(5, 5, |_, _| scale);
        assert!(Cholesky::new(singular.as_ref()).is_err());
        assert_eq!(Cholesky::with_jitter(singular.as_ref()).unwrap().jitter(), 1e-14);
    }
    assert_eq!(Cholesky::with_jitter(identity(3).as_ref()).unwrap().jitter(), 0.0);
    assert!(Cholesky::with_jitter(mat![[1.0, 1.0], [1.0, 0.999]].as_ref()).is_err());
    assert_matches!(Cholesky::with_jitter(mat![[f64::NAN]].as_ref()), Err(Error::Value { .. }));
}

#[test]
fn pivoting_reads_few_columns_and_tracks_its_error() {
    let mut rng = seeded(2);
    let a = gram(&(0..80).map(|_| vector(&mut rng, 2)).collect::<Vec<_>>(), 1.0);
    let (mut factor, mut columns_read, mut last_pivot) =
        (PivotedCholesky::new(vec![1.0; 80]).unwrap(), 0, 1.0);
    for rank in 1..=20 {
        let fill = |j: usize, column: &mut [f64]| {
            columns_read += 1;
            column.copy_from_slice(a.col_as_slice(j));
        };
        factor.grow(rank, 0.0, fill).unwrap();
        let residual = &a - factor.factor() * factor.factor().transpose();
        assert_close(
            column(factor.residual()),
            residual.diagonal().column_vector().as_mat(),
            1e-12,
        );
        let pivot = factor.factor()[(factor.pivots()[rank - 1], rank - 1)];
        assert!(pivot <= last_pivot);
        last_pivot = pivot;
    }
    assert_eq!(columns_read, 20);
}

#[test]
fn pivoting_stops_at_the_rank() {
    let root = matrix(&mut seeded(3), 30, 4);
    let a = &root * root.transpose();
    let mut factor = PivotedCholesky::new((0..30).map(|i| a[(i, i)]).collect()).unwrap();
    factor.grow(usize::MAX, 0.0, |j, column| column.copy_from_slice(a.col_as_slice(j))).unwrap();
    assert_eq!(factor.pivots().len(), 4);
    assert_close((factor.factor() * factor.factor().transpose()).as_ref(), a.as_ref(), 1e-13);
}
