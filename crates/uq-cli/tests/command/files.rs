//! A table gives the same forecasts however it was saved.

use super::*;

#[test]
fn saved_forms_do_not_change_the_forecasts() {
    let clean = weather(0..60);
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let each_line = |change: fn(&str) -> String| clean.lines().map(change).collect::<String>();
    let forms = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', " , "),
        clean.replace(",,", ",NA,"),
        clean.replace("temp", "Temp"),
        clean.trim_end().into(),
        format!("# {clean}"),
        format!("# columns: dewp, temp\n{clean}# recalibrated,1,2,3,4,5,6,7,8\n"),
        clean.replacen("\n2013-01-02", &format!("\n{}2013-01-02", "\0".repeat(2 << 20)), 1),
        format!("Weather report, 2013\n# made by hand\n\n{clean}\n,,,,,,,,\n# end\n"),
        each_line(|line| format!("{line},,\n")),
        each_line(|line| format!("\"{}\"\n", line.replace(',', "\",\""))),
        clean
            .replace("T06", "\n06")
            .replace("2013-01-01\n06:00:00Z", "\"a\nb\"")
            .replace("\n06", "T06"),
    ];
    let expected = run(&clean, "in.csv --target temp").ok().column("mean");
    for form in forms.into_iter().map(String::into_bytes).chain([utf16]) {
        for flags in ["in.csv --target temp", "--target temp"] {
            let outcome = run(&form, flags).ok();
            assert!(
                outcome.column("mean") == expected && !outcome.err.contains("warning"),
                "{}",
                outcome.err
            );
        }
    }
}

#[test]
fn a_comma_that_could_mean_thousands_is_not_guessed() {
    let table = "x\ty\n1\t1,234\n2\t2,500\n";
    assert!(run(table, "in.csv --target y").err.contains("pass --decimal"));
    assert_eq!(run(table, "in.csv --target y --decimal ,").ok().numbers("observed"), [1.234, 2.5]);
}

#[test]
fn a_column_is_numeric_despite_an_empty_or_bad_start() {
    let outcome = run("a,b,y\n,ERR,1\n,2,2\n5,3,3\n", "in.csv --target y").ok();
    assert!(outcome.err.starts_with("target: y; inputs: a, b;"));
    assert_eq!(outcome.column("bridged"), ["1", "1", "0"]);
    assert!(run("a,y\nERR,1\n2,2\n", "--target y").ok().err.contains("list it in --inputs"));
}

#[test]
fn copied_text_stays_text() {
    let outcome =
        run("mean,y\n=1+1,1\n\"a, \"\"b\"\"\",2\né,3\n007,4\nz,5\n", "in.csv --target y").ok();
    assert_eq!(outcome.column("mean_"), ["'=1+1", "a, \"b\"", "é", "007", "z"]);
}

#[test]
fn an_endless_line_is_refused_and_earlier_rows_are_kept() {
    let place = Place::new();
    let outcome =
        place.run(format!("x,y\n1,2\n{}", "9".repeat(2 << 20)), "in.csv --target y --state s.uq");
    assert!(outcome.code == Some(1) && outcome.err.contains("line 3 is over 1 MiB"));
    assert_eq!(uq_gp::StreamingGp::load(place.path("s.uq")).unwrap().rows(), 1);
}

#[test]
fn only_the_columns_in_use_settle_the_decimal_mark() {
    let outcome = run("note,y\na,1\n\"1,5\",2.5\nb,3.5\n", "in.csv --target y --ignore note").ok();
    assert_eq!(outcome.numbers("observed"), [1.0, 2.5, 3.5]);
    assert!(
        run("x;y\n1;1.002\n2;12,5\n", "in.csv --target y")
            .err
            .contains("line 2, column 2 (y), `1.002` has a different")
    );
}

#[test]
fn a_stray_quote_swallows_no_rows_and_a_real_one_spans_lines() {
    let stray = run("x,y,note\n1,10,a\n2,20,\"b\n3,30,c\n4,40,\"d\"\n", "in.csv --target y").ok();
    assert_eq!(stray.numbers("observed"), [10.0, 20.0, 30.0, 40.0]);
    let real = run("x,note,y\n1,\"b,c\nd\",10\n2,e,20\n", "in.csv --target y").ok();
    assert_eq!(real.column("note"), ["b,c\nd", "e"]);
}

