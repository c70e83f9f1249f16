//! A user's own kernel. Its derivatives are central differences.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::distance::Pairs;

/// A covariance function of your own, for [`custom`](super::custom()). It must be symmetric and
/// positive semidefinite. Closures with the method's signature implement it.
pub trait CustomKernel: Send + Sync {
    /// k(x, z), where the points hold just the term's inputs, and the parameters are positive.
    fn covariance(&self, x: &[f64], z: &[f64], parameters: &[f64]) -> f64;
}

impl<F: Fn(&[f64], &[f64], &[f64]) -> f64 + Send + Sync> CustomKernel for F {
    fn covariance(&self, x: &[f64], z: &[f64], parameters: &[f64]) -> f64 {
        self(x, z, parameters)
    }
}

/// A step that balances rounding against curvature, as a share of a value's scale.
pub(super) const STEP: f64 = 1e-5;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Custom {
    pub(super) name: String,
    /// A file holds only the name.
    #[serde(skip)]
    pub(super) code: Option<Arc<dyn CustomKernel>>,
}

impl Custom {
    pub(super) fn new(name: &str, kernel: impl CustomKernel + 'static) -> Self {
        Self { name: name.into(), code: Some(Arc::new(kernel)) }
    }

    pub(super) fn fill(
        &self,
        inputs: &[usize],
        parameters: &[f64],
        pairs: Pairs<'_>,
        out: &mut [f64],
    ) {
        let x: Vec<f64> = inputs.iter().map(|&input| pairs.x[input]).collect();
        let mut z = x.clone();
        for (row, out) in (pairs.first..).zip(out) {
            z.iter_mut()
                .zip(inputs)
                .for_each(|(z, &input)| *z = pairs.points.columns()[input][row]);
            *out = self.code.as_ref().map_or(f64::NAN, |code| code.covariance(&x, &z, parameters));
        }
    }
}

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
