use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, dot, vectorised};
use uq_core::{Result, check};

use crate::Cholesky;
use crate::dense::{check_finite, column, product};
use crate::tiled::Symmetric;

/// The Gaussian posterior of the weights w in y = φ'w + noise, under the prior N(0, I).
///
/// Scale the features φ for any other prior. An observation costs O(n²) and forgetting O(n).
///
/// ```
/// use uq_linalg::WeightPosterior;
///
/// let mut posterior = WeightPosterior::new(1)?;
/// posterior.observe(&[1.0], 1.0, 0.25)?;
/// let at_one = posterior.project(&[1.0])?;
/// assert!((at_one.mean - 0.8).abs() < 1e-12 && (at_one.variance - 0.2).abs() < 1e-12);
/// # Ok::<(), uq_linalg::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WeightPosterior {
    mean: Vec<f64>,
    /// The covariance is I − FEF, with this as E and `fading` as the diagonal F. Forgetting then
    /// changes only F.
    explained: Symmetric,
    fading: Vec<f64>,
}

/// The posterior of φ'w for one vector of features φ.
#[derive(Clone, Debug)]
pub struct Projection {
    /// Its mean.
    pub mean: f64,
    /// Its variance, which is never above the prior's φ'φ.
    pub variance: f64,
    /// Its covariance with each weight.
    pub covariance: Vec<f64>,
    /// The least noise variance that it can be observed with: 1e-12 of its prior variance. Below
    /// that, rounding error would swamp the posterior.
    pub least_noise: f64,
}

impl WeightPosterior {
    /// The prior over `len` weights.
    ///
    /// # Errors
    /// If there are over 16,384, which would take 1 GiB.
    pub fn new(len: usize) -> Result<Self> {
        check::parameter("the number of weights", len as f64, len <= 1 << 14, "at most 16,384")?;
        Ok(Self::from_moments(vec![0.0; len], |i, j| f64::from(i == j)))
    }

    fn from_moments(mean: Vec<f64>, covariance: impl Fn(usize, usize) -> f64) -> Self {
        let explained = Symmetric::from_fn(mean.len(), |i, j| f64::from(i == j) - covariance(i, j));
        Self { fading: vec![1.0; mean.len()], mean, explained }
    }

    /// The posterior after data Φ, y with noise variance σ², from `gram` = Φ'Φ/σ² (its lower
    /// triangle) and `moment` = Φ'y/σ². Costs O(n³).
    ///
    /// # Errors
    /// If the shapes differ, a value is not finite, or I + `gram` is not positive definite.
    pub fn from_information(gram: MatRef<'_, f64>, moment: &[f64]) -> Result<Self> {
        let precision =
            Mat::from_fn(gram.nrows(), gram.ncols(), |i, j| gram[(i, j)] + f64::from(i == j));
        let factor = Cholesky::with_jitter(precision.as_ref())?;
        let covariance = factor.inverse();
        Ok(Self::from_moments(factor.solve(moment)?, |i, j| covariance[(j, i)]))
    }

    /// The mean of each weight.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The covariance of the weights.
    pub fn covariance(&self) -> Mat<f64> {
        let mut matrix = self.explained();
        matrix *= faer::Scale(-1.0);
        (0..self.mean.len()).for_each(|i| matrix[(i, i)] += 1.0);
        matrix
    }

    fn explained(&self) -> Mat<f64> {
        let mut matrix = self.explained.transposed();
        for (j, own) in self.fading.iter().enumerate() {
            matrix
                .col_as_slice_mut(j)
                .iter_mut()
                .zip(&self.fading)
                .for_each(|(entry, other)| *entry *= other * own);
        }
        matrix
    }

    /// Adds a last weight, at its prior.
    pub fn push(&mut self) {
        self.mean.push(0.0);
        self.fading.push(1.0);
        self.explained.grow();
    }

    /// The posterior of `features`'w.
    ///
    /// # Errors
    /// If `features` has the wrong length or is not finite.
    pub fn project(&self, features: &[f64]) -> Result<Projection> {
        check::vector("feature", features, self.mean.len())?;
        Ok(self.project_kept(features, features.to_vec(), self.fading.iter().copied()))
    }

    /// What [`project`](Self::project) will give after [`fade`](Self::fade).
    ///
    /// # Errors
    /// As those two.
    pub fn project_faded(&self, features: &[f64], retention: &[f64]) -> Result<Projection> {
        self.check_retention(retention)?;
        check::vector("feature", features, self.mean.len())?;
        let (kept, fading) = (times(features, retention), self.fading.iter().zip(retention));
        Ok(self.project_kept(features, kept, fading.map(|(fading, a)| fading * a)))
    }

    /// `kept` is the features times any retention, and `fading` includes that retention too.
    fn project_kept(
        &self,
        features: &[f64],
        mut kept: Vec<f64>,
        fading: impl Iterator<Item = f64>,
    ) -> Projection {
        let (mean, prior) = (dot(&kept, &self.mean), dot(features, features));
        kept.iter_mut().zip(&self.fading).for_each(|(value, fading)| *value *= fading);
        let mut covariance = self.explained.times(&kept);
        for ((value, feature), fading) in covariance.iter_mut().zip(features).zip(fading) {
            *value = feature - fading * *value;
        }
        let variance = dot(features, &covariance).clamp(0.0, prior);
        Projection { mean, variance, covariance, least_noise: 1e-12 * prior }
    }

