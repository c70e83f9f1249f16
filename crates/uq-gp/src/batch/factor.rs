use std::sync::OnceLock;

use faer::MatMut;
use serde::{Deserialize, Serialize};
use uq_core::Result;
use uq_linalg::{Cholesky, Substitution};

/// A Cholesky factor that is ready to solve with.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Cholesky", into = "Cholesky")]
pub(crate) struct Factor {
    pub(crate) cholesky: Cholesky,
    /// Laid out when many rows first need it, which single ones never do.
    substitution: OnceLock<Substitution>,
}

impl Factor {
    /// Replaces each row b by L⁻¹b.
    pub(crate) fn whiten(&self, rows: MatMut<'_, f64>) -> Result<()> {
        self.substitution().solve_rows(rows)
    }

    pub(crate) fn substitution(&self) -> &Substitution {
        // Laying it out runs on the pool, where a thread that waited here could wait for itself.
        self.substitution.get().unwrap_or_else(|| {
            let fresh = self.cholesky.substitution();
            self.substitution.get_or_init(|| fresh)
        })
    }

    pub(crate) fn change(
        &mut self,
        change: impl FnOnce(&mut Cholesky) -> Result<()>,
    ) -> Result<()> {
        change(&mut self.cholesky).map(|()| self.substitution = OnceLock::new())
    }
}

impl From<Cholesky> for Factor {
    fn from(cholesky: Cholesky) -> Self {
        Self { cholesky, substitution: OnceLock::new() }
    }
}

impl From<Factor> for Cholesky {
    fn from(factor: Factor) -> Self {
        factor.cholesky
    }
}
