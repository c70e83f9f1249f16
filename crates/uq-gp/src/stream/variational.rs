//! The streaming variational update of Bui, Nguyen and Turner (2017).
//!
//! With w the whitened values at the inducing points, all that past batches say is exp(h'w − ½w'Gw).
//! Keeping G and h, and not the posterior, avoids a difference of inverses. A batch of n rows costs
//! O(nm² + m³).

use std::f64::consts::TAU;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};
use uq_core::simd::{add_scaled, dot};
use uq_core::{ColumnNames, Model, ModelFile, Persist, Prediction, Result, Rows, check, file};
use uq_linalg::{Cholesky, Information, PivotedCholesky, product};

use super::MAX_BUDGET;
use crate::migration::migrate_variational_gp;
use crate::points::Points;
use crate::{Profile, SparseGp, Stationary, kernel};

/// Added to the diagonal of the inducing points' correlations.
const JITTER: f64 = 1e-10;

/// The rows that are handled at a time, and the most of a batch that may become inducing points.
const BLOCK: usize = 2048;

/// A sparse GP for rows that arrive in batches. It keeps none of them, and its inducing
/// points, kernel and noise may change from batch to batch.
///
/// ```
/// use uq_gp::{Model, Rows, Profile, Stationary, VariationalGp};
///
/// let mut gp = VariationalGp::new(Stationary::new(Profile::Rbf, 1.0, &[1.0])?, 0.1, 30)?;
/// for day in 0..10 {
///     let x: Vec<f64> = (0..100).map(|i| f64::from(day) + f64::from(i) / 100.0).collect();
///     let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
///     println!("the bound is {}", gp.update(Rows::new(&x, 1)?, &y)?);
/// }
/// assert!((gp.predict_one(&[2.0])?.mean() - 2f64.sin()).abs() < 0.01);
/// # Ok::<(), uq_gp::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct VariationalGp {
    kernel: Stationary,
    noise_sd: f64,
    mean: f64,
    budget: usize,
    rows: u64,
    names: Option<ColumnNames>,
    points: Points,
    /// Of the points' correlations.
    factor: Cholesky,
    /// G, column after column, and h.
    gram: Vec<f64>,
    moment: Vec<f64>,
    /// Of I + G.
    precision: Cholesky,
}

/// What may change with a batch. Whatever is `None` stays, but the points are then chosen afresh.
#[derive(Clone, Debug, Default)]
pub struct Changes<'a> {
    /// The kernel.
    pub kernel: Option<Stationary>,
    /// The sd of the noise. Earlier rows keep theirs.
    pub noise_sd: Option<f64>,
    /// The inducing points.
    pub inducing_points: Option<Rows<'a>>,
}

impl VariationalGp {
    uq_core::impl_file_methods!("variational-gp");

    /// A model with a mean of zero that has seen nothing, and will keep at most `budget` inducing points.
    ///
    /// # Errors
    /// Unless `noise_sd` is positive, and the budget from 1 to [`MAX_BUDGET`].
    pub fn new(kernel: Stationary, noise_sd: f64, budget: usize) -> Result<Self> {
        let (points, factor) = (Points::new(kernel.lengths.len()), Cholesky::empty());
        let gp = Self {
            kernel,
            noise_sd,
            mean: 0.0,
            budget,
            rows: 0,
            names: None,
            points,
            precision: factor.clone(),
            factor,
            gram: Vec::new(),
            moment: Vec::new(),
        };
        gp.validate().map(|()| gp)
    }

    /// A model that has seen nothing, whose mean, noise and Matérn 5/2 kernel are tuned on some
    /// rows, such as the first batch.
    ///
    /// # Errors
    /// As [`SparseGpBuilder::fit`](crate::SparseGpBuilder::fit).
    pub fn tuned(x: Rows<'_>, y: &[f64], budget: usize, seed: u64) -> Result<Self> {
        let settings = SparseGp::builder().kernel(kernel::stationary(Profile::Matern52));
        let gp = settings.inducing(budget).moving(false).seed(seed).fit(x, y)?;
        let values: Vec<f64> = gp.kernel().parameters().iter().map(|own| own.value).collect();
        let kernel = Stationary::new(Profile::Matern52, values[0], &values[1..])?;
        let noise_sd = gp.noise_sd().map_or(1.0, |noise| noise.value);
        Ok(Self { mean: gp.prior_mean(), ..Self::new(kernel, noise_sd, budget)? })
    }

    /// The same model with names for its columns.
    ///
    /// # Errors
    /// Unless there is one for each input.
    pub fn named(self, names: ColumnNames) -> Result<Self> {
        check::names(Some(&names), self.inputs())?;
        Ok(Self { names: Some(names), ..self })
    }

    /// The columns' names, if it was given any.
    pub fn names(&self) -> Option<&ColumnNames> {
        self.names.as_ref()
    }

