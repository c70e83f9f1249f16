//! The synthetic data that the fixtures were trained on. The recorded answers depend on it.

use std::ops::Range;

use uq_core::{Family, Result, Rows};

/// The index of the first row after the training data. A stream that has observed this many rows is
/// about to retune or retrain its model.
pub(crate) const FIRST_QUERY_ROW: usize = 60;

pub(crate) fn get_inputs(row: usize) -> [f64; 2] {
    [(0.7 * row as f64).sin(), (1.9 * row as f64).cos()]
}

pub(crate) fn get_target(family: Family, row: usize) -> f64 {
    let [load, speed] = get_inputs(row);
    let latent = (2.0 * load).sin() + speed + 0.7 * ((row * row) as f64).sin();
    match family {
        Family::Gaussian => latent,
        Family::Binomial => f64::from(latent > 0.0),
        _ => latent.exp().round(),
    }
}

/// A class index from 0 to 2.
pub(crate) fn get_class(row: usize) -> usize {
    (get_target(Family::Gaussian, row) + 1.5).clamp(0.0, 2.0) as usize
}

/// The label of a class stream's row. Row 80 introduces a third class.
pub(crate) fn get_label(row: usize) -> &'static str {
    if row == 80 { "new" } else { ["low", "high"][get_class(row).min(1)] }
}

/// A timestamp and inputs. Time jumps every 35 rows, and every tenth row lacks its second input.
pub(crate) fn get_stream_inputs(row: usize) -> (f64, [Option<f64>; 2]) {
    let [load, speed] = get_inputs(row);
    ((row + 2 * (row / 35)) as f64, [Some(load), (row % 10 != 2).then_some(speed)])
}

/// Calls `consume` with the inputs and targets of `rows`.
pub(crate) fn use_batch<T>(
    rows: Range<usize>,
    family: Family,
    consume: impl FnOnce(Rows<'_>, &[f64]) -> Result<T>,
) -> Result<T> {
    let (x, y): (Vec<_>, Vec<_>) =
        rows.map(|row| (get_inputs(row), get_target(family, row))).unzip();
    consume(Rows::from_arrays(&x)?, &y)
}
