//! Selection of the Student-t degrees of freedom of the predictive distribution.

use uq_core::{Result, Tails};

use super::scale::REFERENCE_DEGREES;

const CANDIDATE_COUNT: usize = 5;
/// The candidates, from very heavy tails to nearly normal ones. The last wins a tie.
const CANDIDATE_DEGREES: [f64; CANDIDATE_COUNT] = [3.0, 4.0, 10.0, 50.0, REFERENCE_DEGREES];
/// The forgetting timescale of the log likelihoods, in rows. Tail weight needs many samples.
const LOG_LIKELIHOOD_TIMESCALE: f64 = 1000.0;
/// Errors are clipped at this many half-widths, so that one outlier cannot decide the selection.
const MAX_RELATIVE_ERROR: f64 = 5.0;
/// The floor of a half-width, which is a divisor and tends to 0 with the coverage level.
pub(crate) const MIN_HALF_WIDTH: f64 = 1e-100;

/// The discounted log likelihood of each candidate.
pub(super) type LogLikelihoods = [f64; CANDIDATE_COUNT];

/// A unit-scale distribution, and the half-width of its central interval at the stream's level.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) tails: Tails,
    pub(super) half_width: f64,
}

/// Selects the candidate with the highest discounted log likelihood.
///
/// Every candidate is scaled to the issued interval, so the selection changes only the other
/// quantiles. An error of r half-widths adds ln(h·p(r·h)) for a candidate with density p and
/// half-width h.
#[derive(Clone, Debug)]
pub(super) struct TailSelector {
    candidates: [Candidate; CANDIDATE_COUNT],
    pub(super) log_likelihoods: LogLikelihoods,
}

impl TailSelector {
    pub(super) fn new(level: f64) -> Result<Self> {
        let mut candidates = [Candidate { tails: Tails::NORMAL, half_width: 0.0 }; CANDIDATE_COUNT];
        for (candidate, degrees) in candidates.iter_mut().zip(CANDIDATE_DEGREES) {
            let tails = Tails::student(degrees)?;
            *candidate =
                Candidate { tails, half_width: tails.half_width(level)?.max(MIN_HALF_WIDTH) };
        }
        Ok(Self { candidates, log_likelihoods: [0.0; CANDIDATE_COUNT] })
    }

    /// Returns the candidate with `REFERENCE_DEGREES`.
    pub(super) fn get_reference(&self) -> &Candidate {
        &self.candidates[CANDIDATE_COUNT - 1]
    }

    pub(super) fn select_candidate(&self) -> &Candidate {
        let scored = self.candidates.iter().zip(&self.log_likelihoods);
        let best = scored.max_by(|a, b| a.1.total_cmp(b.1));
        best.map_or(self.get_reference(), |(candidate, _)| candidate)
    }

    /// Learns an absolute error, in half-widths of the issued interval.
    pub(super) fn learn_error(&mut self, relative_error: f64) {
        let relative_error = relative_error.min(MAX_RELATIVE_ERROR);
        for (candidate, log_likelihood) in self.candidates.iter().zip(&mut self.log_likelihoods) {
            let Candidate { tails, half_width } = candidate;
            *log_likelihood *= 1.0 - LOG_LIKELIHOOD_TIMESCALE.recip();
            *log_likelihood += tails.log_density(relative_error * half_width) + half_width.ln();
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use rand_distr::StudentT;

    use super::*;

    #[test]
    fn selection_starts_at_the_reference_and_follows_the_errors() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut selector = TailSelector::new(0.95).unwrap();
        assert_eq!(selector.select_candidate().tails, Tails::student(REFERENCE_DEGREES).unwrap());
        for degrees in [3.0, 50.0] {
            let tails = Tails::student(degrees).unwrap();
            for _ in 0..8000 {
                let error: f64 = rng.sample(StudentT::new(degrees).unwrap());
                selector.learn_error(error.abs() / tails.half_width(0.95).unwrap());
            }
            assert_eq!(selector.select_candidate().tails, tails);
        }
    }
}
