//! Migrations from format 1 to format 2. `glm`, `glm-classifier` and `online-glm` bodies are
//! unchanged.

use uq_core::file::{Value, ValueExt};
use uq_opt::migration::migrate_optimiser;

/// Migrates the body of an `sgd-glm` file.
pub(crate) fn migrate_sgd_glm(glm: &mut Value) {
    glm.for_each_at("optimiser", migrate_optimiser);
}
