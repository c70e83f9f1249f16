//! Files, and the whole `uq` process.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;
use uq_core::file;
use uq_glm::{Family, Glm};
use uq_gp::{SparseGp, StreamingGp};
use uq_nn::Network;
use uq_table::{ReadMode, Record, TableReader, TableSource};

use super::machine::Cost;
use super::machine::Unit::{Call, Parse, Print, Second, Start};
use super::{Bench, Job, distributions, glm, gp, nn, streams};
use crate::bench::data::{self, Flat};
use crate::bench::report::Target;
use crate::bench::timing::Times;

const INPUTS: usize = 7;

fn csv(all: &Flat) -> Result<String> {
    let mut text = "a,b,c,d,e,f,g,y\n".to_owned();
    for (x, y) in all.x()?.iter().zip(&all.y) {
        x.iter().try_for_each(|x| write!(text, "{x:.6},"))?;
        writeln!(text, "{}", (y * 1e6).round() / 1e6)?;
    }
    Ok(text)
}

pub(super) fn run(bench: &mut Bench<'_>, uq: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    models(bench, folder)?;
    commands(bench, uq, folder)
}

/// The megabytes a second at which a table's text becomes numbers, however it was saved.
pub(super) fn reading(quick: bool, report: &mut crate::bench::Report) -> Result<()> {
    let plain = csv(&gp::table(if quick { 20_003 } else { 200_003 }, INPUTS))?;
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, plain.as_bytes())?;
    let quoted =
        format!("\"{}\"\n", plain.trim_end().replace(',', "\",\"").replace('\n', "\"\n\""));
    let forms = [
        ("commas", plain.clone().into_bytes()),
        ("semicolons and decimal commas", plain.replace(',', ";").replace('.', ",").into_bytes()),
        ("aligned spaces", plain.replace(',', "   ").into_bytes()),
        ("every cell quoted", quoted.into_bytes()),
        ("UTF-16", format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("gzip, unpacked", packer.finish()?),
    ];
    for (name, bytes) in forms {
        let path = report.path("features-table.csv");
        fs::write(&path, &bytes)?;
        let times = Times::of(0.2, || {
            let mut reader = TableReader::open(TableSource::open(&path)?, "y", ReadMode::Batch)?;
            let mut parser = reader.get_sample().parser;
            let mut record = Record::default();
            while reader.read_record(&mut record)? {
                record
                    .iter_cells()
                    .for_each(|cell| _ = std::hint::black_box(parser.parse_number(cell)));
            }
            Ok(())
        })?;
        let rate = 1e-6 * bytes.len().max(plain.len()) as f64 / times.median();
        report.add_with(
            format!("reading, {name}: MB/s"),
            rate,
            Target::AtLeast(100.0),
            times.spread().map(|own| ("spread", own)),
        );
    }
    Ok(())
}

/// Saving and loading are held to those of a bare list of numbers of the same size.
fn models(bench: &mut Bench<'_>, folder: &Path) -> Result<()> {
    macro_rules! both {
        ($name:literal, $kind:ty, $make:expr) => {
            for is_saving in [true, false] {
                bench.once(
                    format!("{}: {}", $name, if is_saving { "save" } else { "load" }),
                    || {
                        let (model, path, bare) =
                            ($make, folder.join("model.uq"), folder.join("bare.uq"));
                        model.save(&path)?;
                        let numbers: Vec<f64> =
                            (0..path.metadata()?.len() / 9).map(|i| (i as f64).sin()).collect();
                        file::save(&bare, "bare", &numbers)?;
                        let floor = Times::of(0.02, || match is_saving {
                            true => Ok(file::save(&bare, "bare", &numbers)?),
                            false => Ok(file::load(&bare, "bare", |_: Vec<f64>| Ok(()))?),
                        })?;
                        Job::new(Second * floor.median(), move || {
                            if is_saving {
                                model.save(&path)
                            } else {
                                <$kind>::load(&path).map(drop)
                            }
                        })
                    },
                )?;
            }
        };
    }
    let all = gp::table(1003, 31);
    both!("GLM of 31 inputs", Glm, Glm::builder(Family::Gaussian).fit(all.x()?, &all.y)?);
    both!(
        "sparse GP of 301 points",
        SparseGp,
        SparseGp::builder().inducing(301).max_evaluations(0).fit(all.x()?, &all.y)?
    );
    both!("default network", Network, Network::builder().epochs(1).fit(all.x()?, &all.y)?);
    both!("streaming GP", StreamingGp, {
        let mut stream = StreamingGp::builder().build(INPUTS)?;
        data::generate(1500, INPUTS, 0.5, 0.0)
            .iter()
            .try_for_each(|(x, y)| stream.observe(x, *y).map(drop))?;
        stream
    });
    Ok(())
}

