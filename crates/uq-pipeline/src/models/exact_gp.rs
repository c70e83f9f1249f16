//! The exact Gaussian process.

use uq_core::{ColumnNames, Family, Rows};
use uq_gp::{ExactGp, ExactGpBuilder, Joint, Scores};
use uq_table::{AuxiliaryRole, Error, Message, Result, message};

use super::builder::SetOptional;
use super::gp::{GpConfig, configure_gp};
use super::gp_summary::{GpSummary, Hyperparameter, InputImportance, get_tuning_warnings};
use crate::model::{AnyModel, Capabilities, Estimator, FittedModel, ModelConfig};
use crate::predict::prediction::{PredictionKind, RowPrediction};
use crate::predict::query::QueryBatch;
use crate::stream::config::StreamModelKind;
use crate::summary::{SummaryContext, to_json};
use crate::training::task::{FitTask, TableRequirements};
use crate::warning::Warning;

/// An [`ExactGp`], for a Gaussian target and up to some thousands of rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExactGpConfig {
    /// The prior and the hyperparameter optimisation.
    pub gp: GpConfig,
    /// The column with the standard deviation of each row's measurement error.
    pub known_noise: Option<String>,
    /// The maximum size of the matrices, in bytes.
    pub memory_limit: Option<u64>,
}

impl ModelConfig for ExactGpConfig {
    fn get_requirements(&self) -> TableRequirements {
        let auxiliary = self.known_noise.clone().map(|name| (AuxiliaryRole::KnownNoise, name));
        TableRequirements { auxiliary: auxiliary.into_iter().collect(), ..Default::default() }
    }

    fn fit_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        let batch = task.data.collect_rows()?;
        let builder = configure_gp!(ExactGp::builder(), self.gp, task)
            .set_optional(
                batch.get_auxiliary(AuxiliaryRole::KnownNoise),
                ExactGpBuilder::known_noise_sds,
            )
            .set_optional(self.memory_limit, ExactGpBuilder::memory_limit);
        let progress = |progress: &_| task.observer.handle_progress(progress);
        match builder.fit_with_progress(batch.get_rows()?, batch.get_targets(), progress) {
            Err(error @ uq_core::Error::Memory { .. }) => Err(Error::from(error)
                .with_context(format_args!("{} rows", task.data.count_rows()))
                .with_advice(message!(
                    " (",
                    [model = "sparse-gp"],
                    "), or raise ",
                    [memory_limit]
                ))),
            result => Ok(result?.into()),
        }
    }
}

impl FittedModel for ExactGp {
    fn get_model_name(&self) -> &'static str {
        "gp"
    }

    fn as_estimator(&self) -> Estimator<'_> {
        Estimator::Regressor(self)
    }

    fn get_column_names(&self) -> Option<&ColumnNames> {
        self.names()
    }

    fn get_family(&self) -> Family {
        Family::Gaussian
    }

    fn format_summary(&self, context: SummaryContext<'_>) -> Result<Message> {
        Ok(summarize_gp(self, context)?.format_text())
    }

    fn format_json(&self, context: SummaryContext<'_>) -> Result<String> {
        to_json(&summarize_gp(self, context)?)
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities { predicts_latent: true, predicts_joint: true, ..Capabilities::default() }
    }

    fn predict_batch(&self, batch: &QueryBatch<'_>) -> Result<Vec<Option<RowPrediction>>> {
        if batch.kind == PredictionKind::Latent {
            return batch.compute_intervals(self.latents(batch.get_rows()?)?);
        }
        let known_sds: Vec<f64> = (batch.queries.iter())
            .map(|query| query.get_auxiliary(AuxiliaryRole::KnownNoise).unwrap_or(0.0))
            .collect();
        batch.compute_intervals(self.predict_with_known_noise(batch.get_rows()?, &known_sds)?)
    }

    fn predict_joint(&self, rows: Rows<'_>) -> Result<Joint> {
        Ok(self.joint(rows)?)
    }

    fn get_warnings(&self, context: SummaryContext<'_>) -> Vec<Warning> {
        let parameters =
            Hyperparameter::list_for_kernel(self.kernel(), Some(self.noise_sd()), context.schema);
        get_tuning_warnings(&parameters, self.tuning().into_iter())
    }

    fn get_stream_kind(&self) -> Option<StreamModelKind> {
        Some(StreamModelKind::Gp)
    }
}

fn summarize_gp(gp: &ExactGp, context: SummaryContext<'_>) -> Result<GpSummary> {
    let mut leave_one_out = Scores::new(context.level)?;
    for (prediction, &target) in gp.leave_one_out()?.iter().zip(gp.targets()) {
        leave_one_out.push(prediction, target)?;
    }
    Ok(GpSummary {
        model: gp.get_model_name(),
        family: gp.get_family().to_string(),
        target: context.names.target.clone(),
        rows: gp.rows() as u64,
        kernel: Some(gp.kernel().formula()),
        parameters: Hyperparameter::list_for_kernel(
            gp.kernel(),
            Some(gp.noise_sd()),
            context.schema,
        ),
        noise_sd: Some(gp.noise_sd().value),
        mean: Some(gp.prior_mean()),
        widening: Some(gp.widening()),
        inputs: InputImportance::list_inputs(context.names, &gp.relevance()?),
        log_evidence: Some(gp.log_evidence()),
        jitter: Some(gp.jitter()),
        leave_one_out: leave_one_out.summary(),
        tuning: gp.tuning(),
        ..GpSummary::default()
    })
}
