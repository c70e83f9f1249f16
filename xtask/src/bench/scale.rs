//! The command on tables that are larger than the memory that it is allowed.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::programs::{self, peak_megabytes};
use super::report::Target;
use super::{Args, Report, data};

/// The cap on the address space, which is stricter than one on resident memory.
const MEGABYTES: usize = 200;
const BLOCK: usize = 50_000;

/// Writes so many `rows` of 8 inputs, a number `y` and a class `up`.
pub(super) fn write(path: &Path, rows: usize) -> Result<()> {
    let block = data::generate(BLOCK, 8, 0.0, 0.0);
    let texts: Vec<String> =
        block.iter().map(|row| row.0.iter().map(|x| format!("{x:.6},")).collect()).collect();
    let mut file = std::io::BufWriter::new(File::create(path)?);
    writeln!(file, "a,b,c,d,e,f,g,h,up,y")?;
    for row in 0..rows {
        // Each round has other noise, so that no row repeats.
        let y = block[row % BLOCK].1 + 0.1 * block[(row + 1 + row / BLOCK) % BLOCK].0[0];
        writeln!(file, "{}{},{y:.6}", texts[row % BLOCK], u8::from(y > 0.0))?;
    }
    Ok(file.flush()?)
}

/// The seconds and the peak resident MB of a command under a cap of so many `megabytes`.
pub(super) fn capped(
    uq: &Path,
    words: &str,
    megabytes: usize,
    folder: &Path,
) -> Result<(f64, f64)> {
    let script =
        format!("ulimit -v {}; exec \"$0\" {words} --threads 2", megabytes * 1_000_000 / 1024);
    let (mut command, start, mut peak) = (Command::new("sh"), Instant::now(), 0.0);
    command
        .args(["-c", &script])
        .arg(uq)
        // glibc would reserve 64 MB of addresses for each thread, which uq's allocator never uses.
        .env("MALLOC_ARENA_MAX", "1")
        .current_dir(folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let mut child = command.spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak_megabytes(child.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    ensure!(child.wait()?.success(), "uq {words} failed in {megabytes} MB");
    Ok((start.elapsed().as_secs_f64(), peak))
}

/// Runs each of the `jobs`, which are names and commands, on `scale.csv` at two lengths.
pub(super) fn run(args: &Args, jobs: &[(&str, &str)], report: &mut Report) -> Result<()> {
    if !cfg!(target_os = "linux") || args.quick {
        return Ok(());
    }
    let (uq, file, mut times) = (programs::uq()?, report.path("scale.csv"), Vec::new());
    let least = if args.long { 2_000_000 } else { 200_000 };
    for rows in [least, 10 * least] {
        write(&file, rows)?;
        for (job, (name, words)) in jobs.iter().enumerate() {
            let (seconds, peak) = capped(&uq, words, MEGABYTES, &report.path(""))?;
            let limit = times.get(job).map_or(Target::None, |short| Target::AtMost(12.5 * short));
            report.add(format!("{name}, {rows} rows: seconds"), seconds, limit);
            report.add(
                format!("{name}, {rows} rows: peak MB"),
                peak,
                Target::AtMost(MEGABYTES as f64),
            );
            times.push(seconds);
        }
    }
    Ok(fs::remove_file(file)?)
}
