//! The exact evidence of a run of rows under a [`Prior`], with its gradient.

use faer::Mat;
use serde::{Deserialize, Serialize};
use uq_core::simd::{dot, multiply, vectorised};
use uq_core::{Result, check};
use uq_linalg::{Cholesky, product};

use super::Prior;
use super::parameters::{
    CURVE_MEMORY, HEIGHT, LENGTHS, LEVEL, LEVEL_MEMORY, NOISE, PLANE_MEMORY, SIGNAL,
};
use crate::evidence::{log_evidence, sensitivity};
use crate::points::Points;

/// Consecutive rows in standard units.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Block {
    pub(super) points: Points,
    pub(super) times: Vec<f64>,
    pub(super) targets: Vec<f64>,
    pub(super) extra_variances: Vec<f64>,
}

impl Block {
    /// The log evidence under `prior`, whose mean and centre are zero. Adds its gradient in the log
    /// parameters to `gradient`.
    pub(super) fn log_evidence(&self, prior: &Prior, gradient: &mut [f64]) -> Result<f64> {
        let (n, inputs) = (self.targets.len(), prior.inputs());
        let features = Mat::from_fn(n, 1 + inputs, |i, k| match k {
            0 => prior.height_sd,
            _ => prior.slope_sds[k - 1] * self.points.columns()[k - 1][i],
        });
        let curve = prior.kernel.matrix(&self.points, prior.kernel.variance());
        let mut covariance = product(features.as_ref(), features.transpose())?;
        let (level, noise) = (vec![prior.level_sd.powi(2); n], prior.noise_sd.powi(2));
        let mut plane = Mat::zeros(n, n);
        plane.copy_from(&covariance);

        self.for_each_column(prior, |j, [curve_kept, plane_kept, level_kept]| {
            let (column, curve) =
                (&mut covariance.col_as_slice_mut(j)[j..], &curve.col_as_slice(j)[j..]);
            multiply(column, plane_kept);
            add_product(column, curve, curve_kept);
            add_product(column, &level, level_kept);
            column[0] += noise + self.extra_variances[j];
        });
        let factor = Cholesky::new(covariance.as_ref())?;
        let value = log_evidence(&factor, &factor.solve_lower(&self.targets)?);

        // The curve's weights overwrite the sensitivity, and the plane's overwrite the plane.
        let mut weights = sensitivity(&factor, &self.targets)?;
        let (mut apart, mut scratch) = (vec![0.0; n], vec![0.0; n]);
        self.for_each_column(prior, |j, [curve_kept, plane_kept, level_kept]| {
            let (weights, apart, scratch) =
                (&mut weights.col_as_slice_mut(j)[j..], &mut apart[j..], &mut scratch[j..]);
            apart
                .iter_mut()
                .zip(&self.times[j..])
                .for_each(|(apart, time)| *apart = time - self.times[j]);
            // The derivatives in the log of a term's sd and of its memory.
            let mut derivatives = |term: &[f64], kept: &[f64], memory: f64| {
                scratch.copy_from_slice(weights);
                multiply(scratch, kept);
                let by_sd = 2.0 * dot(scratch, term);
                multiply(scratch, apart);
                (by_sd, dot(scratch, term) / memory)
            };
            let (above, plane) = plane.col_as_slice_mut(j).split_at_mut(j);
            let by_curve = derivatives(&curve.col_as_slice(j)[j..], curve_kept, prior.curve_memory);
            let by_plane = derivatives(plane, plane_kept, prior.plane_memory);
            let by_level = derivatives(&level, level_kept, prior.level_memory);
            gradient[SIGNAL] += by_curve.0;
            gradient[CURVE_MEMORY] += by_curve.1;
            gradient[PLANE_MEMORY] += by_plane.1;
            gradient[LEVEL] += by_level.0;
            gradient[LEVEL_MEMORY] += by_level.1;
            gradient[NOISE] += 2.0 * noise * weights[0];
            above.fill(0.0);
            plane.copy_from_slice(weights);
            multiply(plane, plane_kept);
            multiply(weights, curve_kept);
        });

        let pulled = product(plane.as_ref(), features.as_ref())?;
        let by_feature = |k: usize| 2.0 * dot(pulled.col_as_slice(k), features.col_as_slice(k));
        gradient[HEIGHT] += by_feature(0);
        for (k, by_length) in
            prior.kernel.length_gradient(&self.points, &weights).into_iter().enumerate()
        {
            gradient[LENGTHS + k] += by_length;
            gradient[LENGTHS + inputs + k] += by_feature(1 + k);
        }
        Ok(value)
    }

