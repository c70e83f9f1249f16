//! The `gp` suite: the exact and the sparse GP.

mod accuracy;
mod memory;
mod selection;
mod speed;

use anyhow::Result;

use super::programs::Peers;
use super::{Args, Report};

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let peers = args.peers.then(Peers::install).transpose()?;
    speed::run(args, peers.as_ref(), report)?;
    if args.speed {
        return Ok(());
    }
    memory::run(args, report)?;
    accuracy::run(args, report)?;
    selection::run(args, report)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::seeded;

    #[test]
    fn seeded_fits_score_as_they_did() -> Result<()> {
        seeded::within(
            &seeded::run(accuracy::run)?,
            0.03,
            &[
                ("1000 seeded rows, exact GP: NLL, splits 1 to 1", -0.662),
                ("1000 seeded rows, exact GP: RMSE", 0.1259),
                ("3000 seeded rows, sparse GP: NLL, splits 1 to 1", -0.7659),
                ("3000 seeded rows, sparse GP: RMSE", 0.1197),
            ],
        )
    }

    #[test]
    fn chosen_points_err_as_they_did() -> Result<()> {
        let report = seeded::run(selection::run)?;
        let all = seeded::rounded(&report, "m = 64: RMSE");
        let fixed: String =
            all.split_inclusive('\n').filter(|line| !line.contains("tuned")).collect();
        insta::assert_snapshot!(fixed);
        Ok(())
    }
}
