//! How near a sparse GP is to the exact one.

use faer::Mat;
use serde::{Deserialize, Serialize};
use uq_core::simd::dot;
use uq_core::{Family, Result};
use uq_linalg::{BatchPosterior, Cholesky};

use super::problem::{Problem, Solution};
use super::{Approximation, Solver};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Quality {
    pub(super) evidence: f64,
    pub(super) jitter: f64,
    /// On the exact evidence, for a Gaussian target.
    pub(super) bounds: Option<[f64; 2]>,
    /// Smola and Bartlett's gap; at first, just the penalised squared error that it starts from.
    pub(super) gap: Option<f64>,
}

impl Problem<'_> {
    /// Laplace's approximation starts from any `guess` at the weights.
    pub(super) fn solve_and_assess(
        &self,
        solver: Solver,
        guess: &[f64],
    ) -> Result<(BatchPosterior, Quality)> {
        let mut solution = self.solve(guess)?;
        if solver == Solver::Qr {
            solution.posterior = self.solve_by_qr()?;
        }
        let log_likelihood = self.log_likelihood(&solution.posterior.mean)?;
        let mut quality = Quality {
            evidence: self.value(&solution, log_likelihood),
            jitter: solution.posterior.precision.jitter(),
            bounds: None,
            gap: None,
        };
        if self.family == Family::Gaussian {
            let vfe = Self { approximation: Approximation::Vfe, ..*self };
            if self.approximation == Approximation::Fitc {
                let own = vfe.solve(&[])?;
                quality.bounds = Some(vfe.bounds(&own, vfe.log_likelihood(&own.posterior.mean)?)?);
            } else {
                quality.bounds = Some(vfe.bounds(&solution, log_likelihood)?);
                let w = &solution.posterior.mean;
                quality.gap = Some(
                    self.process.noise_variance() * (self.squares(log_likelihood) + dot(w, w)),
                );
            }
        }
        Ok((solution.posterior, quality))
    }

    /// The sum of squared errors over σ², from their log likelihood.
    fn squares(&self, log_likelihood: f64) -> f64 {
        -2.0 * log_likelihood
            - self.table.row_count as f64
                * (std::f64::consts::TAU * self.process.noise_variance()).ln()
    }

    /// VFE, and the same Gaussian with σ² + Σd as the noise of its quadratic term (Titsias, 2014).
    fn bounds(&self, solution: &Solution, log_likelihood: f64) -> Result<[f64; 2]> {
        let (w, gram, inflation) =
            (&solution.posterior.mean, solution.information.gram(), 1.0 + solution.trace);
        let inflated = Cholesky::build(Mat::zeros(w.len(), w.len()), |mut matrix| {
            matrix.copy_from_triangular_lower(gram);
            (0..w.len()).for_each(|i| matrix[(i, i)] += inflation);
        })?;
        // The quadratic term is worked out about the present weights, so that no large sums cancel.
        let pulled = inflated.solve_lower(w)?;
        let penalised = self.squares(log_likelihood) + dot(w, w);
        let quadratic = (penalised
            + solution.trace * (dot(w, w) - solution.trace * dot(&pulled, &pulled)))
            / inflation;
        let lower = self.value(solution, log_likelihood);
        Ok([lower, lower + 0.5 * (solution.trace + (penalised - quadratic).max(0.0))])
    }
}
