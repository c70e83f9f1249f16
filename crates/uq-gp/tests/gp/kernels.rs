//! One conformance test for every kernel, and kernels as text.

use faer::{Mat, Side};
use uq_gp::kernel::{Bound, Covariance};
use uq_gp::{Approximation, Family};

use super::*;

fn cauchy(x: &[f64], z: &[f64], parameters: &[f64]) -> f64 {
    x.iter().zip(z).map(|(x, z)| (1.0 + ((x - z) / parameters[0]).powi(2)).recip()).product()
}

fn every_kernel(inputs: usize) -> Vec<Kernel> {
    let last = [inputs - 1];
    let mut terms: Vec<_> = PROFILES.map(kernel::stationary).into();
    terms.extend([
        kernel::rational_quadratic(),
        kernel::periodic(),
        kernel::linear(),
        kernel::constant(),
    ]);
    terms.extend([
        kernel::matern32().shared_length(Setting::AUTO),
        kernel::periodic().shared_length(Setting::AUTO),
    ]);
    terms.push(kernel::custom("cauchy", cauchy).set("width", Setting::near(1.3)));
    let mixed = (kernel::rbf().on(&[0]) + kernel::linear())
        * kernel::periodic().on(&last)
        * kernel::linear().on(&[0]);
    terms
        .into_iter()
        .map(Kernel::from)
        .chain([mixed + kernel::rational_quadratic().on(&last)])
        .collect()
}

/// `start` with parameter `index` multiplied by e^`step`.
fn nudged(start: &Covariance, index: usize, step: f64) -> Kernel {
    let moved = &start.parameters()[index];
    start.to_kernel(|p| {
        Setting::fixed(if std::ptr::eq(p, moved) { p.value * step.exp() } else { p.value })
    })
}

#[track_caller]
fn assert_slope(analytic: f64, at: impl Fn(f64) -> f64, what: &str) {
    let numeric = (8.0 * (at(1e-5) - at(-1e-5)) - (at(2e-5) - at(-2e-5))) / 12e-5;
    assert!(
        (analytic - numeric).abs() < 2e-6 * (1.0 + analytic.abs()),
        "{what}: {analytic} against {numeric}"
    );
}

#[test]
fn every_kernel_conforms() {
    for inputs in 1..=5 {
        let (x, y) = table(inputs as u64, 37, inputs);
        let (x, z) = (rows(&x, inputs), table(9, 4, inputs).0);
        for kernel in every_kernel(inputs) {
            let start = ExactGp::builder()
                .kernel(kernel)
                .max_evaluations(0)
                .fit(x, &y)
                .unwrap()
                .kernel()
                .clone();
            let (what, points) =
                (format!("{} in {inputs} inputs", start.formula()), x.iter().collect::<Vec<_>>());
            let matrix = Mat::from_fn(37, 37, |i, j| start.between(points[i], points[j]).unwrap());
            assert!(
                (&matrix - matrix.transpose()).norm_max() < 1e-14 * matrix.norm_max(),
                "{what}"
            );
            assert!(
                matrix.self_adjoint_eigenvalues(Side::Lower).unwrap()[0]
                    > -1e-13 * matrix.norm_l2(),
                "{what}"
            );

            let exact = |kernel, noise_sd: f64| {
                ExactGp::builder().kernel(kernel).noise_sd(noise_sd).evidence(x, &y).unwrap()
            };
            let sparse = |kernel, z: &[f64]| {
                let settings = SparseGp::builder().kernel(kernel).noise_sd(0.4);
                // One point keeps the constant and linear kernels' own matrices regular.
                let regular =
                    if ["constant", "linear"].contains(&&start.formula()[..]) { 1 } else { 4 };
                settings.inducing_points(rows(z, inputs).slice(0..regular)).evidence(x, &y).unwrap()
            };
            let same = || nudged(&start, 0, 0.0);
            let (by_exact, by_sparse) = (exact(same(), 0.4), sparse(same(), &z));
            for (index, _) in start.parameters().iter().enumerate().filter(|(_, p)| !p.is_fixed()) {
                assert_slope(
                    by_exact.gradient[index],
                    |step| exact(nudged(&start, index, step), 0.4).value,
                    &what,
                );
                assert_slope(
                    by_sparse.gradient[index],
                    |step| sparse(nudged(&start, index, step), &z).value,
                    &what,
                );
            }
            assert_slope(
                by_exact.gradient[start.parameters().len()],
                |step| exact(same(), 0.4 * step.exp()).value,
                &what,
            );
            for (index, &slope) in by_sparse.inducing_gradient.iter().enumerate() {
                assert_slope(slope, |step| sparse(same(), &shifted(&z, index, step)).value, &what);
            }
        }
    }
}

