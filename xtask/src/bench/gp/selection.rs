//! Error against the number of inducing points and against time, for each way of choosing them.

use anyhow::Result;
use uq_gp::{ExactGp, Selection, Setting, SparseGp, SparseGpBuilder, Subspace, kernel};

use crate::bench::data::Flat;
use crate::bench::report::Target;
use crate::bench::sets::Set;
use crate::bench::{Args, Report, plot};

const RULES: [(&str, Selection); 5] = [
    ("uniform", Selection::Uniform),
    ("pivoted", Selection::Pivoted),
    ("randomly pivoted", Selection::RandomlyPivoted),
    ("information gain", Selection::InformationGain),
    ("mean square", Selection::MeanSquare { gap: 0.0 }),
];

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let sets = [Set::load(args, "kin40k")?, Set::load(args, "pumadyn32nm")?];
    let sets = if args.data.is_some() {
        sets.into_iter().flatten().collect()
    } else {
        vec![Set::seeded(5000)]
    };
    sets.iter().try_for_each(|set| compare(set, args, report))
}

fn compare(set: &Set, args: &Args, report: &mut Report) -> Result<()> {
    let (split, mut panels) =
        (set.first_split()?, [("inducing variables", Vec::new()), ("seconds", Vec::new())]);
    let pilot = Flat::of(&split.train[..2000]);
    let pilot = ExactGp::builder().kernel(kernel::rbf()).fit(pilot.x()?, &pilot.y)?;
    let fixed = SparseGp::builder()
        .kernel(pilot.kernel().to_kernel(|parameter| Setting::fixed(parameter.value)))
        .noise_sd(pilot.noise_sd().value)
        .moving(false);
    let sizes: &[usize] = if args.quick { &[16, 64] } else { &[16, 32, 64, 128, 256, 512] };

    let mut line = |name: &str,
                    seeds: u64,
                    settings: &dyn Fn(usize) -> SparseGpBuilder|
     -> Result<()> {
        let mut points = [Vec::new(), Vec::new()];
        for &m in sizes {
            let trials =
                (0..seeds).map(|seed| split.trial(|x, y| settings(m).seed(seed).fit(x, y)));
            let trials = trials.collect::<Result<Vec<_>>>()?;
            let rmse = trials.iter().map(|trial| trial.1.rmse).sum::<f64>() / seeds as f64;
            let seconds = trials.iter().map(|trial| trial.0).fold(f64::INFINITY, f64::min);
            report.add(format!("{}, {name}, m = {m}: RMSE", set.name), rmse, Target::None);
            report.add(format!("{}, {name}, m = {m}: seconds", set.name), seconds, Target::None);
            points[0].push((m as f64, rmse));
            points[1].push((seconds, rmse));
        }
        panels
            .iter_mut()
            .zip(points)
            .for_each(|(panel, points)| panel.1.push((name.to_owned(), points)));
        Ok(())
    };
    for (name, rule) in RULES {
        line(name, 3, &|m| fixed.clone().selection(rule).inducing(m))?;
    }
    if args.long || args.data.is_none() {
        line("subspace", 1, &|m| fixed.clone().subspace(Subspace::Rank(m)).inducing(1))?;
    }
    line("default, tuned and moved", 1, &|m| SparseGp::builder().inducing(m))?;
    let file = format!("selection-{}.svg", set.name.replace(' ', "-"));
    plot::errors(&report.path(&file), &set.name, &panels)?;

    // What is left of the difference between the rules after a whole default fit.
    for (name, rule) in RULES.into_iter().filter(|_| !args.quick) {
        let (seconds, scores) =
            split.trial(|x, y| SparseGp::builder().selection(rule).inducing(128).fit(x, y))?;
        report.add(
            format!("{}, {name}, tuned and moved, m = 128: RMSE", set.name),
            scores.rmse,
            Target::None,
        );
        report.add(
            format!("{}, {name}, tuned and moved, m = 128: seconds", set.name),
            seconds,
            Target::None,
        );
    }
    Ok(())
}
