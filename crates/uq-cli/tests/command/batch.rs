//! `uq fit`, `predict`, `score` and `show`.

use std::io::{BufRead, BufReader, Write};

use serde_json::Value;
use uq_gp::{ExactGp, Model, Rows};

use super::*;

/// Trials with a date, a label, a category, and targets of every kind.
fn trials(range: std::ops::Range<usize>) -> String {
    let row = |i: usize| {
        let (load, idle, site) = ((i * 37 % 101) as f64 / 10.0, (i * 53 % 89) as f64, i % 3);
        let level = load.sin() + site as f64 + ((i * i * 71 % 97) as f64 - 48.0) / 400.0;
        let (site, grade) =
            (["north", "east", "south"][site], ["low", "mid", "high"][(level as usize).min(2)]);
        let (count, failed) = ((level.exp() * 2.0).round(), u8::from(level > 1.0));
        format!(
            "2024-01-{:02},run {i},{load},{idle},{site},{},{count},{failed},{grade}\n",
            1 + i % 28,
            100.0 + 10.0 * level
        )
    };
    format!(
        "date,label,load,idle,site,yield,count,failed,grade\n{}",
        range.map(row).collect::<String>()
    )
}

const YIELD: &str = "fit in.csv --target yield --ignore count,failed,grade --out m.uq";

