//! Update rules: how a gradient g and a step size η move the point. Each takes O(p) time and
//! allocates nothing.

use serde::{Deserialize, Serialize};
use uq_core::simd::vectorised;
use uq_core::{Result, check};

use super::region::Region;
use crate::real::{Real, blend, dot, update, zeros};

/// How a gradient g and a step size η move the point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Rule {
    /// Gradient descent: w ← w − ηg.
    Sgd,
    /// Nesterov's accelerated gradient descent. With g taken at v: w′ = v − ηg; v′ = w′ + β(w′ − w).
    Nesterov {
        /// Where β comes from.
        momentum: Momentum,
        /// Whether to drop the momentum when it clearly points uphill (O'Donoghue and Candès).
        restart: bool,
    },
    /// Yang, Lin and Li's unified momentum: z′ = w − sηg; w′ = w − ηg + β(z′ − z).
    Unified {
        /// β, from 0 to below 1.
        momentum: f64,
        /// s: 0 is the heavy ball, 1 is Nesterov's method, and 1/(1 − β) is SGD with step η/(1 − β).
        shift: f64,
    },
    /// Lan's accelerated stochastic approximation. With a = 2/(t + 1) and g taken at (1 − a)w + ax:
    /// x ← x − tηg; w ← (1 − a)w + ax.
    AcSa,
    /// Adam with decoupled weight decay (Loshchilov and Hutter).
    AdamW {
        /// The share of the gradient's running mean that a step keeps.
        momentum: f64,
        /// The same for the running mean of its square.
        square_momentum: f64,
        /// What is added to the root of the latter.
        epsilon: f64,
        /// Each step shrinks the point by η times this.
        weight_decay: f64,
    },
}

/// The momentum β of [`Rule::Nesterov`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Momentum {
    /// Nesterov's: β = (λ − 1)/λ′, where λ starts at 1 and λ′ = (1 + √(1 + 4λ²))/2.
    Sequence,
    /// From 0 to below 1. For curvature of at least μ, (1 − √(μη))/(1 + √(μη)) is best.
    Constant(f64),
}

impl Rule {
    /// Nesterov's sequence, with restarts.
    pub const NESTEROV: Self = Self::Nesterov { momentum: Momentum::Sequence, restart: true };

    /// AdamW with the usual constants: 0.9, 0.999 and 1e-8.
    pub const fn adamw(weight_decay: f64) -> Self {
        Self::AdamW { momentum: 0.9, square_momentum: 0.999, epsilon: 1e-8, weight_decay }
    }

    pub(super) fn check(self) -> Result<()> {
        let share = |name, value: f64| {
            check::parameter(name, value, (0.0..1.0).contains(&value), "from 0 to below 1")
        };
        match self {
            Self::Nesterov { momentum: Momentum::Constant(momentum), .. } => {
                share("the momentum", momentum)
            }
            Self::Unified { momentum, shift } => {
                share("the momentum", momentum)?;
                check::non_negative("the shift", shift)
            }
            Self::AdamW { momentum, square_momentum, epsilon, weight_decay } => {
                share("the momentum", momentum)?;
                share("the square's momentum", square_momentum)?;
                check::positive("epsilon", epsilon)?;
                check::non_negative("the weight decay", weight_decay)
            }
            _ => Ok(()),
        }
    }

    /// Whether the rule builds up speed, and so amplifies noise that grows with the gradient.
    pub(super) fn accelerates(self) -> bool {
        matches!(self, Self::Nesterov { .. } | Self::Unified { .. } | Self::AcSa)
    }

    /// The share of gradient descent's safe step that is safe for this rule.
    pub(super) fn caution(self) -> f64 {
        match self {
            Self::Unified { momentum, shift } => (1.0 - momentum).min(shift.recip()),
            Self::AcSa => 0.25,
            _ => 1.0,
        }
    }
}

/// What one step is told.
#[derive(Clone, Copy)]
pub(super) struct Stride {
    pub(super) size: f64,
    /// The most momentum that the batch can bear.
    pub(super) most_momentum: f64,
    /// Whether the gradient stands clear enough of its noise to tell uphill from down.
    pub(super) clear: bool,
}

/// A rule's state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Stepper<T> {
    /// Where the next gradient is taken.
    pub(super) point: Vec<T>,
    /// Nesterov's and AC-SA's w, unified momentum's z, or Adam's mean gradient.
    first: Vec<T>,
    /// AC-SA's x, Adam's mean square, or room to work.
    second: Vec<T>,
    /// Nesterov's λ, or the number of the coming step.
    count: f64,
}

