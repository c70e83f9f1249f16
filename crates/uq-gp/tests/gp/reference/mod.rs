//! Values from scikit-learn and GPy, which `make.py` wrote.

use serde_json::Value;
use uq_gp::{Approximation, Evidence, Family, Solver};

use crate::*;

const MATERN: &str = "matern52(sd=1.3, length=[0.8, 1.5])";

struct Reference(Value);

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

impl Reference {
    fn load() -> Self {
        Self(serde_json::from_str(include_str!("values.json")).unwrap())
    }

    fn get(&self, name: &str) -> Vec<f64> {
        numbers(&self.0[name])
    }
}

#[track_caller]
fn compare(expected: &Value, evidence: &Evidence, predictions: &[Prediction], tolerance: f64) {
    assert_near(evidence.value, expected["evidence"].as_f64().unwrap(), tolerance);
    assert_all_near(&evidence.gradient, &numbers(&expected["gradient"]), tolerance);
    let each = |pick: fn(&Prediction) -> f64| predictions.iter().map(pick).collect::<Vec<_>>();
    assert_all_near(&each(Prediction::mean), &numbers(&expected["mean"]), tolerance);
    assert_all_near(&each(Prediction::variance), &numbers(&expected["variance"]), tolerance);
}

#[test]
fn the_exact_gp_equals_scikit_learn_and_gpy() {
    let all = Reference::load();
    let (x, y, queries) = (all.get("x"), all.get("y"), all.get("queries"));
    let plain = all.0["exact"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(text, values)| (&text[..], values, vec![0.0; 40]));
    for (text, expected, known) in
        plain.chain([(MATERN, &all.0["known_noise"], all.get("known_noise_sds"))])
    {
        let kernel = Kernel::parse(text, &["a", "b"]).unwrap();
        let settings =
            ExactGp::builder().kernel(kernel).noise_sd(0.3).mean(0.0).known_noise_sds(&known);
        let (gp, evidence) =
            (settings.fit(rows(&x, 2), &y).unwrap(), settings.evidence(rows(&x, 2), &y).unwrap());
        compare(expected, &evidence, &gp.predict(rows(&queries, 2)).unwrap(), 1e-8);
        assert_near(gp.log_evidence(), evidence.value, 1e-10);
        if let Some(covariance) = expected.get("covariance") {
            assert_all_near(
                &gp.joint(rows(&queries, 2)).unwrap().covariance().concat(),
                &numbers(covariance),
                1e-8,
            );
        }
    }
}

#[test]
fn vfe_and_fitc_equal_gpy() {
    let all = Reference::load();
    let (x, y, queries, points) =
        (all.get("x"), all.get("y"), all.get("queries"), all.get("points"));
    for (name, approximation) in [("vfe", Approximation::Vfe), ("fitc", Approximation::Fitc)] {
        for solver in [Solver::V, Solver::Qr] {
            let settings = SparseGp::builder()
                .kernel(Kernel::parse(MATERN, &["a", "b"]).unwrap())
                .noise_sd(0.3)
                .mean(0.0);
            let settings = settings
                .inducing_points(rows(&points, 2))
                .approximation(approximation)
                .solver(solver);
            let (gp, evidence) = (
                settings.fit(rows(&x, 2), &y).unwrap(),
                settings.evidence(rows(&x, 2), &y).unwrap(),
            );
            compare(&all.0[name], &evidence, &gp.latents(rows(&queries, 2)).unwrap(), 1e-8);
            assert_near(gp.log_evidence(), all.0[name]["evidence"].as_f64().unwrap(), 1e-8);
            assert_all_near(
                &evidence.inducing_gradient,
                &numbers(&all.0[name]["inducing_gradient"]),
                1e-8,
            );
        }
    }
}

#[test]
fn counts_with_a_point_on_every_row_equal_gpys_laplace_approximation() {
    let all = Reference::load();
    let (x, y, queries) = (all.get("x"), all.get("counts"), all.get("queries"));
    let settings =
        SparseGp::builder().kernel(Kernel::parse(MATERN, &["a", "b"]).unwrap()).mean(0.0);
    let settings = settings.family(Family::Poisson).inducing_points(rows(&x, 2));
    let (gp, evidence) =
        (settings.fit(rows(&x, 2), &y).unwrap(), settings.evidence(rows(&x, 2), &y).unwrap());
    compare(&all.0["poisson"], &evidence, &gp.latents(rows(&queries, 2)).unwrap(), 1e-8);
}
