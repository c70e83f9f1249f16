//! The saved forms of a [`SparseGp`] and a [`GpClassifier`].

use serde::{Deserialize, Serialize};
use uq_core::{ColumnNames, Family, Model, ModelFile, Persist, Result, check, file};

use super::basis::Basis;
use super::quality::Quality;
use super::{Approximation, GpClassifier, SparseGp, Spread};
use crate::batch::{Factor, Process, impl_gp_file_methods};
use crate::{Kernel, Tuning};

/// The keys of a `sparse-gp` body. [`SparseGp`]'s own serde form is its whole file.
#[derive(Serialize, Deserialize)]
#[serde(remote = "SparseGp")]
struct SparseGpFields {
    process: Process,
    family: Family,
    approximation: Approximation,
    basis: Basis,
    weights: Vec<f64>,
    precision: Factor,
    spread: Spread,
    rows: usize,
    quality: Quality,
    relevance: Vec<f64>,
    tuning: Option<Tuning>,
    names: Option<ColumnNames>,
}

#[derive(Serialize)]
struct BodyRef<'a>(#[serde(with = "SparseGpFields")] &'a SparseGp);

#[derive(Deserialize)]
struct Body(#[serde(with = "SparseGpFields")] SparseGp);

impl Body {
    /// Validates the model, and takes the code of its custom terms from `custom_kernel`.
    fn into_model(self, custom_kernel: Option<&Kernel>) -> Result<SparseGp> {
        let Self(mut gp) = self;
        gp.basis.validate()?;
        check::names(gp.names(), gp.inputs())?;
        check::vector("weight", &gp.weights, gp.basis.len())?;
        check::length("weights", gp.basis.len(), gp.precision.cholesky.len())?;
        check::length("relevances", gp.inputs(), gp.relevance.len())?;
        gp.process.revive(gp.basis.points.inputs(), custom_kernel)?;
        Ok(gp)
    }
}

/// A `gp-classifier` body. Its members are bodies, not files, so that `load_with` reaches them.
#[derive(Serialize, Deserialize)]
struct ClassifierBody<Member> {
    members: Vec<Member>,
}

impl SparseGp {
    impl_gp_file_methods!("sparse-gp");

    fn decode_file(file: &ModelFile, custom_kernel: Option<&Kernel>) -> Result<Self> {
        file.load(Self::FILE_KIND, |body: Body| body.into_model(custom_kernel))
    }
}

impl Persist for SparseGp {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, &BodyRef(self))
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        Self::decode_file(file, None)
    }
}

uq_core::impl_serde_as_file!(SparseGp, format_1_kind = SparseGp::FILE_KIND);

impl GpClassifier {
    impl_gp_file_methods!("gp-classifier");

    fn decode_file(file: &ModelFile, custom_kernel: Option<&Kernel>) -> Result<Self> {
        file.load(Self::FILE_KIND, |ClassifierBody::<Body> { members }| {
            check::index(0, members.len())?;
            let members = members.into_iter().map(|member| member.into_model(custom_kernel));
            Ok(Self { members: members.collect::<Result<_>>()? })
        })
    }
}

impl Persist for GpClassifier {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let members = self.members.iter().map(BodyRef).collect();
        file::encode(Self::FILE_KIND, &ClassifierBody { members })
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        Self::decode_file(file, None)
    }
}

uq_core::impl_serde_as_file!(GpClassifier, format_1_kind = GpClassifier::FILE_KIND);
