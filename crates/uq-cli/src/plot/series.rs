//! The readings, the forecast and its band; and below them the rolling coverage.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use super::canvas::{
    Area, BAND, FONT, INK, MISS, MODEL, SPIKE, configure_grid, format_percent, sanitize_label,
    save_svg,
};
use super::trace::{Column, Span, Trace, join};

/// The least rows that a rolling coverage is taken over.
const WINDOW: f64 = 500.0;

pub(crate) struct Axes {
    pub(crate) x: String,
    pub(crate) y: String,
    /// The seconds in a unit of x, if it is a date.
    pub(crate) seconds: Option<f64>,
    pub(crate) level: f64,
    /// Whether to add the rolling coverage.
    pub(crate) coverage: bool,
}

pub(crate) fn save_series(path: &Path, trace: Trace, axes: &Axes) -> Result<()> {
    let columns = trace.finish();
    let across = padded(columns.iter().map(|own| Some((own.x, own.x))).fold(None, join), 0.01);
    save_svg(path, (1100, if axes.coverage { 640 } else { 480 }), |area| {
        let (upper, lower) = area.split_vertically(if axes.coverage { 440 } else { 480 });
        readings(&upper, &columns, across.clone(), axes)?;
        if axes.coverage { coverage(&lower, &columns, across, axes) } else { Ok(()) }
    })
}

/// A range with some width, and a `margin` at each end.
fn padded(span: Span, margin: f64) -> Range<f64> {
    let (low, high) = span.unwrap_or((0.0, 1.0));
    let is_flat = high - low <= (1e-9 * high.abs()).max(1e-100);
    let margin = if is_flat { (1e-3 * high.abs()).max(1e-3) } else { margin * (high - low) };
    low - margin..high + margin
}

/// Enough digits to tell ticks apart in a `range`, and no rounding error.
fn number(value: f64, range: &Range<f64>) -> String {
    let width = range.end - range.start;
    let digits = ((value.abs() / width).log10().max(0.0) + 3.0).min(15.0) as usize;
    match format!("{value:.digits$e}").parse::<f64>().unwrap_or(value) {
        short if short.abs() < 1e-6 * width => "0".into(),
        short if (1e-4..1e10).contains(&short.abs()) => short.to_string(),
        short => format!("{short:e}"),
    }
}

fn tick(x: f64, across: &Range<f64>, axes: &Axes) -> String {
    let date = |unit: f64| {
        let form = match (across.end - across.start) * unit / 3600.0 {
            ..0.5 => "%H:%M:%S",
            ..360.0 => "%b %d %H:%M",
            _ => "%Y-%m-%d",
        };
        Some(jiff::Timestamp::from_second((x * unit) as i64).ok()?.strftime(form).to_string())
    };
    axes.seconds.and_then(date).unwrap_or_else(|| number(x, across))
}

