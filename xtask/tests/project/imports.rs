//! Finds import cycles between the source files of a crate.
//!
//! A file imports an item if it has a private `use` of it, or names it in its code. The path is
//! resolved through re-exports to the file that defines the item. A `mod` declaration or a `pub use`
//! alone is not an import, and neither is a method call.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use proc_macro2::TokenTree;

use crate::modules::{Modules, Segments, is_token, list_tokens};

/// The tokens that precede the name of an item. `!` is that of `macro_rules!`.
const ITEM_KEYWORDS: [&str; 8] = ["const", "enum", "fn", "static", "struct", "trait", "type", "!"];

/// The longest chain of `use` declarations to follow. Glob imports can form a loop.
const MAX_RESOLUTION_DEPTH: usize = 8;

/// The names in one module.
#[derive(Default)]
struct Scope {
    definitions: BTreeSet<String>,
    /// Each name that a `use` binds, or `*`, and its path.
    bindings: Vec<(String, Segments)>,
    /// The paths of the private `use` declarations and those in the code.
    references: BTreeSet<Segments>,
}

impl Scope {
    fn new(tokens: &[TokenTree]) -> Self {
        let is_keyword = |token| ITEM_KEYWORDS.iter().any(|keyword| is_token(token, keyword));
        let names = tokens.array_windows().filter(|[first, _]| is_keyword(first));
        let definitions = names.map(|[_, name]| name.to_string()).collect();
        let mut scope = Self { definitions, ..Self::default() };
        scope.collect_paths(tokens);
        scope
    }

    fn collect_paths(&mut self, tokens: &[TokenTree]) {
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let is_at = |offset: isize, text: &str| {
                let token = index.checked_add_signed(offset).and_then(|index| tokens.get(index));
                token.is_some_and(|token| is_token(token, text))
            };
            let mut length = 1;
            match token {
                TokenTree::Group(group) => self.collect_paths(&list_tokens(group)),
                TokenTree::Ident(_) if is_at(0, "use") && !is_at(1, "<") => {
                    length = tokens[index..].iter().position(|token| is_token(token, ";")).unwrap();
                    let is_private = !is_at(-1, "pub") && !is_at(-2, "pub");
                    self.collect_bindings(&tokens[index + 1..index + length], &[], is_private);
                }
                TokenTree::Ident(identifier) => {
                    let mut path = vec![identifier.to_string()];
                    while let [first, second, TokenTree::Ident(segment), ..] =
                        &tokens[index + length..]
                        && is_token(first, ":")
                        && is_token(second, ":")
                    {
                        path.push(segment.to_string());
                        length += 3;
                    }
                    let is_member =
                        is_at(-1, ".") && !is_at(-2, ".") || is_at(-1, ":") && is_at(-2, ":");
                    let is_field_name = is_at(1, ":") && !is_at(2, ":");
                    if !is_member && !is_field_name {
                        self.references.insert(path);
                    }
                }
                _ => {}
            }
            index += length;
        }
    }

    /// Flattens comma-separated `use` trees, whose paths start with `prefix`.
    fn collect_bindings(&mut self, trees: &[TokenTree], prefix: &[String], is_private: bool) {
        for tree in trees.split(|token| is_token(token, ",")) {
            let segments = tree.iter().take_while(|token| !is_token(token, "as"));
            let segments = segments
                .filter(|token| matches!(token, TokenTree::Ident(_)) && !is_token(token, "self"));
            let path: Segments =
                prefix.iter().cloned().chain(segments.map(ToString::to_string)).collect();
            match tree.last() {
                Some(TokenTree::Group(group)) => {
                    self.collect_bindings(&list_tokens(group), &path, is_private)
                }
                Some(last) => {
                    let name = if is_token(last, "self") {
                        path[path.len() - 1].clone()
                    } else {
                        last.to_string()
                    };
                    self.references.extend(is_private.then(|| path.clone()));
                    self.bindings.push((name, path));
                }
                None => {}
            }
        }
    }
}

enum Target {
    Module(Segments),
    /// An item, by the path of the module that defines it.
    Item(Segments),
}

struct Resolver(BTreeMap<Segments, Scope>);

impl Resolver {
    /// Resolves `path` as written in `module`. Returns `None` for a local or external name.
    fn resolve_path(
        &self,
        module: &[String],
        path: &[String],
        is_prefix: bool,
        depth: usize,
    ) -> Option<Target> {
        let mut module = module.to_vec();
        for (index, name) in path.iter().enumerate() {
            let is_prefix = is_prefix || index + 1 < path.len();
            match self.resolve_name(&module, name, is_prefix, depth) {
                Some(Target::Module(next)) => module = next,
                // A macro invocation can define items, whose names are not collected.
                None if index > 0 && !self.has_binding(&module, name) => {
                    return Some(Target::Item(module));
                }
                target => return target,
            }
        }
        Some(Target::Module(module))
    }

