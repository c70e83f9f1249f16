//! The subcommands, and what the process sets up for them.

mod export;
mod fit;
mod flags;
mod merge;
mod predict;
mod query;
mod score;
mod show;
mod stream;
mod table;

use std::io;
use std::num::NonZeroUsize;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::terminal::is_closed_pipe;

/// A stream uses one thread for rows and one for tuning. Each further one would only hold memory.
const MAX_STREAM_THREADS: usize = 2;
const MAX_THREADS: usize = 256;

/// Forecasts with intervals that can be trusted, for data that keeps arriving.
#[derive(Debug, Parser)]
#[command(name = "uq", version, propagate_version = true)]
#[command(after_help = "Examples:\n  uq stream readings.csv --target temp > forecasts.csv\n  \
                        uq fit trials.csv --target yield --model gp --out yield.uq\n  \
                        uq predict yield.uq planned.csv > predictions.csv")]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,

    /// The most threads to use; results do not depend on it [default: one for each core]
    #[arg(long, global = true, help_heading = "General", value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// Seed for anything random, such as restarts and the choice of inducing points
    #[arg(long, global = true, help_heading = "General", value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Show tuning, pruning, steps and jitter; twice, every evaluation and pruned point
    #[arg(short, long, global = true, help_heading = "General", action = clap::ArgAction::Count)]
    verbose: u8,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Forecast each row of a table or a live pipe, then learn from it
    #[command(after_help = "Examples:\n  uq stream readings.csv --target temp > forecasts.csv\n  \
                            uq stream calls.csv --target calls --model glm --family poisson --plot calls.svg\n  \
                            tail -n +1 -f log.csv | uq stream --target temp --state temp.uq")]
    #[command(allow_negative_numbers = true)]
    Stream(Box<stream::Args>),

    /// Fit a model to a table, and save it
    #[command(
        override_usage = "uq fit [OPTIONS] --target <COL> --model <MODEL> --out <MODEL> [FILE]\n       \
                          uq fit [OPTIONS] <--like <MODEL>|--from <MODEL>> --out <MODEL> [FILE]",
        after_help = "Examples:\n  uq fit trials.csv --target yield --model gp --out yield.uq\n  \
                            uq fit rides.csv --target rides --model sparse-gp --family poisson --out rides.uq\n  \
                            uq fit claims.csv --target claims --model glm --family poisson --exposure years --out claims.uq\n  \
                            uq fit digits.csv --target digit --model nn --family multinomial --shape 1x28x28 --out digits.uq\n  \
                            uq fit co2.csv --target co2 --model gp --out co2.uq \\\n    \
                            --kernel 'rbf + rbf * periodic(year, period=1)'"
    )]
    #[command(allow_negative_numbers = true)]
    Fit(Box<fit::Args>),

    /// Predict each row of a table or a live pipe, with an interval
    #[command(
        after_help = "Example:\n  uq predict yield.uq planned.csv --level 0.9 > predictions.csv"
    )]
    Predict(predict::Args),

    /// Score a model's predictions against a table's targets
    #[command(after_help = "Example:\n  uq score yield.uq held_out.csv --json")]
    Score(score::Args),

    /// Describe a model: a GLM's coefficients, a GP's kernel and most relevant inputs, or a network's layers
    #[command(after_help = "Example:\n  uq show yield.uq")]
    Show(show::Args),

    /// Join GLMs or sparse GPs of different rows into the model of them all
    #[command(
        after_help = "Example:\n  uq fit north.csv --target load --model sparse-gp --out north.uq\n  \
                            uq fit south.csv --like north.uq --out south.uq\n  \
                            uq merge north.uq south.uq --out both.uq"
    )]
    Merge(merge::Args),

    /// Write a network's weights as safetensors, for PyTorch
    #[command(after_help = "Example:\n  uq export digits.uq --out digits.safetensors")]
    Export(export::Args),
}

impl Cli {
    /// Runs the command. It sets up the process's threads, logging and signals.
    pub(crate) fn run_command(self) -> Result<()> {
        if self.verbose > 0 {
            let level =
                if self.verbose == 1 { tracing::Level::DEBUG } else { tracing::Level::TRACE };
            tracing_subscriber::fmt()
                .with_max_level(level)
                .with_writer(io::stderr)
                .without_time()
                .init();
        }
        let threads =
            self.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let is_stream = matches!(self.command, Command::Stream(_));
        let thread_count = threads.min(if is_stream { MAX_STREAM_THREADS } else { MAX_THREADS });
        rayon::ThreadPoolBuilder::new().num_threads(thread_count).build_global()?;
        // Exceeding the file size limit is then an I/O error, and does not kill the process.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default())?;
        let result = match self.command {
            Command::Stream(args) => stream::run_command(&args, self.seed, self.verbose == 0),
            Command::Fit(args) => fit::run_command(&args, self.seed, self.verbose == 0),
            Command::Predict(args) => predict::run_command(&args, self.seed),
            Command::Score(args) => score::run_command(&args),
            Command::Show(args) => show::run_command(&args),
            Command::Merge(args) => merge::run_command(&args),
            Command::Export(args) => export::run_command(&args),
        };
        result.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
    }
}
