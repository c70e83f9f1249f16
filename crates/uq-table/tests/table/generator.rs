//! Seeded tables in the many forms in which people save them. The command's tests include this file.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// A table in a random combination of forms, and its values in the columns `a` and `y`.
pub(crate) fn generate_table(rng: &mut ChaCha8Rng) -> (String, Vec<[Option<f64>; 2]>) {
    let mut choose = |options: &[&'static str]| *options.choose(rng).unwrap();
    let separator = choose(&[",", ";", "\t", "|", " ", "    "]);
    let line_ending = choose(&["\n", "\r\n", "\r"]);
    let decimal_mark = if separator == "," { "." } else { choose(&[".", ","]) };
    let quote = choose(&["", "\""]);
    let [padding, trailer] = match separator.starts_with(' ') {
        true => ["", ""],
        false => [choose(&["", " "]), choose(&["", separator])],
    };
    let title = choose(&["", "Log of y by hour\n", "# a, y\n# by hand\n\n", "Site,12\nRows,5\n\n"]);
    let mut text = choose(&["", "\u{feff}"]).to_owned() + title;
    let missing_token = choose(&["NA", "NaN", "null"]);
    let header = [choose(&["a", "A"]), "note", choose(&["y", "Y"])];
    let has_row_names = trailer.is_empty() && choose(&["", "R"]) == "R";

    let format_line =
        |cells: &[String]| cells.join(&format!("{padding}{separator}{padding}")) + trailer + "\n";
    let format_number = |value: f64| value.to_string().replace('.', decimal_mark);
    text += &format_line(&header.map(|name| format!("{quote}{name}{quote}")));
    let mut rows = Vec::new();
    for row in 1..rng.random_range(2..20) {
        let [a, y] = [(); 2].map(|()| f64::from(rng.random_range(-4000..4000)) / 4.0);
        let a = (row % 5 != 0).then_some(a);
        rows.push([a, Some(y)]);
        let cells = [
            format!("{quote}{row}{quote}"),
            a.map_or(missing_token.into(), format_number),
            if quote.is_empty() { "ok".into() } else { format!("\"so{separator} \"\"so\"\"\"") },
            format_number(y),
        ];
        text += &format_line(&cells[usize::from(!has_row_names)..]);
        text += if row % 7 == 0 { "\n" } else { "" };
    }
    (text.replace('\n', line_ending), rows)
}

/// Such a table, with a few ranges replaced by bytes that are significant to a reader.
pub(crate) fn generate_corrupt_table(rng: &mut ChaCha8Rng) -> Vec<u8> {
    let fragments: [&[u8]; 12] = [
        b"\"",
        b"\0",
        b"\xff\xfe",
        b"\x1f\x8b",
        b"\n",
        b"\r",
        b"#",
        b",",
        b" ",
        b"1e999",
        b"\nTotal",
        b"1/2/2024",
    ];
    let mut bytes = generate_table(rng).0.into_bytes();
    for _ in 0..rng.random_range(1..8) {
        let start = rng.random_range(0..=bytes.len());
        let end = (start + rng.random_range(0..3usize).pow(4)).min(bytes.len());
        bytes.splice(start..end, fragments.choose(rng).unwrap().iter().copied());
    }
    bytes
}
