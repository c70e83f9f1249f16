//! The configuration of each model that [`Pipeline::fit`](crate::Pipeline::fit) can fit. An unset field
//! has the default of the model's builder.

mod builder;
mod exact_gp;
mod glm;
pub(crate) mod glm_summary;
mod gp;
pub(crate) mod gp_summary;
mod network;
pub(crate) mod network_summary;
mod optimiser;
mod sparse_gp;
mod variational_gp;

pub use exact_gp::ExactGpConfig;
pub use glm::GlmConfig;
pub use gp::GpConfig;
pub use network::NetworkConfig;
pub use optimiser::OptimiserKind;
pub use sparse_gp::SparseGpConfig;
pub use variational_gp::VariationalGpConfig;
