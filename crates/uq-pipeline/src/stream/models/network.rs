//! The streaming neural network.

use serde_json::json;
use uq_nn::{OnlineNetwork, StreamingNetwork, StreamingNetworkBuilder};
use uq_stream::StreamSettings;
use uq_table::{Column, ColumnKind, Message, Result, Schema};

use crate::models::network_summary;
use crate::stream::config::{Overrides, StreamModelConfig, StreamModelKind};
use crate::stream::learner::{Learner, StreamContext};

const MODEL_NAME: &str = "streaming-network";

fn override_builder(
    config: &StreamModelConfig,
    builder: StreamingNetworkBuilder,
) -> Overrides<StreamingNetworkBuilder> {
    Overrides::new(builder)
        .set_parameter("memory", config.memory, StreamingNetworkBuilder::memory)
        .set_parameter("layers", config.layers.clone(), StreamingNetworkBuilder::layers)
}

pub(in crate::stream) fn create_builder(
    config: &StreamModelConfig,
    settings: StreamSettings,
) -> StreamingNetworkBuilder {
    override_builder(config, StreamingNetwork::builder()).builder.stream_settings(settings)
}

/// The schema of the inner network, whose inputs are the stream's features.
fn create_network_schema(context: &StreamContext<'_>) -> Schema {
    let create_column = |name| Column::new(name, ColumnKind::Number);
    let inputs = context.get_feature_names().into_iter().map(create_column).collect();
    Schema::new(inputs, create_column(context.columns.names.target.clone()))
}

impl Learner for OnlineNetwork {
    fn get_kind(&self) -> StreamModelKind {
        StreamModelKind::Network
    }

    fn find_changed_parameters(&self, config: &StreamModelConfig) -> Vec<&'static str> {
        override_builder(config, self.settings().clone()).changed_parameters
    }

    fn format_summary(&self, context: &StreamContext<'_>) -> Result<Message> {
        let schema = create_network_schema(context);
        let text = self
            .network()
            .map(|network| network_summary::format_text(&network.describe(), &schema));
        Ok(context.prepend_overview(MODEL_NAME, text))
    }

    fn format_json(&self, context: &StreamContext<'_>) -> Result<String> {
        let schema = create_network_schema(context);
        let network = self
            .network()
            .map(|network| network_summary::create_json(&network.describe(), &schema));
        Ok(context.complete_json(MODEL_NAME, json!({ "network": network })))
    }
}
