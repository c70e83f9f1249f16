//! The settings of a fit.

mod resolve;

use std::ops::ControlFlow;

use uq_core::{ColumnNames, Error, Family, Progress, Result, Rows, check};
use uq_opt::OptimiserBuilder;

use crate::head::Head;
use crate::{Activation, Layer, MAX_CLASSES, Method, Network, NetworkClassifier, Shape, Weights};

/// The settings of a [`Network`] or a [`NetworkClassifier`]. Every one has a default that follows
/// from the rows.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct NetworkBuilder {
    shape: Option<Shape>,
    layers: Option<Vec<Layer>>,
    activation: Option<Activation>,
    family: Family,
    method: Option<Method>,
    pub(crate) weights: Option<Weights>,
    pub(crate) epochs: Option<usize>,
    pub(crate) batch: Option<usize>,
    pub(crate) step: Option<f64>,
    pub(crate) weight_decay: Option<f64>,
    pub(crate) optimiser: Option<OptimiserBuilder<f32>>,
    pub(crate) held_out: Option<f64>,
    pub(crate) prior_sd: Option<f64>,
    pub(crate) noise_sd: Option<f64>,
    pub(crate) seed: u64,
    pub(crate) names: Option<ColumnNames>,
}

impl Network {
    /// The default settings.
    pub fn builder() -> NetworkBuilder {
        NetworkBuilder::default()
    }
}

impl NetworkBuilder {
    /// Sets how the values of a row are arranged. The default is flat.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// Adds hidden layers, in place of the [defaults](Layer::defaults). With none, the network is
    /// linear.
    pub fn layers(mut self, layers: impl IntoIterator<Item = Layer>) -> Self {
        self.layers.get_or_insert_default().extend(layers);
        self
    }

    /// Adds dense layers of these widths, each followed by `activation`.
    pub fn dense(self, widths: impl IntoIterator<Item = usize>, activation: Activation) -> Self {
        self.layers(widths.into_iter().flat_map(|units| [Layer::Dense(units), activation.into()]))
    }

    /// Sets the activation of the default layers.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation: Some(activation), ..self }
    }

    /// Sets the target's distribution: Gaussian, which is the default, Poisson or binomial.
    pub fn family(self, family: Family) -> Self {
        Self { family, ..self }
    }

    /// Sets the method. The default is [`Method::ENSEMBLE`].
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Asks for an ensemble of so many members.
    pub fn ensemble(self, members: usize) -> Self {
        self.method(Method::Ensemble { members })
    }

    /// Takes a trained network as it is, and gives it Laplace's intervals. The
    /// [`layers`](Self::layers) must describe all of it but its last `Linear`.
    pub fn weights(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Sets the most passes over the rows. The default falls as the rows or the network grow, but
    /// is at least 20.
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// Sets the rows in a batch. The default grows with the table, from 32 to 256.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// Sets the step size; for the default optimiser, that at the top of its cycle.
    pub fn step(self, step: f64) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Sets the default optimiser's weight decay.
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay: Some(weight_decay), ..self }
    }

    /// Trains with any optimiser in place of AdamW on one cycle. `Optimiser::builder()` is adaptive
    /// NAGD. Its seed and limits are replaced.
    pub fn optimiser(self, optimiser: OptimiserBuilder<f32>) -> Self {
        Self { optimiser: Some(optimiser), ..self }
    }

    /// Sets the share of the rows, up to a half, that each network holds out to stop early and to
    /// calibrate on. With 0 it does neither. The default is a tenth, or a fifth of under 200 rows,
    /// and at most 2,000 rows.
    pub fn held_out(self, share: f64) -> Self {
        Self { held_out: Some(share), ..self }
    }

    /// For Laplace's method, fixes the prior sd of the output layer's weights, in standard units.
    pub fn prior_sd(self, sd: f64) -> Self {
        Self { prior_sd: Some(sd), ..self }
    }

    /// For Laplace's method, fixes the sd of a Gaussian's noise. Nothing is then calibrated.
    pub fn noise_sd(self, sd: f64) -> Self {
        Self { noise_sd: Some(sd), ..self }
    }

    /// Sets the seed of the starts, the held-out rows, the batches and dropout. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Names the columns.
    pub fn names(self, names: ColumnNames) -> Self {
        Self { names: Some(names), ..self }
    }

    /// Trains a network to predict `y`.
    ///
    /// # Errors
    /// [`Error::Settings`] names a layer that does not fit its input. [`Error::Diverged`] if the step
    /// size is too large. Also if a setting or a target is out of range, or there are under 10 rows.
    pub fn fit(&self, x: Rows<'_>, y: &[f64]) -> Result<Network> {
        self.fit_with_progress(x, y, |_| ControlFlow::Continue(()))
    }

    /// Like [`fit`](Self::fit), with a callback that may end the training early. The best network so
    /// far is then calibrated and returned.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_progress(
        &self,
        x: Rows<'_>,
        y: &[f64],
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Network> {
        let head = match self.family {
            Family::Gaussian if self.chosen_method() != Method::Laplace => Head::MeanAndSd,
            Family::Gaussian | Family::Poisson | Family::Binomial => Head::Latent(self.family),
            other => {
                let expected = "gaussian, poisson or binomial for a network";
                return Err(Error::from_argument("family", other, expected));
            }
        };
        self.family.check(y, x.len())?;
        self.train(head, x, y, &mut progress).map(Network)
    }

    /// Trains a network to tell each row's class, counting from zero.
    ///
    /// # Errors
    /// As [`fit`](Self::fit), or if there are over [`MAX_CLASSES`] classes.
    pub fn fit_classes(&self, x: Rows<'_>, classes: &[usize]) -> Result<NetworkClassifier> {
        self.fit_classes_with_progress(x, classes, |_| ControlFlow::Continue(()))
    }

    /// Like [`fit_classes`](Self::fit_classes), with a callback that may end the training early.
    ///
    /// # Errors
    /// As [`fit_classes`](Self::fit_classes).
    pub fn fit_classes_with_progress(
        &self,
        x: Rows<'_>,
        classes: &[usize],
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<NetworkClassifier> {
        check::length("number of targets", x.len(), classes.len())?;
        let last = classes.iter().copied().fold(1, usize::max);
        check::parameter("the highest class", last as f64, last < MAX_CLASSES, "below 1,024")?;
        let head = match self.weights.as_ref().and_then(Weights::outputs) {
            Some(outputs) if outputs > last => Head::Classes(outputs),
            _ if last == 1 => Head::Latent(Family::Binomial),
            _ => Head::Classes(last + 1),
        };
        let y: Vec<f64> = classes.iter().map(|&class| class as f64).collect();
        self.train(head, x, &y, &mut progress).map(NetworkClassifier)
    }
}
