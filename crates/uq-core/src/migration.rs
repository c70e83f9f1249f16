//! Migrations from format 1 to format 2, for the types of this crate that other crates save.

use ciborium::Value;

use crate::file::ValueExt;
pub use crate::file::migrate_model_file;

/// Migrates a [`Tails`](crate::Tails): its log density at zero is recomputed on load.
pub fn migrate_tails(tails: &mut Value) {
    tails.remove_keys(&["log_peak"]);
}
