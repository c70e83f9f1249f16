//! Outlier rejection and level-shift detection, and the rolling statistics that they use.

pub(crate) mod detector;
mod level_shift;
pub(crate) mod range;
pub(crate) mod rolling;
