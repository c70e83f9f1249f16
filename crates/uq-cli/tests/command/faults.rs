//! Crashes, full disks, files that clash, and limits.

use std::io::Write;
use std::time::{Duration, Instant};

use super::*;

const STREAM: &str = "stream in.csv --target temp --state s.uq --budget 16";

fn files(place: &Place) -> Vec<String> {
    let name =
        |entry: std::io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
    let mut names: Vec<String> = fs::read_dir(place.path("")).unwrap().map(name).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_refused(outcome: Outcome, words: &str) {
    assert!(
        outcome.code == Some(1) && outcome.err.contains(words),
        "{:?}: {}",
        outcome.code,
        outcome.err
    );
}

/// It saves after every row, so most kills come in the middle of a save.
#[test]
fn a_kill_at_any_moment_leaves_a_state_that_resumes_to_the_same_bits() {
    let (place, table) = (Place::new(), weather(0..4000));
    let unbroken = run(&table, "in.csv --target temp --budget 16").ok().column("mean");
    place.uq(weather(0..1), STREAM).ok();
    fs::write(place.path("in.csv"), &table).unwrap();
    let mut rows = 1;
    for wait in 0..12 {
        let mut command = place.any_command(&format!("{STREAM} --skip-seen --save-every 1e-9"));
        let mut child =
            command.stdout(fs::File::create(place.path("out.csv")).unwrap()).spawn().unwrap();
        while fs::read_to_string(place.path("out.csv")).unwrap().is_empty()
            && child.try_wait().unwrap().is_none()
        {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_micros(wait * 1700));
        child.kill().unwrap();
        child.wait().unwrap();
        let shown: serde_json::Value =
            serde_json::from_str(&place.uq(&table, "show s.uq --json").ok().out).unwrap();
        let (saved, written) = (
            shown["rows"].as_u64().unwrap() as usize,
            fs::read_to_string(place.path("out.csv")).unwrap(),
        );
        assert!(
            saved >= rows && saved < rows + written.lines().count(),
            "the state is ahead of the output"
        );
        rows = saved;
    }
    let rest = place.uq(&table, &format!("{STREAM} --skip-seen")).ok();
    assert!(rows > 1 && rest.column("mean") == unbroken[rows..]);
    assert_eq!(files(&place), ["in.csv", "out.csv", "s.uq"]);
    assert_refused(
        place.uq(weather(0..10), &format!("{STREAM} --skip-seen")),
        "leave --skip-seen out",
    );
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_keeps_the_old_file() {
    let (place, fit) =
        (Place::new(), "fit in.csv --target temp --model sparse-gp --inducing 64 --out s.uq");
    for words in [STREAM, fit] {
        place.uq(weather(0..300), words).ok();
        let old = fs::read(place.path("s.uq")).unwrap();
        // With no room at all, nothing is even read.
        for (blocks, message) in
            [(0, "error: s.uq: cannot write there"), (16, "error: cannot save")]
        {
            let script = format!("ulimit -f {blocks}; exec \"$0\" {words}");
            let mut shell = Command::new("sh");
            let output = shell
                .args(["-c", &script, env!("CARGO_BIN_EXE_uq")])
                .current_dir(place.path(""))
                .output()
                .unwrap();
            let err = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(1) && output.stdout.is_empty(), "{err}");
            assert!(err.find(message).is_some_and(|at| blocks > 0 || at == 0), "{err}");
            assert!(
                fs::read(place.path("s.uq")).unwrap() == old && files(&place) == ["in.csv", "s.uq"]
            );
        }
    }
}

#[test]
fn a_place_that_cannot_be_written_is_reported_before_any_input_comes() {
    let place = Place::new();
    for words in [
        "stream --target y --state no/s.uq",
        "stream --target y --plot no/s.svg",
        "fit --target y --model glm --out no/s.uq",
    ] {
        let mut child = place.any_command(words).spawn().unwrap();
        let _open = child.stdin.take();
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains("cannot write there")
        );
    }
}

#[test]
fn two_runs_cannot_share_a_state() {
    let (place, start) = (Place::new(), Instant::now());
    let mut first = place.command("--target temp --state s.uq").spawn().unwrap();
    first.stdin.as_mut().unwrap().write_all(weather(0..5).as_bytes()).unwrap();
    while !place.path("s.uq").exists() {
        assert!(start.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(5));
    }
    for words in ["stream --target temp --state ./s.uq", "fit --target temp --model glm --out s.uq"]
    {
        assert_refused(place.uq(weather(5..50), words), "another run is writing it");
    }
    assert!(first.wait().unwrap().success());
    assert_eq!(place.run(weather(5..6), "--target temp --state s.uq").ok().column("row"), ["6"]);
}

