//! Functions of numbers, for the other uq crates.

pub(crate) mod continued_fraction;
pub mod simd;
pub mod single;
pub mod special;
