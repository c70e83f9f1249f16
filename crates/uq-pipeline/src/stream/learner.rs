//! The interface of the online model inside a stream.

use serde_json::{Value, json};
use uq_core::Family;
use uq_stream::StreamSettings;
use uq_table::{Message, Result, format_list, sanitize_text};

use super::config::{StreamModelConfig, StreamModelKind};
use crate::summary::{Section, SummaryContext, join_paragraphs};

/// What a pipeline needs of the online model inside a stream.
pub(crate) trait Learner: Send + Sync {
    /// The kind of model whose parameters apply to it.
    fn get_kind(&self) -> StreamModelKind;

    /// The names of its own parameters that `config` sets to other values.
    fn find_changed_parameters(&self, config: &StreamModelConfig) -> Vec<&'static str>;

    fn format_summary(&self, context: &StreamContext<'_>) -> Result<Message>;

    fn format_json(&self, context: &StreamContext<'_>) -> Result<String>;

    /// The kind and family of the fitted model that it corrects, if any.
    fn get_base_model(&self) -> Option<(Option<StreamModelKind>, Family)> {
        None
    }
}

/// What a learner needs of the stream around it to summarise itself.
pub(crate) struct StreamContext<'a> {
    pub(super) columns: SummaryContext<'a>,
    pub(super) settings: &'a StreamSettings,
    pub(super) row_count: u64,
    pub(super) labels: Option<&'a [String]>,
}

impl StreamContext<'_> {
    pub(super) fn format_family(&self) -> String {
        self.labels.map_or_else(|| self.settings.family.to_string(), |_| "multinomial".into())
    }

    /// The names of the learner's inputs: the schema's features, and those that the stream derives.
    pub(super) fn get_feature_names(&self) -> Vec<String> {
        let name_lag =
            |lag| if lag == 0 { "last target".into() } else { format!("change {lag} back") };
        let mut names = self.columns.schema.get_feature_names();
        names.extend((0..self.settings.lags).map(name_lag));
        names.extend(self.settings.seasonal.then(|| "seasonal change".into()));
        names
    }

    /// The stream's overview, followed by the learner's own `text`.
    pub(super) fn prepend_overview(&self, model_name: &str, text: Option<Message>) -> Message {
        let title = format!("{model_name} of {}", sanitize_text(&self.columns.names.target));
        let rows = vec![
            ("family", Some(self.format_family())),
            ("rows", Some(self.row_count.to_string())),
            ("classes, of which the first is shown", self.labels.map(format_list)),
        ];
        join_paragraphs([Section::from_optional_rows(&title, rows).format_text(), text])
    }

    /// The learner's own JSON `object`, with the stream's keys added.
    pub(super) fn complete_json(&self, model_name: &str, mut object: Value) -> String {
        object["model"] = model_name.into();
        object["family"] = self.format_family().into();
        object["rows"] = self.row_count.into();
        object["target"] = self.columns.names.target.as_str().into();
        object["classes"] = json!(self.labels);
        object.to_string()
    }
}
