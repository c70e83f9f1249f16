//! Bayesian updating, row by row.

use uq_glm::{Case, Family, Glm, Model, OnlineGlm, OnlineModel};

use crate::{FAMILIES, assert_close, draw, errors, estimates, rows};

fn learnt(mut glm: OnlineGlm, x: &[f64], y: &[f64]) -> OnlineGlm {
    x.chunks(x.len() / y.len()).zip(y).for_each(|(x, &y)| _ = glm.observe(x, y).unwrap());
    glm
}

#[test]
fn the_gaussian_family_equals_the_batch_fit_in_any_units() {
    for (size, unit, origin) in [(6, 1.0, 0.0), (500, 1e-9, 0.0), (20_000, 60.0, 1.7e9)] {
        let (x, y) = draw(Family::Gaussian, size, 0);
        let (x, y): (Vec<f64>, Vec<f64>) = (
            x.iter().map(|x| origin + unit * x).collect(),
            y.iter().map(|y| 1e5 + 1e-3 * y).collect(),
        );
        let online = learnt(OnlineGlm::builder(Family::Gaussian).build(2).unwrap(), &x, &y);
        let batch = Glm::builder(Family::Gaussian).fit(rows(&x, 2), &y).unwrap();
        assert_close(&estimates(&online.coefficients()), &estimates(&batch.coefficients()), 1e-6);
        assert_close(&errors(&online.coefficients()), &errors(&batch.coefficients()), 1e-6);
        let [a, b] = [online.forecast(&x[..2], 1.0), batch.predict_one(&x[..2])]
            .map(|found| found.unwrap().interval(0.95).unwrap().width());
        assert_close(&[a], &[b], 1e-6);
    }
}

#[test]
fn a_given_prior_and_noise_give_the_textbook_posterior() {
    let mut glm = OnlineGlm::builder(Family::Gaussian)
        .intercept(false)
        .prior_sd(1.0)
        .dispersion(0.25)
        .build(1)
        .unwrap();
    assert_close(&[glm.observe(&[1.0], 1.0).unwrap().variance()], &[1.25], 1e-12);
    let next = glm.forecast(&[1.0], 1.0).unwrap();
    assert_close(&[next.mean(), next.sd()], &[0.8, 0.6708203932], 1e-9);
}

#[test]
fn every_family_ends_near_its_batch_fit_with_honest_forecasts() {
    for family in FAMILIES {
        let ((x, y), mut glm) =
            (draw(family, 4000, 2), OnlineGlm::builder(family).build(2).unwrap());
        let holds = |(x, &y): (&[f64], &f64)| {
            usize::from(glm.observe(x, y).unwrap().interval(0.9).unwrap().contains(y))
        };
        let covered: usize = x.chunks(2).zip(&y).map(holds).sum();
        assert!(
            covered > 3540 && (covered < 3700 || family.is_count() || family == FAMILIES[6]),
            "{family}: {covered}"
        );
        let batch = Glm::builder(family).fit(rows(&x, 2), &y).unwrap();
        for (found, full) in glm.coefficients().iter().zip(batch.coefficients()) {
            assert!(
                (found.estimate - full.estimate).abs() < 0.7 * full.std_error.unwrap(),
                "{family}: {found:?} {full:?}"
            );
        }
        assert_close(&errors(&glm.coefficients()), &errors(&batch.coefficients()), 0.05);
        assert_close(&[glm.likelihood().dispersion], &[batch.likelihood().dispersion], 0.1);
    }
}

#[test]
fn forgetting_follows_a_change_and_never_passes_the_prior() {
    let (x, y) = draw(Family::Gaussian, 1000, 0);
    let flipped: Vec<f64> = y.iter().map(|y| -y).collect();
    let glm = learnt(
        learnt(OnlineGlm::builder(Family::Gaussian).memory(100.0).build(2).unwrap(), &x, &y),
        &x,
        &flipped,
    );
    assert_close(&estimates(&glm.coefficients()), &[-1.0, -0.5, 0.3], 0.3);
    assert_close(&[glm.likelihood().dispersion], &[0.25], 0.25);

    let settings = OnlineGlm::builder(Family::Gaussian).prior_sd(2.0).dispersion(0.25).memory(20.0);
    let mut glm = learnt(settings.build(2).unwrap(), &x[..200], &y[..100]);
    for _ in 0..400 {
        glm.observe(&[1.0, 1.0], 1.2).unwrap();
        assert!(glm.forecast(&[-1.0, 2.0], 1.0).unwrap().variance() <= 4.0 * 6.0 + 0.25);
        assert!(errors(&glm.coefficients()).iter().all(|&sd| sd <= 2.0));
    }
    assert!(glm.forecast(&[-1.0, 2.0], 1.0).unwrap().variance() > 10.0);
}

