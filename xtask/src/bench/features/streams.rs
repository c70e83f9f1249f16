//! A row through each online model.

use anyhow::Result;
use uq_glm::{OnlineGlm, StreamingGlm};
use uq_gp::{
    CompressedGp, Family, OnlineModel, Prior, Profile, Pruning, Stationary, StreamingGp,
    VariationalGp,
};
use uq_nn::StreamingNetwork;

use super::gp::{row, table};
use super::machine::Unit::{Call, Double, Single};
use super::machine::{Cost, traffic};
use super::{Bench, Job};
use crate::bench::data::{self, Row};

const RULES: [(&str, Pruning); 5] = [
    ("information gain", Pruning::InformationGain),
    ("mean square", Pruning::MeanSquare),
    ("weighted KL", Pruning::WeightedKl),
    ("Hellinger", Pruning::Hellinger { tolerance: 0.02 }),
    ("oldest", Pruning::Oldest),
];

/// So many `passes` over a triangle of the dictionary and as many over the posterior's. A forecast
/// takes one, learning three, and each point that comes or goes three more.
fn filter(inputs: usize, points: usize, passes: f64) -> Cost {
    let size = 4.0 * ((points * points) as f64 + ((points + inputs + 2) as f64).powi(2));
    row(inputs, points, 0.0)
        + traffic(passes * size, size)
        + Double * (60.0 * points as f64)
        + Call * (10.0 * passes)
}

/// The guards and calibration, and any interval of whole numbers.
fn wrapper(inputs: usize, family: Family) -> Cost {
    Call * (60.0 + inputs as f64 + if family == Family::Gaussian { 0.0 } else { 300.0 })
}

/// A row of the default GP, with its share of tuning: every 4,096 rows, 40 gradients on 512.
pub(super) fn default_gp(inputs: usize, family: Family) -> Cost {
    let tuning =
        Double * (40.0 / 4096.0 * 512f64.powi(2) * (256.0 + 4.5 * (inputs + 4) as f64 + 100.0));
    filter(inputs + 4, 128, 4.0) + wrapper(inputs, family) + tuning
}

/// Three solves and an update, each of which waits for a root or a division in every column.
fn linear(inputs: usize) -> Cost {
    let p = inputs as f64 + 1.0;
    traffic(20.0 * p * p, 4.0 * p * p) + Call * (10.0 + 3.0 * p)
}

pub(super) fn default_glm(inputs: usize, family: Family) -> Cost {
    linear(inputs + 4) + wrapper(inputs, family)
}

/// A forecast and an update of the last layer, and training on about 100 rows for each new one.
pub(super) fn default_network(inputs: usize, family: Family) -> Cost {
    let weights = 48.0 * (inputs + 4 + 48) as f64;
    linear(48) + wrapper(inputs, family) + Single * (100.0 * (3.0 * weights + 96.0 * 50.0))
}

/// Times `count` rows of a drifting stream at a time, after the first `skipped`.
fn job(
    (inputs, family): (usize, Family),
    [skipped, count]: [usize; 2],
    cost: Cost,
    mut observe: impl FnMut(&Row) -> uq_gp::Result<f64> + Send + 'static,
) -> Result<Job> {
    let mut all = data::generate(20_011, inputs, 0.5, 1e-3);
    for (_, y) in &mut all {
        *y = match family {
            Family::Gaussian => *y,
            Family::Binomial => f64::from(*y > 0.0),
            _ => (3.0 * y.exp()).floor(),
        };
    }
    all[..skipped].iter().try_for_each(|row| observe(row).map(drop))?;
    let mut next = skipped..;
    Job::new(cost * count as f64, move || {
        next.by_ref().take(count).map(|i| observe(&all[i % all.len()])).sum::<uq_gp::Result<f64>>()
    })
}

pub(super) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let prior = Prior::new(Stationary::new(Profile::Matern52, 1.0, &[2.0; 7])?, 0.1);
    let budgets: &[usize] = if bench.args.quick { &[16, 101] } else { &[16, 101, 1024] };
    for ((name, rule), &budget) in
        RULES.into_iter().flat_map(|rule| budgets.iter().map(move |budget| (rule, budget)))
    {
        let cost = match rule {
            Pruning::InformationGain => filter(7, budget, 4.0),
            Pruning::Hellinger { .. } => filter(7, budget, 9.0),
            Pruning::WeightedKl => {
                filter(7, budget, 9.0) + Double * (0.5 * (budget as f64).powi(3))
            }
            _ => filter(7, budget, 9.0),
        };
        bench.once(format!("pruning by {name}: a row with {budget} points"), || {
            let mut gp = CompressedGp::new(prior.clone(), budget)?.with_pruning(rule)?;
            let skipped = budget + if rule == Pruning::WeightedKl { 1 } else { 500 };
            job((7, Family::Gaussian), [skipped, 1], cost, move |(x, y)| {
                Ok(gp.observe(x, *y)?.mean())
            })
        })?;
    }
    bench.sized("variational GP: a batch of 503 rows, with 51 points", 51, |points| {
        let (all, m) = (table(503, 7), points as f64);
        let mut gp = VariationalGp::new(prior.kernel.clone(), 0.1, points)?;
        let cost = row(7, points, 3.0) * (503.0 + m)
            + Double * (4.0 * m.powi(3))
            + traffic(4.0 * (503.0 + m) * m * m, 8.0 * (503.0 + m) * m);
        Job::new(cost, move || anyhow::Ok(gp.update(all.x()?, &all.y)?))
    })?;

    let shapes = [
        (1, Family::Gaussian),
        (100, Family::Gaussian),
        (7, Family::Poisson),
        (7, Family::Binomial),
    ];
    // A span of 4,096 rows has one retuning or retraining.
    let span = if bench.args.quick { [300, 64] } else { [4200, 4096] };
    for shape @ (inputs, family) in shapes {
        let name = |model: &str| format!("{model}, {family}, {inputs} inputs: {} rows", span[1]);
        bench.once(name("streaming GP"), || {
            let mut stream = StreamingGp::builder().family(family).build(inputs)?;
            job(shape, span, default_gp(inputs, family), move |(x, y)| {
                Ok(stream.observe(x, *y)?.mean())
            })
        })?;
        bench.once(name("streaming GLM"), || {
            let mut stream = StreamingGlm::builder().family(family).build(inputs)?;
            job(shape, span, default_glm(inputs, family), move |(x, y)| {
                Ok(stream.observe(x, *y)?.mean())
            })
        })?;
        bench.once(name("streaming network"), || {
            let mut stream = StreamingNetwork::builder().family(family).build(inputs)?;
            job(shape, span, default_network(inputs, family), move |(x, y)| {
                Ok(stream.observe(x, *y)?.mean())
            })
        })?;
        bench.once(name("online GLM"), || {
            let (mut glm, search) =
                (OnlineGlm::builder(family).build(inputs)?, f64::from(family != Family::Gaussian));
            job(shape, span, linear(inputs) + Call * (60.0 * search), move |(x, y)| {
                Ok(glm.observe(x, *y)?.mean())
            })
        })?;
    }
    Ok(())
}
