//! The identities of the sparse GP, against dense formulas.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use uq_gp::{Approximation, Classifier, Family, Selection, Solver, SparseGpBuilder, Subspace};

use super::*;

const RULES: [Selection; 5] = [
    Selection::Uniform,
    Selection::InformationGain,
    Selection::MeanSquare { gap: 0.0 },
    Selection::Pivoted,
    Selection::RandomlyPivoted,
];
const NOISE: f64 = 0.09;

fn prior() -> kernel::Term {
    kernel::matern52().sd(1.7).lengths(&[1.2, 2.0])
}

fn fixed() -> SparseGpBuilder {
    SparseGp::builder().kernel(prior()).noise_sd(0.3).mean(0.0).moving(false)
}

fn exact(x: &[f64], y: &[f64]) -> ExactGp {
    ExactGp::builder().kernel(prior()).noise_sd(0.3).mean(0.0).fit(rows(x, 2), y).unwrap()
}

fn covariances(a: &[f64], b: &[f64]) -> Mat<f64> {
    let gp = exact(&[], &[]);
    Mat::from_fn(a.len() / 2, b.len() / 2, |i, j| {
        gp.kernel().between(&a[2 * i..][..2], &b[2 * j..][..2]).unwrap()
    })
}

/// The Nyström approximation K_az·K_zz⁻¹·K_zb.
fn nystrom(a: &[f64], z: &[f64], b: &[f64]) -> Mat<f64> {
    covariances(a, z) * covariances(z, z).llt(Side::Lower).unwrap().solve(covariances(z, b))
}

fn unexplained(x: &[f64], z: &[f64]) -> Vec<f64> {
    (covariances(x, x) - nystrom(x, z, x)).diagonal().column_vector().iter().copied().collect()
}

/// y'Σ⁻¹y and log det 2πΣ, for Σ = Q + diag(noise).
fn gaussian_terms(q: &Mat<f64>, noise: impl Fn(usize) -> f64, y: &[f64]) -> (f64, f64) {
    let sigma = Mat::from_fn(y.len(), y.len(), |i, j| q[(i, j)] + noise(i) * f64::from(i == j));
    let (factor, y) = (sigma.llt(Side::Lower).unwrap(), Mat::from_fn(y.len(), 1, |i, _| y[i]));
    let logs = factor
        .L()
        .diagonal()
        .column_vector()
        .iter()
        .map(|l| (std::f64::consts::TAU * l * l).ln())
        .sum();
    ((y.transpose() * factor.solve(&y))[(0, 0)], logs)
}

