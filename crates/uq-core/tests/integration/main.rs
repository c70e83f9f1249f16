//! The integration tests of uq-core, in one binary so that they link once.

mod data;
mod family;
mod file;
mod likelihood;
mod persist;
mod prediction;
mod simd;
