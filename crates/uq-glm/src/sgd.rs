use serde::{Deserialize, Serialize};
use uq_core::simd::dot;
use uq_core::{
    ColumnNames, Error, Family, Interval, Likelihood, ModelFile, Persist, Result, check, file,
};
use uq_opt::{Objective, Optimiser};

use crate::basis::Basis;
use crate::fit::level;
use crate::fit::stochastic::{Loss, penalised};
use crate::migration::migrate_sgd_glm;
use crate::table::Table;
use crate::{Case, Coefficient, Data, GlmBuilder, Penalty, StandardErrors, coefficient};

/// A GLM that sees each row once, in O(p) time and memory. [`GlmBuilder::one_pass`] makes one.
///
/// Rows must come in random order. It has no covariance, and so no prediction intervals; with
/// `Optimiser::averaged_sgd().intervals(..)` its slopes have confidence intervals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SgdGlm {
    likelihood: Likelihood,
    basis: Basis,
    penalty: Option<Penalty>,
    /// The rows' usual weight.
    unit: f64,
    optimiser: Optimiser,
    parts: [bool; 3],
    names: Option<ColumnNames>,
}

impl GlmBuilder {
    /// Starts a fit that sees each row once, with the [`optimiser`](Self::optimiser), or else
    /// adaptive NAGD with batches large enough to share among threads. The `first` rows set the
    /// inputs' scales, so there should be some hundreds, in which every input varies. They are then
    /// learnt.
    ///
    /// # Errors
    /// As [`fit_data`](Self::fit_data) and [`SgdGlm::learn`], or for settings that need a second
    /// pass.
    pub fn one_pass(&self, first: &Data<'_>) -> Result<SgdGlm> {
        self.check(first.x.width(), first.parts())?;
        let (likelihood, penalty) = (self.likelihood, self.penalty);
        let needs_alpha = likelihood.family == Family::NegativeBinomial && !self.fixed_dispersion;
        check::conflicts(&[
            (
                self.firth,
                "firth",
                "one_pass",
                "Firth's correction requires several passes; omit one of them",
            ),
            (
                self.errors != StandardErrors::Classical,
                "standard_errors",
                "one_pass",
                "sandwich errors require several passes; omit one of them",
            ),
            (
                needs_alpha,
                "family",
                "one_pass",
                "estimating the negative binomial's alpha requires several passes; set `dispersion`",
            ),
        ])?;
        first.check(likelihood.family)?;
        let table = Table::whole(first);
        check::parameter("the first rows' weight", table.weight, table.weight > 0.0, "positive")?;
        let origin = |i: usize| if self.intercept { first.x.row(0)[i] } else { 0.0 };
        if let Some(flat) =
            (0..first.x.width()).find(|&i| first.x.iter().all(|x| x[i] == origin(i)))
        {
            let name = coefficient::input_name(self.names.as_ref(), flat);
            let reason = format!(
                "`{name}` is constant in the first rows, so it has no scale; start with more rows"
            );
            return Err(Error::Unsupported { operation: "start a one-pass fit", reason });
        }
        let mut basis = Basis::standard(&table, self.intercept, 4096)?;
        // The sample may have missed a rare input, which then keeps its own unit.
        if basis.factors.contains(&1.0) {
            basis = Basis::standard(&table, self.intercept, usize::MAX)?;
        }
        let optimiser = penalised(
            self.optimiser.clone().unwrap_or_else(|| Optimiser::builder().batch_growth(1.5)),
            penalty,
            &basis,
        );
        let mut glm = SgdGlm {
            optimiser: optimiser.build(&basis.only(level(&table, likelihood.link)?))?,
            likelihood,
            basis,
            penalty,
            unit: table.weight / first.len() as f64,
            parts: first.parts(),
            names: self.names.clone(),
        };
        glm.feed(first).map(|()| glm)
    }
}

impl SgdGlm {
    uq_core::impl_file_methods!("sgd-glm");