    /// The kernel.
    pub fn kernel(&self) -> &Stationary {
        &self.kernel
    }

    /// The sd of the noise.
    pub fn noise_sd(&self) -> f64 {
        self.noise_sd
    }

    /// How many rows it has learnt.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The inducing points, one after another.
    pub fn inducing_points(&self) -> Vec<f64> {
        self.points.to_flat()
    }

    /// Learns a batch, with inducing points that pivoted Cholesky picks from the old ones and the
    /// batch. Returns the bound on the log probability of its targets, given the earlier ones.
    ///
    /// # Errors
    /// If the sizes do not match or a target is not finite. Nothing has then changed.
    pub fn update(&mut self, x: Rows<'_>, y: &[f64]) -> Result<f64> {
        self.update_with(x, y, Changes::default())
    }

    /// The same with some `changes`. To tune, try them on clones and keep the highest bound.
    ///
    /// # Errors
    /// As [`update`](Self::update), or if a change is out of range.
    pub fn update_with(&mut self, x: Rows<'_>, y: &[f64], changes: Changes<'_>) -> Result<f64> {
        let kernel = changes.kernel.unwrap_or_else(|| self.kernel.clone());
        let widths = [x.width(), kernel.lengths.len()]
            .into_iter()
            .chain(changes.inducing_points.map(|own| own.width()));
        widths.into_iter().try_for_each(|width| check::length("inputs", self.inputs(), width))?;
        check::vector("target", y, x.len())?;
        let mut next = Self::new(kernel, changes.noise_sd.unwrap_or(self.noise_sd), self.budget)?;
        (next.mean, next.names) = (self.mean, self.names.clone());
        next.rows = self.rows.saturating_add(y.len() as u64);
        let y = &y.iter().map(|y| y - self.mean).collect::<Vec<_>>();
        next.points = changes
            .inducing_points
            .map_or_else(|| next.choose(&self.points, x), |own| Ok(Points::from_rows(own)))?;
        let count = next.points.len();
        check::parameter(
            "the number of points",
            count as f64,
            count <= self.budget,
            "within the budget",
        )?;
        let mut correlations = next.kernel.matrix(&next.points, 1.0);
        (0..count).for_each(|i| correlations[(i, i)] += JITTER);
        next.factor = Cholesky::with_jitter(correlations.as_ref())?;
        let whitener = next.factor.substitution();
        let features = |points: &Points| {
            let mut rows = next.cross(points, &next.points);
            whitener.solve_rows(rows.as_mut()).map(|()| rows)
        };

        // The old weights, as the new prior sees them: their mean given the new ones, and their
        // covariance. What the new ones leave of that is the price of moving the points.
        let old = self.factor.inverse_lower() * faer::Scale(next.kernel.sd / self.kernel.sd);
        let map = product(old.as_ref(), features(&self.points)?.as_ref())?;
        let mut own = next.cross(&self.points, &self.points);
        (0..self.points.len()).for_each(|i| own[(i, i)] += JITTER);
        let spread = product(product(old.as_ref(), own.as_ref())?.as_ref(), old.transpose())?;
        let past =
            MatRef::from_column_major_slice(&self.gram, self.points.len(), self.points.len());
        let mut gram = product(map.transpose(), product(past, map.as_ref())?.as_ref())?;
        let mut penalty = faer::zip!(past, &spread).map(|faer::unzip!(a, b)| a * b).sum()
            - gram.diagonal().column_vector().sum();
        let mut moment: Vec<f64> =
            (0..count).map(|j| dot(map.col_as_slice(j), &self.moment)).collect();

        let (noise, ratio) = (next.noise_sd.powi(2), next.kernel.sd / next.noise_sd);
        penalty += y.len() as f64 * ((TAU * noise).ln() + ratio * ratio) + dot(y, y) / noise;
        let mut batch = Information::new(count);
        for (block, targets) in y.chunks(BLOCK).enumerate() {
            let mut rows =
                features(&Points::from_rows(x.slice(block * BLOCK..(block + 1) * BLOCK)))?;
            let slopes: Vec<f64> = targets.iter().map(|y| ratio * y / next.noise_sd).collect();
            batch.add(rows.as_mut(), &slopes, &vec![ratio; targets.len()])?;
        }
        gram += Mat::from_fn(count, count, |i, j| batch.gram()[(i.max(j), i.min(j))]);
        penalty -= batch.gram().diagonal().column_vector().sum();
        add_scaled(&mut moment, 1.0, batch.gradient());
        next.moment = moment;
        next.gram = (0..count).flat_map(|j| gram.col_as_slice(j)).copied().collect();
        next.precision = next.factor_precision()?;
        let bound = next.log_mass()? - self.log_mass()? - 0.5 * penalty;
        check::parameter(
            "the bound",
            bound,
            bound.is_finite(),
            "finite; check the units of the kernel and the noise",
        )?;
        *self = next;
        Ok(bound)
    }

