//! The public methods that a network and a network classifier share.

/// The methods of both public types, which wrap a `Fitted`.
macro_rules! shared_methods {
    () => {
        /// The columns' names, if it was given any.
        pub fn names(&self) -> Option<&crate::ColumnNames> {
            self.0.names.as_ref()
        }

        /// The same model with other names for its columns.
        ///
        /// # Errors
        /// Unless there is one for each input.
        pub fn named(self, names: crate::ColumnNames) -> Result<Self> {
            check::names(Some(&names), self.0.inputs())?;
            Ok(Self(Fitted { names: Some(names), ..self.0 }))
        }

        /// Its layers, its training and its calibration.
        pub fn describe(&self) -> crate::Description {
            self.0.describe()
        }

        /// The weights of one `member`, counting from zero, in PyTorch's layout.
        ///
        /// # Errors
        /// If there is no such member.
        pub fn weights(&self, member: usize) -> Result<crate::Weights> {
            self.0.weights(member)
        }
    };
}
pub(super) use shared_methods;
