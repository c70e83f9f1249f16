//! The `nn` suite: networks.

mod accuracy;
mod classes;
mod methods;
mod speed;

use anyhow::Result;

use super::programs::Peers;
use super::{Args, Report};

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    speed::run(args, args.peers.then(Peers::install).transpose()?.as_ref(), report)?;
    if args.speed {
        return Ok(());
    }
    accuracy::run(args, report)?;
    classes::run(args, report)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::seeded;

    #[test]
    fn seeded_fits_score_as_they_did() -> Result<()> {
        let report = seeded::run(accuracy::run)?;
        seeded::within(
            &report,
            0.15,
            &[
                ("1000 seeded rows, ensemble: NLL, splits 1 to 1", -0.5565),
                ("1000 seeded rows, dropout: NLL, splits 1 to 1", -0.3905),
                ("1000 seeded rows, Laplace: NLL, splits 1 to 1", -0.5451),
            ],
        )?;
        seeded::within(
            &report,
            0.05,
            &[
                ("1000 seeded rows, ensemble: RMSE", 0.1452),
                ("1000 seeded rows, dropout: RMSE", 0.1674),
                ("1000 seeded rows, Laplace: RMSE", 0.1425),
            ],
        )
    }
}
