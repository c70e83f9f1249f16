//! The uncertainty methods that the suite compares.

use uq_nn::Method;

/// The first is the default, which the targets are for.
pub(super) const METHODS: [(&str, Method); 3] =
    [("ensemble", Method::ENSEMBLE), ("dropout", Method::DROPOUT), ("Laplace", Method::Laplace)];
