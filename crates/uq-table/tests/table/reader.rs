//! Seeded property tests of the reader.

use std::io::{self, Cursor, Read};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use uq_table::{Cell, ReadMode, Record, Result, TableReader, TableSource};

use crate::generator::{generate_corrupt_table, generate_table};

/// Returns at most `chunk_size` bytes from each read, as a pipe may.
struct ChunkedReader {
    bytes: Cursor<Vec<u8>>,
    chunk_size: usize,
}

impl Read for ChunkedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.chunk_size);
        self.bytes.read(&mut buffer[..length])
    }
}

/// Each row's cells in the columns `a` and `y`.
fn read_cells(bytes: &[u8], chunk_size: usize) -> Result<Vec<[Cell; 2]>> {
    let input = ChunkedReader { bytes: Cursor::new(bytes.to_vec()), chunk_size };
    let mut reader =
        TableReader::open(TableSource::from_reader("test", input), "y", ReadMode::Batch)?;
    let header = reader.get_header().clone();
    let columns = [header.find_column("a")?, header.find_column("y")?];
    let mut parser = reader.get_sample().parser;
    let mut rows = Vec::new();
    let mut record = Record::default();
    while reader.read_record(&mut record)? {
        if !record.is_blank() {
            header.check_cell_count(&record)?;
            rows.push(columns.map(|index| parser.parse_number(record.get_cell(index))));
        }
    }
    Ok(rows)
}

#[test]
fn every_form_of_a_table_gives_the_same_values() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..1500 {
        let (text, values) = generate_table(&mut rng);
        let to_cell = |value: Option<f64>| value.map_or(Cell::Missing, Cell::Number);
        let expected = values.into_iter().map(|row| row.map(to_cell)).collect();
        let found = read_cells(text.as_bytes(), rng.random_range(1..200));
        assert_eq!(found.map_err(|error| error.to_string()), Ok(expected), "\n{text}");
    }
}

#[test]
fn a_corrupt_table_gives_the_same_result_for_any_chunk_size() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let mut readable_count = 0;
    for _ in 0..3000 {
        let bytes = generate_corrupt_table(&mut rng);
        let [unchunked, chunked] = [usize::MAX, rng.random_range(3..9)]
            .map(|chunk_size| read_cells(&bytes, chunk_size).ok());
        assert_eq!(unchunked, chunked, "{}", bytes.escape_ascii());
        readable_count += usize::from(unchunked.is_some());
    }
    assert!((100..2900).contains(&readable_count), "{readable_count}");
}

#[test]
fn an_error_refers_to_parameters_and_not_to_flags() {
    let error = read_cells(b"a,y\n1,2,3\n5,6,7\n", usize::MAX).unwrap_err();
    let message = error.to_message();
    assert_eq!(
        Vec::from_iter(message.iter_parameters().map(|parameter| parameter.name)),
        ["header"]
    );
    assert_eq!(
        message.render_text(&|parameter| parameter.name.to_uppercase()),
        "test: line 2: rows have 3 cells but the header has 2 names; give each column one name, as with HEADER"
    );
}
