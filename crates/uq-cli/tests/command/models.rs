//! `uq stream` with every model and family, `--from`, `--ahead`, `--calibrate` and `--plot`.

use std::fmt::Write;
use std::fs;

use serde_json::Value;

use crate::{Outcome, Place};

/// An input and a category, with a number, a count, a flag and a grade that follow from them. The
/// number is higher by `shift`.
fn table(rows: std::ops::Range<u32>, shift: f64) -> String {
    rows.map(f64::from).fold("x,site,y,count,flag,grade\n".into(), |mut text, row| {
        let (x, noise, site) =
            (4.0 * (0.618 * row).fract() - 2.0, (row * row).sin(), (row / 3.0) as usize % 3);
        let (y, count) =
            (x + site as f64 + 0.2 * noise + shift, (3.0 * x.exp() * (1.0 + 0.6 * noise)).round());
        let grade = ["low", "mid", "high"]
            [usize::from(x + 0.5 * noise > -0.7) + usize::from(x + 0.5 * noise > 0.7)];
        _ = writeln!(
            text,
            "{x},{},{y},{count},{},{grade}",
            ["a", "b", "c"][site],
            u8::from(x + noise > 0.0)
        );
        text
    })
}

fn coverage(outcome: &Outcome) -> f64 {
    let outside = outcome.numbers("outside");
    1.0 - outside[100..].iter().sum::<f64>() / (outside.len() - 100) as f64
}

#[test]
fn every_model_and_family_streams_resumes_and_is_shown() {
    let targets =
        ["y", "count --family poisson", "flag --family binomial", "grade --family multinomial"];
    for (model, target) in ["gp --budget 16", "glm", "nn --layers 8"]
        .into_iter()
        .flat_map(|model| targets.map(|own| (model, own)))
    {
        let (place, flags) =
            (Place::new(), format!("in.csv --inputs x --model {model} --target {target}"));
        let whole = place.run(table(0..800, 0.0), &flags).ok();
        assert!(coverage(&whole) > 0.925, "{flags}: {}", whole.err);
        let first = place.run(table(0..300, 0.0), &format!("{flags} --state s.uq")).ok();
        let second = place
            .run(
                table(300..800, 0.0),
                &format!("in.csv --state s.uq --target {}", target.split(' ').next().unwrap()),
            )
            .ok();
        assert_eq!(first.out + second.out.split_once('\n').unwrap().1, whole.out, "{flags}");

        let shown: Value =
            serde_json::from_str(&place.uq("", "show s.uq --json").ok().out).unwrap();
        assert!(
            shown["rows"] == 800 && place.uq("", "show s.uq").ok().out.contains("rows"),
            "{flags}: {shown}"
        );
        let scores: Value =
            serde_json::from_str(&place.uq(table(800..900, 0.0), "score s.uq --json").ok().out)
                .unwrap();
        assert!(
            scores["accuracy"].as_f64().is_none_or(|accuracy| accuracy > 0.6)
                && scores["rows"] == 100,
            "{flags}: {scores}"
        );
    }
}

#[test]
fn a_stream_starts_as_the_fitted_model_and_then_learns() {
    for model in ["gp", "sparse-gp --inducing 20", "glm", "nn --layers 16 --epochs 200"] {
        let place = Place::new();
        place
            .uq(
                table(0..200, 0.0),
                &format!("fit --target y --inputs x,site --out m.uq --model {model}"),
            )
            .ok();
        let (file, later) = (fs::read(place.path("m.uq")).unwrap(), table(200..1000, 0.5));
        let (fitted, streamed) = (
            place.uq(&later, "predict m.uq").ok(),
            place.run(&later, "--target y --from m.uq --state s.uq").ok(),
        );
        let [means, own, observed] =
            [fitted.numbers("mean"), streamed.numbers("mean"), streamed.numbers("observed")];
        assert!(
            (means[0] - own[0]).abs() < 1e-12
                && streamed.numbers("lower").iter().all(|lower| lower.is_finite()),
            "{model}"
        );
        let bias = (600..800).map(|row| observed[row] - own[row]).sum::<f64>() / 200.0;
        assert!(
            bias.abs() < 0.05
                && coverage(&streamed) > 0.925
                && fs::read(place.path("m.uq")).unwrap() == file,
            "{model}: {bias}"
        );

        // A restart takes the same flags, and the state needs the model no longer.
        fs::remove_file(place.path("m.uq")).unwrap();
        let resumed = place.run("x,site,y\n1,new,2\n", "--target y --from m.uq --state s.uq").ok();
        assert_eq!(
            (resumed.column("row"), resumed.column("bridged")),
            (vec!["801".into()], vec!["1".into()])
        );
    }
    let place = Place::new();
    for (target, column) in
        [("grade --family multinomial", "p_mid"), ("count --family poisson", "mean")]
    {
        place
            .uq(
                table(0..300, 0.0),
                &format!("fit --inputs x --out m.uq --model glm --ridge 0.001 --target {target}"),
            )
            .ok();
        let (later, name) = (table(300..900, 0.0), target.split(' ').next().unwrap());
        let streamed = place.run(&later, &format!("--target {name} --from m.uq")).ok();
        let ratio =
            streamed.numbers(column)[0] / place.uq(&later, "predict m.uq").ok().numbers(column)[0];
        assert!((ratio - 1.0).abs() < 1e-4 && coverage(&streamed) >= 0.95, "{target}: {ratio}");
    }
}

