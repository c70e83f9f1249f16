//! The requirements on a model whose stream can be saved.

use serde::Serialize;
use serde::de::DeserializeOwned;
use uq_core::file::Value;
use uq_core::{OnlineModel, Result};

/// The kind of stream that a saved model belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelRole {
    /// The model of a [`Stream`](crate::Stream).
    Standalone,
    /// The model of one class of a [`ClassStream`](crate::ClassStream).
    ClassMember,
}

/// An online model whose [`Stream`](crate::Stream) can be saved.
pub trait StreamModel: OnlineModel + Clone + Serialize + DeserializeOwned {
    /// The model kind in the header of its stream's files.
    const FILE_KIND: &str;

    /// The settings that such a stream is built from.
    type Builder: Default;

    /// Validates a deserialised model.
    ///
    /// # Errors
    /// If a setting is out of range, or the components' sizes are inconsistent.
    fn validate(&self) -> Result<()>;

    /// Rewrites the model's part of a format-1 file in format 2. By default it is unchanged,
    /// which is right unless the model has a field of a uq type whose saved form changed. Call that
    /// type's migration on the field: this method for another `StreamModel`,
    /// [`migrate_tails`](crate::migrate_tails), or a function in `uq_gp::migration` or
    /// `uq_linalg::migration`.
    fn migrate_v1_to_v2(_model: &mut Value, _role: ModelRole) {}
}
