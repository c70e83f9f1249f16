//! `cargo xtask bench`.

mod args;
mod calibrate;
mod data;
mod features;
mod glm;
mod gp;
mod nn;
mod opt;
mod plot;
mod programs;
mod report;
mod scale;
#[cfg(test)]
mod seeded;
mod sets;
mod stream;
mod timing;

use anyhow::{Result, ensure};

pub(crate) use args::Args;
use args::SEED;
use report::Report;

pub(crate) fn run(args: &Args) -> Result<()> {
    type Suite = fn(&Args, &mut Report) -> Result<()>;
    let mut missed = Vec::new();
    for (name, suite) in [
        ("stream", stream::run as Suite),
        ("gp", gp::run),
        ("opt", opt::run),
        ("glm", glm::run),
        ("nn", nn::run),
        ("calibrate", calibrate::run),
        ("features", features::run),
    ] {
        if args.suites.is_empty() || args.suites.iter().any(|wanted| wanted == name) {
            let mut report = Report::new(name, crate::process::root().join("target/bench"))?;
            suite(args, &mut report)?;
            missed.extend(report.finish()?);
        }
    }
    ensure!(!args.check || missed.is_empty(), "missed: {}", missed.join("; "));
    Ok(())
}
