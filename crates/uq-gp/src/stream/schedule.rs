//! When to retune, counted in rows learnt.
//!
//! Retunings start at doubling ages and settle to a fixed period. The age goes back to zero when the
//! stream changes. A search takes one evaluation every few rows, and fewer rows in a young stream.

use serde::{Deserialize, Serialize};

/// The least and the most rows from the start of one retuning to that of the next.
const PERIOD: (u64, u64) = (32, 4096);
/// The most rows between two evaluations: about what another thread needs for one.
const SLOWEST_PACE: u64 = 80;
/// The fewest rows between retunings that the errors ask for.
const REST: u64 = 512;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Schedule {
    #[serde(deserialize_with = "uq_core::file::count")]
    pub(super) rows: u64,
    /// Rows since the stream began or last changed.
    #[serde(deserialize_with = "uq_core::file::count")]
    age: u64,
    #[serde(deserialize_with = "uq_core::file::count")]
    last_start: u64,
    next_start: u64,
    next_step: u64,
    /// Running means of the squared errors in the model's sds, over about 20 and 200 rows.
    surprise: f64,
    misfit: f64,
}

impl Schedule {
    /// Counts a row whose error was `z` of the model's sds. `woke` says that a column which had
    /// never moved just did.
    pub(super) fn count(&mut self, z: f64, woke: bool) {
        self.rows += 1;
        self.age += 1;
        let square = (z * z).min(25.0);
        self.surprise += (square - self.surprise) / 20.0;
        self.misfit += (square - self.misfit) / 200.0;
        let lost = self.surprise > 10.0 && self.age > REST;
        if lost || woke {
            tracing::debug!(lost, woke, row = self.rows, "the stream has changed");
            (self.age, self.next_start, self.next_step) = (0, self.rows, self.rows);
        }
    }

    /// Whether a retuning is due. If so, the next is booked.
    pub(super) fn starts(&mut self) -> bool {
        let misfitted = !(0.1..2.5).contains(&self.misfit) && self.rows >= self.last_start + REST;
        let due = self.rows >= self.next_start || misfitted;
        if due {
            self.last_start = self.rows;
            self.next_start = self.rows + self.age.clamp(self.rows.min(PERIOD.0), PERIOD.1);
        }
        due
    }

    /// Starts the doubling again, from the retuning under way.
    pub(super) fn rejuvenate(&mut self) {
        (self.age, self.next_start) = (0, self.rows + PERIOD.0);
    }

    /// Whether the retuning should also try a fresh start. Odd rows can leave a search in a poor
    /// optimum for good, so it does once a change is well past, and now and then after.
    pub(super) fn doubts(&self) -> bool {
        let changed = self.rows > self.age + 8;
        changed && (200..1200).contains(&self.age) || (self.age / PERIOD.1) % 8 == 1
    }

    /// Books the search's next evaluation.
    pub(super) fn book_step(&mut self) {
        self.next_step = self.rows + (self.age / 64).clamp(1, SLOWEST_PACE);
    }

    /// Whether that evaluation is due.
    pub(super) fn steps(&self) -> bool {
        self.rows >= self.next_step
    }
}
