use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use uq_core::{Error, Result, check};

use super::quantile::get_conformal_quantile;

/// The scores that ACI takes its quantiles from, and the span that DtACI adapts over.
const WINDOW: usize = 500;

/// The share of the experts' weight that is spread evenly at each step.
const MIXING: f64 = 0.5 / WINDOW as f64;

/// A threshold that later scores stay at or below as often as a level says, in the long run and
/// whatever their order. Its memory is fixed.
///
/// A score is any measure of an error, such as |y − mean|/sd, taken before the model learns `y`.
///
/// ```
/// use uq_calibrate::OnlineConformal;
///
/// let (mut conformal, mut misses) = (OnlineConformal::aci(0.9, 0.02)?, 0);
/// for hour in (0..5000).map(f64::from) {
///     let error = hour * (hour * hour).sin().abs(); // ever larger
///     misses += i32::from(conformal.observe(error)?);
/// }
/// assert!((450..550).contains(&misses) && conformal.threshold() > 4000.0);
/// # Ok::<(), uq_calibrate::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OnlineConformal {
    /// α, the share of scores that should be over the threshold.
    miss_rate: f64,
    rule: Rule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Rule {
    Tracking { threshold: f64, step: f64 },
    Experts { experts: Vec<Expert>, recent: VecDeque<f64>, sorted: Vec<f64> },
}

/// One ACI.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Expert {
    step: f64,
    miss_rate: f64,
    weight: f64,
}

/// What an [`OnlineConformal`] has learnt, without its settings and its sorted copy of the scores.
#[doc(hidden)]
#[derive(Debug, Serialize, Deserialize)]
pub enum OnlineConformalState {
    Tracking { threshold: f64 },
    Experts { experts: Vec<ExpertState>, recent_scores: Vec<f64> },
}

#[doc(hidden)]
#[derive(Debug, Serialize, Deserialize)]
pub struct ExpertState {
    miss_rate: f64,
    weight: f64,
}

impl OnlineConformal {
    /// Quantile tracking (Angelopoulos, Candès and Tibshirani): the threshold starts at `start`,
    /// rises by `step`·`level` after a miss and falls by `step`·(1 − `level`) after a hit. If the
    /// start and the scores are from 0 to B, the miss rate of T rows is within
    /// (B + `step`)/(`step`·T) of its aim.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1, `step` is positive and `start` finite.
    pub fn tracking(level: f64, step: f64, start: f64) -> Result<Self> {
        Self { miss_rate: 1.0 - level, rule: Rule::Tracking { threshold: start, step } }.validated()
    }

    /// Adaptive conformal inference (Gibbs and Candès): the threshold is a quantile of the last 500
    /// scores, whose level moves by `step`; 0.005 is usual. The miss rate of T rows is within
    /// (max(`level`, 1 − `level`) + `step`)/(`step`·T) of its aim. The threshold is infinite when
    /// nothing less will do.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1, and `step` is positive.
    pub fn aci(level: f64, step: f64) -> Result<Self> {
        Self::experts(level, &[step])
    }

    /// Dynamically tuned ACI (Gibbs and Candès), which needs no step: eight ACIs with steps from
    /// 0.001 to 0.128 are weighted by their recent quantile loss. Over any span, that loss is close
    /// to the best one's.
    ///
    /// # Errors
    /// Unless `level` is between 0 and 1.
    pub fn dtaci(level: f64) -> Result<Self> {
        Self::experts(level, &[0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.128])
    }

    fn experts(level: f64, steps: &[f64]) -> Result<Self> {
        let (miss_rate, weight) = (1.0 - level, (steps.len() as f64).recip());
        let experts = steps.iter().map(|&step| Expert { step, miss_rate, weight }).collect();
        Self {
            miss_rate,
            rule: Rule::Experts { experts, recent: VecDeque::new(), sorted: Vec::new() },
        }
        .validated()
    }

    fn validated(self) -> Result<Self> {
        self.validate().map(|()| self)
    }

    /// Checks that a deserialised one is whole. Call it before any other method.
    ///
    /// # Errors
    /// If a setting is out of range, or the parts differ in size.
    pub fn validate(&self) -> Result<()> {
        check::probability("level", 1.0 - self.miss_rate)?;
        match &self.rule {
            Rule::Tracking { threshold, step } => {
                check::value("the threshold", *threshold).and(check::positive("the step", *step))
            }
            Rule::Experts { experts, recent, sorted } => {
                check::length("scores", recent.len(), sorted.len())?;
                experts.iter().try_for_each(|expert| check::positive("the step", expert.step))
            }
        }
    }

    /// Returns what it has learnt, for a caller that saves the settings separately.
    #[doc(hidden)]
    pub fn get_state(&self) -> OnlineConformalState {
        match &self.rule {
            &Rule::Tracking { threshold, .. } => OnlineConformalState::Tracking { threshold },
            Rule::Experts { experts, recent, .. } => OnlineConformalState::Experts {
                experts: (experts.iter())
                    .map(|&Expert { miss_rate, weight, .. }| ExpertState { miss_rate, weight })
                    .collect(),
                recent_scores: recent.clone().into(),
            },
        }
    }

