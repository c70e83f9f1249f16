//! The trait of every saved kind, and the inherent methods that are generated over it.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::container::encode;
use super::model_file::{ModelFile, write_to_disk};
use crate::error::Result;

/// Conversion to and from the bytes of a model file.
///
/// The bytes are those that `save` writes and `load` reads: versioned, checksummed, and validated
/// when they are decoded. Files of every earlier format are migrated.
pub trait Persist: Sized {
    /// Encodes `self` in the current format.
    ///
    /// # Errors
    /// [`Error::Io`](crate::Error::Io) if the state contains a NaN, which no file may contain.
    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// Decodes `bytes`.
    ///
    /// # Errors
    /// As [`from_file`](Self::from_file).
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_file(&ModelFile::from_bytes(bytes.to_vec()))
    }

    /// Decodes `file`. Errors name its path, if it was read from disk.
    ///
    /// # Errors
    /// [`Error::File`](crate::Error::File) if it is corrupt, invalid, or of another kind.
    fn from_file(file: &ModelFile) -> Result<Self>;
}

/// Writes `model` to `path` atomically.
///
/// # Errors
/// [`Error::Io`](crate::Error::Io) if `path` cannot be written, or `model` contains a NaN.
pub fn save_model(path: &Path, model: &impl Persist) -> Result<()> {
    write_to_disk(path, model.to_bytes())
}

/// Writes any serialisable `value` to `path` atomically, as a file of this `kind`.
///
/// # Errors
/// As [`save_model`].
pub fn save(path: &Path, kind: &str, value: &impl Serialize) -> Result<()> {
    write_to_disk(path, encode(kind, value))
}

/// Reads a file that [`save`] wrote, as [`ModelFile::load`] does.
///
/// # Errors
/// As [`ModelFile::open`] and [`ModelFile::load`].
pub fn load<Saved: DeserializeOwned, T>(
    path: &Path,
    kind: &str,
    validate: impl FnOnce(Saved) -> Result<T>,
) -> Result<T> {
    ModelFile::open(path)?.load(kind, validate)
}

/// Inside an `impl` block of a [`Persist`] type, generates the inherent `save`, `load` and
/// `from_file`, which need no trait import. With a kind as its argument, also `FILE_KIND`.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_file_methods {
    ($kind:expr) => {
        /// The model kind in the header of its files.
        pub const FILE_KIND: &'static str = $kind;

        $crate::impl_file_methods!();
    };
    () => {
        /// Writes it to `path` atomically: after a crash or an error, any previous file is intact.
        ///
        /// # Errors
        /// If `path` cannot be written.
        pub fn save(&self, path: impl AsRef<::std::path::Path>) -> $crate::Result<()> {
            $crate::file::save_model(path.as_ref(), self)
        }

        /// Reads the file at `path`, which this release or an earlier one wrote.
        ///
        /// # Errors
        /// If the file cannot be read, or is corrupt, invalid or of another kind.
        pub fn load(path: impl AsRef<::std::path::Path>) -> $crate::Result<Self> {
            Self::from_file(&$crate::ModelFile::open(path)?)
        }

        /// Decodes a `file` that is already in memory.
        ///
        /// # Errors
        /// If it is corrupt, invalid or of another kind.
        pub fn from_file(file: &$crate::ModelFile) -> $crate::Result<Self> {
            <Self as $crate::Persist>::from_file(file)
        }
    };
}
