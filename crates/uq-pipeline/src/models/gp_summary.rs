//! The summary of any Gaussian process, in the data's units.

use serde::Serialize;
use uq_core::ColumnNames;
use uq_gp::kernel::{Bound, Covariance, Parameter};
use uq_gp::{Stop, Summary, Tuning};
use uq_table::{Message, Schema, format_list, message, sanitize_text};

use crate::summary::{Section, format_number, join_paragraphs};
use crate::warning::Warning;

/// A variance inflation factor up to this is not shown.
const MIN_SHOWN_INFLATION: f64 = 1.001;

/// The field names are the keys of the JSON summary.
#[derive(Default, Serialize)]
pub(crate) struct GpSummary {
    pub(crate) model: &'static str,
    pub(crate) family: String,
    pub(crate) target: String,
    pub(crate) rows: u64,
    pub(crate) kernel: Option<String>,
    pub(crate) parameters: Vec<Hyperparameter>,
    pub(crate) noise_sd: Option<f64>,
    /// What a sparse GP adds to the variance that its inducing points leave unexplained.
    pub(crate) added_noise_sd: Option<f64>,
    pub(crate) overdispersion_sd: Option<f64>,
    /// The factor on the standard deviation of the log odds.
    pub(crate) doubt: Option<f64>,
    pub(crate) mean: Option<f64>,
    /// The variance inflation factor.
    pub(crate) widening: Option<f64>,
    pub(crate) inputs: Vec<InputImportance>,
    pub(crate) approximation: Option<String>,
    pub(crate) inducing: Option<usize>,
    /// The log marginal likelihood, or its lower bound.
    pub(crate) log_evidence: Option<f64>,
    pub(crate) evidence_bounds: Option<[f64; 2]>,
    pub(crate) gap: Option<f64>,
    pub(crate) jitter: Option<f64>,
    pub(crate) leave_one_out: Option<Summary>,
    pub(crate) tuning: Option<Tuning>,
    pub(crate) classes: Vec<String>,
    /// A classifier's model of each class against the rest.
    pub(crate) members: Vec<GpSummary>,
}

#[derive(Serialize)]
pub(crate) struct Hyperparameter {
    term: Option<String>,
    name: String,
    input: Option<String>,
    value: f64,
    fixed: bool,
    bound_hit: Option<&'static str>,
}

#[derive(Serialize)]
pub(crate) struct InputImportance {
    name: String,
    /// The permutation importance.
    relevance: Option<f64>,
}

impl InputImportance {
    /// One entry for each input column. The features of a category share one.
    pub(crate) fn list_inputs(names: &ColumnNames, importances: &[f64]) -> Vec<Self> {
        let mut inputs: Vec<Self> = (names.inputs.iter().enumerate())
            .map(|(index, name)| Self {
                name: name.clone(),
                relevance: importances.get(index).copied(),
            })
            .collect();
        inputs.dedup_by(|next, previous| next.name == previous.name);
        inputs
    }
}

impl Hyperparameter {
    /// A value that is neither fixed nor bounded.
    pub(crate) fn new(term: Option<&str>, name: &str, value: f64) -> Self {
        let term = term.map(String::from);
        Self { term, name: name.into(), input: None, value, fixed: false, bound_hit: None }
    }

    /// One such value for each of the `inputs`.
    pub(crate) fn list_per_input(
        term: Option<&str>,
        name: &str,
        inputs: &[String],
        values: &[f64],
    ) -> Vec<Self> {
        (inputs.iter().zip(values))
            .map(|(input, &value)| Self {
                input: Some(input.clone()),
                ..Self::new(term, name, value)
            })
            .collect()
    }

    /// The parameters of a `kernel`, and then the `noise`.
    pub(crate) fn list_for_kernel(
        kernel: &Covariance,
        noise: Option<&Parameter>,
        schema: &Schema,
    ) -> Vec<Self> {
        let terms = kernel.terms();
        let feature_names = schema.get_feature_names();
        let name_term = |index: usize| {
            let name = terms.get(index)?;
            let is_repeated = terms.iter().filter(|other| *other == name).count() > 1;
            Some(if is_repeated {
                format!("{name} (term {})", index + 1)
            } else {
                name.to_string()
            })
        };
        let convert_parameter = |parameter: &Parameter| Self {
            term: parameter.term.and_then(name_term),
            name: parameter.name.clone(),
            input: parameter.input.and_then(|input| feature_names.get(input).cloned()),
            value: parameter.value,
            fixed: parameter.is_fixed(),
            bound_hit: (parameter.bound_hit())
                .map(|bound| if bound == Bound::Lower { "lower" } else { "upper" }),
        };
        kernel.parameters().iter().chain(noise).map(convert_parameter).collect()
    }

