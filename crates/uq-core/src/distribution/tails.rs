//! The standard normal and Student-t distributions.

use std::cell::Cell;
use std::f64::consts::{FRAC_1_SQRT_2, PI};

use serde::{Deserialize, Serialize};

use crate::maths::continued_fraction::beta_fraction;
use crate::{Error, Result, check};

/// From here on, series in 1/dof are more accurate than gamma and beta functions.
const MANY_DEGREES: f64 = 2e4;

/// The last few arguments of a slow function, with its results.
type Memo = Cell<[([f64; 2], f64); 3]>;

thread_local! {
    // Row after row asks for the same tails and the same level.
    static PEAKS: Memo = const { Cell::new([([f64::NAN; 2], 0.0); 3]) };
    static POINTS: Memo = const { Cell::new([([f64::NAN; 2], 0.0); 3]) };
}

fn recall(memo: &Memo, key: [f64; 2], work: impl FnOnce() -> f64) -> f64 {
    let known = memo.get();
    known.iter().find(|own| own.0 == key).map(|own| own.1).unwrap_or_else(|| {
        let value = work();
        memo.set([(key, value), known[0], known[1]]);
        value
    })
}

/// The shape of a symmetric distribution with centre 0 and scale 1: normal or Student-t.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedTails")]
pub struct Tails {
    degrees: f64,
    #[serde(skip)]
    log_peak: f64,
}

#[derive(Deserialize)]
struct SavedTails {
    degrees: f64,
}

impl TryFrom<SavedTails> for Tails {
    type Error = Error;

    fn try_from(saved: SavedTails) -> Result<Self> {
        Self::student(saved.degrees)
    }
}

impl Tails {
    /// The standard normal.
    pub const NORMAL: Self = Self { degrees: f64::INFINITY, log_peak: -0.918_938_533_204_672_8 };

    /// Student's t.
    ///
    /// # Errors
    /// Unless `degrees` is at least 1.
    pub fn student(degrees: f64) -> Result<Self> {
        check::parameter("degrees of freedom", degrees, degrees >= 1.0, "at least 1")?;
        Ok(Self {
            degrees,
            log_peak: PEAKS.with(|memo| recall(memo, [degrees, 0.0], || log_peak(degrees))),
        })
    }

    /// The degrees of freedom; infinite for the normal.
    pub fn degrees(&self) -> f64 {
        self.degrees
    }

    /// The standard deviation, which is infinite up to 2 degrees of freedom.
    pub fn sd(&self) -> f64 {
        (1.0 + 2.0 / (self.degrees - 2.0).max(0.0)).sqrt()
    }

    /// The log of the density at `z`.
    pub fn log_density(&self, z: f64) -> f64 {
        if self.degrees.is_infinite() {
            return self.log_peak - 0.5 * z * z;
        }
        self.log_peak - 0.5 * (self.degrees + 1.0) * (z * z / self.degrees).ln_1p()
    }

    /// The probability of a value below `z`.
    pub fn cdf(&self, z: f64) -> f64 {
        if z > 0.0 { 1.0 - self.beyond(z) } else { self.beyond(-z) }
    }

    /// The half-width of the central interval that holds `level` of the probability.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn half_width(&self, level: f64) -> Result<f64> {
        check::probability("level", level)?;
        Ok(self.point_with_tail(0.5 * (1.0 - level)))
    }

    /// The continuous ranked probability score of the outcome `z`.
    pub(crate) fn crps(&self, z: f64) -> f64 {
        let (n, density) = (self.degrees, self.log_density(z).exp());
        let distance = z * (2.0 * self.cdf(z) - 1.0);
        if n.is_infinite() {
            return distance + 2.0 * density - PI.sqrt().recip();
        }
        if n == 1.0 {
            return f64::INFINITY;
        }
        let peaks = (2.0 * self.log_peak - log_peak(2.0 * n - 1.0)).exp();
        let dispersion = 2.0 * peaks / ((1.0 - 1.0 / n) * (2.0 - 1.0 / n).sqrt());
        let pull = if density > 0.0 { 2.0 * density * (n + z * z) / (n - 1.0) } else { 0.0 };
        distance + pull - dispersion
    }

    /// The z with `probability` below it.
    pub(crate) fn quantile(&self, probability: f64) -> f64 {
        self.point_with_tail(probability.min(1.0 - probability)).copysign(probability - 0.5)
    }

    /// The z ≥ 0 with probability `tail` ≤ ½ beyond it.
    pub(crate) fn point_with_tail(&self, tail: f64) -> f64 {
        POINTS.with(|memo| recall(memo, [self.degrees, tail], || self.search(tail.max(1e-300))))
    }

    /// Newton's method on the log of the tail.
    fn search(&self, tail: f64) -> f64 {
        let mut z = (-2.0 * (2.0 * tail).ln()).sqrt();
        for _ in 0..200 {
            let beyond = self.beyond(z);
            let step = (beyond / tail).ln() * (beyond.ln() - self.log_density(z)).exp();
            z = (z + step).max(0.0);
            // The next step would be about the square of this one.
            if step.abs() <= 1e-9 * z {
                break;
            }
        }
        z
    }

    /// The probability beyond `z` ≥ 0.
    fn beyond(&self, z: f64) -> f64 {
        let (n, square) = (self.degrees, z * z);
        let normal = |z: f64| 0.5 * libm::erfc(z * FRAC_1_SQRT_2);
        if n.is_infinite() || square.is_infinite() {
            return normal(z);
        }
        if n >= MANY_DEGREES {
            // Hill's normalising transformation.
            let y = (n - 0.5) * (square / n).ln_1p();
            return normal(y.sqrt() * (1.0 + (y + 3.0) / (48.0 * (n - 0.5).powi(2))));
        }
        let front = (z.ln() + self.log_density(z)).exp();
        if square * (n + 2.0) > 3.0 * n {
            front / n * beta_fraction(0.5 * n, 0.5, n / (n + square))
        } else {
            0.5 - front * beta_fraction(0.5, 0.5 * n, square / (n + square))
        }
    }
}

/// The log of the Student-t density at zero.
fn log_peak(degrees: f64) -> f64 {
    if degrees >= MANY_DEGREES {
        return Tails::NORMAL.log_peak - 0.25 / degrees;
    }
    libm::lgamma(0.5 * (degrees + 1.0)) - libm::lgamma(0.5 * degrees) - 0.5 * (PI * degrees).ln()
}
