use std::assert_matches;

use uq_linalg::faer::mat;
use uq_linalg::{Error, Inverse};

use super::*;

#[test]
fn every_update_keeps_the_inverse() {
    for seed in 0..20 {
        let mut rng = seeded(seed);
        let (mut a, mut inverse) = (Mat::new(), Inverse::of(Mat::new().as_ref()).unwrap());
        for _ in 0..100 {
            let n = a.nrows();
            let (u, v) = (vector(&mut rng, n), vector(&mut rng, n));
            match rng.random_range(0..5) {
                0 => {
                    inverse.add_outer(&u, &v).unwrap();
                    a += column(&u) * column(&v).transpose();
                }
                1 => {
                    let (u, v) = (matrix(&mut rng, n, 3), matrix(&mut rng, n, 3));
                    inverse.add_product(u.as_ref(), v.as_ref()).unwrap();
                    a += u * v.transpose();
                }
                2 if n > 0 => {
                    let index = rng.random_range(0..n);
                    inverse.remove(index).unwrap();
                    a = without(&a, index);
                }
                _ => {
                    inverse.append(&u, &v, 30.0).unwrap();
                    a.resize_with(n + 1, n + 1, |i, j| *u.get(j).or(v.get(i)).unwrap_or(&30.0));
                }
            }
            assert_close((&a * inverse.matrix()).as_ref(), identity(a.nrows()).as_ref(), 1e-12);
        }
        assert_close(Inverse::of(a.as_ref()).unwrap().matrix(), inverse.matrix(), 1e-13);
    }
}

#[test]
fn a_singular_result_is_refused_and_changes_nothing() {
    let mut inverse = Inverse::of(mat![[0.0, 0.3], [0.7, 0.1]].as_ref()).unwrap();
    let before = inverse.matrix().to_owned();
    assert_matches!(inverse.add_outer(&[1.0, 0.0], &[0.7, -0.2]), Err(Error::Singular));
    assert_matches!(inverse.append(&[0.7, 0.1], &[1.0, 2.0], 2.0), Err(Error::Singular));
    assert_matches!(inverse.remove(1), Err(Error::Singular));
    assert!(
        inverse.add_outer(&[1e200, 0.0], &[0.0, f64::NAN]).is_err()
            && inverse.add_outer(&[1.0], &[1.0]).is_err()
    );
    assert_eq!(inverse.matrix(), before.as_ref());
    assert_matches!(Inverse::of(mat![[0.1, 0.2], [0.3, 0.6]].as_ref()), Err(Error::Singular));
}
