//! Message text that refers to configuration parameters.

use std::fmt::{self, Display};

/// A configuration parameter that a [`Message`] refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The field's name in its configuration struct, such as `time_format`.
    pub name: &'static str,
    /// The value that the message suggests, if any.
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Segment {
    Text(String),
    Parameter(Parameter),
}

/// Text with references to parameters, which each interface renders in its own syntax: the command
/// shows a flag, and [`Display`] shows the field's name. [`message!`](crate::message!) builds one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message(Vec<Segment>);

impl Message {
    /// Appends text or another message.
    pub fn append(&mut self, other: impl Into<Self>) {
        self.0.extend(other.into().0);
    }

    /// Concatenates `parts`, with `separator` between them.
    pub fn join(parts: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        let mut message = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                message.append(separator);
            }
            message.append(part);
        }
        message
    }

    /// The parameters that the message refers to, in order.
    pub fn iter_parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::Text(_) => None,
            Segment::Parameter(parameter) => Some(parameter),
        })
    }

    /// The text, with each parameter written by `format_parameter`.
    pub fn render_text(&self, format_parameter: &dyn Fn(&Parameter) -> String) -> String {
        let render_segment = |segment: &Segment| match segment {
            Segment::Text(text) => text.clone(),
            Segment::Parameter(parameter) => format_parameter(parameter),
        };
        self.0.iter().map(render_segment).collect()
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Segment::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<fmt::Arguments<'_>> for Message {
    fn from(text: fmt::Arguments<'_>) -> Self {
        fmt::format(text).into()
    }
}

impl From<Parameter> for Message {
    fn from(parameter: Parameter) -> Self {
        Self(vec![Segment::Parameter(parameter)])
    }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "`{}` = {value}", self.name),
            None => write!(f, "`{}`", self.name),
        }
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render_text(&Parameter::to_string))
    }
}

/// Builds a [`Message`] from format strings, parameters (`[name]` or `[name = value]`) and
/// parenthesised expressions that convert to a message.
///
/// ```
/// let code = -999;
/// let message = uq_table::message!("if {code} means missing, pass ", [missing = code]);
/// assert_eq!(message.to_string(), "if -999 means missing, pass `missing` = -999");
/// ```
#[macro_export]
macro_rules! message {
    (@part [$name:ident]) => {
        $crate::Parameter { name: stringify!($name), value: None }
    };
    (@part [$name:ident = $value:expr]) => {
        $crate::Parameter { name: stringify!($name), value: Some($value.to_string()) }
    };
    (@part ($expression:expr)) => { $expression };
    (@part $text:literal) => { format_args!($text) };
    ($($part:tt),+ $(,)?) => {{
        let mut message = $crate::Message::default();
        $(message.append($crate::message!(@part $part));)+
        message
    }};
}
