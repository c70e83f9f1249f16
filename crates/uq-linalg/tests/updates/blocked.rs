use std::assert_matches;

use uq_linalg::{Cholesky, Information, WeightPosterior};

use super::*;

#[test]
fn factors_inverses_and_solves_are_right_across_every_block_boundary() {
    let mut rng = seeded(1);
    for n in [0, 1, 5, 6, 7, 97, 109, 289, 512, 513, 1100] {
        let a = positive_definite(&mut rng, n);
        let factor = Cholesky::new(a.as_ref()).unwrap();
        assert_close((factor.lower() * factor.lower().transpose()).as_ref(), a.as_ref(), 1e-11);
        assert_close((factor.inverse() * &a).as_ref(), identity(n).as_ref(), 1e-11);
        let (rows, substitution) = (matrix(&mut rng, 300, n), factor.substitution());
        assert_close(
            column(&substitution.inverse_diagonal()),
            factor.inverse().diagonal().column_vector().as_mat(),
            1e-13,
        );
        let mut solved = rows.clone();
        substitution.solve_rows(solved.as_mut()).unwrap();
        assert_close((&solved * factor.lower().transpose()).as_ref(), rows.as_ref(), 1e-12);
        for count in [1, 9, 33] {
            let mut few = rows.subrows(260, count).to_owned();
            substitution.solve_rows(few.as_mut()).unwrap();
            assert_eq!(few, solved.subrows(260, count));
        }
    }
}

#[test]
fn a_failure_in_a_later_panel_names_its_row() {
    let mut a = identity(700);
    a[(650, 650)] = -1.0;
    assert_matches!(
        Cholesky::new(a.as_ref()),
        Err(uq_linalg::Error::NotPositiveDefinite { row: 650 })
    );
}

#[test]
fn blocks_of_rows_give_the_posterior_that_single_rows_do() {
    let mut rng = seeded(2);
    let (features, y) = (matrix(&mut rng, 50, 7), vector(&mut rng, 50));
    let (mut single, mut all) = (WeightPosterior::new(7).unwrap(), Information::new(7));
    for (row, &y) in features.row_iter().zip(&y) {
        single.observe(&row.iter().copied().collect::<Vec<_>>(), y, 0.25).unwrap();
    }
    for first in [0, 25] {
        let (mut part, slopes): (_, Vec<f64>) =
            (Information::new(7), y[first..][..25].iter().map(|y| y / 0.25).collect());
        part.add(features.subrows(first, 25).to_owned().as_mut(), &slopes, &[2.0; 25]).unwrap();
        all.merge(&part).unwrap();
    }
    let batch = all.posterior(&[0.0; 7]).unwrap();
    assert_close(column(&batch.mean), column(single.mean()), 1e-12);
    assert_close(batch.precision.inverse().as_ref(), single.covariance().as_ref(), 1e-12);
}

#[test]
fn laplace_finds_the_mode_from_a_start_where_newton_overshoots() {
    // One count of 1,000 with log rate 3w: the mode solves 3·(1000 − e^3w) = w.
    let gather = |at: &[f64]| {
        let (row, mut rows) =
            (uq_core::Family::Poisson.working(1000.0, 3.0 * at[0]), Information::new(1));
        rows.log_likelihood = row.log_density;
        rows.add(Mat::full(1, 1, 3.0).as_mut(), &[row.slope], &[row.weight.sqrt()])
            .map(|()| (rows, ()))
    };
    for start in [-20.0, 0.0, 20.0, 500.0] {
        let posterior = Information::laplace(&[start], gather).unwrap().0;
        let (w, rate) = (posterior.mean[0], (3.0 * posterior.mean[0]).exp());
        assert!((3.0 * (1000.0 - rate) - w).abs() < 1e-6);
        assert!((posterior.precision.log_determinant() - (9.0 * rate).ln_1p()).abs() < 1e-12);
    }
}
