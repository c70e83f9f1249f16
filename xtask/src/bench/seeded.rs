//! Holds the suites' seeded results to their known values.

use anyhow::{Context, Result, ensure};

use super::{Args, Report};

/// The results of part of a quick suite.
pub(super) fn run(part: impl FnOnce(&Args, &mut Report) -> Result<()>) -> Result<Report> {
    let folder = tempfile::tempdir()?;
    let mut report = Report::new("test", folder.path().into())?;
    part(&Args { quick: true, ..Args::default() }, &mut report)?;
    Ok(report)
}

/// The results whose names have some `text`, to three digits. It suits those that no instruction set
/// changes.
pub(super) fn rounded(report: &Report, text: &str) -> String {
    let chosen = report.results().filter(|own| own.0.contains(text));
    chosen.map(|(name, value, _)| format!("{name}: {value:.2e}\n")).collect()
}

/// Fails unless each named result is within a `share` of its known value, and meets any target. It
/// suits those that amplify rounding: a stream's choices of points, and a long search.
pub(super) fn within(report: &Report, share: f64, known: &[(&str, f64)]) -> Result<()> {
    for &(name, expected) in known {
        let (_, value, met) =
            report.results().find(|own| own.0 == name).context(name.to_owned())?;
        ensure!((value / expected - 1.0).abs() <= share, "{name}: {value}, not {expected}");
        ensure!(met != Some(false), "{name}: {value} misses its target");
    }
    Ok(())
}
