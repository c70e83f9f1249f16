//! Atomic replacement of a file's contents.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// The name prefix of the hidden temporary file that [`replace`] writes before renaming it to
/// `path`. A killed process can leave such a file behind.
pub fn get_temp_file_prefix(path: &Path) -> String {
    format!(".{}.draft-", path.file_name().unwrap_or_default().display())
}

/// Writes `bytes` to `path`. After a crash or an error, `path` has its old or its new contents.
///
/// # Errors
/// If the parent directory of `path` is not writable.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Replace a symbolic link's target, not the link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let parent_directory = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut temp_file = tempfile::Builder::new()
        .prefix(&get_temp_file_prefix(&path))
        .make_in(parent_directory, |temp_path| File::create_new(temp_path))?;
    if let Ok(metadata) = fs::metadata(&path) {
        temp_file.as_file().set_permissions(metadata.permissions())?;
    }
    temp_file.write_all(bytes)?;
    temp_file.as_file().sync_all()?;
    temp_file.persist(&path)?;
    // The rename is durable only after the directory entry is synced.
    #[cfg(unix)]
    File::open(parent_directory)?.sync_all()?;
    Ok(())
}
