//! Correlation as a function of the squared distance r².

use serde::{Deserialize, Serialize};
use uq_core::simd::{Arithmetic, ln_1p};

use super::distance::at_most;

/// Correlations stop falling near 1e-30, which keeps their products clear of subnormals.
const FAR: f64 = 70.0;

/// How correlation falls with the scaled distance r.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Profile {
    /// exp(−r²/2): infinitely smooth.
    Rbf,
    /// exp(−r): continuous but rough.
    Matern12,
    /// (1 + s)·exp(−s) with s = √3·r: once differentiable.
    Matern32,
    /// (1 + s + s²/3)·exp(−s) with s = √5·r: twice differentiable.
    #[default]
    Matern52,
}

/// Its name in a kernel expression: `rbf`, `matern12`, `matern32` or `matern52`.
impl std::fmt::Display for Profile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.get_name())
    }
}

impl Profile {
    pub(super) fn get_name(self) -> &'static str {
        match self {
            Self::Rbf => "rbf",
            Self::Matern12 => "matern12",
            Self::Matern32 => "matern32",
            Self::Matern52 => "matern52",
        }
    }

    /// Maps each r² through `pick(correlation, slope)`.
    #[inline(always)]
    pub(super) fn apply(
        self,
        math: Arithmetic,
        squares: &mut [f64],
        pick: impl Fn(f64, f64) -> f64,
    ) {
        self.for_each(
            math,
            squares.iter_mut().map(|square| (*square, square)),
            #[inline(always)]
            |square, correlation, slope| *square = pick(correlation, slope),
        );
    }

    /// Replaces each r² by its slope, and writes its correlation.
    #[inline(always)]
    pub(super) fn apply_both(
        self,
        math: Arithmetic,
        squares: &mut [f64],
        correlations: &mut [f64],
    ) {
        self.for_each(
            math,
            squares.iter_mut().zip(correlations).map(|places| (*places.0, places)),
            #[inline(always)]
            |places, correlation, slope| (*places.0, *places.1) = (slope, correlation),
        );
    }

    /// Hands on the correlation at each r², and the slope −2·d correlation / d r².
    #[inline(always)]
    fn for_each<T>(
        self,
        math: Arithmetic,
        squares: impl Iterator<Item = (f64, T)>,
        put: impl Fn(T, f64, f64),
    ) {
        #[inline(always)]
        fn root(math: Arithmetic, factor: f64, square: f64) -> (f64, f64) {
            let s = at_most((factor * square).sqrt(), FAR);
            (s, math.exp_in_range(-s))
        }
        match self {
            Self::Rbf => {
                for (square, place) in squares {
                    let decay = math.exp_in_range(-at_most(0.5 * square, FAR));
                    put(place, decay, decay);
                }
            }
            Self::Matern12 => {
                for (square, place) in squares {
                    let (s, decay) = root(math, 1.0, square);
                    put(place, decay, if s > 0.0 { decay / s } else { 0.0 });
                }
            }
            Self::Matern32 => {
                for (square, place) in squares {
                    let (s, decay) = root(math, 3.0, square);
                    put(place, (1.0 + s) * decay, 3.0 * decay);
                }
            }
            Self::Matern52 => {
                for (square, place) in squares {
                    let (s, decay) = root(math, 5.0, square);
                    let correlation = (1.0 + s + s * s * (1.0 / 3.0)) * decay;
                    put(place, correlation, 5.0 / 3.0 * (1.0 + s) * decay);
                }
            }
        }
    }
}

/// The rational quadratic (1 + r²/2α)^−α, its slope, and its derivative in ln α.
#[inline(always)]
pub(super) fn rational(math: Arithmetic, alpha: f64, square: f64) -> [f64; 3] {
    let ratio = at_most(square * (0.5 / alpha), 1e300);
    let (log, shrink) = (ln_1p(ratio), (1.0 + ratio).recip());
    let correlation = math.exp_in_range(-at_most(alpha * log, FAR));
    [correlation, correlation * shrink, correlation * alpha * (ratio * shrink - log)]
}
