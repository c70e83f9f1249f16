//! Tests of the real `uq` binary.

mod batch;
mod corrupt_tables;
mod examples;
mod faults;
mod files;
mod fleet;
mod format_1;
mod glm;
mod live;
mod models;
mod network;
#[cfg(unix)]
mod readme;
mod stream;
mod usage;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

fn sample() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benches/data/jfk_weather.csv")
}

/// The sample's header and its data rows in `range`.
fn weather(range: std::ops::Range<usize>) -> String {
    let text = fs::read_to_string(sample()).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    format!("{}\n{}\n", lines[0], lines[1..][range].join("\n"))
}

/// A folder to run in.
struct Place(TempDir);

struct Outcome {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Place {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, flags: &str) -> Command {
        self.any_command(&format!("stream {flags}"))
    }

    fn any_command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_uq"));
        command.current_dir(self.0.path()).args(words.split_whitespace());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs with `table` as the file `in.csv`, which is also standard input.
    fn run(&self, table: impl AsRef<[u8]>, flags: &str) -> Outcome {
        self.uq(table, &format!("stream {flags}"))
    }

    /// Like `run`, for any command.
    fn uq(&self, table: impl AsRef<[u8]>, words: &str) -> Outcome {
        fs::write(self.path("in.csv"), table).unwrap();
        let output = self
            .any_command(words)
            .stdin(fs::File::open(self.path("in.csv")).unwrap())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

fn run(table: impl AsRef<[u8]>, flags: &str) -> Outcome {
    Place::new().run(table, flags)
}

impl Outcome {
    #[track_caller]
    fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self
    }

    fn column(&self, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_reader(self.out.as_bytes());
        let index = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
        reader.records().map(|record| record.unwrap()[index].to_owned()).collect()
    }

    fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// Standard error without the speed, which varies.
    fn notes(&self) -> String {
        let steady = |line: &str| {
            line.rsplit_once("; ")
                .filter(|_| line.ends_with("a second"))
                .map_or(line, |parts| parts.0)
                .to_owned()
        };
        self.err.lines().map(steady).collect::<Vec<_>>().join("\n")
    }
}
