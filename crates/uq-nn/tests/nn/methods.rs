//! What the three methods say about noise and ignorance.

use std::assert_matches;

use rand::RngExt;
use rand_distr::{Gamma, Poisson};
use uq_nn::opt::Generator;
use uq_nn::{
    Activation, Classifier, Error, Family, Layer, Method, Model, Network, OnlineModel, Rows, Shape,
};
use uq_stream::ClassScores;

use crate::{Data, METHODS, assert_within, column, normal, small};

#[test]
fn each_method_finds_the_noise_of_a_sine_and_doubts_more_far_from_it() {
    let (train, test) = (Data::sine(600, 1, 0.05), Data::sine(3000, 2, 0.05));
    for method in METHODS {
        let network = train.fit(Network::builder().method(method).epochs(200));
        let scores = test.score(&network);
        assert_within(scores.rmse, [0.045, 0.06], method);
        assert_within(scores.coverage, [0.92, 0.99], method);
        let split = network.predict_with_uncertainty(column(&[0.5, 5.0, 10.0])).unwrap();
        assert_within(split[0].0.sd(), [0.04, 0.08], method);
        for (prediction, parts) in &split {
            assert_within(
                (parts.noise + parts.ignorance) / prediction.variance(),
                [0.999_999, 1.000_001],
                method,
            );
        }
        let [near, far, farther] = [0, 1, 2].map(|i| split[i].1.ignorance.sqrt());
        assert!(
            0.0 < near && 2.0 * near < far && 1.5 * far < farther,
            "{method}: {near}, {far}, {farther}"
        );
        if method == Method::Laplace {
            assert_within(network.describe().noise_sd.unwrap(), [0.045, 0.055], "the noise");
        }
    }
}

#[test]
fn the_noise_may_depend_on_the_input() {
    let sd = |x: f64| 0.05 + 0.1 * (x + 3.0);
    let network =
        Data::draw(3000, 1, |x, random| x + sd(x) * normal(random)).fit(small().epochs(60));
    for x in [-2.5, 0.0, 2.5] {
        let noise = network.predict_with_uncertainty(column(&[x])).unwrap()[0].1.noise;
        assert_within(noise.sqrt() / sd(x), [0.85, 1.15], x);
    }
}

#[test]
fn noise_free_and_constant_targets_keep_a_positive_spread() {
    for method in METHODS {
        let line = Data::draw(300, 1, |x, _| 2.0 * x).fit(small().method(method));
        let (prediction, parts) = line.predict_with_uncertainty(column(&[1.0])).unwrap()[0];
        assert!(
            parts.noise > 0.0 && prediction.interval(0.999).unwrap().contains(2.0),
            "{method}: {prediction:?}"
        );
        let flat =
            Data::draw(50, 1, |_, _| 5.0).fit(small().method(method)).predict_one(&[0.0]).unwrap();
        assert!(
            (flat.mean() - 5.0).abs() < 1e-5 && flat.sd() > 0.0 && flat.sd() < 1e-4,
            "{method}: {flat:?}"
        );
    }
}

/// Bayesian regression on (x, 1) in standard units: the mean and variance at `at`, and the log
/// evidence.
fn regression(data: &Data, prior_sd: f64, noise_sd: f64, at: f64) -> [f64; 3] {
    let n = data.x.len() as f64;
    let [(x_mean, x_sd), (y_mean, y_sd)] = [&data.x, &data.y].map(|values| {
        let mean = values.iter().sum::<f64>() / n;
        (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / n).sqrt())
    });
    let cross = data.x.iter().zip(&data.y).map(|(x, y)| (x - x_mean) * (y - y_mean)).sum::<f64>()
        / (x_sd * y_sd);
    let (noise, at) = ((noise_sd / y_sd).powi(2), (at - x_mean) / x_sd);
    let precision = n / noise + prior_sd.powi(-2);
    let slope = cross / noise / precision;
    let evidence = -0.5 * (n * noise.ln() + (n - slope * cross) / noise)
        - (precision * prior_sd * prior_sd).ln();
    [y_mean + y_sd * slope * at, y_sd * y_sd * ((at * at + 1.0) / precision + noise), evidence]
}

