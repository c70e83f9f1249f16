//! Small inputs on which GLM libraries have gone wrong.

use std::assert_matches;
use std::ops::ControlFlow;

use uq_glm::{Case, Classifier, Data, Error, Family, Glm, Link, Model, StandardErrors};

use crate::{FAMILIES, assert_close, draw, errors, estimates, rows};

fn count(from: u32, to: u32) -> Vec<f64> {
    (from..=to).map(f64::from).collect()
}

#[test]
fn a_logistic_fit_on_which_plain_irls_diverges() {
    let (x, y) = ([0.0, 0.0, 0.001, 100.0, -1.0, -1.0], [0.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    let data = Data::new(rows(&x, 1), &y).frequencies(&[50.0, 1.0, 50.0, 1.0, 5.0, 10.0]);
    let glm = Glm::builder(Family::Binomial).fit_data(&data).unwrap();
    assert_close(&estimates(&glm.coefficients()), &[-4.60305022, -5.29634545], 1e-8);
    assert_close(&errors(&glm.coefficients()), &[1.004737, 1.144209], 1e-6);
    assert_close(&[glm.statistics().deviance], &[30.3104956], 1e-8);
}

#[test]
fn counts_against_unix_time() {
    let y = [2, 3, 2, 4, 3, 5, 4, 4, 6, 5, 7, 6, 8, 7, 9, 11, 10, 12, 11, 14, 15, 14, 18, 19]
        .map(f64::from);
    let x: Vec<f64> = count(0, 23).iter().map(|i| 1.7e9 + i).collect();
    let glm = Glm::builder(Family::Poisson).fit(rows(&x, 1), &y).unwrap();
    let slope = &glm.coefficients()[1];
    assert_close(
        &[slope.estimate, slope.std_error.unwrap(), glm.statistics().deviance],
        &[0.087858023, 0.0113697415, 2.5231808],
        1e-7,
    );
}

#[test]
fn separation_is_an_error_that_names_the_input_and_firth_mends_it() {
    let logistic = Glm::builder(Family::Binomial);
    let (x, y) =
        ([0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
    let (wide, long) = draw(Family::Binomial, 100_000, 0);
    let rare: Vec<f64> = wide
        .chunks(2)
        .enumerate()
        .flat_map(|(row, x)| [x[0], f64::from(row == 77), x[1]])
        .collect();
    let failures = [
        (logistic.fit(rows(&count(1, 6), 1), &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0]), "`x1`"),
        (logistic.fit(rows(&x, 1), &y), "`x1`"),
        (logistic.clone().link(Link::Probit).fit(rows(&x, 1), &y), "`x1`"),
        (logistic.clone().link(Link::Cloglog).fit(rows(&x, 1), &y), "`x1`"),
        (logistic.fit(rows(&rare, 3), &long), "`x2`"),
        (Glm::builder(Family::Poisson).fit(rows(&x, 1), &y.map(|y| 1.0 - y)), "`x1`"),
    ];
    for (outcome, name) in failures {
        let error = outcome.unwrap_err();
        assert!(
            matches!(error, Error::Separation { .. }) && error.to_string().contains(name),
            "{error}"
        );
    }
    let classes = logistic
        .fit_classes_data(&Data::new(rows(&x, 1), &[0.0, 1.0, 2.0, 0.0, 1.0, 0.0, 1.0, 0.0]));
    assert_matches!(classes, Err(Error::Separation { input: Some(0), .. }));

    let firth = logistic.firth(true).fit(rows(&x, 1), &y).unwrap();
    assert_close(
        &[estimates(&firth.coefficients())[0] + 1.0, estimates(&firth.coefficients())[1]],
        &[1.0, 9f64.ln()],
        1e-8,
    );
    let firth =
        Glm::builder(Family::Poisson).firth(true).fit(rows(&x, 1), &y.map(|y| 1.0 - y)).unwrap();
    assert_close(&estimates(&firth.coefficients()), &[0.625f64.ln(), 0.2f64.ln()], 1e-7);
}

#[test]
fn perfect_and_saturated_fits_are_no_errors() {
    let gaussian = Glm::builder(Family::Gaussian);
    let perfect = gaussian.fit(rows(&count(1, 6), 1), &[0.3, 0.5, 0.7, 0.9, 1.1, 1.3]).unwrap();
    assert_close(&estimates(&perfect.coefficients()), &[0.1, 0.2], 1e-13);
    assert!(perfect.predict_one(&[9.0]).unwrap().interval(0.95).unwrap().width() < 1e-12);
    assert_close(
        &[gaussian
            .fit(rows(&count(1, 6), 1), &[5.0; 6])
            .unwrap()
            .mean(&[0.0], Case::default())
            .unwrap()],
        &[5.0],
        1e-15,
    );

    for family in [Family::Gaussian, Family::Gamma] {
        let saturated = Glm::builder(family).fit(rows(&[0.0, 1.0], 1), &[1.0, 3.0]).unwrap();
        assert!(saturated.coefficients()[1].std_error.is_none());
        assert_eq!(
            saturated.predict_one(&[1.0]).unwrap().interval(0.9).unwrap().width(),
            f64::INFINITY
        );
    }
    let doubling = Glm::builder(Family::Poisson)
        .fit(rows(&count(0, 4), 1), &[1.0, 2.0, 4.0, 8.0, 16.0])
        .unwrap();
    assert_close(&estimates(&doubling.coefficients())[1..], &[2f64.ln()], 1e-12);
}

#[test]
fn an_aliased_input_is_named_and_left_out() {
    let x: Vec<f64> =
        count(1, 10).iter().flat_map(|&x| [x, f64::from(x <= 5.0), f64::from(x > 5.0)]).collect();
    let glm = Glm::builder(Family::Poisson)
        .fit(rows(&x, 3), &[1, 2, 1, 4, 6, 1, 7, 8, 1, 10].map(f64::from))
        .unwrap();
    let coefficients = glm.coefficients();
    assert_close(
        &estimates(&coefficients),
        &[-0.8383835653, 0.3042506486, 0.8644737064, 0.0],
        1e-9,
    );
    assert!(coefficients.iter().map(|c| c.aliased).eq([false, false, false, true]));
    assert_close(
        &[glm.statistics().deviance, glm.statistics().residual_degrees],
        &[14.8743886, 7.0],
        1e-8,
    );
    assert!(glm.summary().contains("determine them: x3"));
}

#[test]
fn a_high_polynomial_keeps_its_digits() {
    let x: Vec<f64> =
        count(0, 20).iter().flat_map(|x| (1..=5).map(|power| x.powi(power))).collect();
    let y: Vec<f64> = x.chunks(5).map(|x| 1.0 + x.iter().sum::<f64>()).collect();
    assert_close(
        &estimates(&Glm::builder(Family::Gaussian).fit(rows(&x, 5), &y).unwrap().coefficients()),
        &[1.0; 6],
        1e-8,
    );
}

#[test]
fn precision_and_frequency_weights_differ() {
    let (x, y, w) = (
        count(1, 10),
        [1, 4, 6, 2, 3, 5, 6, 7, 1, 6].map(f64::from),
        [1, 0, 4, 0, 5, 2, 6, 4, 2, 6].map(f64::from),
    );
    let data = Data::new(rows(&x, 1), &y);
    for (data, degrees, error) in [
        (data.weights(&w), 6.0, 0.2870314609),
        (data.frequencies(&w), 28.0, 0.1328697479),
        (data, 8.0, 0.2440099653),
    ] {
        let glm = Glm::builder(Family::Gaussian).fit_data(&data).unwrap();
        assert_close(
            &[glm.statistics().residual_degrees, errors(&glm.coefficients())[1]],
            &[degrees, error],
            1e-9,
        );
        if degrees != 8.0 {
            assert_close(&estimates(&glm.coefficients()), &[3.6707317073, 0.2073170732], 1e-9);
        }
    }
    // A frequency is the same as repeating the row, for sandwiches too.
    let repeat = |values: &[f64]| -> Vec<f64> {
        values.iter().zip(w).flat_map(|(&value, w)| vec![value; w as usize]).collect()
    };
    let hc3 = Glm::builder(Family::Poisson).standard_errors(StandardErrors::Hc3);
    let [counted, repeated] =
        [hc3.fit_data(&data.frequencies(&w)), hc3.fit(rows(&repeat(&x), 1), &repeat(&y))]
            .map(Result::unwrap);
    assert_close(&errors(&counted.coefficients()), &errors(&repeated.coefficients()), 1e-8);
    assert_close(&[counted.statistics().bic()], &[repeated.statistics().bic()], 1e-10);
}

#[test]
fn an_exposure_is_needed_to_predict() {
    let data = Data::new(rows(&[1.0, 1.5, 2.0, 3.0], 1), &[0.0, 1.0, 2.0, 2.0])
        .exposures(&[1.0, 1.0, 2.0, 2.0]);
    let glm = Glm::builder(Family::Poisson).fit_data(&data).unwrap();
    assert_close(&estimates(&glm.coefficients()), &[-1.0845508472, 0.4114908583], 1e-9);
    assert_close(
        &[glm.predict_case(&[3.0], Case::exposure(2.0)).unwrap().mean()],
        &[2.3234866],
        1e-7,
    );
    assert!(glm.predict_one(&[3.0]).unwrap_err().to_string().contains("`exposure` is missing"));
}

#[test]
fn a_new_count_has_a_wider_interval_than_its_mean() {
    let glm = Glm::builder(Family::Poisson)
        .fit(rows(&count(0, 5), 1), &[1.0, 2.0, 2.0, 5.0, 7.0, 11.0])
        .unwrap();
    let mean = glm.mean_interval(&[6.0], Case::default(), 0.95).unwrap();
    assert_close(&[mean.lower, mean.upper], &[8.86, 36.07], 5e-4);
    let count = glm.predict_one(&[6.0]).unwrap().interval(0.95).unwrap();
    assert!(count.lower < 8.0 && count.upper > 37.0 && count.upper.fract() == 0.0, "{count}");
}

#[test]
fn a_value_outside_its_range_names_its_row() {
    let x = count(0, 3);
    let bad = [
        (Family::Binomial, 2.0),
        (Family::Poisson, 1.5),
        (Family::NegativeBinomial, -1.0),
        (Family::Gamma, 0.0),
        (FAMILIES[6], -0.1),
        (Family::Gaussian, f64::NAN),
    ];
    for (family, value) in bad {
        let outcome = Glm::builder(family).fit(rows(&x, 1), &[1.0, 1.0, value, 1.0]);
        assert_matches!(outcome, Err(Error::Target { row: 2, .. }), "{family}");
    }
    let (data, odd) = (Data::new(rows(&x, 1), &[1.0; 4]), [1.0, -1.0, 1.0, 1.0]);
    for data in [data.weights(&odd), data.frequencies(&odd), data.exposures(&odd)] {
        assert_matches!(
            Glm::builder(Family::Poisson).fit_data(&data),
            Err(Error::Row { row: 1, .. })
        );
    }
    assert!(Glm::builder(Family::Poisson).fit_data(&data.weights(&[0.0; 4])).is_err());
    assert!(Glm::builder(Family::Poisson).link(Link::Logit).fit_data(&data).is_err());
}

#[test]
fn an_estimate_on_the_edge_of_the_domain_is_refused() {
    let edge = Glm::builder(Family::Poisson)
        .link(Link::Identity)
        .fit(rows(&count(0, 5), 1), &[0.0, 0.0, 0.0, 3.0, 6.0, 9.0]);
    let endless = Glm::builder(Family::InverseGaussian)
        .link(Link::Inverse)
        .fit(rows(&count(1, 8), 1), &[1.0, 1.0, 1.0, 2.0, 2.0, 3.0, 20.0, 50.0]);
    for outcome in
        [edge, endless, Glm::builder(Family::Poisson).fit(rows(&count(0, 5), 1), &[0.0; 6])]
    {
        assert_matches!(outcome, Err(Error::NoEstimate(_)), "{outcome:?}");
    }
}

#[test]
fn huge_counts_and_wild_spreads_are_fitted() {
    for seed in 0..40 {
        let ((x, noise), (_, spread)) =
            (draw(Family::Gaussian, 30, seed), draw(Family::Gamma, 30, seed));
        let steady = |(x, noise): (&[f64], &f64)| (1e12 * (0.5 * x[0]).exp() + 1e6 * noise).round();
        let cases = [
            (Family::Poisson, x.chunks(2).zip(&noise).map(steady).collect::<Vec<_>>()),
            (Family::NegativeBinomial, spread.iter().map(|y| (1e11 * y).round()).collect()),
            (
                Family::Gamma,
                noise[..5].iter().zip(&spread).map(|(noise, y)| y * (9.0 * noise).exp()).collect(),
            ),
        ];
        for (family, y) in cases {
            let outcome = Glm::builder(family).fit(rows(&x[..2 * y.len()], 2), &y);
            assert!(outcome.is_ok(), "{family}, seed {seed}: {outcome:?}");
        }
    }
}

#[test]
fn units_origins_threads_and_files_change_nothing() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for family in FAMILIES {
        let (x, y) = draw(family, 60_000, 1);
        let fit = |x: &[f64], threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| Glm::builder(family).fit(rows(x, 2), &y).unwrap())
        };
        let (plain, change) = (fit(&x, 1), |x: &[f64]| [1e-40 * x[0], 1e30 * (x[1] + 1e4)]);
        fit(&x, 3).save(file.path()).unwrap();
        let saved = Glm::load(file.path()).unwrap();
        assert_eq!(
            (saved.coefficients(), saved.statistics()),
            (plain.coefficients(), plain.statistics())
        );

        let level = Glm::builder(family).intercept(false);
        let level = if family == Family::NegativeBinomial {
            level.dispersion(plain.likelihood().dispersion)
        } else {
            level
        };
        let level = level.fit(rows(&vec![1.0; y.len()], 1), &y).unwrap();
        assert_close(
            &[plain.statistics().null_deviance.unwrap()],
            &[level.statistics().deviance],
            1e-9,
        );

        let moved = fit(&x.chunks(2).flat_map(change).collect::<Vec<_>>(), 2);
        let [a, b] = [plain.predict_one(&[1.0, 2.0]), moved.predict_one(&change(&[1.0, 2.0]))]
            .map(Result::unwrap);
        assert_close(
            &[a.mean(), a.sd(), a.quantile(0.9).unwrap()],
            &[b.mean(), b.sd(), b.quantile(0.9).unwrap()],
            1e-7,
        );
    }
}

