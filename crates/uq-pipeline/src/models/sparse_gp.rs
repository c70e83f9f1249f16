//! The sparse Gaussian process, and its classifier.

use std::path::{Path, PathBuf};

use uq_core::{Classifier, ColumnNames, Family, Rows};
use uq_gp::{
    Approximation, GpClassifier, Joint, Selection, Solver, SparseGp, SparseGpBuilder, Spread,
    Subspace, Visit,
};
use uq_table::{Message, Result, TableSource, message};

use super::builder::SetOptional;
use super::gp::{GpConfig, configure_gp};
use super::gp_summary::{GpSummary, Hyperparameter, InputImportance, get_tuning_warnings};
use crate::family::TargetFamily;
use crate::model::{
    AnyModel, Capabilities, Estimator, FittedModel, ModelConfig, create_kind_mismatch_error,
};
use crate::predict::prediction::{PredictionKind, RowPrediction};
use crate::predict::query::QueryBatch;
use crate::predict::reader::QueryReader;
use crate::stream::config::StreamModelKind;
use crate::summary::{SummaryContext, to_json};
use crate::training::data::TrainingData;
use crate::training::task::{FitTask, TableRequirements};
use crate::warning::Warning;

const MODEL_NAME: &str = "sparse-gp";

/// A [`SparseGp`] for numbers or counts, or a [`GpClassifier`] for classes, on any number of rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparseGpConfig {
    /// The target's distribution: Gaussian, Poisson, binomial or multinomial.
    pub family: TargetFamily,
    /// The prior and the hyperparameter optimisation.
    pub gp: GpConfig,
    /// The maximum number of inducing points.
    pub inducing: Option<usize>,
    /// How the inducing points are selected.
    pub selection: Option<Selection>,
    /// A table of inducing points, with the training table's input columns.
    pub inducing_points: Option<PathBuf>,
    /// Whether the inducing points are optimised by gradient.
    pub moving: Option<bool>,
    /// A random subspace, in place of inducing points.
    pub subspace: Option<Subspace>,
    /// The sparse approximation.
    pub approximation: Option<Approximation>,
    /// The method of the final solve.
    pub solver: Option<Solver>,
    /// The maximum number of rows on which hyperparameters are optimised.
    pub tuning_rows: Option<usize>,
}

impl ModelConfig for SparseGpConfig {
    fn get_requirements(&self) -> TableRequirements {
        TableRequirements { family: self.family, ..Default::default() }
    }

    fn fit_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        let points = self.inducing_points.as_deref().map(|path| read_inducing_points(path, &task));
        let points = points.transpose()?;
        let points = points.as_ref().map(|points| Rows::new(points, task.names.inputs.len()));
        let builder = configure_gp!(SparseGp::builder(), self.gp, task)
            .set_optional(self.selection, SparseGpBuilder::selection)
            .set_optional(self.approximation, SparseGpBuilder::approximation)
            .set_optional(self.solver, SparseGpBuilder::solver)
            .set_optional(self.inducing, SparseGpBuilder::inducing)
            .set_optional(points.transpose()?, SparseGpBuilder::inducing_points)
            .set_optional(self.moving, SparseGpBuilder::moving)
            .set_optional(self.subspace, SparseGpBuilder::subspace)
            .set_optional(self.tuning_rows, SparseGpBuilder::tuning_rows);
        let pass = create_pass(task.data);
        let progress = |progress: &_| task.observer.handle_progress(progress);
        Ok(match self.family.to_family() {
            Family::Binomial => builder.fit_classes_in_passes(pass, progress)?.into(),
            family => builder.family(family).fit_in_passes(pass, progress)?.into(),
        })
    }
}

fn create_pass(data: &TrainingData) -> impl Fn(Visit<'_>) -> uq_core::Result<()> + Sync {
    |visit| data.visit_batches(&mut |batch| visit(batch.get_rows()?, batch.get_targets()))
}

fn read_inducing_points(path: &Path, task: &FitTask<'_>) -> Result<Vec<f64>> {
    let source = TableSource::open(path)?.with_options(task.read_options.clone());
    let mut reader = QueryReader::open(source, task.data.get_schema())?;
    let queries = reader.read_all_rows(usize::MAX);
    reader
        .take_warnings()
        .into_iter()
        .for_each(|warning| task.observer.handle_event(warning.into()));
    let queries = queries?;
    let problem = match queries.iter().find(|query| !query.is_complete()) {
        Some(query) => {
            let line = query.record.line;
            message!("line {line}: an inducing point needs every input")
        }
        None if queries.is_empty() => message!("it has no rows; add one for each inducing point"),
        None => return Ok(queries.into_iter().flat_map(|query| query.features).collect()),
    };
    Err(reader.add_source_name(problem))
}