fn shifted(values: &[f64], index: usize, step: f64) -> Vec<f64> {
    values.iter().enumerate().map(|(i, value)| value + step * f64::from(i == index)).collect()
}

#[test]
fn every_approximation_and_family_has_the_gradient_of_its_evidence() {
    let ((x, y), z) = (table(1, 700, 2), table(2, 9, 2).0);
    for (family, approximation) in [
        (Family::Gaussian, Approximation::Vfe),
        (Family::Gaussian, Approximation::Dtc),
        (Family::Gaussian, Approximation::Fitc),
        (Family::Gaussian, Approximation::Regressors),
        (Family::Binomial, Approximation::Vfe),
        (Family::Binomial, Approximation::Dtc),
        (Family::Poisson, Approximation::Vfe),
        (Family::Poisson, Approximation::Dtc),
    ] {
        let outcome = |(i, &y): (usize, &f64)| match family {
            Family::Binomial => f64::from(y + 10.0 * wobble(i) > 0.0),
            Family::Poisson => (2.0 * y.exp()).floor(),
            _ => y,
        };
        let (y, what): (Vec<f64>, _) =
            (y.iter().enumerate().map(outcome).collect(), format!("{family:?} {approximation:?}"));
        let at = |logs: &[f64], z: &[f64]| {
            let [sd, first, second, slope, noise] = std::array::from_fn(|i| logs[i].exp());
            let kernel = kernel::matern52().sd(sd).lengths(&[first, second])
                + kernel::linear().on(&[1]).set("slope", slope);
            let settings =
                SparseGp::builder().kernel(kernel).family(family).approximation(approximation);
            let settings =
                if family == Family::Gaussian { settings.noise_sd(noise) } else { settings };
            settings.inducing_points(rows(z, 2)).evidence(rows(&x, 2), &y).unwrap()
        };
        let logs = [0.3, 0.1, 0.6, -1.0, -0.8];
        let evidence = at(&logs, &z);
        (0..5).for_each(|i| {
            assert_slope(evidence.gradient[i], |step| at(&shifted(&logs, i, step), &z).value, &what)
        });
        (0..18).for_each(|i| {
            assert_slope(
                evidence.inducing_gradient[i],
                |step| at(&logs, &shifted(&z, i, step)).value,
                &what,
            )
        });
    }
}

#[test]
fn the_periodic_kernel_is_positive_semidefinite_on_a_grid() {
    let x: Vec<[f64; 2]> =
        (0..16).map(|i| [f64::from(i / 4) / 3.0, f64::from(i % 4) / 3.0]).collect();
    let settings =
        ExactGp::builder().kernel(kernel::periodic().sd(1.0).length(1.0).period(1.0)).noise_sd(0.1);
    let gp = settings.fit(Rows::from_arrays(&x).unwrap(), &[0.0; 16]).unwrap();
    let matrix = Mat::from_fn(16, 16, |i, j| gp.kernel().between(&x[i], &x[j]).unwrap());
    assert!(matrix.self_adjoint_eigenvalues(Side::Lower).unwrap()[0] > -1e-14);
    assert_near(matrix[(0, 5)], (-3f64).exp(), 1e-15);
}

#[test]
fn parameters_are_fixed_bounded_or_shared_as_asked() {
    let (x, y) = table(3, 150, 3);
    let kernel = kernel::matern52().sd(2.5).lengths(&[
        Setting::between(0.01, 0.05),
        Setting::AUTO,
        Setting::fixed(0.7),
    ]);
    let gp = ExactGp::builder()
        .kernel(kernel + kernel::rbf().shared_length(Setting::between(50.0, 60.0)))
        .fit(rows(&x, 3), &y)
        .unwrap();
    let [sd, first, second, third, _, shared] = gp.kernel().parameters() else {
        panic!("six parameters")
    };
    assert_eq!((sd.value, third.value, sd.bound_hit(), second.bound_hit()), (2.5, 0.7, None, None));
    assert_eq!(
        (first.bound_hit(), first.input, shared.input, shared.term),
        (Some(Bound::Upper), Some(0), None, Some(1))
    );
    assert!((50.0..=60.0).contains(&shared.value));
}