    fn has_binding(&self, module: &[String], name: &str) -> bool {
        self.0[module].bindings.iter().any(|(bound_name, _)| bound_name == name)
    }

    /// A module and a function can share a name. `is_prefix` selects the module.
    fn resolve_name(
        &self,
        module: &[String],
        name: &str,
        is_prefix: bool,
        depth: usize,
    ) -> Option<Target> {
        let (scope, depth) = (&self.0[module], depth.checked_sub(1)?);
        let child = [module, &[name.to_owned()]].concat();
        let is_child = self.0.contains_key(&child);
        let list_bound_paths = |name| {
            scope.bindings.iter().filter(move |binding| binding.0 == name).map(|binding| &binding.1)
        };
        match name {
            "crate" => Some(Target::Module(Vec::new())),
            "self" => Some(Target::Module(module.to_vec())),
            "super" => Some(Target::Module(module.split_last()?.1.to_vec())),
            _ if is_child && is_prefix => Some(Target::Module(child)),
            _ if scope.definitions.contains(name) => Some(Target::Item(module.to_vec())),
            _ if self.has_binding(module, name) => list_bound_paths(name)
                .find_map(|path| self.resolve_path(module, path, is_prefix, depth)),
            _ if is_child => Some(Target::Module(child)),
            _ => list_bound_paths("*").find_map(|path| {
                match self.resolve_path(module, path, true, depth)? {
                    Target::Module(source) => self.resolve_name(&source, name, is_prefix, depth),
                    Target::Item(_) => None,
                }
            }),
        }
    }
}

/// An importing file and a defining file.
type Edge<'a> = (&'a Path, &'a Path);

/// The imported names on each edge.
type Graph<'a> = BTreeMap<Edge<'a>, BTreeSet<String>>;

fn build_graph(modules: &Modules) -> Graph<'_> {
    let scopes = modules.iter().map(|(path, module)| (path.clone(), Scope::new(&module.tokens)));
    let (resolver, mut graph) = (Resolver(scopes.collect()), Graph::new());
    for (module, scope) in &resolver.0 {
        for path in &scope.references {
            if let Some(Target::Item(source)) =
                resolver.resolve_path(module, path, false, MAX_RESOLUTION_DEPTH)
                && modules[module].file != modules[&source].file
            {
                // A type's members are listed under the type.
                let name =
                    path.iter().find(|name| name.starts_with(char::is_uppercase)).or(path.last());
                graph
                    .entry((&modules[module].file, &modules[&source].file))
                    .or_default()
                    .extend(name.cloned());
            }
        }
    }
    graph
}

/// Finds the shortest chain of imports from `start` to `end` by breadth-first search.
fn find_shortest_path<'a>(graph: &Graph<'a>, start: &'a Path, end: &Path) -> Option<Vec<Edge<'a>>> {
    let (mut visited, mut queue) = (BTreeSet::new(), VecDeque::from([(start, Vec::new())]));
    while let Some((file, path)) = queue.pop_front() {
        if file == end {
            return Some(path);
        }
        let edges = graph.range((file, Path::new(""))..).map(|(&edge, _)| edge);
        for edge in edges.take_while(|edge| edge.0 == file).filter(|edge| visited.insert(edge.1)) {
            queue.push_back((edge.1, [&path[..], &[edge]].concat()));
        }
    }
    None
}

/// Describes the cycles, shortest first, with a line for each import. A cycle that shares an import
/// with an earlier one is omitted.
pub(crate) fn find_cycles(modules: &Modules) -> Vec<String> {
    let graph = build_graph(modules);
    let close_cycle = |&edge| {
        let (importer, source) = edge;
        Some([vec![edge], find_shortest_path(&graph, source, importer)?].concat())
    };
    let mut cycles: Vec<Vec<Edge<'_>>> = graph.keys().filter_map(close_cycle).collect();
    cycles.sort_by_key(Vec::len);
    let mut reported = BTreeSet::new();
    cycles.retain(|cycle| {
        let is_new = !cycle.iter().any(|edge| reported.contains(edge));
        reported.extend(cycle.iter().copied().filter(|_| is_new));
        is_new
    });
    let describe_edge = |edge: &Edge<'_>| {
        let names = Vec::from_iter(graph[edge].iter().cloned()).join(", ");
        format!("{} -> {}: {names}\n", edge.0.display(), edge.1.display())
    };
    cycles.iter().map(|cycle| cycle.iter().map(describe_edge).collect()).collect()
}
