//! What a stochastic optimiser minimises: the mean of a loss over samples.

use rand::{RngExt, SeedableRng};
use uq_core::simd::vectorised;
use uq_core::{Result, check};

use crate::real::{Real, dot, epsilon, update, zeros};

/// The random generator that samplers are handed. Its methods are those of [`rand::RngExt`].
pub type Generator = rand_chacha::ChaCha8Rng;

/// The mean of a loss over numbered samples.
///
/// [`Dataset`] and [`Sampler`] make one from a closure. Implement it yourself to work on many samples
/// at once. The same point and samples must give the same result, unless the step size is given.
pub trait Objective<T: Real = f64> {
    /// The number of rows, or `None` if samples never run out.
    fn rows(&self) -> Option<usize>;

    /// Returns the mean loss of `samples` and writes their mean gradient over the zeros in
    /// `gradient`. At a point outside the loss's domain it returns NaN.
    ///
    /// `samples` is never empty. It holds row numbers or, if samples never run out, a run of
    /// consecutive numbers that no other batch has.
    fn evaluate(&self, point: &[T], samples: &[usize], gradient: &mut [T]) -> f64;

    /// Writes the mean Hessian of `samples` over the zeros in `hessian`, row by row. Only plug-in
    /// intervals use it. The default takes central differences of two gradients for each coordinate.
    fn hessian(&self, point: &[T], samples: &[usize], hessian: &mut [T]) {
        estimate_hessian(
            &|point, gradient| self.evaluate(point, samples, gradient),
            point,
            hessian,
        );
    }

    /// Whether the gradients' mean is exactly a loss's gradient, as intervals need. The default is
    /// true.
    fn has_true_gradients(&self) -> bool {
        true
    }
}

/// Writes central differences of `evaluate_gradient(point, gradient)` to `hessian`.
fn estimate_hessian<T: Real>(
    evaluate_gradient: &dyn Fn(&[T], &mut [T]) -> f64,
    point: &[T],
    hessian: &mut [T],
) {
    let (mut moved, mut centre, mut below) =
        (point.to_vec(), zeros(point.len()), zeros(point.len()));
    evaluate_gradient(point, &mut centre);
    for (i, above) in hessian.chunks_exact_mut(point.len().max(1)).enumerate() {
        // The shift shrinks, whatever the coordinate's unit, until the gradient is straight
        // across it.
        let least = T::of(epsilon::<T>().sqrt()) * point[i].abs();
        let mut shift = T::of(epsilon::<T>().cbrt()) * point[i].abs().max(T::one());
        for tries_left in (0..12).rev() {
            for (shift, gradient) in [(shift, &mut *above), (-shift, &mut below)] {
                moved[i] = point[i] + shift;
                gradient.fill(T::zero());
                evaluate_gradient(&moved, gradient);
            }
            let bend = (above[i] - centre[i]) - (centre[i] - below[i]);
            let rounding = T::of(1e3 * epsilon::<T>()) * centre[i].abs();
            let is_straight = bend.is_finite()
                && bend.abs() <= T::of(0.02) * (above[i] - below[i]).abs() + rounding;
            if is_straight || shift <= least || tries_left == 0 {
                break;
            }
            shift = least.max(shift * T::of(0.03));
        }
        moved[i] = point[i];
        let scale = (shift + shift).recip();
        update(above, &below, |above, below| (above - below) * scale);
    }
}

/// A finite data set, which is visited in seeded random order.
#[derive(Clone, Debug)]
pub struct Dataset<F> {
    rows: usize,
    loss: F,
}

impl<F> Dataset<F> {
    /// `loss(point, row, gradient)` returns one row's loss and writes its gradient over zeros.
    pub fn new<T: Real>(rows: usize, loss: F) -> Self
    where
        F: Fn(&[T], usize, &mut [T]) -> f64,
    {
        Self { rows, loss }
    }
}

impl<T: Real, F: Fn(&[T], usize, &mut [T]) -> f64> Objective<T> for Dataset<F> {
    fn rows(&self) -> Option<usize> {
        Some(self.rows)
    }

    fn evaluate(&self, point: &[T], samples: &[usize], gradient: &mut [T]) -> f64 {
        mean_over(samples, gradient, |row, gradient| (self.loss)(point, row, gradient))
    }
}

/// An endless supply of random samples.
#[derive(Clone, Debug)]
pub struct Sampler<F> {
    generator: Generator,
    loss: F,
}

impl<F> Sampler<F> {
    /// `loss(point, generator, gradient)` draws a sample with the generator, returns its loss and
    /// writes its gradient over zeros.
    pub fn new<T: Real>(seed: u64, loss: F) -> Self
    where
        F: Fn(&[T], &mut Generator, &mut [T]) -> f64,
    {
        Self { generator: Generator::seed_from_u64(seed), loss }
    }
}

