use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a model's columns are called.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnNames {
    /// The inputs, in order. Neighbours of one name, such as a category's levels, share one
    /// relevance.
    pub inputs: Vec<String>,
    /// The target.
    pub target: String,
    /// The time stamp, if rows have one.
    pub time: Option<String>,
    /// Anything else that the caller needs in order to read the columns again, by topic.
    pub notes: BTreeMap<String, Vec<String>>,
}

impl ColumnNames {
    /// The names of the `inputs`, in order, and of the `target`.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<String>>, target: &str) -> Self {
        let inputs = inputs.into_iter().map(Into::into).collect();
        Self { inputs, target: target.into(), ..Self::default() }
    }

    /// Whether two models have the same inputs and target, as far as their names tell.
    #[doc(hidden)]
    pub fn agree(first: Option<&Self>, second: Option<&Self>) -> bool {
        first.zip(second).is_none_or(|(a, b)| (&a.inputs, &a.target) == (&b.inputs, &b.target))
    }
}
