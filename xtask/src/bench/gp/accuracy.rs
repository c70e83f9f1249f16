//! Test scores with default settings.

use anyhow::Result;
use uq_gp::{ExactGp, SparseGp};

use crate::bench::report::Target;
use crate::bench::sets::Set;
use crate::bench::{Args, Report};

/// Each set, whether it is for the sparse GP, and the NLL to reach. wine-red repeats rows across
/// training and test, so its figure shows nothing.
const SETS: [(&str, bool, Option<f64>); 12] = [
    ("yacht", false, Some(-0.05)),
    ("energy", false, Some(0.72)),
    ("concrete", false, Some(3.00)),
    ("wine-red", false, None),
    ("kin8nm", true, Some(-1.15)),
    ("power", true, Some(2.77)),
    ("naval", true, Some(-9.0)),
    ("kin40k", true, Some(-0.29)),
    ("protein", true, Some(2.87)),
    ("pumadyn32nm", true, None),
    ("elevators", true, None),
    ("pol", true, None),
];

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    score(&Set::seeded(1000), false, 1, None, report)?;
    score(&Set::seeded(if args.quick { 3000 } else { 10_000 }), true, 1, None, report)?;
    for (name, sparse, target) in SETS {
        let all_splits =
            if sparse { args.long && target.is_some() && name != "kin40k" } else { !args.quick };
        if let Some(set) = Set::load(args, name)?.filter(|_| !(sparse && args.quick)) {
            // A target is for the mean over all the splits; kin40k's is for the first.
            let target = target.filter(|_| all_splits || name == "kin40k");
            score(&set, sparse, if all_splits { usize::MAX } else { 1 }, target, report)?;
        }
    }
    Ok(())
}

fn score(
    set: &Set,
    sparse: bool,
    splits: usize,
    target: Option<f64>,
    report: &mut Report,
) -> Result<()> {
    let target = target.map_or(Target::None, Target::AtMost);
    match sparse {
        true => {
            set.score("sparse GP", splits, target, report, |x, y| SparseGp::builder().fit(x, y))
        }
        false => set.score("exact GP", splits, target, report, |x, y| ExactGp::builder().fit(x, y)),
    }
}
