//! The streaming Gaussian process.

use uq_gp::{OnlineGp, StreamingGp, StreamingGpBuilder};
use uq_stream::StreamSettings;
use uq_table::{Error, Message, Result};

use crate::models::gp_summary::{GpSummary, Hyperparameter, InputImportance};
use crate::stream::config::{Overrides, StreamModelConfig, StreamModelKind};
use crate::stream::learner::{Learner, StreamContext};
use crate::summary::to_json;

fn override_builder(
    StreamModelConfig { gp, memory, .. }: &StreamModelConfig,
    builder: StreamingGpBuilder,
) -> Overrides<StreamingGpBuilder> {
    Overrides::new(builder)
        .set_parameter("budget", gp.budget, StreamingGpBuilder::budget)
        .set_parameter("pruning", gp.pruning, StreamingGpBuilder::pruning)
        .set_parameter("kernel", gp.kernel, StreamingGpBuilder::profile)
        .set_parameter("lengths", gp.lengths.as_deref(), StreamingGpBuilder::lengths)
        .set_parameter("signal_sd", gp.signal_sd, StreamingGpBuilder::signal_sd)
        .set_parameter("noise_sd", gp.noise_sd, StreamingGpBuilder::noise_sd)
        .set_parameter("memory", *memory, StreamingGpBuilder::memory)
        .set_parameter("tuning", gp.tuning, StreamingGpBuilder::tuning)
        .set_parameter("scaling", gp.scaling, StreamingGpBuilder::scaling)
        .set_parameter("linear", gp.linear, StreamingGpBuilder::linear)
}

pub(in crate::stream) fn create_builder(
    config: &StreamModelConfig,
    settings: StreamSettings,
) -> StreamingGpBuilder {
    override_builder(config, StreamingGp::builder()).builder.stream_settings(settings)
}

pub(in crate::stream) fn add_build_advice(error: uq_core::Error) -> Error {
    match error {
        uq_core::Error::Length { .. } => {
            Error::from(error).with_advice(", one for each input".into())
        }
        error => error.into(),
    }
}

impl Learner for OnlineGp {
    fn get_kind(&self) -> StreamModelKind {
        StreamModelKind::Gp
    }

    fn find_changed_parameters(&self, config: &StreamModelConfig) -> Vec<&'static str> {
        override_builder(config, self.settings().clone()).changed_parameters
    }

    fn format_summary(&self, context: &StreamContext<'_>) -> Result<Message> {
        Ok(summarize_gp(self, context).format_text())
    }

    fn format_json(&self, context: &StreamContext<'_>) -> Result<String> {
        to_json(&summarize_gp(self, context))
    }
}

fn summarize_gp(gp: &OnlineGp, context: &StreamContext<'_>) -> GpSummary {
    let (prior, names) = (gp.compressed().prior(), context.columns.names);
    // The summary calls the kernel, linear and local-level terms by these names.
    let [kernel, linear, level] = ["curve", "plane", "level"].map(Some);
    let mut parameters = vec![Hyperparameter::new(kernel, "sd", prior.kernel.sd())];
    parameters.extend(Hyperparameter::list_per_input(
        kernel,
        "length",
        &names.inputs,
        prior.kernel.lengths(),
    ));
    parameters.push(Hyperparameter::new(kernel, "memory", prior.curve_memory));
    parameters.extend(Hyperparameter::list_per_input(
        linear,
        "slope",
        &names.inputs,
        &prior.slope_sds,
    ));
    parameters.extend([
        Hyperparameter::new(linear, "memory", prior.plane_memory),
        Hyperparameter::new(level, "sd", prior.level_sd),
        Hyperparameter::new(level, "memory", prior.level_memory),
        Hyperparameter::new(None, "noise_sd", prior.noise_sd),
    ]);
    GpSummary {
        model: "streaming-gp",
        family: context.format_family(),
        target: names.target.clone(),
        rows: context.row_count,
        kernel: Some(format!("{} curve + plane + level", prior.kernel.profile())),
        parameters,
        noise_sd: Some(prior.noise_sd),
        inputs: InputImportance::list_inputs(names, &[]),
        inducing: Some(gp.compressed().points()),
        classes: context.labels.unwrap_or_default().into(),
        ..GpSummary::default()
    }
}
