//! A stream session that reads its rows from a table or a live pipe.

use std::time::Duration;

use uq_table::{Error, ReadMode, Record, Result, TableReader, TableSource, message};

use super::config::StreamConfig;
use super::forecast::RowForecast;
use super::origin::Origin;
use super::session::StreamSession;
use crate::output::is_padding_row;
use crate::warning::Warning;

/// The result of [`StreamReader::process_row`].
#[derive(Clone, Debug, PartialEq)]
pub enum StreamStep {
    /// A row was forecast and learnt.
    Forecast(RowForecast),
    /// A row was skipped, because it is padding or the state has already seen it.
    Skipped,
    /// No complete row arrived within the timeout.
    TimedOut,
    /// The input has ended.
    End,
}

/// A [`StreamSession`] that reads its rows from a table or a live pipe.
pub struct StreamReader {
    /// The session.
    pub session: StreamSession,
    table: TableReader,
    record: Record,
    remaining_skip_count: u64,
}

impl StreamReader {
    /// Reads the header, and starts or resumes a stream. Columns are inferred from the first 1,000 rows
    /// of a file, or from the first row of a live input.
    ///
    /// # Errors
    /// If the table cannot be read, or as [`StreamSession::from_first_row`].
    pub fn open(config: &StreamConfig, mut source: TableSource) -> Result<Self> {
        let origin = Origin::load(config)?;
        let format = origin.resolve_format(&source.options.format.apply_defaults(&config.format));
        source.options.format = format.clone();
        let table = TableReader::open(source, &config.columns.target, ReadMode::Incremental)?;
        let session = StreamSession::start(config, origin, table.get_sample(), format)?;
        Ok(Self { session, table, record: Record::default(), remaining_skip_count: 0 })
    }

    /// Skips as many rows as the stream has observed, to resume on the table that it read before.
    pub fn skip_seen_rows(&mut self) {
        self.remaining_skip_count = self.session.count_rows();
    }

    /// Reads the next row, waiting up to `timeout` for input, and passes it to the session.
    ///
    /// # Errors
    /// If reading fails, the table ends among the rows to skip, or the session fails.
    pub fn process_row(&mut self, timeout: Duration) -> Result<StreamStep> {
        self.table.set_read_timeout(timeout);
        match (self.table.read_record(&mut self.record), self.remaining_skip_count) {
            (Err(error), _) if error.is_timeout() => Ok(StreamStep::TimedOut),
            (Err(error), _) => Err(error),
            (Ok(true), _) if is_padding_row(&self.record, &self.session.get_roles().copied) => {
                Ok(StreamStep::Skipped)
            }
            (Ok(true), 0) => self.session.observe_record(&self.record).map(StreamStep::Forecast),
            (Ok(true), _) => {
                self.remaining_skip_count -= 1;
                Ok(StreamStep::Skipped)
            }
            (Ok(false), 0) => Ok(StreamStep::End),
            (Ok(false), remaining_count) => Err(Error::from(message!(
                "it ends {remaining_count} rows before the state does; if these rows are new, leave ",
                [skip_seen],
                " out"
            ))
            .with_source_name(self.table.get_name())),
        }
    }

    /// The cells of the last row that was processed.
    pub fn get_record(&self) -> &Record {
        &self.record
    }

    /// The underlying reader, for its size and position.
    pub fn get_table(&self) -> &TableReader {
        &self.table
    }

    /// Removes and returns the table's and the session's warnings so far.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        let mut warnings = self.session.take_warnings();
        warnings.splice(..0, self.table.take_warnings().into_iter().map(Warning::from));
        warnings
    }
}