    /// Replaces what it has learnt by `state`.
    ///
    /// # Errors
    /// If `state` belongs to another method, or has a value that is not finite.
    #[doc(hidden)]
    pub fn restore_state(&mut self, state: OnlineConformalState) -> Result<()> {
        match (&mut self.rule, state) {
            (
                Rule::Tracking { threshold, .. },
                OnlineConformalState::Tracking { threshold: saved },
            ) => {
                check::value("threshold", saved)?;
                *threshold = saved;
            }
            (
                Rule::Experts { experts, recent, sorted },
                OnlineConformalState::Experts { experts: saved_experts, recent_scores },
            ) => {
                check::length("experts", experts.len(), saved_experts.len())?;
                check::vector("score", &recent_scores, recent_scores.len().min(WINDOW))?;
                for (expert, ExpertState { miss_rate, weight }) in
                    experts.iter_mut().zip(saved_experts)
                {
                    *expert = Expert { miss_rate, weight, ..*expert };
                }
                sorted.clone_from(&recent_scores);
                sorted.sort_by(f64::total_cmp);
                *recent = recent_scores.into();
            }
            _ => return Err(Error::from_argument("state", "of another method", "the same method")),
        }
        Ok(())
    }

    /// The threshold for the next score. An infinite one holds every score, and a negative one none.
    pub fn threshold(&self) -> f64 {
        match &self.rule {
            Rule::Tracking { threshold, .. } => *threshold,
            Rule::Experts { experts, sorted, .. } => get_conformal_quantile(
                sorted,
                1.0 - experts.iter().map(|own| own.weight * own.miss_rate).sum::<f64>(),
            ),
        }
    }

    /// Learns the next score, and returns whether it was over the threshold.
    ///
    /// # Errors
    /// If `score` is not finite.
    pub fn observe(&mut self, score: f64) -> Result<bool> {
        self.observe_late(score, self.threshold())
    }

    /// The same for a score that comes late, after other thresholds have been given. `given` is the
    /// one that it was held to. With up to D scores outstanding, each bound gains D/T.
    ///
    /// # Errors
    /// If `score` is not finite.
    pub fn observe_late(&mut self, score: f64, given: f64) -> Result<bool> {
        check::value("score", score)?;
        let (aim, missed) = (self.miss_rate, score > given);
        let (experts, recent, sorted) = match &mut self.rule {
            Rule::Tracking { threshold, step } => {
                *threshold += *step * (f64::from(missed) - aim);
                return Ok(missed);
            }
            Rule::Experts { experts, recent, sorted } => (experts, recent, sorted),
        };
        let below = sorted.partition_point(|&earlier| earlier < score);
        if let [only] = &mut experts[..] {
            only.miss_rate += only.step * (aim - f64::from(missed));
        } else {
            // The highest miss rate whose threshold would have held this score.
            let highest = 1.0 - below as f64 / (sorted.len() + 1) as f64;
            let (count, rate) = (experts.len() as f64, learning_rate(experts.len(), aim));
            for expert in experts.iter_mut() {
                expert.weight *=
                    (-rate * pinball(aim, highest, expert.miss_rate)).exp().max(1e-100);
                expert.miss_rate += expert.step * (aim - f64::from(expert.miss_rate >= highest));
            }
            let total: f64 = experts.iter().map(|expert| expert.weight).sum();
            for expert in experts {
                expert.weight = (1.0 - MIXING) * expert.weight / total + MIXING / count;
            }
        }
        sorted.insert(below, score);
        recent.push_back(score);
        if let Some(oldest) = (recent.len() > WINDOW).then(|| recent.pop_front()).flatten() {
            sorted.remove(sorted.partition_point(|&own| own < oldest).min(sorted.len() - 1));
        }
        Ok(missed)
    }
}

fn learning_rate(experts: usize, aim: f64) -> f64 {
    (3.0 * (((2 * experts * WINDOW) as f64).ln() + 1.0) / WINDOW as f64).sqrt()
        / (aim * (1.0 - aim))
}

fn pinball(aim: f64, outcome: f64, guess: f64) -> f64 {
    aim * (outcome - guess) - (outcome - guess).min(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Over any span I, the weighted loss passes an expert's by at most (ln(k/σ) + 2σ|I|)/η, plus η
    /// times the weighted squares of the losses.
    #[test]
    fn dtaci_is_close_to_its_best_expert_on_every_span() {
        assert!((learning_rate(8, 0.1) - 2.72).abs() < 0.005);
        let (mut conformal, rate) = (OnlineConformal::dtaci(0.9).unwrap(), learning_rate(8, 0.1));
        let mut excesses = Vec::new();
        for row in 0..6000 {
            let wobble = f64::from(row * row % 1009) / 1009.0;
            let score = [
                wobble,
                f64::from(row),
                conformal.threshold().clamp(0.0, 1e9) + wobble - 0.5,
                -f64::from(row),
                0.5,
            ][row as usize / 700 % 5];
            let Rule::Experts { experts, sorted, .. } = &conformal.rule else { unreachable!() };
            let highest =
                1.0 - sorted.partition_point(|&own| own < score) as f64 / (sorted.len() + 1) as f64;
            let losses: Vec<f64> =
                experts.iter().map(|own| pinball(0.1, highest, own.miss_rate)).collect();
            let mixed: f64 = experts
                .iter()
                .zip(&losses)
                .map(|(own, loss)| own.weight * (loss - rate * loss * loss))
                .sum();
            excesses.push(
                losses.iter().map(|loss| mixed - loss - 2.0 * MIXING / rate).collect::<Vec<_>>(),
            );
            conformal.observe(score).unwrap();
        }
        for expert in 0..8 {
            let mut worst_span = 0f64;
            for excess in &excesses {
                worst_span = (worst_span + excess[expert]).max(0.0);
                assert!(worst_span <= (8.0 / MIXING).ln() / rate, "expert {expert}: {worst_span}");
            }
        }
    }
}
