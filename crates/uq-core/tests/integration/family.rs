//! Families and their predictions. Reference values are SciPy's adaptive quadrature.

use uq_core::Family;

#[test]
fn working_values_are_the_derivatives_of_the_log_density() {
    for (family, y) in [
        (Family::Gaussian, 0.7),
        (Family::Binomial, 0.0),
        (Family::Binomial, 1.0),
        (Family::Poisson, 4.0),
        (Family::Poisson, 1500.0),
    ] {
        for f in [-3.0, 0.2, 7.0] {
            let [below, at, above] = [-1e-5, 0.0, 1e-5].map(|step| family.working(y, f + step));
            for (analytic, change) in [
                (at.slope, above.log_density - below.log_density),
                (at.weight, below.slope - above.slope),
                (at.weight_slope, above.weight - below.weight),
            ] {
                assert!(
                    (analytic - change / 2e-5).abs() < 1e-6 * (1.0 + analytic.abs()),
                    "{family:?} {y} {f}"
                );
            }
        }
    }
    assert_eq!(Family::Binomial.working(0.0, 1e4).log_density, -1e4);
}

#[test]
fn counts_mix_the_poisson_over_a_normal_log_rate() {
    for (mean, sd, count, log_mass, cdf) in [
        (0.0, 0.05, 0.0, -0.9999992217, 0.3678797275),
        (1.5, 0.3, 7.0, -2.5011835105, 0.8625850059),
        (-3.0, 2.0, 0.0, -0.1637422767, 0.8489607907),
        (-3.0, 2.0, 40.0, -10.8403876964, 0.9995814704),
        (2.0, 1.0, 3.0, -2.5728730229, 0.2569008099),
        (7.0, 0.01, 1150.0, -5.6446921984, 0.9375693816),
        (7.0, 0.5, 2000.0, -8.5478197780, 0.8851446712),
        (12.0, 0.001, 163000.0, -7.1538718949, 0.7139575908),
    ] {
        let prediction = Family::Poisson.predict(mean, sd).unwrap();
        assert!((prediction.log_density(count).unwrap() - log_mass).abs() < 1e-8, "{mean} {sd}");
        let tolerance = if count > 1e4 { 1e-6 } else { 1e-8 };
        assert!((prediction.cdf(count).unwrap() - cdf).abs() < tolerance, "{mean} {sd}");
        for probability in [0.001, 0.5, 0.975] {
            let quantile = prediction.quantile(probability).unwrap();
            assert!(
                prediction.cdf(quantile).unwrap() >= probability
                    && prediction.cdf(quantile - 1.0).unwrap() < probability
            );
        }
    }
}

#[test]
fn the_moments_and_the_crps_of_counts_equal_their_sums() {
    for (mean, sd, tolerance) in [(1.0, 0.3, 1e-8), (5.0, 0.4, 1e-3)] {
        let prediction = Family::Poisson.predict(mean, sd).unwrap();
        let sum = |term: &dyn Fn(f64) -> f64| (0..5000).map(|k| term(f64::from(k))).sum::<f64>();
        let mass = |k: f64| prediction.log_density(k).unwrap().exp();
        assert!((sum(&|k| k * mass(k)) / prediction.mean() - 1.0).abs() < 1e-8);
        assert!(
            (sum(&|k| (k - prediction.mean()).powi(2) * mass(k)) / prediction.variance() - 1.0)
                .abs()
                < 1e-8
        );
        for y in [0.0, 3.0, 160.0, 4000.0] {
            let crps = sum(&|k| (prediction.cdf(k).unwrap() - f64::from(y <= k)).powi(2));
            assert!((prediction.crps(y).unwrap() / crps - 1.0).abs() < tolerance, "{mean} {y}");
        }
        assert!(prediction.log_density(1.5).is_err());
    }
}

#[test]
fn yes_and_no_mix_the_sigmoid_over_normal_log_odds() {
    for (mean, sd, probability) in [
        (0.5, 0.2, 0.621328641459),
        (-4.0, 0.99, 0.027874318985),
        (-4.0, 1.0, 0.028103984302),
        (3.0, 25.0, 0.547634015490),
    ] {
        let prediction = Family::Binomial.predict(mean, sd).unwrap();
        assert!((prediction.mean() - probability).abs() < 1e-10, "{mean} {sd}");
        assert!(
            (prediction.log_density(0.0).unwrap().exp() - prediction.cdf(0.0).unwrap()).abs()
                < 1e-15
        );
        assert_eq!(prediction.quantile(0.5).unwrap(), f64::from(probability > 0.5));
    }
}

#[test]
fn extreme_latent_values_give_finite_answers() {
    for family in [Family::Binomial, Family::Poisson] {
        for (mean, sd) in [-1e100, -40.0, 0.0, 40.0, 1e100]
            .into_iter()
            .flat_map(|mean| [0.0, 1e-6, 3.0, 1e100].map(|sd| (mean, sd)))
        {
            let prediction = family.predict(mean, sd).unwrap();
            let answers = [
                prediction.sd(),
                prediction.interval(0.95).unwrap().width(),
                prediction.log_density(1.0).unwrap(),
                prediction.crps(1.0).unwrap(),
            ];
            assert!(
                answers.iter().all(|answer| answer.is_finite()),
                "{family:?} {mean} {sd}: {answers:?}"
            );
        }
    }
}
