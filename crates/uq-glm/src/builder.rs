use uq_core::{ColumnNames, Family, Likelihood, Link, Result, check};
use uq_opt::OptimiserBuilder;

use crate::{Glm, Penalty, StandardErrors};

/// The most coefficients in a model. Their covariance takes 128 MiB.
pub const MAX_COEFFICIENTS: usize = 4096;

/// The settings of a [`Glm`]. By default it has an intercept, the family's usual link, no penalty and
/// classical standard errors.
#[derive(Clone, Debug)]
#[must_use]
pub struct GlmBuilder {
    pub(crate) likelihood: Likelihood,
    /// Whether the likelihood's dispersion is the user's.
    pub(crate) fixed_dispersion: bool,
    pub(crate) intercept: bool,
    pub(crate) penalty: Option<Penalty>,
    pub(crate) firth: bool,
    pub(crate) errors: StandardErrors,
    pub(crate) optimiser: Option<OptimiserBuilder>,
    pub(crate) names: Option<ColumnNames>,
}

impl Glm {
    /// Settings for a model of this family.
    pub fn builder(family: Family) -> GlmBuilder {
        GlmBuilder {
            likelihood: Likelihood::of(family),
            fixed_dispersion: false,
            intercept: true,
            penalty: None,
            firth: false,
            errors: StandardErrors::Classical,
            optimiser: None,
            names: None,
        }
    }
}

impl GlmBuilder {
    /// Sets the link. The usual one is identity for the Gaussian, logit for the binomial, and
    /// otherwise log.
    pub fn link(mut self, link: Link) -> Self {
        self.likelihood.link = link;
        self
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Fixes the dispersion instead of estimating it: φ, which is a Gaussian's variance, or the
    /// negative binomial's α.
    pub fn dispersion(mut self, dispersion: f64) -> Self {
        (self.likelihood.dispersion, self.fixed_dispersion) = (dispersion, true);
        self
    }

    /// Adds a penalty. The fit then has no standard errors, since they would not be valid.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self {
            penalty: Some(penalty).filter(|penalty| (penalty.lasso, penalty.ridge) != (0.0, 0.0)),
            ..self
        }
    }

    /// Asks for Firth's correction, which removes most of the bias of few rows, and keeps estimates
    /// finite under separation. It is for logistic and log-linear Poisson models.
    pub fn firth(self, firth: bool) -> Self {
        Self { firth, ..self }
    }

    /// Sets how standard errors are worked out. Predictions use the same covariance.
    pub fn standard_errors(self, errors: StandardErrors) -> Self {
        Self { errors, ..self }
    }

    /// Searches with a stochastic optimiser first, such as `Optimiser::builder()`, for two passes
    /// unless it has limits of its own. Closing passes of Newton's method then give the standard
    /// errors, and take any steps that those need to be valid. [`SgdGlm`](crate::SgdGlm) makes one
    /// pass and no others.
    pub fn optimiser(self, optimiser: OptimiserBuilder) -> Self {
        Self { optimiser: Some(optimiser), ..self }
    }

    /// Names the columns, for summaries, messages and the `uq` command.
    pub fn names(self, names: ColumnNames) -> Self {
        Self { names: Some(names), ..self }
    }

    pub(crate) fn check_parts(
        likelihood: Likelihood,
        [_, exposure, trials]: [bool; 3],
    ) -> Result<()> {
        check::conflicts(&[
            (
                exposure && likelihood.link != Link::Log,
                "exposure",
                "link",
                "an exposure requires the log link; use an offset with any other link",
            ),
            (
                trials && likelihood.family != Family::Binomial,
                "trials",
                "family",
                "trials require the binomial family",
            ),
        ])
    }

    /// `parts` are those of [`Case`](crate::Case).
    pub(crate) fn check(&self, inputs: usize, parts: [bool; 3]) -> Result<()> {
        let Likelihood { family, link, dispersion } = self.likelihood;
        Self::check_parts(self.likelihood, parts)?;
        self.likelihood.check()?;
        check::parameter(
            "the number of inputs",
            inputs as f64,
            (1..MAX_COEFFICIENTS).contains(&inputs),
            "1 to 4,095",
        )?;
        check::names(self.names.as_ref(), inputs)?;
        if family.has_scale() {
            check::positive("the dispersion", dispersion)?;
        }
        for strength in self.penalty.iter().flat_map(|penalty| [penalty.lasso, penalty.ridge]) {
            check::non_negative("the penalty", strength)?;
        }
        let has_none = matches!(family, Family::Binomial | Family::Poisson);
        let is_sandwich = self.errors != StandardErrors::Classical;
        check::conflicts(&[
            (
                self.fixed_dispersion && has_none,
                "dispersion",
                "family",
                "binomial and poisson have no dispersion; use negative-binomial for overdispersed counts",
            ),
            (
                self.firth && !(has_none && link == family.link()),
                "firth",
                "family",
                "Firth's correction requires a binomial logit or a Poisson log model; omit it",
            ),
            (
                self.firth && self.penalty.is_some(),
                "firth",
                "penalty",
                "use Firth's correction or a penalty, not both",
            ),
            (
                is_sandwich && self.firth,
                "standard_errors",
                "firth",
                "sandwich errors are not valid with Firth's correction; omit one of them",
            ),
            (
                is_sandwich && self.penalty.is_some(),
                "standard_errors",
                "penalty",
                "sandwich errors are not valid with a penalty; omit one of them",
            ),
        ])
    }
}
