//! Adaptive NAGD with its defaults, against rivals that each get their best settings from a grid.

use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;
use uq_opt::{Averaging, Error, Optimiser, OptimiserBuilder, Rule, Schedule};

use super::problems::{self, Problem};
use crate::bench::report::Target;
use crate::bench::{Args, Report, plot};

/// One run.
pub(super) struct Trial {
    /// The samples used and the gap, at doubling budgets.
    path: Vec<(f64, f64)>,
    pub(super) steps: u64,
    seconds: f64,
}

impl Trial {
    pub(super) fn of(settings: &OptimiserBuilder, problem: &Problem) -> Result<Self> {
        let (mut optimiser, mut path, mut seconds) =
            (settings.build(&problem.start)?, Vec::new(), 0.0);
        for halvings in (0..8).rev() {
            optimiser.set_limits(problem.samples >> halvings, u64::MAX);
            let start = Instant::now();
            match optimiser.minimise(problem) {
                Err(Error::Diverged { .. }) => {
                    return Ok(Self { path: Vec::new(), steps: 0, seconds });
                }
                outcome => outcome?,
            };
            seconds += start.elapsed().as_secs_f64();
            path.push((optimiser.samples() as f64, (problem.gap)(&optimiser.solution())));
        }
        Ok(Self { path, steps: optimiser.steps(), seconds })
    }

    pub(super) fn gap(&self) -> f64 {
        self.path.last().map_or(f64::INFINITY, |last| last.1)
    }

    /// The run with the middle gap, over the seeds of a problem.
    fn median(settings: &OptimiserBuilder, seeds: &[&Problem]) -> Result<Self> {
        let run =
            |(seed, problem): (u64, &&Problem)| Self::of(&settings.clone().seed(seed), problem);
        let mut trials = (0..).zip(seeds).map(run).collect::<Result<Vec<_>>>()?;
        trials.sort_by(|a, b| a.gap().total_cmp(&b.gap()));
        Ok(trials.swap_remove(trials.len() / 2))
    }
}

/// Each rival's rule and batch size, and the ways in which it may damp its noise.
fn rivals(samples: u64) -> [(&'static str, Vec<OptimiserBuilder>); 4] {
    let ways = |rule: Rule, batch: u64| {
        let (plain, steps) = (Optimiser::plain(rule, 1.0).batch(batch as usize), samples / batch);
        let decay = |delay| plain.clone().schedule(Schedule::Decay { power: 1.0, delay });
        let last = [plain.clone(), decay(steps as f64 / 10.0), decay(steps as f64 / 100.0)];
        let averages = [Averaging::Late, Averaging::Tail { after: steps / 2 }];
        (last.to_vec(), averages.map(|averaging| plain.clone().averaging(averaging)).to_vec())
    };
    let any = |(last, averaged): (Vec<_>, Vec<_>)| [last, averaged].concat();
    let (sgd, averaged_sgd) = ways(Rule::Sgd, 1);
    [
        ("SGD", sgd),
        ("averaged SGD", averaged_sgd),
        ("momentum", any(ways(Rule::Unified { momentum: 0.9, shift: 0.0 }, 32))),
        ("Adam", any(ways(Rule::adamw(0.0), 32))),
    ]
}

/// The best of each way at each step from 2⁻¹² to 2⁴: found on a coarse grid for the first seed, then
/// among its neighbours for the median.
fn tune(ways: &[OptimiserBuilder], seeds: &[&Problem]) -> Result<OptimiserBuilder> {
    let best_of = |way: &OptimiserBuilder, powers: Vec<f64>, seeds: &[&Problem]| {
        let gap =
            |power: f64| Ok((Trial::median(&way.clone().step(power.exp2()), seeds)?.gap(), power));
        let gaps = powers.into_par_iter().map(gap).collect::<Result<Vec<_>>>()?;
        gaps.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("an empty grid")
    };
    let mut best = Vec::new();
    for way in ways {
        let (_, power) = best_of(way, (-12..=4).map(f64::from).collect(), &seeds[..1])?;
        let (gap, power) =
            best_of(way, (-2..=2).map(|i| power + 0.5 * f64::from(i)).collect(), seeds)?;
        best.push((gap, way.clone().step(power.exp2())));
    }
    Ok(best.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).context("no rival")?.1)
}

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let count = if args.quick { 1 } else { 5 };
    let mut panels = Vec::new();
    let streams = [
        (problems::ill_conditioned as fn(u64) -> Problem, Target::AtLeast(10.0), Target::None),
        (problems::noisy, Target::None, Target::AtMost(3.0)),
    ];
    for (make, gain, over_floor) in streams {
        let seeds: Vec<Problem> = (0..count).map(make).collect();
        let targets = [gain, over_floor, Target::AtLeast(50.0)];
        panels.push(race(&seeds.iter().collect::<Vec<_>>(), targets, report)?);
    }
    for problem in problems::classes(args)? {
        panels.push(race(&vec![&problem; count as usize], [Target::None; 3], report)?);
    }
    let networks: Vec<Problem> = (0..count).map(problems::network).collect();
    panels.push(race(&networks.iter().collect::<Vec<_>>(), [Target::None; 3], report)?);
    plot::log_log(&report.path("opt-races.svg"), ["samples", "gap"], &panels)
}

/// The targets are for the gain over SGD, the gap over the floor, and SGD's steps over ours.
fn race(
    seeds: &[&Problem],
    targets: [Target; 3],
    report: &mut Report,
) -> Result<(String, plot::Lines)> {
    let name = &seeds[0].name;
    let mut trials = vec![("adaptive NAGD", Trial::median(&Optimiser::builder(), seeds)?)];
    for (rival, ways) in rivals(seeds[0].samples) {
        trials.push((rival, Trial::median(&tune(&ways, seeds)?, seeds)?));
    }
    report.add(format!("{name}: samples"), seeds[0].samples as f64, Target::None);
    for (method, trial) in &trials {
        report.add(format!("{name}, {method}: gap"), trial.gap(), Target::None);
        report.add(format!("{name}, {method}: steps"), trial.steps as f64, Target::None);
        report.add(format!("{name}, {method}: ms"), 1e3 * trial.seconds, Target::None);
    }
    let [ours, sgd, averaged] = [0, 1, 2].map(|index| &trials[index].1);
    let gain = sgd.gap().min(averaged.gap()) / ours.gap();
    report.add(format!("{name}: the best SGD's gap over ours"), gain, targets[0]);
    if let Some(floor) = seeds[0].floor {
        report.add(format!("{name}: our gap over the floor"), ours.gap() / floor, targets[1]);
    }
    let fewer = averaged.steps as f64 / ours.steps as f64;
    report.add(format!("{name}: SGD's steps over ours"), fewer, targets[2]);
    let lines = trials.into_iter().map(|(method, trial)| (method.into(), trial.path));
    Ok((name.clone(), lines.collect()))
}
