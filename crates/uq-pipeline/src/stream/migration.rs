//! Reads the fitted model in a format-1 `corrected-stream` that a program wrote.

use uq_core::Persist;
use uq_core::file::{Value, wrap_format_1_body};
use uq_glm::Glm;
use uq_gp::{SparseGp, VariationalGp};

use crate::model::AnyModel;

/// Format 1 saved the model's fields without its kind. Only these three kinds could be saved so, and
/// strict loading accepts at most one of them.
pub(super) fn migrate_bare_model(body: &Value) -> Option<AnyModel> {
    [Glm::FILE_KIND, SparseGp::FILE_KIND, VariationalGp::FILE_KIND]
        .into_iter()
        .find_map(|kind| AnyModel::from_bytes(&wrap_format_1_body(kind, body).ok()?).ok())
}
