use faer::Mat;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use uq_core::simd::add_scaled;
use uq_core::{Result, check};
use uq_linalg::routines::multiply_matrices;
use uq_linalg::semidefinite_root;

/// The joint normal distribution of the noise-free function at several inputs.
#[derive(Clone, Debug)]
pub struct Joint {
    pub(super) mean: Vec<f64>,
    pub(super) covariance: Mat<f64>,
    /// The largest prior variance, which sets the size of the rounding errors.
    pub(super) prior_variance: f64,
}

impl Joint {
    /// The most inputs. Their covariance then takes 512 MiB.
    pub const MAX_ROWS: usize = 8192;

    /// The mean at each input.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The covariance of each input with every input.
    pub fn covariance(&self) -> Vec<&[f64]> {
        (0..self.mean.len()).map(|j| self.covariance.col_as_slice(j)).collect()
    }

    /// `count` seeded draws of the function, each with a value at every input.
    ///
    /// # Errors
    /// If they would hold over 2^27 values.
    pub fn samples(&self, count: usize, seed: u64) -> Result<Vec<Vec<f64>>> {
        let (n, covariance) = (self.mean.len(), &self.covariance);
        let fits = count.saturating_mul(n.max(4)) <= 1 << 27;
        check::parameter(
            "the number of samples",
            count as f64,
            fits,
            "smaller: up to 2^27 values",
        )?;
        // Pivoting needs no jitter, though nearby inputs make the matrix singular.
        let root = semidefinite_root(covariance.as_ref(), 1e-13 * self.prior_variance)?;
        let (mut rng, mut draws) = (ChaCha8Rng::seed_from_u64(seed), Vec::with_capacity(count));
        // Blocks are all alike, so that a draw does not depend on how many follow it.
        while draws.len() < count {
            let normals = Mat::from_fn(root.ncols(), 8, |_, _| rng.sample(StandardNormal));
            let block = multiply_matrices(root.as_ref(), normals.as_ref());
            for j in 0..block.ncols().min(count - draws.len()) {
                let mut draw = self.mean.clone();
                add_scaled(&mut draw, 1.0, block.col_as_slice(j));
                draws.push(draw);
            }
        }
        Ok(draws)
    }
}
