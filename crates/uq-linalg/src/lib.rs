//! Factorisations that are kept up to date in O(n²) instead of being redone in O(n³).
//!
//! | Type | Keeps |
//! |---|---|
//! | [`Cholesky`] | L with LL' = A, through added and removed rows and rank-one changes |
//! | [`PivotedCholesky`] | a low-rank factor of a matrix that is never formed |
//! | [`Inverse`] | A⁻¹, through low-rank changes and added and removed rows |
//! | [`Whitener`] | R with RAR' = I, through the replacement of any row |
//! | [`WeightPosterior`] | the Gaussian posterior of a linear model, with forgetting |
//! | [`Information`] | the same posterior from blocks of rows, and its Laplace approximation |
//! | [`Substitution`] | L, laid out to solve many systems at once |
//!
//! A call that fails changes nothing. Matrices of over 512 rows are factored and inverted on rayon's
//! threads, with the same result for any number of them.
//!
//! ```
//! use uq_linalg::{Cholesky, faer::mat};
//!
//! let mut factor = Cholesky::new(mat![[4.0, 2.0], [2.0, 3.0]].as_ref())?;
//! factor.append(&[0.0, 1.0], 2.0)?;
//! factor.remove(0)?; // leaves [[3, 1], [1, 2]]
//! assert!((factor.log_determinant() - 5f64.ln()).abs() < 1e-12);
//! assert!(factor.downdate(&[10.0, 0.0]).is_err());
//! # Ok::<(), uq_linalg::Error>(())
//! ```

mod blocked;
mod cholesky;
mod dense;
mod forward;
mod information;
mod inverse;
pub mod migration;
mod narrow;
mod pivoted;
mod posterior;
mod qr;
#[doc(hidden)]
pub mod routines;
#[doc(hidden)]
pub mod rowwise;
mod substitution;
#[doc(hidden)]
pub mod threads;
mod tiled;
mod whitener;

pub use blocked::InverseRoot;
pub use cholesky::Cholesky;
pub use dense::product;
pub use faer;
pub use information::{BatchPosterior, Information};
pub use inverse::Inverse;
pub use pivoted::{PivotedCholesky, semidefinite_root};
pub use posterior::{Projection, WeightPosterior};
pub use qr::fold_rows;
pub use substitution::Substitution;
pub use uq_core::{Error, FileProblem, Result};
pub use whitener::{Insertion, Whitener};
