//! Rows of numbers that can be iterated any number of times, in fixed memory.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;
use uq_core::Error;

/// Any more go to an unnamed file, which the operating system removes however the process ends.
const MAX_BYTES_IN_MEMORY: usize = 4 << 20;
/// The number of values in a write and in a read.
const WRITE_BUFFER_LENGTH: usize = 1 << 15;
const READ_BUFFER_LENGTH: usize = 1 << 14;

pub(super) struct Spool {
    file: Mutex<SpooledTempFile>,
    directory: PathBuf,
    write_buffer: Vec<f64>,
    pub(super) column_count: usize,
    pub(super) row_count: usize,
}

impl Spool {
    pub(super) fn new(column_count: usize, directory: PathBuf) -> Self {
        let file = Mutex::new(tempfile::spooled_tempfile_in(MAX_BYTES_IN_MEMORY, &directory));
        Self { file, directory, write_buffer: Vec::new(), column_count, row_count: 0 }
    }

    pub(super) fn push_row(&mut self, row: &[f64]) -> Result<(), Error> {
        self.write_buffer.extend(row);
        self.row_count += 1;
        if self.write_buffer.len() < WRITE_BUFFER_LENGTH { Ok(()) } else { self.flush_rows() }
    }

    /// Must be called after the last row.
    pub(super) fn flush_rows(&mut self) -> Result<(), Error> {
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let result = file.write_all(bytemuck::cast_slice(&self.write_buffer));
        self.write_buffer.clear();
        result.map_err(|cause| self.to_error(cause))
    }

    pub(super) fn visit_rows<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&[f64]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.rewind().map_err(|cause| self.to_error(cause))?;
        let rows_per_read = READ_BUFFER_LENGTH.div_ceil(self.column_count);
        let mut values = Vec::new();
        for first_row in (0..self.row_count).step_by(rows_per_read) {
            values.resize(rows_per_read.min(self.row_count - first_row) * self.column_count, 0.0);
            file.read_exact(bytemuck::cast_slice_mut(&mut values))
                .map_err(|cause| self.to_error(cause))?;
            values.chunks_exact(self.column_count).try_for_each(&mut visit)?;
        }
        Ok(())
    }

    fn to_error(&self, cause: io::Error) -> Error {
        let message = format!(
            "{cause}; a long table is kept there while it is fitted, at 8 bytes a value; \
             free some space, or use another directory"
        );
        Error::Io { path: self.directory.clone(), cause: io::Error::new(cause.kind(), message) }
    }
}
