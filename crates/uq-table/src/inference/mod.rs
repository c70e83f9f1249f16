//! Inference of a table's column roles, column types and category levels.

pub(crate) mod levels;
pub(crate) mod roles;
