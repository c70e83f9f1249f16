//! Predictions of a saved model for new rows: encoder → query → prediction → table or evaluation.

mod encoder;
pub(crate) mod evaluation;
pub(crate) mod prediction;
pub(crate) mod query;
pub(crate) mod reader;
pub(crate) mod row;
pub(crate) mod table;
