//! Migrations from format 1 to format 2.

use uq_core::file::{Value, ValueExt, migrate_model_file};

/// Migrates the body of a `conformal` file: the embedded model becomes a byte string.
pub(crate) fn migrate_conformal_model(body: &mut Value) {
    body.for_each_at("model", migrate_model_file);
}