#[test]
fn a_linear_network_is_bayesian_linear_regression() {
    let data = Data::draw(40, 1, |x, random| 7.0 + 0.4 * x + 1.5 * normal(random));
    let linear = Network::builder().layers([]).method(Method::Laplace).epochs(5);
    for settings in [linear.clone().prior_sd(0.3).noise_sd(1.2), linear.held_out(0.0)] {
        let network = data.fit(settings);
        let (prior_sd, noise_sd) =
            (network.describe().prior_sd.unwrap(), network.describe().noise_sd.unwrap());
        for at in [0.0, 25.0] {
            let ([mean, variance, _], found) =
                (regression(&data, prior_sd, noise_sd, at), network.predict_one(&[at]).unwrap());
            assert_within(found.mean() / mean, [0.999_999, 1.000_001], at);
            assert_within(found.variance() / variance, [0.999_999, 1.000_001], at);
        }
        if prior_sd != 0.3 {
            let evidence = |[a, b]: [f64; 2]| regression(&data, a * prior_sd, b * noise_sd, 0.0)[2];
            let others = [[1.01, 1.0], [0.99, 1.0], [1.0, 1.01], [1.0, 0.99]];
            assert!(others.into_iter().all(|other| evidence(other) < evidence([1.0; 2])));
        }
    }
}

#[test]
fn laplace_goes_on_learning_and_the_others_refuse() {
    let left = Data::draw(300, 1, |x, random| x.sin() + 0.05 * normal(random));
    let moved = Data::draw(3000, 2, |x, random| x.sin() + 0.3 * x + 0.05 * normal(random));
    let mut network = left.fit(small().method(Method::Laplace));
    let (before, forecast) =
        (moved.score(&network).rmse, network.predict_one(&[moved.x[0]]).unwrap());
    assert_eq!(network.observe(&[moved.x[0]], moved.y[0]).unwrap(), forecast);
    assert!(
        network.observe(&[0.0], f64::NAN).is_err()
            && network.observe(&[f64::INFINITY], 0.0).is_err()
    );
    (1..3000).for_each(|i| _ = network.observe(&[moved.x[i]], moved.y[i]).unwrap());
    assert!(before > 0.4 && moved.score(&network).rmse < 0.09 && network.describe().rows == 3300);

    let mut ensemble = left.fit(small().epochs(1));
    assert_matches!(ensemble.observe(&[0.0], 0.0), Err(Error::Unsupported { .. }));
}

#[test]
fn online_counts_and_classes_follow_new_rows() {
    let counts = |level: f64, rows| {
        Data::draw(rows, 1, |x, random| {
            random.sample(Poisson::new(level * (0.3 * x).exp()).unwrap())
        })
    };
    let mut network = counts(5.0, 100).fit(small().family(Family::Poisson).method(Method::Laplace));
    let later = counts(8.0, 3000);
    later.x.iter().zip(&later.y).for_each(|(&x, &y)| _ = network.observe(&[x], y).unwrap());
    assert_within(network.predict_one(&[0.0]).unwrap().mean(), [7.3, 8.4], "the rate");

    let data = Data::draw(200, 1, three_classes);
    let mut classifier =
        small().method(Method::Laplace).fit_classes(data.rows(), &data.classes()).unwrap();
    let before = classifier.predict_one(&[2.0]).unwrap()[0];
    (0..500).for_each(|_| _ = classifier.observe(&[2.0], 0).unwrap());
    assert!(before < 0.1 && classifier.predict_one(&[2.0]).unwrap()[0] > 0.5);
    assert!(classifier.observe(&[2.0], 3).is_err());
}

#[test]
fn counts_get_their_rate_and_any_overdispersion() {
    for (level, shape, extra_sd) in [(4.0, 1e6, [0.0, 0.1]), (500.0, 4.0, [0.4, 0.65])] {
        let count = |x: f64, random: &mut Generator| {
            let rate =
                level * x.sin().exp() * random.sample(Gamma::new(shape, 1.0 / shape).unwrap());
            random.sample(Poisson::new(rate).unwrap())
        };
        for method in METHODS {
            let network = Data::draw(2000, 1, count)
                .fit(small().epochs(40).family(Family::Poisson).method(method));
            assert_within(
                network.predict_one(&[1.0]).unwrap().mean() / (level * 1f64.sin().exp()),
                [0.88, 1.12],
                method,
            );
            assert_within(network.describe().calibration.overdispersion, extra_sd, method);
            assert_within(
                Data::draw(1000, 2, count).score(&network).coverage,
                [0.92, 0.995],
                method,
            );
        }
    }
}

