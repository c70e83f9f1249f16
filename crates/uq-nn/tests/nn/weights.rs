//! Files that PyTorch wrote; see `pytorch/make.py`.

use std::fs;

use safetensors::SafeTensors;
use uq_nn::{
    Activation, Classifier, Layer, Method, Model, Network, NetworkBuilder, OnlineModel, Rows,
    Weights,
};

use crate::{Data, assert_within, column, normal, small};

fn path(name: &str) -> String {
    format!("{}/tests/nn/pytorch/{name}.safetensors", env!("CARGO_MANIFEST_DIR"))
}

fn tensor(bytes: &[u8], name: &str) -> Vec<f64> {
    let view = SafeTensors::deserialize(bytes).unwrap().tensor(name).unwrap();
    view.data().as_chunks().0.iter().map(|&own| f32::from_le_bytes(own).into()).collect()
}

fn imported(name: &str) -> NetworkBuilder {
    Network::builder().weights(Weights::load(path(name)).unwrap())
}

#[test]
fn a_network_from_pytorch_keeps_its_means_and_gains_intervals() {
    let network =
        Data::sine(400, 1, 0.05).fit(imported("trained").dense([24, 24], Activation::Relu));
    let theirs = fs::read(path("trained-pass")).unwrap();
    for (x, mean) in tensor(&theirs, "x").into_iter().zip(tensor(&theirs, "outputs")) {
        assert_within(network.predict_one(&[x]).unwrap().mean() - mean, [-1e-6, 1e-6], x);
    }
    assert_within(network.describe().noise_sd.unwrap(), [0.045, 0.06], "the noise");
    assert_within(Data::sine(2000, 2, 0.05).score(&network).coverage, [0.93, 0.98], "the coverage");
    assert!(
        network.predict_one(&[10.0]).unwrap().sd()
            > 2.0 * network.predict_one(&[0.0]).unwrap().sd()
    );
}

#[test]
fn a_classifier_goes_out_as_it_came_in() {
    let layers = Layer::parse_all(
        "conv(16, 3, 1, 1), relu, maxpool(2), conv(3, 2, 2, 1), gelu, avgpool(2, 1)",
        None,
    )
    .unwrap();
    let x = tensor(&fs::read(path("image-pass")).unwrap(), "x");
    let settings = imported("image").shape("2x13x10".parse().unwrap()).layers(layers);
    let classifier = settings.fit_classes(Rows::new(&x, 260).unwrap(), &[0, 1, 1, 0, 1]).unwrap();
    assert_eq!(classifier.classes(), 3);

    let folder = tempfile::tempdir().unwrap();
    let (weights, out) = (classifier.weights(0).unwrap(), folder.path().join("out"));
    weights.save(&out).unwrap();
    assert_eq!(Weights::load(out).unwrap(), Weights::load(path("image")).unwrap());
    let modules = "nn.Sequential(nn.Conv2d(2, 16, 3, 1, 1), nn.ReLU(), nn.MaxPool2d(2, 2), \
                   nn.Conv2d(16, 3, 2, 2, 1), nn.GELU(), nn.AvgPool2d(2, 1), nn.Flatten(), nn.Linear(18, 3))";
    assert_eq!(weights.modules(), Some(modules));
}

#[test]
fn exported_weights_carry_their_scales_and_what_was_learnt_online() {
    let data = Data::draw(200, 1, |x, random| 300.0 + 20.0 * x.sin() + normal(random));
    let mut network = data.fit(small().method(Method::Laplace));
    (0..200).for_each(|_| _ = network.observe(&[1.0], 330.0).unwrap());
    let again =
        Network::builder().weights(network.weights(0).unwrap()).dense([32, 32], Activation::Silu);
    let [first, second] =
        [&network, &data.fit(again)].map(|own| own.predict_one(&[1.0]).unwrap().mean());
    assert!(first > 322.0 && (first - second).abs() < 1e-3, "{first} and {second}");
    assert!(network.weights(1).is_err());
}

#[test]
fn weights_that_do_not_fit_are_refused_with_the_reason() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), fs::read(path("trained")).unwrap());
    let file = folder.path().join("w");
    let load = |bytes: &[u8]| {
        fs::write(&file, bytes).unwrap();
        Weights::load(&file).unwrap_err().to_string().replace(file.to_str().unwrap(), "FILE")
    };
    let mut errors = vec![
        load(&whole[..whole.len() - 1]),
        load(&[&whole[..whole.len() - 4], &f32::NAN.to_le_bytes()].concat()),
    ];
    let right = imported("trained").dense([24, 24], Activation::Relu);
    for settings in [
        imported("trained"),
        imported("trained").dense([24], Activation::Relu),
        imported("trained").dense([24, 20], Activation::Relu),
        imported("trained-pass").dense([24, 24], Activation::Relu),
        right.clone().ensemble(3),
        right.clone().epochs(3),
    ] {
        errors.push(settings.fit(column(&[0.0, 1.0]), &[0.0, 1.0]).unwrap_err().to_string());
    }
    errors.push(right.fit_classes(column(&[0.0, 1.0]), &[0, 2]).unwrap_err().to_string());
    insta::assert_snapshot!(errors.join("\n"));
}
