//! The `stream` suite.

pub(super) mod accuracy;
mod baseline;
mod compression;
mod models;
mod soak;
mod speed;

use anyhow::Result;

use super::programs::{self, Peers};
use super::{Args, Report};

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let (uq, peers) = (programs::uq()?, args.peers.then(Peers::install).transpose()?);
    let streams = accuracy::streams(args)?;
    speed::rows(args, peers.as_ref(), report)?;
    let timed = streams.iter().find(|stream| stream.name == "gas_turbine").unwrap_or(&streams[0]);
    speed::slowest_row(timed, report)?;
    speed::whole_process(args, &uq, timed, peers.as_ref(), report)?;
    if args.speed {
        return Ok(());
    }
    accuracy::run(args, &streams, peers.as_ref(), report)?;
    models::run(args, &streams, peers.as_ref(), report)?;
    compression::run(args, &streams, report)?;
    soak::run(args, &uq, report)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::seeded;

    #[test]
    fn seeded_streams_score_as_they_did() -> Result<()> {
        let report = seeded::run(|args, report| {
            let streams = accuracy::streams(args)?;
            accuracy::run(args, &streams, None, report)?;
            models::run(args, &streams, None, report)
        })?;
        seeded::within(
            &report,
            0.03,
            &[
                ("jfk_weather: interval score", 7.66),
                ("seeded steady: interval score", 0.5843),
                ("seeded drift: interval score", 0.8391),
                ("jfk_weather, glm: interval score", 9.075),
                ("jfk_weather, from a fitted GLM: interval score", 7.839),
                ("seeded counts, gp: interval score", 17.84),
                ("seeded counts, glm: interval score", 52.34),
                ("seeded classes, gp: log loss", 0.1179),
                ("seeded classes, glm: log loss", 0.2346),
            ],
        )?;
        // A network retrains from where it was, so its path is the least steady.
        seeded::within(
            &report,
            0.1,
            &[
                ("jfk_weather, nn: interval score", 8.567),
                ("seeded counts, nn: interval score", 42.58),
                ("seeded classes, nn: log loss", 0.2643),
            ],
        )?;
        seeded::within(
            &report,
            0.01,
            &[
                ("jfk_weather: coverage", 0.9501),
                ("seeded steady: coverage", 0.9502),
                ("seeded drift: coverage", 0.9496),
                ("jfk_weather, glm: coverage", 0.9498),
                ("jfk_weather, nn: coverage", 0.9492),
                ("seeded counts, gp: coverage", 0.9827),
                ("seeded classes, gp: coverage", 0.9971),
            ],
        )
    }

    #[test]
    fn pruning_errs_as_it_did() -> Result<()> {
        let report =
            seeded::run(|args, report| compression::run(args, &accuracy::streams(args)?, report))?;
        seeded::within(
            &report,
            0.05,
            &[
                ("seeded: RMSE with random points", 0.1179),
                ("seeded: RMSE with the last rows", 0.1895),
                ("seeded, information gain: RMSE with 32 points", 0.1781),
                ("seeded, mean square: RMSE with 32 points", 0.1814),
                ("seeded, weighted KL: RMSE with 32 points", 0.1729),
                ("seeded, Hellinger 0.05: RMSE with 32 points", 0.3223),
                ("seeded, oldest: RMSE with 32 points", 0.2844),
                ("seeded, variational, batches of 500: RMSE with 32 points", 0.2788),
                ("seeded drift, information gain: RMSE with 32 points", 0.1901),
            ],
        )
    }
}
