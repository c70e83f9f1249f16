//! `uq stream`: forecast each row, then learn it.

mod args;
mod model;
mod report;
mod run;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use uq_pipeline::{ModelLock, StreamReader};

pub(super) use args::Args;
use report::{ProgressReport, format_columns};
use run::Run;

use crate::destination::check_paths;
use crate::plot::StreamPlot;
use crate::terminal::{emit_warnings, is_closed_pipe, open_stdout, write_stderr};

pub(super) fn run_command(args: &Args, seed: u64, shows_progress: bool) -> Result<()> {
    let config = args.to_config(seed)?;
    let output_paths = [("--state", args.state.as_ref()), ("--plot", args.plot.as_ref())];
    check_paths(args.file.iter().chain(&args.from), &output_paths)?;
    let _lock = args.state.as_deref().map(ModelLock::acquire).transpose()?;
    let mut reader = StreamReader::open(&config, args.table.open_source(args.file.as_deref())?)?;
    if args.skip_seen {
        reader.skip_seen_rows();
    }
    write_stderr(format_columns(&reader.session));
    emit_warnings(reader.take_warnings());
    if reader.session.count_rows() > 0 {
        write_stderr(format_args!("resuming after row {}", reader.session.count_rows()));
    }
    let stop_requested = register_stop_signals()?;
    // A state that cannot be saved is found now, and not after hours.
    reader.session.save_state()?;

    let mut run = Run {
        report: ProgressReport::new(reader.get_table().get_size(), shows_progress)?,
        plot: args.plot.as_ref().map(|_| StreamPlot::new(&reader.session)),
        output: open_stdout(),
        save_interval: args.state.as_ref().map(|_| args.save_every),
        reader,
    };
    let run_result =
        run.process_rows(&stop_requested).and_then(|()| run.forecast_ahead(args.ahead));
    let flush_result = run.flush_output();
    // Rows whose output was lost must be run again, so the state must not include them.
    let save_result = match &flush_result {
        Err(error) if !is_closed_pipe(error) => Ok(()),
        _ => run.reader.session.save_state().map_err(Into::into),
    };
    let plot_result =
        run.plot.zip(args.plot.as_ref()).map_or(Ok(()), |(plot, path)| plot.save_svg(path));
    let save_result = save_result.and(plot_result);
    run.report.bar.finish_and_clear();
    match run_result.and(flush_result) {
        Err(error) if is_closed_pipe(&error) => save_result,
        result => {
            write_stderr(run.report.format_summary(&run.reader.session));
            save_result.and(result)
        }
    }
}

/// The first signal asks the run to save and stop. A second SIGINT ends the process at once.
fn register_stop_signals() -> Result<Arc<AtomicBool>> {
    let stop_requested = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&stop_requested))?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop_requested))?;
    }
    Ok(stop_requested)
}
