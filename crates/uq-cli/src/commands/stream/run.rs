//! The loop over a stream's rows.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use uq_pipeline::table::Record;
use uq_pipeline::{StreamReader, StreamStep};

use super::report::ProgressReport;
use crate::plot::StreamPlot;
use crate::terminal::{
    StdoutWriter, WRITE_ERROR_CONTEXT, emit_warnings, format_error, write_stderr,
};

/// How often a run that waits for input checks for a signal and for a due save.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Run {
    pub(super) reader: StreamReader,
    pub(super) output: StdoutWriter,
    pub(super) report: ProgressReport,
    pub(super) plot: Option<StreamPlot>,
    /// The seconds between saves, if there is a state file.
    pub(super) save_interval: Option<f64>,
}

impl Run {
    /// Writes the header, and then a forecast for each row until the input ends or a stop is requested.
    pub(super) fn process_rows(&mut self, stop_requested: &AtomicBool) -> Result<()> {
        self.reader.session.write_header(&mut self.output).context(WRITE_ERROR_CONTEXT)?;
        let mut last_save = Instant::now();
        // The first read after a row does not wait, so that the output is flushed before any wait.
        let mut timeout = Duration::ZERO;
        while !stop_requested.load(Ordering::Relaxed) {
            let step = self.reader.process_row(std::mem::take(&mut timeout));
            let warnings = self.reader.take_warnings();
            if !warnings.is_empty() {
                self.report.bar.suspend(|| emit_warnings(warnings));
            }
            match step? {
                StreamStep::Forecast(row) => {
                    self.report.update_bar(&self.reader);
                    self.plot.iter_mut().for_each(|plot| plot.add_row(&row));
                    (self.reader.session.write_row(
                        &mut self.output,
                        self.reader.get_record(),
                        &row,
                    ))
                    .context(WRITE_ERROR_CONTEXT)?;
                }
                StreamStep::Skipped => {}
                StreamStep::TimedOut => {
                    self.flush_output()?;
                    timeout = POLL_INTERVAL;
                }
                StreamStep::End => break,
            }
            if self
                .save_interval
                .is_some_and(|seconds| last_save.elapsed().as_secs_f64() >= seconds)
            {
                // The state must never be ahead of the output.
                self.flush_output()?;
                if let Err(error) = self.reader.session.save_state() {
                    let error = format_error(&error.into());
                    self.report
                        .bar
                        .suspend(|| write_stderr(format_args!("warning: {error}; will try again")));
                }
                last_save = Instant::now();
            }
        }
        Ok(())
    }

    /// Writes the forecasts of `row_count` further rows.
    pub(super) fn forecast_ahead(&mut self, row_count: u32) -> Result<()> {
        let session = &self.reader.session;
        for (horizon, row) in (1..=row_count).zip(session.forecast_ahead()) {
            let row = row?;
            self.plot.iter_mut().for_each(|plot| plot.add_future_row(&row, horizon));
            session
                .write_row(&mut self.output, &Record::default(), &row)
                .context(WRITE_ERROR_CONTEXT)?;
        }
        Ok(())
    }

    pub(super) fn flush_output(&mut self) -> Result<()> {
        self.output.flush_rows().context(WRITE_ERROR_CONTEXT)
    }
}
