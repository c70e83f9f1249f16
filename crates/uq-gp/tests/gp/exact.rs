use uq_gp::{Error, ExactGpBuilder};

use super::*;

fn fixed(kernel: kernel::Term, noise_sd: f64) -> ExactGpBuilder {
    ExactGp::builder().kernel(kernel).noise_sd(noise_sd).mean(0.0)
}

fn fit_line(sd: f64, length: f64, noise_variance: f64, x: &[f64], y: &[f64]) -> ExactGp {
    fixed(kernel::rbf().sd(sd).length(length), noise_variance.sqrt()).fit(rows(x, 1), y).unwrap()
}

#[test]
fn kernels_equal_their_formulas() {
    let r = 0.5f64.hypot(0.6);
    let (s3, s5) = (3f64.sqrt() * r, 5f64.sqrt() * r);
    let expected = [
        (-0.5 * r * r).exp(),
        (-r).exp(),
        (1.0 + s3) * (-s3).exp(),
        (1.0 + s5 + s5 * s5 / 3.0) * (-s5).exp(),
    ];
    for (shape, expected) in PROFILES.into_iter().zip(expected) {
        let kernel = Stationary::new(shape, 3.0, &[2.0, 100.0]).unwrap();
        assert_near(
            kernel.covariance(&[1.0, 1.7e9], &[0.0, 1.7e9 + 60.0]).unwrap(),
            9.0 * expected,
            1e-14,
        );
    }
}

#[test]
fn no_points_one_point_and_repeated_points() {
    assert_same(
        fit_line(2.0, 1.0, 0.25, &[], &[]).latent(&[0.0]).unwrap(),
        Prediction::normal(0.0, 2.0).unwrap(),
        0.0,
    );
    let one = fit_line(1.0, 1.0, 0.25, &[0.0], &[1.0]);
    assert_near(one.latent(&[0.0]).unwrap().variance(), 0.2, 1e-15);
    assert_same(
        one.predict_one(&[0.0]).unwrap(),
        Prediction::normal(0.8, 0.45f64.sqrt()).unwrap(),
        1e-15,
    );
    // With variance 4, the latent variance is 4 − 16/4.25.
    assert_near(
        fit_line(2.0, 1.0, 0.25, &[0.0], &[1.0]).latent(&[0.0]).unwrap().variance(),
        4.0 / 17.0,
        1e-14,
    );
    let repeated = fit_line(1.0, 1.0, 0.01, &[0.0, 0.0, 1.0], &[1.0, 2.0, 3.0]);
    assert_same(
        repeated.latent(&[0.0]).unwrap(),
        Prediction::normal(1.5023532589, 0.0704342531).unwrap(),
        1e-10,
    );
}

#[test]
fn no_size_switches_to_an_approximation() {
    for n in [800, 801] {
        let x: Vec<f64> = (0..n).map(|i| i as f64 / 800.0).collect();
        let y: Vec<f64> = (0..n).map(|i| (20.0 * x[i]).sin() + wobble(i)).collect();
        assert_near(
            fit_line(1.0, 0.02, 1e-3, &x, &y).latent(&[0.5001]).unwrap().variance(),
            9.12464e-5,
            1e-10,
        );
    }
}

#[test]
fn a_nearly_singular_fit_is_accurate_and_reports_its_jitter() {
    let x: Vec<f64> = (0..200).map(|i| f64::from(i) / 199.0).collect();
    let mut gp = fit_line(100.0, 1.0, 1e-10, &x, &x.iter().map(|x| x.sin()).collect::<Vec<_>>());
    assert!(gp.jitter() > 0.0 && gp.jitter() <= 1e-7);
    for x in x {
        assert_near(gp.observe(&[x], x.sin()).unwrap().mean(), x.sin(), 1e-4);
        assert!(gp.latent(&[x]).unwrap().sd() < 1e-3);
    }
}

#[test]
fn adding_and_removing_rows_equals_refitting() {
    let mut x: Vec<f64> = (0..60).map(f64::from).collect();
    let mut y: Vec<f64> = (0..60).map(|i| (x[i] / 6.0).sin() + wobble(i)).collect();
    let mut gp = fit_line(1.5, 6.0, 0.01, &x[..10], &y[..10]);
    (10..60).for_each(|i| _ = gp.observe(&[x[i]], y[i]).unwrap());
    for index in [0, 58, 20, 20, 3] {
        let batch = fit_line(1.5, 6.0, 0.01, &x, &y);
        assert_same(gp.predict_one(&[20.5]).unwrap(), batch.predict_one(&[20.5]).unwrap(), 1e-11);
        assert_near(gp.log_evidence(), batch.log_evidence(), 1e-9);
        gp.remove(index).unwrap();
        (_, _) = (x.remove(index), y.remove(index));
    }
}

#[test]
fn the_evidence_is_the_sum_of_the_one_step_log_densities() {
    let mut gp =
        fixed(kernel::matern32().sd(1.3).lengths(&[0.7, 2.0]), 0.2).fit(rows(&[], 2), &[]).unwrap();
    let sum: f64 = readings(1, 50)
        .iter()
        .map(|(x, y)| gp.observe(x, *y).unwrap().log_density(*y).unwrap())
        .sum();
    assert_near(gp.log_evidence(), sum, 1e-10);
}

