//! Standard output and standard error. The libraries' parameters are shown here as flags.

use std::fmt::Display;
use std::io::{self, StdoutLock, Write};
use std::process::ExitCode;

use uq_pipeline::table::{CsvWriter, Parameter};
use uq_pipeline::{Error, ErrorKind, Message, Warning};

/// The exit status for invalid arguments, which is also clap's.
const USAGE_EXIT_STATUS: u8 = 2;

pub(crate) const WRITE_ERROR_CONTEXT: &str = "cannot write the output";

pub(crate) type StdoutWriter = CsvWriter<StdoutLock<'static>>;

pub(crate) fn open_stdout() -> StdoutWriter {
    CsvWriter::new(io::stdout().lock())
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn write_stderr(line: impl Display) {
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub(crate) fn emit_warning(warning: &Warning) {
    let prefix = if warning.is_informational() { "" } else { "warning: " };
    write_stderr(format_args!("{prefix}{}", render_message(&warning.to_message())));
}

pub(crate) fn emit_warnings(warnings: Vec<Warning>) {
    warnings.iter().for_each(emit_warning);
}

/// The text of `message`, with each parameter as its flag.
pub(crate) fn render_message(message: &Message) -> String {
    message.render_text(&format_flag)
}

fn format_flag(Parameter { name, value }: &Parameter) -> String {
    let flag = match *name {
        "guard" | "linear" | "scaling" | "seasonal" | "tuning" => format!("--no-{name}"),
        "penalty" => "--ridge or --lasso".into(),
        "standard_errors" => "--errors".into(),
        "subspace" => "--subspace-rank or --subspace-error".into(),
        name => format!("--{}", name.replace('_', "-")),
    };
    value.iter().fold(flag, |flag, value| format!("{flag} {value}"))
}

/// An error in the flags themselves, for which the exit status is 2.
pub(crate) fn create_usage_error(text: impl Into<Message>) -> anyhow::Error {
    Error::new(ErrorKind::Configuration, text).into()
}

/// The error and its causes, on one line.
pub(crate) fn format_error(error: &anyhow::Error) -> String {
    let format_cause =
        |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<Error>() {
            Some(error) => render_message(&error.to_message()),
            None => cause.to_string(),
        };
    error.chain().map(format_cause).collect::<Vec<_>>().join(": ")
}

pub(crate) fn report_error(error: &anyhow::Error) -> ExitCode {
    write_stderr(format_args!("error: {}", format_error(error)));
    match error.downcast_ref().map(Error::get_kind) {
        Some(ErrorKind::Configuration) => ExitCode::from(USAGE_EXIT_STATUS),
        _ => ExitCode::FAILURE,
    }
}

/// Whether the reader of standard output has closed it, which ends a run without an error.
pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
