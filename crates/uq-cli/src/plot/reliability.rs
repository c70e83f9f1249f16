//! Whether stated probabilities came true: a calibration curve beside a histogram.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use uq_pipeline::calibrate::{ClassScores, Scores};

use super::canvas::{
    BAND, FONT, INK, MODEL, configure_grid, format_percent, sanitize_label, save_svg,
};

struct Panels<'a> {
    curve: Vec<(f64, f64)>,
    /// Each bar's left end, and its share of the rows.
    bars: Vec<(f64, f64)>,
    bar_width: f64,
    /// Whether the bars should all be as high.
    should_be_flat: bool,
    /// Each panel's title, and what its axes show.
    words: [[&'a str; 3]; 2],
}

pub(crate) fn save_reliability(path: &Path, scores: &Scores, target: &str) -> Result<()> {
    let (pit, target) = (scores.pit(), sanitize_label(target));
    let (middle, bar_width) = (pit.len() / 2, (pit.len() as f64).recip());
    let inside =
        |bins: usize| (bins as f64 / middle as f64, pit[middle - bins..middle + bins].iter().sum());
    let (held, place) =
        (format!("share of {target} inside"), format!("predicted probability below {target}"));
    draw(
        path,
        &Panels {
            curve: (0..=middle).map(inside).collect(),
            bars: pit
                .iter()
                .enumerate()
                .map(|(bin, &share)| (bin as f64 * bar_width, share))
                .collect(),
            bar_width,
            should_be_flat: true,
            words: [
                ["Calibration", "level of the central interval", &held],
                ["PIT histogram", &place, "share of the rows"],
            ],
        },
    )
}

pub(crate) fn save_class_reliability(
    path: &Path,
    scores: &ClassScores,
    target: &str,
) -> Result<()> {
    let (bins, stated) =
        (scores.curve(), format!("probability of the likeliest {}", sanitize_label(target)));
    draw(
        path,
        &Panels {
            curve: bins.iter().map(|bin| (bin.confidence, bin.accuracy)).collect(),
            bars: bins
                .iter()
                .map(|bin| ((15.0 * bin.confidence).floor().min(14.0) / 15.0, bin.share))
                .collect(),
            bar_width: 1.0 / 15.0,
            should_be_flat: false,
            words: [
                ["Calibration", &stated, "share that was right"],
                ["Confidence", &stated, "share of the rows"],
            ],
        },
    )
}

fn draw(path: &Path, panels: &Panels<'_>) -> Result<()> {
    let Panels { curve, bars, bar_width, .. } = panels;
    let tops = [1.0, 1.15 * bars.iter().fold(*bar_width, |most, bar| most.max(bar.1))];
    save_svg(path, (1000, 480), |area| {
        for (index, (area, [title, x, y])) in
            area.split_evenly((1, 2)).iter().zip(panels.words).enumerate()
        {
            let mut chart = ChartBuilder::on(area)
                .caption(title, (FONT.0, 20))
                .margin(22)
                .x_label_area_size(48)
                .y_label_area_size(66)
                .build_cartesian_2d(0.0..1.0, 0.0..tops[index])?;
            configure_grid(&mut chart, [6, 6])
                .x_label_formatter(&format_percent)
                .y_label_formatter(&format_percent)
                .x_desc(x)
                .y_desc(y)
                .draw()?;
            if index == 0 {
                chart.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], INK))?;
                chart.draw_series(
                    LineSeries::new(curve.clone(), MODEL.filled().stroke_width(2)).point_size(3),
                )?;
                continue;
            }
            for style in [BAND.filled(), MODEL.into()] {
                chart.draw_series(bars.iter().map(|&(x, share)| {
                    Rectangle::new([(x, 0.0), (x + bar_width, share)], style)
                }))?;
            }
            if panels.should_be_flat {
                chart.draw_series(LineSeries::new([(0.0, *bar_width), (1.0, *bar_width)], INK))?;
            }
        }
        Ok(())
    })
}
