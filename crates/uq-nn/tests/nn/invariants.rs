use uq_nn::{
    Classifier, ColumnNames, Family, Layer, Method, Model, Network, NetworkBuilder,
    NetworkClassifier, OnlineModel, Optimiser, Rows,
};

use crate::{Data, METHODS, assert_within, column, normal, small};

/// 600 rows of 72 values, and their targets.
fn wide() -> (Vec<f64>, Vec<f64>) {
    let x = Data::draw(600 * 72, 1, |_, random| normal(random)).y;
    let y = x.chunks(72).map(|row| (row[0] * row[9]).abs().round()).collect();
    (x, y)
}

/// Networks of every kind of layer and method, some large enough to share a batch among threads.
fn kinds() -> Vec<NetworkBuilder> {
    let shaped = |shape: &str| Network::builder().shape(shape.parse().unwrap());
    let odd =
        Layer::parse_all("conv(3, 3), tanh, globalpool, dense(1), dense(7), gelu", None).unwrap();
    let kinds = [
        shaped("72").batch(256),
        shaped("2x6x6"),
        shaped("3x24").family(Family::Poisson),
        shaped("1x72").layers(odd),
    ];
    let nagd = small().epochs(2).ensemble(2).optimiser(Optimiser::builder());
    kinds
        .iter()
        .flat_map(|kind| METHODS.map(|method| kind.clone().method(method).epochs(2)))
        .chain([nagd])
        .collect()
}

#[test]
fn neither_threads_nor_batch_mates_nor_a_reload_change_a_bit() {
    let ((x, y), folder) = (wide(), tempfile::tempdir().unwrap());
    let (rows, path) = (Rows::new(&x, 72).unwrap(), folder.path().join("net.uq"));
    for settings in kinds() {
        let [(network, one), (_, three)] = [1, 3].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let network = settings.fit(rows, &y).unwrap();
                let predictions = network.predict(rows).unwrap();
                (network, predictions)
            })
        });
        assert!(one == three, "{settings:?}");
        network.save(&path).unwrap();
        let network = Network::load(&path).unwrap();
        assert!(network.predict(rows.slice(3..70)).unwrap() == one[3..70], "{settings:?}");
        assert!(
            (0..9).all(|row| network.predict_one(rows.row(row)).unwrap() == one[row]),
            "{settings:?}"
        );
        assert!(network.predict_with_uncertainty(rows.slice(0..1)).unwrap()[0].1.ignorance > 0.0);
        assert!(settings.seed(1).fit(rows, &y).unwrap().predict(rows).unwrap() != one);
        assert!(NetworkClassifier::load(&path).is_err());
    }
}

#[test]
fn online_learning_resumes_to_the_same_bits() {
    let (data, folder) = (Data::sine(200, 1, 0.1), tempfile::tempdir().unwrap());
    let (mut unbroken, path) =
        (data.fit(small().method(Method::Laplace)), folder.path().join("net.uq"));
    let mut resumed = unbroken.clone();
    for (row, (&x, &y)) in data.x.iter().zip(&data.y).enumerate() {
        if row % 67 == 0 {
            resumed.save(&path).unwrap();
            resumed = Network::load(&path).unwrap();
        }
        assert_eq!(resumed.observe(&[x], y).unwrap(), unbroken.observe(&[x], y).unwrap());
    }
}

#[test]
fn a_latent_value_is_the_same_alone_as_in_a_batch() {
    let data = Data::sine(60, 1, 0.1);
    let network = data.fit(small().epochs(2));
    assert_eq!(network.latent(&data.x[7..8]).unwrap(), network.latents(data.rows()).unwrap()[7]);
}

#[test]
fn a_fitted_network_takes_a_name_for_each_input() {
    let data = Data::draw(60, 1, |x, _| f64::from(x > 0.0));
    let names = |count| ColumnNames { inputs: vec!["x".into(); count], ..ColumnNames::default() };
    let settings = small().epochs(2);
    let classifier = settings.fit_classes(data.rows(), &data.classes()).unwrap();
    let network = data.fit(settings);
    assert!(
        network.clone().named(names(2)).is_err() && classifier.clone().named(names(2)).is_err()
    );
    assert_eq!(network.named(names(1)).unwrap().names(), Some(&names(1)));
    assert_eq!(classifier.named(names(1)).unwrap().names(), Some(&names(1)));
}

