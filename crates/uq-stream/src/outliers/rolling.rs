//! A statistic over a hopping window.

use serde::{Deserialize, Serialize};

/// The number of values between two window starts. It spans 12 weeks of hourly data, so the
/// statistic covers many seasonal cycles.
const HOP_LENGTH: u32 = 2048;

/// A statistic of the last `HOP_LENGTH` to 2·`HOP_LENGTH` values, in constant memory.
///
/// Two accumulators start `HOP_LENGTH` values apart, and the older one is read. Unlike an
/// exponential average, this discards a value after a bounded time, whatever its magnitude.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rolling<T> {
    current: T,
    next: T,
    /// The number of values in `next`.
    count: u32,
}

impl<T: Default> Rolling<T> {
    pub(crate) fn get_statistic(&self) -> &T {
        &self.current
    }

    /// Adds one value, by calling `accumulate` on both accumulators.
    pub(crate) fn update_statistic(&mut self, accumulate: impl Fn(&mut T)) {
        if self.count >= HOP_LENGTH {
            self.current = std::mem::take(&mut self.next);
            self.count = 0;
        }
        accumulate(&mut self.current);
        accumulate(&mut self.next);
        self.count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn window_length_stays_between_one_and_two_hops() {
        let mut rolling = Rolling::<u32>::default();
        let mut lengths = Vec::new();
        for _ in 0..5 * HOP_LENGTH {
            rolling.update_statistic(|length| *length += 1);
            lengths.push(*rolling.get_statistic());
        }
        let steady_lengths = &lengths[HOP_LENGTH as usize..];
        assert_eq!(steady_lengths.iter().min(), Some(&(HOP_LENGTH + 1)));
        assert_eq!(steady_lengths.iter().max(), Some(&(2 * HOP_LENGTH)));
    }
}
