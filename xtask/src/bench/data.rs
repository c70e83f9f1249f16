//! Data sets, from files and from seeds.

use std::fmt::Write;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::read::GzDecoder;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use uq_core::{Moments, Rows, Scale};
use uq_table::{Cell, ReadMode, Record, TableReader, TableSource};

pub(super) type Row = (Vec<f64>, f64);

/// Rows as the batch models take them.
pub(super) struct Flat {
    values: Vec<f64>,
    pub(super) y: Vec<f64>,
}

impl Flat {
    pub(super) fn of(rows: &[Row]) -> Self {
        Self {
            values: rows.iter().flat_map(|row| &row.0).copied().collect(),
            y: rows.iter().map(|row| row.1).collect(),
        }
    }

    pub(super) fn x(&self) -> Result<Rows<'_>> {
        Ok(Rows::new(&self.values, self.values.len() / self.y.len())?)
    }
}

/// The complete rows of a file. The inputs run from the first named column to the second.
pub(super) fn read(path: &Path, [first, last]: [&str; 2], target: &str) -> Result<Vec<Row>> {
    let mut reader = TableReader::open(TableSource::open(path)?, target, ReadMode::Batch)?;
    let find_column =
        |name| reader.get_header().find_column(name).with_context(|| path.display().to_string());
    let columns: Vec<usize> =
        (find_column(first)?..=find_column(last)?).chain([find_column(target)?]).collect();
    let mut parser = reader.get_sample().parser;
    let mut rows = Vec::new();
    let mut record = Record::default();
    while reader.read_record(&mut record)? {
        let parse_number = |&index: &usize| match parser.parse_number(record.get_cell(index)) {
            Cell::Number(value) => Some(value),
            _ => None,
        };
        let values: Option<Vec<f64>> = columns.iter().map(parse_number).collect();
        rows.extend(values.and_then(|mut x| x.pop().map(|y| (x, y))));
    }
    Ok(rows)
}

/// The same, if the target is the last column and all the others are inputs.
pub(super) fn read_all(path: &Path) -> Result<Vec<Row>> {
    let file = fs::File::open(path).with_context(|| path.display().to_string())?;
    let is_gzip = path.extension().is_some_and(|extension| extension == "gz");
    let text: Box<dyn Read> = if is_gzip { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    let header = BufReader::new(text).lines().next().context("an empty table")??;
    match header.split(',').collect::<Vec<_>>()[..] {
        ref names @ [.., last, target] => read(path, [names[0], last], target),
        _ => bail!("{}: there is no input", path.display()),
    }
}

/// The rows as CSV, with the target last and called `y`.
pub(super) fn csv(rows: &[Row]) -> String {
    let mut text: String =
        (0..rows[0].0.len()).map(|i| format!("x{i},")).chain(["y\n".into()]).collect();
    for (x, y) in rows {
        x.iter().for_each(|value| _ = write!(text, "{value},"));
        _ = writeln!(text, "{y}");
    }
    text
}

pub(super) fn write(path: &Path, rows: &[Row]) -> Result<()> {
    Ok(fs::write(path, csv(rows))?)
}

/// The scale of each column, the target's last.
pub(super) struct Scales(pub(super) Vec<Scale>, pub(super) Scale);

impl Scales {
    pub(super) fn of(rows: &[Row]) -> Self {
        let input = |i: usize| rows.iter().map(|row| row.0[i]).collect::<Moments>().scale();
        Self(
            (0..rows[0].0.len()).map(input).collect(),
            rows.iter().map(|row| row.1).collect::<Moments>().scale(),
        )
    }

    pub(super) fn apply(&self, (x, y): &Row) -> Row {
        (
            x.iter().zip(&self.0).map(|(&x, scale)| scale.standardise(x)).collect(),
            self.1.standardise(*y),
        )
    }
}

pub(super) fn seeded() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(super::SEED)
}

/// A wavy function of Gaussian inputs, with noise of sd 0.1. Each input keeps `persistence` of its
/// last value, and the function turns through `drift` radians a row.
pub(super) fn generate(rows: usize, inputs: usize, persistence: f64, drift: f64) -> Vec<Row> {
    let (mut rng, mut x) = (seeded(), vec![0.0; inputs]);
    let mut normal = move || rng.sample::<f64, _>(StandardNormal);
    let row = |row: usize| {
        x.iter_mut().for_each(|x| {
            *x = persistence * *x + (1.0 - persistence * persistence).sqrt() * normal()
        });
        let wave = |i: usize| {
            (x[i] + 0.5 * x[(i + 1) % inputs] + drift * row as f64).sin() / (1.0 + i as f64)
        };
        (x.clone(), (0..inputs).map(wave).sum::<f64>() + 0.1 * normal())
    };
    (0..rows).map(row).collect()
}
