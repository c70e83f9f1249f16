//! The keys of the current format: they change only with a migration, and loading is strict.

use std::collections::{BTreeMap, BTreeSet};

use ciborium::Value;
use uq_core::file::VERSION;
use uq_core::{Error, FileProblem};
use uq_pipeline::Pipeline;

use crate::container::{Container, visit_values};
use crate::fixtures::{list_all_fixtures, list_command_fixtures};

/// Shown when a snapshot differs.
const SNAPSHOT_ADVICE: &str = "The saved keys of this kind. If this format has been released, do not \
    accept a change: increment file::VERSION, add a migration, and add fixtures written by the last \
    release. If it has not, update migrate_v1_to_v2 and accept the new snapshot.";

/// Whether the map at `path` has arbitrary keys, unlike a struct or an enum.
fn is_dictionary(path: &str) -> bool {
    path.ends_with(".notes")
}

/// For each kind and key path, the field names and the enum variants that occur there.
type KeysByKind = BTreeMap<String, BTreeMap<String, BTreeSet<String>>>;

fn collect_keys(container: &Container, keys: &mut KeysByKind) {
    visit_values(&container.model, "", &mut |value, path, _| {
        let names: Vec<&str> = match value {
            Value::Map(entries) if !is_dictionary(path) => {
                entries.iter().filter_map(|(key, _)| key.as_text()).collect()
            }
            // The fixtures' column names and labels are lowercase.
            Value::Text(variant) if variant.starts_with(char::is_uppercase) => vec![variant],
            _ => {
                let Some(embedded) = Container::decode_embedded(value) else { return };
                // An embedded file keeps its own version.
                if embedded.version == VERSION {
                    collect_keys(&embedded, keys);
                }
                vec!["<model file>"]
            }
        };
        let paths = keys.entry(container.kind.clone()).or_default();
        paths.entry(path.into()).or_default().extend(names.into_iter().map(str::to_owned));
    });
}

#[test]
fn the_keys_of_every_kind_match_their_snapshot() {
    let mut keys = KeysByKind::new();
    for fixture in list_all_fixtures() {
        collect_keys(&Container::decode(&fixture.migrate_bytes()), &mut keys);
    }
    // A schema is saved as JSON in a note of the model's column names.
    for fixture in list_command_fixtures() {
        let names = Pipeline::load(fixture.get_path()).unwrap().get_schema().to_column_names();
        let model = serde_json::from_str(&names.notes["uq.schema"].concat()).unwrap();
        collect_keys(&Container { version: VERSION, kind: "schema".into(), model }, &mut keys);
    }
    for (kind, paths) in keys {
        let lines = paths
            .into_iter()
            .map(|(path, names)| format!("${path}: {}\n", Vec::from_iter(names).join(" ")));
        let snapshot: String = lines.collect();
        let snapshot_directory = format!("format-{VERSION}-keys");
        insta::with_settings!({
            description => SNAPSHOT_ADVICE,
            omit_expression => true,
            prepend_module_to_snapshot => false,
            snapshot_path => snapshot_directory,
        }, {
            insta::assert_snapshot!(kind, snapshot);
        });
    }
}

type MapEntries = Vec<(Value, Value)>;

#[test]
fn a_missing_or_unknown_key_is_refused() {
    let (mut tested, mut accepted) = (BTreeSet::new(), Vec::new());
    for fixture in list_all_fixtures() {
        let container = Container::decode(&fixture.migrate_bytes());
        visit_values(&container.model, &container.kind, &mut |value, path, indices| {
            let Some(entries) = value.as_map().filter(|_| !is_dictionary(path)) else { return };
            let mut check_edit = |label: String, edit: &dyn Fn(&mut MapEntries)| {
                if tested.insert(label.clone()) {
                    let bytes =
                        container.encode_with_edit(indices, &|map| edit(map.as_map_mut().unwrap()));
                    let result = fixture.resave_bytes(&bytes);
                    if !matches!(result, Err(Error::File { problem: FileProblem::Invalid(_), .. }))
                    {
                        accepted.push(format!("{}: {label}", fixture.name));
                    }
                }
            };
            check_edit(format!("{path} with an unknown key"), &|map| {
                map.push(("unknown".into(), Value::Null))
            });
            for (index, (key, _)) in entries.iter().enumerate() {
                check_edit(format!("{path} without {}", key.as_text().unwrap()), &|map| {
                    drop(map.remove(index))
                });
            }
        });
    }
    assert!(
        tested.contains("glm without names") && tested.contains("glm.basis with an unknown key")
    );
    assert!(accepted.is_empty(), "not refused as invalid:\n{}", accepted.join("\n"));
}
