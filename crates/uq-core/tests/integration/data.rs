//! Rows and scales.

use std::assert_matches;

use uq_core::{Error, Moments, Rows};

#[test]
fn rows_view_slices_arrays_and_matrices_alike() {
    #[cfg(feature = "faer")]
    let matrix = faer::mat![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]];
    let expected = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    for rows in [
        #[cfg(feature = "faer")]
        Rows::from_columns(matrix.as_ref()),
        Rows::from_arrays(&expected),
        Rows::new(expected.as_flattened(), 3),
    ] {
        assert_eq!(rows.unwrap().iter().collect::<Vec<_>>(), expected);
    }
    assert!(Rows::new(&[], 3).unwrap().is_empty());
}

#[test]
fn bad_rows_are_refused_with_their_place() {
    let error = Rows::new(&[1.0, 2.0, f64::NAN, 4.0], 2).unwrap_err();
    assert_eq!(
        error.to_string(),
        "input 0 of row 1 is NaN; it must be a finite number within ±1e100"
    );
    assert_matches!(Rows::new(&[1.0; 5], 2), Err(Error::Length { expected: 6, found: 5, .. }));
    assert!(
        Rows::new(&[1.0], 0).is_err()
            && Rows::new(&[], usize::MAX).is_ok_and(|rows| rows.is_empty())
    );
}

#[test]
fn moments_are_accurate_far_from_the_origin() {
    let moments: Moments = (0..101).map(|i| 1.7e9 + f64::from(i)).collect();
    assert!(
        (moments.mean() - (1.7e9 + 50.0)).abs() < 1e-6 && (moments.variance() - 850.0).abs() < 1e-6
    );
    let flat = std::iter::repeat_n(0.1, 1000).collect::<Moments>().scale();
    assert!(flat.is_flat() && flat.centre == 0.1 && flat.standardise(7.0) == 0.0);
}
