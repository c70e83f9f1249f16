//! The `glm` suite: speed beside the peers, and correct digits on NIST's reference problems.

mod nist;
mod peer_input;
mod speed;

use anyhow::Result;

use super::programs::Peers;
use super::{Args, Report};

const SCALE: [(&str, &str); 4] = [
    (
        "uq fit, logistic",
        "fit scale.csv --target up --ignore y --model glm --family binomial --out scale.uq",
    ),
    ("uq fit, Gaussian", "fit scale.csv --target y --ignore up --model glm --out scale.uq"),
    ("uq predict", "predict scale.uq scale.csv"),
    ("uq score", "score scale.uq scale.csv"),
];

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let peers = args.peers.then(Peers::install).transpose()?;
    speed::run(args, peers.as_ref(), report)?;
    if args.speed {
        return Ok(());
    }
    super::scale::run(args, &SCALE, report)?;
    args.data
        .as_ref()
        .map_or(Ok(()), |folder| nist::run(&folder.join("nist"), peers.as_ref(), report))
}