#[test]
fn an_input_that_has_never_moved_is_unknown() {
    let x: Vec<f64> = (0..50).flat_map(|i| [f64::from(i), 7.0]).collect();
    let glm = learnt(
        OnlineGlm::builder(Family::Gaussian).build(2).unwrap(),
        &x,
        &draw(Family::Gaussian, 50, 0).1,
    );
    assert!(
        glm.forecast(&[3.0, 7.0], 1.0).unwrap().sd() < 2.0
            && glm.forecast(&[3.0, 8.0], 1.0).unwrap().sd().is_infinite()
    );
    assert!(glm.coefficients()[1].std_error.is_some() && glm.coefficients()[2].std_error.is_none());
}

#[test]
fn bad_and_weightless_rows_change_nothing_and_a_file_resumes_to_the_same_bits() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for family in FAMILIES {
        let ((x, y), new) =
            (draw(family, 200, 0), OnlineGlm::builder(family).memory(50.0).build(2).unwrap());
        let mut broken = learnt(new.clone(), &x[..200], &y[..100]);
        for bad in [f64::NAN, f64::INFINITY, 1e200] {
            assert!(
                broken.observe(&[bad, 0.0], 1.0).is_err()
                    && broken.observe(&[0.0, 0.0], bad).is_err()
            );
        }
        broken
            .observe_case(&[9.0, 9.0], 1.0, Case { weight: Some(0.0), ..Case::default() })
            .unwrap();
        broken.save(file.path()).unwrap();
        let resumed = learnt(OnlineGlm::load(file.path()).unwrap(), &x[200..], &y[100..]);
        assert_eq!(resumed.coefficients(), learnt(new, &x, &y).coefficients());
    }
}

#[test]
fn wild_inputs_and_skewed_targets_end_near_the_batch_fit_for_every_seed() {
    for seed in 0..30 {
        let (mut x, y) = draw(Family::Gaussian, 1500, seed);
        let counts = draw(Family::NegativeBinomial, 1500, seed);
        let skewed: Vec<f64> = x.iter().map(|x| (2.0 * x).exp()).collect();
        let classes: Vec<f64> = skewed
            .chunks(2)
            .zip(&y)
            .zip(x.chunks(2))
            .map(|((s, y), x)| {
                f64::from(s[0] - 1.0 + 3.0 * (y - 1.0 - 0.5 * x[0] + 0.3 * x[1]) > 0.0)
            })
            .collect();
        let (amounts_x, amounts) = draw(FAMILIES[6], 1500, seed);
        let tiny: Vec<f64> = amounts
            .iter()
            .enumerate()
            .map(|(row, y)| if row == 0 { 0.0 } else { 1e-6 * y })
            .collect();
        let (mut spiked, yes) = draw(Family::Binomial, 1500, seed);
        spiked[2 * (300 + yes[300..].iter().position(|&y| y == 1.0).unwrap())] = 9999.0;
        x = counts.0;
        for (family, x, y) in [
            (Family::Binomial, &skewed, &classes),
            (Family::Binomial, &spiked, &yes),
            (FAMILIES[6], &amounts_x, &tiny),
            (Family::NegativeBinomial, &x, &counts.1),
        ] {
            let online = learnt(OnlineGlm::builder(family).build(2).unwrap(), x, y).coefficients();
            let batch = Glm::builder(family).fit(rows(x, 2), y).unwrap().coefficients();
            let error = batch[1].std_error.unwrap();
            assert!(
                (online[1].estimate - batch[1].estimate).abs() < 1.5 * error,
                "{family} {seed}: {:?} {:?}",
                online[1],
                batch[1]
            );
            assert_close(&errors(&online)[1..2], &[error], 0.25);
        }
    }
}

#[test]
fn a_long_gap_and_the_scale_of_the_weights_leave_forecasts_honest() {
    let (x, y) = draw(Family::Gaussian, 300, 0);
    let settings = OnlineGlm::builder(Family::Gaussian).memory(50.0);
    let mut glm = learnt(settings.build(2).unwrap(), &x, &y);
    glm.prepare_update(&x[..2], 2000.0).unwrap().learn(None).unwrap();
    for (x, &y) in x.chunks(2).zip(&y).take(10) {
        assert!(glm.observe(x, y).unwrap().interval(0.95).unwrap().width() > 0.3);
    }
    let weighted = |weight: f64| {
        let (mut glm, case) =
            (settings.build(2).unwrap(), Case { weight: Some(weight), ..Case::default() });
        x.chunks(2).zip(&y).for_each(|(x, &y)| _ = glm.observe_case(x, y, case).unwrap());
        [errors(&glm.coefficients()), vec![glm.forecast_case(&x[..2], case, 1.0).unwrap().sd()]]
            .concat()
    };
    assert_close(&weighted(1e-16), &weighted(1.0), 1e-6);
}
