//! The saved form of a [`Glm`].

use serde::{Deserialize, Serialize};
use uq_core::{ColumnNames, Likelihood, Model, ModelFile, Persist, Result, check, file};

use crate::basis::Basis;
use crate::fit::digest::Digest;
use crate::{Glm, Penalty, StandardErrors, Statistics};

/// The keys of a `glm` body. [`Glm`]'s own serde form is its whole file.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Glm")]
struct GlmFields {
    likelihood: Likelihood,
    dispersion_degrees: f64,
    basis: Basis,
    weights: Vec<f64>,
    covariance: Vec<f64>,
    statistics: Statistics,
    errors: StandardErrors,
    penalty: Option<Penalty>,
    firth: bool,
    parts: [bool; 3],
    digest: Digest,
    names: Option<ColumnNames>,
}

#[derive(Serialize)]
struct BodyRef<'a>(#[serde(with = "GlmFields")] &'a Glm);

#[derive(Deserialize)]
struct Body(#[serde(with = "GlmFields")] Glm);

impl Glm {
    uq_core::impl_file_methods!("glm");
}

impl Persist for Glm {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, &BodyRef(self))
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.load(Self::FILE_KIND, |Body(glm)| {
            glm.likelihood.check()?;
            glm.basis.validate()?;
            glm.digest.validate(&glm.basis, 1)?;
            check::names(glm.names(), glm.inputs())?;
            check::length("weights", glm.basis.len(), glm.weights.len())?;
            check::length("covariances", glm.basis.len().pow(2), glm.covariance.len())?;
            Ok(glm)
        })
    }
}

uq_core::impl_serde_as_file!(Glm, format_1_kind = Glm::FILE_KIND);
