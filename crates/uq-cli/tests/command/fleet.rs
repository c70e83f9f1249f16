//! Long tables, and models that are fitted apart.

use std::fmt::Write;

use super::*;

const SITES: [&str; 3] = ["north", "south", "west"];

/// Sites come in turn for the first 300 rows, and then in long runs.
fn table(range: std::ops::Range<usize>) -> String {
    range.fold("id,site,load,hours,faults,kind,y\n".into(), |mut text, i| {
        let (site, load, noise) = (
            if i < 300 { i % 3 } else { i / 300 % 3 },
            (i * 37 % 101) as f64 / 20.0,
            (i * i % 89) as f64 / 89.0,
        );
        let (hours, y) = (1 + i % 4, load.sin() + site as f64 + noise);
        let (faults, kind) = (
            (hours as f64 * (0.3 * load).exp() * 2.0 * noise) as u32,
            ["a", "b", "c"][(load / 4.0 + 1.7 * noise) as usize],
        );
        writeln!(text, "r{i},{},{load},{hours},{faults},{kind},{y}", SITES[site]).unwrap();
        text
    })
}

fn assert_near(found: Vec<f64>, expected: Vec<f64>, tolerance: f64) {
    assert!(!found.is_empty() && found.len() == expected.len());
    found
        .iter()
        .zip(expected)
        .for_each(|(a, b)| assert!((a - b).abs() < tolerance * b.abs().max(1.0), "{a} is not {b}"));
}

#[test]
fn merged_models_predict_as_one_fit_does() {
    let place = Place::new();
    for (flags, columns, tolerance) in [
        ("--target y --model glm", ["mean", "sd"], 1e-10),
        ("--target y --model sparse-gp --inducing 24", ["mean", "sd"], 1e-7),
        ("--target faults --model glm --family poisson --exposure hours", ["mean", "sd"], 0.01),
        ("--target kind --model glm --family multinomial", ["p_a", "p_c"], 0.01),
        (
            "--target kind --model sparse-gp --inducing 12 --family multinomial",
            ["p_a", "p_c"],
            0.05,
        ),
    ] {
        let flags = format!("{flags} --inputs site,load");
        place.uq(table(0..300), &format!("fit {flags} --out a.uq")).ok();
        place.uq(table(300..600), "fit --like a.uq --out b.uq").ok();
        place.uq(table(600..1500), &format!("fit {flags} --like a.uq --out c.uq")).ok();
        place.uq("", "merge c.uq a.uq b.uq --out merged.uq").ok();
        let whole = if flags.contains("glm") { &flags } else { "--like a.uq" };
        place.uq(table(0..1500), &format!("fit {whole} --out whole.uq")).ok();
        let [merged, whole] = ["merged", "whole"]
            .map(|name| place.uq(table(0..50), &format!("predict {name}.uq")).ok());
        assert!(merged.err.is_empty(), "{}", merged.err);
        columns
            .into_iter()
            .for_each(|name| assert_near(merged.numbers(name), whole.numbers(name), tolerance));
        let [short, long] =
            ["a.uq", "whole.uq"].map(|name| place.path(name).metadata().unwrap().len());
        assert!(long < short + 100, "{short} bytes, and {long} for five times the rows");
    }
}

#[test]
fn what_does_not_match_is_refused_by_name() {
    let (place, fit) = (Place::new(), "fit --target y --inputs site,load");
    place.uq(table(0..300), &format!("{fit} --model glm --out glm.uq")).ok();
    place
        .uq(table(0..300).replace("north", "east"), &format!("{fit} --model glm --out east.uq"))
        .ok();
    place.uq(table(0..100), &format!("{fit} --model sparse-gp --out a.uq")).ok();
    place.uq(table(100..200), &format!("{fit} --model sparse-gp --out b.uq")).ok();
    place.uq(table(0..30), &format!("{fit} --model gp --out exact.uq")).ok();
    for (words, reason) in [
        ("merge a.uq b.uq", "b.uq differs from a.uq in its hyperparameters"),
        ("merge a.uq glm.uq", "in its kind of model"),
        ("merge glm.uq east.uq", "in its categories"),
        ("merge a.uq ./a.uq", "listed twice"),
        ("merge exact.uq", "only a GLM or a sparse GP"),
        ("fit --like exact.uq", "--like needs a GLM or a sparse GP"),
        ("fit --like glm.uq --family poisson", "another setting of --family"),
        ("fit --like glm.uq --ridge 1", "leave their flags out"),
        ("fit --like east.uq", "`north` was not in the training rows"),
    ] {
        let outcome = place.uq(table(0..30), &format!("{words} --out m.uq"));
        assert!(
            outcome.code != Some(0) && outcome.err.contains(reason) && !place.path("m.uq").exists(),
            "{}",
            outcome.err
        );
    }
}

/// Its values overflow to disk, come in several batches, and have gaps and a column of labels.
#[test]
fn a_long_table_gives_the_fit_of_its_distinct_rows() {
    let (place, short) = (Place::new(), table(0..900).replace(",0.05,", ",NA,"));
    let (header, rows) = short.split_once('\n').unwrap();
    let copies = (0..400)
        .map(|copy| rows.replace('r', &format!("r{copy}_")).replace(&format!("nor{copy}_"), "nor"));
    let long = place
        .uq(
            format!("{header}\n{}", copies.collect::<String>()),
            "fit in.csv --target y --model glm --out long.uq",
        )
        .ok();
    assert!(
        long.err.contains("copied: id") && long.err.contains("dropped 3600 of 360000"),
        "{}",
        long.err
    );
    place.uq(&short, "fit --target y --model glm --out short.uq").ok();
    let [long, short] = ["long", "short"]
        .map(|name| place.uq(table(0..50), &format!("predict {name}.uq")).ok().numbers("mean"));
    assert_near(long, short, 1e-9);
}

#[test]
fn a_variational_gp_takes_batch_after_batch() {
    let (place, rows) = (Place::new(), |first: usize| {
        (first..first + 200).fold("x,y\n".to_owned(), |text, i| {
            let x = i as f64 / 20.0;
            text + &format!("{x},{}\n", 50.0 + x.sin() + (i * i % 89) as f64 / 890.0)
        })
    });
    place.uq(rows(0), "fit --target y --model variational-gp --inducing 40 --out a.uq").ok();
    assert!(
        place
            .uq(rows(200), "fit --from a.uq --out b.uq")
            .ok()
            .err
            .contains("the bound on these rows")
    );
    let outcome = place.uq("x\n2\n18\n", "predict b.uq").ok();
    assert_near(outcome.numbers("mean"), vec![50.05 + 2f64.sin(), 50.05 + 18f64.sin()], 6e-4);
    assert!(
        outcome.err.is_empty()
            && place.uq("", "show b.uq --json").ok().out.contains("\"rows\":400")
    );
}