    /// Visits each row j, last first, with how much of the curve, the plane and the level is kept
    /// from row j to each row from j on. Each column is a multiple of the next, which saves an
    /// exponential for every pair.
    fn for_each_column(&self, prior: &Prior, mut visit: impl FnMut(usize, [&[f64]; 3])) {
        let n = self.times.len();
        let memories = [prior.curve_memory, prior.plane_memory, prior.level_memory];
        let mut kept = memories.map(|_| vec![1.0; n]);
        for j in (0..n).rev() {
            let gap = self.times[(j + 1).min(n - 1)] - self.times[j];
            for (kept, memory) in kept.iter_mut().zip(memories) {
                let step = (-gap / memory).exp();
                // The floor keeps clear of subnormal numbers.
                vectorised(
                    #[inline(always)]
                    || kept[j + 1..].iter_mut().for_each(|k| *k = (*k * step).max(1e-30)),
                );
            }
            visit(j, kept.each_ref().map(|kept| &kept[j..]));
        }
    }

    pub(super) fn validate(&self, inputs: usize) -> Result<()> {
        self.points.validate(inputs)?;
        let columns = [&self.times, &self.targets, &self.extra_variances];
        columns
            .into_iter()
            .try_for_each(|column| check::length("rows", self.points.len(), column.len()))
    }
}

fn add_product(sums: &mut [f64], a: &[f64], b: &[f64]) {
    vectorised(
        #[inline(always)]
        || sums.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum += a * b),
    );
}

#[cfg(test)]
mod tests {
    use uq_core::{Observation, OnlineModel, Scale};

    use super::super::CompressedGp;
    use super::super::parameters::Units;
    use super::*;
    use crate::Profile;

    #[test]
    fn the_evidence_equals_the_filters_and_its_gradient_finite_differences() {
        let wave = |rate: f64| (0..45).map(|i| (f64::from(i) * rate).sin()).collect::<Vec<_>>();
        let mut points = Points::new(2);
        wave(1.3).iter().zip(wave(0.37)).for_each(|(&a, b)| points.push(&[a, b]));
        let times = (0..45).map(|i| f64::from(i + i * i / 30)).collect();
        let block = Block {
            points,
            times,
            targets: wave(0.9),
            extra_variances: wave(2.0).iter().map(|v| v * v).collect(),
        };
        let prior =
            |logs: &[f64]| Units::uniform(2, Scale::IDENTITY).prior(Profile::Matern52, logs, &[]);
        let (logs, mut gradient) =
            ([0.1, -0.5, -1.0, -1.5, 3.0, 4.0, 1.0, -0.3, 0.4, -1.0, -0.6], [0.0; 11]);
        let evidence = block.log_evidence(&prior(&logs), &mut gradient).unwrap();

        let mut filter = CompressedGp::new(prior(&logs), 45).unwrap();
        let one_step = |i: usize| {
            let observation =
                Observation { target: block.targets[i], extra_variance: block.extra_variances[i] };
            let elapsed = block.times[i] - block.times[i.saturating_sub(1)];
            let x = Vec::from_iter(block.points.point(i));
            let update = filter.prepare_update(&x, elapsed).unwrap();
            let forecast = *update.get_forecast();
            update.learn(Some(observation)).unwrap();
            let variance = forecast.variance() + observation.extra_variance;
            -0.5 * ((observation.target - forecast.mean()).powi(2) / variance
                + (std::f64::consts::TAU * variance).ln())
        };
        assert!((evidence - (0..45).map(one_step).sum::<f64>()).abs() < 1e-6);

        for (i, analytic) in gradient.into_iter().enumerate() {
            let at = |step: f64| {
                let mut moved = logs;
                moved[i] += step;
                block.log_evidence(&prior(&moved), &mut [0.0; 11]).unwrap()
            };
            assert!((analytic - (at(1e-5) - at(-1e-5)) / 2e-5).abs() < 1e-6, "parameter {i}");
        }
    }
}
