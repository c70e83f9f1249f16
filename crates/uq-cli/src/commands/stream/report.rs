//! What a stream reports on standard error: its columns, a progress bar and a closing summary.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use uq_pipeline::table::format_list;
use uq_pipeline::{StreamReader, StreamSession, format_number};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

pub(super) fn format_columns(session: &StreamSession) -> String {
    let (names, roles) = (session.get_header().get_names(), session.get_roles());
    let format_names = |indices: &[usize]| format_list(indices.iter().map(|&index| &names[index]));
    let time =
        roles.time.map_or(String::new(), |index| format!("; time: {}", format_names(&[index])));
    format!(
        "target: {}; inputs: {}{time}; copied: {}",
        format_names(&[roles.target]),
        format_names(&roles.inputs),
        format_names(&roles.copied)
    )
}

pub(super) struct ProgressReport {
    /// Drawn only when standard error is a terminal and standard output is not.
    pub(super) bar: ProgressBar,
    start_time: Instant,
    last_redraw: Instant,
}

impl ProgressReport {
    pub(super) fn new(input_size: Option<u64>, shows_progress: bool) -> Result<Self> {
        let bar = match input_size {
            _ if !shows_progress || io::stdout().is_terminal() => ProgressBar::hidden(),
            Some(size) => ProgressBar::new(size).with_style(ProgressStyle::with_template(
                "{bar:30} {percent}%, {eta} left, {msg}",
            )?),
            None => ProgressBar::new_spinner()
                .with_style(ProgressStyle::with_template("{spinner} {msg}")?),
        };
        let now = Instant::now();
        Ok(Self { bar, start_time: now, last_redraw: now })
    }

    pub(super) fn update_bar(&mut self, reader: &StreamReader) {
        if self.last_redraw.elapsed() < REDRAW_INTERVAL {
            return;
        }
        self.last_redraw = Instant::now();
        let statistics = reader.session.get_statistics();
        let coverage = (statistics.get_coverage())
            .map_or(String::new(), |coverage| format!(", {:.1}% covered", 100.0 * coverage));
        self.bar.set_position(reader.get_table().get_input_byte_count());
        self.bar.set_message(format!("{} rows{coverage}", statistics.row_count));
    }

    pub(super) fn format_summary(&self, session: &StreamSession) -> String {
        let statistics = session.get_statistics();
        let counts: String = [
            (statistics.imputed_count, "bridged"),
            (statistics.outlier_count, "with a spike"),
            (statistics.fault_count, "bad cells or lines"),
        ]
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, description)| format!(", {count} {description}"))
        .collect();
        let coverage = format!(
            "coverage {:.1}% (level {}%)",
            100.0 * statistics.get_coverage().unwrap_or_default(),
            format_number(100.0 * session.get_level())
        );
        let scored_count = statistics.scored_count;
        let scores = match (statistics.interval_scores.summary(), statistics.class_scores.summary())
        {
            (Some(summary), _) => {
                let [rmse, width, score] =
                    [summary.rmse, summary.width, summary.interval_score].map(format_number);
                format!(
                    "{scored_count} scored: RMSE {rmse}, {coverage}, width {width}, interval score {score}"
                )
            }
            (_, Some(summary)) => format!(
                "{scored_count} scored: log loss {}, accuracy {:.1}%, {coverage}",
                format_number(summary.nll),
                100.0 * summary.accuracy
            ),
            _ => "too few targets to score".into(),
        };
        let row_count = statistics.row_count;
        let rate = row_count as f64 / self.start_time.elapsed().as_secs_f64();
        format!("{row_count} rows{counts}; {rate:.0} rows a second\n{scores}")
    }
}
