use uq_nn::{Activation, Layer, Network, Prediction, Rows, Shape};

#[test]
fn activations_match_their_formulas_and_stay_finite() {
    let near = (-4000..=4000).map(|i| i as f32 / 200.0);
    let points: Vec<f32> =
        near.chain([1e-20, -1e-6, 1e4, -1e4, 88.0, -104.0, f32::MAX, f32::MIN]).collect();
    for activation in Activation::ALL {
        let mut values = points.clone();
        activation.apply(&mut values);
        for (&a, value) in points.iter().zip(values) {
            let a = f64::from(a);
            let expected = match activation {
                Activation::Relu => a.max(0.0),
                Activation::LeakyRelu => a.max(0.01 * a),
                Activation::Sigmoid => 1.0 / (1.0 + (-a).exp()),
                Activation::Tanh => a.tanh(),
                Activation::Softplus => a.max(0.0) + (-a.abs()).exp().ln_1p(),
                Activation::Silu => a / (1.0 + (-a).exp()),
                _ => a * Prediction::normal(0.0, 1.0).unwrap().cdf(a).unwrap(),
            };
            let floor = if activation == Activation::Gelu { 5e-7 } else { 1e-15 };
            let error = (f64::from(value) - expected).abs();
            assert!(
                error <= 1e-6 * expected.abs() + floor,
                "{activation} of {a}: {value}, not {expected}"
            );
        }
    }
}

#[test]
fn layers_read_back_as_they_are_shown() {
    let text = "conv(16, 5), leaky-relu, conv(8, 3, stride=2, padding=1), maxpool(2), avgpool(3, stride=1), \
                globalpool, dropout(0.1), dense(64), gelu";
    let layers = Layer::parse_all(text, None).unwrap();
    assert_eq!(layers.iter().map(Layer::to_string).collect::<Vec<_>>().join(", "), text);
    let tanh = Layer::from(Activation::Tanh);
    assert_eq!(
        Layer::parse_all("8,4", Some(Activation::Tanh)).unwrap(),
        [Layer::Dense(8), tanh, Layer::Dense(4), tanh]
    );
    assert_eq!(Layer::parse_all("none", None).unwrap(), []);
}

#[test]
fn the_default_layers_fit_any_shape() {
    for length in (1..40).chain([100, 1000]) {
        for shape in [
            Shape::Signal { channels: 2, steps: length },
            Shape::Image { channels: 1, height: length, width: 9 },
        ] {
            let x = vec![1.0; 2 * shape.size()];
            let settings = Network::builder().shape(shape).ensemble(1).epochs(1).held_out(0.0);
            settings.fit(Rows::new(&x, shape.size()).unwrap(), &[0.0, 1.0]).unwrap();
        }
    }
}

#[test]
fn a_layer_that_does_not_fit_is_named() {
    let x = [0.0; 640];
    let refusal = |(shape, layers): (&str, &str)| {
        let fitted = Layer::parse_all(layers, None).and_then(|parsed| {
            Network::builder()
                .shape(shape.parse()?)
                .layers(parsed)
                .fit(Rows::new(&x, 64)?, &x[..10])
        });
        format!("{shape}; {layers}\n  {}", fitted.unwrap_err())
    };
    let cases = [
        ("1x8x8", "conv(4, 5), relu, maxpool(2), conv(4, 3)"),
        ("64", "conv(4, 3)"),
        ("2x32", "dense(4), maxpool(2)"),
        ("2x32", "conv(4, 3, stride=0)"),
        ("2x32", "conv(4, 3, padding=3)"),
        ("64", "dense(0)"),
        ("64", "dense(4000), dense(5000)"),
        ("2x32", "conv(18446744073709551615, 3)"),
        ("64", "dropout(1)"),
        ("1x28x28", "none"),
        ("0x3", "none"),
        ("64", "conv(4)"),
        ("64", "64, 64"),
    ];
    insta::assert_snapshot!(cases.map(refusal).join("\n"));
}
