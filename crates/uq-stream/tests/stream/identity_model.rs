//! A model that learns nothing, so that the tests measure only the stream.

use uq_stream::{OnlineModel, PendingUpdate, Prediction, Result, Stream, StreamSettings};

/// Forecasts its one feature, with a severely underestimated sd.
#[derive(Clone)]
pub(crate) struct IdentityModel;

impl OnlineModel for IdentityModel {
    fn inputs(&self) -> usize {
        1
    }

    fn forecast(&self, x: &[f64], _: f64) -> Result<Prediction> {
        Prediction::normal(x[0], 0.01)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        Ok(PendingUpdate::new(self.forecast(x, elapsed)?, |_| Ok(())))
    }
}

/// Creates a stream with no seasonal feature, after `configure` has changed the default settings.
pub(crate) fn create_stream(configure: impl FnOnce(&mut StreamSettings)) -> Stream<IdentityModel> {
    let mut settings = StreamSettings::default();
    settings.lags = 0;
    settings.seasonal = false;
    configure(&mut settings);
    Stream::new(IdentityModel, settings).unwrap()
}
