//! Checks of the paths that a run will write, made before it starts.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;
use uq_core::{Error, FileProblem, ModelFile};
use uq_pipeline::ModelLock;

/// An empty file fits on a full disk, so the test write fills one block.
const TEST_WRITE_SIZE: usize = 4096;

struct Output<'a> {
    /// The flag that names it.
    name: &'a str,
    resolved_path: Option<PathBuf>,
    handle: Option<Handle>,
}

/// Only a regular file is opened, since opening anything else could block or consume a pipe's data.
fn open_handle(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

fn is_regular_file(handle: &Handle) -> bool {
    handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file())
}

/// Writes a temporary file beside `path`, and returns the resolved path.
fn check_writable(path: &Path) -> Result<PathBuf> {
    let resolved_path = ModelLock::resolve_path(path)?;
    let directory = resolved_path.parent().unwrap_or(&resolved_path);
    tempfile::tempfile_in(directory)?.write_all(&[0; TEST_WRITE_SIZE])?;
    Ok(resolved_path)
}

/// Fails if an output is an input or another output, or cannot be written. Each of `output_paths` has the
/// flag that names it. Redirected standard input and output count too.
pub(crate) fn check_paths<'a>(
    input_paths: impl IntoIterator<Item = &'a PathBuf>,
    output_paths: &[(&str, Option<&PathBuf>)],
) -> Result<()> {
    let stdout = Handle::stdout().ok().filter(is_regular_file);
    let mut outputs = vec![Output { name: "standard output", resolved_path: None, handle: stdout }];
    for (flag, path) in output_paths.iter().filter_map(|&(flag, path)| Some((flag, path?))) {
        ensure!(path != "-", "{flag} cannot go to standard output; name a file");
        let resolved_path = check_writable(path)
            .with_context(|| format!("{}: cannot write there; check {flag}", path.display()))?;
        let output =
            Output { name: flag, resolved_path: Some(resolved_path), handle: open_handle(path) };
        let is_same_file = |other: &&Output<'_>| {
            other.resolved_path == output.resolved_path
                || output.handle.is_some() && other.handle == output.handle
        };
        if let Some(other) = outputs.iter().find(is_same_file) {
            bail!("{} is both {} and {flag}; name another file", path.display(), other.name);
        }
        outputs.push(output);
    }
    let stdin = ("standard input".into(), Handle::stdin().ok().filter(is_regular_file));
    let inputs =
        input_paths.into_iter().map(|path| (path.display().to_string(), open_handle(path)));
    for (name, handle) in inputs.chain([stdin]).filter(|(_, handle)| handle.is_some()) {
        if let Some(output) = outputs.iter().find(|output| output.handle == handle) {
            bail!("{name} is an input, and {} would overwrite it; name another file", output.name);
        }
    }
    Ok(())
}

/// Checks and locks the `--out` of a model, which may replace a model but no other file.
pub(crate) fn lock_model_output<'a>(
    input_paths: impl IntoIterator<Item = &'a PathBuf>,
    output_path: &PathBuf,
) -> Result<ModelLock> {
    check_paths(input_paths, &[("--out", Some(output_path))])?;
    if let Ok(metadata) = output_path.metadata() {
        let is_foreign = || {
            let kind = ModelFile::open(output_path).and_then(|file| file.kind());
            matches!(kind, Err(Error::File { problem: FileProblem::Foreign, .. }))
        };
        ensure!(
            metadata.is_file() && (metadata.len() == 0 || !is_foreign()),
            "{} exists and is not a model; name another --out",
            output_path.display()
        );
    }
    Ok(ModelLock::acquire(output_path)?)
}
