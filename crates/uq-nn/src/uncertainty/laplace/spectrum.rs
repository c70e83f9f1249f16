//! MacKay's updates of the prior's sd and the noise, which cost O(h) each along the eigenvectors.

use faer::Mat;
use uq_core::simd::dot;
use uq_core::{Error, Result};
use uq_linalg::Information;
use uq_linalg::routines::decompose_symmetric;

/// What is given, and not left to the evidence.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Given {
    pub(crate) prior_sd: Option<f64>,
    pub(crate) noise_sd: Option<f64>,
    /// Whether the weights stay as they are. Otherwise a Gaussian's move to their mode.
    pub(crate) weights: bool,
}

/// The Gram matrices' eigenvalues, with the weights and the gradient along each eigenvector.
#[derive(Default)]
pub(super) struct Spectrum {
    values: Vec<f64>,
    weights: Vec<f64>,
    slopes: Vec<f64>,
}

impl Spectrum {
    /// Adds an output, and returns its eigenvectors.
    pub(super) fn add(&mut self, information: &Information, weights: &[f64]) -> Result<Mat<f64>> {
        let (values, vectors) = decompose_symmetric(information.gram()).ok_or(
            Error::NoEstimate("the network's features overflow on these rows; check their units"),
        )?;
        // What is within rounding of zero is zero.
        let least = 1e-14 * values.iter().fold(0.0, |most: f64, &value| most.max(value));
        for (index, &value) in values.iter().enumerate() {
            let (vector, counts) = (vectors.col_as_slice(index), f64::from(value > least));
            self.values.push(counts * value);
            self.weights.push(dot(vector, weights));
            self.slopes.push(counts * dot(vector, information.gradient()));
        }
        Ok(vectors)
    }

    /// The prior's sd, the noise's, and the weights, which go to their mode if it `moves` them. A
    /// Gaussian has the sum of its `squares` at the present weights, and their number.
    pub(super) fn tune(
        &self,
        given: Given,
        moves: bool,
        squares: Option<(f64, f64)>,
        least_noise: f64,
    ) -> (f64, f64, Vec<f64>) {
        let usual =
            (dot(&self.weights, &self.weights) / self.weights.len() as f64).sqrt().max(1e-20);
        let first_noise = squares.map_or(1.0, |(sum, rows)| (sum / rows).sqrt().max(least_noise));
        let (mut prior_sd, mut noise_sd) =
            (given.prior_sd.unwrap_or(usual), given.noise_sd.unwrap_or(first_noise));
        let mut weights = self.weights.clone();
        for _ in 0..500 {
            let (ratio, mut determined, mut gain) = ((noise_sd / prior_sd).powi(2), 0.0, 0.0);
            for (i, &value) in self.values.iter().enumerate() {
                determined += value / (value + ratio);
                if moves {
                    let step = (self.slopes[i] - ratio * self.weights[i]) / (value + ratio);
                    weights[i] = self.weights[i] + step;
                    gain += step * (2.0 * self.slopes[i] - value * step);
                }
            }
            // Half steps, since whole ones can swing to and fro.
            let wanted = (dot(&weights, &weights) / determined.max(1e-6)).sqrt().max(1e-3 * usual);
            prior_sd = given.prior_sd.unwrap_or((prior_sd * wanted).sqrt());
            if let Some((sum, rows)) = squares {
                let wanted = ((sum - gain).max(0.0) / (rows - determined).max(1e-6)).sqrt();
                noise_sd = given.noise_sd.unwrap_or((noise_sd * wanted.max(least_noise)).sqrt());
            }
        }
        (prior_sd, noise_sd, weights)
    }
}
