//! Pipes that stay open, and signals.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use uq_gp::StreamingGp;

use super::*;

/// Only a hang takes this long.
const HANG: Duration = Duration::from_secs(60);

struct Live {
    child: Child,
    input: ChildStdin,
    lines: Receiver<String>,
}

/// Starts a run and feeds it 40 rows, each only once the one before has been answered.
fn converse(place: &Place, flags: &str) -> Live {
    let mut child = place.command(flags).spawn().unwrap();
    let (mut input, output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let (sender, lines) = channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    for (row, line) in weather(0..40).lines().enumerate() {
        writeln!(input, "{line}").unwrap();
        if row == 1 {
            assert!(lines.recv_timeout(HANG).unwrap().starts_with("row,time,"));
        }
        if row >= 1 {
            assert!(lines.recv_timeout(HANG).unwrap().starts_with(&format!("{row},")));
        }
    }
    Live { child, input, lines }
}

fn saved_rows(place: &Place) -> u64 {
    StreamingGp::load(place.path("s.uq")).unwrap().rows()
}

#[cfg(unix)]
#[test]
fn a_signal_saves_the_state_and_drops_a_half_written_line() {
    for signal in ["INT", "TERM"] {
        let place = Place::new();
        let mut live = converse(&place, "--target temp --state s.uq --save-every 1000");
        write!(live.input, "2013-01-02T23:00:00Z,18,10,320,5,0,1018,10,3").unwrap();
        let kill = format!("kill -{signal} {}", live.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(
            live.lines.recv_timeout(HANG).is_err_and(|error| error.to_string().contains("closed"))
        );
        assert!(live.child.wait().unwrap().success());
        assert_eq!(saved_rows(&place), 40);
    }
}

#[test]
fn the_state_is_saved_while_the_input_is_quiet() {
    let (place, start) = (Place::new(), Instant::now());
    let mut live = converse(&place, "--target temp --state s.uq --save-every 0.2");
    while saved_rows(&place) < 40 {
        assert!(start.elapsed() < HANG);
        std::thread::sleep(Duration::from_millis(20));
    }
    live.child.kill().unwrap();
    live.child.wait().unwrap();
    assert_eq!(saved_rows(&place), 40);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_with_the_state_saved() {
    let place = Place::new();
    let mut child = place.command("--target temp --state s.uq").arg(sample()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).lines().count() == 1
    );
    assert!((1..8706).contains(&saved_rows(&place)));
}

#[cfg(target_os = "linux")]
#[test]
fn rows_whose_output_is_lost_are_not_counted_as_done() {
    let (place, full) = (Place::new(), fs::File::options().write(true).open("/dev/full").unwrap());
    let output =
        place.command("--target temp --state s.uq").arg(sample()).stdout(full).output().unwrap();
    assert_eq!((output.status.code(), saved_rows(&place)), (Some(1), 0));
}
