//! Times against the peers', on the jobs that `benches/peers/python/glm.py` describes.

use anyhow::{Context, Result};
use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};
use uq_glm::{Case, Data, Family, Glm, OnlineGlm, OnlineModel, Rows};

use crate::bench::programs::Peers;
use crate::bench::report::Target;
use crate::bench::timing::{Race, Turn, agree, turn};
use crate::bench::{Args, Report, data};

const FITTERS: &[&str] = &["scikit-learn", "glum", "statsmodels"];

/// Each job, its rows and inputs, its peers, and the speed-up to reach.
const JOBS: [(&str, [usize; 2], &[&str], f64); 7] = [
    ("logistic", [1_000_000, 50], FITTERS, 4.0),
    ("poisson", [1_000_000, 50], FITTERS, 4.0),
    ("logistic", [1000, 10], FITTERS, 10.0),
    ("poisson", [1000, 10], FITTERS, 10.0),
    ("logistic", [20_000, 500], FITTERS, 2.0),
    ("sgd", [1_000_000, 50], &["scikit-learn"], 2.0),
    ("online", [10_000, 10], &["river"], 2.0),
];

/// Standard normal inputs, whose linear predictor has an sd of about 1, or ½ for counts.
fn generate(job: &str, [rows, inputs]: [usize; 2]) -> Result<(Vec<f64>, Vec<f64>)> {
    let mut random = data::seeded();
    let x: Vec<f64> = (0..rows * inputs).map(|_| random.sample(StandardNormal)).collect();
    let weights: Vec<f64> =
        (0..inputs).map(|i| (i as f64).cos() * (2.0 / inputs as f64).sqrt()).collect();
    let target = |x: &[f64]| {
        let f = 0.3 + uq_core::simd::dot(x, &weights);
        Ok(match job {
            "poisson" => random.sample(Poisson::new((0.5 * f).exp()).map_err(anyhow::Error::msg)?),
            "online" => f + random.sample::<f64, _>(StandardNormal),
            _ => f64::from(random.random_bool(Family::Binomial.link().mean(f))),
        })
    };
    let y = x.chunks(inputs).map(target).collect::<Result<_>>()?;
    Ok((x, y))
}

/// The check of the rows is timed too.
fn time(args: &Args, job: &str, x: &[f64], y: &[f64]) -> Result<Turn> {
    let (inputs, mut pass) = (x.len() / y.len(), None);
    let settings = Glm::builder(if job == "poisson" { Family::Poisson } else { Family::Binomial });
    let (time, first) = turn(args, || {
        let rows = Rows::new(x, inputs)?;
        let coefficients = match job {
            "sgd" => pass.insert(settings.one_pass(&Data::new(rows, y))?).coefficients(),
            "online" => {
                let mut glm = OnlineGlm::builder(Family::Gaussian).build(inputs)?;
                rows.iter().zip(y).try_for_each(|(x, &y)| glm.observe(x, y).map(drop))?;
                glm.coefficients()
            }
            _ => settings.fit(rows, y)?.coefficients(),
        };
        Ok(coefficients[1].estimate)
    })?;
    let Some(glm) = pass else { return Ok((time, first)) };
    let loss = |(x, y): (&[f64], &f64)| Ok(-(1.0 - y - glm.mean(x, Case::default())?).abs().ln());
    Ok((time, x.chunks(inputs).zip(y).map(loss).sum::<Result<f64>>()? / y.len() as f64))
}

pub(super) fn run(args: &Args, peers: Option<&Peers>, report: &mut Report) -> Result<()> {
    for (job, [rows, inputs], rivals, ratio) in JOBS {
        let rows = if args.quick { rows.min(100_000) } else { rows };
        let name = format!("{job}, {rows} x {inputs}");
        if args.skips(&name) {
            continue;
        }
        let (x, y) = generate(job, [rows, inputs])?;
        let file = peers.map(|_| super::peer_input::write_rows(&x, &y, report)).transpose()?;
        let theirs = |rival: &str, threads| {
            let (peers, file) = peers.zip(file.as_ref()).context("no peers")?;
            peers.glm(rival, job, file, inputs, threads).map(|own| (own[0], own[1]))
        };
        let (figure, rivals) = (
            if job == "sgd" { "log loss" } else { "coefficient" },
            if peers.is_some() { rivals } else { &[] },
        );
        let race =
            Race { name, unit: ("ms", 1e3), figure, rivals, speed_up: Target::AtLeast(ratio) };
        match race.run(args, report, || time(args, job, &x, &y), theirs)? {
            (ours, theirs) if job == "sgd" => theirs.iter().for_each(|theirs| {
                report.add(
                    format!("{}: log loss over the peer's", race.name),
                    ours / theirs,
                    Target::AtMost(1.0),
                )
            }),
            figures => agree(&race.name, figures, 1e-5)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeded_results_stay_as_they_are() -> Result<()> {
        let (args, mut text) = (Args { quick: true, ..Args::default() }, String::new());
        for (job, [rows, inputs], ..) in JOBS {
            let size = [rows.min(10_000), inputs.min(100)];
            let (x, y) = generate(job, size)?;
            text += &format!("{job}, {size:?}: {:.4e}\n", time(&args, job, &x, &y)?.1);
        }
        insta::assert_snapshot!(text);
        Ok(())
    }
}
