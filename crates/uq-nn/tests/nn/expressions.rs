//! Any text is layers or a shape, or is refused; and any layers are trained or are refused.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use uq_nn::opt::Generator;
use uq_nn::{
    Activation, Layer, MAX_LAYERS, Method, Model, Network, Prediction, Result, Rows, Shape,
};

/// Mostly one that suits a small input, and otherwise zero or one that is far over every limit.
fn number(random: &mut Generator) -> String {
    let wild = [0, 1 << 25, 1 << 32, 1 << 63, u64::MAX.into(), u128::MAX];
    let is_wild = random.random_bool(0.06);
    (if is_wild { *wild.choose(random).unwrap() } else { random.random_range(1..4) }).to_string()
}

/// One of the `forms`, with a number for each `#`.
fn filled(random: &mut Generator, forms: &str) -> String {
    let form = *forms.split('|').collect::<Vec<_>>().choose(random).unwrap();
    form.chars().map(|c| if c == '#' { number(random) } else { c.into() }).collect()
}

fn mistyped(random: &mut Generator, text: &str) -> String {
    let mut text: Vec<char> = text.chars().collect();
    while random.random_bool(0.2) {
        let start = random.random_range(0..=text.len());
        let end = text.len().min(start + random.random_range(0..4));
        text.splice(start..end, filled(random, "|(|)|,|=|x|×|-| |ß|\0|none").chars());
    }
    String::from_iter(text)
}

/// Vast shapes get rows that are too short for them.
fn prediction(shape: Shape, layers: &[Layer], method: Method) -> Result<Prediction> {
    let width = shape.size().min(1000);
    let x: Vec<f64> = (0..12 * width).map(|i| ((i * i) as f64).sin()).collect();
    let settings = Network::builder().shape(shape).layers(layers.to_vec()).method(method);
    settings.epochs(1).fit(Rows::new(&x, width)?, &x[..12])?.predict_one(&x[..width])
}

#[test]
fn random_and_mistyped_layers_are_trained_or_refused() {
    const LAYERS: &str = "#|dense(#)|conv(#, #)|conv(#, #, #, #)|conv(#, size=#, padding=#)|\
        maxpool(#)|maxpool(#, #)|avgpool(#, stride=#)|globalpool|dropout(0.#)|dropout(nan)|\
        dropout(1e-#)|dropout(0.99999999999)|relu|GELU|softplus|none";
    const METHODS: [Method; 3] =
        [Method::Ensemble { members: 2 }, Method::Dropout { draws: 2 }, Method::Laplace];
    let (random, mut trained) = (&mut Generator::seed_from_u64(0), 0);
    for _ in 0..5000 {
        let items: Vec<String> =
            (0..random.random_range(1..5)).map(|_| filled(random, LAYERS)).collect();
        let shape = filled(random, "#|#x#|#x9|#X#×#|#x7x5|#,#,#,#");
        let [shape, text] = [shape, items.join(", ")].map(|text| mistyped(random, &text));
        let (Ok(shape), Ok(layers)) =
            (shape.parse::<Shape>(), Layer::parse_all(&text, Some(Activation::Tanh)))
        else {
            continue;
        };
        assert_eq!(shape.to_string().parse::<Shape>().unwrap(), shape);
        for layer in layers.iter().map(Layer::to_string) {
            assert_eq!(Layer::parse_all(&layer, None).unwrap()[0].to_string(), layer);
        }
        let method = *METHODS.choose(random).unwrap();
        let outcome = std::panic::catch_unwind(|| prediction(shape, &layers, method));
        if let Ok(own) = outcome.unwrap_or_else(|_| panic!("{shape}: {text}")) {
            assert!(own.mean().is_finite() && own.sd() > 0.0, "{shape}: {text}");
            trained += 1;
        }
    }
    assert!(trained > 500, "only {trained} were trained");
}

#[test]
fn deep_and_long_expressions_are_refused() {
    let train =
        |text: &str| prediction(Shape::Flat(2), &Layer::parse_all(text, None)?, Method::Laplace);
    let deep = |layers: usize| vec!["tanh"; layers].join(",");
    train(&deep(MAX_LAYERS)).unwrap();
    let digits = "9".repeat(100_000);
    for text in
        [deep(MAX_LAYERS + 1), deep(100_000), "dense(".repeat(100_000), format!("dense({digits})")]
    {
        let error = train(&text).unwrap_err().to_string();
        assert!(error.len() < 300, "{} bytes", error.len());
    }
    assert!(digits.parse::<Shape>().is_err() && "2x".repeat(100_000).parse::<Shape>().is_err());
}