fn shares(x: f64) -> [f64; 3] {
    let odds = [(-2.0 * x).exp(), 2.0, (2.0 * x).exp()];
    odds.map(|own| own / odds.iter().sum::<f64>())
}

fn three_classes(x: f64, random: &mut Generator) -> f64 {
    let ([first, second, _], draw) = (shares(x), random.random::<f64>());
    f64::from(draw > first) + f64::from(draw > first + second)
}

#[test]
fn classes_get_their_probabilities() {
    let (train, two) = (
        Data::draw(3000, 1, three_classes),
        Data::draw(3000, 1, |x, random| three_classes(x, random).min(1.0)),
    );
    for method in METHODS {
        let settings = small().epochs(30).method(method);
        let classifier = settings.fit_classes(train.rows(), &train.classes()).unwrap();
        let binary = two.fit(settings.family(Family::Binomial));
        // The mean divergences from the true probabilities.
        let mut divergences = [0.0; 2];
        for x in (-29..30).map(|i| f64::from(i) / 10.0) {
            let (found, second) =
                (classifier.predict_one(&[x]).unwrap(), binary.predict_one(&[x]).unwrap().mean());
            assert_within(found.iter().sum(), [1.0 - 1e-12, 1.0 + 1e-12], method);
            let ([a, b, c], term) = (shares(x), |p: f64, q: f64| p * (p / q).ln() / 59.0);
            divergences[0] += term(a, found[0]) + term(b, found[1]) + term(c, found[2]);
            divergences[1] += term(a, 1.0 - second) + term(b + c, second);
        }
        assert!(divergences.iter().all(|&own| own < 0.01), "{method}: {divergences:?}");
        let (prediction, parts) = binary.predict_with_uncertainty(column(&[0.0])).unwrap()[0];
        assert_within(
            (parts.noise + parts.ignorance) / prediction.variance(),
            [0.999_999, 1.000_001],
            method,
        );
        assert!(
            parts.ignorance > 0.0 && parts.noise > 10.0 * parts.ignorance,
            "{method}: {parts:?}"
        );
    }
}

/// Noisy windows of two channels, in one of which a bump or a dip lies anywhere.
fn bumps(rows: usize, seed: u64) -> (Vec<f64>, Vec<usize>) {
    let mut random = <Generator as rand::SeedableRng>::seed_from_u64(seed);
    let mut x: Vec<f64> = (0..rows * 64).map(|_| normal(&mut random)).collect();
    for (row, window) in x.chunks_mut(64).enumerate() {
        let bump = &mut window[row % 2 * 32 + random.random_range(0..27)..][..5];
        bump.iter_mut().for_each(|value| *value += if row % 4 < 2 { 2.0 } else { -2.0 });
    }
    (x, (0..rows).map(|row| row % 4).collect())
}

#[test]
fn a_temperature_mends_an_overconfident_convolution() {
    let ((x, classes), (test, truth)) = (bumps(800, 1), bumps(2000, 2));
    let layers = [
        Layer::conv(16, 5),
        Activation::Relu.into(),
        Layer::max_pool(7),
        Layer::Dense(64),
        Activation::Relu.into(),
    ];
    let settings = Network::builder()
        .shape(Shape::Signal { channels: 2, steps: 32 })
        .layers(layers)
        .ensemble(1)
        .epochs(60);
    let [plain, calibrated] = [0.0, 0.25].map(|share| {
        let classifier = settings
            .clone()
            .held_out(share)
            .fit_classes(Rows::new(&x, 64).unwrap(), &classes)
            .unwrap();
        let mut scores = ClassScores::default();
        for (probabilities, &class) in
            classifier.predict(Rows::new(&test, 64).unwrap()).unwrap().iter().zip(&truth)
        {
            scores.push(probabilities, class).unwrap();
        }
        scores.summary().unwrap()
    });
    assert!(
        calibrated.accuracy > 0.8 && calibrated.ece < 0.04 && plain.ece > 2.0 * calibrated.ece,
        "{plain:?} {calibrated:?}"
    );
}
