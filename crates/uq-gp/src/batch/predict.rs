//! Prediction in blocks of rows. Both models have the form
//!
//! mean = m + v'w and covariance = k − v'v + s's,
//!
//! where v is a row's whitened kernel values, and s is empty for the exact GP.

use faer::{Mat, MatMut};
use uq_core::{Moments, Prediction, Result, Rows, check};
use uq_linalg::routines::multiply_matrices;
use uq_linalg::threads;

use super::{Factor, Joint, Process};
use crate::ColumnNames;
use crate::kernel::Pairs;
use crate::matrices::{row_dots, row_squares};
use crate::points::Points;

/// The rows that are worked on at a time.
pub(crate) const BLOCK: usize = 256;

/// Room for a block of up to `rows` rows. The padding keeps its columns out of each other's cache sets.
pub(crate) fn block_storage(rows: usize, columns: usize) -> Mat<f64> {
    Mat::zeros(rows.min(BLOCK + 8), columns)
}

/// The noise-free function at one input.
#[derive(Clone, Copy)]
pub(crate) struct Latent {
    pub(crate) mean: f64,
    /// The variance that is left to the prior: k − v'v.
    pub(crate) residual: f64,
    /// The variance from the weights: s's.
    pub(crate) spread: f64,
}

impl Latent {
    pub(crate) fn variance(&self) -> f64 {
        self.residual + self.spread
    }
}

pub(crate) trait Posterior: Sync {
    fn process(&self) -> &Process;

    /// w.
    fn weights(&self) -> &[f64];

    /// The factor that turns a row's covariances with the basis into v.
    fn factor(&self) -> &Factor;

    /// The points that make up the basis, unless it is a projection of them.
    fn points(&self) -> Option<&Points>;

    /// Writes those covariances for each point.
    fn covariances(&self, points: &Points, out: MatMut<'_, f64>);

    /// The factor that turns v into s, if there is an s.
    fn precision(&self) -> Option<&Factor>;

    /// Whether k − v'v counts.
    fn keeps_residual(&self) -> bool {
        true
    }

    /// From a row's prior variance, v'w, v'v and s's.
    #[inline]
    fn latent_from(&self, prior: f64, [mean, explained, spread]: [f64; 3]) -> Result<Latent> {
        let is_finite = (prior + explained + spread + mean).is_finite();
        check::parameter(
            "the kernel's variance at an input",
            prior,
            is_finite,
            "finite; is the input far beyond the data?",
        )?;
        let residual = if self.keeps_residual() { (prior - explained).max(0.0) } else { 0.0 };
        Ok(Latent { mean: self.process().mean + mean, residual, spread })
    }

    /// From each point's v, which it turns into s if there is one.
    fn latents_from(&self, points: &Points, mut block: MatMut<'_, f64>) -> Result<Vec<Latent>> {
        let (means, explained) =
            (row_dots(block.as_ref(), self.weights()), row_squares(block.as_ref()));
        let spreads = match self.precision() {
            Some(own) => own.whiten(block.as_mut()).map(|()| row_squares(block.as_ref()))?,
            None => vec![0.0; points.len()],
        };
        let mut latents = Vec::with_capacity(points.len());
        for (i, prior) in self.process().covariance.diagonal(points).into_iter().enumerate() {
            latents.push(self.latent_from(prior, [means[i], explained[i], spreads[i]])?);
        }
        Ok(latents)
    }

    /// What `finish` makes of each row's latent value.
    fn each_latent<T: Send>(
        &self,
        x: Rows<'_>,
        finish: impl Fn(Latent) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let kernel = &self.process().covariance;
        check::length("inputs in a row", kernel.inputs(), x.width())?;
        // Or else each thread would lay them out.
        let (factor, _) =
            (self.factor().substitution(), self.precision().map(Factor::substitution));
        let stretch = |rows: std::ops::Range<usize>| {
            let mut storage = block_storage(rows.len(), self.weights().len());
            let (mut points, mut all) = (Points::new(x.width()), Vec::with_capacity(rows.len()));
            for first in rows.clone().step_by(BLOCK) {
                points.refill(x.slice(first..rows.end.min(first + BLOCK)));
                let mut block = storage.get_mut(..points.len(), ..);
                self.covariances(&points, block.as_mut());
                factor.solve_rows(block.as_mut())?;
                for latent in self.latents_from(&points, block)? {
                    all.push(finish(latent)?);
                }
            }
            Ok(vec![all])
        };
        let parts = threads::sum(x.len(), stretch, |parts, more| {
            parts.extend(more);
            Ok(())
        })?;
        let mut all = Vec::with_capacity(x.len());
        parts.into_iter().for_each(|part| all.extend(part));
        Ok(all)
    }

    fn latents_at(&self, x: Rows<'_>) -> Result<Vec<Latent>> {
        self.each_latent(x, Ok)
    }

    /// The same bits as in a block, with the vector lanes along the basis instead of across rows.
    fn latent_at(&self, x: &[f64]) -> Result<Latent> {
        let kernel = &self.process().covariance;
        check::vector("input", x, kernel.inputs())?;
        let Some(points) = self.points() else {
            return Ok(self.latents_at(Rows::new(x, x.len())?)?[0]);
        };
        let (prior, mut covariances) = (kernel.variance(x), vec![0.0; points.len()]);
        kernel.fill(Pairs { points, first: 0, x }, &mut covariances);
        let in_order = |a: &[f64], b: &[f64]| a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b);
        let sums = self.factor().cholesky.solve_lower(&covariances).and_then(|v| {
            let s = self.precision().map_or(Ok(Vec::new()), |own| own.cholesky.solve_lower(&v))?;
            Ok([in_order(&v, self.weights()), in_order(&v, &v), in_order(&s, &s)])
        });
        // A solve fails only by overflow.
        self.latent_from(prior, sums.unwrap_or([f64::NAN; 3]))
    }