#[test]
fn each_approximation_equals_its_dense_formula_by_either_solver() {
    let ((x, y), z, queries) =
        (table(1, 300, 2), table(2, 11, 2).0, [0.3, -0.4, 1.9, 1.0, 40.0, 0.0]);
    let (q, d, cross) = (nystrom(&x, &z, &x), unexplained(&x, &z), nystrom(&x, &z, &queries));
    let (trace, (quadratic, logs)) = (d.iter().sum::<f64>(), gaussian_terms(&q, |_| NOISE, &y));
    let lower = -0.5 * (quadratic + logs + trace / NOISE);
    let upper = -0.5 * (gaussian_terms(&q, |_| NOISE + trace, &y).0 + logs);
    assert!((lower..upper).contains(&exact(&x, &y).log_evidence()));

    for approximation in
        [Approximation::Vfe, Approximation::Dtc, Approximation::Fitc, Approximation::Regressors]
    {
        let noise =
            |i: usize| NOISE + if approximation == Approximation::Fitc { d[i] } else { 0.0 };
        let (quadratic, logs) = gaussian_terms(&q, noise, &y);
        let evidence =
            if approximation == Approximation::Vfe { lower } else { -0.5 * (quadratic + logs) };
        let sigma = Mat::from_fn(300, 300, |i, j| q[(i, j)] + noise(i) * f64::from(i == j));
        let gains = sigma.llt(Side::Lower).unwrap().solve(&cross);
        let regressors = approximation == Approximation::Regressors;
        let prior = if regressors {
            nystrom(&queries, &z, &queries)
        } else {
            covariances(&queries, &queries)
        };
        let covariance = prior - cross.transpose() * &gains;
        let means: Vec<f64> =
            (0..3).map(|j| (0..300).map(|i| gains[(i, j)] * y[i]).sum()).collect();

        for solver in [Solver::V, Solver::Qr] {
            let settings =
                fixed().inducing_points(rows(&z, 2)).approximation(approximation).solver(solver);
            let gp = settings.fit(rows(&x, 2), &y).unwrap();
            let (bounds, joint) =
                (gp.evidence_bounds().unwrap(), gp.joint(rows(&queries, 2)).unwrap());
            assert_all_near(
                &[gp.log_evidence(), bounds.lower, bounds.upper],
                &[evidence, lower, upper],
                1e-8,
            );
            assert_all_near(joint.mean(), &means, 1e-10);
            (0..3).for_each(|j| {
                assert_all_near(joint.covariance()[j], covariance.col_as_slice(j), 1e-10)
            });
            // Only the regressors' variance collapses far from the points.
            assert_near(
                gp.predict_one(&queries[4..]).unwrap().variance(),
                NOISE + if regressors { 0.0 } else { 2.89 },
                1e-10,
            );
        }
    }
}

#[test]
fn with_room_for_every_row_it_is_the_exact_gp() {
    let ((x, y), queries) = (table(3, 60, 2), table(4, 9, 2).0);
    let exact = exact(&x, &y);
    let mut all: Vec<_> = RULES.map(|rule| fixed().selection(rule).inducing(100)).into();
    all.extend([fixed().approximation(Approximation::Fitc), fixed().subspace(Subspace::Rank(60))]);
    for settings in all {
        let gp = settings.fit(rows(&x, 2), &y).unwrap();
        let bounds = gp.evidence_bounds().unwrap();
        assert_all_near(
            &[gp.log_evidence(), bounds.lower, bounds.upper],
            &[exact.log_evidence(); 3],
            1e-7,
        );
        queries.chunks(2).for_each(|x| {
            assert_same(gp.predict_one(x).unwrap(), exact.predict_one(x).unwrap(), 1e-8)
        });
    }
}

#[test]
fn every_rule_leaves_a_semidefinite_remainder_and_each_point_raises_the_bound() {
    let (x, y) = table(5, 120, 2);
    for rule in RULES {
        let mut last = f64::NEG_INFINITY;
        for m in 1..25 {
            let gp = fixed().selection(rule).inducing(m).fit(rows(&x, 2), &y).unwrap();
            assert!(gp.rank() == m && gp.log_evidence() > last, "{rule:?} {m}");
            last = gp.log_evidence();
            if m == 24 {
                let remainder =
                    covariances(&x, &x) - nystrom(&x, &gp.inducing_points().unwrap(), &x);
                assert!(remainder.self_adjoint_eigenvalues(Side::Lower).unwrap()[0] > -1e-10);
                assert!(last < exact(&x, &y).log_evidence());
            }
        }
    }
}

#[test]
fn pivoting_takes_the_row_of_most_unexplained_variance() {
    let (x, y) = table(6, 80, 2);
    let points = |m| {
        fixed()
            .selection(Selection::Pivoted)
            .inducing(m)
            .fit(rows(&x, 2), &y)
            .unwrap()
            .inducing_points()
            .unwrap()
    };
    let mut last = f64::INFINITY;
    for m in 1..12 {
        let d = unexplained(&x, &points(m));
        let worst = (0..80).max_by(|&a, &b| d[a].total_cmp(&d[b])).unwrap();
        assert!(
            points(m + 1).chunks(2).any(|point| point == &x[2 * worst..][..2]) && d[worst] <= last
        );
        last = d[worst];
    }
}

