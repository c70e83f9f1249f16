use uq_gp::StreamingGp;

use super::*;

#[test]
fn the_sample_is_forecast_honestly() {
    let outcome = run(weather(0..8706), "in.csv --target temp").ok();
    let [observed, lower, upper] = ["observed", "lower", "upper"].map(|name| outcome.numbers(name));
    let miss = |i: usize| (lower[i] - observed[i]).max(observed[i] - upper[i]).max(0.0);
    let mean = |value: &dyn Fn(usize) -> f64| (500..8706).map(value).sum::<f64>() / 8206.0;
    // Pruning amplifies rounding differences between processors, so these are bands.
    assert!((0.945..0.955).contains(&mean(&|i| f64::from(miss(i) == 0.0))));
    assert!((6.7..7.5).contains(&mean(&|i| upper[i] - lower[i] + 40.0 * miss(i))));
    assert!(
        outcome
            .numbers("outside")
            .into_iter()
            .enumerate()
            .all(|(i, outside)| outside == f64::from(miss(i) > 0.0))
    );
    assert_eq!(outcome.numbers("bridged").iter().sum::<f64>(), 876.0);
    assert_eq!((lower[0], upper[0]), (f64::NEG_INFINITY, f64::INFINITY));
}

#[test]
fn the_command_writes_exactly_what_the_library_gives() {
    let outcome =
        run(weather(0..300), "--target temp --inputs pressure,dewp --budget 16 --level 0.8").ok();
    let mut gp = StreamingGp::builder().budget(16).level(0.8).build(2).unwrap();
    let [mean, sd, upper] = ["mean", "sd", "upper"].map(|name| outcome.numbers(name));
    for (i, line) in weather(0..300).lines().skip(1).enumerate() {
        let cells: Vec<Option<f64>> = line.split(',').map(|cell| cell.parse().ok()).collect();
        let forecast = gp.observe(&[cells[6], cells[2]], cells[8]).unwrap();
        assert_eq!(
            [forecast.mean(), forecast.sd(), forecast.bounds.upper],
            [mean[i], sd[i], upper[i]]
        );
    }
}

#[test]
fn a_resumed_run_a_pipe_and_one_thread_all_give_the_same_text() {
    let whole = run(weather(0..900), "in.csv --target temp --time time").ok().out;
    assert_eq!(run(weather(0..900), "- --target temp --time time --threads 1").ok().out, whole);
    let (place, mut joined) = (Place::new(), String::new());
    for range in [0..1, 1..5, 5..20, 20..270, 270..900] {
        let out = place
            .run(weather(range.clone()), "in.csv --target temp --time time --state s.uq")
            .ok()
            .out;
        joined += if range.start == 0 { &out } else { out.split_once('\n').unwrap().1 };
    }
    assert_eq!(joined, whole);
    assert_eq!(StreamingGp::load(place.path("s.uq")).unwrap().rows(), 900);
}

#[test]
fn a_state_resumes_however_an_accent_is_encoded() {
    let place = Place::new();
    place.run("d\u{e9}bit,y\n1,2\n", "--target y --state s.uq").ok();
    let resumed = place.run("de\u{301}bit,y\n2,3\n", "--target y --state s.uq").ok();
    assert_eq!(resumed.column("row"), ["2"]);
}

#[test]
fn a_state_of_zeros_and_ones_does_not_resume_as_one_of_classes() {
    let (place, table) = (Place::new(), "x,y\n1,0\n2,1\n");
    place.run(table, "--target y --family binomial --state s.uq").ok();
    let outcome = place.run(table, "--target y --family multinomial --state s.uq");
    assert!(outcome.code == Some(1) && outcome.err.contains("setting of --family;"));
}

#[test]
fn a_time_and_a_reading_are_enough() {
    let table: String = weather(0..400)
        .lines()
        .map(|line| {
            format!(
                "{},{}\n",
                &line[..line.find(',').unwrap()],
                &line[line.rfind(',').unwrap() + 1..]
            )
        })
        .collect();
    let outcome = run(table, "in.csv --target temp").ok();
    assert!(outcome.err.starts_with("target: temp; inputs: none; copied: time\n"));
    assert!(outcome.numbers("sd")[100..].iter().sum::<f64>() / 300.0 < 2.0);
}

#[test]
fn bad_cells_are_reported_and_the_stream_goes_on() {
    let table =
        "at,x,y\na,1,2\nb,oops,3\nc,2,inf\nd,NaN,4\ne,1e200,\nf,3\ng,\"4,5\nh,-200,7\ni,4,8\n";
    let outcome = run(table, "in.csv --target y --missing -200").ok();
    insta::assert_snapshot!(format!("{}\n\n{}", outcome.notes(), outcome.out));
}

#[test]
fn mistakes_say_what_to_do() {
    let place = Place::new();
    place.run(weather(0..30), "in.csv --target temp --state s.uq").ok();
    let saved = fs::read(place.path("s.uq")).unwrap();
    fs::write(place.path("cut.uq"), &saved[..saved.len() / 2]).unwrap();
    let good = weather(0..30);
    let cases = [
        (&good[..], "in.csv --target tmep"),
        (&good, "in.csv --target temp --inputs nothing"),
        (&good, "in.csv --target temp --inputs dewp,temp"),
        (&good, "in.csv --target time"),
        (&good, "in.csv --target temp --lengths 1,2"),
        (&good, "in.csv --target temp --state s.uq --budget 64 --no-guard"),
        (&good, "in.csv --target temp --state s.uq --inputs dewp"),
        (&good, "in.csv --target temp --state cut.uq"),
        (&good, "in.csv --target temp --state in.csv"),
        ("", "--target y"),
        ("1,2\n3,4\n", "--target y"),
        ("x,x,y\n1,2,3\n", "--target y"),
        ("x,y\n1,2,3\n4,5,6\n", "--target y"),
        ("t,y\n10/03/2004,1\n", "--target y --time t"),
    ];
    let transcript = cases.map(|(table, flags)| {
        let outcome = place.run(table, flags);
        assert_eq!((outcome.code, &outcome.out[..]), (Some(1), ""), "{flags}");
        format!("$ uq stream {flags}\n{}", outcome.err)
    });
    insta::assert_snapshot!(transcript.join("\n"));
    assert_eq!(fs::read(place.path("s.uq")).unwrap(), saved);
}

#[test]
fn wrong_usage_exits_with_two() {
    for flags in
        ["in.csv", "--target y --level 95", "--target y --budget 0", "--target y --model forest"]
    {
        let outcome = run("x,y\n1,2\n", flags);
        assert!(outcome.code == Some(2) && outcome.err.starts_with("error:"), "{flags}");
    }
}

#[test]
fn time_that_runs_backwards_is_reported() {
    let outcome = run("t,y\n1,5\n3,6\n2,7\n4,8\n", "--target y --time t").ok();
    assert!(outcome.err.contains("line 4, column 1 (t), `2` is before an earlier row's time"));
    assert_eq!(outcome.column("t"), ["1", "3", "2", "4"]);
}

#[test]
fn verbose_shows_retuning_and_pruning() {
    let err = run(weather(0..200), "--target temp --budget 8 --verbose").ok().err;
    assert!(err.contains("retune{row=") && err.contains("pruned"));
}
