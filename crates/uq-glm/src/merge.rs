//! Models that are fitted apart, and then joined without their rows.

use std::ops::ControlFlow;

use uq_core::{Classifier, ColumnNames, Error, Family, Result, Rows, as_targets, check};

use crate::basis::Basis;
use crate::classifier::Classes;
use crate::fit::digest::Digest;
use crate::fit::statistics::{Measures, perfect_fit};
use crate::fit::{self, problem::Problem};
use crate::table::Table;
use crate::{Data, Glm, GlmBuilder, GlmClassifier, StandardErrors, Statistics, Visit};

/// `None` if the rows alone have no estimate.
fn estimate<T>(fitted: Result<T>) -> Result<Option<T>> {
    match fitted {
        Err(Error::NoEstimate(_) | Error::Separation { .. }) => Ok(None),
        fitted => fitted.map(Some),
    }
}

impl Glm {
    /// Fits other rows with this model's settings, so that the two can be [merged](Self::merge). A
    /// negative binomial keeps this model's α. If the rows alone have no estimate, as when they are
    /// separated, the fit is [`borrowed`](crate::Statistics::borrowed).
    ///
    /// # Errors
    /// As [`fit_data`](GlmBuilder::fit_data), if the rows have other columns, or if this model has
    /// sandwich errors or Firth's correction.
    pub fn fit_like(&self, x: Rows<'_>, y: &[f64]) -> Result<Self> {
        self.fit_like_data(&Data::new(x, y))
    }

    /// The same for rows that may have weights, offsets or trials.
    ///
    /// # Errors
    /// As [`fit_like`](Self::fit_like).
    pub fn fit_like_data(&self, data: &Data<'_>) -> Result<Self> {
        self.like(Table::checked(data, self.likelihood.family)?)
    }

    /// The same for rows that come in batches, as for [`GlmBuilder::fit_in_passes`].
    ///
    /// # Errors
    /// As [`fit_like`](Self::fit_like), and those of `pass`.
    pub fn fit_like_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
    ) -> Result<Self> {
        self.like(Table::in_passes(&pass, self.likelihood.family)?)
    }

    fn like(&self, table: Table<'_>) -> Result<Self> {
        let settings = self.settings()?;
        check::length("inputs", self.basis.inputs(), table.source.input_count)?;
        crate::Case::compare_parts(table.parts, self.parts)?;
        let own = fit::fit(&settings, table, &mut |_| ControlFlow::Continue(()));
        if fit::is_linear(self.likelihood) || table.weight == 0.0 {
            return own;
        }
        let (own, basis) =
            (estimate(own)?, Basis::standard(&table, settings.intercept, usize::MAX)?);
        let problem = Problem::plain(table, &basis, self.likelihood);
        let mut digest = match self.digest.peak_with(&problem, &table, &basis, self.penalty) {
            Ok(at) => Digest::of_rows(&problem, &at)?,
            Err(error @ Error::NoEstimate(_)) => return own.ok_or(error),
            Err(error) => return Err(error),
        };
        let Statistics { deviance, observations, .. } = self.statistics;
        digest.perfect =
            perfect_fit(&table, settings.scaled(self.likelihood, deviance, observations))?;
        if let Some(own) = own {
            return Ok(Self { digest, ..own });
        }
        let mut glm =
            Self { digest: digest.clone(), ..self.of(Digest::join(&self.digest, &[&digest])?)? };
        glm.statistics.borrowed = true;
        Ok(glm)
    }

    /// The model of all the rows that the `models` were fitted to. For a Gaussian target with the
    /// identity link, it equals one fit. Otherwise it is close to one, and closest if the models
    /// come from [`fit_like`](Self::fit_like).
    ///
    /// ```
    /// use uq_glm::{Family, Glm, Rows};
    ///
    /// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0, 5.0], [1.0, 2.5, 2.0, 5.0, 7.0, 6.5]);
    /// let first = Glm::builder(Family::Gaussian).fit(Rows::new(&x[..3], 1)?, &y[..3])?;
    /// let second = first.fit_like(Rows::new(&x[3..], 1)?, &y[3..])?;
    /// let slope = Glm::merge(&[&first, &second])?.coefficients()[1].estimate;
    /// assert!((slope - 44.0 / 35.0).abs() < 1e-12);
    /// # Ok::<(), uq_glm::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Mismatch`] if their columns or settings differ. Others if there is no model, or one
    /// has sandwich errors or Firth's correction.
    pub fn merge(models: &[&Self]) -> Result<Self> {
        let (first, others) = check::alike(models, |a, b| {
            let fixed = |own: &Self| own.fixed_dispersion().then_some(own.likelihood.dispersion);
            [
                ("family", a.likelihood.family == b.likelihood.family),
                ("link", a.likelihood.link == b.likelihood.link),
                (
                    "columns",
                    a.basis.inputs() == b.basis.inputs()
                        && ColumnNames::agree(a.names(), b.names()),
                ),
                ("intercept", a.basis.intercept == b.basis.intercept),
                ("offset, exposure or trials", a.parts == b.parts),
                ("penalty", a.penalty == b.penalty),
                ("dispersion", fixed(a) == fixed(b)),
                ("kind of standard errors", (a.errors, a.firth) == (b.errors, b.firth)),
            ]
        })?;
        let digests: Vec<&Digest> = others.iter().map(|own| &own.digest).collect();
        first.of(Digest::join(&first.digest, &digests)?)
    }

    fn fixed_dispersion(&self) -> bool {
        let family = self.likelihood.family;
        family == Family::NegativeBinomial || family.has_scale() && self.degrees().is_infinite()
    }

    fn settings(&self) -> Result<GlmBuilder> {
        if self.firth || self.errors != StandardErrors::Classical {
            let reason =
                "sandwich errors and Firth's correction require every row; fit without them".into();
            return Err(Error::Unsupported { operation: "merge these models", reason });
        }
        let mut settings = Self::builder(self.likelihood.family).link(self.likelihood.link);
        (settings.intercept, settings.penalty) = (self.basis.intercept, self.penalty);
        settings.names = self.names.clone();
        Ok(if self.fixed_dispersion() {
            settings.dispersion(self.likelihood.dispersion)
        } else {
            settings
        })
    }

    /// A model like this one, of the rows in a `digest`.
    fn of(&self, digest: Digest) -> Result<Self> {
        let settings = self.settings()?;
        let (basis, peak, shrinkage) = digest.solve(self.penalty)?;
        let deviance = peak.deviance().max(0.0);
        let measures = Measures {
            likelihood: settings.likelihood,
            deviance,
            pearson: (deviance + digest.excess).max(0.0),
            null_deviance: fit::is_linear(self.likelihood).then(|| digest.null_deviance()),
            parts: self.parts,
            digest,
        };
        measures.model(&settings, basis, peak, &shrinkage, None)
    }
}

