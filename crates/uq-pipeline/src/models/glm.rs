//! The generalised linear model, and its multinomial classifier.

use std::collections::BTreeMap;

use rayon::prelude::*;
use uq_core::{ColumnNames, Family, Link};
use uq_glm::{Case, Data, Glm, GlmBuilder, GlmClassifier, Penalty, StandardErrors, Visit};
use uq_table::{AuxiliaryRole, CategoryEncoding, Error, Message, Result, message};

use super::builder::SetOptional;
use super::glm_summary;
use super::optimiser::OptimiserKind;
use crate::family::TargetFamily;
use crate::model::{
    AnyModel, Capabilities, Estimator, FittedModel, ModelConfig, create_kind_mismatch_error,
};
use crate::predict::prediction::{Estimate, PredictionKind, RowPrediction};
use crate::predict::query::{MIN_ROWS_PER_THREAD, Query, QueryBatch};
use crate::stream::config::StreamModelKind;
use crate::summary::SummaryContext;
use crate::training::data::{TrainingBatch, TrainingData};
use crate::training::task::{FitTask, TableRequirements};
use crate::warning::Warning;

/// A [`Glm`], or a [`GlmClassifier`] for a multinomial target.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GlmConfig {
    /// The target's distribution.
    pub family: TargetFamily,
    /// The link function.
    pub link: Option<Link>,
    /// The column of precision weights.
    pub weights: Option<String>,
    /// The column with the number of equal observations that each row represents.
    pub frequencies: Option<String>,
    /// The column of binomial trials, of which the target counts the successes.
    pub trials: Option<String>,
    /// The column that is added to the linear predictor.
    pub offset: Option<String>,
    /// The column whose logarithm is added to the linear predictor.
    pub exposure: Option<String>,
    /// Whether to omit the intercept.
    pub no_intercept: bool,
    /// A fixed dispersion, or the negative binomial's alpha.
    pub dispersion: Option<f64>,
    /// The strength of a ridge penalty on the standardised coefficients.
    pub ridge: Option<f64>,
    /// The strength of a lasso penalty on the standardised coefficients.
    pub lasso: Option<f64>,
    /// Whether to apply Firth's bias correction.
    pub firth: bool,
    /// The covariance estimator.
    pub standard_errors: Option<StandardErrors>,
    /// A stochastic optimiser, which runs before Newton's method and needs the rows in memory.
    pub optimiser: Option<OptimiserKind>,
}

impl ModelConfig for GlmConfig {
    fn get_requirements(&self) -> TableRequirements {
        let columns = [
            (AuxiliaryRole::Weight, &self.weights),
            (AuxiliaryRole::Frequency, &self.frequencies),
            (AuxiliaryRole::Trials, &self.trials),
            (AuxiliaryRole::Offset, &self.offset),
            (AuxiliaryRole::Exposure, &self.exposure),
        ];
        let auxiliary: BTreeMap<_, _> =
            columns.into_iter().filter_map(|(role, name)| Some((role, name.clone()?))).collect();
        let encoding = match self.no_intercept {
            true => CategoryEncoding::TreatmentWithoutIntercept,
            false => CategoryEncoding::Treatment,
        };
        let family = self.family;
        TableRequirements {
            family,
            auxiliary,
            encoding,
            supports_trials: true,
            ..Default::default()
        }
    }

    fn fit_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        let FitTask { data, names, seed, observer, .. } = task;
        let optimiser = self.optimiser.map(|kind| kind.to_builder().seed(seed));
        let builder = Glm::builder(self.family.to_family())
            .names(names)
            .intercept(!self.no_intercept)
            .penalty(Penalty { lasso: self.lasso.unwrap_or(0.0), ridge: self.ridge.unwrap_or(0.0) })
            .firth(self.firth)
            .set_optional(self.link, GlmBuilder::link)
            .set_optional(self.standard_errors, GlmBuilder::standard_errors)
            .set_optional(self.dispersion, GlmBuilder::dispersion)
            .set_optional(optimiser, GlmBuilder::optimiser);
        let progress = |progress: &_| observer.handle_progress(progress);
        let model = if self.family == TargetFamily::Multinomial {
            builder.fit_classes_in_passes(create_pass(data), progress).map(AnyModel::from)
        } else if self.optimiser.is_some() {
            let batch = data.collect_rows()?;
            builder.fit_data_with_progress(&to_glm_data(&batch)?, progress).map(AnyModel::from)
        } else {
            builder.fit_in_passes(create_pass(data), progress).map(AnyModel::from)
        };
        model.map_err(add_separation_advice)
    }
}

fn to_glm_data(batch: &TrainingBatch) -> uq_core::Result<Data<'_>> {
    Ok(Data::new(batch.get_rows()?, batch.get_targets())
        .set_optional(batch.get_auxiliary(AuxiliaryRole::Weight), Data::weights)
        .set_optional(batch.get_auxiliary(AuxiliaryRole::Frequency), Data::frequencies)
        .set_optional(batch.get_auxiliary(AuxiliaryRole::Trials), Data::trials)
        .set_optional(batch.get_auxiliary(AuxiliaryRole::Offset), Data::offsets)
        .set_optional(batch.get_auxiliary(AuxiliaryRole::Exposure), Data::exposures))
}

fn create_pass(data: &TrainingData) -> impl Fn(Visit<'_>) -> uq_core::Result<()> + Sync {
    |visit| data.visit_batches(&mut |batch| visit(&to_glm_data(batch)?))
}

