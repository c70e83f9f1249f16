//! Against statsmodels 0.15, SciPy and scikit-learn. `make.py` wrote the values.

use serde_json::{Value, from_value};
use uq_glm::{Classifier, Data, Family, Glm, Penalty, StandardErrors};

use crate::{assert_close, errors, estimates, rows};

fn values() -> Value {
    serde_json::from_str(include_str!("values.json")).unwrap()
}

fn list(value: &Value) -> Vec<f64> {
    from_value(value.clone()).unwrap()
}

fn targets(values: &Value, family: &str) -> Vec<f64> {
    list(
        &values["fits"].as_array().unwrap().iter().find(|fit| fit["family"] == family).unwrap()["y"],
    )
}

#[test]
fn every_family_and_link_equals_statsmodels() {
    let values = values();
    let [x, offsets, weights, frequencies, trials] =
        ["x", "offsets", "weights", "frequencies", "trials"].map(|name| list(&values[name]));
    for expected in values["fits"].as_array().unwrap() {
        println!("{} {} {}", expected["family"], expected["link"], expected["extras"]);
        let (family, y) = (from_value(expected["family"].clone()).unwrap(), list(&expected["y"]));
        let mut data = Data::new(rows(&x, 2), &y);
        if family == Family::Binomial {
            data = data.trials(&trials);
        }
        if expected["extras"] == true {
            data = data.offsets(&offsets).weights(&weights).frequencies(&frequencies);
        }
        let glm = Glm::builder(family)
            .link(from_value(expected["link"].clone()).unwrap())
            .fit_data(&data)
            .unwrap();
        assert_close(&estimates(&glm.coefficients()), &list(&expected["estimates"]), 1e-6);
        assert_close(&errors(&glm.coefficients()), &list(&expected["errors"]), 1e-6);
        let found = [
            glm.statistics().deviance,
            glm.statistics().null_deviance.unwrap(),
            glm.likelihood().dispersion,
        ];
        assert_close(
            &found,
            &["deviance", "null_deviance", "dispersion"]
                .map(|name| expected[name].as_f64().unwrap()),
            1e-6,
        );
    }
}

#[test]
fn sandwich_errors_equal_statsmodels() {
    let (values, lagged) = (values(), StandardErrors::NeweyWest { lags: Some(3) });
    let x = list(&values["x"]);
    let cases = [
        (
            Family::Gaussian,
            "Gaussian",
            "line_sandwiches",
            vec![
                StandardErrors::Hc0,
                StandardErrors::Hc1,
                StandardErrors::Hc2,
                StandardErrors::Hc3,
                lagged,
            ],
        ),
        (Family::Poisson, "Poisson", "count_sandwiches", vec![StandardErrors::Hc0, lagged]),
    ];
    for (family, name, key, kinds) in cases {
        for (i, kind) in kinds.into_iter().enumerate() {
            let glm = Glm::builder(family)
                .standard_errors(kind)
                .fit(rows(&x, 2), &targets(&values, name))
                .unwrap();
            assert_close(&errors(&glm.coefficients()), &list(&values[key][i]), 1e-7);
        }
    }
}