#[test]
fn a_cancelled_fit_has_no_standard_errors() {
    let (x, y) = draw(Family::Poisson, 100, 0);
    let glm = Glm::builder(Family::Poisson)
        .fit_with_progress(rows(&x, 2), &y, |_| ControlFlow::Break(()))
        .unwrap();
    assert!(
        glm.statistics().cancelled && glm.covariance().is_none() && glm.wald_zero(&[1]).is_err()
    );
    let classes: Vec<usize> = y.iter().map(|&y| y as usize % 3).collect();
    let glm = Glm::builder(Family::Binomial)
        .fit_classes_with_progress(rows(&x, 2), &classes, |_| ControlFlow::Break(()))
        .unwrap();
    assert!(glm.statistics().cancelled && glm.coefficients()[0][1].std_error.is_none());
}

#[test]
fn tests_and_class_probabilities_do_not_depend_on_origins_or_numbering() {
    let (x, y) = draw(Family::Gaussian, 50, 0);
    let wald = |origin: f64| {
        let time: Vec<f64> = count(0, 49).iter().map(|i| origin + i).collect();
        Glm::builder(Family::Gaussian)
            .fit(rows(&time, 1), &y)
            .unwrap()
            .wald_zero(&[0, 1])
            .unwrap()
            .statistic
    };
    assert_close(&[wald(1.7e9)], &[wald(0.0)], 1e-6);

    let shares = |shift: f64| {
        let classes: Vec<f64> = y.iter().map(|y| ((4.0 * y.abs()).floor() + shift) % 3.0).collect();
        let glm = Glm::builder(Family::Binomial)
            .fit_classes_data(&Data::new(rows(&x, 2), &classes))
            .unwrap();
        glm.predict_one(&[9.0, -9.0]).unwrap()
    };
    let [a, b] = [shares(0.0), shares(1.0)];
    assert_close(&a, &[b[1], b[2], b[0]], 1e-7);
}
