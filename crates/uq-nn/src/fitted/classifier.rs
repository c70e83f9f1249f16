use uq_core::{Classifier, ModelFile, Observation, Persist, Result, Rows, check, file};

use super::Fitted;
use super::shared::shared_methods;
use crate::Uncertainty;

/// A fitted network that gives the probability of each class.
/// [`NetworkBuilder::fit_classes`](crate::NetworkBuilder::fit_classes) makes one.
///
/// ```
/// use uq_nn::{Classifier, Network, Rows};
///
/// let x: Vec<f64> = (0..90).map(f64::from).collect();
/// let classes: Vec<usize> = (0..90).map(|i| i / 30).collect();
/// let classifier = Network::builder().fit_classes(Rows::new(&x, 1)?, &classes)?;
/// assert!(classifier.predict_one(&[45.0])?[1] > 0.8);
/// # Ok::<(), uq_nn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NetworkClassifier(pub(crate) Fitted);

impl NetworkClassifier {
    uq_core::impl_file_methods!("network-classifier");

    shared_methods!();

    /// Each row's probabilities, with their variance split into noise and ignorance.
    ///
    /// # Errors
    /// If the rows have the wrong width.
    pub fn predict_with_uncertainty(&self, rows: Rows<'_>) -> Result<Vec<(Vec<f64>, Uncertainty)>> {
        self.0.map(rows, |belief| Ok(self.0.calibration.probabilities(&belief)))
    }

    /// Learns a row's `class` in the output layer, and returns the probabilities from before.
    ///
    /// # Errors
    /// If `x` is malformed, there is no such class, or the method is not Laplace's.
    pub fn observe(&mut self, x: &[f64], class: usize) -> Result<Vec<f64>> {
        check::index(class, self.classes())?;
        let forecast = self.predict_one(x)?;
        self.0.learn(x, Observation::new(class as f64)).map(|()| forecast)
    }
}

impl Persist for NetworkClassifier {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, &self.0)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        Fitted::load(file, Self::FILE_KIND, |head| {
            head.classes().is_some_and(|classes| classes > 1)
        })
        .map(Self)
    }
}

impl Classifier for NetworkClassifier {
    fn inputs(&self) -> usize {
        self.0.inputs()
    }

    fn classes(&self) -> usize {
        self.0.head.classes().unwrap_or(2)
    }

    fn predict_one(&self, x: &[f64]) -> Result<Vec<f64>> {
        Ok(self.0.calibration.probabilities(&self.0.belief(x)?).0)
    }

    fn predict(&self, rows: Rows<'_>) -> Result<Vec<Vec<f64>>> {
        self.0.map(rows, |belief| Ok(self.0.calibration.probabilities(&belief).0))
    }
}
