//! Tunes an exact GP: several starts on a few hundred rows, then the best on ever more.

use faer::Mat;
use rand::RngExt;
use rand::seq::SliceRandom;
use uq_core::{Moments, Result};
use uq_opt::Lbfgs;

use super::Table;
use crate::batch::{Limits, Process, Settings, Tuner};

/// The lead in log evidence that a later kernel needs over the first. On a few rows, a smoother one
/// often wins by chance, and its intervals are then too narrow.
const HANDICAP: f64 = 2.0;

/// A search, and the hyperparameters that its coordinates belong to.
type Search<'a> = (&'a Process, Lbfgs);

/// The one of `starts`, with the hyperparameters, that has the most evidence.
pub(crate) fn tune(
    starts: &[Process],
    table: &Table,
    settings: &Settings,
    rng: &mut impl RngExt,
    tuner: &mut Tuner<'_>,
) -> Result<Process> {
    let evaluations = settings.max_evaluations.unwrap_or(200);
    if table.len() < 2 || starts[0].free().next().is_none() || evaluations == 0 {
        return Ok(starts[0].clone());
    }
    let mut sizes = vec![table.len()];
    while sizes[0] > 400 {
        sizes.insert(0, (sizes[0] / 3).max(200));
    }
    let order = clustered_order(table, sizes.iter().rev().nth(1).map_or(0, |&size| size), rng);
    let mut searches = Vec::new();
    for (index, start) in starts.iter().enumerate() {
        // Terms can trade parts, so each further one adds peaks.
        let count = settings.restarts.unwrap_or((5 * start.covariance.terms().len() - 2).min(20));
        let own = restarts(start, table, if index == 0 { count } else { 0 }, rng)?;
        searches.extend(own.into_iter().map(|search| (start, search)));
    }

    for (stage, &size) in sizes.iter().enumerate() {
        let last = size == table.len();
        let rows = if last { table.clone() } else { table.select(&order[..size]) };
        let evidence = |start: &Process, at: &[f64], storage: &mut Mat<f64>| {
            let evidence = rows.evidence(&start.at(at), storage)?;
            let mut slopes: Vec<f64> = start.slopes(&evidence).collect();
            let handicap = if std::ptr::eq(start, &starts[0]) { 0.0 } else { HANDICAP };
            Ok((evidence.value + start.log_prior(at, &mut slopes) - handicap, slopes))
        };
        let limits = Limits { evaluations, steps: 3, gain: if last { 0.05 } else { 0.3 } };
        if stage == 0 {
            let (owners, each): (Vec<&Process>, Vec<&mut Lbfgs>) =
                searches.iter_mut().map(|(start, search)| (*start, search)).unzip();
            let own = |index: usize, at: &[f64]| evidence(owners[index], at, &mut Mat::new());
            let heights = tuner.climb_together(
                "trying starts",
                each.into_iter(),
                size,
                Limits { gain: 0.3, ..limits },
                own,
            )?;
            // Steps on more rows are dear, so a choice of kernels is narrowed to two.
            searches = best_peaks(heights, searches, if starts.len() > 1 { 2 } else { 3 });
            if !last {
                continue;
            }
        }
        let mut storage = Mat::new();
        let mut climb = |(start, search): &mut Search<'_>, name, limits| {
            tuner.climb(name, search, size, limits, |at| evidence(start, at, &mut storage))
        };
        if stage > 0 && searches.len() > 1 {
            // More rows may put the best peaks in another order.
            let brief = Limits { evaluations: evaluations.min(4), ..limits };
            let heights = searches
                .iter_mut()
                .map(|search| climb(search, "trying starts", brief))
                .collect::<Result<_>>()?;
            searches = best_peaks(heights, searches, 1);
        }
        climb(&mut searches[0], "tuning", limits)?;
    }
    let (start, search) = &searches[0];
    Ok(start.at(search.best()).tuned_on(table.len()))
}

