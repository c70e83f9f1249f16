//! The README's commands, as it spells them.

use super::*;

const README: &str = include_str!("../../../../README.md");

/// `cargo xtask ci` runs the first, and `cargo xtask installs` checks installing.
const SKIPPED: [&str; 2] =
    ["cargo test --workspace", "cargo install --locked --path crates/uq-cli"];

/// Stand-ins for the installed command, and for a device.
const PRELUDE: &str = r#"uq() { "$UQ" "$@"; }; sensor() { head -n 101 "$SAMPLE"; }"#;

/// The lines of the shell blocks, and the commands in the prose, in order.
fn commands() -> Vec<&'static str> {
    let mut commands = Vec::new();
    for (index, part) in README.split("```").enumerate() {
        if index % 2 == 0 {
            // Fewer words than three are only a name.
            let has_arguments = |code: &&str| code.split(' ').count() > 2 && !code.starts_with('-');
            commands.extend(part.split('`').skip(1).step_by(2).filter(has_arguments));
        } else if let Some(block) = part.strip_prefix("sh\n") {
            commands.extend(block.lines());
        }
    }
    commands
}

/// Runs a command, and returns what it printed or sent to a file.
fn shell(place: &Place, command: &str) -> Outcome {
    let mut shell = Command::new("sh");
    shell.env("UQ", env!("CARGO_BIN_EXE_uq")).env("SAMPLE", sample()).current_dir(place.path(""));
    let output = shell.args(["-c", &format!("{PRELUDE}; {command}")]).output().unwrap();
    let out = match command.split_once(" > ") {
        Some((_, file)) => fs::read(place.path(file)).unwrap(),
        None => output.stdout,
    };
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), out: text(out), err: text(output.stderr) }.ok()
}

#[track_caller]
fn assert_covers_the_sample(outcome: &Outcome, answered: usize, most_width: f64) {
    let [observed, lower, upper] = ["observed", "lower", "upper"].map(|name| outcome.column(name));
    let row = |i: usize| [&observed[i], &lower[i], &upper[i]].map(|cell| cell.parse::<f64>().ok());
    let rows: Vec<[f64; 3]> =
        (0..observed.len()).map(row).filter_map(|[y, low, high]| Some([y?, low?, high?])).collect();
    assert_eq!((observed.len(), rows.len()), (8706, answered));
    let share = |holds: &dyn Fn(&[f64; 3]) -> bool| {
        rows.iter().filter(|row| holds(row)).count() as f64 / answered as f64
    };
    let coverage = share(&|[y, low, high]| (low..=high).contains(&y));
    assert!((0.93..0.97).contains(&coverage), "{coverage}");
    assert!(share(&|[_, low, high]| high - low < most_width) > 0.9);
}

#[test]
fn every_command_runs_and_does_what_it_says() {
    let (place, mut ran) = (Place::new(), 0);
    fs::create_dir_all(place.path("benches/data")).unwrap();
    fs::copy(sample(), place.path("benches/data/jfk_weather.csv")).unwrap();
    for command in commands().into_iter().filter(|command| !SKIPPED.contains(command)) {
        let command = command.replace("cargo run --release --bin uq --", "uq");
        let run = || shell(&place, &command);
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["uq", "stream", ..] => assert_covers_the_sample(&run(), 8706, 10.0),
            ["sensor", "|", "uq", "stream", ..] => {
                assert_eq!([run().numbers("row")[0], run().numbers("row")[0]], [1.0, 101.0]);
            }
            ["uq", "fit", ..] => assert!(run().err.contains("fitted 7830 rows")),
            ["uq", "show", ..] => assert!(run().out.starts_with("sparse-gp of temp")),
            ["uq", "predict", ..] => assert_covers_the_sample(&run(), 7830, 25.0),
            _ => panic!("nothing checks `{command}`"),
        }
        ran += 1;
    }
    assert!(ran >= 5, "only {ran} commands were found");
}

#[test]
fn the_pictures_flags_draw_one() {
    let (place, flags) = (Place::new(), README.split('`').find(|code| code.contains("--plot")));
    let outcome = place.run(weather(0..419), &format!("--target temp {}", flags.unwrap())).ok();
    assert_eq!(outcome.column("mean").len(), 419 + 24);
    assert!(fs::read_to_string(place.path("stream.svg")).unwrap().contains("<polyline"));
}
