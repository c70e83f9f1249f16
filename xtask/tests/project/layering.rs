//! The dependency layers of the crates, as in docs/architecture.md.

use std::collections::BTreeSet;
use std::process::Command;

use serde::Deserialize;

use crate::workspace::get_root;

/// From the lowest layer to the highest.
const LAYERS: [&[&str]; 8] = [
    &["uq-core"],
    &["uq-linalg", "uq-calibrate", "uq-table"],
    &["uq-opt"],
    &["uq-stream"],
    &["uq-gp", "uq-glm", "uq-nn"],
    &["uq-pipeline"],
    &["uq-cli"],
    &["xtask", "uq-benches", "uq-tests"],
];

/// The libraries that handle tables. The other libraries are numerical.
const TABLE_LIBRARIES: [&str; 2] = ["uq-table", "uq-pipeline"];

/// The external crates that any library may depend on. An allowlist also rejects the command-line,
/// CSV and plotting crates that a denylist would omit.
const LIBRARY_DEPENDENCIES: &str = "bytemuck ciborium ciborium-ll crc32fast faer libm num-traits \
    pulp rand rand_chacha rand_distr rayon safetensors serde tempfile thiserror tracing";

/// The further external crates that `TABLE_LIBRARIES` may depend on.
const TABLE_DEPENDENCIES: &str = "csv csv-core encoding_rs encoding_rs_io fast-float2 flate2 jiff \
    memchr ryu same-file serde_json strsim unicode-normalization";

/// The crates that no library may compile, even transitively.
const COMMAND_DEPENDENCIES: [&str; 5] = ["anyhow", "clap", "indicatif", "plotters", "signal-hook"];

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    kind: Option<String>,
    /// Set only for members of the workspace.
    path: Option<String>,
}

fn run_cargo(arguments: &str) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(arguments.split(' ')).arg("--offline").current_dir(get_root()).output().unwrap();
    assert!(
        output.status.success(),
        "cargo {arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Lists the workspace's members. Resolving their dependencies would download other platforms' crates.
fn list_packages() -> Vec<Package> {
    let metadata = run_cargo("metadata --format-version=1 --no-deps");
    serde_json::from_str::<Metadata>(&metadata).unwrap().packages
}

fn list_libraries() -> impl Iterator<Item = Package> {
    list_packages().into_iter().filter(|package| get_layer(&package.name) < get_layer("uq-cli"))
}

/// Lists the crates that are compiled for a user who depends only on `package`, with all its features.
fn list_transitive_dependencies(package: &str) -> BTreeSet<String> {
    let tree =
        run_cargo(&format!("tree --package={package} --all-features --edges=no-dev --prefix=none"));
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    let names: BTreeSet<String> = names.map(str::to_owned).collect();
    assert!(names.contains(package), "unexpected output of cargo tree:\n{tree}");
    names
}

fn get_layer(package: &str) -> usize {
    let layer = LAYERS.iter().position(|layer| layer.contains(&package));
    layer.unwrap_or_else(|| panic!("{package} is missing from LAYERS"))
}

#[test]
fn every_crate_in_the_layers_exists() {
    let actual: BTreeSet<String> =
        list_packages().into_iter().map(|package| package.name).collect();
    assert_eq!(actual, LAYERS.concat().into_iter().map(str::to_owned).collect());
}

#[test]
fn crates_depend_only_on_lower_layers() {
    for Package { name, dependencies } in list_packages() {
        for dependency in dependencies.iter().filter(|dependency| dependency.path.is_some()) {
            let is_lower = get_layer(&dependency.name) < get_layer(&name);
            assert!(
                is_lower,
                "{name} depends on {}, which is not in a lower layer",
                dependency.name
            );
        }
    }
}

#[test]
fn libraries_depend_only_on_allowed_external_crates() {
    for library in list_libraries() {
        let mut allowed: BTreeSet<&str> = LIBRARY_DEPENDENCIES.split_whitespace().collect();
        if TABLE_LIBRARIES.contains(&&*library.name) {
            allowed.extend(TABLE_DEPENDENCIES.split_whitespace());
        }
        for Dependency { name, kind, path } in &library.dependencies {
            let is_external = path.is_none() && kind.as_deref() != Some("dev");
            assert!(
                !is_external || allowed.contains(&**name),
                "{} depends on {name}",
                library.name
            );
        }
    }
}

#[test]
fn libraries_compile_no_command_crate_and_numerical_ones_no_table_crate() {
    for Package { name, .. } in list_libraries() {
        let mut forbidden = COMMAND_DEPENDENCIES.to_vec();
        if !TABLE_LIBRARIES.contains(&&*name) {
            forbidden.extend(["csv", "csv-core", "uq-table"]);
        }
        let compiled = list_transitive_dependencies(&name);
        forbidden.retain(|dependency| compiled.contains(*dependency));
        assert!(forbidden.is_empty(), "{name} compiles {forbidden:?}");
    }
}

#[test]
fn uq_calibrate_does_not_compile_faer() {
    assert!(list_transitive_dependencies("uq-linalg").contains("faer"));
    assert!(!list_transitive_dependencies("uq-calibrate").contains("faer"));
}