#[test]
fn units_and_origins_do_not_matter() {
    let data = Data::sine(200, 1, 0.1);
    let moved = Data {
        x: data.x.iter().map(|x| 1.7e9 + 3600.0 * x).collect(),
        y: data.y.iter().map(|y| 5.0 + 1e-3 * y).collect(),
    };
    for method in METHODS {
        let plain = data.fit(small().method(method)).predict_one(&[1.0]).unwrap();
        let other = moved.fit(small().method(method)).predict_one(&[1.7e9 + 3600.0]).unwrap();
        assert_within((other.mean() - 5.0) * 1e3 - plain.mean(), [-1e-4, 1e-4], method);
        assert_within(other.sd() * 1e3 / plain.sd(), [0.999, 1.001], method);
    }
}

#[test]
fn no_finite_input_gives_nan() {
    let data = Data::draw(60, 1, |x, _| f64::from(x > 0.0));
    let far = [1e100, -1e100, 1e30, 1e-100, 0.0];
    for method in METHODS {
        let deep =
            Network::builder().dense([20; 12], uq_nn::Activation::Relu).epochs(20).method(method);
        for family in [Family::Gaussian, Family::Poisson, Family::Binomial] {
            let mut network = data.fit(deep.clone().family(family));
            for x in far {
                _ = network.observe(&[x], 1.0);
                let (prediction, parts) =
                    network.predict_with_uncertainty(column(&[x])).unwrap()[0];
                let interval = prediction.interval(0.95).unwrap();
                assert!(
                    prediction.mean().is_finite() && interval.lower <= interval.upper,
                    "{method}, {family}, {x}"
                );
                assert!(
                    parts.noise >= 0.0
                        && parts.ignorance >= 0.0
                        && network.latents(column(&[x])).is_ok()
                );
            }
            assert!(network.predict_one(&[f64::NAN]).is_err() && network.predict_one(&[]).is_err());
        }
        let classifier =
            deep.fit_classes(data.rows(), &(0..60).map(|row| row % 3).collect::<Vec<_>>()).unwrap();
        for probabilities in classifier.predict(column(&far)).unwrap() {
            assert_within(probabilities.iter().sum(), [0.999_999, 1.000_001], method);
        }
        for scale in [1e-99, 1e99] {
            let extreme = Data {
                x: data.x.iter().map(|x| scale * x).collect(),
                y: data.x.iter().map(|x| scale * x).collect(),
            };
            assert!(
                extreme
                    .fit(small().epochs(5).method(method))
                    .predict_one(&[1e100])
                    .unwrap()
                    .mean()
                    .is_finite()
            );
        }
    }
}

#[test]
fn a_network_that_has_learnt_a_vast_target_can_be_opened() -> uq_nn::Result<()> {
    let x: Vec<f64> = (0..40).map(|i| f64::from(i).sin()).collect();
    let y: Vec<f64> = x.iter().map(|x| 1e-30 * x).collect();
    let settings = Network::builder().method(Method::Laplace).epochs(5);
    let mut network = settings.fit(Rows::new(&x, 1)?, &y)?;
    network.observe(&[0.5], 1e100)?;
    let file = tempfile::NamedTempFile::new().unwrap();
    network.save(file.path())?;
    assert_eq!(Network::load(file.path())?.predict_one(&[0.1])?, network.predict_one(&[0.1])?);
    Ok(())
}

#[test]
fn a_network_serialises_as_its_file() {
    use uq_core::{ModelFile, Persist, file};
    let data = Data::sine(40, 1, 0.1);
    let network = data.fit(Network::builder().method(Method::Laplace).epochs(2));
    assert_eq!(file::to_value(&network), Some(network.to_bytes().unwrap().into()));
    let outer_file = ModelFile::from_bytes(file::encode("outer", &network).unwrap());
    let deserialised: Network = outer_file.load("outer", Ok).unwrap();
    assert_eq!(deserialised.predict(data.rows()).unwrap(), network.predict(data.rows()).unwrap());
}