/// Up to `count` searches that found distinct and promising peaks, the best first.
fn best_peaks<'a>(heights: Vec<f64>, searches: Vec<Search<'a>>, count: usize) -> Vec<Search<'a>> {
    let mut ranked: Vec<_> = heights.into_iter().zip(searches).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut peaks: Vec<(f64, Search<'a>)> = Vec::new();
    for (height, search) in ranked {
        if !peaks
            .iter()
            .any(|(known, other)| std::ptr::eq(other.0, search.0) && known - height < 1.0)
        {
            peaks.push((height, search));
        }
    }
    let least = peaks[0].0 - 20.0;
    peaks.into_iter().take(count).take_while(|peak| peak.0 >= least).map(|peak| peak.1).collect()
}

/// The first start, one with lengths near the gaps between rows, and others in between.
fn restarts(
    first: &Process,
    table: &Table,
    count: usize,
    rng: &mut impl RngExt,
) -> Result<Vec<Lbfgs>> {
    let gaps = (table.len() as f64).powf(-1.0 / table.points.inputs() as f64);
    let shortest = (10.0 * gaps).min(0.3);
    let terms = first.covariance.terms().len();
    let any_guess = first.free().any(|parameter| parameter.guessed);
    let start = |index: usize| match index {
        0 => first.clone(),
        1 => first.shaken(&vec![shortest; terms], 0.0, rng),
        _ => {
            let factors: Vec<f64> =
                (0..terms).map(|_| shortest.powf(rng.random_range(-0.5..1.0))).collect();
            first.shaken(&factors, 0.7, rng)
        }
    };
    let starts = (0..=if any_guess { count } else { 0 }).map(start).chain(past_gaps(first, table));
    starts.map(|start| Tuner::search(&start, 0)).collect()
}

/// A start for inputs whose sd is mostly empty space, because of a far value or of distant clusters.
fn past_gaps(first: &Process, table: &Table) -> Option<Process> {
    let (mut start, mut changed) = (first.clone(), false);
    for length in
        start.free_mut().filter(|parameter| parameter.guessed && parameter.name == "length")
    {
        let Some(mut values) = length.input.map(|input| table.points.columns()[input].clone())
        else {
            continue;
        };
        values.sort_by(f64::total_cmp);
        let mut gaps: Vec<f64> =
            values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
        gaps.sort_by(f64::total_cmp);
        let occupied =
            gaps.get(gaps.len() / 2).map_or(f64::INFINITY, |gap| gap * gaps.len() as f64);
        if occupied < 0.03 * length.value {
            length.set(occupied);
            changed = true;
        }
    }
    changed.then_some(start)
}

/// `count` rows: random ones, each followed by its two nearest neighbours. Any first part of them thus
/// shows both broad and fine structure.
fn clustered_order(table: &Table, count: usize, rng: &mut impl RngExt) -> Vec<usize> {
    let columns = table.points.columns();
    let scales: Vec<_> =
        columns.iter().map(|column| column.iter().copied().collect::<Moments>().scale()).collect();
    let mut left: Vec<usize> = (0..table.len()).collect();
    left.shuffle(rng);
    let (mut order, mut squares) = (Vec::new(), vec![0.0; table.len()]);
    while let Some(seed) = left.pop().filter(|_| order.len() < count) {
        order.push(seed);
        squares.fill(0.0);
        for (column, scale) in columns.iter().zip(&scales).filter(|(_, scale)| !scale.is_flat()) {
            let (own, unit) = (column[seed], scale.spread.recip());
            squares.iter_mut().zip(column).for_each(|(sum, x)| *sum += ((x - own) * unit).powi(2));
        }
        for _ in 0..2 {
            // Coarse distances keep ties, which rounding would break differently in other units.
            let nearest = (0..left.len()).min_by_key(|&i| (squares[left[i]] as f32).to_bits() >> 8);
            order.extend(nearest.map(|i| left.swap_remove(i)));
        }
    }
    order
}
