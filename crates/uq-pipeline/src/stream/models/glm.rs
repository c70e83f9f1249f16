//! The streaming generalised linear model.

use serde_json::json;
use uq_glm::{Coefficient, OnlineGlm, StreamingGlm, StreamingGlmBuilder};
use uq_stream::StreamSettings;
use uq_table::{Message, Result, sanitize_text};

use crate::models::glm_summary::create_coefficient_json;
use crate::stream::config::{Overrides, StreamModelConfig, StreamModelKind};
use crate::stream::learner::{Learner, StreamContext};
use crate::summary::{Section, format_number};

const MODEL_NAME: &str = "streaming-glm";

fn override_builder(
    config: &StreamModelConfig,
    builder: StreamingGlmBuilder,
) -> Overrides<StreamingGlmBuilder> {
    Overrides::new(builder).set_parameter("memory", config.memory, StreamingGlmBuilder::memory)
}

pub(in crate::stream) fn create_builder(
    config: &StreamModelConfig,
    settings: StreamSettings,
) -> StreamingGlmBuilder {
    override_builder(config, StreamingGlm::builder()).builder.stream_settings(settings)
}

/// The intercept, and then one named coefficient for each feature.
fn get_named_coefficients(glm: &OnlineGlm, context: &StreamContext<'_>) -> Vec<Coefficient> {
    let mut coefficients = glm.coefficients();
    for (coefficient, name) in coefficients.iter_mut().skip(1).zip(context.get_feature_names()) {
        coefficient.name = name;
    }
    coefficients
}

impl Learner for OnlineGlm {
    fn get_kind(&self) -> StreamModelKind {
        StreamModelKind::Glm
    }

    fn find_changed_parameters(&self, config: &StreamModelConfig) -> Vec<&'static str> {
        override_builder(config, StreamingGlm::builder().memory(self.memory())).changed_parameters
    }

    fn format_summary(&self, context: &StreamContext<'_>) -> Result<Message> {
        let format_row = |Coefficient { name, estimate, std_error, .. }: Coefficient| {
            let error =
                std_error.map_or(String::new(), |error| format!(" ± {}", format_number(error)));
            (sanitize_text(&name), format!("{}{error}", format_number(estimate)))
        };
        let title = format!(
            "Coefficients and standard errors, over about the last {} rows",
            format_number(self.memory())
        );
        let rows = get_named_coefficients(self, context).into_iter().map(format_row);
        Ok(context.prepend_overview(MODEL_NAME, Section::new(title, rows).format_text()))
    }

    fn format_json(&self, context: &StreamContext<'_>) -> Result<String> {
        let coefficients = (get_named_coefficients(self, context).iter())
            .map(|coefficient| create_coefficient_json(coefficient, context.settings.level))
            .collect::<Result<Vec<_>>>()?;
        let object = json!({ "coefficients": coefficients, "memory": self.memory() });
        Ok(context.complete_json(MODEL_NAME, object))
    }
}
