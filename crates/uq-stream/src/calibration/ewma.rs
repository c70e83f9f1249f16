//! Exponentially weighted means at three timescales.

use serde::{Deserialize, Serialize};

/// The short, medium and long timescales in rows: a burst, a regime and the long run.
const TIMESCALES: [f64; 3] = [3.0, 20.0, 200.0];
/// Each mean is kept between 1/`MAX_RISE_RATIO` and `MAX_FALL_RATIO` times the next shorter one, so
/// that a change of any magnitude propagates in a few rows. A rise propagates faster, because an
/// underestimated error costs more.
const MAX_RISE_RATIO: f64 = 4.0;
const MAX_FALL_RATIO: f64 = 8.0;

/// Three means of a non-negative quantity: m ← m + (x − m)/min(timescale, n).
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct MultiScaleEwma([f64; 3]);

impl MultiScaleEwma {
    /// Returns the short, medium and long means.
    pub(super) fn get_means(&self) -> [f64; 3] {
        self.0
    }

    /// Adds `value`, which is sample number `sample_count`, counting from 1.
    pub(super) fn push_value(&mut self, value: f64, sample_count: f64) {
        for (mean, timescale) in self.0.iter_mut().zip(TIMESCALES) {
            *mean += (value - *mean) / timescale.min(sample_count);
        }
        for index in 1..TIMESCALES.len() {
            let shorter = self.0[index - 1];
            self.0[index] =
                self.0[index].max(shorter / MAX_RISE_RATIO).min(shorter * MAX_FALL_RATIO);
        }
    }

    /// Moves each mean towards the next longer one, for a row without a value.
    pub(super) fn decay_means(&mut self) {
        for (index, timescale) in TIMESCALES[..TIMESCALES.len() - 1].iter().enumerate() {
            self.0[index] += (self.0[index + 1] - self.0[index]) / timescale;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_values_give_their_arithmetic_mean() {
        let mut ewma = MultiScaleEwma::default();
        ewma.push_value(2.0, 1.0);
        ewma.push_value(4.0, 2.0);
        assert_eq!(ewma.get_means(), [3.0; 3]);
    }

    #[test]
    fn large_value_reaches_every_timescale_at_once_and_then_decays() {
        let mut ewma = MultiScaleEwma([0.0; 3]);
        ewma.push_value(48.0, 1000.0);
        assert_eq!(ewma.get_means(), [16.0, 4.0, 1.0]);
        ewma.decay_means();
        assert_eq!(ewma.get_means(), [12.0, 3.85, 1.0]);
    }
}
