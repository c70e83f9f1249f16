//! What a new user meets: the help, and slips in the flags.

use super::*;

#[test]
fn every_help_has_an_example() {
    let place = Place::new();
    let help = place.uq("", "--help").ok().out;
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands: Vec<&str> = listed
        .map_while(|line| line.split_whitespace().next())
        .filter(|&command| command != "help")
        .collect();
    assert!(commands.contains(&"stream") && commands.contains(&"export"), "{help}");
    for command in commands.into_iter().chain([""]) {
        let help = place.uq("", &format!("{command} --help")).ok().out;
        let examples = help.split_once("\nExample").unwrap_or_default().1;
        assert!(examples.contains(&format!("\n  uq {command}")), "{help}");
    }
}

#[test]
fn slips_say_where_and_what_to_do() {
    let (place, table) = (Place::new(), weather(0..60));
    fs::create_dir(place.path("folder")).unwrap();
    fs::write(place.path("points.csv"), "dewp\n").unwrap();
    let fit = |flags: &str| format!("fit --target temp --inputs dewp --out m.uq --model {flags}");
    for (flags, name) in [("glm", "glm.uq"), ("variational-gp --inducing 8", "variational.uq")] {
        place.uq(&table, &fit(flags)).ok();
        fs::rename(place.path("m.uq"), place.path(name)).unwrap();
    }
    let cases = [
        "show none.uq".into(),
        "predict in.csv glm.uq".into(),
        "score glm.uq folder".into(),
        "stream --target temp --save-every 1".into(),
        "stream --target temp --tolerance 2".into(),
        "stream --target temp --model nn --layers conv(3,3)".into(),
        "fit --like glm.uq --inducing 8 --out m.uq".into(),
        "fit --from variational.uq --inducing 2 --out m.uq".into(),
        fit("glm --time temp"),
        fit("glm --weights dewp"),
        fit("glm --header 500"),
        fit("glm --family tweedie --power 3"),
        fit("glm --ridge inf"),
        fit("glm --ridge -1"),
        "fit --target temp --model glm --out -".into(),
        fit("gp --mean nan"),
        fit("sparse-gp --inducing-points points.csv"),
        fit("nn --held-out 0.9"),
        fit("nn --weight-decay=-1"),
        fit("nn --layers none --import none.safetensors"),
    ];
    let transcript = cases.map(|words: String| {
        let outcome = place.uq(&table, &words);
        let error = outcome.err.split_once("error: ").unwrap_or_default().1;
        // The system's own words, and clap's usage, are left out.
        let ends = [error.find("\n\n"), error.find("the path: ").map(|at| at + "the path".len())];
        let error = &error[..ends.into_iter().flatten().min().unwrap_or(error.len())];
        format!("$ uq {words}\n{:?} {}\n", outcome.code, error.trim_end())
    });
    insta::assert_snapshot!(transcript.join("\n"));
    place.uq(&table, "fit --from variational.uq --inducing 8 --out m.uq").ok();
}