    /// Such as `rbf length for load`.
    fn format_title(&self) -> String {
        let input = self.input.as_ref().map(|input| format!("for {input}"));
        let words = [self.term.clone(), Some(self.name.clone()), input];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn format_row(&self) -> (String, String) {
        let note = match self.bound_hit {
            Some(bound) => format!("  at its {bound} bound"),
            None if self.value.is_infinite() && self.name == "length" => {
                "  the input is ignored".into()
            }
            None if self.fixed => "  fixed".into(),
            None => String::new(),
        };
        (sanitize_text(&self.format_title()), format!("{}{note}", format_number(self.value)))
    }
}

/// The warnings about the optimisation of some GPs' hyperparameters.
pub(crate) fn get_tuning_warnings(
    parameters: &[Hyperparameter],
    mut tunings: impl Iterator<Item = Tuning>,
) -> Vec<Warning> {
    let at_bound = parameters.iter().filter(|parameter| parameter.bound_hit.is_some());
    let at_bound: Vec<String> = at_bound.map(Hyperparameter::format_title).collect();
    let has_invalid_start = tunings.any(|tuning| tuning.stop == Stop::InvalidStart);
    let warnings = [
        (!at_bound.is_empty()).then_some(Warning::HyperparametersAtBound(at_bound)),
        has_invalid_start.then_some(Warning::InvalidInitialHyperparameters),
    ];
    warnings.into_iter().flatten().collect()
}

impl GpSummary {
    pub(crate) fn format_text(&self) -> Message {
        let mut importances: Vec<(&String, f64)> =
            self.inputs.iter().filter_map(|input| Some((&input.name, input.relevance?))).collect();
        importances.sort_by(|(_, first), (_, second)| second.total_cmp(first));
        let sections = [
            self.create_overview(),
            Section::new(
                "Hyperparameters, in the data's units",
                self.parameters.iter().map(Hyperparameter::format_row),
            ),
            Section::new(
                "Inputs, by the sd that each adds to the noise-free function",
                importances
                    .into_iter()
                    .map(|(name, value)| (sanitize_text(name), format_number(value))),
            ),
        ];
        let members = self.members.iter().map(|member| Some(member.format_text()));
        join_paragraphs(sections.into_iter().map(Section::format_text).chain(members))
    }

    fn create_overview(&self) -> Section {
        let leave_one_out = self.leave_one_out.map(|scores| {
            let [rmse, nll] = [scores.rmse, scores.nll].map(format_number);
            format!("RMSE {rmse}, NLL {nll}, coverage {:.1}%", 100.0 * scores.coverage)
        });
        let added_noise_sd = self.added_noise_sd.filter(|&sd| Some(sd) != self.noise_sd);
        let inflation = self.widening.filter(|&factor| factor > MIN_SHOWN_INFLATION);
        let bounds = self.evidence_bounds.map(|[lower, upper]| format!("{lower:.1} to {upper:.1}"));
        let rows = vec![
            ("family", Some(self.family.clone())),
            ("classes", (!self.classes.is_empty()).then(|| format_list(&self.classes))),
            ("rows", Some(self.rows.to_string())),
            ("kernel", self.kernel.clone()),
            ("prior mean", self.mean.map(format_number)),
            ("noise sd", self.noise_sd.map(format_number)),
            ("beyond the unexplained variance", added_noise_sd.map(format_number)),
            ("extra sd of the log rate", self.overdispersion_sd.map(format_number)),
            ("share of the log odds' sd", self.doubt.map(format_number)),
            ("variances widened by", inflation.map(format_number)),
            ("approximation", self.approximation.clone()),
            ("inducing variables", self.inducing.map(|count| count.to_string())),
            ("log evidence", self.log_evidence.map(|value| format!("{value:.1}"))),
            ("exact log evidence", bounds),
            ("jitter", self.jitter.filter(|&jitter| jitter > 0.0).map(format_number)),
            ("leave-one-out", leave_one_out),
        ];
        let title = format!("{} of {}", self.model, sanitize_text(&self.target));
        let mut section = Section::from_optional_rows(&title, rows);
        if let Some(Tuning { stop, evaluations, .. }) = self.tuning {
            let reason = match stop {
                Stop::Converged => message!("converged"),
                Stop::Levelled => message!("levelled off"),
                Stop::OutOfEvaluations => message!("still gaining (see ", [max_evaluations], ")"),
                Stop::Cancelled => message!("cancelled"),
                Stop::InvalidStart => message!("could not start"),
                _ => message!("reached the limit of rounding"),
            };
            section.push_row("tuning", message!((reason), " after {evaluations} evaluations"));
        }
        section
    }
}