#[test]
fn an_unknown_period_is_found() {
    let x: Vec<f64> =
        (0..400).map(|i| 1.7e9 + 3600.0 * (f64::from(i) + 3.0 * wobble(i as usize))).collect();
    let wave =
        |x: f64| ((x - 1.7e9) * std::f64::consts::TAU / 86_400.0).sin().exp() + (x - 1.7e9) / 4e5;
    let y: Vec<f64> = x.iter().enumerate().map(|(i, &x)| wave(x) + wobble(i + 7)).collect();
    let gp = ExactGp::builder()
        .kernel(kernel::periodic() + kernel::linear())
        .fit(rows(&x, 1), &y)
        .unwrap();
    assert_near(gp.kernel().parameters()[2].value, 86_400.0, 50.0);
    assert_near(gp.predict_one(&[1.702e9]).unwrap().mean(), wave(1.702e9), 0.1);
}

#[test]
fn mistakes_in_a_kernel_are_named() {
    let (x, y) = table(4, 10, 2);
    for (text, message) in [
        ("", "at its end: expected one of rbf, matern12"),
        ("rbf + matern", "character 7 (`matern`): expected one of"),
        ("rbf rbf", "character 5 (`rbf`): expected + or *"),
        ("(rbf + linear", "at its end: expected `)`"),
        ("rbf(c)", "character 5 (`c)`): expected parameter=value or an input: a, b (m)"),
        ("rbf(length=-1)", "`-1` is not a value"),
        ("rbf(period=2)", "rbf with the unknown parameter `period`; expected one of sd, length"),
        ("rbf(length=[1, 2, 3])", "3 values of `length`; expected 1 or 2"),
        ("rbf(sd=5..1)", "sd=5..1; expected the lower bound first"),
        ("rbf(sd=1e200)", "expected a positive value (1e-100 to 1e100)"),
        ("rbf(\"b (m)\", \"b (m)\")", "rbf with the inputs [1, 1]"),
        ("rbf(origin=0)", "an origin on a linear term only"),
        (&"(".repeat(100_000), "up to 64 terms"),
        (&["rbf"; 65].join("+"), "at most 64 terms"),
    ] {
        let fit = |kernel: Kernel| ExactGp::builder().kernel(kernel).fit(rows(&x, 2), &y);
        let error = Kernel::parse(text, &["a", "b (m)"]).and_then(fit).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn no_expression_panics() {
    let words = [
        "rbf", "periodic", "linear", "(", "(", ")", ")", "+", "*", ",", "a", "length=", "sd=", "[",
        "]", "2", "~", "..", "1e-100", "inf", "\"", "é",
    ];
    let (mut rng, (x, y), mut fitted) = (seeded(5), table(4, 6, 1), 0);
    for _ in 0..20_000 {
        let text: String =
            (0..rng.random_range(1..9)).map(|_| words[rng.random_range(0..words.len())]).collect();
        let settings = Kernel::parse(&text, &["a"])
            .map(|kernel| ExactGp::builder().kernel(kernel).max_evaluations(3));
        fitted += usize::from(settings.and_then(|settings| settings.fit(rows(&x, 1), &y)).is_ok());
    }
    assert!(fitted > 100);
}

#[test]
fn a_custom_kernel_is_reopened_with_its_code() {
    let ((x, y), folder) = (table(6, 40, 2), tempfile::tempdir().unwrap());
    let (own, path) = (
        kernel::custom("cauchy", cauchy).set("width", Setting::near(1.0)),
        folder.path().join("own.uq"),
    );
    let gp =
        ExactGp::builder().kernel(own.clone() + kernel::linear()).fit(rows(&x, 2), &y).unwrap();
    gp.save(&path).unwrap();
    assert!(
        ExactGp::load(&path)
            .unwrap_err()
            .to_string()
            .ends_with("that defines it, with `load_with`")
    );
    assert_eq!(
        ExactGp::load_with(&path, own).unwrap().predict(rows(&x, 2)).unwrap(),
        gp.predict(rows(&x, 2)).unwrap()
    );
}

#[test]
fn a_long_period_in_a_long_series_is_found() {
    let x: Vec<f64> = (0..9000).map(f64::from).collect();
    let y: Vec<f64> =
        (0..9000).map(|i| (x[i] * std::f64::consts::TAU / 1500.0).sin() + wobble(i)).collect();
    let gp =
        SparseGp::builder().kernel(kernel::periodic()).inducing(16).fit(rows(&x, 1), &y).unwrap();
    assert_near(gp.kernel().parameters()[2].value, 1500.0, 2.0);
}

#[test]
fn a_kernel_of_very_many_terms_is_refused() {
    let kernel = (0..100_000).fold(Kernel::from(kernel::rbf()), |sum, _| sum + kernel::constant());
    assert!(ExactGp::builder().kernel(kernel).fit(rows(&[0.0], 1), &[0.0]).is_err());
}