    /// The Cholesky factor of I + G.
    fn factor_precision(&self) -> Result<Cholesky> {
        let count = self.points.len();
        let mut precision = MatRef::from_column_major_slice(&self.gram, count, count).to_owned();
        (0..count).for_each(|i| precision[(i, i)] += 1.0);
        Cholesky::with_jitter(precision.as_ref())
    }

    /// The log of the prior's mean of exp(h'w − ½w'Gw).
    fn log_mass(&self) -> Result<f64> {
        let white = self.precision.solve_lower(&self.moment)?;
        Ok(0.5 * (dot(&white, &white) - self.precision.log_determinant()))
    }

    /// The correlations, with a column for each of the second points.
    fn cross(&self, first: &Points, second: &Points) -> Mat<f64> {
        let mut matrix = Mat::zeros(first.len(), second.len());
        second.for_each(0..second.len(), |j, x| {
            matrix.col_as_slice_mut(j).copy_from_slice(&self.kernel.correlations(first, x))
        });
        matrix
    }

    fn choose(&self, old: &Points, x: Rows<'_>) -> Result<Points> {
        let mut candidates = old.clone();
        x.iter().step_by(x.len().div_ceil(BLOCK).max(1)).for_each(|row| candidates.push(row));
        let mut factor = PivotedCholesky::new(vec![1.0; candidates.len()])?;
        factor.grow(self.budget, 100.0 * JITTER, |pivot, column| {
            column.copy_from_slice(
                &self
                    .kernel
                    .correlations(&candidates, &candidates.point(pivot).collect::<Vec<_>>()),
            );
        })?;
        Ok(candidates.select(factor.pivots()))
    }

    /// The distribution of the noise-free target at `x`.
    ///
    /// # Errors
    /// If `x` has the wrong length or a value that is not finite.
    pub fn latent(&self, x: &[f64]) -> Result<Prediction> {
        check::vector("input", x, self.inputs())?;
        let features = self.factor.solve_lower(&self.kernel.correlations(&self.points, x))?;
        let (white, mean) =
            (self.precision.solve_lower(&features)?, self.precision.solve_lower(&self.moment)?);
        let variance = (1.0 - dot(&features, &features)).max(0.0) + dot(&white, &white);
        Prediction::normal(
            self.mean + self.kernel.sd * dot(&white, &mean),
            self.kernel.sd * variance.sqrt(),
        )
    }

    fn validate(&self) -> Result<()> {
        Stationary::new(self.kernel.profile, self.kernel.sd, &self.kernel.lengths)?;
        check::names(self.names(), self.inputs())?;
        check::value("mean", self.mean)?;
        check::positive("noise sd", self.noise_sd)?;
        check::parameter(
            "budget",
            self.budget as f64,
            (1..=MAX_BUDGET).contains(&self.budget),
            "from 1 to 4096",
        )?;
        self.points.validate(self.inputs())?;
        let count = self.points.len();
        [self.factor.len(), self.moment.len()]
            .into_iter()
            .try_for_each(|len| check::length("points", count, len))?;
        check::length("entries", count * count, self.gram.len())
    }
}

/// The keys of a `variational-gp` body. [`VariationalGp`]'s own serde form is its whole file.
#[derive(Serialize, Deserialize)]
#[serde(remote = "VariationalGp")]
struct VariationalGpFields {
    kernel: Stationary,
    noise_sd: f64,
    mean: f64,
    budget: usize,
    rows: u64,
    names: Option<ColumnNames>,
    points: Points,
    /// It defines the coordinates of `gram` and `moment`. It is ill-conditioned, so another
    /// processor would not recompute it closely enough.
    factor: Cholesky,
    gram: Vec<f64>,
    moment: Vec<f64>,
    #[serde(skip, default = "Cholesky::empty")]
    precision: Cholesky,
}

#[derive(Serialize)]
struct BodyRef<'a>(#[serde(with = "VariationalGpFields")] &'a VariationalGp);

#[derive(Deserialize)]
struct Body(#[serde(with = "VariationalGpFields")] VariationalGp);

impl Persist for VariationalGp {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, &BodyRef(self))
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.decode(Self::FILE_KIND, migrate_variational_gp, |Body(gp)| {
            gp.validate()?;
            Ok(Self { precision: gp.factor_precision()?, ..gp })
        })
    }
}

uq_core::impl_serde_as_file!(VariationalGp, format_1_kind = VariationalGp::FILE_KIND);

impl Model for VariationalGp {
    fn inputs(&self) -> usize {
        self.kernel.lengths.len()
    }

    fn predict_one(&self, x: &[f64]) -> Result<Prediction> {
        let latent = self.latent(x)?;
        Prediction::normal(latent.mean(), latent.sd().hypot(self.noise_sd))
    }
}