    fn noise_free(&self, latent: Latent) -> Result<Prediction> {
        Prediction::normal(latent.mean, self.process().predictive_sd(latent.variance(), 0.0))
    }

    fn joint_at(&self, x: Rows<'_>) -> Result<Joint> {
        let (n, kernel) = (x.len(), &self.process().covariance);
        check::parameter("the number of rows", n as f64, n <= Joint::MAX_ROWS, "at most 8,192")?;
        check::length("inputs in a row", kernel.inputs(), x.width())?;
        let points = Points::from_rows(x);
        let (mut features, mut covariance) =
            (Mat::zeros(n, self.weights().len()), Mat::zeros(n, n));
        self.covariances(&points, features.as_mut());
        self.factor().whiten(features.as_mut())?;
        if self.keeps_residual() {
            kernel.cross(&points, &points, covariance.as_mut());
            covariance -= multiply_matrices(features.as_ref(), features.transpose());
        }
        let latents = self.latents_from(&points, features.as_mut())?;
        if self.precision().is_some() {
            covariance += multiply_matrices(features.as_ref(), features.transpose());
        }
        (0..n).for_each(|i| covariance[(i, i)] = latents[i].variance());
        check::parameter("a covariance", f64::NAN, covariance.is_all_finite(), "finite")?;
        let widening = self.process().widening;
        covariance *= faer::Scale(widening);
        let prior_variance = widening * kernel.diagonal(&points).into_iter().fold(0.0, f64::max);
        Ok(Joint {
            mean: latents.iter().map(|latent| latent.mean).collect(),
            covariance,
            prior_variance,
        })
    }

