//! Files that the first release wrote still give its outputs.
//!
//! Each `format-1/NAME.txt` is a transcript of that release. Its `#` lines are the commands that wrote
//! `NAME.uq`. Each `$` line is a command that uses the file, followed by its standard output.
//! No later release can write format 1, so never regenerate these files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Map, Value};
use tempfile::TempDir;

const FIXTURE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/command/format-1");
const LIBRARY_FIXTURE_DIRECTORY: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../xtask/tests/files/format-1");

fn list_fixture_files(extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(FIXTURE_DIRECTORY).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|actual| actual == extension)).collect()
}

/// Creates a temporary directory with copies of `model` and of the tables.
fn create_working_directory(model: &Path) -> TempDir {
    let directory = TempDir::new().unwrap();
    for path in list_fixture_files("csv").iter().map(PathBuf::as_path).chain([model]) {
        fs::copy(path, directory.path().join(path.file_name().unwrap())).unwrap();
    }
    directory
}

/// Returns the parsed standard output, or the standard error if the command fails.
fn run_command(directory: &TempDir, arguments: &str) -> Result<Value, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_uq"));
    command.current_dir(directory).args(arguments.split_whitespace()).stdin(Stdio::null());
    let output = command.output().unwrap();
    if output.status.success() {
        Ok(parse_output(str::from_utf8(&output.stdout).unwrap()))
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

/// Parses JSON, or converts CSV to an array with one object for each row.
fn parse_output(text: &str) -> Value {
    if text.starts_with('{') {
        return serde_json::from_str(text).unwrap();
    }
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    let parse_cell = |cell: &str| serde_json::from_str(cell).unwrap_or_else(|_| cell.into());
    let rows = reader.records().map(|record| {
        let names = header.iter().map(str::to_owned);
        names.zip(record.unwrap().iter().map(parse_cell)).collect::<Map<_, _>>()
    });
    rows.collect()
}

/// Checks that `actual` contains `expected`: a later release may add keys and columns. The tolerance
/// allows for networks, which compute in `f32`, on processors with other vector instructions.
fn compare_values(actual: &Value, expected: &Value, path: &str) -> Result<(), String> {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().try_for_each(|(key, expected)| {
                let path = format!("{path}.{key}");
                compare_values(
                    actual.get(key).ok_or(format!("{path} is missing"))?,
                    expected,
                    &path,
                )
            })
        }
        (Value::Array(actual), Value::Array(expected)) if actual.len() == expected.len() => {
            (0..actual.len()).try_for_each(|index| {
                compare_values(&actual[index], &expected[index], &format!("{path}[{index}]"))
            })
        }
        _ if actual == expected => Ok(()),
        _ => match (actual.as_f64(), expected.as_f64()) {
            (Some(a), Some(b)) if (a - b).abs() < 1e-4 * (0.1 + a.abs().min(b.abs())) => Ok(()),
            _ => Err(format!("{path}: expected {expected}, found {actual}")),
        },
    }
}

#[test]
fn every_fixture_gives_its_recorded_outputs() {
    let (transcripts, mut failures) = (list_fixture_files("txt"), Vec::new());
    // `corrected-stream.uq` has no transcript, and a test of its own.
    assert_eq!(transcripts.len() + 1, list_fixture_files("uq").len());
    for path in transcripts {
        let directory = create_working_directory(&path.with_extension("uq"));
        let transcript = fs::read_to_string(&path).unwrap();
        let steps: Vec<&str> = transcript.split("$ uq ").skip(1).collect();
        assert!(!steps.is_empty(), "{} has no command", path.display());
        for (arguments, expected) in steps.iter().map(|step| step.split_once('\n').unwrap()) {
            let result = run_command(&directory, arguments)
                .and_then(|actual| compare_values(&actual, &parse_output(expected), "output"));
            failures.extend(result.err().map(|error| format!("uq {arguments}: {error}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The first release's library stored the fitted model inline, and its command stored the model's file.
#[test]
fn the_librarys_corrected_streams_give_the_librarys_recorded_answers() {
    for (suffix, table) in [
        ("glm", "gaussian"),
        ("logistic", "binomial"),
        ("poisson", "poisson"),
        ("sparse-gp", "gaussian"),
        ("variational-gp", "gaussian"),
        ("classifier-glm", "classes"),
    ] {
        let name = format!("corrected-stream-{suffix}.uq");
        let path = Path::new(LIBRARY_FIXTURE_DIRECTORY).join(&name);
        let arguments =
            format!("stream library-{table}.csv --target heat --time time --state {name}");
        let actual = run_command(&create_working_directory(&path), &arguments).unwrap();
        let columns: &[&str] = match table {
            // The recording has the stream's order of labels.
            "classes" => &["p_high", "p_low"],
            _ => &["mean", "sd", "lower", "upper"],
        };
        let recording = fs::read_to_string(path.with_extension("txt")).unwrap();
        let answers: Vec<f64> = recording.lines().map(|line| line.parse().unwrap()).collect();
        let expected = answers.chunks(columns.len()).map(|row| {
            columns.iter().zip(row).map(|(&column, &answer)| (column, answer)).collect::<Value>()
        });
        compare_values(&actual, &expected.collect(), &name).unwrap();
    }
}

#[test]
fn the_comparison_accepts_only_rounding_and_added_columns() {
    let is_accepted =
        |actual| compare_values(&parse_output(actual), &parse_output("x,y\na,1.5\n"), "").is_ok();
    assert!(is_accepted("y,x,z\n1.500001,a,7\n"));
    assert!(
        !["x,y\na,1.501\n", "x,y\nb,1.5\n", "x,y\na,\n", "x\na\n", "x,y\n"]
            .into_iter()
            .any(is_accepted)
    );
}
