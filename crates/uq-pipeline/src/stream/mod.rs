//! Streams of raw rows: reader → session → parser → any stream → forecast.

pub(crate) mod any_stream;
mod base_model;
mod columns;
pub(crate) mod config;
mod faults;
pub(crate) mod forecast;
mod learner;
mod migration;
mod models;
mod origin;
mod parser;
pub(crate) mod reader;
pub(crate) mod registry;
pub(crate) mod session;
pub(crate) mod statistics;
