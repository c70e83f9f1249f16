use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

/// Draws each named series against its share of the stream.
pub(super) fn coverage(path: &Path, series: &[(String, Vec<f64>)]) -> Result<()> {
    let area = SVGBackend::new(path, (1000, 520)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("Coverage of the 95% intervals over the last 500 rows", ("sans-serif", 20))
        .margin(15)
        .x_label_area_size(40)
        .y_label_area_size(55)
        .build_cartesian_2d(0.0..1.25, 0.88..1.0)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc("share of the stream")
        .y_desc("coverage")
        .draw()?;
    for (index, (name, values)) in series.iter().enumerate() {
        let (colour, len) = (Palette99::pick(index).to_rgba(), values.len());
        let points = values
            .iter()
            .enumerate()
            .step_by(len.div_ceil(200))
            .map(|(i, &value)| (i as f64 / len as f64, value));
        let line = chart.draw_series(LineSeries::new(points, colour))?;
        line.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::MiddleRight)
        .background_style(WHITE)
        .draw()?;
    Ok(area.present()?)
}

/// Named lines, each of points (x, y).
pub(super) type Lines = Vec<(String, Vec<(f64, f64)>)>;

/// Draws the error against each named quantity, side by side.
pub(super) fn errors(path: &Path, title: &str, panels: &[(&str, Lines)]) -> Result<()> {
    let area = SVGBackend::new(path, (1200, 520)).into_drawing_area();
    area.fill(&WHITE)?;
    let areas = area.titled(title, ("sans-serif", 20))?.split_evenly((1, panels.len()));
    for (area, (quantity, lines)) in areas.iter().zip(panels) {
        let mut chart = ChartBuilder::on(area)
            .margin(15)
            .x_label_area_size(40)
            .y_label_area_size(55)
            .build_cartesian_2d(
                span(lines, |point| point.0).log_scale().base(2.0),
                0.0..span(lines, |point| point.1).end,
            )?;
        let label = |value: &f64| super::report::short(*value).to_string();
        chart
            .configure_mesh()
            .max_light_lines(0)
            .x_label_formatter(&label)
            .x_desc(*quantity)
            .y_desc("test RMSE")
            .draw()?;
        draw(&mut chart, lines)?;
    }
    Ok(area.present()?)
}

/// Draws each titled panel with logarithmic axes, three to a row.
pub(super) fn log_log(path: &Path, [x, y]: [&str; 2], panels: &[(String, Lines)]) -> Result<()> {
    let rows = panels.len().div_ceil(3);
    let area = SVGBackend::new(path, (1350, 400 * rows as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    for (area, (title, lines)) in area.split_evenly((rows, 3)).iter().zip(panels) {
        let mut chart = ChartBuilder::on(area)
            .caption(title, ("sans-serif", 18))
            .margin(15)
            .x_label_area_size(40)
            .y_label_area_size(55)
            .build_cartesian_2d(
                span(lines, |point| point.0).log_scale(),
                span(lines, |point| point.1).log_scale(),
            )?;
        let label = |value: &f64| format!("{value:.0e}");
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).x_label_formatter(&label).y_label_formatter(&label);
        mesh.x_desc(x).y_desc(y).draw()?;
        draw(&mut chart, lines)?;
    }
    Ok(area.present()?)
}

/// The range of one coordinate, with a margin.
fn span(lines: &Lines, pick: fn(&(f64, f64)) -> f64) -> Range<f64> {
    let values = || lines.iter().flat_map(|line| &line.1).map(pick).filter(|&value| value > 0.0);
    values().fold(f64::MAX, f64::min) / 1.2..values().fold(0.0, f64::max) * 1.2
}

fn draw<'a>(
    chart: &mut ChartContext<'a, SVGBackend<'a>, impl CoordTranslate<From = (f64, f64)>>,
    lines: &Lines,
) -> Result<()> {
    for (index, (name, points)) in lines.iter().enumerate() {
        let colour = Palette99::pick(index).stroke_width(2);
        let line =
            chart.draw_series(LineSeries::new(points.iter().copied(), colour).point_size(2))?;
        line.label(name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour));
    }
    let mut labels = chart.configure_series_labels();
    Ok(labels.position(SeriesLabelPosition::LowerLeft).background_style(WHITE.mix(0.8)).draw()?)
}
