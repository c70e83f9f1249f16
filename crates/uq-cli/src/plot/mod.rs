//! `--plot`: SVG plots of forecasts and of their calibration.

mod canvas;
mod predictions;
mod reliability;
mod series;
mod stream;
mod trace;

pub(crate) use canvas::parse_path;
pub(crate) use predictions::PredictionPlot;
pub(crate) use reliability::{save_class_reliability, save_reliability};
pub(crate) use stream::StreamPlot;