#[test]
fn a_resumed_run_remembers_what_means_missing() {
    let place = Place::new();
    place.run("x,y\n1,2\n", "--target y --missing -200 --state s.uq").ok();
    assert_eq!(place.run("x,y\n1,-200\n", "--target y --state s.uq").ok().column("observed"), [""]);
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_command_reads_packed_joined_and_totalled_tables() {
    let (place, clean) = (Place::new(), weather(0..80));
    let results = |table: &[u8]| {
        place.uq(table, "fit --target temp --model glm --ignore precip --out m.uq").ok();
        ["show m.uq --json", "predict m.uq in.csv", "score m.uq", "stream --target temp"]
            .map(|words| place.uq(table, words).ok().out)
    };
    let expected = results(clean.as_bytes());
    for form in [
        gzip(&clean),
        [gzip(&weather(0..30)), gzip(&weather(30..80))].concat(),
        format!("{clean}Total,1,2,3,4,5,6,7,8\n\n").into_bytes(),
    ] {
        assert!(results(&form) == expected);
    }
    let packed = gzip(&clean);
    let cut = place.uq(&packed[..packed.len() - 20], "fit --target temp --model glm --out m.uq");
    assert!(cut.code == Some(1) && cut.err.contains("gzip data is truncated"), "{}", cut.err);
}

#[test]
fn what_is_ambiguous_names_the_flag_that_settles_it() {
    let utf16: Vec<u8> = "x,y\n1,2.5\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&[u8], _, _); 9] = [
        (b"x~y\n1~2.5\n", "", "--separator ~"),
        (b"1,2.5\n", "", "--header x,y"),
        (b"year,y\n1958,2.5,-1\n", "", "--header year,y,days"),
        (b"n,y\n1,2.5,-1\n1,2.5,-1\n", "", "--header n,y,days"),
        (b"x \xb0C,y\n1,2.5\n", "", "--encoding windows-1252"),
        (&utf16, "", "--encoding utf-16le"),
        (b"t,y\n01/02/2024,2.5\n", "--time t", "--time-format %d/%m/%Y"),
        (b"t,y\n24.02.01,2.5\n", "--time t", "--time-format %y.%m.%d"),
        (b"Log of y\n1 2.5\n", "", "--header x,y"),
    ];
    for (table, flags, remedy) in cases {
        let outcome = run(table, &format!("in.csv --target y {flags}"));
        assert!(
            outcome.code == Some(1) && outcome.err.contains(remedy.split(' ').next().unwrap()),
            "{remedy}: {}",
            outcome.err
        );
        assert_eq!(
            run(table, &format!("in.csv --target y {flags} {remedy}")).ok().numbers("observed")[0],
            2.5
        );
    }
    assert_eq!(
        run("x,y\n0,0\nx,z,y\n1,2,3\n", "in.csv --target y --header 3").ok().numbers("observed"),
        [3.0]
    );
}

#[test]
fn dates_in_any_clear_form_give_the_same_gaps() {
    let table = |format: &str| {
        (0..90).fold("t;y\n".to_owned(), |text, i| {
            let time = jiff::civil::date(2024, 3, 1).at(0, 0, 0, 0)
                + jiff::SignedDuration::from_hours(7 * i + i / 40 * 50);
            text + &format!("{};{}\n", time.strftime(format), i * i % 17)
        })
    };
    let expected = run(table("%FT%T"), "in.csv --target y --time t").ok().out;
    let means = |out: &str| {
        out.lines().map(|line| line.rsplit(',').nth(6).unwrap().to_owned()).collect::<Vec<_>>()
    };
    for format in
        ["%d/%m/%Y %H:%M", "%-m/%-d/%Y %-I:%M:%S %p", "%d.%m.%Y %T", "%Y/%m/%d %R", "%b %-d, %Y %R"]
    {
        let outcome = run(table(format), "in.csv --target y --time t").ok();
        assert!(
            means(&outcome.out) == means(&expected) && !outcome.err.contains("warning"),
            "{format}: {}",
            outcome.err
        );
    }
}

#[test]
fn aligned_columns_may_have_spaces_in_names_and_cells() {
    let table = "time              wind speed     y\n2024-03-10 18:00         3.5  10.5\n2024-03-10 19:00        12.5   9.0\n";
    let outcome = run(table, "in.csv --target y").ok();
    assert!(
        outcome.err.starts_with("target: y; inputs: wind speed; copied: time"),
        "{}",
        outcome.err
    );
    assert_eq!(outcome.numbers("observed"), [10.5, 9.0]);
}

#[test]
fn likely_slips_are_pointed_out() {
    let row = |i: usize| {
        format!(
            "{},{},{}\n",
            ["north", "North", "south"][i % 3],
            if i.is_multiple_of(9) { -200 } else { i as i32 },
            i * i % 7
        )
    };
    let table = "site,ppm,y\n".to_owned() + &(0..40).map(row).collect::<String>();
    let err = Place::new().uq(table, "fit --target y --model glm --out m.uq").ok().err;
    assert!(
        err.contains("pass --missing -200") && err.contains("north, North differ only in case"),
        "{err}"
    );
}

#[test]
fn thousands_separators_that_are_beyond_doubt_are_read() {
    for cells in [
        ["1,012", "-1,234,567.5"],
        ["1.012", "-1.234.567,5"],
        ["1 012", "-1\u{a0}234\u{a0}567,5"],
        ["1'012", "-1'234'567.5"],
    ] {
        let table = format!("x;y\n1;{}\n2;{}\n3;7\n", cells[0], cells[1]);
        assert_eq!(
            run(table, "in.csv --target y").ok().numbers("observed"),
            [1012.0, -1_234_567.5, 7.0]
        );
    }
    assert_eq!(
        run("x;y\n1;1,012\n", "in.csv --target y --decimal .").ok().numbers("observed"),
        [1012.0]
    );
}
