//! Where the point may be, and what an L1 penalty charges it there.

use serde::{Deserialize, Serialize};
use uq_core::simd::vectorised;
use uq_core::{Error, Result, check};

use crate::real::{Real, check_vector, distance, epsilon, norm, update};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Constraint<T> {
    Box { lower: Vec<T>, upper: Vec<T> },
    Ball { centre: Vec<T>, radius: f64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Region<T> {
    pub(super) constraint: Option<Constraint<T>>,
    /// The penalty on each coordinate's magnitude.
    pub(super) l1: Option<Vec<T>>,
}

impl<T: Real> Region<T> {
    pub(super) fn is_free(&self) -> bool {
        self.constraint.is_none() && self.l1.is_none()
    }

    pub(super) fn check(&self, len: usize) -> Result<()> {
        if let Some(l1) = &self.l1 {
            check::length("number of L1 penalties", len, l1.len())?;
            l1.iter().try_for_each(|&l1| check::non_negative("an L1 penalty", l1.into()))?;
        }
        match &self.constraint {
            Some(Constraint::Box { lower, upper }) => crate::real::check_box(lower, upper, len),
            Some(Constraint::Ball { centre, .. }) if self.l1.is_some() && norm(centre) > 0.0 => {
                Err(Error::Conflict {
                    name: "l1",
                    conflicts_with: "within",
                    advice: "an L1 penalty requires a box, or a ball centred at zero",
                })
            }
            Some(Constraint::Ball { centre, radius }) => {
                check_vector("the centre's coordinate", centre, len)?;
                check::positive("the radius", *radius)
            }
            None => Ok(()),
        }
    }

    pub(super) fn penalty(&self, point: &[T]) -> f64 {
        self.l1.iter().flatten().zip(point).map(|(&l1, w)| (l1 * w.abs()).into()).sum()
    }

    /// The proximal step, after a gradient step that had `size(i)` in coordinate i.
    #[inline(always)]
    pub(super) fn settle(&self, point: &mut [T], size: impl Fn(usize) -> T) {
        if let Some(l1) = &self.l1 {
            let coordinates = point.iter_mut().zip(l1).enumerate();
            vectorised(
                #[inline(always)]
                || coordinates.for_each(|(i, (w, &l1))| *w = shrink(*w, size(i) * l1)),
            );
        }
        self.project(point);
    }

    /// Moves to the nearest allowed point. NaN stays NaN.
    pub(super) fn project(&self, point: &mut [T]) {
        match &self.constraint {
            Some(Constraint::Box { lower, upper }) => {
                update(point, lower, |w, lower| if w < lower { lower } else { w });
                update(point, upper, |w, upper| if w > upper { upper } else { w });
            }
            Some(Constraint::Ball { centre, radius }) => {
                let share = T::of(radius / distance(point, centre));
                if share < T::one() {
                    update(point, centre, |w, centre| centre + share * (w - centre));
                }
            }
            None => {}
        }
    }

    /// The steepest slope down from `point` that the region allows, penalty included. It is zero
    /// exactly at a stationary point.
    pub(super) fn slope(&self, point: &[T], gradient: &[T]) -> f64 {
        let penalised = |i: usize| match self.l1.as_ref().map(|l1| l1[i]) {
            Some(l1) if point[i] == T::zero() => shrink(gradient[i], l1).into(),
            Some(l1) => (gradient[i] + l1 * point[i].signum()).into(),
            None => gradient[i].into(),
        };
        let length = |entry: &dyn Fn(usize) -> f64| {
            (0..point.len()).map(|i| entry(i).powi(2)).sum::<f64>().sqrt()
        };
        match &self.constraint {
            Some(Constraint::Box { lower, upper }) => length(&|i| {
                let slope = penalised(i);
                let wall = if slope > 0.0 { lower[i] } else { upper[i] };
                if point[i] == wall { 0.0 } else { slope }
            }),
            Some(Constraint::Ball { centre, radius })
                if distance(point, centre)
                    >= radius - 8.0 * epsilon::<T>() * (radius + norm(centre)) =>
            {
                let outward = |i: usize| (point[i] - centre[i]).into() / radius;
                let pressure: f64 = (0..point.len()).map(|i| -penalised(i) * outward(i)).sum();
                length(&|i| penalised(i) + pressure.max(0.0) * outward(i))
            }
            _ => length(&penalised),
        }
    }
}

/// Moves `value` towards zero by up to `amount`.
#[inline(always)]
fn shrink<T: Real>(value: T, amount: T) -> T {
    value - value.max(-amount).min(amount)
}
