//! Access to the workspace's files. Relative paths start at its root.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) fn get_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

pub(crate) fn read_file(path: impl AsRef<Path>) -> String {
    fs::read_to_string(get_root().join(path)).unwrap()
}

/// Lists the files under `directory` that have `extension`, recursively.
pub(crate) fn list_files(directory: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(get_root().join(directory)).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(list_files(path, extension));
        } else if path.extension().is_some_and(|actual| actual == extension) {
            files.push(path);
        }
    }
    files
}
