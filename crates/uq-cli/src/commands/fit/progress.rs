//! The progress bar and the messages of a fit.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use uq_pipeline::{FitEvent, FitObserver, Progress};

use crate::terminal::{emit_warning, render_message, write_stderr};

const TICK_INTERVAL: Duration = Duration::from_millis(250);

/// The bar is drawn only if standard error is a terminal, and is cleared on drop.
pub(super) struct TerminalObserver(ProgressBar);

impl TerminalObserver {
    pub(super) fn new(shows_progress: bool) -> Result<Self> {
        let bar = if shows_progress { ProgressBar::new(1) } else { ProgressBar::hidden() };
        bar.set_style(ProgressStyle::with_template("{bar:30} {elapsed}, {msg}")?);
        Ok(Self(bar))
    }
}

impl FitObserver for TerminalObserver {
    fn handle_event(&self, event: FitEvent) {
        self.0.suspend(|| match &event {
            FitEvent::Warning(warning) => emit_warning(warning),
            event => write_stderr(render_message(&event.to_message())),
        });
        if matches!(event, FitEvent::ColumnsSelected { .. }) {
            self.0.enable_steady_tick(TICK_INTERVAL);
        }
    }

    fn handle_progress(&self, progress: &Progress) -> ControlFlow<()> {
        self.0.set_length(progress.most as u64);
        self.0.set_position(progress.done as u64);
        self.0.set_message(progress.stage);
        ControlFlow::Continue(())
    }
}

impl Drop for TerminalObserver {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
