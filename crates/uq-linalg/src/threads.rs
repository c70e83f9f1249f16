//! Work shared among rayon's threads in pieces that do not depend on how many there are, so that
//! results do not either.
//!
//! Closures reach rayon as trait objects, so its scheduling code is compiled once, in this crate,
//! instead of once for each closure.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use uq_core::Result;

/// Matrices up to this many rows stay on the calling thread.
pub(crate) const SMALL: usize = 512;

type Task<'a> = &'a mut (dyn FnMut() + Send);

#[inline(never)]
fn join_tasks(first: Task<'_>, second: Task<'_>) {
    rayon::join(first, second);
}

/// As [`rayon::join`].
#[allow(clippy::missing_panics_doc, reason = "`join_tasks` calls both tasks")]
pub fn join_closures<A: Send, B: Send>(
    mut first: impl FnMut() -> A + Send,
    mut second: impl FnMut() -> B + Send,
) -> (A, B) {
    let (mut first_result, mut second_result) = (None, None);
    join_tasks(&mut || first_result = Some(first()), &mut || second_result = Some(second()));
    first_result.zip(second_result).expect("`join_tasks` calls both tasks")
}

/// Runs `work` on one of rayon's threads, from which scheduling parallel work takes no system call.
///
/// # Errors
/// Those of `work`.
#[inline(never)]
pub fn run_in_pool(work: &mut (dyn FnMut() -> Result<()> + Send)) -> Result<()> {
    rayon::scope(|_| work())
}

/// Calls `visit(index, item)` on each of `items` in parallel, as one task each. It does not allocate.
pub fn visit_in_parallel<T: Send>(items: &mut [T], visit: &(dyn Fn(usize, &mut T) + Sync)) {
    visit_subslice(items, 0, visit);
}

fn visit_subslice<T: Send>(
    items: &mut [T],
    first_index: usize,
    visit: &(dyn Fn(usize, &mut T) + Sync),
) {
    match items {
        [] => {}
        [item] => visit(first_index, item),
        _ => {
            let middle = items.len() / 2;
            let (left, right) = items.split_at_mut(middle);
            join_tasks(&mut || visit_subslice(left, first_index, visit), &mut || {
                visit_subslice(right, first_index + middle, visit);
            });
        }
    }
}

/// Maps `items` through `work` in parallel. Items start in order, and the results are in that order.
pub fn map_in_parallel<P: Send, T: Send>(
    items: impl Iterator<Item = P>,
    work: &(dyn Fn(P) -> T + Sync),
) -> Vec<T> {
    let mut slots: Vec<(Option<P>, Option<T>)> = items.map(|item| (Some(item), None)).collect();
    let (mut tasks, queue) = (vec![(); slots.len()], Mutex::new(slots.iter_mut()));
    visit_in_parallel(&mut tasks, &|_, ()| {
        let slot = queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        if let Some((item, result)) = slot {
            *result = item.take().map(work);
        }
    });
    slots.into_iter().filter_map(|(_, result)| result).collect()
}

/// `work` on each piece of a matrix with `size` rows. Pieces start in order, so put large ones first.
pub fn map<P: Send, T: Send>(
    size: usize,
    pieces: impl Iterator<Item = P> + Send,
    work: impl Fn(P) -> T + Sync,
) -> Vec<T> {
    let work: &(dyn Fn(P) -> T + Sync) = &work;
    if size <= SMALL { pieces.map(work).collect() } else { map_in_parallel(pieces, work) }
}

/// `work` on stretches of `rows`, merged in a fixed order. Few results are alive at a time.
///
/// # Errors
/// The first that `work` or `merge` gives.
pub fn sum<T: Send>(
    rows: usize,
    work: impl Fn(Range<usize>) -> Result<T> + Sync,
    merge: impl Fn(&mut T, T) -> Result<()> + Sync,
) -> Result<T> {
    let longest = (rows / 32).max(2048).min(rows.div_ceil(2).max(128));
    halve(0..rows, longest, &work, &merge)
}

/// Merges `more` into a `total`, or makes it the total if there is none yet.
///
/// # Errors
/// Those of `merge`.
pub fn gather<T>(
    total: &mut Option<T>,
    more: T,
    merge: impl Fn(&mut T, T) -> Result<()>,
) -> Result<()> {
    match total {
        Some(total) => merge(total, more)?,
        None => *total = Some(more),
    }
    Ok(())
}

fn halve<T: Send>(
    rows: Range<usize>,
    longest: usize,
    work: &(dyn Fn(Range<usize>) -> Result<T> + Sync),
    merge: &(dyn Fn(&mut T, T) -> Result<()> + Sync),
) -> Result<T> {
    if rows.len() <= longest + 64 {
        return work(rows);
    }
    let middle = rows.start + (rows.len() / 2).next_multiple_of(32);
    let (first, second) = join_closures(
        || halve(rows.start..middle, longest, work, merge),
        || halve(middle..rows.end, longest, work, merge),
    );
    let mut sum = first?;
    merge(&mut sum, second?).map(|()| sum)
}

/// Cuts a matrix into runs of `width` columns, each with the index of its first.
pub fn column_panels(
    matrix: faer::MatMut<'_, f64>,
    width: usize,
) -> impl Iterator<Item = (usize, faer::MatMut<'_, f64>)> + Send {
    let (mut rest, width) = (Some(matrix), width.max(1));
    (0..).step_by(width).map_while(move |first| {
        let matrix = rest.take().filter(|matrix| matrix.ncols() > 0)?;
        let taken = width.min(matrix.ncols());
        let (panel, others) = matrix.split_at_col_mut(taken);
        rest = Some(others);
        Some((first, panel))
    })
}
