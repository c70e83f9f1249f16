//! Sets of parts that go together, by the names of the methods that they make.

use super::batch::GROUPS;
use super::region::Region;
use crate::real::{Real, epsilon};
use crate::{Averaging, Optimiser, OptimiserBuilder, Rule, Sampling, Schedule};

impl<T: Real> Optimiser<T> {
    /// Adaptive NAGD, the default: Nesterov's rule with restarts, an estimated step size, batches
    /// that grow from 32 by the norm test, and late averaging.
    pub fn builder() -> OptimiserBuilder<T> {
        OptimiserBuilder {
            rule: Rule::NESTEROV,
            step: None,
            schedule: Schedule::Constant,
            batch: 32,
            groups: GROUPS,
            sampling: Sampling::NormTest { theta: std::f64::consts::FRAC_1_SQRT_2 },
            batch_growth: 0.4,
            averaging: Averaging::Late,
            region: Region { constraint: None, l1: None },
            intervals: None,
            narrow: None,
            tolerance: (1e3 * epsilon::<T>()).max(1e-7),
            max_samples: None,
            max_steps: u64::MAX,
            seed: 0,
        }
    }

    /// A rule as textbooks give it: a constant step, one sample at a time, and no averaging.
    pub fn plain(rule: Rule, step: f64) -> OptimiserBuilder<T> {
        let fixed = Self::builder().batch(1).sampling(Sampling::Fixed);
        fixed.rule(rule).step(step).averaging(Averaging::None)
    }

    /// Robbins and Monro's method: SGD with step `step`/t^`power`. A power above ½ converges. At 1,
    /// the 1/t rate needs a step above 1/2μ, with μ the least curvature.
    pub fn robbins_monro(step: f64, power: f64) -> OptimiserBuilder<T> {
        Self::plain(Rule::Sgd, step).schedule(Schedule::Decay { power, delay: 1.0 })
    }

    /// SGD with an estimated step that decays, batches of 8, and the mean of all but the first 100
    /// points. It is the one for which [`intervals`](OptimiserBuilder::intervals) are valid.
    pub fn averaged_sgd() -> OptimiserBuilder<T> {
        let fixed = Self::builder().rule(Rule::Sgd).batch(8).sampling(Sampling::Fixed);
        let decaying = fixed.schedule(Schedule::Decay { power: 0.55, delay: 50.0 });
        decaying.averaging(Averaging::Tail { after: 100 })
    }

    /// Nemirovski et al.'s robust SA, for a convex loss that need not be smooth. It stays within
    /// `radius` of `centre`, where it should start. If a gradient's mean square is at most
    /// `gradient_bound`², the expected gap after `steps` is at most
    /// `radius`·`gradient_bound`/√`steps`. A bound that is wrong by some factor costs only that
    /// factor.
    pub fn robust(
        centre: &[T],
        radius: f64,
        gradient_bound: f64,
        steps: u64,
    ) -> OptimiserBuilder<T> {
        let plain = Self::plain(Rule::Sgd, radius / (gradient_bound * (steps as f64).sqrt()));
        plain.within(centre, radius).averaging(Averaging::ByStep).max_steps(steps)
    }

    /// AC-SA with Lan's step for T `steps`, given the largest curvature L, the root mean square σ
    /// of a gradient's noise, and the distance D to the solution. For a convex loss, the expected
    /// gap is at most 4LD²/(T(T + 1)) + 4σD/√T.
    pub fn ac_sa(curvature: f64, noise: f64, distance: f64, steps: u64) -> OptimiserBuilder<T> {
        let t = steps as f64;
        let for_noise = distance / (2.0 * noise * (t * (t + 1.0) * (t + 2.0) / 6.0).sqrt());
        // `min` drops a NaN; the last term carries it on to the check of the step.
        let step = (0.25 / curvature).min(for_noise) + 0.0 * (curvature + noise + distance);
        Self::plain(Rule::AcSa, step).max_steps(steps)
    }
}
