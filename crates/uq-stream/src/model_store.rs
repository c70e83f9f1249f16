//! The only part of a stream's state that depends on the model's type.

use serde::{Deserialize, Serialize};
use uq_core::OnlineModel;

/// The live model, and the copy that a backtest in progress will replay its rows on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Models<M> {
    pub(crate) live: M,
    pub(crate) snapshot: Option<Box<M>>,
}

/// Type-erased access to [`Models`], so that the stream's logic is not instantiated for each model.
pub(crate) trait ModelStore {
    fn get_model(&mut self) -> &mut dyn OnlineModel;

    /// Replaces the snapshot by a copy of the live model.
    fn create_snapshot(&mut self);

    fn take_snapshot(&mut self) -> Option<Box<dyn OnlineModel + '_>>;
}

impl<M: OnlineModel + Clone> ModelStore for Models<M> {
    fn get_model(&mut self) -> &mut dyn OnlineModel {
        &mut self.live
    }

    fn create_snapshot(&mut self) {
        self.snapshot = Some(Box::new(self.live.clone()));
    }

    fn take_snapshot(&mut self) -> Option<Box<dyn OnlineModel + '_>> {
        Some(self.snapshot.take()?)
    }
}