    /// Learns that `features`'w plus noise came out as `y`. Returns the projection from before.
    ///
    /// # Errors
    /// If an argument is malformed, or `noise_variance` is below [`Projection::least_noise`].
    pub fn observe(&mut self, features: &[f64], y: f64, noise_variance: f64) -> Result<Projection> {
        let before = self.project(features)?;
        self.condition(&before, y, noise_variance).map(|()| before)
    }

    /// Like [`observe`](Self::observe), given the present projection of the features. It saves
    /// repeating the work of a forecast.
    ///
    /// # Errors
    /// If an argument is malformed, or `noise_variance` is below [`Projection::least_noise`].
    pub fn condition(
        &mut self,
        projection: &Projection,
        y: f64,
        noise_variance: f64,
    ) -> Result<()> {
        check::vector("covariance", &projection.covariance, self.mean.len())?;
        let resolved = noise_variance > 0.0 && noise_variance >= projection.least_noise;
        let advice = "at least 1e-12 of the features' squared length; centre and scale them";
        check::parameter("noise variance", noise_variance, resolved, advice)?;
        // The true variance is never below this squared length, which bounds the step if rounding
        // or a caller has made it too small.
        let least = dot(&projection.covariance, &projection.covariance);
        let spread = (projection.variance.max(least) + noise_variance).sqrt();
        let step = (y - projection.mean) / spread / spread;
        check::parameter("target", y, step.is_finite(), "finite, and within reach of the noise")?;
        add_scaled(&mut self.mean, step, &projection.covariance);
        let gain = self.unfaded(&projection.covariance, spread.recip());
        self.explained.add_products(&[(&gain, &gain)]);
        Ok(())
    }

    /// Lets each weight drift towards its prior: w ← a·w + √(1 − a²)·noise, with a from `retention`.
    ///
    /// # Errors
    /// Unless there is one value from 0 to 1 for each weight.
    pub fn fade(&mut self, retention: &[f64]) -> Result<()> {
        const FAINT: f64 = 1e-30;
        self.check_retention(retention)?;
        let mut any_faint = false;
        for ((mean, fading), a) in self.mean.iter_mut().zip(&mut self.fading).zip(retention) {
            *mean *= a;
            *fading *= a;
            any_faint |= *fading < FAINT;
        }
        if any_faint {
            for (i, fading) in self.fading.iter_mut().enumerate().filter(|(_, f)| **f < FAINT) {
                self.explained.scale(i, std::mem::replace(fading, 1.0));
            }
        }
        Ok(())
    }

    fn check_retention(&self, retention: &[f64]) -> Result<()> {
        check::length("number of values", self.mean.len(), retention.len())?;
        check::first_unmet(retention, |a| (0.0..=1.0).contains(&a))
            .map_or(Ok(()), |i| check::parameter("retention", retention[i], false, "from 0 to 1"))
    }

    /// Returns `direction`'w to its prior, independent of the directions at right angles, whose
    /// joint posterior stays. Returns its projection from before.
    ///
    /// # Errors
    /// Unless `direction` is a unit vector of the right length.
    pub fn reset(&mut self, direction: &[f64]) -> Result<Projection> {
        let before = self.project(direction)?;
        let length = dot(direction, direction).sqrt();
        check::parameter("length of the direction", length, (length - 1.0).abs() < 1e-9, "1")?;
        add_scaled(&mut self.mean, -before.mean, direction);
        let mut partner = self.unfaded(&before.covariance, 1.0);
        let direction = self.unfaded(direction, 1.0);
        add_scaled(&mut partner, -0.5 * (1.0 + before.variance), &direction);
        self.explained.add_products(&[(&direction, &partner), (&partner, &direction)]);
        Ok(before)
    }

    /// Moves what the data said about w to new weights u, also with prior N(0, I), where
    /// w = `map`·u + `shift` (Bui, Nguyen and Turner, 2017). The data counts `weight` times.
    /// Costs O(n³).
    ///
    /// # Errors
    /// If an argument is malformed, or rounding has left no valid posterior.
    pub fn transfer(&self, map: MatRef<'_, f64>, shift: &[f64], weight: f64) -> Result<Self> {
        check::vector("shift", shift, self.mean.len())?;
        check::non_negative("weight", weight)?;
        check_finite(map)?;
        let factor = Cholesky::with_jitter(self.covariance().as_ref())?;
        let offset: Vec<f64> =
            self.mean.iter().zip(shift).map(|(mean, shift)| mean - shift).collect();
        let (mut gram, mut moment) = (factor.inverse(), factor.solve(&offset)?);
        (0..shift.len()).for_each(|i| gram[(i, i)] -= 1.0);
        add_scaled(&mut moment, 1.0, shift);

        let weighted = map.transpose() * faer::Scale(weight);
        let gram = product(weighted.as_ref(), product(gram.as_ref(), map)?.as_ref())?;
        let moment = product(weighted.as_ref(), column(&moment))?;
        Self::from_information(gram.as_ref(), moment.col_as_slice(0))
    }

    /// Checks that a deserialised posterior is whole. Call it before any other method.
    ///
    /// # Errors
    /// If the parts differ in size or are not finite.
    pub fn validate(&self) -> Result<()> {
        check::length("weights", self.explained.size(), self.mean.len())?;
        check::vector("fading", &self.fading, self.mean.len())
    }

    fn unfaded(&self, values: &[f64], scale: f64) -> Vec<f64> {
        let mut values = values.to_vec();
        vectorised(
            #[inline(always)]
            || {
                values
                    .iter_mut()
                    .zip(&self.fading)
                    .for_each(|(value, fading)| *value *= scale / fading)
            },
        );
        values
    }
}

fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}