fn add_separation_advice(error: uq_core::Error) -> Error {
    let uq_core::Error::Separation { name, .. } = &error else { return error.into() };
    let level_note =
        if name.contains('=') { ". Another level of that category may be the cause" } else { "" };
    Error::from(error).with_advice(message!(" (", [ridge], ", ", [firth], "){level_note}"))
}

fn predict_query(
    glm: &Glm,
    query: &Query,
    batch: &QueryBatch<'_>,
) -> uq_core::Result<RowPrediction> {
    let case = Case {
        offset: query.get_auxiliary(AuxiliaryRole::Offset),
        exposure: query.get_auxiliary(AuxiliaryRole::Exposure),
        trials: query.get_auxiliary(AuxiliaryRole::Trials),
        weight: query.get_auxiliary(AuxiliaryRole::Weight),
    };
    let (features, level) = (&query.features, batch.level);
    match batch.kind {
        PredictionKind::Latent => {
            RowPrediction::from_distribution(glm.latent_case(features, case)?, level)
        }
        PredictionKind::Mean => {
            let mean = glm.mean(features, case)?;
            Ok(Estimate::Mean { mean, interval: glm.mean_interval(features, case, level)? }.into())
        }
        PredictionKind::Observation if batch.schema.get_classes().is_some() => {
            Ok(RowPrediction::from_binary_probability(glm.predict_case(features, case)?.mean()))
        }
        PredictionKind::Observation => {
            RowPrediction::from_distribution(glm.predict_case(features, case)?, level)
        }
    }
}

impl FittedModel for Glm {
    fn get_model_name(&self) -> &'static str {
        "glm"
    }

    fn as_estimator(&self) -> Estimator<'_> {
        Estimator::Regressor(self)
    }

    fn get_column_names(&self) -> Option<&ColumnNames> {
        self.names()
    }

    fn get_family(&self) -> Family {
        self.likelihood().family
    }

    fn format_summary(&self, context: SummaryContext<'_>) -> Result<Message> {
        Ok(glm_summary::format_text(self, context.schema).into())
    }

    fn format_json(&self, context: SummaryContext<'_>) -> Result<String> {
        Ok(glm_summary::create_json(self, context)?.to_string())
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities {
            predicts_latent: true,
            predicts_mean: true,
            is_mergeable: true,
            ..Capabilities::default()
        }
    }

    fn predict_batch(&self, batch: &QueryBatch<'_>) -> Result<Vec<Option<RowPrediction>>> {
        let predict_row = |query: &&Query| match predict_query(self, query, batch) {
            Ok(prediction) => Ok(Some(prediction)),
            Err(uq_core::Error::NoMean { .. }) => Ok(None),
            Err(error) => {
                Err(Error::from(error).with_context(format_args!("line {}", query.record.line)))
            }
        };
        // Every result is collected, so that the first error does not depend on the thread count.
        let results: Vec<_> =
            batch.queries.par_iter().with_min_len(MIN_ROWS_PER_THREAD).map(predict_row).collect();
        results.into_iter().collect()
    }

    fn fit_like_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        let glm = self.fit_like_in_passes(create_pass(task.data)).map_err(add_separation_advice)?;
        Ok(glm.named(task.names)?.into())
    }

    fn merge_model(&self, other: &AnyModel, names: ColumnNames) -> Result<AnyModel> {
        let AnyModel::Glm(other) = other else { return Err(create_kind_mismatch_error()) };
        Ok(Self::merge(&[self, other])?.named(names)?.into())
    }

    fn get_warnings(&self, _context: SummaryContext<'_>) -> Vec<Warning> {
        glm_summary::get_warnings(&self.coefficients(), self.statistics())
    }

    fn get_link(&self) -> Option<Link> {
        Some(self.likelihood().link)
    }

    fn get_stream_kind(&self) -> Option<StreamModelKind> {
        Some(StreamModelKind::Glm)
    }
}

impl FittedModel for GlmClassifier {
    fn get_model_name(&self) -> &'static str {
        "glm"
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

    fn format_summary(&self, SummaryContext { schema, .. }: SummaryContext<'_>) -> Result<Message> {
        let classes = schema.get_classes().unwrap_or_default();
        Ok(format!("glm of {}\n{}", schema.target.name, self.summary(classes)).into())
    }

    fn format_json(&self, context: SummaryContext<'_>) -> Result<String> {
        Ok(glm_summary::create_classifier_json(self, context)?.to_string())
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities { is_mergeable: true, ..Capabilities::default() }
    }

    fn fit_like_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        let glm = self.fit_like_in_passes(create_pass(task.data)).map_err(add_separation_advice)?;
        Ok(glm.named(task.names)?.into())
    }

    fn merge_model(&self, other: &AnyModel, names: ColumnNames) -> Result<AnyModel> {
        let AnyModel::GlmClassifier(other) = other else {
            return Err(create_kind_mismatch_error());
        };
        Ok(Self::merge(&[self, other])?.named(names)?.into())
    }

    fn get_warnings(&self, _context: SummaryContext<'_>) -> Vec<Warning> {
        // Every class has the same aliased inputs.
        let coefficients = self.coefficients().into_iter().next().unwrap_or_default();
        glm_summary::get_warnings(&coefficients, self.statistics())
    }

    fn get_stream_kind(&self) -> Option<StreamModelKind> {
        Some(StreamModelKind::Glm)
    }
}
