//! Kernels for the exact and the sparse GP.
//!
//! Each function here makes a [`Term`]. Terms add and multiply into a [`Kernel`]. Whatever is not set
//! is learnt, from starts and within bounds that come from the data. The fitted kernel is a
//! [`Covariance`]. All values are in the data's own units.
//!
//! Below, r² = Σ ((xᵢ − zᵢ)/lengthᵢ)².
//!
//! ```
//! use uq_gp::kernel::{self, Kernel, Setting};
//!
//! let daily = kernel::periodic().on(&[0]).period(24.0);
//! let built = daily * kernel::rbf().on(&[0]).length(Setting::between(100.0, 1e4)) + kernel::linear();
//! let text = "periodic(hour, period=24) * rbf(hour, length=100..1e4) + linear";
//! assert_eq!(built, Kernel::parse(text, &["hour", "load"])?);
//! # Ok::<(), uq_gp::Error>(())
//! ```

mod covariance;
mod custom;
mod distance;
mod leaf;
mod parameter;
mod parse;
mod periodogram;
mod profile;
mod starts;
mod stationary;
mod term;
mod tree;

use std::ops::{Add, Mul};

pub use covariance::Covariance;
pub use custom::CustomKernel;
pub(crate) use distance::{Pairs, padded_start};
pub use parameter::{Bound, Parameter, Setting};
pub use profile::Profile;
pub(crate) use starts::Survey;
pub use stationary::Stationary;
use term::Form;
pub use term::Term;
use tree::Tree;

/// The most terms in a kernel.
pub const MAX_TERMS: usize = 64;

/// sd²·exp(−r²/2): infinitely smooth.
pub fn rbf() -> Term {
    stationary(Profile::Rbf)
}

/// sd²·exp(−r): continuous but rough.
pub fn matern12() -> Term {
    stationary(Profile::Matern12)
}

/// sd²·(1 + s)·exp(−s) with s = √3·r: once differentiable.
pub fn matern32() -> Term {
    stationary(Profile::Matern32)
}

/// sd²·(1 + s + s²/3)·exp(−s) with s = √5·r: twice differentiable.
pub fn matern52() -> Term {
    stationary(Profile::Matern52)
}

/// The RBF or Matérn kernel of the given profile.
pub fn stationary(profile: Profile) -> Term {
    Term::new(Form::Stationary(profile))
}

/// sd²·(1 + r²/2α)^−α: a mixture of RBFs of many lengths. A small `alpha` mixes more widely.
pub fn rational_quadratic() -> Term {
    Term::new(Form::RationalQuadratic)
}

/// sd²·exp(−2 Σ sin²(π(xᵢ − zᵢ)/periodᵢ)/lengthᵢ²). Its lengths have no unit. A period that is not
/// set starts at the strongest cycle in the data.
pub fn periodic() -> Term {
    Term::new(Form::Periodic)
}

/// Σ slopeᵢ²·(xᵢ − originᵢ)(zᵢ − originᵢ): a plane. The origin is the data's mean unless it is set.
pub fn linear() -> Term {
    Term::new(Form::Linear)
}

/// sd²: an unknown level.
pub fn constant() -> Term {
    Term::new(Form::Constant)
}

/// sd² times a kernel of your own. Give it parameters with [`Term::set`], which must include a
/// value to start from. A model with such a term is opened by `load_with`, which finds it by `name`.
pub fn custom(name: &str, kernel: impl CustomKernel + 'static) -> Term {
    Term::new(Form::Custom(custom::Custom::new(name, kernel)))
}

/// Sums and products of [`Term`]s, with what is known of their parameters.
///
/// In a product, only the first factor's `sd` is learnt. The others' are 1 unless they are set;
/// but each term of a factor that is a sum learns its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel(Tree<Term>);

impl From<Term> for Kernel {
    fn from(term: Term) -> Self {
        Self(Tree::Leaf(term))
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $node:ident, $($left:ty),*) => {$(
        impl<Right: Into<Kernel>> $trait<Right> for $left {
            type Output = Kernel;

            fn $method(self, right: Right) -> Kernel {
                let (left, right) = (Kernel::from(self), right.into());
// One that is too large stops growing, to be refused by `fit` instead of filling the stack.
match [&left, &right].map(|side| side.0.leaves().len() > MAX_TERMS) {
    [true, _] => left,
    [_, true] => right,
    _ => Kernel(Tree::$node(Box::new([left.0, right.0]))),
}
            }
        }
    )*};
}

operator!(Add, add, Sum, Term, Kernel);
operator!(Mul, mul, Product, Term, Kernel);
