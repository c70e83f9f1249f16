//! `uq fit --model glm`, and the commands that use it.

use serde_json::Value;

use crate::Place;

const FIT: &str = "fit in.csv --model glm --out m.uq";

fn claims() -> String {
    let row = |i: usize| {
        let (site, years, age) = (["north", "east", "west"][i % 3], 1 + i % 4, 20 + 7 * i % 45);
        let claims = (years * (1 + i % 3) + i * i % 5) * age / 40;
        format!(
            "{site},{age},{years},{claims},{}\n",
            ["no", "yes"][usize::from(i * i % 7 < 1 + i % 3)]
        )
    };
    format!("site,age,years,claims,renewed\n{}", (0..60).map(row).collect::<String>())
}

fn shown(place: &Place) -> Value {
    serde_json::from_str(&place.uq("", "show m.uq --json").ok().out).unwrap()
}

fn near(value: &Value, expected: f64) -> bool {
    (value.as_f64().unwrap() / expected - 1.0).abs() < 1e-7
}

#[test]
fn counts_with_an_exposure_and_a_category() {
    let place = Place::new();
    place
        .uq(
            claims(),
            &format!("{FIT} --target claims --family poisson --exposure years --ignore renewed"),
        )
        .ok();
    insta::assert_snapshot!(place.uq("", "show m.uq").ok().out);

    let planned = "years,age,site\n1,30,west\n10,30,west\n,30,west\n";
    let (counts, means) =
        (place.uq(planned, "predict m.uq").ok(), place.uq(planned, "predict m.uq --mean").ok());
    let number = |outcome: &crate::Outcome, name, row: usize| {
        outcome.column(name)[row].parse::<f64>().unwrap()
    };
    assert!((number(&counts, "mean", 1) / number(&means, "mean", 0) - 10.0).abs() < 1e-9);
    assert!(
        number(&counts, "upper", 0) > number(&means, "upper", 0) + 1.0
            && counts.column("mean")[2].is_empty()
    );

    let score: Value =
        serde_json::from_str(&place.uq(claims(), "score m.uq --json").ok().out).unwrap();
    assert!(score["rows"] == 60 && score["coverage"].as_f64().unwrap() > 0.9);
    for (table, words) in [
        ("age,site\n30,west\n", "needs each row's exposure"),
        ("years,age,site\n1,30,south\n", "`south` was not in the training rows"),
    ] {
        let refused = place.uq(table, "predict m.uq");
        assert!(refused.code == Some(1) && refused.err.contains(words), "{}", refused.err);
    }
}

#[test]
fn json_has_the_coefficients_in_the_datas_units() {
    let place = Place::new();
    let table = "x,y,w\n1,1,1\n2,4,0\n3,6,4\n4,2,0\n5,3,5\n6,5,2\n7,6,6\n8,7,4\n9,1,2\n10,6,6\n";
    for (flag, error) in [("--weights", 0.2870314609), ("--frequencies", 0.1328697479)] {
        place.uq(table, &format!("{FIT} --target y {flag} w")).ok();
        let coefficients = &shown(&place)["coefficients"];
        assert!(
            coefficients[0]["name"] == "(Intercept)"
                && near(&coefficients[0]["estimate"], 3.6707317073)
        );
        assert!(coefficients[1]["name"] == "x" && near(&coefficients[1]["std_error"], error));
    }
    let fitted = place.uq("a,b,y\n1,2,1\n2,4,3\n3,6,2\n4,8,5\n", &format!("{FIT} --target y")).ok();
    assert!(
        fitted.err.contains("`b` is aliased")
            && shown(&place)["coefficients"][2]["estimate"].is_null()
    );

    place.uq("g,y\na,1\na,3\nb,5\nb,7\n", &format!("{FIT} --target y --no-intercept")).ok();
    let coefficients = &shown(&place)["coefficients"];
    assert!(
        coefficients[0]["name"] == "g=a"
            && near(&coefficients[0]["estimate"], 2.0)
            && near(&coefficients[1]["estimate"], 6.0)
    );
    assert!((place.uq("g\nb\n", "predict m.uq").ok().numbers("mean")[0] - 6.0).abs() < 1e-12);
}

#[test]
fn every_family_and_option_fits_predicts_and_scores() {
    let place = Place::new();
    let cases = [
        "--target age --family gamma --link inverse --errors hc3",
        "--target age --family inverse-gaussian --weights years",
        "--target age --link log --errors newey-west --lags 2",
        "--target claims --family tweedie --power 1.3 --lasso 0.01 --ridge 0.01",
        "--target claims --family negative-binomial --optimiser nagd",
        "--target years --family binomial --trials age --link cloglog",
        "--target renewed --family binomial --firth",
        "--target site --family multinomial --inputs age,years",
    ];
    for flags in cases {
        place.uq(claims(), &format!("{FIT} {flags}")).ok();
        assert!(
            shown(&place)["deviance"].as_f64().unwrap() > 0.0
                && place.uq("", "show m.uq").ok().out.contains("Estimate")
        );
        assert_eq!(place.uq(claims(), "predict m.uq").ok().column("row").len(), 60);
        let score: Value =
            serde_json::from_str(&place.uq(claims(), "score m.uq --json").ok().out).unwrap();
        assert!(score["nll"].as_f64().unwrap() < 4.5, "{flags}: {score}");
    }
}

#[test]
fn a_row_beyond_the_links_range_is_left_empty() {
    let place = Place::new();
    place
        .uq(
            "x,y\n1,1\n2,2.5\n3,2.8\n4,4.4\n5,4.9\n6,6.5\n",
            &format!("{FIT} --target y --family gamma --link identity"),
        )
        .ok();
    let predicted = place.uq("x\n3\n-5\n4\n", "predict m.uq").ok();
    assert!(predicted.column("mean").iter().map(String::is_empty).eq([false, true, false]));
    assert!(predicted.err.contains("1 of 3 rows"));
}

#[test]
fn refusals_say_where_and_what_to_do() {
    let cases = [
        ("x,y\n1,0\n2,0\n3,0\n4,1\n5,1\n6,1\n", "--family binomial"),
        ("x,y\n1,0\n2,1\n3,2\n", "--family binomial"),
        ("x,y\n1,2\n2,0\n3,1\n", "--family gamma"),
        ("x,y,n\n1,2,3\n2,5,4\n", "--family binomial --trials n"),
        ("x,y,t\n1,2,3\n2,5,0\n", "--family poisson --exposure t"),
        ("x,y\n1,2\n2,3\n3,1\n", "--family poisson --link logit"),
        ("x,y\n1,2\n2,3\n3,1\n", "--ridge 1 --errors hc0"),
        ("x,y\n1,2\n2,3\n3,1\n", "--kernel rbf"),
        ("x,y\n1,2\n2,3\n3,1\n", "--power 1.2"),
    ];
    let message = |(table, flags): (&str, &str)| {
        let outcome = Place::new().uq(table, &format!("{FIT} --target y {flags}"));
        format!("{flags}\n  {:?} {}\n", outcome.code, outcome.err.lines().last().unwrap())
    };
    insta::assert_snapshot!(cases.map(message).concat());
}
