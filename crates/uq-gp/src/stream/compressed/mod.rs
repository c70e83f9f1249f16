//! A Kalman filter over a Nyström dictionary of bounded size.
//!
//! The curve is sd·v'w, where v = Rk whitens the correlations k between the input and the
//! dictionary, and w has prior N(0, I). What the dictionary leaves of an input, 1 − v'v, counts as
//! noise: the FITC update of Csató and Opper (2002). A row costs O(m²).

mod filter;
mod pruning;
mod rule;
mod slots;

pub(super) use filter::Query;
pub use filter::{CompressedGp, MAX_BUDGET};
pub use pruning::KeptPoint;
pub use rule::Pruning;
