//! The online GLM on a real stream.

use uq_core::Result;
use uq_stream::{Stream, StreamModel, StreamSettings};

use super::OnlineGlm;

/// An [`OnlineGlm`] that forgets, with past targets as inputs, guards and calibrated intervals.
/// `StreamingGlm::builder()` gives a [`StreamingGlmBuilder`].
///
/// ```
/// use uq_glm::{Family, StreamingGlm};
///
/// let mut glm = StreamingGlm::builder().family(Family::Poisson).build(1)?;
/// for hour in (0..500).map(f64::from) {
///     let load = (hour / 9.0).sin();
///     glm.observe(&[load], (20.0 * load.exp() + 4.0 * (hour * hour).sin()).round())?;
/// }
/// assert!(glm.forecast(&[(500f64 / 9.0).sin()])?.bounds.contains(9.0));
/// # Ok::<(), uq_glm::Error>(())
/// ```
pub type StreamingGlm = Stream<OnlineGlm>;

/// The settings of a [`StreamingGlm`]. None needs changing.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct StreamingGlmBuilder {
    memory: Option<f64>,
    stream: StreamSettings,
}

impl StreamingGlmBuilder {
    uq_stream::stream_setters!();

    /// Sets the rows over which a row's weight falls by a factor of e. Infinity never forgets. The
    /// default is 15 for each coefficient and at least 200, or twice that for counts and classes.
    pub fn memory(self, rows: f64) -> Self {
        Self { memory: Some(rows), ..self }
    }

    /// A model for rows of `inputs` values that has seen nothing.
    ///
    /// # Errors
    /// If a setting is out of range, there are over 1,024 inputs, or the names are not one for each.
    pub fn build(self, inputs: usize) -> Result<StreamingGlm> {
        let inputs = self.stream.model_inputs(inputs)?;
        let factor = if self.stream.family.is_count() { 2.0 } else { 1.0 };
        let memory = self.memory.unwrap_or(factor * (15.0 * (inputs + 1) as f64).max(200.0));
        Stream::new(
            OnlineGlm::builder(self.stream.family).memory(memory).build(inputs)?,
            self.stream,
        )
    }
}

impl StreamModel for OnlineGlm {
    const FILE_KIND: &str = "streaming-glm";

    type Builder = StreamingGlmBuilder;

    fn validate(&self) -> Result<()> {
        self.check()
    }
}
