//! How well a few points stand for a long stream, under each rule for pruning.

use anyhow::Result;
use rand::seq::{IndexedRandom, SliceRandom};
use uq_gp::{
    CompressedGp, Model, OnlineModel, Prediction, Prior, Profile, Pruning, Rows, StreamingGp,
    VariationalGp,
};

use super::accuracy::{Stream, WARM_UP};
use super::baseline::{Hyperparameters, WINDOW};
use crate::bench::data::{self, Flat, Row, Scales};
use crate::bench::plot::{self, Lines};
use crate::bench::report::Target;
use crate::bench::{Args, Report};

const DRAWS: usize = 3;

const RULES: [(&str, Pruning); 5] = [
    ("information gain", Pruning::InformationGain),
    ("mean square", Pruning::MeanSquare),
    ("weighted KL", Pruning::WeightedKl),
    ("Hellinger 0.05", Pruning::Hellinger { tolerance: 0.05 }),
    ("oldest", Pruning::Oldest),
];

pub(super) fn run(args: &Args, streams: &[Stream], report: &mut Report) -> Result<()> {
    let budgets = if args.quick { &[16, 32][..] } else { &[16, 32, 64, WINDOW] };
    let mut sets = vec![("seeded", data::generate(7000, 6, 0.0, 0.0), 5000)];
    if let Some(folder) = &args.data {
        sets.push(("kin8nm", data::read_all(&folder.join("uci/kin8nm.csv"))?, 7000));
        sets.push(("kin40k", data::read_all(&folder.join("uci/kin40k.csv"))?, 12_000));
    }
    let mut panels = Vec::new();
    for (name, rows, streamed) in sets {
        panels.push((format!("budget ({name})"), steady(name, rows, streamed, budgets, report)?));
    }
    draw("steady", "Pruning with no drift", std::mem::take(&mut panels), report)?;
    for Stream { name, rows, .. } in streams
        .iter()
        .filter(|own| ["seeded drift", "gas_turbine", "sarcos_test"].contains(&own.name))
    {
        let rows = &rows[..rows.len().min(6000)];
        let error = |pruning, budget| {
            let mut gp =
                StreamingGp::builder().budget(budget).pruning(pruning).build(rows[0].0.len())?;
            let squares = rows
                .iter()
                .map(|(x, y)| Ok((gp.observe(x, *y)?.mean() - y).powi(2)))
                .collect::<Result<Vec<f64>>>()?;
            Ok((squares[WARM_UP..].iter().sum::<f64>() / (rows.len() - WARM_UP) as f64).sqrt())
        };
        panels.push((format!("budget ({name})"), each_rule(name, budgets, error, report)?));
    }
    draw("drift", "Pruning under drift: the error of the forecasts", panels, report)
}

fn draw(name: &str, title: &str, panels: Vec<(String, Lines)>, report: &Report) -> Result<()> {
    let panels: Vec<(&str, Lines)> =
        panels.iter().map(|(quantity, lines)| (&quantity[..], lines.clone())).collect();
    plot::errors(&report.path(&format!("stream-pruning-{name}.svg")), title, &panels)
}

/// The `error` of each rule at each budget. That at the last is reported.
fn each_rule(
    name: &str,
    budgets: &[usize],
    error: impl Fn(Pruning, usize) -> Result<f64>,
    report: &mut Report,
) -> Result<Lines> {
    RULES
        .iter()
        .map(|&(rule, pruning)| line(name, rule, budgets, |budget| error(pruning, budget), report))
        .collect()
}

fn line(
    name: &str,
    method: &str,
    budgets: &[usize],
    error: impl Fn(usize) -> Result<f64>,
    report: &mut Report,
) -> Result<(String, Vec<(f64, f64)>)> {
    let points = budgets
        .iter()
        .map(|&budget| Ok((budget as f64, error(budget)?)))
        .collect::<Result<Vec<_>>>()?;
    points.last().inspect(|(budget, error)| {
        report.add(format!("{name}, {method}: RMSE with {budget} points"), *error, Target::None)
    });
    Ok((method.into(), points))
}

/// The test error after a shuffled stream, with fixed hyperparameters.
fn steady(
    name: &str,
    mut rows: Vec<Row>,
    streamed: usize,
    budgets: &[usize],
    report: &mut Report,
) -> Result<Lines> {
    let mut rng = data::seeded();
    rows.shuffle(&mut rng);
    let scales = Scales::of(&rows[..800]);
    let rows: Vec<Row> = rows.iter().map(|row| scales.apply(row)).collect();
    let ((stream, test), inputs) = (rows.split_at(streamed), rows[0].0.len());
    let mut hyperparameters = Hyperparameters::new(Profile::Rbf, inputs);
    hyperparameters.tune(&stream[..800])?;
    let prior = Prior::new(hyperparameters.kernel()?, hyperparameters.noise_sd());

    let rmse = |predict: &dyn Fn(&[f64]) -> uq_gp::Result<Prediction>| -> Result<f64> {
        let squares: uq_gp::Result<f64> =
            test.iter().map(|(x, y)| Ok((predict(x)?.mean() - y).powi(2))).sum();
        Ok(scales.1.spread * (squares? / test.len() as f64).sqrt())
    };
    let after_stream = |mut gp: CompressedGp| {
        stream.iter().try_for_each(|(x, y)| gp.observe(x, *y).map(drop))?;
        rmse(&|x| gp.forecast(x, 1.0))
    };
    let mut random = 0.0;
    for _ in 0..DRAWS {
        let points: Vec<f64> =
            stream.sample(&mut rng, WINDOW).flat_map(|row| &row.0).copied().collect();
        random += after_stream(CompressedGp::with_dictionary(
            prior.clone(),
            Rows::new(&points, inputs)?,
        )?)? / DRAWS as f64;
    }
    let last = hyperparameters.fit(&stream[streamed - WINDOW..])?;
    report.add(
        format!("{name}: RMSE with pruning"),
        after_stream(CompressedGp::new(prior.clone(), WINDOW)?)?,
        Target::AtMost(random),
    );
    report.add(format!("{name}: RMSE with random points"), random, Target::None);
    report.add(
        format!("{name}: RMSE with the last rows"),
        rmse(&|x| last.predict_one(x))?,
        Target::None,
    );
    for tolerance in [0.05, 0.2, 0.4].into_iter().filter(|_| budgets.contains(&WINDOW)) {
        let mut gp = CompressedGp::new(prior.clone(), 512)?
            .with_pruning(Pruning::Hellinger { tolerance })?;
        stream.iter().try_for_each(|(x, y)| gp.observe(x, *y).map(drop))?;
        report.add(
            format!("{name}, Hellinger {tolerance}: points kept, of up to 512"),
            gp.points() as f64,
            Target::None,
        );
        report.add(
            format!("{name}, Hellinger {tolerance}: RMSE with those"),
            rmse(&|x| gp.forecast(x, 1.0))?,
            Target::None,
        );
    }
    let pruned = |pruning, budget| {
        after_stream(CompressedGp::new(prior.clone(), budget)?.with_pruning(pruning)?)
    };
    let mut lines = each_rule(name, budgets, pruned, report)?;
    let in_batches = |budget| {
        let mut gp = VariationalGp::new(prior.kernel.clone(), prior.noise_sd, budget)?;
        for batch in stream.chunks(500).map(Flat::of) {
            gp.update(batch.x()?, &batch.y)?;
        }
        rmse(&|x| gp.predict_one(x))
    };
    lines.push(line(name, "variational, batches of 500", budgets, in_batches, report)?);
    Ok(lines)
}
