//! Combining boxed online models of different types.

use uq_stream::{Observation, OnlineModel, PendingUpdate, Prediction, Result};

/// Forecasts the previous target.
struct LastValue(f64);

/// Forecasts the mean of all targets.
struct RunningMean {
    sum: f64,
    count: f64,
}

/// Forecasts the mean of its members' forecasts.
struct Ensemble(Vec<Box<dyn OnlineModel>>);

impl OnlineModel for LastValue {
    fn inputs(&self) -> usize {
        0
    }

    fn forecast(&self, _: &[f64], _: f64) -> Result<Prediction> {
        Prediction::normal(self.0, 1.0)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        Ok(PendingUpdate::new(self.forecast(x, elapsed)?, |observation| {
            self.0 = observation.map_or(self.0, |observation| observation.target);
            Ok(())
        }))
    }
}

impl OnlineModel for RunningMean {
    fn inputs(&self) -> usize {
        0
    }

    fn forecast(&self, _: &[f64], _: f64) -> Result<Prediction> {
        Prediction::normal(self.sum / self.count.max(1.0), 1.0)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        Ok(PendingUpdate::new(self.forecast(x, elapsed)?, |observation| {
            if let Some(observation) = observation {
                self.sum += observation.target;
                self.count += 1.0;
            }
            Ok(())
        }))
    }
}

fn average_forecasts(forecasts: &[Prediction]) -> Result<Prediction> {
    let sum: f64 = forecasts.iter().map(Prediction::mean).sum();
    Prediction::normal(sum / forecasts.len() as f64, 1.0)
}

impl OnlineModel for Ensemble {
    fn inputs(&self) -> usize {
        0
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        let forecasts = self.0.iter().map(|member| member.forecast(x, elapsed));
        average_forecasts(&forecasts.collect::<Result<Vec<_>>>()?)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        let updates = self.0.iter_mut().map(|member| member.prepare_update(x, elapsed));
        let updates = updates.collect::<Result<Vec<_>>>()?;
        let forecasts: Vec<_> = updates.iter().map(|update| *update.get_forecast()).collect();
        Ok(PendingUpdate::new(average_forecasts(&forecasts)?, |observation| {
            updates.into_iter().try_for_each(|update| update.learn(observation))
        }))
    }
}

fn create_ensemble() -> Box<dyn OnlineModel> {
    let running_mean = RunningMean { sum: 0.0, count: 0.0 };
    Box::new(Ensemble(vec![Box::new(LastValue(0.0)), Box::new(running_mean)]))
}

#[test]
fn boxed_models_of_different_types_combine_into_one() {
    fn observe_all(model: &mut impl OnlineModel, targets: [f64; 4]) -> [f64; 4] {
        targets.map(|target| model.observe(&[], target).unwrap().mean())
    }
    assert_eq!(observe_all(&mut create_ensemble(), [2.0, 6.0, 1.0, 0.0]), [0.0, 2.0, 5.0, 2.0]);
}

#[test]
fn only_learn_changes_the_model() {
    let mut ensemble = create_ensemble();
    ensemble.observe(&[], 2.0).unwrap();
    drop(ensemble.prepare_update(&[], 1.0).unwrap());

    let update = ensemble.prepare_update(&[], 1.0).unwrap();
    assert_eq!(update.get_forecast().mean(), 2.0);
    update.learn(Some(Observation::new(6.0))).unwrap();
    assert_eq!(ensemble.forecast(&[], 1.0).unwrap().mean(), 5.0);
}
