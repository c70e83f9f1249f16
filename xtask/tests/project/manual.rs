//! The manual's examples are all run, and its pages are all connected.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::workspace::{get_root, list_files, read_file};

struct Page {
    path: PathBuf,
    /// The lines outside code blocks.
    prose: Vec<String>,
    /// What follows the opening fence of each code block.
    languages: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let (mut prose, mut languages, mut in_code) = (Vec::new(), Vec::new(), false);
        for line in read_file(path).lines() {
            if let Some(language) = line.trim().strip_prefix("```") {
                in_code = !in_code;
                languages.extend(in_code.then(|| language.to_owned()));
            } else if !in_code {
                prose.push(line.to_owned());
            }
        }
        Self { path: path.canonicalize().unwrap(), prose, languages }
    }

    /// The file of each relative link, and its anchor if it has one.
    fn links(&self) -> impl Iterator<Item = (PathBuf, Option<&str>)> {
        let starts = self.prose.iter().flat_map(|line| line.split("](").skip(1));
        let links = starts.filter_map(|start| Some(start.split_once(')')?.0));
        links.filter(|link| !link.contains("://")).map(|link| {
            let (file, anchor) = link.split_once('#').map_or((link, None), |(a, b)| (a, Some(b)));
            let file =
                if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) };
            let broken = |_| panic!("{} links to {link}, which is not there", self.path.display());
            (file.canonicalize().unwrap_or_else(broken), anchor)
        })
    }

    /// The headings, as they are spelt in links.
    fn anchors(&self) -> impl Iterator<Item = String> {
        self.prose.iter().filter(|line| line.starts_with('#')).map(|heading| {
            let words = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
            words.trim().replace(' ', "-").to_lowercase()
        })
    }
}

/// The README, and then the rest.
fn pages() -> Vec<Page> {
    let paths = [get_root().join("README.md")].into_iter().chain(list_files("docs", "md"));
    paths.map(|path| Page::read(&path)).collect()
}

#[test]
fn every_rust_block_is_run() {
    let (list, root) = (read_file("xtask/src/lib.rs"), get_root().canonicalize().unwrap());
    for page in pages() {
        let name = page.path.strip_prefix(&root).unwrap().display().to_string().replace('\\', "/");
        // This leaves no way to write `ignore` or `no_run`, or a bare fence that may hide Rust.
        for language in &page.languages {
            let known = ["rust", "sh", "python", "toml", "json", "text"].contains(&&**language);
            assert!(known, "{name} has a block that is marked {language:?}");
        }
        if page.languages.iter().any(|language| language == "rust") {
            let entry = format!("#[doc = include_str!(\"../../{name}\")]");
            assert!(list.lines().any(|line| line == entry), "xtask/src/lib.rs lacks {entry}");
        }
    }
}

#[test]
fn no_example_in_the_crates_is_ignored() {
    for path in list_files("crates", "rs") {
        let is_ignored = |line: &str| line.contains("```") && line.contains("ignore");
        assert!(!read_file(&path).lines().any(is_ignored), "{} ignores an example", path.display());
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    for page in pages() {
        for (file, anchor) in page.links() {
            let is_there = |anchor| Page::read(&file).anchors().any(|own| own == anchor);
            assert!(anchor.is_none_or(is_there), "{:?} links to {anchor:?} in {file:?}", page.path);
        }
    }
}

#[test]
fn every_page_can_be_reached_from_the_readme() {
    let (mut unread, mut linked) = (pages(), BTreeSet::new());
    linked.insert(unread[0].path.clone());
    while let Some(next) = unread.iter().position(|page| linked.contains(&page.path)) {
        linked.extend(unread.swap_remove(next).links().map(|(file, _)| file));
    }
    let lost: Vec<_> = unread.iter().map(|page| &page.path).collect();
    assert!(lost.is_empty(), "no link leads to {lost:?}");
}
