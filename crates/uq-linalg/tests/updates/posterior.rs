use uq_linalg::WeightPosterior;

use super::*;

#[test]
fn one_point_with_unequal_variances() {
    let mut posterior = WeightPosterior::new(1).unwrap();
    posterior.observe(&[1.0], 1.0, 0.25).unwrap();
    let at_one = posterior.project(&[1.0]).unwrap();
    assert!(
        (at_one.mean - 0.8).abs() < 1e-15
            && ((at_one.variance + 0.25).sqrt() - 0.6708203932).abs() < 1e-10
    );
}

#[test]
fn rows_one_by_one_equal_the_batch() {
    let mut rng = seeded(1);
    let (features, y) = (matrix(&mut rng, 13, 200), vector(&mut rng, 200));
    let mut posterior = WeightPosterior::new(13).unwrap();
    (0..200).for_each(|i| _ = posterior.observe(features.col_as_slice(i), y[i], 0.5).unwrap());
    let (gram, moment) = (2.0 * &features * features.transpose(), 2.0 * &features * column(&y));
    let batch = WeightPosterior::from_information(gram.as_ref(), moment.col_as_slice(0)).unwrap();
    assert_close(column(posterior.mean()), column(batch.mean()), 1e-13);
    assert_close(posterior.covariance().as_ref(), batch.covariance().as_ref(), 1e-13);
}

#[test]
fn mixed_operations_equal_a_dense_kalman_filter() {
    let mut rng = seeded(2);
    let (mut posterior, mut mean, mut covariance) =
        (WeightPosterior::new(1).unwrap(), Mat::zeros(1, 1), identity(1));
    for _ in 0..3000 {
        let n = mean.nrows();
        let x = vector(&mut rng, n);
        match rng.random_range(0..20) {
            0 if n < 27 => {
                posterior.push();
                mean.resize_with(n + 1, 1, |_, _| 0.0);
                covariance.resize_with(n + 1, n + 1, |i, j| f64::from(i == j));
            }
            1..5 => {
                let unit = column(&x) * column(&x).norm_l2().recip();
                posterior.reset(unit.col_as_slice(0)).unwrap();
                let rest = identity(n) - &unit * unit.transpose();
                (mean, covariance) =
                    (&rest * mean, &rest * covariance * &rest + &unit * unit.transpose());
            }
            5..12 => {
                let kept: Vec<f64> =
                    x.iter().map(|x| if *x < -0.99 { 0.0 } else { x.abs().sqrt() }).collect();
                let expected = posterior.project_faded(&x, &kept).unwrap();
                posterior.fade(&kept).unwrap();
                assert!(
                    (posterior.project(&x).unwrap().variance - expected.variance).abs() < 1e-13
                );
                let a = Mat::from_fn(n, n, |i, j| kept[i] * f64::from(i == j));
                (mean, covariance) = (&a * mean, &a * covariance * &a + identity(n) - &a * &a);
            }
            _ => {
                posterior.observe(&x, 0.7, 0.1).unwrap();
                let shared = &covariance * column(&x);
                let gain = &shared * ((column(&x).transpose() * &shared)[(0, 0)] + 0.1).recip();
                mean += &gain * (0.7 - (column(&x).transpose() * &mean)[(0, 0)]);
                covariance -= gain * shared.transpose();
            }
        }
        assert_close(column(posterior.mean()), mean.as_ref(), 1e-12);
        assert_close(posterior.covariance().as_ref(), covariance.as_ref(), 1e-12);
    }
}

#[test]
fn a_repeated_input_never_lifts_the_variance_elsewhere_above_the_prior() {
    let (mut rng, mut posterior) = (seeded(3), WeightPosterior::new(2).unwrap());
    for row in 0..500 {
        let x = if row < 100 { vector(&mut rng, 2) } else { vec![1.0, 1.0] };
        posterior.fade(&[0.95; 2]).unwrap();
        posterior.observe(&x, 1.0, 0.01).unwrap();
        let covariance = posterior.covariance();
        assert!(covariance[(0, 0)] + covariance[(1, 1)] - 2.0 * covariance[(0, 1)] <= 2.0 + 1e-12);
    }
}

#[test]
fn a_transfer_equals_learning_in_the_new_basis() {
    let mut rng = seeded(4);
    let (map, shift) = (matrix(&mut rng, 6, 4), vector(&mut rng, 6));
    let (mut old, mut new) = (WeightPosterior::new(6).unwrap(), WeightPosterior::new(4).unwrap());
    for _ in 0..50 {
        let (x, y) = (vector(&mut rng, 6), rng.random());
        old.observe(&x, y, 0.1).unwrap();
        let offset = (column(&x).transpose() * column(&shift))[(0, 0)];
        new.observe((map.transpose() * column(&x)).col_as_slice(0), y - offset, 0.4).unwrap();
    }
    let moved = old.transfer(map.as_ref(), &shift, 0.25).unwrap();
    assert_close(column(moved.mean()), column(new.mean()), 1e-12);
    assert_close(moved.covariance().as_ref(), new.covariance().as_ref(), 1e-12);
}

#[test]
fn bad_arguments_change_nothing() {
    let mut posterior = WeightPosterior::new(2).unwrap();
    posterior.observe(&[1.0, 2.0], 1.0, 1.0).unwrap();
    let before = format!("{posterior:?}");
    assert!(
        posterior.observe(&[1.0], 1.0, 1.0).is_err()
            && posterior.observe(&[1.0, 1e200], 1.0, 1.0).is_err()
    );
    assert!(
        posterior.observe(&[1.0, 1.0], f64::NAN, 1.0).is_err()
            && posterior.observe(&[1.0, 1.0], 1.0, 0.0).is_err()
    );
    assert!(posterior.fade(&[0.5, 1.5]).is_err() && posterior.reset(&[1.0, 1.0]).is_err());
    assert_eq!(format!("{posterior:?}"), before);
}

#[test]
fn what_rounding_would_ruin_is_refused() {
    assert!(WeightPosterior::new(2).unwrap().observe(&[1.0, 1.7e9], 2.2, 1e-4).is_err());
    assert!(WeightPosterior::new(usize::MAX).is_err());
    let tiny = uq_linalg::Cholesky::new(uq_linalg::faer::mat![[1e-300]].as_ref()).unwrap();
    assert!(tiny.solve_lower(&[1e200]).is_err());
    assert!(
        uq_linalg::Inverse::of(identity(1).as_ref()).unwrap().add_outer(&[1e20], &[1.0]).is_err()
    );
}
