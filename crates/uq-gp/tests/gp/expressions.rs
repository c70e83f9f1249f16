//! Any text is a kernel or is refused, and any kernel is fitted or is refused.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use uq_gp::kernel::MAX_TERMS;
use uq_gp::{ExactGp, Kernel, Model, Prediction, Result, Rows, SparseGp};

const INPUTS: [&str; 2] = ["load", "größe, m"];

fn pick(random: &mut ChaCha8Rng, words: &'static str) -> &'static str {
    words.split('|').collect::<Vec<_>>().choose(random).unwrap()
}

fn value(random: &mut ChaCha8Rng) -> String {
    let numbers = "1|0.5|24|1e-8|1e8|1e-100|1e100|1e-320|1e308|1e999|inf|nan|0|-1";
    let [a, b] = [(); 2].map(|()| pick(random, numbers));
    match random.random_range(0..6) {
        0 => format!("~{a}"),
        1 => format!("{a}..{b}"),
        2 => format!("[{a}, ~{b}]"),
        _ => a.into(),
    }
}

fn expression(random: &mut ChaCha8Rng, depth: usize) -> String {
    if depth > 0 && random.random_bool(0.5) {
        let [left, right] = [(); 2].map(|()| expression(random, depth - 1));
        return format!("({left} {} {right})", pick(random, "+|*"));
    }
    let (name, parameters) = *[
        ("rbf", "sd|length|shared_length"),
        ("matern12", "sd|length"),
        ("Matern52", "sd|length|period"),
        ("rational_quadratic", "sd|length|alpha"),
        ("periodic", "sd|length|shared_length|period"),
        ("linear", "slope|origin"),
        ("constant", "sd"),
    ]
    .choose(random)
    .unwrap();
    let argument = |_| match random.random_bool(0.3) {
        true => pick(random, "load|LOAD|\"größe, m\"").into(),
        false => format!("{}={}", pick(random, parameters), value(random)),
    };
    let arguments: Vec<String> = (0..2).map(argument).collect();
    format!("{name}({})", arguments[..random.random_range(0..=2)].join(", "))
}

/// What the exact and the sparse GP predict with the kernel.
fn predictions(kernel: &Kernel) -> [Result<Vec<Prediction>>; 2] {
    let x: Vec<f64> = (0..24).map(|i| f64::from(i * i).sin()).collect();
    let y: Vec<f64> = x.chunks(2).map(|row| row[0] * row[1]).collect();
    let (x, new) = (Rows::new(&x, 2).unwrap(), Rows::new(&[0.1, 0.2, 50.0, -9.0], 2).unwrap());
    let exact = ExactGp::builder().kernel(kernel.clone()).restarts(0).max_evaluations(3);
    let sparse = SparseGp::builder().kernel(kernel.clone()).restarts(0).max_evaluations(3);
    [
        exact.fit(x, &y).and_then(|gp| gp.predict(new)),
        sparse.inducing(4).fit(x, &y).and_then(|gp| gp.predict(new)),
    ]
}

#[test]
fn random_and_mistyped_expressions_are_fitted_or_refused() {
    let (mut random, mut fitted) = (ChaCha8Rng::seed_from_u64(0), 0);
    for _ in 0..3000 {
        let mut text: Vec<char> = expression(&mut random, 3).chars().collect();
        while random.random_bool(0.3) {
            let start = random.random_range(0..=text.len());
            let end = text.len().min(start + random.random_range(0..4));
            text.splice(start..end, pick(&mut random, "|(|)|[|]|,|=|\"|+|*|~|..| |ß|\0|9").chars());
        }
        let text = String::from_iter(text);
        let Ok(kernel) = Kernel::parse(&text, &INPUTS) else { continue };
        let outcomes =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| predictions(&kernel)));
        for own in outcomes.expect(&text).into_iter().flatten() {
            assert!(own.iter().all(|own| own.mean().is_finite() && own.sd() > 0.0), "{text}");
            fitted += 1;
        }
    }
    assert!(fitted > 1000, "only {fitted} were fitted");
}

#[test]
fn deep_and_long_expressions_are_refused() {
    let nested = |depth: usize| format!("{}rbf{}", "(".repeat(depth), ")".repeat(depth));
    let sum = |terms: usize| vec!["rbf"; terms].join(" + ");
    let fits = |text: &str| {
        let [exact, sparse] = predictions(&Kernel::parse(text, &INPUTS)?);
        exact.and(sparse)
    };
    for text in [nested(MAX_TERMS), sum(MAX_TERMS)] {
        fits(&text).unwrap();
    }
    for text in [nested(100_000), "(".repeat(100_000), sum(MAX_TERMS + 1), sum(100_000)] {
        let error = fits(&text).unwrap_err().to_string();
        assert!(error.contains("64"), "{error}");
    }
    let many = |item: &str| vec![item; 100_000].join(",");
    let settings: Vec<String> = (0..100_000).map(|i| format!("p{i}=1")).collect();
    for arguments in [many("load"), format!("length=[{}]", many("1")), settings.join(",")] {
        let error = fits(&format!("rbf({arguments})")).unwrap_err().to_string();
        assert!(error.len() < 300, "{} bytes", error.len());
    }
}

#[test]
fn profiles_and_approximations_display_their_names() {
    use uq_gp::Approximation::{Dtc, Fitc, Regressors, Vfe};
    let profile_names = crate::PROFILES.map(|profile| profile.to_string());
    assert_eq!(profile_names, ["rbf", "matern12", "matern32", "matern52"]);
    let names = [Vfe, Dtc, Fitc, Regressors].map(|approximation| approximation.to_string());
    assert_eq!(names, ["vfe", "dtc", "fitc", "regressors"]);
}