#[test]
fn the_expected_first_residual_of_random_pivoting_is_k_less_its_square_over_its_trace() {
    let (x, y) = table(7, 5, 2);
    let kernel = prior() * (kernel::linear().set("slope", 1.0) + kernel::constant().sd(0.3));
    let settings = fixed().kernel(kernel).selection(Selection::RandomlyPivoted).inducing(1);
    let gp = settings.fit(rows(&x, 2), &y).unwrap();
    let k =
        Mat::from_fn(5, 5, |i, j| gp.kernel().between(&x[2 * i..][..2], &x[2 * j..][..2]).unwrap());
    let (mut mean, trace) = (Mat::<f64>::zeros(5, 5), (0..5).map(|i| k[(i, i)]).sum::<f64>());
    for seed in 0..4000 {
        let point =
            settings.clone().seed(seed).fit(rows(&x, 2), &y).unwrap().inducing_points().unwrap();
        let p = x.chunks(2).position(|row| row == point).unwrap();
        mean += Mat::from_fn(5, 5, |i, j| k[(i, p)] * k[(p, j)] / k[(p, p)] / 4000.0);
    }
    let expected = &k * &k * faer::Scale(trace.recip());
    assert!((mean - &expected).norm_max() < 0.06 * expected.norm_max());
}

#[test]
fn the_expected_divergence_lies_between_burts_bounds() {
    let (x, z) = (table(8, 40, 2).0, table(9, 12, 2).0);
    let (trace, mut rng) = (unexplained(&x, &z).iter().sum::<f64>(), seeded(1));
    let divergence = |mut y: Vec<f64>| {
        y.iter_mut().for_each(|y| *y += 0.3 * normal(&mut rng));
        exact(&x, &y).log_evidence()
            - fixed().inducing_points(rows(&z, 2)).fit(rows(&x, 2), &y).unwrap().log_evidence()
    };
    let draws = exact(&[], &[]).joint(rows(&x, 2)).unwrap().samples(400, 2).unwrap();
    let mean = draws.into_iter().map(divergence).sum::<f64>() / 400.0;
    assert!((0.5..1.0).contains(&(mean * NOISE / trace)), "{}", mean * NOISE / trace);
}

#[test]
fn the_gap_certifies_the_training_means_and_can_end_selection() {
    let (x, y) = table(10, 150, 2);
    let means = exact(&x, &y).predict(rows(&x, 2)).unwrap();
    let fit = |m, gap| {
        fixed().selection(Selection::MeanSquare { gap }).inducing(m).fit(rows(&x, 2), &y).unwrap()
    };
    for m in [2, 10, 40, 150] {
        let gp = fit(m, 0.0);
        let squares: f64 = gp
            .predict(rows(&x, 2))
            .unwrap()
            .iter()
            .zip(&means)
            .map(|(a, b)| (a.mean() - b.mean()).powi(2))
            .sum();
        assert!(
            squares <= 2.0 * gp.gap().unwrap() + 1e-12 && (m < 150 || gp.gap().unwrap() < 1e-8)
        );
    }
    let (early, size) = (fit(150, 0.025), y.iter().map(|y| y * y).sum::<f64>());
    assert!(early.rank() < 60 && 2.0 * early.gap().unwrap() < 0.025 * size);
}

#[test]
fn a_subspace_beats_points_of_the_same_rank_and_grows_to_its_error() {
    let (x, y) = table(11, 600, 2);
    // The gap between VFE and DTC is the unexplained variance over 2σ².
    let share = |settings: SparseGpBuilder| {
        let fit = |approximation| {
            settings.clone().approximation(approximation).fit(rows(&x, 2), &y).unwrap()
        };
        let (vfe, dtc) = (fit(Approximation::Vfe), fit(Approximation::Dtc));
        (2.0 * NOISE * (dtc.log_evidence() - vfe.log_evidence()) / (600.0 * 2.89), vfe.rank())
    };
    assert!(
        share(fixed().subspace(Subspace::Rank(20))).0
            < 0.7 * share(fixed().selection(Selection::Pivoted).inducing(20)).0
    );
    for error in [0.05, 1e-3] {
        let (found, rank) = share(fixed().subspace(Subspace::Error(error)));
        assert!(found <= error && share(fixed().subspace(Subspace::Rank(rank / 2))).0 > error);
    }
}