#[test]
fn an_output_never_overwrites_an_input() {
    let (place, table) = (Place::new(), weather(0..60));
    place.uq(&table, "fit --target temp --model glm --out m.uq").ok();
    fs::hard_link(place.path("in.csv"), place.path("link.svg")).unwrap();
    let model = fs::read(place.path("m.uq")).unwrap();
    for words in [
        "fit in.csv --target temp --model glm --out ./in.csv",
        "fit in.csv --like m.uq --out m.uq",
        "merge m.uq --out m.uq",
        "export m.uq --out m.uq",
        "stream --target temp --state in.csv",
        "stream --target temp --from m.uq --state m.uq",
        "predict m.uq in.csv --plot link.svg",
        "score m.uq --plot link.svg",
    ] {
        assert_refused(place.uq(&table, words), "would overwrite it");
        assert!(
            fs::read_to_string(place.path("in.csv")).unwrap() == table
                && fs::read(place.path("m.uq")).unwrap() == model
        );
    }
    assert_refused(
        place.run(&table, "--target temp --state a.svg --plot ./a.svg"),
        "is both --state and --plot",
    );
    fs::write(place.path("notes.txt"), "mine").unwrap();
    assert_refused(place.uq(&table, "merge m.uq --out notes.txt"), "exists and is not a model");
    let appended = fs::File::options().append(true).open(place.path("in.csv")).unwrap();
    let status = place.command("in.csv --target temp").stdout(appended).output().unwrap().status;
    assert!(status.code() == Some(1) && fs::read_to_string(place.path("in.csv")).unwrap() == table);
}

#[test]
fn a_bad_model_file_is_refused_with_the_reason_and_left_alone() {
    let (place, table) = (Place::new(), weather(0..60));
    place.uq(&table, STREAM).ok();
    let whole = fs::read(place.path("s.uq")).unwrap();
    let (mut altered, mut newer) = (whole.clone(), whole[..whole.len() - 4].to_vec());
    (altered[200], newer[8]) = (!altered[200], 9);
    newer.extend(crc32fast::hash(&newer).to_le_bytes());
    let cases = [
        (whole[..whole.len() / 2].to_vec(), "truncated or corrupt"),
        (altered, "truncated or corrupt"),
        (newer, "written in format 9"),
        (table.clone().into_bytes(), "not a uq model"),
    ];
    for (bytes, reason) in cases {
        fs::write(place.path("s.uq"), &bytes).unwrap();
        for words in [
            STREAM,
            "show s.uq",
            "predict s.uq",
            "merge s.uq --out m.uq",
            "fit --like s.uq --out m.uq",
        ] {
            assert_refused(place.uq(&table, words), reason);
        }
        assert!(fs::read(place.path("s.uq")).unwrap() == bytes);
    }
}

#[test]
fn limits_are_refused_clearly() {
    let wide = |columns: usize| {
        let line =
            |cell: &dyn Fn(usize) -> String| (0..columns).map(cell).collect::<Vec<_>>().join(",");
        format!("y,{}\n1,{}\n", line(&|i| format!("x{i}")), line(&|i| (i % 7).to_string()))
    };
    let sites = |count: usize| {
        (0..3 * count).fold("site,y\n".to_owned(), |text, i| text + &format!("s{},{i}\n", i / 3))
    };
    let (place, fit) = (Place::new(), "fit --target y --model glm --out m.uq");
    assert_refused(place.uq(wide(70_000), fit), "the limit is 65,536 columns");
    assert_refused(place.uq(wide(60_000), fit), "the limit is 1,024");
    assert_refused(place.run(wide(60_000), "--target y"), "at most 1024");
    assert_refused(place.uq(sites(300), fit), "has 300 different values");
    assert_refused(
        place.uq(sites(5000), fit),
        "line 12290: `site` has over 4,096 different values",
    );
    for words in [
        "stream --target y --budget 5000",
        "fit --target y --model nn --layers 99999999 --out m.uq",
    ] {
        let outcome = place.uq(sites(20), words);
        assert!(outcome.code == Some(2) && outcome.err.contains("error:"), "{}", outcome.err);
    }
}

/// The libraries' own kinds are kept with their tests. This one holds a type of the command's.
#[test]
fn a_stream_from_a_model_in_format_1_opens() {
    let place = Place::new();
    fs::write(place.path("s.uq"), include_bytes!("format-1/corrected-stream.uq")).unwrap();
    let outcome = place.run(weather(100..101), "--target temp --state s.uq").ok();
    assert!(
        outcome.column("row") == ["101"] && (outcome.numbers("mean")[0] - 32.407).abs() < 1e-3,
        "{}",
        outcome.out
    );
}
