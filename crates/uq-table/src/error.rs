//! The error type of `uq-table` and `uq-pipeline`.

use std::fmt::{self, Display};
use std::io;

use crate::message;
use crate::message::{Message, Parameter};

/// The result of a fallible table or pipeline call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The parameters are invalid or exclude each other, for any input.
    Configuration,
    /// A table or a saved model is malformed, or does not match the parameters.
    Data,
    /// Reading or writing failed.
    Io(io::ErrorKind),
}

/// Why a call failed, where, and what to do about it.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    source_name: Option<String>,
    message: Message,
    model_error: Option<uq_core::Error>,
}

impl Error {
    /// An error of the given `kind`.
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, source_name: None, message, model_error: None }))
    }

    /// The category.
    pub fn get_kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The model crate's error that caused this one, if any.
    pub fn get_model_error(&self) -> Option<&uq_core::Error> {
        self.0.model_error.as_ref()
    }

    /// Whether a read timed out. It can then be repeated.
    pub fn is_timeout(&self) -> bool {
        self.0.kind == ErrorKind::Io(io::ErrorKind::WouldBlock)
    }

    /// Names the file that the error is about, unless it is already named.
    #[must_use]
    pub fn with_source_name(mut self, name: impl Display) -> Self {
        self.0.source_name.get_or_insert_with(|| name.to_string());
        self
    }

    /// Puts `context` and a colon before the message.
    #[must_use]
    pub fn with_context(mut self, context: impl Into<Message>) -> Self {
        self.0.message = message!((context), ": ", (std::mem::take(&mut self.0.message)));
        self
    }

    /// Appends `advice` to the message.
    #[must_use]
    pub fn with_advice(mut self, advice: Message) -> Self {
        self.0.message.append(advice);
        self
    }

    /// The whole message, starting with the file's name if there is one.
    pub fn to_message(&self) -> Message {
        match &self.0.source_name {
            Some(name) => message!("{name}: ", (self.0.message.clone())),
            None => self.0.message.clone(),
        }
    }
}

impl From<Message> for Error {
    /// An error of kind [`ErrorKind::Data`].
    fn from(message: Message) -> Self {
        Self::new(ErrorKind::Data, message)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), error.to_string())
    }
}

impl From<uq_core::Error> for Error {
    fn from(model_error: uq_core::Error) -> Self {
        let kind = match &model_error {
            uq_core::Error::Io { cause, .. } => ErrorKind::Io(cause.kind()),
            error if error.is_configuration_error() => ErrorKind::Configuration,
            _ => ErrorKind::Data,
        };
        let mut error = Self::new(kind, describe_model_error(&model_error));
        error.0.model_error = Some(model_error);
        error
    }
}

/// The message of a model crate's error, with the parameters that it names as [`Parameter`]s.
fn describe_model_error(error: &uq_core::Error) -> Message {
    use uq_core::Error::{Argument, Conflict, Length};
    let refer_to = |name| Parameter { name, value: None };
    let Some(parameter) = error.get_parameter_name().map(refer_to) else {
        return error.to_string().into();
    };
    match error {
        Argument { found, expected, .. } => {
            message!((parameter), " is {found}; expected {expected}")
        }
        Conflict { conflicts_with, advice, .. } => {
            message!((parameter), " conflicts with ", (refer_to(conflicts_with)), "; {advice}")
        }
        Length { expected, found, .. } => {
            message!((parameter), " has {found} values; expected {expected}")
        }
        uq_core::Error::Parameter { value, requirement, .. } => {
            message!((parameter), " is {value}; it must be {requirement}")
        }
        _ => error.to_string().into(),
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().fmt(f)
    }
}

impl std::error::Error for Error {}
