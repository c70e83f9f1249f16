//! One step, from a full batch to the next point.

use uq_core::{Result, check};

use super::batch::{GROUPS, Scatter};
use super::pace::Reading;
use super::rule::Stride;
use crate::real::{Real, dot, epsilon, norm};
use crate::{Averaging, Optimiser, Sampling, Stop};

/// A gradient is clear when its noise has at most this share of its square.
const CLEAR: f64 = 0.02;

impl<T: Real> Optimiser<T> {
    /// Steps with the closed batch, which came from a data set with so many `rows`.
    #[inline(never)]
    pub(super) fn advance(&mut self, rows: Option<usize>) -> Result<Option<Stop>> {
        let (whole, region) = (&self.batch.whole, &self.settings.region);
        let slope = if region.is_free() {
            self.batch.length
        } else {
            region.slope(self.point(), &whole.gradient_or_nan)
        };
        let is_wanted =
            self.settings.groups == GROUPS || self.batch.groups.len() > self.settings.groups;
        let scatter = is_wanted.then(|| self.batch.scatter(&whole.gradient_or_nan)).flatten();
        self.variance = scatter.map(|scatter| scatter.total);
        let (square, exact) =
            (slope * slope + self.variance.unwrap_or(0.0), rows == Some(whole.samples));
        if let Some((pace, last)) =
            self.pace.as_mut().zip(self.watch.last.as_ref()).filter(|_| exact)
        {
            let point = &self.stepper.point;
            let rise = dot(&whole.gradient_or_nan, point) - dot(&whole.gradient_or_nan, last);
            if rise + region.penalty(point) - region.penalty(last) > 0.0 {
                pace.overshot();
            }
        }
        self.watch.record(&self.stepper.point, whole.loss_or_nan);
        self.samples += whole.samples as u64;
        if self.first_slope == 0.0 {
            self.first_slope = square.sqrt();
        }
        if exact && self.has_converged(slope) {
            self.start_again_from(&self.stepper.point.clone());
            self.average.weight = 0.0;
            return Ok(Some(Stop::Converged));
        }

        let stride = self.stride(slope, square, rows);
        self.add_to_average(stride.size, square, exact);
        let settings = &self.settings;
        self.stepper.step(
            settings.rule,
            &self.batch.whole.gradient_or_nan,
            stride,
            &settings.region,
        );
        (self.steps, self.step_size) = (self.steps + 1, Some(stride.size));
        self.resize(scatter, slope, rows);
        self.batch.clear();

        if !check::is_usable(norm(&self.stepper.point)) {
            return Err(self.diverge(&self.watch.best.clone()));
        }
        if let Some(pace) = &mut self.pace {
            pace.follow(&self.stepper.point, false, &self.settings.region, self.steps);
        }
        Ok(None)
    }

    /// The tolerance is relative for a loss of small scale, unless a step would be lost in rounding.
    fn has_converged(&self, slope: f64) -> bool {
        slope
            <= self.settings.tolerance
                * if self.is_lost(slope) { 1.0 } else { self.first_slope.min(1.0) }
    }

    fn is_lost(&self, slope: f64) -> bool {
        let rounding = || 8.0 * epsilon::<T>() * norm(self.point());
        slope <= self.settings.tolerance
            && self.step_size.is_some_and(|size| size * slope <= rounding())
    }

    /// The step for a gradient of the given `slope`. `square` is the mean square of a sample's.
    fn stride(&mut self, slope: f64, square: f64, rows: Option<usize>) -> Stride {
        let (batch, steps) = (&self.batch, self.steps);
        let (samples, factor) = (batch.whole.samples as f64, self.settings.schedule.factor(steps));
        // Rows are drawn without replacement, so a batch of all of them has no noise.
        let unseen = rows.map_or(1.0, |rows| 1.0 - samples / rows as f64);
        let clear = self.variance.unwrap_or(0.0) * unseen / samples <= CLEAR * slope * slope;
        let probed = self.probed(self.sizer.size.min(rows.unwrap_or(usize::MAX)));
        let Some(pace) = &mut self.pace else {
            return Stride {
                size: factor * self.settings.step.unwrap_or(0.0),
                most_momentum: 1.0,
                clear,
            };
        };
        let reading = Reading {
            batch,
            probed,
            slope,
            square,
            exact: unseen == 0.0,
            wild: slope > 3.0 * self.first_slope,
            steps,
            factor,
        };
        let (size, most_momentum) = pace.limits(reading);
        if self.settings.averaging == Averaging::Late {
            self.average.fade(pace.past_share());
        }
        Stride { size: size * self.settings.rule.caution(), most_momentum, clear }
    }

    /// Sets the next batch's size.
    fn resize(&mut self, scatter: Option<Scatter>, slope: f64, rows: Option<usize>) {
        let (settings, seen) = (&self.settings, self.samples as f64);
        let rows = rows.map_or(f64::INFINITY, |rows| rows as f64);
        let size = match (settings.sampling, scatter) {
            (Sampling::Growing { power }, _) => {
                settings.batch as f64 * (self.steps as f64 + 1.0).powf(power)
            }
            (Sampling::Fixed, _) | (_, None) => return,
            // Only all the rows can show that the search is over.
            _ if rows.is_finite() && self.is_lost(slope) => 2.0 * self.sizer.size as f64,
            (sampling, Some(scatter)) => {
                let mut most = settings.batch_growth * seen / seen.min(rows).sqrt();
                if self.pace.as_ref().is_some_and(|pace| pace.wants_samples(self.sizer.size as f64))
                {
                    most = most.max(seen / 128.0);
                }
                self.sizer.demand(sampling, &self.batch, scatter, slope).min(most)
            }
        };
        self.sizer.grow_to(size.min(rows));
    }

    pub(super) fn averages_this_point(&self) -> bool {
        match self.settings.averaging {
            Averaging::Tail { after } => {
                self.steps
                    >= after.saturating_add(self.pace.as_ref().map_or(0, |pace| pace.warm_up))
            }
            averaging => averaging != Averaging::None,
        }
    }

    /// `square` is the mean square of a sample's gradient.
    fn add_to_average(&mut self, step_size: f64, square: f64, exact: bool) {
        if !self.averages_this_point() {
            return;
        }
        let weight = match self.settings.averaging {
            Averaging::Late if exact => return self.average.weight = 0.0,
            Averaging::Late => {
                self.average.discount(square);
                self.batch.whole.samples as f64 * (self.samples as f64).powi(2)
            }
            Averaging::ByStep => step_size,
            _ => 1.0,
        };
        self.average.push(&self.stepper.point, weight);
        if let Some(inference) = &mut self.inference {
            inference.add_step(&self.stepper.point, &self.average.mean);
            // Points from far away would spoil the mean for long, so they are dropped.
            if self.steps >= 256
                && self.steps.is_power_of_two()
                && inference.is_far(&self.average.mean)
            {
                self.forget_points();
            }
        }
    }
}
