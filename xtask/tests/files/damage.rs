//! Corrupt files are refused with the correct reason.

use std::assert_matches;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use uq_core::Error;
use uq_core::file::{FileProblem, VERSION};

use crate::container::{Container, HEADER_LENGTH};
use crate::fixtures::{Fixture, list_files};

fn get_load_problem(fixture: Fixture, bytes: &[u8]) -> FileProblem {
    match fixture.query_bytes(bytes, 1) {
        Err(Error::File { problem, .. }) => problem,
        result => panic!("{}: expected Error::File, found {result:?}", fixture.name),
    }
}

#[test]
fn truncated_and_altered_files_are_refused() {
    let mut generator = ChaCha8Rng::seed_from_u64(0);
    for (fixture, bytes) in list_files() {
        let offsets: [usize; 20] = std::array::from_fn(|_| generator.random_range(0..bytes.len()));
        for offset in (0..=HEADER_LENGTH).chain(offsets).chain([bytes.len() - 1]) {
            let mut altered = bytes.clone();
            altered[offset] ^= 1 << generator.random_range(0..8);
            let expected = if offset < 8 { FileProblem::Foreign } else { FileProblem::Damaged };
            for corrupt in [&altered, &bytes[..offset]] {
                assert_eq!(
                    get_load_problem(fixture, corrupt),
                    expected,
                    "{}, byte {offset}",
                    fixture.name
                );
            }
        }
    }
}

#[test]
fn newer_files_foreign_files_and_other_kinds_are_refused() {
    let files: Vec<_> =
        list_files().map(|(fixture, bytes)| (fixture, Container::decode(&bytes))).collect();
    for (index, (fixture, container)) in files.iter().enumerate() {
        let newer = Container { version: VERSION + 1, ..container.clone() };
        assert_eq!(get_load_problem(*fixture, &newer.encode()), FileProblem::Newer(VERSION + 1));
        assert_eq!(get_load_problem(*fixture, b"load,speed,heat\n1,2,3\n"), FileProblem::Foreign);
        let mut others = files.iter().cycle().skip(index + 5).map(|file| &file.1);
        let other = others.find(|other| other.kind != container.kind).unwrap();
        assert_eq!(
            get_load_problem(*fixture, &other.encode()),
            FileProblem::OtherKind(other.kind.clone())
        );
    }
}

#[test]
fn huge_declared_lengths_and_deep_nesting_are_refused() {
    const HUGE_LENGTH: [u8; 8] = (1u64 << 60).to_be_bytes();
    // The headers of a byte string, a text string, an array and a map, with a 64-bit length.
    let huge_values = [0x5b, 0x7b, 0x9b, 0xbb].map(|major| [&[major], &HUGE_LENGTH[..]].concat());
    // Nested arrays of one item, and nested tags.
    let deep_values = [0x81, 0xc6].map(|header| vec![header; 100_000]);
    for (fixture, bytes) in list_files() {
        let container = Container::decode(&bytes);
        let keys = container.model.as_map().unwrap().iter().map(|(key, _)| key.as_text().unwrap());
        for key in keys.chain(["unknown"]) {
            for value in huge_values.iter().chain(&deep_values) {
                // The header of a map with one entry.
                let mut body = vec![0xa1];
                ciborium::into_writer(key, &mut body).unwrap();
                body.extend(value);
                let problem = get_load_problem(fixture, &container.encode_with_body(&body));
                assert_matches!(problem, FileProblem::Invalid(_), "{}.{key}", fixture.name);
            }
        }
    }
}