    /// For each input, the sd of the change in the mean when it alone is shuffled, over √2. Neighbours
    /// of one name are shuffled together. Up to 256 random `rows` are used.
    fn relevance_on(&self, rows: Rows<'_>, names: Option<&ColumnNames>) -> Result<Vec<f64>> {
        let order = rand::seq::index::sample(
            &mut super::Settings::default().rng(),
            rows.len(),
            rows.len().min(BLOCK),
        );
        let sample: Vec<&[f64]> =
            order.iter().flat_map(|row| rows.slice(row..row + 1).iter()).collect();
        let (n, width) = (sample.len(), rows.width());
        // The means alone need no solve for each row.
        let weights = self.factor().cholesky.solve_upper(self.weights())?;
        let mut storage = Mat::zeros(n, weights.len());
        let mut means = |x: &[f64]| -> Result<Vec<f64>> {
            self.covariances(&Points::from_rows(Rows::new(x, width)?), storage.as_mut());
            let means = row_dots(storage.as_ref(), &weights);
            check::parameter("a mean", f64::NAN, means.iter().all(|own| own.is_finite()), "finite")
                .map(|()| means)
        };
        let before = means(&sample.concat())?;
        let same = |a: &usize, b: &usize| {
            names.is_some_and(|names| names.inputs.get(*a) == names.inputs.get(*b))
        };
        let mut relevance = Vec::new();
        for group in (0..width).collect::<Vec<_>>().chunk_by(same) {
            let mut mixed = sample.concat();
            for (i, &input) in (0..n).flat_map(|i| group.iter().map(move |input| (i, input))) {
                mixed[i * width + input] = sample[(i + 1) % n][input];
            }
            let after = means(&mixed)?;
            let changes: Moments = before.iter().zip(after).map(|(a, b)| a - b).collect();
            relevance.extend(vec![(0.5 * changes.variance()).sqrt(); group.len()]);
        }
        Ok(relevance)
    }
}

/// The methods of a model that is a [`Posterior`], with `tuning` and `names` fields.
macro_rules! shared_methods {
    () => {
        /// The fitted kernel.
        pub fn kernel(&self) -> &crate::kernel::Covariance {
            &self.process().covariance
        }

        /// The value that the function returns to far from the data.
        pub fn prior_mean(&self) -> f64 {
            self.process().mean
        }

        /// The factor on every predictive variance that allows for learnt hyperparameters being estimates:
        /// (n + p)/(n − p) for p of them and n rows, up to 3. It is 1 if none were learnt.
        pub fn widening(&self) -> f64 {
            self.process().widening
        }

        /// How tuning ended, unless there was nothing to tune.
        pub fn tuning(&self) -> Option<crate::Tuning> {
            self.tuning
        }

        /// The columns' names, if it was given any.
        pub fn names(&self) -> Option<&crate::ColumnNames> {
            self.names.as_ref()
        }

        /// The same model with other names for its columns.
        ///
        /// # Errors
        /// Unless there is one for each input.
        pub fn named(self, names: crate::ColumnNames) -> Result<Self> {
            check::names(Some(&names), self.inputs())?;
            Ok(Self { names: Some(names), ..self })
        }

        /// The distribution of the noise-free function at `x`.
        ///
        /// # Errors
        /// If `x` has the wrong length or is not finite.
        pub fn latent(&self, x: &[f64]) -> Result<Prediction> {
            self.noise_free(self.latent_at(x)?)
        }

        /// The distribution of the noise-free function at each row.
        ///
        /// # Errors
        /// If the rows have the wrong width.
        pub fn latents(&self, x: Rows<'_>) -> Result<Vec<Prediction>> {
            self.each_latent(x, |latent| self.noise_free(latent))
        }

        /// The noise-free function at all the rows together, for covariances and samples.
        ///
        /// # Errors
        /// If the rows have the wrong width, or are over [`Joint::MAX_ROWS`](crate::Joint::MAX_ROWS).
        pub fn joint(&self, x: Rows<'_>) -> Result<crate::Joint> {
            self.joint_at(x)
        }
    };
}
pub(crate) use shared_methods;

/// The inherent file methods of a model with a `decode_file(file, custom_kernel)` function.
macro_rules! impl_gp_file_methods {
    ($kind:literal) => {
        uq_core::impl_file_methods!($kind);

        /// Reads the file at `path`, and takes the code of its custom terms from `kernel`.
        /// [`load`](Self::load) rejects a file with a custom term.
        ///
        /// # Errors
        /// As [`load`](Self::load), or if `kernel` has no term with a required name.
        pub fn load_with(
            path: impl AsRef<std::path::Path>,
            kernel: impl Into<crate::Kernel>,
        ) -> Result<Self> {
            Self::decode_file(&uq_core::ModelFile::open(path)?, Some(&kernel.into()))
        }
    };
}
pub(crate) use impl_gp_file_methods;