impl<T: Real> Stepper<T> {
    pub(super) fn new(rule: Rule, start: &[T]) -> Self {
        let memory =
            if matches!(rule, Rule::AdamW { .. }) { zeros(start.len()) } else { start.to_vec() };
        Self { point: start.to_vec(), first: memory.clone(), second: memory, count: 1.0 }
    }

    pub(super) fn iterate(&self, rule: Rule) -> &[T] {
        if matches!(rule, Rule::Nesterov { .. } | Rule::AcSa) { &self.first } else { &self.point }
    }

    pub(super) fn lengths(&self) -> [usize; 2] {
        [self.first.len(), self.second.len()]
    }

    pub(super) fn step(&mut self, rule: Rule, gradient: &[T], stride: Stride, region: &Region<T>) {
        let size = T::of(stride.size);
        match rule {
            Rule::Sgd => descend(&mut self.point, gradient, size, region),
            Rule::Nesterov { momentum, restart } => {
                self.nesterov(momentum, restart, gradient, stride, region);
            }
            Rule::Unified { momentum, shift } => {
                let (momentum, shift) = (T::of(momentum), T::of(shift));
                self.each(gradient, |w, z, _, g| {
                    let next = *w - shift * size * g;
                    (*w, *z) = (*w - size * g + momentum * (next - *z), next);
                });
                region.settle(&mut self.point, |_| size);
            }
            Rule::AcSa => {
                descend(&mut self.second, gradient, T::of(self.count) * size, region);
                blend(&mut self.first, 2.0 / (self.count + 1.0), &self.second);
                self.count += 1.0;
                self.point.copy_from_slice(&self.first);
                blend(&mut self.point, 2.0 / (self.count + 1.0), &self.second);
            }
            Rule::AdamW { momentum, square_momentum, epsilon, weight_decay } => {
                let kept = 1.0 - stride.size * weight_decay;
                self.adam([momentum, square_momentum], epsilon, kept, gradient, size, region);
            }
        }
    }

    fn nesterov(
        &mut self,
        momentum: Momentum,
        restart: bool,
        gradient: &[T],
        stride: Stride,
        region: &Region<T>,
    ) {
        self.second.copy_from_slice(&self.point);
        descend(&mut self.second, gradient, T::of(stride.size), region);
        let next = 0.5 + (0.25 + self.count * self.count).sqrt();
        let mut momentum = match momentum {
            Momentum::Sequence => (self.count - 1.0) / next,
            Momentum::Constant(momentum) => momentum,
        };
        self.count = next;
        self.each(gradient, |v, w, next, _| (*v, *w) = (*v - *next, *next - *w));
        if restart && stride.clear && dot(&self.point, &self.first) > 0.0 {
            (momentum, self.count) = (0.0, 1.0);
        }
        let momentum = T::of(momentum.min(stride.most_momentum));
        self.each(gradient, |v, w, next, _| (*v, *w) = (*next + momentum * *w, *next));
        region.project(&mut self.point);
    }

    fn adam(
        &mut self,
        momenta: [f64; 2],
        epsilon: f64,
        kept: f64,
        gradient: &[T],
        size: T,
        region: &Region<T>,
    ) {
        let [new, new_square] = momenta.map(|momentum| T::of(1.0 - momentum));
        let [unbias, unbias_square] =
            momenta.map(|momentum| T::of((1.0 - momentum.powf(self.count)).recip()));
        let (epsilon, kept) = (T::of(epsilon).max(T::min_positive_value()), T::of(kept));
        let own_size = |square: T| size / ((unbias_square * square).sqrt() + epsilon);
        // Subnormal numbers are slow, and an idle coordinate's means would decay into them.
        let least = T::min_positive_value() / T::epsilon();
        let flush = |value: T| if value.abs() < least { T::zero() } else { value };
        self.each(gradient, |w, mean, square, g| {
            *mean = flush(*mean + new * (g - *mean));
            *square = flush(*square + new_square * (g * g - *square));
            *w = kept * *w - own_size(*square) * (unbias * *mean);
        });
        self.count += 1.0;
        region.settle(&mut self.point, |i| own_size(self.second[i]));
    }

    /// Runs `work` on each coordinate of the point, the two memories and the gradient.
    #[inline(always)]
    fn each(&mut self, gradient: &[T], work: impl Fn(&mut T, &mut T, &mut T, T)) {
        let memories = self.first.iter_mut().zip(&mut self.second);
        let coordinates = self.point.iter_mut().zip(gradient).zip(memories);
        vectorised(
            #[inline(always)]
            || coordinates.for_each(|((point, &g), (first, second))| work(point, first, second, g)),
        );
    }
}

fn descend<T: Real>(point: &mut [T], gradient: &[T], size: T, region: &Region<T>) {
    update(point, gradient, |w, g| w - size * g);
    region.settle(point, |_| size);
}
