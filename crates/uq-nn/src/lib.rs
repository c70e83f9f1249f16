//! Small dense and convolutional networks that train on a CPU in seconds, and know when they are
//! unsure. Build with `--release`: a debug build trains about a hundred times as slowly.
//!
//! ```
//! use uq_nn::{Model, Network, Rows};
//!
//! let load: Vec<f64> = (0..300).map(|i| f64::from(i) / 50.0).collect();
//! let heat: Vec<f64> = load.iter().map(|x| x.sin() + 0.1 * (1e4 * x * x).sin()).collect();
//! let network = Network::builder().fit(Rows::new(&load, 1)?, &heat)?;
//! let (near, far) = (network.predict_one(&[1.5])?, network.predict_one(&[20.0])?);
//! assert!(near.interval(0.95)?.contains(1.0) && far.sd() > 2.0 * near.sd());
//! # Ok::<(), uq_nn::Error>(())
//! ```
//!
//! | You have | Use |
//! |---|---|
//! | numbers, counts, or zeros and ones to predict | [`NetworkBuilder::fit`] |
//! | classes | [`NetworkBuilder::fit_classes`] |
//! | windows of sensor channels, or images | [`NetworkBuilder::shape`] |
//! | more rows after the fit | [`Method::Laplace`], and then `observe` |
//! | an endless stream | [`StreamingNetwork`] |
//! | a network that was trained in PyTorch | [`Weights`] |

mod builder;
mod fitted;
mod head;
mod layers;
mod migration;
mod online;
mod pass;
mod scaling;
mod shape;
mod stack;
mod train;
mod uncertainty;
mod weights;

pub use builder::NetworkBuilder;
pub use fitted::classifier::NetworkClassifier;
pub use fitted::description::{Description, LayerDescription};
pub use fitted::network::Network;
pub use layers::{Activation, Layer};
pub use online::{OnlineNetwork, StreamingNetwork, StreamingNetworkBuilder};
pub use shape::Shape;
pub use train::Training;
pub use uncertainty::Method;
pub use uncertainty::belief::Uncertainty;
pub use uncertainty::corrections::Corrections;
pub use uq_core::{
    Classifier, ColumnNames, Error, Family, FileProblem, Interval, Model, ModelFile, Observation,
    OnlineModel, PendingUpdate, Persist, Prediction, Progress, Result, Rows, Tails,
};
pub use uq_opt::{self as opt, Optimiser, OptimiserBuilder};
pub use uq_stream::{
    self as calibrate, Calibration, ClassScores, ClassSummary, Forecast, Scores, Summary,
};
pub use weights::Weights;

/// The most hidden layers.
pub const MAX_LAYERS: usize = 1024;
/// The most values that a row may have, as an input or after any layer.
pub const MAX_VALUES: usize = 1 << 22;
/// The most weights and biases in one network.
pub const MAX_PARAMETERS: usize = 1 << 24;
/// The most classes.
pub const MAX_CLASSES: usize = 1024;
