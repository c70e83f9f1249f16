//! The sequencing of a stream: validation, warm-up, timestamps, backtests and delayed targets.

use serde::{Deserialize, Serialize};
use uq_core::{Family, Interval, Observation, OnlineModel, Result, check};

use crate::backtest::{
    BacktestOutcome, BacktestRow, FIRST_BACKTEST_ROW, HorizonBacktest, schedule_next_backtest,
};
use crate::calibration::probability::ProbabilityCalibrator;
use crate::clock::Clock;
use crate::forecast::Forecast;
use crate::forecaster::Forecaster;
use crate::model_store::ModelStore;
use crate::settings::StreamSettings;
use crate::ticket::Ticket;
use crate::transform::{TargetTransform, invert_count_prediction};
use crate::warmup::{WarmupBuffer, WarmupRow};

/// The most rows that are inserted to fill a gap between timestamps, which bounds a row's latency.
/// The model's forgetting covers the rest of the gap.
const MAX_INSERTED_ROW_COUNT: f64 = 256.0;

/// A stream without its model. Each method validates its arguments before it changes anything.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Runtime {
    forecaster: Forecaster,
    /// Used only by the binomial family.
    probability_calibrator: ProbabilityCalibrator,
    /// The backtest that is collecting rows. The [`ModelStore`] has its model.
    backtest: Option<Box<HorizonBacktest>>,
    next_backtest_row: u64,
    clock: Clock,
    #[serde(deserialize_with = "uq_core::file::count")]
    row_count: u64,
    /// `None` after the warm-up.
    warmup_buffer: Option<WarmupBuffer>,
}

impl Runtime {
    pub(crate) fn new(model: &dyn OnlineModel, settings: StreamSettings) -> Result<Self> {
        let needs_warmup = settings.guard || settings.added_inputs() > 0;
        Ok(Self {
            forecaster: Forecaster::new(model, settings)?,
            probability_calibrator: ProbabilityCalibrator::default(),
            backtest: None,
            next_backtest_row: FIRST_BACKTEST_ROW,
            clock: Clock::default(),
            row_count: 0,
            warmup_buffer: needs_warmup.then(WarmupBuffer::default),
        })
    }

    pub(crate) fn get_settings(&self) -> &StreamSettings {
        &self.forecaster.settings
    }

    pub(crate) fn get_input_count(&self) -> usize {
        self.forecaster.features.get_input_count()
    }

    pub(crate) fn get_row_count(&self) -> u64 {
        self.row_count
    }

    pub(crate) fn get_period(&self) -> Option<usize> {
        self.forecaster.features.season.get_period()
    }

    /// Checks a deserialised state against the live `model` and the backtest's `snapshot` of it.
    pub(crate) fn validate(
        &self,
        model: &dyn OnlineModel,
        snapshot: Option<&dyn OnlineModel>,
    ) -> Result<()> {
        self.forecaster.validate(model)?;
        check::length("model snapshots", self.backtest.iter().len(), snapshot.iter().len())?;
        if let Some((backtest, snapshot)) = self.backtest.as_ref().zip(snapshot) {
            backtest.validate(snapshot, self.get_input_count())?;
        }
        for row in self.warmup_buffer.iter().flat_map(|buffer| &buffer.rows) {
            self.check_row(&row.x, None)?;
            check::value("target", row.target)?;
        }
        Ok(())
    }

    /// Checks the length and the values of `x`, and that `target` is in the family's support.
    pub(crate) fn check_row(&self, x: &[Option<f64>], target: Option<f64>) -> Result<()> {
        check::length("inputs in a row", self.get_input_count(), x.len())?;
        if let Some(target) = target {
            Observation::new(target).check_for(self.get_settings().family)?;
        }
        if x.iter().flatten().all(|&value| check::is_usable(value)) {
            return Ok(());
        }
        let values: Vec<f64> = x.iter().map(|value| value.unwrap_or(0.0)).collect();
        check::vector("input", &values, x.len())
    }

    pub(crate) fn forecast_row(
        &self,
        model: &dyn OnlineModel,
        x: &[Option<f64>],
    ) -> Result<Forecast> {
        self.check_row(x, None)?;
        self.to_target_scale(self.forecast_transformed(model, x)?, self.forecaster.get_max_target())
    }

