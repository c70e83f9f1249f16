//! The saved form of a tiled matrix, which does not depend on the tile layout.

use serde::{Deserialize, Serialize};
use uq_core::{Result, check};

/// The matrix `rows` + Σ uv' over `pending_updates`.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedMatrix {
    /// For a symmetric matrix, each row ends at the diagonal.
    rows: Vec<Vec<f64>>,
    /// `(row, column, value)` for each entry above a symmetric matrix's diagonal that rounding has
    /// made different from its transpose. Bit-identical resumption needs them.
    asymmetric_entries: Vec<(usize, usize, f64)>,
    /// The pairs (u, v) that have not been added yet. Adding them would change later rounding.
    pub(super) pending_updates: Vec<(Vec<f64>, Vec<f64>)>,
}

impl SavedMatrix {
    /// Each of the `rows` of a symmetric matrix extends at least to the diagonal, and none is
    /// longer than the number of rows.
    pub(crate) fn new(
        mut rows: Vec<Vec<f64>>,
        is_symmetric: bool,
        pending_updates: Vec<(Vec<f64>, Vec<f64>)>,
    ) -> Self {
        let mut asymmetric_entries = Vec::new();
        for i in (0..rows.len()).filter(|_| is_symmetric) {
            for (j, value) in (i + 1..).zip(rows[i].split_off(i + 1)) {
                if value.to_bits() != rows[j][i].to_bits() {
                    asymmetric_entries.push((i, j, value));
                }
            }
        }
        Self { rows, asymmetric_entries, pending_updates }
    }

    /// Checks the shapes and the indices, and returns the number of rows.
    pub(super) fn validate(&self, is_symmetric: bool) -> Result<usize> {
        let size = self.rows.len();
        for (i, row) in self.rows.iter().enumerate() {
            let expected_len = if is_symmetric { i + 1 } else { size };
            check::length("entries in a matrix row", expected_len, row.len())?;
        }
        for &(i, j, _) in &self.asymmetric_entries {
            check::index(j, if is_symmetric { size } else { 0 })?;
            check::index(i, j)?;
        }
        let mut vectors = self.pending_updates.iter().flat_map(|(u, v)| [u, v]);
        vectors.try_for_each(|vector| check::length("entries in an update", size, vector.len()))?;
        Ok(size)
    }

    /// Entry (`i`, `j`) of `rows`, by symmetry if it is not stored.
    pub(super) fn get_entry(&self, i: usize, j: usize) -> f64 {
        self.rows[i].get(j).copied().unwrap_or_else(|| self.rows[j][i])
    }

    pub(super) fn get_asymmetric_entries(&self) -> &[(usize, usize, f64)] {
        &self.asymmetric_entries
    }
}
