//! The peak memory of the whole `uq fit` process.

use anyhow::Result;

use crate::bench::report::Target;
use crate::bench::{Args, Report, programs, scale};

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    if !cfg!(target_os = "linux") || args.quick {
        return Ok(());
    }
    scale::write(&report.path("scale.csv"), 4000)?;
    let words = "fit scale.csv --target y --ignore up --model gp --out scale.uq";
    let (_, peak) = scale::capped(&programs::uq()?, words, 4000, &report.path(""))?;
    let doubles = peak / (8e-6 * 4000.0 * 4000.0);
    report.add("exact fit of 4,000 rows: peak memory in n² doubles", doubles, Target::AtMost(2.5));
    scale::run(
        args,
        &[("uq fit, sparse GP", &words.replace("model gp", "model sparse-gp"))],
        report,
    )
}
