//! What the exact and the sparse GP share: settings, hyperparameters, tuning and prediction.

mod copies;
mod factor;
mod joint;
mod predict;
mod process;
mod settings;
mod tuner;

pub(crate) use copies::without_copies;
pub(crate) use factor::Factor;
pub use joint::Joint;
pub(crate) use predict::{
    BLOCK, Latent, Posterior, block_storage, impl_gp_file_methods, shared_methods,
};
pub use process::Evidence;
pub(crate) use process::Process;
pub(crate) use settings::{Settings, shared_settings};
pub use tuner::Tuning;
pub(crate) use tuner::{Limits, Tuner};
