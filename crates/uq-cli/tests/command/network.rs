//! `--model nn`, and `uq export`.

use std::fmt::Write;
use std::fs;

use serde_json::Value;

use crate::Place;

const FIT: &str = "fit in.csv --target y --model nn --out m.uq";

/// A noisy sine, a count and a class of `x`, under the name `y` whichever is wanted.
fn table(target: &str) -> String {
    (0..400).map(f64::from).fold("x,y\n".into(), |mut text, row| {
        let (x, noise) = (6.0 * (0.618 * row).fract() - 3.0, (row * row).sin());
        _ = match target {
            "count" => writeln!(text, "{x},{}", (x.exp() * (1.0 + 0.5 * noise)).round()),
            "class" => {
                writeln!(text, "{x},{}", ["low", "middle", "high"][(0.5 * x + 1.5) as usize])
            }
            _ => writeln!(text, "{x},{}", x.sin() + 0.07 * noise),
        };
        text
    })
}

fn json(place: &Place, table: &str, words: &str) -> Value {
    serde_json::from_str(&place.uq(table, words).ok().out).unwrap()
}

#[test]
fn each_method_fits_predicts_scores_and_shows() {
    let (place, sine) = (Place::new(), table("number"));
    for method in ["ensemble", "dropout", "laplace"] {
        place.uq(&sine, &format!("{FIT} --method {method} --layers 32,32 --epochs 100")).ok();
        let (scores, shown) =
            (json(&place, &sine, "score m.uq --json"), json(&place, "", "show m.uq --json"));
        assert!(
            scores["rmse"].as_f64().unwrap() < 0.08 && scores["coverage"].as_f64().unwrap() > 0.92,
            "{scores}"
        );
        assert_eq!(
            (shown["method"].as_str(), shown["parameters"].as_u64()),
            (Some(method), Some(2 * 32 + 33 * 32 + if method == "laplace" { 33 } else { 66 }))
        );

        let predicted = place.uq("x\n1\n12\n", "predict m.uq").ok();
        let [sd, noise, ignorance] =
            ["sd", "noise_sd", "ignorance_sd"].map(|name| predicted.numbers(name));
        assert!(
            (noise[0].hypot(ignorance[0]) / sd[0] - 1.0).abs() < 1e-9
                && ignorance[1] > ignorance[0],
            "{method}: {ignorance:?}"
        );
        let latent = place.uq("x\n1\n", "predict m.uq --latent").ok().numbers("sd");
        assert!((latent[0] / ignorance[0] - 1.0).abs() < 1e-9);
    }
}

#[test]
fn counts_and_classes_and_any_number_of_threads() {
    let place = Place::new();
    place
        .uq(
            table("count"),
            &format!("{FIT} --family poisson --optimiser nagd --members 2 --layers 16 --epochs 50"),
        )
        .ok();
    assert!((place.uq("x\n2\n", "predict m.uq").ok().numbers("mean")[0] - 7.4).abs() < 1.0);

    let [one, two] = [1, 2].map(|threads| {
        place
            .uq(
                table("class"),
                &format!("{FIT} --family multinomial --epochs 30 --threads {threads}"),
            )
            .ok();
        fs::read(place.path("m.uq")).unwrap()
    });
    assert!(one == two);
    assert_eq!(
        place.uq("x\n-2\n0\n2\n", "predict m.uq").ok().column("class"),
        ["low", "middle", "high"]
    );
    assert!(
        json(&place, &table("class"), "score m.uq --json")["accuracy"].as_f64().unwrap() > 0.95
    );
}

#[test]
fn weights_come_from_pytorch_and_go_back() {
    let (place, sine) = (Place::new(), table("number"));
    let theirs =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../uq-nn/tests/nn/pytorch/trained.safetensors");
    fs::copy(theirs, place.path("w")).unwrap();
    let wrong =
        place.uq(&sine, &format!("{FIT} --import w --layers 24,24 --activation sigmoid")).ok();
    assert!(
        wrong.err.contains("no better than a constant; check the activations"),
        "{}",
        wrong.err
    );
    place.uq(&sine, &format!("{FIT} --import w --layers dense(24),relu,dense(24),relu")).ok();
    let (predicted, shown) =
        (place.uq(&sine, "predict m.uq").ok().out, place.uq("", "show m.uq").ok().out);
    let exported = place.uq("", "export m.uq --out again").ok();
    place.uq(&sine, &format!("{FIT} --import again --layers 24,24 --activation relu")).ok();
    assert_eq!(place.uq(&sine, "predict m.uq").ok().out, predicted);
    insta::assert_snapshot!(format!("{shown}\n{}", exported.err));
}

#[test]
fn refusals_say_what_to_do() {
    let (place, sine) = (Place::new(), table("number"));
    place.uq(&sine, &format!("{FIT} --epochs 1")).ok();
    let flags = [
        "--layers conv(4,3)",
        "--layers dense(4),rleu",
        "--shape 2x4",
        "--method laplace --members 3",
        "--family gamma",
        "--kernel rbf",
        "--noise-sd 0.1",
        "--import in.csv --layers none",
        "--import in.csv --layers 24",
        "--step 1e9 --batch 1 --epochs 1",
    ];
    let others = [
        "fit in.csv --target y --model glm --out m.uq --epochs 3",
        "export m.uq --out in.csv",
        "export m.uq --out w --member 6",
    ];
    let refusal = |words: String| {
        let outcome = place.uq(&sine, &words);
        let error = outcome.err.lines().last().unwrap().split(" by step").next().unwrap();
        format!("{}\n  {:?} {error}", words.trim_start_matches(FIT), outcome.code)
    };
    let all =
        flags.map(|flags| format!("{FIT} {flags}")).into_iter().chain(others.map(String::from));
    insta::assert_snapshot!(all.map(refusal).collect::<Vec<_>>().join("\n"));
}