#[test]
fn rows_ahead_widen_and_leave_the_state_alone() {
    let place = Place::new();
    let walk = (0..1500).map(f64::from).scan(0.0, |y, row| {
        Some(format!("{}\n", *{
            *y += (row * row).sin();
            y
        }))
    });
    let outcome = place
        .run(format!("y\n{}", walk.collect::<String>()), "--target y --ahead 20 --state s.uq")
        .ok();
    let sds = outcome.numbers("sd");
    assert!(
        sds.len() == 1520
            && sds[1519] > 2.0 * sds[1500]
            && outcome.column("observed")[1500].is_empty()
    );
    assert_eq!(place.run("y\n0\n", "--target y --state s.uq").ok().numbers("row"), [1501.0]);
}

#[test]
fn held_out_rows_mend_a_wrong_models_intervals_and_give_sets() {
    let (place, later) = (Place::new(), table(1000..3000, 0.0));
    let score = |name: &str| {
        serde_json::from_str::<Value>(&place.uq(&later, "score m.uq --json --level 0.8").ok().out)
            .unwrap()[name]
            .as_f64()
            .unwrap()
    };
    let fit = |flags: &str| {
        place
            .uq(table(0..1000, 0.0), &format!("fit --inputs x --out m.uq --model glm {flags}"))
            .ok()
    };
    fit("--target y --dispersion 0.01");
    assert!(score("coverage") < 0.4);
    for kind in ["scaled", "absolute"] {
        assert!(
            fit(&format!("--target y --dispersion 0.01 --calibrate 0.4 --conformal {kind}"))
                .err
                .contains("calibrated on 400")
        );
        assert!(
            (score("coverage") - 0.8).abs() < 0.05
                && place.uq("", "show m.uq").ok().out.contains(kind)
        );
    }
    fit("--target grade --family multinomial --ridge 0.001 --calibrate 0.4");
    assert!((score("coverage") - 0.8).abs() < 0.05 && score("set_size") < 1.3);
    assert_eq!(place.uq("x\n-2\n0.7\n", "predict m.uq").ok().column("set"), ["low", "high|mid"]);
}

#[test]
fn pictures_are_small_and_keep_names_as_text() {
    let (place, name) = (Place::new(), "<script>&\u{1}]]>");
    let rows = |count: u32| {
        (0..count).map(f64::from).fold(format!("x,{name}\n"), |text, row| {
            text + &format!("{},{}\n", row.sin(), row.sin() + (row * row).sin())
        })
    };
    let picture = |table: &str, words: &str| {
        place.uq(table, &format!("{words} --plot p.svg")).ok();
        let svg = fs::read_to_string(place.path("p.svg")).unwrap();
        assert!(
            svg.contains("&lt;script&gt;&amp;�]]&gt;")
                && !svg.contains("<script")
                && !svg.contains(['\u{1}']),
            "{words}"
        );
        assert!(svg.len() < 250_000 && !svg.contains("NaN"), "{words}: {}", svg.len());
        svg
    };
    for count in [0, 1, 300, 50_000] {
        assert!(
            picture(&rows(count), &format!("stream --model glm --target {name}"))
                .contains("rolling coverage")
        );
    }
    place.uq(rows(300), &format!("fit --model glm --out m.uq --target {name}")).ok();
    assert!(
        picture(&rows(5000), "predict m.uq").contains(">\nx\n<")
            && picture(&rows(300), "score m.uq").contains("PIT")
    );
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let (place, rows) = (Place::new(), table(0..50, 0.0));
    place.uq(&rows, "fit --target y --inputs x --model glm --out m.uq").ok();
    place.uq(&rows, "fit --target count --inputs x --model glm --family poisson --offset flag --out offset.uq").ok();
    place.run(&rows, "--target y --inputs x --model glm --state s.uq").ok();
    let flags = [
        "y --model glm --budget 9",
        "y --layers 8",
        "y --family gamma",
        "y --pruning oldest --tolerance 0.1",
        "y --classes a,b",
        "y --from m.uq --model nn",
        "y --from m.uq --state m.uq",
        "y --state m.uq",
        "count --from m.uq",
        "count --from offset.uq",
        "y --state s.uq --model gp --family poisson --memory 9",
        "y --plot none/p.svg",
    ];
    let refusal = |flags: &str| {
        let outcome = place.run(&rows, &format!("--target {flags}"));
        format!(
            "{flags}\n  {:?} {}",
            outcome.code,
            outcome.err.lines().last().unwrap().split(": No such").next().unwrap()
        )
    };
    insta::assert_snapshot!(flags.map(refusal).join("\n"));
    let bad = place.run("y\n1\n2.5\n-1\n", "--target y --family poisson").ok();
    assert!(
        bad.err.contains("line 3, column 1 (y), `2.5` is not a whole number")
            && bad.column("observed") == ["1.0", "", ""]
    );
}
