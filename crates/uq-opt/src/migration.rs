//! Migrations from format 1 to format 2. A [`Descent`](crate::Descent) is unchanged.

use uq_core::file::{Value, ValueExt};

/// Migrates an [`Optimiser`](crate::Optimiser): its scratch buffers are no longer saved.
pub fn migrate_optimiser(optimiser: &mut Value) {
    optimiser.remove_keys(&["spare", "batch.whole", "batch.length_or_nan", "pace.trial"]);
}
