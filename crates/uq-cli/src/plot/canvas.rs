//! The colours, the grid and the file of every plot.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use plotters::chart::MeshStyle;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64 as Axis;
use plotters::prelude::*;
use uq_pipeline::format_number;
use uq_pipeline::table::sanitize_text;

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub(super) const INK: RGBColor = RGBColor(60, 60, 60);
pub(super) const MODEL: RGBColor = RGBColor(0, 114, 178);
pub(super) const BAND: RGBColor = RGBColor(190, 220, 240);
pub(super) const MISS: RGBColor = RGBColor(213, 94, 0);
pub(super) const SPIKE: RGBColor = RGBColor(150, 40, 150);
pub(super) const GRID: RGBColor = RGBColor(228, 228, 228);
pub(super) const FONT: (&str, u32) = ("sans-serif", 16);

/// Parses `--plot`. The extension is required, so that a typing error cannot replace a table or a model.
pub(crate) fn parse_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_svg =
        Path::new(text).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    is_svg.then(|| text.into()).ok_or("it must end in .svg")
}

pub(super) fn save_svg(
    path: &Path,
    size: (u32, u32),
    draw: impl FnOnce(&Area<'_>) -> Result<()>,
) -> Result<()> {
    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
        area.fill(&WHITE)?;
        draw(&area)?;
        area.present()?;
    }
    uq_core::file::replace(path, text.as_bytes())
        .with_context(|| format!("{}: cannot save the plot", path.display()))
}

/// The grid of every chart, with up to this many labels on each axis.
pub(super) fn configure_grid<'a, 'b, 'c>(
    chart: &'b mut ChartContext<'a, SVGBackend<'c>, Cartesian2d<Axis, Axis>>,
    [x_label_count, y_label_count]: [usize; 2],
) -> MeshStyle<'a, 'b, Axis, Axis, SVGBackend<'c>> {
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0)
        .bold_line_style(GRID)
        .label_style(FONT)
        .x_labels(x_label_count)
        .y_labels(y_label_count);
    mesh
}

/// A user's text, without the characters that XML cannot hold. plotters escapes the rest.
pub(super) fn sanitize_label(text: &str) -> String {
    sanitize_text(text).replace(['\u{fffe}', '\u{ffff}'], "�")
}

pub(super) fn format_percent(fraction: &f64) -> String {
    format!("{}%", format_number(100.0 * fraction))
}