    /// Forecasts a row, then learns any `target`.
    pub(crate) fn observe_row(
        &mut self,
        models: &mut dyn ModelStore,
        timestamp: Option<f64>,
        x: Vec<Option<f64>>,
        target: Option<f64>,
    ) -> Result<Forecast> {
        self.check_row(&x, target)?;
        let Some(timestamp) = timestamp else {
            self.clock.record_untimed_row();
            return self.process_row(models, x, target, 1.0);
        };
        check::value("time", timestamp)?;
        let Some(elapsed) = self.clock.record_timestamp(timestamp) else {
            return Ok(Forecast {
                out_of_order: true,
                ..self.process_row(models, x, target, 1.0)?
            });
        };
        let inserted_row_count = match self.warmup_buffer {
            Some(_) => 0.0,
            None => (elapsed.round() - 1.0).clamp(0.0, MAX_INSERTED_ROW_COUNT),
        };
        for _ in 0..inserted_row_count as usize {
            let row = BacktestRow { x: vec![None; x.len()], elapsed: 1.0, outcome: None };
            self.forecaster.advance_without_target(models.get_model(), &row.x, row.elapsed)?;
            self.record_backtest_row(models, row);
        }
        self.process_row(models, x, target, elapsed - inserted_row_count)
    }

    /// Forecasts a row whose target is delayed.
    pub(crate) fn issue_ticket(
        &mut self,
        models: &mut dyn ModelStore,
        x: Vec<Option<f64>>,
    ) -> Result<(Forecast, Ticket)> {
        self.check_row(&x, None)?;
        let (forecast, pending) = if self.warmup_buffer.is_some() {
            (self.forecast_transformed(models.get_model(), &x)?, None)
        } else {
            let pending = self.forecaster.issue_forecast(models.get_model(), &x)?;
            (self.forecaster.to_forecast(&x, &pending)?, Some(pending))
        };
        self.clock.record_untimed_row();
        self.row_count += 1;
        // A backtest requires every target in order, so cancel it.
        self.backtest = None;
        models.take_snapshot();
        let forecast = self.to_target_scale(forecast, self.forecaster.get_max_target())?;
        let bounds = [forecast.bounds.lower, forecast.bounds.upper];
        Ok((forecast, Ticket { x, pending, bounds }))
    }

    /// Learns the delayed `target` of `ticket`. Returns whether it was rejected as an outlier.
    pub(crate) fn resolve_ticket(
        &mut self,
        model: &mut dyn OnlineModel,
        ticket: Ticket,
        target: f64,
    ) -> Result<bool> {
        let Ticket { x, pending, bounds: [lower, upper] } = ticket;
        self.check_row(&x, Some(target))?;
        let transformed_target = self.forecaster.get_target_transform().transform_target(target);
        if let Some(buffer) = &mut self.warmup_buffer {
            buffer.rows.push(WarmupRow { x, target: transformed_target });
            return self.finish_warmup_if_ready(model).map(|()| false);
        }
        let pending = pending.map_or_else(|| self.forecaster.prepare_forecast(model, &x), Ok)?;
        let forecast = self.forecaster.to_forecast(&x, &pending)?;
        let is_rejected = self.forecaster.resolve_forecast(model, &pending, transformed_target)?;
        self.learn_probability(&forecast, Interval { lower, upper }, target);
        Ok(is_rejected)
    }

    /// Forecasts on the transformed scale, without changing any state.
    fn forecast_transformed(&self, model: &dyn OnlineModel, x: &[Option<f64>]) -> Result<Forecast> {
        let StreamSettings { family, level, is_fitted, .. } = *self.get_settings();
        match &self.warmup_buffer {
            Some(buffer) if !is_fitted => Ok(Forecast::new_unbounded(
                buffer.predict_target(family)?,
                x.contains(&None),
                level,
            )),
            _ => self.forecaster.to_forecast(x, &self.forecaster.prepare_forecast(model, x)?),
        }
    }

    fn process_row(
        &mut self,
        models: &mut dyn ModelStore,
        x: Vec<Option<f64>>,
        target: Option<f64>,
        elapsed: f64,
    ) -> Result<Forecast> {
        let transform = self.forecaster.get_target_transform();
        let transformed_target = target.map(|target| transform.transform_target(target));
        // Read it first, because the forecast must not depend on this row's target.
        let max_target = self.forecaster.get_max_target();
        let forecast = if self.warmup_buffer.is_some() {
            let forecast = self.forecast_transformed(models.get_model(), &x)?;
            if let Some((buffer, target)) = self.warmup_buffer.as_mut().zip(transformed_target) {
                buffer.rows.push(WarmupRow { x, target });
            }
            forecast
        } else {
            self.observe_with_backtest(models, x, transformed_target, elapsed)?
        };
        self.row_count += 1;
        self.finish_warmup_if_ready(models.get_model())?;
        let reported = self.to_target_scale(forecast, max_target)?;
        if let Some(target) = target {
            self.learn_probability(&forecast, reported.bounds, target);
        }
        Ok(reported)
    }

    fn finish_warmup_if_ready(&mut self, model: &mut dyn OnlineModel) -> Result<()> {
        let Some(buffer) = &mut self.warmup_buffer else { return Ok(()) };
        if self.forecaster.settings.guard {
            buffer.discard_transient(self.row_count);
        }
        match self.warmup_buffer.take_if(|buffer| buffer.is_full()) {
            Some(buffer) => self.forecaster.finish_warmup(model, &buffer.rows),
            None => Ok(()),
        }
    }

