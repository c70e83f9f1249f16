//! The `uq` command: arguments, terminal output, plots and signals. Everything else is in
//! [`uq_pipeline`].

mod commands;
mod destination;
mod plot;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// Runs the command with the process's arguments, and reports any error.
pub fn run() -> ExitCode {
    match commands::Cli::parse().run_command() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => terminal::report_error(&error),
    }
}
