//! Test scores with default settings, beside published ones.

use anyhow::Result;
use uq_nn::Network;

use super::methods::METHODS;
use crate::bench::report::Target;
use crate::bench::sets::Set;
use crate::bench::{Args, Report};

/// Each set and whether it is large; then the NLL to reach, and those of MC dropout (Gal's 2018
/// figures), deep ensembles (Lakshminarayanan et al.) and the best published method.
const SETS: [(&str, bool, [f64; 4]); 8] = [
    ("yacht", false, [0.15, 1.25, 1.18, 0.20]),
    ("energy", false, [0.50, 1.21, 1.38, 0.60]),
    ("concrete", false, [2.90, 2.93, 3.06, 2.93]),
    ("wine-red", false, [0.94, 0.93, 0.94, 0.91]),
    ("kin8nm", true, [-1.31, -1.14, -1.20, -1.30]),
    ("power", true, [2.75, 2.80, 2.79, 2.77]),
    ("naval", true, [-6.8, -4.45, -5.63, -9.35]),
    ("protein", true, [2.60, 2.87, 2.83, 2.81]),
];

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    score(&Set::seeded(1000), 1, Target::None, report)?;
    for (name, is_large, [target, published @ ..]) in SETS {
        let Some(set) = Set::load(args, name)?.filter(|_| !(is_large && args.quick)) else {
            continue;
        };
        // A target is for the mean over all the splits.
        match if is_large { args.long } else { !args.quick } {
            true => score(&set, usize::MAX, Target::AtMost(target), report)?,
            false => score(&set, 1, Target::None, report)?,
        }
        for (method, nll) in
            ["MC dropout", "deep ensembles", "the best method"].iter().zip(published)
        {
            report.add(format!("{name}: published NLL, {method}"), nll, Target::None);
        }
    }
    Ok(())
}

fn score(set: &Set, splits: usize, target: Target, report: &mut Report) -> Result<()> {
    for (index, (name, method)) in METHODS.into_iter().enumerate() {
        // The other methods take the first five splits of a large set.
        let (splits, target) = match index {
            0 => (splits, target),
            _ => (if set.len() > 5000 { splits.min(5) } else { splits }, Target::None),
        };
        set.score(name, splits, target, report, |x, y| {
            Network::builder().method(method).fit(x, y)
        })?;
    }
    Ok(())
}