    /// Passes a row to the forecaster and to any backtest, which it starts if one is due.
    fn observe_with_backtest(
        &mut self,
        models: &mut dyn ModelStore,
        x: Vec<Option<f64>>,
        target: Option<f64>,
        elapsed: f64,
    ) -> Result<Forecast> {
        let lags = &self.forecaster.features.lags;
        if self.backtest.is_none()
            && lags.get_gap_length() == 0
            && self.row_count >= self.next_backtest_row
        {
            self.backtest = Some(Box::new(HorizonBacktest::new(self.forecaster.clone())));
            models.create_snapshot();
            self.next_backtest_row = schedule_next_backtest(self.row_count);
        }
        // With imputed lags the row has no true one-step error, so the mean error replaces it.
        let has_imputed_lags = lags.get_effective_gap_length() != 0.0;
        let mean_error = self.forecaster.calibrator.get_mean_error();
        let forecast = self.forecaster.observe_row(models.get_model(), &x, target, elapsed)?;
        if forecast.spike {
            // The backtest would attribute the outlier's error to the gap, so it ends here.
            self.finish_backtest(models);
        } else {
            let outcome = target.map(|target| BacktestOutcome {
                target,
                one_step_error: if has_imputed_lags {
                    mean_error
                } else {
                    target - forecast.mean()
                },
            });
            self.record_backtest_row(models, BacktestRow { x, elapsed, outcome });
        }
        Ok(forecast)
    }

    fn record_backtest_row(&mut self, models: &mut dyn ModelStore, row: BacktestRow) {
        if self.backtest.as_mut().is_some_and(|backtest| backtest.record_row(row)) {
            self.finish_backtest(models);
        }
    }

    fn finish_backtest(&mut self, models: &mut dyn ModelStore) {
        if let Some((backtest, mut model)) = self.backtest.take().zip(models.take_snapshot()) {
            backtest.run_backtest(&mut *model, &mut self.forecaster.horizon_variance);
        }
    }

    /// Converts a `forecast` on the transformed scale to a distribution of the stream's family.
    /// `max_target` is the largest recent transformed target.
    fn to_target_scale(&self, forecast: Forecast, max_target: Option<f64>) -> Result<Forecast> {
        let settings = self.get_settings();
        let (prediction, bounds) = if settings.family == Family::Binomial {
            self.probability_calibrator.calibrate_forecast(&forecast, settings)
        } else if self.forecaster.get_target_transform() == TargetTransform::Log1p {
            invert_count_prediction(&forecast.prediction, settings.level, max_target)?
        } else {
            return Ok(forecast);
        };
        let bounds =
            if forecast.bounds.width().is_finite() { bounds } else { Interval::EVERYTHING };
        Ok(Forecast { prediction, bounds, ..forecast })
    }

    fn learn_probability(&mut self, forecast: &Forecast, reported_bounds: Interval, target: f64) {
        let settings = &self.forecaster.settings;
        if settings.family == Family::Binomial {
            self.probability_calibrator.learn_target(forecast, reported_bounds, target, settings);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model_store::Models;
    use crate::test_model::{SumModel, create_settings};

    /// Returns a stream that has observed `row_count` rows, one per second from time 0.
    fn create_runtime(row_count: u32) -> (Runtime, Models<SumModel>) {
        let mut models = Models { live: SumModel::new(1), snapshot: None };
        let mut runtime = Runtime::new(&models.live, create_settings(1)).unwrap();
        for time in (0..row_count).map(f64::from) {
            runtime.observe_row(&mut models, Some(time), Vec::new(), Some(time.sin())).unwrap();
        }
        (runtime, models)
    }

    #[test]
    fn model_learns_nothing_until_the_warmup_ends() {
        let learnt_counts = [7, 8].map(|count| create_runtime(count).1.live.observations.len());
        assert_eq!(learnt_counts, [0, 8]);
    }

    #[test]
    fn long_gap_inserts_a_bounded_number_of_rows_but_all_its_time_elapses() {
        let (mut runtime, mut models) = create_runtime(10);
        runtime.observe_row(&mut models, Some(509.0), Vec::new(), None).unwrap();
        assert_eq!(runtime.forecaster.features.lags.get_gap_length(), 257);
        assert_eq!((models.live.total_elapsed, runtime.get_row_count()), (510.0, 11));
    }

    #[test]
    fn issuing_a_ticket_cancels_the_backtest_and_frees_its_model() {
        let (mut runtime, mut models) = create_runtime(30);
        assert!(runtime.backtest.is_some() && models.snapshot.is_some());
        assert!(runtime.validate(&models.live, None).is_err());
        runtime.issue_ticket(&mut models, Vec::new()).unwrap();
        assert!(runtime.backtest.is_none() && models.snapshot.is_none());
    }
}
