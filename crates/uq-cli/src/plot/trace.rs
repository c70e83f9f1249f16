//! Any number of rows, boiled down to what a picture can show.

use uq_pipeline::Interval;

/// The most columns in a picture. Up to this many rows each have their own.
const COLUMNS: usize = 600;

/// One row.
#[derive(Clone, Copy, Default)]
pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) observed: Option<f64>,
    pub(crate) mean: Option<f64>,
    pub(crate) band: Option<Interval>,
    /// Whether its interval or set missed, if it had one.
    pub(crate) missed: Option<bool>,
    pub(crate) spike: bool,
}

/// The least and the greatest of some values.
pub(super) type Span = Option<(f64, f64)>;

pub(super) fn join(a: Span, b: Span) -> Span {
    a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).or(a).or(b)
}

/// Neighbouring rows.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub(super) x: f64,
    pub(super) rows: f64,
    pub(super) observed: Span,
    /// The sum of the forecasts, and their number.
    means: (f64, f64),
    pub(super) band: Span,
    pub(super) checked: f64,
    pub(super) misses: f64,
    /// How far out the worst miss was, and its value.
    pub(super) worst: Option<(f64, f64)>,
    pub(super) spike: Option<f64>,
}

impl Column {
    pub(super) fn mean(&self) -> Option<f64> {
        (self.means.1 > 0.0).then(|| self.means.0 / self.means.1)
    }

    fn absorb(&mut self, other: &Self) {
        self.rows += other.rows;
        self.x += (other.x - self.x) * other.rows / self.rows;
        (self.observed, self.band) =
            (join(self.observed, other.observed), join(self.band, other.band));
        self.means = (self.means.0 + other.means.0, self.means.1 + other.means.1);
        (self.checked, self.misses) = (self.checked + other.checked, self.misses + other.misses);
        self.worst = if other.worst > self.worst { other.worst } else { self.worst };
        self.spike = self.spike.or(other.spike);
    }
}

/// Rows in fixed memory. Those in one cell of a grid are merged, and the grid coarsens as they spread.
#[derive(Default)]
pub(crate) struct Trace {
    columns: Vec<Column>,
    cell: f64,
}

impl Trace {
    pub(crate) fn push(&mut self, point: Point) {
        let Point { x, observed, mean, band, missed, spike } = point;
        // A forecast that comes with no bounds is only a guess.
        let mean = mean.filter(|_| band.is_none_or(|band| band.width().is_finite()));
        let (band, value) = (band.filter(|band| band.width().is_finite()), observed.or(mean));
        let distance = |value: f64| (band.map_or(0.0, |band| band.miss(value)), value);
        self.columns.push(Column {
            x,
            rows: 1.0,
            observed: observed.filter(|_| !spike).map(|y| (y, y)),
            means: mean.map_or((0.0, 0.0), |mean| (mean, 1.0)),
            band: band.map(|band| (band.lower, band.upper)),
            checked: f64::from(missed.is_some()),
            misses: f64::from(missed == Some(true)),
            worst: value.filter(|_| missed == Some(true) && !spike).map(distance),
            spike: value.filter(|_| spike),
        });
        if self.columns.len() >= 4 * COLUMNS {
            self.merge();
        }
    }

    fn merge(&mut self) {
        self.columns.sort_by(|a, b| a.x.total_cmp(&b.x));
        // Each cell is a whole number of the earlier ones, so no column is ever split. A stray x far
        // from the rest does not decide their size.
        let stray = self.columns.len() / 50;
        let span = self.columns[self.columns.len() - 1 - stray].x - self.columns[stray].x;
        self.cell = self.cell.max((span / COLUMNS as f64).max(1e-200).log2().floor().exp2());
        loop {
            let cell = self.cell;
            self.columns.dedup_by(|next, kept| {
                let is_same = (next.x / cell).floor() == (kept.x / cell).floor();
                is_same.then(|| kept.absorb(next)).is_some()
            });
            if self.columns.len() <= COLUMNS {
                return;
            }
            self.cell *= 2.0;
        }
    }

    /// From left to right.
    pub(super) fn finish(mut self) -> Vec<Column> {
        if self.cell > 0.0 || self.columns.len() > COLUMNS {
            self.merge();
        }
        self.columns.sort_by(|a, b| a.x.total_cmp(&b.x));
        self.columns
    }
}