#[test]
fn tests_and_likelihoods_equal_statsmodels() {
    let values = values();
    let (x, trials) = (list(&values["x"]), list(&values["trials"]));
    let fit =
        |family, name| Glm::builder(family).fit(rows(&x, 2), &targets(&values, name)).unwrap();

    let line = fit(Family::Gaussian, "Gaussian");
    let level = Glm::builder(Family::Gaussian)
        .intercept(false)
        .fit(rows(&[1.0; 40], 1), &targets(&values, "Gaussian"))
        .unwrap();
    for test in [line.wald_zero(&[1, 2]).unwrap(), line.likelihood_ratio(&level).unwrap()] {
        let found = [
            test.statistic,
            test.p_value,
            line.coefficients()[2].p_value().unwrap(),
            line.statistics().log_likelihood,
        ];
        assert_close(&found, &list(&values["line_tests"]), 1e-8);
    }
    assert!(level.likelihood_ratio(&line).is_err());

    let counts = fit(Family::Poisson, "Poisson");
    let (test, measures) = (counts.wald_zero(&[1, 2]).unwrap(), counts.statistics());
    let p = counts.coefficients()[1].p_value().unwrap();
    assert_close(
        &[test.statistic, test.p_value, p, measures.log_likelihood, measures.aic(), measures.bic()],
        &list(&values["count_tests"]),
        1e-6,
    );
    let level = Glm::builder(Family::Poisson)
        .intercept(false)
        .fit(rows(&[1.0; 40], 1), &targets(&values, "Poisson"))
        .unwrap();
    let drop = measures.null_deviance.unwrap() - measures.deviance;
    assert_close(&[counts.likelihood_ratio(&level).unwrap().p_value], &[(-0.5 * drop).exp()], 1e-8);

    let successes = targets(&values, "Binomial");
    let shares = Glm::builder(Family::Binomial)
        .fit_data(&Data::new(rows(&x, 2), &successes).trials(&trials))
        .unwrap();
    let others =
        [shares, fit(Family::NegativeBinomial, "NegativeBinomial"), fit(Family::Gamma, "Gamma")];
    assert_close(
        &others.map(|glm| glm.statistics().log_likelihood),
        &list(&values["log_likelihoods"]),
        1e-8,
    );
}

#[test]
fn residuals_and_leverage_equal_statsmodels() {
    let values = values();
    let (x, y) = (list(&values["x"]), targets(&values, "Poisson"));
    let data = Data::new(rows(&x, 2), &y);
    let found = Glm::builder(Family::Poisson).fit_data(&data).unwrap().diagnostics(&data).unwrap();
    for i in 0..3 {
        let own: Vec<f64> =
            found.iter().map(|row| [row.pearson, row.deviance, row.leverage][i]).collect();
        assert_close(&own, &list(&values["count_diagnostics"][i]), 1e-7);
    }
}

#[test]
fn several_classes_and_the_elastic_net_equal_their_peers() {
    let values = values();
    let (x, classes) = (list(&values["x"]), list(&values["classes"]));
    let softmax =
        Glm::builder(Family::Binomial).fit_classes_data(&Data::new(rows(&x, 2), &classes)).unwrap();
    let all = softmax.coefficients().concat();
    for (i, found) in
        [estimates(&all), errors(&all), vec![softmax.statistics().deviance]].iter().enumerate()
    {
        assert_close(found, &list(&values["softmax"][i]), 1e-7);
    }
    assert_close(&[softmax.predict_one(&[0.5, 20.0]).unwrap().iter().sum()], &[1.0], 1e-12);

    let net = Glm::builder(Family::Gaussian).penalty(Penalty::elastic_net(0.6, 0.5));
    let net = net.fit(rows(&x, 2), &targets(&values, "Gaussian")).unwrap();
    assert_close(&estimates(&net.coefficients())[1..], &list(&values["elastic_net"]), 1e-8);
}

#[test]
fn the_summary_reads_like_rs() {
    let values = values();
    let (x, fit) = (list(&values["x"]), |settings: uq_glm::GlmBuilder, x: &[f64], name| {
        settings.fit(rows(x, x.len() / 40), &targets(&values, name)).unwrap().summary()
    });
    let doubled: Vec<f64> = x.chunks(2).flat_map(|x| [x[0], 2.0 * x[0], x[1]]).collect();
    insta::assert_snapshot!(
        [
            fit(Glm::builder(Family::Poisson), &x, "Poisson"),
            fit(
                Glm::builder(Family::Gamma).standard_errors(StandardErrors::Hc3),
                &doubled,
                "Gamma"
            ),
            fit(Glm::builder(Family::Gaussian).penalty(Penalty::lasso(0.1)), &x, "Gaussian"),
        ]
        .join("\n\n\n")
    );
}
