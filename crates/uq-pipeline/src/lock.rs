//! Mutual exclusion between processes that write one model file.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;
use uq_core::file::get_temp_file_prefix;
use uq_table::{Error, Result, message};

/// An exclusive advisory lock on a model file. Each save replaces that file, so the lock is held on a
/// hidden one beside it. The operating system releases it however the process ends.
#[derive(Debug)]
pub struct ModelLock {
    lock_path: PathBuf,
    _handle: Handle,
}

impl ModelLock {
    /// Locks `model_path`, which need not exist, and removes temporary files that a killed save left.
    ///
    /// # Errors
    /// If another process holds the lock, or the directory cannot be written to.
    pub fn acquire(model_path: &Path) -> Result<Self> {
        match Self::try_acquire(model_path) {
            Ok(Some(lock)) => Ok(lock),
            Ok(None) => {
                Err(message!("another run is writing it; stop that run, or name another file")
                    .into())
            }
            Err(error) => Err(Error::from(error).with_context("cannot lock it")),
        }
        .map_err(|error| error.with_source_name(model_path.display()))
    }

    fn try_acquire(model_path: &Path) -> io::Result<Option<Self>> {
        let model_path = Self::resolve_path(model_path)?;
        let file_name = model_path.file_name().unwrap_or_default().display();
        let lock_path = model_path.with_file_name(format!(".{file_name}.lock"));
        loop {
            let file = File::create(&lock_path)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) if error.kind() != io::ErrorKind::Unsupported => {
                    return Err(error);
                }
                _ => {}
            }
            let handle = Handle::from_file(file)?;
            // The previous holder may have removed the file just after it was opened here.
            if lock_path.is_file() && Handle::from_path(&lock_path).is_ok_and(|now| now == handle) {
                remove_temp_files(&model_path);
                return Ok(Some(Self { lock_path, _handle: handle }));
            }
        }
    }

    /// The canonical path that a save to `path` writes, whether or not that file exists.
    ///
    /// # Errors
    /// If `path` has no file name, or its directory does not exist.
    pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let (directory, file_name) = path
            .parent()
            .zip(path.file_name())
            .ok_or_else(|| io::Error::other("it names no file"))?;
        Ok(fs::canonicalize(directory)?.join(file_name))
    }
}

fn remove_temp_files(model_path: &Path) {
    let prefix = get_temp_file_prefix(model_path);
    let entries = model_path.parent().and_then(|directory| fs::read_dir(directory).ok());
    for entry in entries.into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            _ = fs::remove_file(entry.path());
        }
    }
}

impl Drop for ModelLock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.lock_path);
    }
}