#[test]
fn no_rows_one_row_a_repeated_point_and_more_points_than_rows() {
    let ((x, y), z) = (table(12, 5, 2), table(13, 8, 2).0);
    for settings in [
        fixed(),
        fixed().inducing_points(rows(&z, 2)),
        fixed().solver(Solver::Qr),
        fixed().selection(Selection::MeanSquare { gap: 0.1 }),
        fixed().subspace(Subspace::Rank(3)),
    ] {
        assert_same(
            settings.fit(rows(&[], 2), &[]).unwrap().latent(&[0.0, 0.0]).unwrap(),
            Prediction::normal(0.0, 1.7).unwrap(),
            1e-14,
        );
    }
    let one = fixed().fit(rows(&x[..2], 2), &[1.0]).unwrap();
    assert_near(one.predict_one(&x[..2]).unwrap().mean(), 2.89 / 2.98, 1e-14);
    let at = |z: &[f64]| fixed().inducing_points(rows(z, 2)).fit(rows(&x, 2), &y).unwrap();
    let (plain, repeated) = (at(&z), at(&[&z[..], &z[2..4]].concat()));
    assert_eq!((plain.rank(), plain.log_evidence()), (8, repeated.log_evidence()));
    assert_eq!(plain.predict(rows(&x, 2)).unwrap(), repeated.predict(rows(&x, 2)).unwrap());
}

