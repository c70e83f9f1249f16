//! Tickets that the first release serialised still resolve in the streams that issued them.
//!
//! `NAME.tickets.cbor` and `NAME.tickets.json` hold the pending forecasts of the stream in `NAME.uq`,
//! as pairs of a row index and a ticket. JSON has no infinity, so the JSON files omit the tickets
//! that contain one.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use uq_glm::OnlineGlm;
use uq_gp::OnlineGp;
use uq_stream::{ClassStream, Stream, StreamModel};

use crate::data::{get_label, get_target};
use crate::fixtures::{LIBRARY_DIRECTORY, assert_matches_recording};
use crate::queries::{
    Answers, RECORDED_ROW_COUNT, collect_answers, observe_class_row, observe_row,
};

/// Takes the paths of a stream and of its tickets, resolves them, and continues the stream.
type Resolve = fn(&Path, &Path) -> Answers;

const STREAMS: [(&str, Resolve); 4] = [
    ("streaming-gp-pending", resolve_tickets::<OnlineGp>),
    ("streaming-glm-pending", resolve_tickets::<OnlineGlm>),
    ("streaming-glm-level-shift-pending", resolve_tickets::<OnlineGlm>),
    ("streaming-glm-classifier-pending", resolve_class_tickets),
];

fn read_tickets<T: DeserializeOwned>(path: &Path) -> Vec<(usize, T)> {
    let bytes = fs::read(path).unwrap();
    if path.extension().is_some_and(|extension| extension == "json") {
        serde_json::from_slice(&bytes).unwrap()
    } else {
        ciborium::from_reader(bytes.as_slice()).unwrap()
    }
}

fn resolve_tickets<M: StreamModel>(stream_path: &Path, tickets_path: &Path) -> Answers {
    let (mut stream, mut answers) = (Stream::<M>::load(stream_path)?, Vec::new());
    for (row, ticket) in read_tickets(tickets_path) {
        let is_outlier = stream.resolve(ticket, get_target(stream.settings().family, row))?;
        answers.push(f64::from(is_outlier));
    }
    answers.extend(collect_answers(RECORDED_ROW_COUNT, &mut |row| observe_row(&mut stream, row))?);
    Ok(answers)
}

fn resolve_class_tickets(stream_path: &Path, tickets_path: &Path) -> Answers {
    let mut stream = ClassStream::<OnlineGlm>::load(stream_path)?;
    for (row, ticket) in read_tickets(tickets_path) {
        stream.resolve(ticket, get_label(row))?;
    }
    collect_answers(RECORDED_ROW_COUNT, &mut |row| observe_class_row(&mut stream, row))
}

#[test]
fn resolved_tickets_give_the_recorded_answers() {
    for (name, resolve) in STREAMS {
        let get_path = |suffix: &str| Path::new(LIBRARY_DIRECTORY).join(format!("{name}.{suffix}"));
        for encoding in ["cbor", "json"] {
            let answers = resolve(&get_path("uq"), &get_path(&format!("tickets.{encoding}")));
            let recording = get_path(&format!("tickets.{encoding}.txt"));
            assert_matches_recording(&answers.unwrap(), &recording);
        }
    }
}