fn readings(area: &Area<'_>, columns: &[Column], across: Range<f64>, axes: &Axes) -> Result<()> {
    let span = |pick: fn(&Column) -> Span| columns.iter().map(pick).fold(None, join);
    let shown = span(|own| own.observed.or(own.mean().map(|mean| (mean, mean))));
    // A few bands may be very wide, and a spike may be anywhere, so neither sets the scale.
    let mut bands: Vec<(f64, f64)> = columns.iter().filter_map(|own| own.band).collect();
    bands.sort_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0)));
    let bands = bands[..bands.len() - bands.len() / 50].iter().copied().map(Some).fold(None, join);
    let up = padded(join(shown, bands), 0.04);
    let at = |x: f64, y: f64| (x, y.clamp(up.start, up.end));

    let mut chart = ChartBuilder::on(area)
        .margin(12)
        .margin_top(44)
        .margin_right(40)
        .x_label_area_size(if axes.coverage { 0 } else { 48 })
        .y_label_area_size(84)
        .build_cartesian_2d(across.clone(), up.clone())?;
    configure_grid(&mut chart, [7, 8])
        .x_label_formatter(&|&x| tick(x, &across, axes))
        .y_label_formatter(&|&y| number(y, &up))
        .x_desc(if axes.coverage { String::new() } else { sanitize_label(&axes.x) })
        .y_desc(sanitize_label(&axes.y))
        .draw()?;

    for run in columns.split(|own| own.band.is_none()).filter(|run| !run.is_empty()) {
        let edges = run.iter().filter_map(|own| Some((own.x, own.band?)));
        let outline = edges
            .clone()
            .map(|(x, band)| at(x, band.0))
            .chain(edges.rev().map(|(x, band)| at(x, band.1)));
        chart.draw_series([Polygon::new(outline.collect::<Vec<_>>(), BAND)])?;
    }
    let is_merged = columns.iter().any(|own| own.rows > 1.0);
    for own in columns {
        match own.observed {
            Some((low, high)) if low < high => chart.draw_series([PathElement::new(
                [at(own.x, low), at(own.x, high)],
                INK.mix(0.55),
            )])?,
            Some((y, _)) => chart.draw_series([Circle::new(at(own.x, y), 2, INK.filled())])?,
            None => continue,
        };
    }
    let means = columns.iter().filter_map(|own| Some(at(own.x, own.mean()?)));
    chart.draw_series(LineSeries::new(means, MODEL.stroke_width(if is_merged { 1 } else { 2 })))?;
    let size = if is_merged { 2 } else { 4 };
    chart.draw_series(
        columns
            .iter()
            .filter_map(|own| Some(Circle::new(at(own.x, own.worst?.1), size, MISS.filled()))),
    )?;
    chart.draw_series(
        columns
            .iter()
            .filter_map(|own| Some(Cross::new(at(own.x, own.spike?), 4, SPIKE.stroke_width(2)))),
    )?;

    let has = |test: fn(&Column) -> bool| columns.iter().any(test);
    let [readings, misses] = if is_merged {
        ["range of the readings", "worst miss nearby"]
    } else {
        ["reading", "miss"]
    };
    let keys = [
        (has(|own| own.observed.is_some()), INK, readings.into()),
        (true, MODEL, "forecast".into()),
        (has(|own| own.band.is_some()), BAND, format!("{} interval", format_percent(&axes.level))),
        (has(|own| own.worst.is_some()), MISS, misses.into()),
        (has(|own| own.spike.is_some()), SPIKE, "spike".into()),
    ];
    let mut left = 100;
    for (_, colour, text) in keys.into_iter().filter(|key| key.0) {
        area.draw(&Rectangle::new([(left, 17), (left + 12, 29)], colour.filled()))?;
        area.draw(&Text::new(text.as_str(), (left + 18, 18), FONT))?;
        left += 50 + 7 * text.len() as i32;
    }
    Ok(())
}

fn coverage(area: &Area<'_>, columns: &[Column], across: Range<f64>, axes: &Axes) -> Result<()> {
    let window = WINDOW.min(columns.iter().map(|own| own.checked).sum::<f64>() / 3.0).max(1.0);
    let rolling = |end: usize| {
        let (mut checked, mut misses) = (0.0, 0.0);
        columns[..=end].iter().rev().find_map(|own| {
            (checked, misses) = (checked + own.checked, misses + own.misses);
            (checked >= window).then(|| (columns[end].x, 1.0 - misses / checked))
        })
    };
    let points: Vec<(f64, f64)> = (0..columns.len()).filter_map(rolling).collect();
    let least = points.iter().fold(2.0 * axes.level - 1.0, |least, point| least.min(point.1));
    let mut chart = ChartBuilder::on(area)
        .margin(12)
        .margin_right(40)
        .x_label_area_size(48)
        .y_label_area_size(84)
        .build_cartesian_2d(across.clone(), (least - 0.005).max(0.0)..1.005)?;
    configure_grid(&mut chart, [7, 4])
        .x_label_formatter(&|&x| tick(x, &across, axes))
        .y_label_formatter(&format_percent)
        .x_desc(sanitize_label(&axes.x))
        .y_desc("rolling coverage")
        .draw()?;
    chart.draw_series(LineSeries::new(
        [(across.start, axes.level), (across.end, axes.level)],
        INK,
    ))?;
    chart.draw_series(LineSeries::new(points, MODEL.stroke_width(2)))?;
    Ok(())
}