#[test]
fn both_solvers_stay_accurate_when_the_kernel_matrix_is_singular() {
    let x: Vec<f64> = (0..200).map(|i| f64::from(i) / 199.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    for solver in [Solver::V, Solver::Qr] {
        let settings = SparseGp::builder()
            .kernel(kernel::rbf().sd(100.0).length(1.0))
            .noise_sd(1e-5)
            .solver(solver);
        for (prediction, y) in
            settings.fit(rows(&x, 1), &y).unwrap().latents(rows(&x, 1)).unwrap().iter().zip(&y)
        {
            assert!((prediction.mean() - y).abs() < 1e-5 && prediction.sd() < 1e-4);
        }
    }
}

#[test]
fn moving_the_points_helps_and_the_intervals_still_cover() {
    let ((x, y), (test, targets)) = (table(14, 4000, 4), table(15, 4000, 4));
    let scores = |moving| {
        score_model(
            &SparseGp::builder()
                .kernel(kernel::matern32())
                .inducing(30)
                .moving(moving)
                .fit(rows(&x, 4), &y)
                .unwrap(),
            &test,
            &targets,
        )
    };
    let (still, moved) = (scores(false), scores(true));
    assert!(moved.rmse < 0.9 * still.rmse, "{moved:?} {still:?}");
    assert_near(moved.coverage, 0.95, 0.02);
}

#[test]
fn counts_and_classes_are_learnt_nearly_as_well_as_they_can_be() {
    let ((x, f), mut rng) = (table(16, 4000, 2), seeded(17));
    let (train, test) = (rows(&x, 2).slice(0..2000), rows(&x, 2).slice(2000..4000));
    for family in [Family::Poisson, Family::Binomial] {
        let draw = |&f: &f64| match family {
            Family::Poisson => rng.sample(rand_distr::Poisson::new((2.0 * f).exp()).unwrap()),
            _ => f64::from(rng.random_bool(1.0 / (1.0 + (-2.0 * f).exp()))),
        };
        let y: Vec<f64> = f.iter().map(draw).collect();
        let gp = SparseGp::builder().family(family).inducing(64).fit(train, &y[..2000]).unwrap();
        let scores = score_model(&gp, &x[4000..], &y[2000..]);
        let best = (2000..4000).map(|i| -family.working(y[i], 2.0 * f[i]).log_density).sum::<f64>()
            / 2000.0;
        // The rest is the noise in f, which no model can know.
        assert!(scores.nll < best + 0.12 && scores.coverage > 0.94, "{scores:?} {best}");
    }
    let classes: Vec<usize> =
        f.iter().map(|f| usize::from(*f > -0.5) + usize::from(*f > 0.5)).collect();
    let classifier = SparseGp::builder().inducing(40).fit_classes(train, &classes[..2000]).unwrap();
    let mut scores = uq_gp::ClassScores::default();
    for (probabilities, &class) in classifier.predict(test).unwrap().iter().zip(&classes[2000..]) {
        assert_near(probabilities.iter().sum(), 1.0, 1e-12);
        scores.push(probabilities, class).unwrap();
    }
    let scores = scores.summary().unwrap();
    assert!(scores.accuracy > 0.92 && scores.ece < 0.05, "{scores:?}");
}

#[test]
fn counts_that_vary_more_than_poissons_are_still_covered() {
    let ((x, f), mut rng) = (table(18, 6000, 2), seeded(19));
    let mut draw = |f: &f64| {
        let rate = (4.0 + f + 0.5 * normal(&mut rng)).exp();
        rng.sample(rand_distr::Poisson::new(rate).unwrap())
    };
    let y: Vec<f64> = f.iter().map(&mut draw).collect();
    let gp = SparseGp::builder()
        .family(Family::Poisson)
        .inducing(30)
        .fit(rows(&x[..6000], 2), &y[..3000])
        .unwrap();
    assert_near(score_model(&gp, &x[6000..], &y[3000..]).coverage, 0.95, 0.025);
}

#[test]
fn classes_that_do_not_overlap_get_confident_probabilities() {
    let x = table(20, 1000, 2).0;
    let y: Vec<f64> = x.chunks(2).map(|x| f64::from(x[0].sin() > x[1])).collect();
    let gp = SparseGp::builder()
        .family(Family::Binomial)
        .inducing(50)
        .fit(rows(&x[..1000], 2), &y[..500])
        .unwrap();
    assert!(score_model(&gp, &x[1000..], &y[500..]).nll < 0.05);
}

#[test]
fn a_stretch_of_zero_counts_predicts_next_to_none() {
    let (x, mut rng): (Vec<f64>, _) = ((0..100).map(f64::from).collect(), seeded(21));
    for rate in [0.0, 20.0, 200.0] {
        let mut count = |&x: &f64| {
            if x < 50.0 || rate == 0.0 {
                0.0
            } else {
                rng.sample(rand_distr::Poisson::new(rate).unwrap())
            }
        };
        let y: Vec<f64> = x.iter().map(&mut count).collect();
        let gp = SparseGp::builder().family(Family::Poisson).fit(rows(&x, 1), &y).unwrap();
        assert!(
            gp.predict(rows(&x[..45], 1)).unwrap().iter().all(|p| p.mean() < 0.3 && p.sd() < 2.0)
        );
        assert_near(gp.predict_one(&[75.0]).unwrap().mean(), rate, 0.25 * rate + 0.1);
    }
}

#[test]
fn points_with_no_variance_do_not_stop_tuning() {
    let x: Vec<f64> = (0..=100).flat_map(|i| [f64::from(i), 7.0]).collect();
    let y: Vec<f64> = (0..=100).map(|i| 0.5 * i as f64 + wobble(i)).collect();
    let fit = |input, m| {
        SparseGp::builder()
            .kernel(kernel::linear().on(&[input]))
            .inducing(m)
            .fit(rows(&x, 2), &y)
            .unwrap()
    };
    assert_near(fit(0, 200).noise_sd().unwrap().value, 0.058, 0.005);
    assert_eq!(fit(1, 10).rank(), 0);
}
