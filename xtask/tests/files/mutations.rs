//! Files with a correct checksum and one wrong value. Each is refused, or gives a model that does not
//! panic, hang, allocate excessively or return NaN.
//!
//!     cargo test -p uq-tests --test files -- --ignored every_mutation

use std::alloc::System;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use ciborium::Value;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use uq_core::Error;

use crate::container::Container;
use crate::fixtures::{Fixture, list_files};
use crate::queries::LONG_ROW_COUNT;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

struct Mutation {
    /// The index of the value in each array or map around it.
    indices: Vec<usize>,
    replacement: Value,
    label: String,
}

/// Appends the mutations of `value` and its descendants. In a long array, only the ends are mutated.
fn collect_mutations(value: &Value, indices: &[usize], path: &str, mutations: &mut Vec<Mutation>) {
    let mut add_mutation = |description: &str, replacement: Value| {
        if replacement != *value {
            let label = format!("{path} = {description}");
            mutations.push(Mutation { indices: indices.to_vec(), replacement, label });
        }
    };
    let append_index = |index: usize| [indices, &[index]].concat();
    match value {
        Value::Bool(flag) => add_mutation("negated", (!flag).into()),
        Value::Integer(integer) => {
            let next = u64::try_from(*integer).unwrap_or(0).saturating_add(1);
            for replacement in [0, next, u32::MAX.into(), 1 << 53, u64::MAX] {
                add_mutation(&replacement.to_string(), replacement.into());
            }
        }
        Value::Float(_) => {
            for replacement in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -3.0, 1e300] {
                add_mutation(&format!("{replacement:e}"), replacement.into());
            }
        }
        Value::Text(_) => {
            for replacement in ["", "Gaussian", "Binomial", "Poisson", "Gamma"] {
                add_mutation(&format!("{replacement:?}"), replacement.into());
            }
        }
        Value::Bytes(bytes) if !bytes.is_empty() => {
            add_mutation("empty", Value::Bytes(Vec::new()));
            add_mutation("shorter", bytes[..bytes.len() - 1].into());
        }
        Value::Array(items) if !items.is_empty() => {
            let last = items.len() - 1;
            add_mutation("empty", Value::Array(Vec::new()));
            add_mutation("shorter", items[..last].into());
            add_mutation("longer", [items, &items[last..]].concat().into());
            if items[0].is_array() {
                add_mutation("20,000 empty rows", vec![Value::Array(Vec::new()); 20_000].into());
            }
            for index in (0..=last).filter(|&index| last < 3 || index == 0 || index == last) {
                collect_mutations(
                    &items[index],
                    &append_index(index),
                    &format!("{path}[{index}]"),
                    mutations,
                );
            }
        }
        Value::Map(entries) => {
            for (index, (key, item)) in entries.iter().enumerate() {
                let path = format!("{path}.{}", key.as_text().unwrap_or("?"));
                if !item.is_null() {
                    let label = format!("{path} = null");
                    mutations.push(Mutation {
                        indices: append_index(index),
                        replacement: Value::Null,
                        label,
                    });
                }
                collect_mutations(item, &append_index(index), &path, mutations);
            }
        }
        _ => {}
    }
}

impl Mutation {
    /// Loads and uses the mutated file, and describes the failure if there is one.
    fn find_failure(&self, fixture: Fixture, container: &Container) -> Option<&'static str> {
        let bytes =
            container.encode_with_edit(&self.indices, &|value| *value = self.replacement.clone());
        let ((sender, receiver), region) = (mpsc::channel(), Region::new(ALLOCATOR));
        let run_query = move || sender.send(fixture.query_bytes(&bytes, LONG_ROW_COUNT)).ok();
        thread::Builder::new().name(self.label.clone()).spawn(run_query).unwrap();
        let is_nan = self.replacement.as_float().is_some_and(f64::is_nan);
        match receiver.recv_timeout(Duration::from_secs(30)) {
            Err(RecvTimeoutError::Timeout) => Some("hangs"),
            Err(RecvTimeoutError::Disconnected) => Some("panics"),
            // The count includes all threads' allocations, freed or not.
            _ if region.change().bytes_allocated > 2 << 30 => Some("allocates over 2 GiB"),
            Ok(Err(Error::File { .. })) => None,
            _ if is_nan && !self.label.contains("_or_nan") => Some("opens"),
            Ok(Ok(answers)) if answers.iter().any(|answer| answer.is_nan()) => Some("returns NaN"),
            Ok(_) => None,
        }
    }
}

/// Checks up to `max_count` mutations of each file.
fn check_mutations(max_count: usize) {
    let (mut generator, mut failures) = (ChaCha8Rng::seed_from_u64(0), Vec::new());
    for (fixture, bytes) in list_files() {
        let (container, mut mutations) = (Container::decode(&bytes), Vec::new());
        assert!(container.encode() == bytes, "{}: re-encoding changes the bytes", fixture.name);
        fixture.query_bytes(&bytes, LONG_ROW_COUNT).unwrap();
        let label = format!("{} (format {})", fixture.name, container.version);
        collect_mutations(&container.model, &[], &label, &mut mutations);
        for mutation in mutations.sample(&mut generator, max_count) {
            let failure = mutation.find_failure(fixture, &container);
            failures.extend(failure.map(|failure| format!("{}: {failure}", mutation.label)));
        }
    }
    failures.sort();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_sample_of_mutations_is_handled() {
    check_mutations(50);
}

#[test]
#[ignore = "it takes many minutes"]
fn every_mutation_is_handled() {
    check_mutations(usize::MAX);
}
