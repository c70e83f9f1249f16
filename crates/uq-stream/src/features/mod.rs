//! The model's feature vector: imputed inputs, lagged targets and a seasonal term.

pub(crate) mod builder;
mod imputer;
pub(crate) mod lags;
pub(crate) mod season;
