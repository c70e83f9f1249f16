//! Application of an optional parameter to a builder.

pub(super) trait SetOptional: Sized {
    /// Calls `set` if there is a `value`.
    fn set_optional<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<B> SetOptional for B {}
