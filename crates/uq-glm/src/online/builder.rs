use uq_core::{ColumnNames, Error, Family, Link, Result, check};
use uq_linalg::BatchPosterior;

use super::model::{Noise, OnlineGlm};
use super::warm_up::PRIOR_SD;
use crate::basis::Basis;
use crate::{Glm, GlmBuilder};

/// The settings of an [`OnlineGlm`].
#[derive(Clone, Debug)]
#[must_use]
pub struct OnlineGlmBuilder {
    model: GlmBuilder,
    prior_sd: Option<f64>,
    memory: f64,
}

impl OnlineGlm {
    /// Settings for a model of this family.
    pub fn builder(family: Family) -> OnlineGlmBuilder {
        OnlineGlmBuilder { model: Glm::builder(family), prior_sd: None, memory: f64::INFINITY }
    }
}

impl OnlineGlmBuilder {
    /// Sets the link: for the binomial logit, probit or cloglog. The other families take only their
    /// usual one.
    pub fn link(self, link: Link) -> Self {
        Self { model: self.model.link(link), ..self }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { model: self.model.intercept(intercept), ..self }
    }

    /// Fixes the dispersion instead of learning it: φ, which is a Gaussian's variance, or the
    /// negative binomial's α.
    pub fn dispersion(self, dispersion: f64) -> Self {
        Self { model: self.model.dispersion(dispersion), ..self }
    }

    /// Names the columns.
    pub fn names(self, names: ColumnNames) -> Self {
        Self { model: self.model.names(names), ..self }
    }

    /// Gives each coefficient a normal prior around zero. While φ is learnt, `sd` is in units of
    /// its root. The default is flat for the Gaussian family, and otherwise lets each input's usual
    /// deviation be worth about ±5.
    pub fn prior_sd(self, sd: f64) -> Self {
        Self { prior_sd: Some(sd), ..self }
    }

    /// Forgets: a row's weight falls by a factor of e over this much time, which is one for each
    /// `observe`.
    pub fn memory(self, memory: f64) -> Self {
        Self { memory, ..self }
    }

    /// A model of so many inputs that has seen nothing.
    ///
    /// # Errors
    /// If a setting is out of range, or the link is not one that can be learnt online.
    pub fn build(&self, inputs: usize) -> Result<OnlineGlm> {
        let GlmBuilder { mut likelihood, intercept, fixed_dispersion, .. } = self.model;
        self.model.check(inputs, [false; 3])?;
        self.prior_sd.map_or(Ok(()), |sd| check::positive("prior_sd", sd))?;
        check::parameter("memory", self.memory, self.memory >= 1.0, "at least 1")?;
        if likelihood.link != likelihood.family.link()
            && !matches!(likelihood.link, Link::Probit | Link::Cloglog)
        {
            let expected = "the family's default link, or probit or cloglog, in an online model";
            return Err(Error::from_argument("link", likelihood.link, expected));
        }
        let learns =
            !fixed_dispersion && !matches!(likelihood.family, Family::Binomial | Family::Poisson);
        let basis = Basis::plain(intercept, inputs);
        let root =
            self.prior_sd.map(|sd| if learns { 1.0 } else { likelihood.scale().sqrt() } / sd);
        if learns && likelihood.family == Family::NegativeBinomial {
            likelihood.dispersion = 0.0;
        }
        Ok(OnlineGlm {
            likelihood,
            posterior: BatchPosterior::prior(basis.len(), root.unwrap_or(1e-140))?,
            ranges: vec![f64::from(root.is_some()); basis.len()],
            firmness: root.unwrap_or(1.0 / PRIOR_SD),
            has_prior: root.is_some(),
            unit: 1.0,
            first_rows: (root.is_none() && likelihood.link != Link::Identity)
                .then(Default::default),
            noise: learns.then(Noise::default),
            basis,
            memory: self.memory,
            owed: 0.0,
            parts: None,
            rows: 0,
            names: self.model.names.clone(),
        })
    }
}
