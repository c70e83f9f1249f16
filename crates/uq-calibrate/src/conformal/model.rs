//! The file of a model with its conformal scores.

use serde::{Deserialize, Serialize};
use uq_core::{ModelFile, Persist, Result, file};

use super::split::Conformal;
use crate::migration::migrate_conformal_model;

/// A saved model of any kind, with the scores of its held-out rows. The command writes one when it
/// calibrates a fit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConformalModel {
    /// The model's file, which its own type's `from_file` decodes.
    pub model: ModelFile,
    /// The scores.
    pub conformal: Conformal,
}

impl ConformalModel {
    uq_core::impl_file_methods!("conformal");
}

impl Persist for ConformalModel {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.decode(Self::FILE_KIND, migrate_conformal_model, |Self { model, conformal }| {
            Ok(Self { model, conformal: conformal.into_validated()? })
        })
    }
}
