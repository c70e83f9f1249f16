//! Reads a table of any length into the numbers that a model is fitted to, in fixed memory.

mod columns;
pub(crate) mod data;
pub(crate) mod plan;
pub(crate) mod reader;
mod spool;
mod statistics;
pub(crate) mod task;
