use serde::{Deserialize, Serialize};

/// A running mean and variance (Welford's method), accurate far from the origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    count: f64,
    mean: f64,
    variance: f64,
}

impl Moments {
    /// Adds a value.
    pub fn push(&mut self, value: f64) {
        self.push_fading(value, f64::INFINITY);
    }

    /// Adds a value. Once `memory` values are in, older ones fade exponentially.
    pub fn push_fading(&mut self, value: f64, memory: f64) {
        self.count = (self.count + 1.0).min(memory.max(1.0));
        let (weight, deviation) = (self.count.recip(), value - self.mean);
        self.mean += weight * deviation;
        // An overflow would turn to NaN at a weight of one.
        let variance = (self.variance + weight * deviation * deviation).min(f64::MAX);
        self.variance = (1.0 - weight) * variance;
    }

    /// How many values count towards the moments.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// The mean, or zero before any value.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The variance, with divisor n.
    pub fn variance(&self) -> f64 {
        self.variance
    }

    /// The mean and standard deviation as a scale.
    pub fn scale(&self) -> Scale {
        Scale { centre: self.mean, spread: self.variance.sqrt() }
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.push(value));
        moments
    }
}

/// The origin and unit of a column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// The value that standardises to zero.
    pub centre: f64,
    /// The distance that standardises to one. Zero for a column that has never moved.
    pub spread: f64,
}

impl Scale {
    /// Leaves values as they are.
    pub const IDENTITY: Self = Self { centre: 0.0, spread: 1.0 };

    /// Whether the column has no unit, never having moved by a usable amount.
    pub fn is_flat(&self) -> bool {
        self.spread < 1e-90
    }

    /// `value` in standard units; zero if the column is flat.
    pub fn standardise(&self, value: f64) -> f64 {
        if self.is_flat() { 0.0 } else { (value - self.centre) / self.spread }
    }
}