fn commands(bench: &mut Bench<'_>, uq: &Path, folder: &Path) -> Result<()> {
    // It takes as many threads as the pool that times it has.
    let runner = |words: String| {
        let (uq, folder) = (uq.to_owned(), folder.to_owned());
        move || {
            let mut command = Command::new(&uq);
            command
                .args(words.split(' '))
                .args(["--threads", &rayon::current_num_threads().to_string()]);
            crate::run(command.current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::null()))
        }
    };
    let write = |rows: usize, family| {
        Ok::<_, anyhow::Error>(fs::write(
            folder.join("in.csv"),
            csv(&glm::rows(rows, INPUTS, family))?,
        )?)
    };
    // A cell is found and then parsed.
    let (read, written) = (Parse * (2.0 * (INPUTS + 1) as f64), Print * 6.0);
    let mut time = |words: &str, size: usize, family, fit: Option<&str>, row: Cost| {
        bench.sized(
            format!(
                "uq {words}{}: {size} rows",
                fit.map_or(String::new(), |own| format!(" of {own}"))
            ),
            size,
            |rows| {
                if let Some(flags) = fit {
                    write(503, family)?;
                    runner(format!("fit in.csv --target y {flags} --out m.uq"))()?;
                }
                write(rows, family)?;
                let rest = match (fit, words.starts_with("fit")) {
                    (Some(_), _) => "m.uq in.csv",
                    (_, true) => "in.csv --target y --out out.uq",
                    _ => "in.csv --target y",
                };
                Job::new(
                    Start * 1.0 + (read + row) * rows as f64,
                    runner(format!("{words} {rest}")),
                )
            },
        )
    };
    let (number, count) = (Family::Gaussian, Family::Poisson);
    let (gaussian, poisson) = ("--model glm", "--model glm --family poisson");
    time("predict", 1, number, Some(gaussian), written)?;
    for (flags, family, row) in [
        (gaussian, number, Call * 3.0),
        (poisson, count, Call * 20.0),
        ("--model sparse-gp --inducing 101", number, gp::row(INPUTS, 101, 2.0)),
        ("--model gp", number, gp::row(INPUTS, 503, 1.0)),
        ("--model nn --epochs 2", number, nn::forward(96 * (INPUTS + 96), 192) * 6.0),
    ] {
        let size = if family == count { 2003 } else { 10_003 };
        time(
            "predict",
            size,
            family,
            Some(flags),
            row + distributions::interval(family) * f64::from(family == count) + written,
        )?;
        time("score", size, family, Some(flags), row + distributions::scores(family))?;
    }
    time(&format!("fit {gaussian}"), 50_003, number, None, glm::pass(1000, INPUTS) * 4e-3)?;
    time(&format!("fit {poisson}"), 50_003, count, None, glm::pass(1000, INPUTS) * 7e-3)?;
    time("stream", 5003, number, None, streams::default_gp(INPUTS, number) + written)?;
    time("stream --model glm", 5003, number, None, streams::default_glm(INPUTS, number) + written)?;
    time(
        "stream --model nn",
        2003,
        number,
        None,
        streams::default_network(INPUTS, number) + written,
    )
}
