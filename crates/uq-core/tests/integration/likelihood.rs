//! Every family's predictive distribution agrees with itself, and with SciPy where that has it.

use uq_core::{Family, Likelihood, Link, Prediction};

const TWEEDIE: Family = Family::Tweedie { power: 1.4 };

fn predict(family: Family, dispersion: f64, mean: f64, sd: f64, size: f64) -> Prediction {
    let link = if family == Family::Binomial { Link::Logit } else { Link::Log };
    Likelihood { family, link, dispersion }
        .predict(link.latent(mean), sd, size, f64::INFINITY)
        .unwrap()
}

#[test]
fn known_means_give_scipys_tails() {
    // The family, dispersion, mean, size, a value, and SciPy's cdf and log density there.
    let cases = [
        (Family::Gamma, 10.0, 2.0, 1.0, 1e-09, 9.807455053e-02, 16.098653374),
        (Family::Gamma, 10.0, 2.0, 1.0, 40.0, 9.943261760e-01, -7.872277388),
        (Family::Gamma, 0.25, 3.0, 1.0, 0.2, 1.703853664e-04, -5.736011583),
        (Family::Gamma, 0.001, 5.0, 1.0, 5.3, 9.693401998e-01, -0.863942924),
        (Family::InverseGaussian, 0.1, 3.0, 1.0, 0.5, 1.682254463e-04, -5.672369660),
        (Family::InverseGaussian, 0.0001, 2.0, 1.0, 2.05, 9.602152987e-01, 1.085081719),
        (Family::NegativeBinomial, 5.0, 3.0, 1.0, 0.0, 5.743491775e-01, -0.554517744),
        (Family::NegativeBinomial, 0.01, 1000000.0, 1.0, 800000.0, 1.711348383e-02, -14.523721434),
        (Family::NegativeBinomial, 1e-07, 4.0, 1.0, 2.0, 2.381033641e-01, -1.920558370),
        (Family::Binomial, 1.0, 0.3, 20.0, 1.0, 7.637259774e-03, -4.985064466),
        (Family::Binomial, 1.0, 0.4, 10000000.0, 3999000.0, 2.594111328e-01, -8.472725629),
        (Family::Poisson, 1.0, 100000.0, 1.0, 99900.0, 3.766953202e-01, -6.724918525),
    ];
    for (family, dispersion, mean, size, y, cdf, log_density) in cases {
        let found = predict(family, dispersion, mean, 0.0, size);
        assert!(
            (found.cdf(y).unwrap() / cdf - 1.0).abs() < 2e-6,
            "{family} {y}: {:?}",
            found.cdf(y)
        );
        assert!(
            (found.log_density(y).unwrap() - log_density).abs() < 1e-7,
            "{family} {y}: {:?}",
            found.log_density(y)
        );
    }
}

#[test]
fn densities_cdfs_quantiles_and_scores_agree() {
    for family in [Family::Gaussian, Family::Gamma, Family::InverseGaussian, TWEEDIE] {
        for (dispersion, sd) in [(0.3, 0.0), (0.3, 0.1), (0.002, 0.5)] {
            let found = predict(family, dispersion, 2.0, sd, 1.0);
            let cdf = |y: f64| found.cdf(y).unwrap();
            for probability in [0.01, 0.4, 0.975] {
                let y = found.quantile(probability).unwrap();
                assert!((cdf(y) - probability).abs() < 1e-6, "{family} {dispersion} {sd}");
                let slope = (cdf(y * 1.001) - cdf(y * 0.999)) / (0.002 * y);
                assert!(
                    (slope.ln() - found.log_density(y).unwrap()).abs() < 2e-3,
                    "{family} {dispersion} {sd} {y}"
                );
            }
            let squares = (-100..600)
                .map(|i| 0.05 * (f64::from(i) + 0.5))
                .map(|t| (cdf(t) - f64::from(t > 2.5)).powi(2));
            assert!(
                (found.crps(2.5).unwrap() / (0.05 * squares.sum::<f64>()) - 1.0).abs() < 2e-3,
                "{family} {dispersion} {sd}"
            );
        }
    }
}

#[test]
fn counts_sum_to_their_cdf_and_match_the_poisson_of_gaussian_processes() {
    for (family, mean, size) in [
        (Family::Poisson, 9.0, 1.0),
        (Family::NegativeBinomial, 9.0, 1.0),
        (Family::Binomial, 0.3, 40.0),
    ] {
        for sd in [0.0, 0.05, 1.5] {
            let found = predict(
                family,
                if family == Family::NegativeBinomial { 0.4 } else { 1.0 },
                mean,
                sd,
                size,
            );
            let sum: f64 = (0..=12).map(|k| found.log_density(f64::from(k)).unwrap().exp()).sum();
            assert!((sum - found.cdf(12.0).unwrap()).abs() < 1e-5, "{family} {sd}");
            if family == Family::Poisson {
                let other = family.predict(mean.ln(), sd).unwrap();
                assert!(
                    (other.cdf(12.0).unwrap() - sum).abs() < 1e-5
                        && other.interval(0.95).unwrap() == found.interval(0.95).unwrap()
                );
            }
        }
    }
}

#[test]
fn extreme_arguments_give_no_nan() {
    let families = [
        Family::Gaussian,
        Family::Binomial,
        Family::Poisson,
        Family::NegativeBinomial,
        Family::Gamma,
        Family::InverseGaussian,
        TWEEDIE,
    ];
    for family in families {
        for (dispersion, latent, sd) in [
            (0.0, 0.0, 0.0),
            (1e6, -200.0, 0.1),
            (1e-12, 200.0, 0.0),
            (1.0, 0.0, f64::INFINITY),
            (1.0, 30.0, 1e-9),
        ] {
            let link = if family == Family::Binomial { Link::Logit } else { Link::Log };
            let found =
                Likelihood { family, link, dispersion }.predict(latent, sd, 5.0, 10.0).unwrap();
            let interval = found.interval(0.95).unwrap();
            let values = [
                found.mean(),
                found.sd(),
                found.cdf(1.0).unwrap(),
                found.log_density(1.0).unwrap(),
            ];
            assert!(
                interval.lower <= interval.upper && !values.iter().any(|value| value.is_nan()),
                "{family} {dispersion} {latent} {sd}: {interval} {values:?}"
            );
        }
    }
}
