//! The input file of the Python peers.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::bench::Report;

/// Writes rows as `benches/peers/python/glm.py` reads them.
pub(super) fn write_rows(x: &[f64], y: &[f64], report: &Report) -> Result<PathBuf> {
    let (file, bytes) =
        (report.path("glm-rows.bin"), x.iter().chain(y).flat_map(|value| value.to_le_bytes()));
    fs::write(&file, bytes.collect::<Vec<u8>>())?;
    Ok(file)
}