impl Outcome {
    fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn both_models_fit_predict_and_score_in_the_datas_units() {
    for model in ["gp", "sparse-gp --inducing 40"] {
        let place = Place::new();
        let fitted = place.uq(trials(0..300), &format!("{YIELD} --model {model}")).ok();
        assert!(
            fitted.out.is_empty()
                && fitted.err.starts_with(
                    "target: yield; inputs: load, idle, site (3 levels); copied: date, label\n"
                )
        );

        let predicted = place.uq(trials(300..700), "predict m.uq in.csv").ok();
        assert!(predicted.out.starts_with(
            "row,date,label,site,grade,observed,mean,sd,lower,upper\n1,2024-01-21,run 300,"
        ));
        let [observed, mean, lower, upper] =
            ["observed", "mean", "lower", "upper"].map(|name| predicted.numbers(name));
        let rmse = ((0..400).map(|i| (observed[i] - mean[i]).powi(2)).sum::<f64>() / 400.0).sqrt();
        let covered = (0..400).filter(|&i| (lower[i]..=upper[i]).contains(&observed[i])).count()
            as f64
            / 400.0;
        let scores = place.uq(trials(300..700), "score m.uq in.csv --json").json();
        assert!((number(&scores["rmse"]) - rmse).abs() < 1e-12 && rmse < 0.85, "{rmse}");
        assert!(number(&scores["coverage"]) == covered && covered > 0.93 && scores["rows"] == 400);

        let shown = place.uq("", "show m.uq --json").json();
        let relevance = |i: usize| number(&shown["inputs"][i]["relevance"]);
        assert!(shown["inputs"][1]["name"] == "idle" && relevance(1) < 0.05 * relevance(0));
        assert!((0.5..0.9).contains(&number(&shown["noise_sd"])));
    }
}

#[test]
fn the_command_gives_the_librarys_numbers_whatever_the_order_of_the_columns() {
    let (place, x) = (Place::new(), [0.0, 5.0, 1.0, 3.0, 2.5, 4.0, 4.0, 1.0]);
    let table = "a;y;b\r\n0;1,5;5\r\n1;2,5;3\r\n7;NA;7\r\n2,5;0,5;4\r\n4;3;1\r\n;;\r\n";
    assert!(
        place
            .uq(table, "fit --target y --model gp --out m.uq --seed 3")
            .ok()
            .err
            .contains("dropped 1 of 5 rows")
    );
    let gp =
        ExactGp::builder().seed(3).fit(Rows::new(&x, 2).unwrap(), &[1.5, 2.5, 0.5, 3.0]).unwrap();
    let (expected, predicted) = (
        gp.predict_one(&[0.5, 2.0]).unwrap(),
        place.uq("B,a\n2,0.5\n2,\n", "predict m.uq --level 0.8").ok(),
    );
    let interval = expected.interval(0.8).unwrap();
    let row =
        format!("1,{},{},{},{}", expected.mean(), expected.sd(), interval.lower, interval.upper);
    assert_eq!(predicted.out, format!("row,mean,sd,lower,upper\n{row}\n2,,,,\n"));
    assert!(predicted.err.contains("1 of 2 rows have a missing input"));

    let drawn = place.uq("a,b\n1,1\n,1\n1,1\n", "predict m.uq --latent --samples 2").ok();
    assert_eq!(drawn.column("sd")[0], gp.latent(&[1.0, 1.0]).unwrap().sd().to_string());
    let first = drawn.column("sample_1");
    assert!(
        (first[0].parse::<f64>().unwrap() - first[2].parse::<f64>().unwrap()).abs() < 1e-9
            && first[1].is_empty()
    );
    assert_ne!(first, drawn.column("sample_2"));
}

#[test]
fn show_describes_a_model() {
    let place = Place::new();
    let kernel = "--kernel matern52(load,site,sd=12,length=[2,4,4,4])+linear(idle,slope=1..2) --noise-sd 0.7";
    let mut shown = Vec::new();
    for model in ["gp", "sparse-gp --inducing 30 --moving false --selection pivoted"] {
        assert!(
            place
                .uq(trials(0..60), &format!("{YIELD} --model {model} {kernel}"))
                .ok()
                .err
                .contains("a bound of linear slope for idle")
        );
        // The count of evaluations depends on rounding.
        let text = place.uq("", "show m.uq").ok().out;
        shown.extend(text.lines().filter(|line| !line.ends_with("evaluations")).map(String::from));
    }
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn counts_and_classes() {
    let place = Place::new();
    let fit = |target: &str, family: &str| {
        let flags = format!(
            "fit in.csv --target {target} --family {family} --inputs load,site --model sparse-gp --inducing 30 --out m.uq"
        );
        place.uq(trials(0..300), &flags).ok();
        (
            place.uq(trials(300..500), "predict m.uq").ok(),
            place.uq(trials(300..500), "score m.uq --json").json(),
        )
    };
    let (predicted, scores) = fit("count", "poisson");
    assert!(
        predicted.numbers("lower").iter().all(|lower| *lower >= 0.0 && lower.fract() == 0.0)
            && number(&scores["rmse"]) < 1.5
    );
    let (predicted, scores) = fit("failed", "binomial");
    assert!(
        predicted.out.contains(",observed,class,p_0,p_1\n") && number(&scores["accuracy"]) > 0.93
    );
    let (predicted, scores) = fit("grade", "multinomial");
    assert!(predicted.out.contains(",observed,class,p_high,p_low,p_mid\n"));
    let right = predicted
        .column("class")
        .iter()
        .zip(predicted.column("observed"))
        .filter(|(a, b)| *a == b)
        .count();
    assert!(right as f64 / 200.0 == number(&scores["accuracy"]) && right > 180);
    assert!(["nll", "brier", "ece"].iter().all(|name| (0.0..0.3).contains(&number(&scores[name]))));
    assert!(place.uq("", "show m.uq").ok().out.contains("sparse-gp of grade=mid"));
}

#[test]
fn every_sparse_choice_is_reachable() {
    let place = Place::new();
    fs::write(place.path("points.csv"), trials(0..25)).unwrap();
    let mut evidences = Vec::new();
    for flags in [
        "--inducing 25 --selection uniform",
        "--inducing 25 --selection randomly-pivoted --approximation dtc",
        "--selection mean-square --gap 0.025 --approximation sor --solver qr --moving false",
        "--inducing-points points.csv --approximation fitc",
        "--inducing 25 --subspace-rank 30 --tuning-rows 100",
        "--inducing 25 --subspace-error 0.001 --restarts 0 --mean 90",
    ] {
        place.uq(trials(0..150), &format!("{YIELD} --model sparse-gp {flags}")).ok();
        assert!(
            number(&place.uq(trials(150..250), "score m.uq --json").json()["rmse"]) < 3.0,
            "{flags}"
        );
        evidences.push(place.uq("", "show m.uq --json").json()["log_evidence"].to_string());
    }
    evidences.dedup();
    assert_eq!(evidences.len(), 6);
}

#[test]
fn a_listed_date_counts_in_days_and_known_noise_discounts_a_row() {
    let place = Place::new();
    let row = |day: u32| {
        format!(
            "2024-03-{day:02},{},{}\n",
            if day == 9 { 500 } else { day },
            if day == 9 { 1e3 } else { 0.01 }
        )
    };
    let table = format!("date,y,sd\n{}", (1..=20).map(row).collect::<String>());
    place.uq(table, "fit --target y --inputs date --known-noise sd --model gp --out m.uq").ok();
    assert!(
        (place.uq("date\n2024-03-09T12:00\n", "predict m.uq").ok().numbers("mean")[0] - 9.5).abs()
            < 0.05
    );
    assert!(
        (place.uq("date,sd\n2024-03-09,7\n", "predict m.uq").ok().numbers("sd")[0] - 7.0).abs()
            < 0.01
    );
}

#[test]
fn a_streams_state_forecasts_each_row_as_its_next() {
    let place = Place::new();
    place.run(weather(0..300), "--target temp --state s.uq").ok();
    let (saved, predicted) =
        (fs::read(place.path("s.uq")).unwrap(), place.uq(weather(300..310), "predict s.uq").ok());
    assert_eq!(place.uq(weather(300..310), "score s.uq --json").json()["rows"], 10);
    assert_eq!(place.uq("", "show s.uq --json").json()["rows"], 300);
    assert_eq!(fs::read(place.path("s.uq")).unwrap(), saved);
    let next = place.run(weather(305..306), "--target temp --state s.uq").ok();
    ["mean", "lower"]
        .iter()
        .for_each(|name| assert_eq!(predicted.column(name)[5], next.column(name)[0]));
}

#[test]
fn predict_answers_a_live_pipe_row_by_row() {
    let place = Place::new();
    place.uq("x,y\n0,0\n1,1\n2,4\n3,9\n", "fit --target y --model gp --out m.uq").ok();
    let mut child = place.any_command("predict m.uq").spawn().unwrap();
    let (mut input, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    input.write_all(b"x\n1\n").unwrap();
    assert!(lines.nth(1).unwrap().unwrap().starts_with("1,"));
    input.write_all(b"2\n").unwrap();
    assert!(lines.next().unwrap().unwrap().starts_with("2,"));
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn mistakes_say_where_and_what_to_do() {
    let (place, good) = (Place::new(), trials(0..40));
    place.uq(&good, &format!("{YIELD} --model gp")).ok();
    let (saved, gp) = (fs::read(place.path("m.uq")).unwrap(), format!("{YIELD} --model gp"));
    let cases = [
        (good.replace("run 5,8.4", "run 5,ERR"), gp.clone()),
        (good.replace("run 5,", "run,5,"), gp.clone()),
        ("a,b,y\n1,,1\n2,,2\n3,1,3\n".into(), "fit --target y --model gp --out m.uq".into()),
        ("a,y\n".into(), "fit --target y --model gp --out m.uq".into()),
        (good.clone(), format!("{gp} --memory-limit 0.00001")),
        (good.clone(), format!("{gp} --kernel rbf(lod)")),
        (good.clone(), format!("{gp} --inducing 5")),
        (good.clone(), format!("{gp} --family poisson")),
        (good.clone(), format!("{YIELD} --model sparse-gp --family poisson")),
        (good.clone(), "fit --target grade --model gp --out m.uq".into()),
        (good.clone(), "fit --target grade --model sparse-gp --family binomial --out m.uq".into()),
        (good.clone(), "fit in.csv --target yield --model gp --out in.csv".into()),
        (good.replace("east", "west"), "predict m.uq".into()),
        (good.replace("idle", "idol"), "predict m.uq".into()),
        (good.replace("yield", "other"), "score m.uq".into()),
        (good.clone(), "show in.csv".into()),
        (
            (0..20).fold("a,y\n".into(), |table, i| format!("{table}{i}%,{i}\n")),
            "fit --target y --model gp --out m.uq".into(),
        ),
        (
            "a,y\n1 Mar 21,1\n2 Mar 2021,2\n".into(),
            "fit --target y --inputs a --model gp --out m.uq".into(),
        ),
    ];
    let report = |(table, words): &(String, String)| {
        let outcome = place.uq(table, words);
        format!("{words}\n{}: {}\n", outcome.code.unwrap(), outcome.err.lines().last().unwrap())
    };
    insta::assert_snapshot!(cases.iter().map(report).collect::<Vec<_>>().join("\n"));
    assert_eq!(fs::read(place.path("m.uq")).unwrap(), saved);
    assert!(
        place
            .uq(&good, "fit --target yield --model gp --out no/m.uq")
            .err
            .contains("cannot write there")
    );
}

#[test]
fn none_is_a_level_and_strange_values_are_pointed_out() {
    let place = Place::new();
    let sites = "x,site,y\n1,süd,1\n2,su\u{308}d,2\n3,ost,4\n4,ost,3\n5,OST,5\n6,süd,2\n";
    let notes = place.uq(sites, "fit --target y --model gp --out m.uq").ok().err;
    assert!(notes.contains("site (3 levels)") && notes.contains("just one row has OST;"));
    let row = |i: usize| {
        format!("{i},{},{}\n", ["None", "Mild"][i % 2], if i == 7 { 9999 } else { i % 5 })
    };
    let table = format!("x,harm,y\n{}", (0..40).map(row).collect::<String>());
    let fitted = place.uq(&table, "fit --target y --model gp --out m.uq").ok().err;
    assert!(
        fitted.contains("harm (2 levels)")
            && fitted.contains("target 9999 outweighs")
            && !fitted.contains("dropped")
    );
    let predicted = place.uq("x,harm\n20,None\n90,None\n95,Mild\n", "predict m.uq").ok();
    assert!(
        predicted.err.lines().count() == 1
            && predicted.err.contains("line 3, column 1 (x), `90` is beyond")
    );
    assert!(
        place
            .uq(&table, "fit --target y --model gp --out m.uq --missing none")
            .ok()
            .err
            .contains("dropped 20 of 40")
    );
}
