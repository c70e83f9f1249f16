//! Ridge and the lasso.

use uq_glm::{Case, Family, Glm, Model, Penalty, StandardErrors};

use crate::{assert_close, draw, estimates, rows};

/// 60 rows of 150 correlated inputs, each with mean 0 and sd 1.
fn wide() -> Vec<f64> {
    let (mut x, _) = draw(Family::Gaussian, 4500, 3);
    (1..x.len()).for_each(|i| x[i] += 0.9 * x[i - 1]);
    for j in 0..150 {
        let scale = x[j..].iter().step_by(150).copied().collect::<uq_core::Moments>().scale();
        x[j..].iter_mut().step_by(150).for_each(|x| *x = scale.standardise(*x));
    }
    x
}

#[test]
fn penalised_fits_meet_their_optimality_conditions_with_more_inputs_than_rows() {
    let x = wide();
    let signal = |x: &[f64]| x[0] - x[70] + 0.5 * (40.0 * x[9]).sin();
    for (family, target) in [
        (Family::Gaussian, (|f| f) as fn(f64) -> f64),
        (Family::Binomial, |f| f64::from(f > 0.0)),
        (Family::Poisson, |f| f.exp().round()),
    ] {
        let y: Vec<f64> = x.chunks(150).map(|x| target(signal(x))).collect();
        for penalty in [
            Penalty::ridge(0.1),
            Penalty::lasso(0.05),
            Penalty::lasso(0.002),
            Penalty::elastic_net(0.1, 0.5),
        ] {
            let glm = Glm::builder(family).penalty(penalty).fit(rows(&x, 150), &y).unwrap();
            let misses: Vec<f64> = x
                .chunks(150)
                .zip(&y)
                .map(|(x, y)| y - glm.mean(x, Case::default()).unwrap())
                .collect();
            assert!(misses.iter().sum::<f64>().abs() < 1e-7);
            for (j, &b) in estimates(&glm.coefficients())[1..].iter().enumerate() {
                let pull =
                    x.chunks(150).zip(&misses).map(|(x, miss)| x[j] * miss / 60.0).sum::<f64>()
                        - penalty.ridge * b;
                let off = if b == 0.0 {
                    pull.abs() - penalty.lasso
                } else {
                    (pull - penalty.lasso * b.signum()).abs()
                };
                assert!(off < 1e-7, "{family} {penalty:?}: {off}");
            }
            assert!(glm.standard_errors().is_none() && glm.coefficients()[1].std_error.is_none());
            assert!(glm.predict_one(&x[..150]).unwrap().sd() > 0.0);
        }
    }
}

#[test]
fn a_strong_lasso_leaves_the_mean_and_a_zero_penalty_is_none() {
    let (x, y) = draw(Family::Poisson, 50, 0);
    let fit =
        |penalty| Glm::builder(Family::Poisson).penalty(penalty).fit(rows(&x, 2), &y).unwrap();
    assert_close(
        &estimates(&fit(Penalty::lasso(100.0)).coefficients()),
        &[(y.iter().sum::<f64>() / 50.0).ln(), 0.0, 0.0],
        1e-9,
    );
    let rows_fitted =
        fit(Penalty::lasso(100.0)).diagnostics(&uq_glm::Data::new(rows(&x, 2), &y)).unwrap();
    assert_close(&[rows_fitted.iter().map(|row| row.leverage).sum()], &[1.0], 1e-9);
    assert_eq!(fit(Penalty::ridge(0.0)).standard_errors(), Some(StandardErrors::Classical));
    assert!(
        Glm::builder(Family::Poisson)
            .penalty(Penalty::ridge(1.0))
            .standard_errors(StandardErrors::Hc0)
            .fit(rows(&x, 2), &y)
            .is_err()
    );
}
