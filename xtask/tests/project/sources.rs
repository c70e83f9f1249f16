//! Everything that docs/sources.md names is in the code.

use crate::workspace::{list_files, read_file};

/// The names in code font in a table's cell.
fn names(cell: &str) -> Vec<&str> {
    cell.split('`').skip(1).step_by(2).collect()
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first word of a line of code that is not a keyword, as `new` is in `pub const fn new(`.
fn declared(line: &str) -> Option<&str> {
    let keywords = ["pub", "const", "fn", "struct", "enum", "type", "trait"];
    let code = line.split("//").next()?;
    words(code).find(|word| !keywords.contains(word))
}

/// Whether there is such a `Type`, or `Type::member`. It relies on rustfmt's indentation.
fn has_item(source: &str, item: &str) -> bool {
    let Some((owner, member)) = item.split_once("::") else {
        return source.lines().any(|line| line.starts_with("pub ") && declared(line) == Some(item));
    };
    let mut inside = false;
    source.lines().any(|line| {
        if line.starts_with(|c: char| !c.is_whitespace()) {
            inside = line.ends_with('{') && words(line).any(|word| word == owner);
        }
        let own_line = line.strip_prefix("    ").filter(|line| !line.starts_with(' '));
        inside && own_line.and_then(declared) == Some(member)
    })
}

fn has_test(source: &str, name: &str) -> bool {
    let start = format!("fn {name}(");
    source.split("#[test]").skip(1).any(|test| test.trim_start().starts_with(&start))
}

#[test]
fn every_item_and_test_in_the_tables_exists() {
    let (page, mut rows) = (read_file("docs/sources.md"), 0);
    let table = page.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Method"));
    for row in table {
        let ["", _, krate, items, tests, ""] = row.split('|').collect::<Vec<_>>()[..] else {
            panic!("not four cells: {row}");
        };
        let (items, tests) = (names(items), names(tests));
        assert!(!items.is_empty() && !tests.is_empty(), "no item or no test: {row}");
        let krate = names(krate)[0];
        let source: String =
            list_files(format!("crates/{krate}"), "rs").iter().map(read_file).collect();
        for item in items {
            assert!(has_item(&source, item), "{krate} has no item {item}");
        }
        for test in tests {
            assert!(has_test(&source, test), "{krate} has no test {test}");
        }
        rows += 1;
    }
    assert!(rows > 30, "only {rows} rows were found");
}

#[test]
fn a_mention_or_another_types_member_does_not_count() {
    let source = "/// Adam\npub enum Rule {\n    /// Adam\n    Sgd,\n}\n\
                  impl Other {\n    pub fn new() {}\n}\n#[test]\nfn runs() {}\nfn helps() {}\n";
    assert!(["Rule", "Rule::Sgd", "Other::new"].iter().all(|item| has_item(source, item)));
    assert!(!["Adam", "Rule::Adam", "Rule::new"].iter().any(|item| has_item(source, item)));
    assert!(has_test(source, "runs") && !has_test(source, "helps") && !has_test(source, "run"));
}