impl<T: Real, F: Fn(&[T], &mut Generator, &mut [T]) -> f64> Objective<T> for Sampler<F> {
    fn rows(&self) -> Option<usize> {
        None
    }

    fn evaluate(&self, point: &[T], samples: &[usize], gradient: &mut [T]) -> f64 {
        let mut generator = stream(&self.generator, samples.first().map_or(0, |&first| first));
        mean_over(samples, gradient, |_, gradient| (self.loss)(point, &mut generator, gradient))
    }
}

/// Robbins and Monro's problem: find the point where the mean of a noisy function is zero.
///
/// `function(point, generator, value)` writes one noisy value, with as many entries as the point. Its
/// mean must rise with the point, as a convex function's gradient does; negate one that falls.
pub fn root<T: Real>(
    seed: u64,
    function: impl Fn(&[T], &mut Generator, &mut [T]),
) -> impl Objective<T> {
    Root(Sampler::new(seed, move |point: &[T], generator: &mut Generator, value: &mut [T]| {
        function(point, generator, value);
        dot(value, value).sqrt()
    }))
}

struct Root<S>(S);

impl<T: Real, S: Objective<T>> Objective<T> for Root<S> {
    fn rows(&self) -> Option<usize> {
        None
    }

    fn evaluate(&self, point: &[T], samples: &[usize], value: &mut [T]) -> f64 {
        self.0.evaluate(point, samples, value)
    }

    fn has_true_gradients(&self) -> bool {
        false
    }
}

/// Spall's simultaneous perturbation, for a noisy loss with no gradient.
///
/// A sample evaluates the loss twice, whatever the dimension: at the point plus and minus a shift of
/// random signs. The shift of sample k has entries ±`width`/(k + 1)^0.101.
#[derive(Clone, Debug)]
pub struct Spsa<F> {
    generator: Generator,
    width: f64,
    loss: F,
}

impl<F> Spsa<F> {
    /// `loss(point, generator)` gets the same random numbers at both shifts, which cancels much of
    /// the noise. `width` is a small change of a coordinate that still shows through that noise.
    /// The shifts may cross a constraint.
    ///
    /// # Errors
    /// If `width` is not positive.
    pub fn new<T: Real>(seed: u64, width: f64, loss: F) -> Result<Self>
    where
        F: Fn(&[T], &mut Generator) -> f64,
    {
        check::positive("the width of the shifts", width)?;
        Ok(Self { generator: Generator::seed_from_u64(seed), width, loss })
    }
}

impl<T: Real, F: Fn(&[T], &mut Generator) -> f64> Objective<T> for Spsa<F> {
    fn rows(&self) -> Option<usize> {
        None
    }

    fn evaluate(&self, point: &[T], samples: &[usize], gradient: &mut [T]) -> f64 {
        let mut moved = point.to_vec();
        mean_over(samples, gradient, |sample, signs| {
            let mut generator = stream(&self.generator, sample);
            let width = self.width * (sample as f64 + 1.0).powf(-0.101);
            signs.fill_with(|| if generator.random() { T::one() } else { -T::one() });
            let [above, below] = [width, -width].map(|width| {
                moved.copy_from_slice(point);
                update(&mut moved, signs, |point, sign| point + T::of(width) * sign);
                (self.loss)(&moved, &mut generator.clone())
            });
            let slope = T::of((above - below) / (2.0 * width));
            signs.iter_mut().for_each(|sign| *sign = *sign * slope);
            0.5 * (above + below)
        })
    }

    fn has_true_gradients(&self) -> bool {
        false
    }
}

/// Random numbers that depend only on the seed and the sample, so any thread can replay them.
fn stream(seeded: &Generator, sample: usize) -> Generator {
    let mut generator = seeded.clone();
    generator.set_stream(sample as u64);
    generator
}

#[inline(always)]
fn mean_over<T: Real>(
    samples: &[usize],
    mean: &mut [T],
    mut loss: impl FnMut(usize, &mut [T]) -> f64,
) -> f64 {
    if let [sample] = samples {
        return loss(*sample, mean);
    }
    let (mut gradient, share) = (zeros(mean.len()), (samples.len() as f64).recip());
    vectorised(
        #[inline(always)]
        || {
            let mut total = 0.0;
            for &sample in samples {
                total += loss(sample, &mut gradient);
                for (sum, entry) in mean.iter_mut().zip(&mut gradient) {
                    *sum = *sum + std::mem::replace(entry, T::zero());
                }
            }
            mean.iter_mut().for_each(|sum| *sum = *sum * T::of(share));
            share * total
        },
    )
}
