//! Fitting a pipeline to a table.

use std::path::PathBuf;

use uq_calibrate::{Conformal, Score};
use uq_table::{ColumnSelection, Result, Schema, TableSource};

use crate::model::{AnyModel, ModelConfig, create_merge_error, create_update_error};
use crate::pipeline::{Pipeline, PredictOptions};
use crate::predict::prediction::Estimate;
use crate::training::data::TrainingData;
use crate::training::plan::{ColumnSource, ReadPlan};
use crate::training::reader::read_training_data;
use crate::training::task::{FitEvent, FitObserver, FitTask};
use crate::warning::Warning;

/// The parameters of a fit that do not depend on the model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FitConfig {
    /// The default nominal coverage of the model's intervals, which is otherwise 0.95.
    pub level: Option<f64>,
    /// Split conformal calibration.
    pub calibrate: Option<ConformalConfig>,
    /// The seed of every random choice.
    pub seed: u64,
    /// Where a table of over 4 MiB is kept during the fit, in an unnamed file at 8 bytes a value. By
    /// default it is the system's temporary directory, which may be in memory.
    pub spool_directory: Option<PathBuf>,
}

/// The parameters of split conformal calibration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConformalConfig {
    /// The fraction of the rows to hold out, up to 100,000 rows.
    pub fraction: f64,
    /// The nonconformity score of a number. Classes have their own.
    pub score: Score,
}

/// The result of a fit.
#[non_exhaustive]
pub struct FitResult {
    /// The model and its schema.
    pub pipeline: Pipeline,
    /// The number of rows that it was fitted to, without incomplete and held-out rows.
    pub row_count: usize,
}

impl Pipeline {
    /// Infers the schema of a table, and fits a model to its complete rows.
    ///
    /// # Errors
    /// If the table cannot be read or does not suit the model, or the fit fails.
    pub fn fit(
        source: TableSource,
        columns: &ColumnSelection,
        model: &dyn ModelConfig,
        config: &FitConfig,
        observer: &dyn FitObserver,
    ) -> Result<FitResult> {
        let plan = ReadPlan::new(ColumnSource::Selection(columns), model.get_requirements());
        run_fit(source, &plan, config, observer, &|task| model.fit_model(task))
    }

    /// Fits another table with this model's schema and hyperparameters, so that the two can be
    /// [merged](Self::merge).
    ///
    /// # Errors
    /// If the model cannot be merged, the table does not match the schema, or the fit fails.
    pub fn fit_like(
        &self,
        source: TableSource,
        config: &FitConfig,
        observer: &dyn FitObserver,
    ) -> Result<FitResult> {
        let model = self.get_model().filter(|model| model.get_capabilities().is_mergeable);
        let model = model.ok_or_else(create_merge_error)?;
        let mut schema = self.columns.schema.clone();
        schema.clear_ranges();
        let plan = ReadPlan::from_schema(&schema, model.get_family());
        run_fit(source, &plan, config, observer, &|task| model.fit_like_model(task))
    }

    /// This variational GP, conditioned on the rows of another table.
    ///
    /// # Errors
    /// If the model cannot be updated, or the table does not match the schema.
    pub fn fit_update(
        &self,
        source: TableSource,
        config: &FitConfig,
        observer: &dyn FitObserver,
    ) -> Result<FitResult> {
        let model = self.get_model().filter(|model| model.get_capabilities().is_updatable);
        let model = model.ok_or_else(create_update_error)?;
        let plan = ReadPlan::from_schema(&self.columns.schema, model.get_family());
        run_fit(source, &plan, config, observer, &|task| model.update_model(task))
    }
}

fn run_fit(
    source: TableSource,
    plan: &ReadPlan<'_>,
    config: &FitConfig,
    observer: &dyn FitObserver,
    fit_model: &dyn Fn(FitTask<'_>) -> Result<AnyModel>,
) -> Result<FitResult> {
    config.level.map_or(Ok(()), |level| uq_core::check::probability("level", level))?;
    if let Some(ConformalConfig { fraction, .. }) = config.calibrate {
        uq_core::check::probability("calibrate", fraction)?;
    }
    let read_options = source.options.clone();
    let spool_directory = config.spool_directory.clone().unwrap_or_else(std::env::temp_dir);
    let mut data = read_training_data(source, plan, spool_directory, observer)?;
    config.calibrate.inspect(|calibrate| data.hold_out_rows(calibrate.fraction, config.seed));

    let mut schema: Schema = data.get_schema().clone();
    schema.level = config.level.or(schema.level);
    let names = schema.to_column_names();
    let task =
        FitTask { data: &data, names, seed: config.seed, read_options: &read_options, observer };
    let mut pipeline = Pipeline::from_model(fit_model(task)?)?;

    if let Some(ConformalConfig { score, .. }) = config.calibrate {
        let conformal = compute_conformal_scores(&pipeline, &data, score)?;
        let (row_count, level) = (conformal.rows(), pipeline.get_level());
        observer.handle_event(FitEvent::Calibrated { row_count });
        if conformal.threshold(level)?.is_infinite() {
            observer.handle_event(Warning::TooFewCalibrationRows { row_count, level }.into());
        }
        pipeline.conformal = Some(conformal);
    }
    Ok(FitResult { pipeline, row_count: data.count_rows() })
}

/// The nonconformity scores of the held-out rows.
fn compute_conformal_scores(
    pipeline: &Pipeline,
    data: &TrainingData,
    score: Score,
) -> Result<Conformal> {
    let (mut numbers, mut classes) = (Vec::new(), Vec::new());
    data.visit_held_out_batches(&mut |batch| {
        let predictions =
            pipeline.predict_queries(&batch.to_queries(), PredictOptions::default())?;
        for (prediction, &target) in predictions.into_iter().zip(batch.get_targets()) {
            match prediction.map(|prediction| prediction.estimate) {
                Some(Estimate::Distribution { prediction, .. }) => {
                    numbers.push((prediction, target))
                }
                Some(Estimate::Classes { probabilities, .. }) => {
                    classes.push((probabilities, target as usize));
                }
                Some(Estimate::Mean { .. }) | None => {}
            }
        }
        Ok(())
    })?;
    Ok(match pipeline.columns.schema.get_classes() {
        Some(_) => Conformal::of_classes(classes)?,
        None => Conformal::of_numbers(score, numbers)?,
    })
}
