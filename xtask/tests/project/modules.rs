//! Parses a crate into the tokens of its modules, without attributes and `#[cfg(test)]` items.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The segments of a path such as `crate::kernel::Term`.
pub(crate) type Segments = Vec<String>;

pub(crate) struct Module {
    pub(crate) file: PathBuf,
    /// The module's items, except for its `mod` declarations.
    pub(crate) tokens: Vec<TokenTree>,
}

/// A crate's modules by path. The root module's path is empty.
pub(crate) type Modules = BTreeMap<Segments, Module>;

/// Returns a file's text, or `None` if it does not exist.
pub(crate) type ReadSource<'a> = &'a dyn Fn(&Path) -> Option<String>;

pub(crate) fn parse_crate(root_file: &Path, read_source: ReadSource<'_>) -> Modules {
    let parse_file = |file: PathBuf| {
        let stream = read_source(&file)?.parse().unwrap();
        Some(Module { file, tokens: strip_attributes(stream) })
    };
    let mut modules = Modules::new();
    let mut pending = vec![(Segments::new(), parse_file(root_file.into()).unwrap())];
    while let Some((path, mut module)) = pending.pop() {
        while let Some(index) = module.tokens.iter().position(|token| is_token(token, "mod")) {
            let declaration: Vec<_> = module.tokens.drain(index..index + 3).collect();
            let child_path = [path.clone(), vec![declaration[1].to_string()]].concat();
            let stem = root_file.with_file_name(child_path.join("/"));
            let child = match &declaration[2] {
                TokenTree::Group(body) => {
                    Module { file: module.file.clone(), tokens: list_tokens(body) }
                }
                _ => parse_file(stem.with_extension("rs"))
                    .or_else(|| parse_file(stem.join("mod.rs")))
                    .unwrap_or_else(|| panic!("no source file for module {}", stem.display())),
            };
            // The semicolon separates the declaration's visibility from the next item.
            module.tokens.splice(index..index, ";".parse::<TokenStream>().unwrap());
            pending.push((child_path, child));
        }
        modules.insert(path, module);
    }
    modules
}

/// Whether `token` is the identifier or the punctuation character `text`.
pub(crate) fn is_token(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(identifier) => identifier == text,
        TokenTree::Punct(punctuation) => text.chars().eq([punctuation.as_char()]),
        _ => false,
    }
}

pub(crate) fn list_tokens(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

/// Removes attributes, which include doc comments, and the items under `#[cfg(test)]`.
fn strip_attributes(stream: TokenStream) -> Vec<TokenTree> {
    let (mut tokens, mut output) = (stream.into_iter().peekable(), Vec::new());
    while let Some(token) = tokens.next() {
        if is_token(&token, "#") {
            tokens.next_if(|token| is_token(token, "!"));
            if tokens
                .next()
                .is_some_and(|attribute| attribute.to_string().replace(' ', "") == "[cfg(test)]")
            {
                tokens.find(|token| match token {
                    TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
                    _ => is_token(token, ";"),
                });
            }
        } else if let TokenTree::Group(group) = token {
            let stream = strip_attributes(group.stream()).into_iter().collect();
            output.push(Group::new(group.delimiter(), stream).into());
        } else {
            output.push(token);
        }
    }
    output
}
