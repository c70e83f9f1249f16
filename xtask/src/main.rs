//! `cargo xtask`: benchmark suites and project chores.

mod bench;
mod installs;
mod process;

use std::process::{Command, ExitCode};

use clap::Parser;

use process::{root, run};

/// Benchmark suites and project chores
#[derive(Parser)]
#[command(bin_name = "cargo xtask", after_help = "Example:\n  cargo xtask bench stream --quick")]
enum Task {
    /// Measure accuracy, speed and memory against their targets
    #[command(after_help = "Example:\n  cargo xtask bench stream gp --quick --check")]
    Bench(bench::Args),
    /// Run every check that a change must pass
    #[command(after_help = "Example:\n  cargo xtask ci && git commit")]
    Ci,
    /// Check that the last commit works as a dependency, as packages and as an installed command
    ///
    /// In a temporary folder, it runs each library's first example in a new project, packages the
    /// workspace, and forecasts the sample with a `uq` installed from the packages and from git.
    /// It needs git and the crate registry, and takes some minutes.
    #[command(after_help = "Example:\n  git commit && cargo xtask installs")]
    Installs,
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Ci => run(Command::new("bash").arg(root().join(".ci/run"))),
        Task::Installs => installs::check(),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
