//! The streaming variational Gaussian process, which is updated one table at a time.

use uq_core::{ColumnNames, Family, Model};
use uq_gp::VariationalGp;
use uq_table::{Message, Result, message};

use super::gp_summary::{GpSummary, Hyperparameter, InputImportance};
use crate::model::{AnyModel, Capabilities, Estimator, FittedModel, ModelConfig};
use crate::predict::prediction::{PredictionKind, RowPrediction};
use crate::predict::query::QueryBatch;
use crate::stream::config::StreamModelKind;
use crate::summary::{SummaryContext, to_json};
use crate::training::task::{FitEvent, FitTask, TableRequirements};

const DEFAULT_INDUCING_COUNT: usize = 512;

/// A [`VariationalGp`] for a Gaussian target, whose hyperparameters are optimised on the first rows.
/// [`Pipeline::fit_update`](crate::Pipeline::fit_update) adds further tables to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VariationalGpConfig {
    /// The maximum number of inducing points, 512 by default.
    pub inducing: Option<usize>,
}

impl ModelConfig for VariationalGpConfig {
    fn get_requirements(&self) -> TableRequirements {
        TableRequirements::default()
    }

    fn fit_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        condition_gp(None, self.inducing.unwrap_or(DEFAULT_INDUCING_COUNT), task)
    }
}

/// Conditions `gp` on the task's rows. If there is none, it is created from the first batch.
fn condition_gp(
    mut gp: Option<VariationalGp>,
    inducing_count: usize,
    task: FitTask<'_>,
) -> Result<AnyModel> {
    let mut elbo = 0.0;
    task.data.visit_batches(&mut |batch| {
        let (rows, targets) = (batch.get_rows()?, batch.get_targets());
        let gp = match &mut gp {
            Some(gp) => gp,
            None => gp.insert(VariationalGp::tuned(rows, targets, inducing_count, task.seed)?),
        };
        elbo += gp.update(rows, targets)?;
        Ok(())
    })?;
    task.observer.handle_event(FitEvent::VariationalUpdate { elbo });
    Ok(gp.ok_or_else(|| message!("the table has no rows"))?.named(task.names)?.into())
}

impl FittedModel for VariationalGp {
    fn get_model_name(&self) -> &'static str {
        "variational-gp"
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
        Ok(summarize_gp(self, context).format_text())
    }

    fn format_json(&self, context: SummaryContext<'_>) -> Result<String> {
        to_json(&summarize_gp(self, context))
    }

    fn get_capabilities(&self) -> Capabilities {
        Capabilities { predicts_latent: true, is_updatable: true, ..Capabilities::default() }
    }

    fn predict_batch(&self, batch: &QueryBatch<'_>) -> Result<Vec<Option<RowPrediction>>> {
        if batch.kind != PredictionKind::Latent {
            return self.as_estimator().predict_batch(batch);
        }
        let latents = batch.get_rows()?.iter().map(|row| self.latent(row));
        batch.compute_intervals(latents.collect::<uq_core::Result<_>>()?)
    }

    fn update_model(&self, task: FitTask<'_>) -> Result<AnyModel> {
        condition_gp(Some(self.clone()), DEFAULT_INDUCING_COUNT, task)
    }

    fn count_inducing_points(&self) -> Option<usize> {
        self.inducing_points().len().checked_div(self.inputs())
    }

    fn get_stream_kind(&self) -> Option<StreamModelKind> {
        Some(StreamModelKind::Gp)
    }
}

fn summarize_gp(gp: &VariationalGp, context: SummaryContext<'_>) -> GpSummary {
    let (kernel, feature_names) = (gp.kernel(), context.schema.get_feature_names());
    let mut parameters = vec![Hyperparameter::new(None, "sd", kernel.sd())];
    parameters.extend(Hyperparameter::list_per_input(
        None,
        "length",
        &feature_names,
        kernel.lengths(),
    ));
    parameters.push(Hyperparameter::new(None, "noise_sd", gp.noise_sd()));
    GpSummary {
        model: gp.get_model_name(),
        family: gp.get_family().to_string(),
        target: context.names.target.clone(),
        rows: gp.rows(),
        kernel: Some(kernel.profile().to_string()),
        parameters,
        noise_sd: Some(gp.noise_sd()),
        inputs: InputImportance::list_inputs(context.names, &[]),
        inducing: gp.count_inducing_points(),
        ..GpSummary::default()
    }
}
