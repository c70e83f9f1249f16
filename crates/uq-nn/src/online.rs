//! A network that learns a stream from its first row.
//!
//! Its output layer learns every row, by Laplace's method, and slowly forgets. The whole network is
//! trained afresh on the latest rows each time that their number doubles, and then at a fixed period.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use uq_core::file::Value;
use uq_core::{
    Family, Moments, Observation, OnlineModel, PendingUpdate, Prediction, Result, Rows, check,
};
use uq_stream::{ModelRole, Stream, StreamModel, StreamSettings};

use crate::fitted::Fitted;
use crate::head::Head;
use crate::migration::migrate_online_network;
use crate::uncertainty::committee::Doubt;
use crate::{Activation, Layer, Method, Network, NetworkBuilder};

/// The rows before the first training, the most between two, and the most that are kept.
const FIRST: u64 = 16;
const PERIOD: u64 = 1024;
const WINDOW: usize = 4096;

/// A network on a real stream, with past targets as inputs, guards and calibrated intervals.
/// `StreamingNetwork::builder()` gives a [`StreamingNetworkBuilder`].
///
/// ```
/// use uq_nn::StreamingNetwork;
///
/// let mut network = StreamingNetwork::builder().build(1)?;
/// for minute in (0..600).map(f64::from) {
///     let load = (minute * minute).sin();
///     network.observe(&[load], 60.0 + 8.0 * load * load + (minute / 0.37).sin() / 5.0)?;
/// }
/// let load = (600.0_f64 * 600.0).sin();
/// assert!((network.forecast(&[load])?.mean() - (60.0 + 8.0 * load * load)).abs() < 0.5);
/// # Ok::<(), uq_nn::Error>(())
/// ```
pub type StreamingNetwork = Stream<OnlineNetwork>;

/// The settings of a [`StreamingNetwork`]. None needs changing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct StreamingNetworkBuilder {
    layers: Vec<Layer>,
    memory: f64,
    seed: u64,
    stream: StreamSettings,
}

/// The model inside a [`StreamingNetwork`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnlineNetwork {
    settings: StreamingNetworkBuilder,
    inputs: usize,
    /// The latest rows' inputs, and their targets.
    x: VecDeque<f64>,
    y: VecDeque<f64>,
    #[serde(deserialize_with = "uq_core::file::count")]
    rows: u64,
    fitted: Option<Fitted>,
}

impl Default for StreamingNetworkBuilder {
    fn default() -> Self {
        let layers = [Layer::Dense(48), Activation::Silu.into()].repeat(2);
        Self { layers, memory: 1500.0, seed: 0, stream: StreamSettings::default() }
    }
}

impl StreamingNetworkBuilder {
    uq_stream::stream_setters!();

    /// Sets the hidden layers, whose input is flat. The default is two dense layers of 48, with SiLU.
    pub fn layers(self, layers: impl IntoIterator<Item = Layer>) -> Self {
        Self { layers: layers.into_iter().collect(), ..self }
    }

    /// Sets the rows over which the output layer forgets what it has learnt since the last training,
    /// by a factor of e. The less that is, the faster it follows a drift. Default 1,500.
    pub fn memory(self, rows: f64) -> Self {
        Self { memory: rows, ..self }
    }

    /// Sets the seed of the training. Default 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// A model for rows of `inputs` values that has seen nothing.
    ///
    /// # Errors
    /// If a setting is out of range, a layer does not fit, or the model would have no input.
    pub fn build(self, inputs: usize) -> Result<StreamingNetwork> {
        let (inputs, stream) = (self.stream.model_inputs(inputs)?, self.stream.clone());
        let model = OnlineNetwork {
            settings: self,
            inputs,
            x: VecDeque::new(),
            y: VecDeque::new(),
            rows: 0,
            fitted: None,
        };
        model.validate()?;
        Stream::new(model, stream)
    }
}

impl OnlineNetwork {
    /// The settings that it was built with.
    pub fn settings(&self) -> &StreamingNetworkBuilder {
        &self.settings
    }

    /// A copy of the network as it is now, once there is one. Its inputs are the caller's, and then
    /// those that the stream adds.
    pub fn network(&self) -> Option<Network> {
        self.fitted.clone().map(Network)
    }

    /// The calibration takes care of counts that vary more than Poisson's.
    fn family(&self) -> Family {
        match self.settings.stream.family {
            Family::NegativeBinomial => Family::Poisson,
            family => family,
        }
    }

