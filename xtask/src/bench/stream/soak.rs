//! `uq stream` on a long pipe with drift, spikes and gaps: is it at the end as it was at the start?

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rand::RngExt;

use crate::bench::programs::peak_megabytes;
use crate::bench::report::Target;
use crate::bench::timing::Times;
use crate::bench::{Args, Report, data};

/// The rows in a cycle of the inputs, and in the span that memory is first measured after.
const CYCLE: usize = 100_000;

/// The relation turns and the level wanders. One target in 1,000 is a spike, one input in 100 is
/// missing, and every 5,000 rows the targets stop for 20 rows and the clock skips 30.
fn feed(input: impl Write, rows: usize) -> io::Result<()> {
    let (mut input, mut random, mut level) = (BufWriter::new(input), data::seeded(), 0.0);
    let text = |x: &[f64]| x.iter().map(|x| format!("{x:.4}")).collect::<Vec<_>>().join(",");
    let turn = 16.0 * std::f64::consts::TAU / CYCLE as f64;
    let cycle: Vec<_> =
        data::generate(CYCLE, 8, 0.9, turn).iter().map(|(x, y)| (text(x), *y)).collect();
    writeln!(input, "t,a,b,c,d,e,f,g,h,y")?;
    for (row, (x, y)) in cycle.iter().cycle().take(rows).enumerate() {
        level += random.random_range(-0.005..0.005);
        let x = if random.random_bool(0.01) { &x[x.find(',').unwrap_or(0)..] } else { x };
        write!(input, "{},{x},", row + 30 * ((row + 2500) / 5000))?;
        if row % 5000 < 4980 {
            write!(
                input,
                "{:.4}",
                y + level + if random.random_bool(0.001) { 500.0 } else { 0.0 }
            )?;
        }
        writeln!(input)?;
    }
    input.flush()
}

pub(super) fn run(args: &Args, uq: &Path, report: &mut Report) -> Result<()> {
    let rows = CYCLE
        * if args.long {
            100
        } else if args.quick {
            2
        } else {
            10
        };
    let mut command = Command::new(uq);
    command.args(["stream", "--target", "y", "--time", "t", "--state"]).arg(report.path("soak.uq"));
    _ = std::fs::remove_file(report.path("soak.uq"));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipe")?;
    // The pipe stays open after the last row, so that the process can still be measured.
    let feeder = std::thread::spawn(move || feed(&input, rows).map(|()| input));

    // Each cycle's microseconds a row, coverage, and the peak memory by its end.
    let (mut lines, mut cycles) = (BufReader::new(output).lines().skip(1), Vec::new());
    for _ in 0..rows / CYCLE {
        let (start, mut counts) = (Instant::now(), [0.0; 2]);
        for line in lines.by_ref().take(CYCLE) {
            line?
                .rsplit(',')
                .nth(2)
                .and_then(|outside| outside.parse().ok())
                .inspect(|&i: &usize| counts[i] += 1.0);
        }
        let time = 1e6 * start.elapsed().as_secs_f64() / CYCLE as f64;
        cycles.push((time, counts[0] / (counts[0] + counts[1]), peak_megabytes(child.id())));
    }
    drop(feeder.join().ok().context("the feeder failed")??);
    ensure!(child.wait()?.success(), "uq stream failed");

    let span = cycles.len().div_ceil(10).max(cycles.len().min(10) / 3);
    let (first, last) = (&cycles[..span], &cycles[cycles.len() - span..]);
    let time =
        |cycles: &[(f64, f64, _)]| cycles.iter().map(|own| own.0).collect::<Times>().median();
    report.add(format!("soak of {rows} rows: µs a row at the start"), time(first), Target::None);
    report.add("soak: µs a row at the end", time(last), Target::AtMost(1.25 * time(first)));
    for (when, cycles) in [("start", first), ("end", last)] {
        let coverage = cycles.iter().map(|own| own.1).sum::<f64>() / span as f64;
        report.add(format!("soak: coverage at the {when}"), coverage, Target::Between(0.94, 0.96));
    }
    if let Some((early, late)) = first[0].2.zip(last[span - 1].2) {
        report.add(format!("soak: peak MB after {CYCLE} rows"), early, Target::AtMost(30.0));
        report.add("soak: peak MB at the end", late, Target::AtMost((1.1 * early).min(30.0)));
    }
    Ok(())
}
