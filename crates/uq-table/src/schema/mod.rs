//! The typed description of a model's columns, and its saved form.

pub(crate) mod auxiliary;
pub(crate) mod column;
pub(crate) mod definition;
pub(crate) mod encoder;
mod migration;
mod storage;
