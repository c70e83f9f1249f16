//! A model file in memory, and its decoding to a model.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ciborium::Value;
use serde::de::DeserializeOwned;

use super::atomic::replace;
use super::container::{Container, MAGIC, encode_cbor, find_nan_key};
use super::decoder::decode;
use crate::error::{Error, FORMAT_VERSION, FileProblem, Result};

/// Rewrites a format-1 body as a format-2 body, in place. It leaves any malformed part unchanged,
/// for the strict deserialiser to reject.
pub type Migration = fn(&mut Value);

/// A model file in memory. Each model's `from_file` decodes it.
///
/// It serialises as one byte string, so it can be embedded in another file.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// For error messages. Empty unless the file was read from disk.
    path: PathBuf,
    bytes: Vec<u8>,
}

impl ModelFile {
    /// Reads the file at `path`.
    ///
    /// # Errors
    /// [`Error::Io`] if it cannot be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_from_disk(path.as_ref())
    }

    fn read_from_disk(path: &Path) -> Result<Self> {
        match read_model_bytes(path) {
            Ok(bytes) => Ok(Self { path: path.into(), bytes }),
            Err(cause) => Err(Error::Io { path: path.into(), cause }),
        }
    }

    /// Wraps the `bytes` of a model file. They are verified when they are decoded.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { path: PathBuf::new(), bytes }
    }

    /// The bytes of the file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Writes the file to `path` atomically: after a crash or an error, any previous file is intact.
    ///
    /// # Errors
    /// [`Error::File`] if the header or the checksum is invalid, and [`Error::Io`] if `path` cannot
    /// be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        // A file that loads must never be replaced by one that does not.
        self.kind()?;
        write_to_disk(path.as_ref(), Ok(&self.bytes))
    }

    /// The kind of model in the file.
    ///
    /// # Errors
    /// [`Error::File`] if the header or the checksum is invalid.
    pub fn kind(&self) -> Result<String> {
        let container = Container::parse(&self.bytes);
        Ok(container.map_err(|problem| self.to_file_error(problem))?.kind)
    }

    /// Deserialises the body of a file of this `kind`, with no migration, and passes it to `finish`
    /// for validation. For one of uq's own kinds, use its type's `from_file`.
    ///
    /// # Errors
    /// [`Error::File`] if the file is invalid or of another kind, or if `finish` fails.
    pub fn load<Saved: DeserializeOwned, T>(
        &self,
        kind: &str,
        finish: impl FnOnce(Saved) -> Result<T>,
    ) -> Result<T> {
        self.decode(kind, |_| {}, finish)
    }

    /// As [`load`](Self::load), but a format-1 body first passes through `migrate_v1_to_v2`.
    ///
    /// An error from `validate` becomes [`FileProblem::Invalid`], unless it is an [`Error::File`]
    /// with [`FileProblem::Needs`].
    #[doc(hidden)]
    pub fn decode<Saved: DeserializeOwned, T>(
        &self,
        kind: &str,
        migrate_v1_to_v2: Migration,
        validate: impl FnOnce(Saved) -> Result<T>,
    ) -> Result<T> {
        let to_file_error = |problem| self.to_file_error(problem);
        let body = self.get_current_body(kind, migrate_v1_to_v2).map_err(to_file_error)?;
        let saved = decode(&body).map_err(to_file_error)?;
        // Validation can allocate, so release a migrated body first.
        drop(body);
        validate(saved).map_err(|error| to_file_error(to_file_problem(error)))
    }

    /// The body in the current format. A migrated body is encoded again, so that models are
    /// deserialised by one deserialiser type only.
    fn get_current_body(
        &self,
        expected_kind: &str,
        migrate_v1_to_v2: Migration,
    ) -> Result<Cow<'_, [u8]>, FileProblem> {
        let Container { version, kind, body } = Container::parse(&self.bytes)?;
        if kind != expected_kind {
            return Err(FileProblem::OtherKind(kind));
        }
        if let Some(key) = find_nan_key(body) {
            return Err(FileProblem::Invalid(format!("`{key}` contains NaN")));
        }
        if version == FORMAT_VERSION {
            return Ok(body.into());
        }
        let mut value: Value = decode(body)?;
        migrate_v1_to_v2(&mut value);
        encode_cbor(&value).map(Cow::Owned).map_err(to_file_problem)
    }

    fn to_file_error(&self, problem: FileProblem) -> Error {
        Error::File { path: self.path.clone(), problem }
    }
}

fn to_file_problem(error: Error) -> FileProblem {
    match error {
        Error::File { problem: problem @ FileProblem::Needs(_), .. } => problem,
        error => FileProblem::Invalid(error.to_string()),
    }
}

/// Writes `encoded` to `path` atomically. An encoding error is returned with `path` added.
pub(super) fn write_to_disk(path: &Path, encoded: Result<impl AsRef<[u8]>>) -> Result<()> {
    let result = match encoded {
        Ok(bytes) => replace(path, bytes.as_ref()),
        Err(Error::Io { cause, .. }) => Err(cause),
        Err(error) => return Err(error),
    };
    result.map_err(|cause| Error::Io { path: path.into(), cause })
}

/// Stops after the magic bytes if they do not match, since another type of file may be very large.
fn read_model_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes == MAGIC {
        (&file).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
