//! The number types that optimisers work on, and vectorised loops over them.

use std::fmt::Debug;

use num_traits::Float;
use serde::{Serialize, de::DeserializeOwned};
use uq_core::simd::{sum_runs, vectorised};
use uq_core::{Error, Result, check};

/// `f32` or `f64`.
pub trait Real: Float + Into<f64> + Debug + Send + Sync + Serialize + DeserializeOwned {
    /// The nearest value of this type.
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// The relative size of a rounding error.
pub(crate) fn epsilon<T: Real>() -> f64 {
    T::epsilon().into()
}

pub(crate) fn zeros<T: Real>(len: usize) -> Vec<T> {
    vec![T::zero(); len]
}

/// Sums are in f64, so that squares of f32 values neither overflow nor vanish.
#[inline]
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> f64 {
    sum_runs(
        a,
        b,
        #[inline(always)]
        |a, b| [a * b],
    )[0]
}

#[inline]
pub(crate) fn norm<T: Real>(a: &[T]) -> f64 {
    dot(a, a).sqrt()
}

#[inline]
pub(crate) fn distance<T: Real>(a: &[T], b: &[T]) -> f64 {
    let [square] = sum_runs(
        a,
        b,
        #[inline(always)]
        |a, b| [(a - b) * (a - b)],
    );
    square.sqrt()
}

/// Replaces each y by `change(y, x)`.
#[inline(always)]
pub(crate) fn update<Y: Copy, X: Copy>(y: &mut [Y], x: &[X], change: impl Fn(Y, X) -> Y) {
    vectorised(
        #[inline(always)]
        || y.iter_mut().zip(x).for_each(|(y, &x)| *y = change(*y, x)),
    );
}

/// Moves `mean` a share of the way to `x`.
#[inline]
pub(crate) fn blend<Y: Real, X: Real>(mean: &mut [Y], share: f64, x: &[X]) {
    if share >= 1.0 {
        update(mean, x, |_, x| Y::of(x.into()));
    } else {
        let share = Y::of(share);
        update(mean, x, |mean, x| mean + share * (Y::of(x.into()) - mean));
    }
}

/// The length of `values`, if it holds exactly `len` usable numbers.
pub(crate) fn check_vector<T: Real>(what: &'static str, values: &[T], len: usize) -> Result<f64> {
    check::length("number of coordinates", len, values.len())?;
    let length = norm(values);
    let suspects = if check::is_usable(length) { &[] } else { values };
    match suspects.iter().position(|&value| !check::is_usable(value.into())) {
        Some(i) => Err(Error::Value { what, row: None, column: Some(i), value: values[i].into() }),
        None => Ok(length),
    }
}

/// Fails unless there are `len` bounds of each kind, in order, with a usable number between them.
pub(crate) fn check_box<T: Real>(lower: &[T], upper: &[T], len: usize) -> Result<()> {
    check::length("number of lower bounds", len, lower.len())?;
    check::length("number of upper bounds", len, upper.len())?;
    lower.iter().zip(upper).try_for_each(|(&lower, &upper)| {
        check::parameter("lower bound", lower.into(), lower <= upper, "at most its upper bound")?;
        check::value("the nearest point of a box", T::zero().max(lower).min(upper).into())
    })
}
