//! Rules for the source files: no import cycles, and no terminal output or flags in a library.

use std::fs;
use std::path::Path;

use proc_macro2::TokenTree;

use crate::imports::find_cycles;
use crate::modules::{Modules, is_token, list_tokens, parse_crate};
use crate::workspace::{get_root, list_files};

/// Parses each library and binary under `directory`.
fn parse_crates(directory: &str) -> Vec<Modules> {
    let read_source = |path: &Path| fs::read_to_string(get_root().join(path)).ok();
    let is_root = |file: &&Path| file.ends_with("src/lib.rs") || file.ends_with("src/main.rs");
    let files = list_files(directory, "rs");
    let roots = files.iter().map(|file| file.strip_prefix(get_root()).unwrap()).filter(is_root);
    let crates: Vec<_> = roots.map(|file| parse_crate(file, &read_source)).collect();
    assert!(!crates.is_empty(), "no crate in {directory}");
    crates
}

/// Parses a crate from pairs of a file name and its text. The first file is the root.
fn parse_example(files: &[(&str, &str)]) -> Modules {
    let read_source = |path: &Path| {
        files.iter().find(|(name, _)| Path::new(name) == path).map(|(_, text)| (*text).to_owned())
    };
    parse_crate(Path::new(files[0].0), &read_source)
}

/// Lists the print macros, the standard output streams and the string literals that contain a flag.
fn find_terminal_usage(tokens: &[TokenTree]) -> Vec<String> {
    let is_any = |token, names: &[&str]| names.iter().any(|name| is_token(token, name));
    let mut matches = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_match = match token {
            TokenTree::Group(group) => {
                matches.extend(find_terminal_usage(&list_tokens(group)));
                false
            }
            TokenTree::Literal(literal) => {
                let text = literal.to_string();
                text.split("--")
                    .skip(1)
                    .any(|rest| rest.starts_with(|c: char| c.is_ascii_lowercase() || c == '{'))
            }
            _ if is_any(token, &["dbg", "eprint", "eprintln", "print", "println"]) => {
                tokens.get(index + 1).is_some_and(|next| is_token(next, "!"))
            }
            _ => is_any(token, &["stderr", "stdout"]),
        };
        matches.extend(is_match.then(|| token.to_string()));
    }
    matches
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let crates = ["crates", "xtask"].into_iter().flat_map(parse_crates);
    let cycles: Vec<String> = crates.flat_map(|modules| find_cycles(&modules)).collect();
    assert!(
        cycles.is_empty(),
        "{} import cycles; move the shared items to a file that imports none of these:\n\n{}",
        cycles.len(),
        cycles.join("\n")
    );
}

#[test]
fn libraries_do_not_print_or_name_flags() {
    let mut violations = Vec::new();
    for module in parse_crates("crates").iter().flat_map(Modules::values) {
        if !module.file.starts_with("crates/uq-cli") {
            let matches = find_terminal_usage(&module.tokens).into_iter();
            violations.extend(matches.map(|text| format!("{}: {text}", module.file.display())));
        }
    }
    assert!(
        violations.is_empty(),
        "only uq-cli may print or name a flag:\n{}",
        violations.join("\n")
    );
}

#[test]
fn cycles_are_found_through_re_exports_aliases_globs_and_inline_paths() {
    let modules = parse_example(&[
        ("lib.rs", "pub mod a; mod b; mod c; mod leaf; pub use b::{B as Renamed}; pub use c::*;"),
        ("a.rs", "use crate::{Renamed, leaf::Leaf}; pub struct A;"),
        ("b/mod.rs", "mod child; pub use child::Child; pub struct B(Child);"),
        ("b/child.rs", "pub struct Child; fn run() { super::super::create_a(); }"),
        ("c.rs", "use crate::a::{self}; pub fn create_a() -> Vec<a::A> {}"),
        ("leaf.rs", "pub struct Leaf;"),
    ]);
    let expected = "a.rs -> b/mod.rs: Renamed\nb/mod.rs -> b/child.rs: Child\n\
                    b/child.rs -> c.rs: create_a\nc.rs -> a.rs: A\n";
    let cycles = find_cycles(&modules).into_iter().map(|cycle| cycle.replace('\\', "/"));
    assert_eq!(Vec::from_iter(cycles), [expected]);
}

#[test]
fn a_parent_and_its_child_can_form_a_cycle() {
    let modules = parse_example(&[
        ("lib.rs", "mod child; const LIMIT: u8 = 1; fn run() { child::check(); }"),
        ("child.rs", "use super::*; pub fn check() -> u8 { LIMIT }"),
    ]);
    assert_eq!(find_cycles(&modules), ["child.rs -> lib.rs: LIMIT\nlib.rs -> child.rs: check\n"]);
}

#[test]
fn declarations_re_exports_comments_and_tests_form_no_cycle() {
    let modules = parse_example(&[
        (
            "lib.rs",
            "mod a; mod b; pub use a::A; pub(crate) use b::{B, run}; pub trait Base { fn f(x: X) { x.run() } }",
        ),
        ("a.rs", "use crate::{B, Base}; pub struct A;"),
        (
            "b.rs",
            "/// [`crate::A`]\npub struct B; pub fn run() { \"crate::A\"; } // crate::A\n\
             #[cfg(test)] mod tests { use crate::A; } #[cfg(test)] mod absent;",
        ),
    ]);
    assert_eq!(find_cycles(&modules), [""; 0]);
}

#[test]
fn terminal_usage_is_found_only_in_library_code() {
    let source = "/// println!(\"--release\");\nfn run(print: u8) { eprintln!(\"a -- b\"); \
                  io::stdout(); fail(\"pass --level\"); } #[cfg(test)] mod tests { fn f() { dbg!(1); } }";
    let modules = parse_example(&[("lib.rs", source)]);
    let matches = find_terminal_usage(&modules[&Vec::new()].tokens);
    assert_eq!(matches, ["eprintln", "stdout", "\"pass --level\""]);
}
