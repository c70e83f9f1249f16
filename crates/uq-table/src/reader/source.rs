//! The bytes of a table.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::options::ReadOptions;
use crate::error::{Error, Result};
use crate::message;

/// The bytes of a table, which may be gzipped, and how to read them.
pub struct TableSource {
    /// The table's name in messages.
    pub name: String,
    /// The size in bytes. `None` marks a live input, such as a pipe, for which a read may block.
    pub size: Option<u64>,
    /// How to read it.
    pub options: ReadOptions,
    pub(super) input: Box<dyn Read + Send>,
}

impl TableSource {
    /// Opens a file, with the default options.
    ///
    /// # Errors
    /// If it cannot be opened, or is a directory.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display();
        let file = File::open(path).map_err(|error| {
            Error::from(error)
                .with_context("cannot open it; check the path")
                .with_source_name(&name)
        })?;
        if path.is_dir() {
            return Err(message!("{name} is a directory; name a table in it").into());
        }
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
        let size = metadata.map(|metadata| metadata.len());
        Ok(Self { size, ..Self::from_reader(&name.to_string(), file) })
    }

    /// A live source that reads `input`, with the default options.
    pub fn from_reader(name: &str, input: impl Read + Send + 'static) -> Self {
        let options = ReadOptions::default();
        Self { name: name.into(), size: None, options, input: Box::new(input) }
    }

    /// The same source with other `options`.
    #[must_use]
    pub fn with_options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }
}