impl FittedModel for SparseGp {
    fn get_model_name(&self) -> &'static str {
        MODEL_NAME
    }

    fn as_estimator(&self) -> Estimator<'_> {
        Estimator::Regressor(self)
    }

    fn get_column_names(&self) -> Option<&ColumnNames> {
        self.names()
    }

    fn get_family(&self) -> Family {
        self.family()
    }

    fn format_summary(&self, context: SummaryContext<'_>) -> Result<Message> {
        Ok(summarize_gp(self, context).format_text())
    }

    fn format_json(&self, context: SummaryContext<'_>) -> Result<String> {
        to_json(&summarize_gp(self, context))
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities {
            predicts_latent: true,
            predicts_joint: true,
            is_mergeable: true,
            ..Capabilities::default()
        }
    }

    fn predict_batch(&self, batch: &QueryBatch<'_>) -> Result<Vec<Option<RowPrediction>>> {
        match batch.kind {
            PredictionKind::Latent => batch.compute_intervals(self.latents(batch.get_rows()?)?),
            _ => self.as_estimator().predict_batch(batch),
        }
    }

    fn predict_joint(&self, rows: Rows<'_>) -> Result<Joint> {
        Ok(self.joint(rows)?)
    }

    fn fit_like_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        Ok(self.fit_like_in_passes(create_pass(task.data))?.named(task.names)?.into())
    }

    fn merge_model(&self, other: &AnyModel, names: ColumnNames) -> Result<AnyModel> {
        let AnyModel::SparseGp(other) = other else { return Err(create_kind_mismatch_error()) };
        Ok(Self::merge(&[self, other])?.named(names)?.into())
    }

    fn get_warnings(&self, context: SummaryContext<'_>) -> Vec<Warning> {
        get_member_warnings(std::slice::from_ref(self), context)
    }

    fn count_inducing_points(&self) -> Option<usize> {
        Some(self.rank())
    }

    fn get_stream_kind(&self) -> Option<StreamModelKind> {
        Some(StreamModelKind::Gp)
    }
}

impl FittedModel for GpClassifier {
    fn get_model_name(&self) -> &'static str {
        MODEL_NAME
    }

    fn as_estimator(&self) -> Estimator<'_> {
        Estimator::Classifier(self)
    }

    fn get_column_names(&self) -> Option<&ColumnNames> {
        self.names()
    }

    fn get_family(&self) -> Family {
        Family::Binomial
    }

    fn format_summary(&self, context: SummaryContext<'_>) -> Result<Message> {
        Ok(summarize_classifier(self, context).format_text())
    }

    fn format_json(&self, context: SummaryContext<'_>) -> Result<String> {
        to_json(&summarize_classifier(self, context))
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities { is_mergeable: true, ..Capabilities::default() }
    }

    fn fit_like_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        Ok(self.fit_like_in_passes(create_pass(task.data))?.named(task.names)?.into())
    }

    fn merge_model(&self, other: &AnyModel, names: ColumnNames) -> Result<AnyModel> {
        let AnyModel::GpClassifier(other) = other else { return Err(create_kind_mismatch_error()) };
        Ok(Self::merge(&[self, other])?.named(names)?.into())
    }

    fn get_warnings(&self, context: SummaryContext<'_>) -> Vec<Warning> {
        get_member_warnings(self.members(), context)
    }

    fn count_inducing_points(&self) -> Option<usize> {
        self.members().iter().map(SparseGp::rank).max()
    }

    fn get_stream_kind(&self) -> Option<StreamModelKind> {
        Some(StreamModelKind::Gp)
    }
}

fn get_member_warnings(members: &[SparseGp], context: SummaryContext<'_>) -> Vec<Warning> {
    let parameters: Vec<Hyperparameter> = (members.iter())
        .flat_map(|gp| Hyperparameter::list_for_kernel(gp.kernel(), gp.noise_sd(), context.schema))
        .collect();
    get_tuning_warnings(&parameters, members.iter().filter_map(SparseGp::tuning))
}

fn summarize_gp(gp: &SparseGp, context: SummaryContext<'_>) -> GpSummary {
    let mut summary = GpSummary {
        model: MODEL_NAME,
        family: gp.family().to_string(),
        target: context.names.target.clone(),
        rows: gp.rows() as u64,
        kernel: Some(gp.kernel().formula()),
        parameters: Hyperparameter::list_for_kernel(gp.kernel(), gp.noise_sd(), context.schema),
        noise_sd: gp.noise_sd().map(|noise| noise.value),
        mean: Some(gp.prior_mean()),
        widening: Some(gp.widening()),
        inputs: InputImportance::list_inputs(context.names, gp.relevance()),
        approximation: Some(gp.approximation().to_string()),
        inducing: Some(gp.rank()),
        log_evidence: Some(gp.log_evidence()),
        evidence_bounds: gp.evidence_bounds().map(|bounds| [bounds.lower, bounds.upper]),
        gap: gp.gap(),
        jitter: Some(gp.jitter()),
        tuning: gp.tuning(),
        ..GpSummary::default()
    };
    match gp.spread() {
        Spread::Noise(sd) => summary.added_noise_sd = Some(sd),
        Spread::Overdispersion(sd) => summary.overdispersion_sd = Some(sd),
        Spread::Doubt(factor) => summary.doubt = Some(factor),
        _ => {}
    }
    summary
}

fn summarize_classifier(classifier: &GpClassifier, context: SummaryContext<'_>) -> GpSummary {
    let classes = context.schema.get_classes().unwrap_or_default();
    let (members, target) = (classifier.members(), &context.names.target);
    // Two classes share one member, which models the second.
    let member_classes = classes.iter().skip(classifier.classes() - members.len());
    let summarize_member = |(gp, class)| GpSummary {
        target: format!("{target}={class}"),
        ..summarize_gp(gp, context)
    };
    GpSummary {
        model: MODEL_NAME,
        family: if classifier.classes() == 2 { "binomial" } else { "multinomial" }.into(),
        target: target.clone(),
        rows: members.first().map_or(0, |gp| gp.rows() as u64),
        classes: classes.to_vec(),
        members: members.iter().zip(member_classes).map(summarize_member).collect(),
        ..GpSummary::default()
    }
}
