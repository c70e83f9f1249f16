//! Migrations from format 1 to format 2. `exact-gp`, `sparse-gp` and `gp-classifier` bodies are
//! unchanged.

use uq_core::file::{Value, ValueExt};
use uq_linalg::migration::{migrate_weight_posterior, migrate_whitener};

/// Migrates the body of a `variational-gp` file: the precision's factor is recomputed on load.
pub(crate) fn migrate_variational_gp(gp: &mut Value) {
    gp.remove_keys(&["precision"]);
}

/// Migrates a [`CompressedGp`](crate::CompressedGp) that is a field of your own model.
pub fn migrate_compressed_gp(gp: &mut Value) {
    gp.for_each_at("whitener", migrate_whitener);
    gp.for_each_at("posterior", migrate_weight_posterior);
    gp.rename_keys(&[("places", "slots")]);
    gp.for_each_at("slots", |slots| {
        slots.rename_keys(&[("taken", "occupied"), ("vacant", "free")])
    });
    for key in ["precision", "mean", "explained"] {
        gp.move_key(&format!("gains.{key}"), &format!("gains.cache.{key}"));
    }
}

/// Migrates the [`OnlineGp`](crate::OnlineGp) in a stream's file.
pub(crate) fn migrate_online_gp(model: &mut Value) {
    model.for_each_at("tuned.gp", migrate_compressed_gp);
    // Format 1 stored the proximal weight itself: 0.3 in an early search, and otherwise 2.
    model.for_each_at("tuned.search.0.objective", |objective| {
        if let Some(weight) = objective.take_key("pull").as_ref().and_then(Value::as_float) {
            objective.insert_key("phase", if weight < 1.0 { "Early" } else { "Mature" });
        }
    });
}