    fn trainer(&self) -> NetworkBuilder {
        let settings =
            Network::builder().method(Method::Laplace).layers(self.settings.layers.clone());
        settings.seed(self.settings.seed.wrapping_add(self.rows))
    }

    /// Applies forgetting for `elapsed`, then learns any `observation`. `x` has been validated.
    fn apply_update(
        &mut self,
        x: &[f64],
        elapsed: f64,
        observation: Option<Observation>,
    ) -> Result<()> {
        observation.map_or(Ok(()), |observation| observation.check_for(self.family()))?;
        if let Some(fitted) = &mut self.fitted {
            if let Doubt::LastLayer(layer) = &mut fitted.doubt {
                layer.fade((-elapsed / self.settings.memory).exp())?;
            }
            observation.map_or(Ok(()), |observation| fitted.learn(x, observation))?;
        }
        let Some(observation) = observation else { return Ok(()) };
        if self.y.len() == WINDOW {
            self.x.drain(..self.inputs);
            self.y.pop_front();
        }
        self.x.extend(x);
        self.y.push_back(observation.target);
        self.rows += 1;
        let is_due =
            self.rows >= FIRST && self.rows.is_power_of_two() || self.rows.is_multiple_of(PERIOD);
        // The row is learnt by now, so a training that fails only leaves the network as it is.
        if is_due && let Err(error) = self.retrain() {
            tracing::warn!(%error, "retraining abandoned");
        }
        Ok(())
    }

    fn retrain(&mut self) -> Result<()> {
        let trainer = self.trainer().epochs((100_000 / self.y.len()).min(200));
        let (head, x) =
            (Head::Latent(self.family()), Rows::new(self.x.make_contiguous(), self.inputs)?);
        let fitted =
            trainer.train(head, x, self.y.make_contiguous(), &mut |_| ControlFlow::Continue(()))?;
        tracing::debug!(row = self.rows, explained = fitted.explained, "retrained");
        self.fitted = Some(fitted);
        Ok(())
    }
}

impl OnlineModel for OnlineNetwork {
    fn inputs(&self) -> usize {
        self.inputs
    }

    /// The window, the parameters and the output layer's posterior.
    fn most_bytes(&self) -> u64 {
        let stack = self.trainer().stack(Head::Latent(self.family()), self.inputs);
        let network = stack.map_or(0, |own| own.parameters() + own.last().input.size().pow(2));
        8 * (WINDOW * (self.inputs + 1)) as u64 + 4 * network as u64
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        check::vector("input", x, self.inputs)?;
        check::non_negative("the elapsed time", elapsed)?;
        if let Some(fitted) = &self.fitted {
            return Ok(fitted.predict(&fitted.belief(x)?)?.0);
        }
        let (targets, family): (Moments, _) = (self.y.iter().copied().collect(), self.family());
        let latent = family.latent_for(targets.mean() * targets.count(), targets.count());
        let sd = if family == Family::Gaussian {
            targets.scale().spread.max(1e-9 * latent.abs())
        } else {
            1.0
        };
        family.from_latent(&Prediction::normal(latent, sd.max(1e-80))?)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        let forecast = self.forecast(x, elapsed)?;
        let x = x.to_vec();
        Ok(PendingUpdate::new(forecast, move |observation| {
            self.apply_update(&x, elapsed, observation)
        }))
    }
}

impl StreamModel for OnlineNetwork {
    const FILE_KIND: &str = "streaming-network";

    type Builder = StreamingNetworkBuilder;

    fn migrate_v1_to_v2(model: &mut Value, _: ModelRole) {
        migrate_online_network(model);
    }

    fn validate(&self) -> Result<()> {
        let (memory, head) = (self.settings.memory, Head::Latent(self.family()));
        check::parameter("memory", memory, memory >= 1.0, "at least 1")?;
        self.trainer().stack(head, self.inputs)?;
        check::index(self.y.len(), WINDOW + 1)?;
        check::length("values in the window", self.y.len() * self.inputs, self.x.len())?;
        self.x.iter().try_for_each(|&x| check::value("an input in the window", x))?;
        self.y.iter().try_for_each(|&y| Observation::new(y).check_for(self.family()))?;
        self.fitted.iter().try_for_each(|fitted| {
            check::length("inputs", self.inputs, fitted.inputs())?;
            check::parameter(
                "the outputs",
                fitted.head.outputs() as f64,
                fitted.head == head,
                "those of the family",
            )?;
            fitted.validate()
        })
    }
}