impl GlmClassifier {
    /// As [`Glm::fit_like`]. The rows need not have every class.
    ///
    /// # Errors
    /// As [`fit_classes`](GlmBuilder::fit_classes), or if the rows have other columns or classes.
    pub fn fit_like(&self, x: Rows<'_>, classes: &[usize]) -> Result<Self> {
        self.fit_like_data(&Data::new(x, &as_targets(classes)))
    }

    /// The same for rows that may have weights. Their targets are the classes' numbers.
    ///
    /// # Errors
    /// As [`fit_like`](Self::fit_like).
    pub fn fit_like_data(&self, data: &Data<'_>) -> Result<Self> {
        self.like(Table::checked(data, Family::Poisson)?)
    }

    /// The same for rows that come in batches, as for [`GlmBuilder::fit_in_passes`].
    ///
    /// # Errors
    /// As [`fit_like`](Self::fit_like), and those of `pass`.
    pub fn fit_like_in_passes(
        &self,
        pass: impl Fn(Visit<'_>) -> Result<()> + Sync,
    ) -> Result<Self> {
        self.like(Table::in_passes(&pass, Family::Poisson)?)
    }

    fn like(&self, table: Table<'_>) -> Result<Self> {
        let mut settings = Glm::builder(Family::Binomial).intercept(self.basis.intercept);
        (settings.penalty, settings.names) = (self.penalty, self.names.clone());
        check::length("inputs", self.inputs(), table.source.input_count)?;
        let own =
            settings.classes_of(table, Some(self.classes()), &mut |_| ControlFlow::Continue(()));
        if table.weight == 0.0 {
            return own;
        }
        let (own, basis) =
            (estimate(own)?, Basis::standard(&table, settings.intercept, usize::MAX)?);
        let surface = Classes::new(table, &basis, None);
        let at = self.digest.peak_with(&surface, &table, &basis, self.penalty)?;
        let digest = surface.digest(&at)?;
        let mut own = match own {
            Some(own) => return Ok(Self { digest, ..own }),
            None => self.of(Digest::join(&self.digest, &[&digest])?)?,
        };
        own.statistics.borrowed = true;
        Ok(Self { digest, ..own })
    }

    /// As [`Glm::merge`].
    ///
    /// # Errors
    /// [`Error::Mismatch`] if their columns or settings differ. Another if there is no model.
    pub fn merge(models: &[&Self]) -> Result<Self> {
        let (first, others) = check::alike(models, |a, b| {
            [
                ("columns", a.inputs() == b.inputs() && ColumnNames::agree(a.names(), b.names())),
                ("classes", a.classes() == b.classes()),
                ("intercept", a.basis.intercept == b.basis.intercept),
                ("penalty", a.penalty == b.penalty),
            ]
        })?;
        let digests: Vec<&Digest> = others.iter().map(|own| &own.digest).collect();
        first.of(Digest::join(&first.digest, &digests)?)
    }

    fn of(&self, digest: Digest) -> Result<Self> {
        let (basis, peak, shrinkage) = digest.solve(self.penalty)?;
        Self::at_peak(basis, peak, &shrinkage, digest, self.penalty, self.names.clone())
    }
}
