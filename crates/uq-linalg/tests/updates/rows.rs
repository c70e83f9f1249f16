use uq_linalg::{Cholesky, Information, rowwise};

use super::*;

fn whole(information: &Information) -> Mat<f64> {
    let gram = information.gram();
    Mat::from_fn(gram.nrows(), gram.nrows(), |i, j| gram[(i.max(j), i.min(j))])
}

#[test]
fn rows_of_every_width_give_the_plain_sums() {
    let mut rng = seeded(1);
    for (len, count) in (1..=40).flat_map(|len| [0, 1, 7, 13, 29].map(|count| (len, count))) {
        let [mut rows, slopes, roots, weights] =
            [len * count, count, count, len].map(|size| vector(&mut rng, size));
        let features = MatRef::from_row_major_slice(&rows, count, len).to_owned();
        let scaled = Mat::from_fn(count, len, |i, j| roots[i] * features[(i, j)]);

        let mut products = vec![f64::NAN; count];
        rowwise::inner_products(&mut products, &rows, &weights);
        assert_close(column(&products), (&features * column(&weights)).as_ref(), 1e-13);

        let mut information = Information::new(len);
        information.add_rows(&mut rows, &slopes, &roots).unwrap();
        let gradient = features.transpose() * column(&slopes);
        assert_close(column(information.gradient()), gradient.as_ref(), 1e-13);
        assert_close(whole(&information).as_ref(), (scaled.transpose() * &scaled).as_ref(), 1e-13);
    }
}

#[test]
fn whitening_the_sums_is_whitening_the_rows() {
    let mut rng = seeded(2);
    let factor = Cholesky::new(positive_definite(&mut rng, 19).as_ref()).unwrap();
    let (raw, slopes, roots) =
        (matrix(&mut rng, 50, 19), vector(&mut rng, 50), vector(&mut rng, 50));
    let of = |mut rows: Mat<f64>| {
        let mut information = Information::new(19);
        information.add(rows.as_mut(), &slopes, &roots).map(|()| information).unwrap()
    };
    let (late, early) =
        (of(raw.clone()).whitened(&factor).unwrap(), of(raw * factor.inverse_lower().transpose()));
    assert_close(column(late.gradient()), column(early.gradient()), 1e-13);
    assert_close(whole(&late).as_ref(), whole(&early).as_ref(), 1e-13);
}

#[test]
fn one_row_is_solved_to_the_same_bits_as_many() {
    let mut rng = seeded(3);
    for n in [1, 7, 8, 9, 16, 31, 97, 300] {
        let factor = Cholesky::new(positive_definite(&mut rng, n).as_ref()).unwrap();
        let b = vector(&mut rng, n);
        let mut rows = Mat::from_fn(40, n, |_, j| b[j]);
        factor.substitution().solve_rows(rows.as_mut()).unwrap();
        assert!(rows.row(33).iter().eq(&factor.solve_lower(&b).unwrap()), "{n}");
    }
}
