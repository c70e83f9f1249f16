//! Migrations from format 1 to format 2.

use uq_core::file::{Value, ValueExt};
use uq_core::migration::migrate_tails;
use uq_linalg::migration::migrate_weight_posterior;

/// Migrates a fitted network: the body of a `network` or a `network-classifier` file.
pub(crate) fn migrate_fitted_network(network: &mut Value) {
    network.for_each_at("doubt.LastLayer.posteriors.*", migrate_weight_posterior);
    network.for_each_at("calibration.tails", migrate_tails);
}

/// Migrates the [`OnlineNetwork`](crate::OnlineNetwork) in a stream's file.
pub(crate) fn migrate_online_network(model: &mut Value) {
    model.for_each_at("fitted", migrate_fitted_network);
}