    /// Learns more rows, in any number.
    ///
    /// # Errors
    /// If a row is malformed, which changes nothing, or the optimiser diverges.
    pub fn learn(&mut self, data: &Data<'_>) -> Result<()> {
        check::length("inputs", self.basis.inputs(), data.x.width())?;
        data.check(self.likelihood.family)?;
        (0..data.len().min(1)).try_for_each(|row| data.case(row).check_parts(self.parts))?;
        self.feed(data)
    }

    /// Whole batches go to the optimiser at once, and the rows around them singly.
    fn feed(&mut self, data: &Data<'_>) -> Result<()> {
        let Self { likelihood, basis, penalty, unit, optimiser, .. } = self;
        let loss = |first: usize| Loss {
            data,
            basis,
            likelihood: *likelihood,
            penalty: *penalty,
            unit: *unit,
            first: Some(first),
        };
        // On one of rayon's threads, sharing a batch with the others takes no system call.
        let mut work = move || {
            let mut row = 0;
            while row < data.len() {
                let (used, left) = (optimiser.samples(), data.len() - row);
                if optimiser.waiting() == 0 && left >= optimiser.batch_size() {
                    optimiser.set_limits(used + left as u64, u64::MAX);
                    optimiser.minimise(&loss((used as usize).wrapping_sub(row)))?;
                    row += (optimiser.samples() - used) as usize;
                }
                if row < data.len() {
                    optimiser
                        .observe(|point, gradient| loss(0).evaluate(point, &[row], gradient))?;
                    row += 1;
                }
            }
            Ok(())
        };
        uq_linalg::threads::run_in_pool(&mut work)
    }

    /// The intercept, if there is one, and then a coefficient for each input. None has a standard
    /// error.
    pub fn coefficients(&self) -> Vec<Coefficient> {
        coefficient::table(
            &self.basis,
            &self.optimiser.solution(),
            |_| None,
            f64::INFINITY,
            self.names.as_ref(),
        )
    }

    /// A confidence interval for each input's coefficient, from the optimiser's own.
    ///
    /// # Errors
    /// If the optimiser keeps no intervals, the fit has a penalty, or `level` is not between 0 and 1.
    pub fn intervals(&self, level: f64) -> Result<Vec<Interval>> {
        if self.penalty.is_some() {
            return Err(Error::Unsupported {
                operation: "compute intervals",
                reason: "they are not valid for a penalised fit; omit `penalty`".into(),
            });
        }
        let slopes =
            self.optimiser.intervals(level)?.into_iter().skip(usize::from(self.basis.intercept));
        let scaled = |(own, factor): (Interval, &f64)| Interval {
            lower: own.lower * factor,
            upper: own.upper * factor,
        };
        Ok(slopes.zip(&self.basis.factors).map(scaled).collect())
    }

    /// The fitted mean at `x`; for the binomial, of one trial.
    ///
    /// # Errors
    /// If `x` is malformed, or `case` does not suit the model.
    pub fn mean(&self, x: &[f64], case: Case) -> Result<f64> {
        case.check_parts(self.parts).and(case.check())?;
        let latent = dot(&self.basis.features(x)?, &self.optimiser.solution()) + case.shift();
        Ok(self.likelihood.nearest_mean(latent))
    }

    /// What its columns are called.
    pub fn names(&self) -> Option<&ColumnNames> {
        self.names.as_ref()
    }
}

/// A fit that resumes from a file gives the same bits as an uninterrupted one.
impl Persist for SgdGlm {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        file::encode(Self::FILE_KIND, self)
    }

    fn from_file(file: &ModelFile) -> Result<Self> {
        file.decode(Self::FILE_KIND, migrate_sgd_glm, |saved: Self| {
            saved.likelihood.check().and(saved.basis.validate()).and(saved.optimiser.validate())?;
            check::length("weights", saved.basis.len(), saved.optimiser.point().len())
                .map(|()| saved)
        })
    }
}
