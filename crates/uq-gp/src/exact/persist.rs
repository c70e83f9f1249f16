//! The saved form of an [`ExactGp`].

use serde::{Deserialize, Serialize};
use uq_core::{ColumnNames, ModelFile, Persist, Result, check, file};

use super::{ExactGp, Table, check_memory};
use crate::batch::{Process, impl_gp_file_methods};
use crate::{Kernel, Tuning};

/// An `exact-gp` body. The Cholesky factor is recomputed on load.
#[derive(Serialize, Deserialize)]
struct Body {
    process: Process,
    table: Table,
    memory_limit: u64,
    tuning: Option<Tuning>,
    names: Option<ColumnNames>,
}

/// A file contains the rows and the hyperparameters. Loading factors the matrix again, in O(n³), so
/// rounding can differ if rows were added or removed after the fit.
impl ExactGp {
    impl_gp_file_methods!("exact-gp");

    fn decode_file(file: &ModelFile, custom_kernel: Option<&Kernel>) -> Result<Self> {
        file.load(Self::FILE_KIND, |Body { mut process, table, memory_limit, tuning, names }| {
            table.validate()?;
            check_memory(table.len(), memory_limit)?;
            let input_count = table.points.inputs();
            check::names(names.as_ref(), input_count)?;
            process.revive(input_count, custom_kernel)?;
            Self::new(process, table, memory_limit, tuning, names)
        })
    }
}

impl Persist for ExactGp {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let body = Body {
            process: self.process.clone(),
            table: self.table.clone(),
            memory_limit: self.memory_limit,
            tuning: self.tuning,
            names: self.names.clone(),
        };
        file::encode(Self::FILE_KIND, &body)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        Self::decode_file(file, None)
    }
}

uq_core::impl_serde_as_file!(ExactGp);
