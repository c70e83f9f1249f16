//! The kernel of the streaming models: k(x, z) = sd² · profile(r), with r² = Σ ((xᵢ − zᵢ) / lengthᵢ)².

use faer::Mat;
use serde::{Deserialize, Serialize};
use uq_core::simd::{fused, multiply};
use uq_core::{Result, check};

use super::Profile;
use super::distance::{Axis, Pairs, padded_start, squares};
use crate::points::Points;

/// A covariance function with one length for each input, in the data's own units.
///
/// ```
/// use uq_gp::{Stationary, Profile};
///
/// let kernel = Stationary::new(Profile::Rbf, 2.0, &[1.0, 60.0])?;
/// assert_eq!(kernel.covariance(&[3.0, 5.0], &[3.0, 5.0])?, 4.0);
/// # Ok::<(), uq_gp::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stationary {
    pub(crate) profile: Profile,
    pub(crate) sd: f64,
    pub(crate) lengths: Vec<f64>,
}

impl Stationary {
    /// A kernel for functions that vary by about `sd`. An infinite length ignores its input.
    ///
    /// # Errors
    /// Unless `sd` and every length are positive.
    pub fn new(profile: Profile, sd: f64, lengths: &[f64]) -> Result<Self> {
        check::positive("signal sd", sd)?;
        let mut finite = lengths.iter().filter(|&&length| length != f64::INFINITY);
        finite.try_for_each(|&length| check::positive("length", length))?;
        Ok(Self { profile, sd, lengths: lengths.to_vec() })
    }

    /// How correlation falls with distance.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// The prior standard deviation of the function.
    pub fn sd(&self) -> f64 {
        self.sd
    }

    /// The length of each input.
    pub fn lengths(&self) -> &[f64] {
        &self.lengths
    }

    /// k(x, z).
    ///
    /// # Errors
    /// If a point has the wrong length or is not finite.
    pub fn covariance(&self, x: &[f64], z: &[f64]) -> Result<f64> {
        [x, z].iter().try_for_each(|point| check::vector("input", point, self.lengths.len()))?;
        let mut points = Points::new(z.len());
        points.push(z);
        Ok(self.variance() * self.correlations(&points, x)[0])
    }

    pub(crate) fn variance(&self) -> f64 {
        self.sd * self.sd
    }

    /// The correlation of `x` with each point.
    pub(crate) fn correlations(&self, points: &Points, x: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; points.len()];
        self.fill(Pairs { points, first: 0, x }, &mut values, |correlation, _| correlation);
        values
    }

    /// `variance` times the points' correlations. Only the lower triangle is complete.
    pub(crate) fn matrix(&self, points: &Points, variance: f64) -> Mat<f64> {
        let mut matrix = Mat::zeros(points.len(), points.len());
        points.for_each(0..points.len(), |j, x| {
            let first = padded_start(j, points.len());
            let column = &mut matrix.col_as_slice_mut(j)[first..];
            self.fill(Pairs { points, first, x }, column, |correlation, _| variance * correlation);
        });
        matrix
    }

    /// The gradient of Σ weightsᵢⱼ·k(xᵢ, xⱼ), over i ≥ j, in the log of each length.
    pub(crate) fn length_gradient(&self, points: &Points, weights: &Mat<f64>) -> Vec<f64> {
        let (mut slopes, mut totals) = (vec![0.0; points.len()], vec![0.0; self.lengths.len()]);
        points.for_each(0..points.len(), |j, x| {
            let first = padded_start(j, points.len());
            let pairs = Pairs { points, first, x };
            self.fill(pairs, &mut slopes[first..], |_, slope| slope);
            slopes[first..j].fill(0.0);
            multiply(&mut slopes[j..], &weights.col_as_slice(j)[j..]);
            for (k, total) in totals.iter_mut().enumerate() {
                *total += self.variance() * self.axis(k).pull(pairs, &slopes[first..]).by_length;
            }
        });
        totals
    }

    #[inline(always)]
    fn axis(&self, input: usize) -> Axis {
        Axis::straight(input, self.lengths[input])
    }

    /// Writes `pick(correlation, slope)` for each pair.
    #[inline(always)]
    fn fill(&self, pairs: Pairs<'_>, out: &mut [f64], pick: impl Fn(f64, f64) -> f64) {
        fused(
            #[inline(always)]
            |math| {
                squares(math, self.lengths.len(), |k| self.axis(k), pairs, out);
                self.profile.apply(math, out, pick);
            },
        );
    }
}
