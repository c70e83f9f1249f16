//! Streams around models that are defined in the tests.

mod composition;
mod coverage;
mod identity_model;
mod tickets;