#[test]
fn the_gradient_equals_finite_differences_even_at_coincident_points() {
    let (mut x, y): (Vec<[f64; 2]>, Vec<f64>) = readings(2, 70).into_iter().unzip();
    x.iter_mut().flatten().for_each(|value| *value += 31.0);
    (x[1], x[2]) = (x[0], [x[0][0] + 1e-8, x[0][1]]);
    for shape in PROFILES {
        let evidence = |logs: [f64; 4]| {
            let [sd, first, second, noise] = logs.map(f64::exp);
            let kernel = kernel::stationary(shape).sd(sd).lengths(&[first, second]);
            fixed(kernel, noise).evidence(Rows::from_arrays(&x).unwrap(), &y).unwrap()
        };
        let logs = [0.4, -0.2, 0.9, -1.0];
        for (i, analytic) in evidence(logs).gradient.into_iter().enumerate() {
            let at = |step: f64| {
                evidence(std::array::from_fn(|k| logs[k] + step * f64::from(k == i))).value
            };
            assert_near(analytic, (at(1e-5) - at(-1e-5)) / 2e-5, 1e-6);
        }
    }
}

#[test]
fn the_gradient_is_right_when_threads_share_the_matrix() {
    let (x, y) = table(3, 651, 2);
    let evidence = |log: f64| {
        fixed(kernel::matern52().sd(1.2).shared_length(log.exp()), 0.2)
            .evidence(rows(&x, 2), &y)
            .unwrap()
    };
    assert_near(
        evidence(0.0).gradient[1],
        (evidence(1e-5).value - evidence(-1e-5).value) / 2e-5,
        1e-5,
    );
}

#[test]
fn leaving_one_out_equals_refitting_without_it() {
    let ((x, y), known): (_, Vec<f64>) =
        (table(4, 30, 2), (0..30).map(|i| 0.1 * f64::from(i % 3)).collect());
    let gp = fixed(kernel::matern32().sd(1.3).length(0.9), 0.2)
        .known_noise_sds(&known)
        .fit(rows(&x, 2), &y)
        .unwrap();
    for (i, left_out) in gp.leave_one_out().unwrap().into_iter().enumerate() {
        let mut rest = gp.clone();
        rest.remove(i).unwrap();
        let expected = rest.predict_one(&x[2 * i..][..2]).unwrap();
        assert_same(
            left_out,
            Prediction::normal(expected.mean(), expected.sd().hypot(known[i])).unwrap(),
            1e-11,
        );
    }
}

#[test]
fn samples_have_the_joint_mean_and_covariance() {
    let gp = fit_line(2.0, 1.0, 0.04, &[0.0, 1.5], &[1.0, -1.0]);
    // The repeated input makes the covariance singular.
    let joint = gp.joint(rows(&[0.5, 0.7, 3.0, 0.5], 1)).unwrap();
    let samples = joint.samples(40_000, 1).unwrap();
    assert!(
        samples[..5] == joint.samples(5, 1).unwrap()
            && samples[..5] != joint.samples(5, 2).unwrap()
    );
    for (i, j) in (0..16).map(|k| (k / 4, k % 4)) {
        let (mean, covariance) = (joint.mean(), joint.covariance());
        let found =
            samples.iter().map(|f| (f[i] - mean[i]) * (f[j] - mean[j])).sum::<f64>() / 40_000.0;
        assert_near(found, covariance[i][j], 0.025 * (covariance[i][i] * covariance[j][j]).sqrt());
    }
    assert!(samples.iter().all(|f| (f[0] - f[3]).abs() < 1e-12));
}

#[test]
fn many_queries_need_no_matrix_of_their_own() {
    // Such a matrix would take 2 TB.
    let queries: Vec<f64> = (0..500_000).map(|i| f64::from(i) / 1e5).collect();
    let gp = fit_line(1.0, 1.0, 0.01, &[0.0, 1.0, 2.0, 3.0, 4.0], &[1.0, 2.0, 0.0, 1.0, 3.0]);
    assert_eq!(gp.predict(rows(&queries, 1)).unwrap()[250_000], gp.predict_one(&[2.5]).unwrap());
    assert!(gp.joint(rows(&queries, 1)).is_err());
}

#[test]
fn too_many_rows_are_refused_at_once() {
    let x = vec![0.0; 1_000_000];
    let error = ExactGp::builder().fit(rows(&x, 1), &x).unwrap_err();
    assert!(
        matches!(error, Error::Memory { .. }) && error.to_string().contains("use the sparse GP")
    );
    let mut full = ExactGp::builder()
        .memory_limit(16 * 9)
        .fit(rows(&[0.0, 1.0, 2.0], 1), &[0.0, 1.0, 0.0])
        .unwrap();
    assert!(
        matches!(full.observe(&[3.0], 1.0), Err(Error::Memory { needed: 256, .. }))
            && full.rows() == 3
    );
}

#[test]
fn known_noise_adds_to_the_predictive_variance() {
    let (x, y) = table(3, 30, 1);
    let gp = ExactGp::builder().kernel(kernel::rbf()).fit(rows(&x, 1), &y).unwrap();
    let (queries, known_sds) = (rows(&[0.0, 0.5, 9.0], 1), [0.0, 0.3, 4.0]);
    let predictions = gp.predict_with_known_noise(queries, &known_sds).unwrap();
    for (index, base) in gp.predict(queries).unwrap().into_iter().enumerate() {
        let expected = Prediction::normal(base.mean(), base.sd().hypot(known_sds[index])).unwrap();
        assert_eq!(predictions[index], expected);
    }
    for invalid_sds in [&[0.1; 2][..], &[0.1, -0.1, 0.1], &[0.1, f64::NAN, 0.1]] {
        assert!(gp.predict_with_known_noise(queries, invalid_sds).is_err(), "{invalid_sds:?}");
    }
}
