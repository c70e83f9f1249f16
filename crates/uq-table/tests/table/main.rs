//! Tests of the reader and the schema.

mod generator;
mod reader;
mod schema;
