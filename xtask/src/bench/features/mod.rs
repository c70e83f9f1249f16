//! The `features` suite: everything that users call, against the time that its operations explain.
//!
//! Sizes are odd, and nothing here is among the work that has a target against a peer.

mod command;
mod distributions;
mod glm;
mod gp;
mod harness;
mod machine;
mod nn;
mod streams;

use anyhow::Result;
use rayon::ThreadPoolBuilder;

use super::report::Target;
use super::{Args, Report};
use harness::{Bench, Finding, Job};
use machine::Machine;

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).build();
    let uq = super::programs::uq()?;
    let mut bench = Bench {
        args,
        machine: Machine::measure(report)?,
        pools: [pool(1)?, pool(2)?],
        findings: Vec::new(),
    };
    if args.only.is_empty() {
        command::reading(args.quick, report)?;
    }
    for part in [gp::run, streams::run, glm::run, nn::run, distributions::run] {
        part(&mut bench)?;
    }
    command::run(&mut bench, &uq, &report.path("features"))?;

    println!("each one's time over that which its operations explain, worst first");
    bench.findings.sort_by(|a, b| b.distance.total_cmp(&a.distance));
    for Finding { name, distance, details } in bench.findings {
        report.add_with(name, distance, Target::AtMost(3.0), details);
    }
    Ok(())
}
