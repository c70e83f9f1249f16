//! The list of online models.

use uq_core::{ColumnNames, ModelFile};
use uq_glm::OnlineGlm;
use uq_gp::OnlineGp;
use uq_nn::OnlineNetwork;
use uq_stream::StreamSettings;
use uq_table::Result;

use super::any_stream::{AnyStream, erase_stream, open_stream_of};
use super::config::{StreamConfig, StreamModelKind};
use super::models::corrected::CorrectedModel;
use super::models::{glm, gp, network};

/// The stream in `file`, or `None` if it holds something else.
pub(crate) fn open_stream(file: &ModelFile) -> uq_core::Result<Option<Box<dyn AnyStream>>> {
    let kind = file.kind()?;
    let openers = [
        open_stream_of::<OnlineGp>,
        open_stream_of::<OnlineGlm>,
        open_stream_of::<OnlineNetwork>,
        open_stream_of::<CorrectedModel>,
    ];
    openers.into_iter().find_map(|open| open(file, &kind).transpose()).transpose()
}

/// A stream that has seen no rows. `has_labels` is whether the target's cells name classes.
pub(super) fn create_stream(
    config: &StreamConfig,
    names: ColumnNames,
    has_labels: bool,
) -> Result<Box<dyn AnyStream>> {
    let StreamConfig { model: parameters, seed, .. } = config;
    let kind = parameters.model.unwrap_or_default();
    parameters.check_parameters(kind)?;
    let feature_count = names.inputs.len();
    let mut settings = parameters.override_settings(StreamSettings::default()).builder;
    settings.names = Some(names);
    match kind {
        StreamModelKind::Gp => {
            let stream = gp::create_builder(parameters, settings).build(feature_count);
            erase_stream(stream.map_err(gp::add_build_advice)?, has_labels)
        }
        StreamModelKind::Glm => erase_stream(
            glm::create_builder(parameters, settings).build(feature_count)?,
            has_labels,
        ),
        StreamModelKind::Network => {
            let builder = network::create_builder(parameters, settings).seed(*seed);
            erase_stream(builder.build(feature_count)?, has_labels)
        }
    }
}
