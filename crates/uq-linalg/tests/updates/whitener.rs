use uq_linalg::Whitener;

use super::*;

#[test]
fn a_hundred_thousand_replacements_still_whiten() {
    let (mut rng, mut points, mut whitener) =
        (seeded(1), Vec::<Vec<f64>>::new(), Whitener::default());
    for step in 0..100_000 {
        let point = vector(&mut rng, 3);
        let whitened = whitener
            .whiten(&points.iter().map(|other| rbf(other, &point)).collect::<Vec<_>>())
            .unwrap();
        // Half of the points stay for good, so that errors have somewhere to build up.
        let index = if step < 37 { step } else { rng.random_range(18..37) };
        whitener.insert(index, &whitened, 1.0 + 1e-6).unwrap();
        if step < 37 {
            points.push(point)
        } else {
            points[index] = point
        }
        if step < 100 || step % 5000 == 4999 {
            let root = whitener.matrix();
            let whitened = &root * gram(&points, 1.0 + 1e-6) * root.transpose();
            assert_close(whitened.as_ref(), identity(points.len()).as_ref(), 1e-8);
        }
    }
}

#[test]
fn a_dependent_row_is_refused() {
    let mut whitener = Whitener::default();
    whitener.insert(0, &[], 4.0).unwrap();
    let whitened = whitener.whiten(&[4.0]).unwrap();
    assert!(
        whitener.insert(1, &whitened, 4.0).is_err() && whitener.insert(2, &[0.0], 1.0).is_err()
    );
    assert_eq!(whitener.matrix(), Mat::from_fn(1, 1, |_, _| 0.5));
}
