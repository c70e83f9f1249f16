//! The parameters and the summary of each online model.

pub(super) mod corrected;
pub(super) mod glm;
pub(super) mod gp;
pub(super) mod network;
