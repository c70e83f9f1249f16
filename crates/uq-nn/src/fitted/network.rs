use uq_core::{
    Family, Model, ModelFile, OnlineModel, PendingUpdate, Persist, Prediction, Result, Rows, check,
    file,
};

use super::Fitted;
use super::shared::shared_methods;
use crate::Uncertainty;
use crate::uncertainty::belief::Belief;

/// A fitted network of numbers, counts, or zeros and ones.
///
/// With [`Method::Laplace`](crate::Method::Laplace) it is an [`OnlineModel`] too, whose output layer
/// goes on learning while the hidden layers stay as they are.
#[derive(Clone, Debug)]
pub struct Network(pub(crate) Fitted);

impl Network {
    uq_core::impl_file_methods!("network");

    shared_methods!();

    /// The number of values in a row. It spares a caller the choice between two traits' methods.
    pub fn inputs(&self) -> usize {
        self.0.inputs()
    }

    /// The target's family.
    pub fn family(&self) -> Family {
        self.0.head.family().unwrap_or(Family::Binomial)
    }

    /// Each row's prediction, with its variance split into noise and ignorance.
    ///
    /// # Errors
    /// If the rows have the wrong width.
    pub fn predict_with_uncertainty(
        &self,
        rows: Rows<'_>,
    ) -> Result<Vec<(Prediction, Uncertainty)>> {
        self.0.map(rows, |belief| self.0.predict(&belief))
    }

    /// The distribution of the noise-free function, the log rate or the log odds at `x`.
    ///
    /// # Errors
    /// If `x` has the wrong length or a value that is not finite.
    pub fn latent(&self, x: &[f64]) -> Result<Prediction> {
        self.noise_free(&self.0.belief(x)?)
    }

    /// The same for each row.
    ///
    /// # Errors
    /// If the rows have the wrong width.
    pub fn latents(&self, rows: Rows<'_>) -> Result<Vec<Prediction>> {
        self.0.map(rows, |belief| self.noise_free(&belief))
    }

    fn noise_free(&self, belief: &Belief) -> Result<Prediction> {
        let (mean, sd) = self.0.calibration.latent(self.0.scaling.target, belief);
        Prediction::new(mean, sd, self.0.calibration.tails)
    }
}

impl Persist for Network {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, &self.0)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        Fitted::load(file, Self::FILE_KIND, |head| head.family().is_some()).map(Self)
    }
}

uq_core::impl_serde_as_file!(Network);

impl Model for Network {
    fn inputs(&self) -> usize {
        self.0.inputs()
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        Ok(self.0.predict(&self.0.belief(x)?)?.0)
    }

    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Prediction>> {
        self.0.map(rows, |belief| Ok(self.0.predict(&belief)?.0))
    }
}

/// Only Laplace's method can learn; the others refuse an observation. Nothing is forgotten with time.
impl OnlineModel for Network {
    fn inputs(&self) -> usize {
        self.0.inputs()
    }

    fn forecast(&self, x: &[f64], elapsed: f64) -> Result<Prediction> {
        check::non_negative("the elapsed time", elapsed)?;
        self.predict_one(x)
    }

    fn prepare_update(&mut self, x: &[f64], elapsed: f64) -> Result<PendingUpdate<'_>> {
        let forecast = self.forecast(x, elapsed)?;
        let x = x.to_vec();
        Ok(PendingUpdate::new(forecast, move |observation| {
            let Some(observation) = observation else { return Ok(()) };
            observation.check_for(self.family())?;
            self.0.learn(&x, observation)
        }))
    }
}
