use uq_core::{Family, Rows, Scale};

use crate::head::Head;
use crate::layers::dropout::derive;
use crate::scaling::{FARTHEST, Scaling, USUAL};

/// A target so many sds from the mean is wild.
const WILD: f64 = 300.0;

/// The training rows, as a network takes them.
pub(crate) struct Table {
    pub(crate) head: Head,
    /// The target's scale.
    pub(crate) scale: Scale,
    x: Vec<f32>,
    /// As they were given.
    pub(crate) y: Vec<f64>,
    /// Whether the scales are these rows' own, so that a far value is wild.
    is_scaled: bool,
}

impl Table {
    pub(super) fn new(
        head: Head,
        scaling: &Scaling,
        x: Rows<'_>,
        y: &[f64],
        is_scaled: bool,
    ) -> Self {
        let limit = if is_scaled { USUAL } else { FARTHEST };
        let mut encoded = vec![0.0; x.len() * x.width()];
        for (row, into) in x.iter().zip(encoded.chunks_exact_mut(x.width())) {
            scaling.encode(row, limit, into);
        }
        Self { head, scale: scaling.target, x: encoded, y: y.to_vec(), is_scaled }
    }

    pub(crate) fn fill(&self, row: usize, into: &mut [f32]) {
        into.copy_from_slice(&self.x[row * into.len()..][..into.len()]);
    }

    /// A hash of a row's inputs.
    pub(super) fn fingerprint(&self, row: usize) -> u32 {
        let width = self.x.len() / self.y.len();
        self.x[row * width..][..width].iter().fold(0, |key, value| derive(key, value.to_bits()))
    }

    /// A row's target, as [`Head::loss`] takes it.
    pub(crate) fn target(&self, row: usize) -> [f64; 2] {
        self.head.target(self.scale, self.y[row])
    }

    /// The rows whose target is not a wild number. The others are left out.
    pub(super) fn usual_rows(&self) -> impl Iterator<Item = usize> {
        let may_be_wild = self.is_scaled && self.head.family() == Some(Family::Gaussian);
        (0..self.y.len()).filter(move |&row| !may_be_wild || self.target(row)[0].abs() <= WILD)
    }
}
