//! For each saved type, a function that loads a file and returns its answers on `row_count` rows.

use std::hint::black_box;
use std::path::Path;

use uq_core::{Classifier, ColumnNames, Family, Model, ModelFile, Persist, Prediction, Result};
use uq_glm::{Case, Data, Glm, GlmClassifier, OnlineGlm, SgdGlm};
use uq_gp::{ExactGp, GpClassifier, SparseGp, VariationalGp};
use uq_nn::{Network, NetworkClassifier};
use uq_opt::{Dataset, Descent, FirstOrder, Newton, Optimiser, Real};
use uq_pipeline::Pipeline;
use uq_stream::{ClassStream, ConformalModel, Stream, StreamModel};

use crate::data::{
    FIRST_QUERY_ROW, get_class, get_inputs, get_label, get_stream_inputs, get_target, use_batch,
};
use crate::user_types::build_custom_kernel;

pub(crate) type Answers = Result<Vec<f64>>;

/// The number of rows that the recorded answers cover. Rounding differences grow with more rows.
pub(crate) const RECORDED_ROW_COUNT: usize = 3;

/// Enough rows for a stream to retune, retrain, run its horizon backtest and receive a new class.
pub(crate) const LONG_ROW_COUNT: usize = 32;

/// Concatenates the answers for `row_count` consecutive query rows.
pub(crate) fn collect_answers(
    row_count: usize,
    query_row: &mut dyn FnMut(usize) -> Answers,
) -> Answers {
    let rows = FIRST_QUERY_ROW..FIRST_QUERY_ROW + row_count;
    Ok(rows.map(query_row).collect::<Result<Vec<_>>>()?.concat())
}

fn summarise_prediction(prediction: Prediction) -> Answers {
    Ok(vec![prediction.mean(), prediction.sd(), prediction.interval(0.9)?.upper])
}

/// Callers index `names.inputs`, so a loaded model must have one name for each input.
fn assert_name_count(names: Option<&ColumnNames>) {
    assert!(names.is_none_or(|names| names.inputs.len() == 2));
}

fn predict_rows(model: &dyn Model, row_count: usize) -> Answers {
    collect_answers(row_count, &mut |row| {
        summarise_prediction(model.predict_one(&get_inputs(row))?)
    })
}

fn classify_rows(classifier: &dyn Classifier, row_count: usize) -> Answers {
    collect_answers(row_count, &mut |row| classifier.predict_one(&get_inputs(row)))
}

fn update_exact_gp(mut gp: ExactGp, row_count: usize) -> Answers {
    assert_name_count(gp.names());
    black_box((gp.kernel().formula(), gp.relevance().ok(), gp.leave_one_out().ok(), gp.jitter()));
    collect_answers(row_count, &mut |row| {
        summarise_prediction(gp.observe(&get_inputs(row), get_target(Family::Gaussian, row))?)
    })
}

pub(crate) fn query_exact_gp(path: &Path, row_count: usize) -> Answers {
    update_exact_gp(ExactGp::load(path)?, row_count)
}

pub(crate) fn query_custom_exact_gp(path: &Path, row_count: usize) -> Answers {
    update_exact_gp(ExactGp::load_with(path, build_custom_kernel())?, row_count)
}

pub(crate) fn query_sparse_gp(path: &Path, row_count: usize) -> Answers {
    let gp = SparseGp::load(path)?;
    assert_name_count(gp.names());
    black_box((gp.kernel().formula(), gp.inducing_points()));
    predict_rows(&gp, row_count)
}

pub(crate) fn query_custom_sparse_gp(path: &Path, row_count: usize) -> Answers {
    predict_rows(&SparseGp::load_with(path, build_custom_kernel())?, row_count)
}

pub(crate) fn query_gp_classifier(path: &Path, row_count: usize) -> Answers {
    classify_rows(&GpClassifier::load(path)?, row_count)
}

pub(crate) fn query_custom_gp_classifier(path: &Path, row_count: usize) -> Answers {
    classify_rows(&GpClassifier::load_with(path, build_custom_kernel())?, row_count)
}

pub(crate) fn query_variational_gp(path: &Path, row_count: usize) -> Answers {
    let mut gp = VariationalGp::load(path)?;
    let mut answers = predict_rows(&gp, row_count)?;
    let rows = FIRST_QUERY_ROW..FIRST_QUERY_ROW + row_count;
    answers.push(use_batch(rows, Family::Gaussian, |x, y| gp.update(x, y))?);
    Ok(answers)
}

pub(crate) fn query_glm(path: &Path, row_count: usize, case: Case) -> Answers {
    let glm = Glm::load(path)?;
    assert_name_count(glm.names());
    black_box((glm.summary(), glm.covariance()));
    collect_answers(row_count, &mut |row| {
        summarise_prediction(glm.predict_case(&get_inputs(row), case)?)
    })
}

pub(crate) fn query_glm_classifier(path: &Path, row_count: usize) -> Answers {
    let classifier = GlmClassifier::load(path)?;
    assert_name_count(classifier.names());
    black_box(classifier.summary(&[]));
    classify_rows(&classifier, row_count)
}

pub(crate) fn query_online_glm(path: &Path, row_count: usize, case: Case) -> Answers {
    let mut glm = OnlineGlm::load(path)?;
    black_box(glm.coefficients());
    collect_answers(row_count, &mut |row| {
        let target = get_target(Family::Poisson, row);
        summarise_prediction(glm.observe_case(&get_inputs(row), target, case)?)
    })
}

pub(crate) fn query_sgd_glm(path: &Path, row_count: usize) -> Answers {
    let mut glm = SgdGlm::load(path)?;
    black_box(glm.coefficients());
    let rows = FIRST_QUERY_ROW..FIRST_QUERY_ROW + row_count;
    use_batch(rows, Family::Gaussian, |x, y| glm.learn(&Data::new(x, y)))?;
    // A penalised model has no intervals.
    let upper_bounds = glm.intervals(0.9).into_iter().flatten().map(|interval| interval.upper);
    let means = collect_answers(row_count, &mut |row| {
        Ok(vec![glm.mean(&get_inputs(row), Case::default())?])
    });
    Ok(upper_bounds.chain(means?).collect())
}

pub(crate) fn query_conformal_network(path: &Path, row_count: usize) -> Answers {
    let ConformalModel { model, conformal } = ConformalModel::load(path)?;
    let network = Network::from_file(&model)?;
    collect_answers(row_count, &mut |row| {
        Ok(vec![conformal.interval(&network.predict_one(&get_inputs(row))?, 0.9)?.upper])
    })
}

pub(crate) fn query_conformal_classifier(path: &Path, row_count: usize) -> Answers {
    let ConformalModel { model, conformal } = ConformalModel::load(path)?;
    let mut answers = classify_rows(&GlmClassifier::from_file(&model)?, row_count)?;
    answers.push(conformal.threshold(0.9)?);
    Ok(answers)
}

pub(crate) fn query_network(path: &Path, row_count: usize) -> Answers {
    let network = Network::load(path)?;
    assert_name_count(network.names());
    black_box((network.describe(), network.weights(0).ok()));
    predict_rows(&network, row_count)
}

pub(crate) fn query_network_classifier(path: &Path, row_count: usize) -> Answers {
    let mut classifier = NetworkClassifier::load(path)?;
    black_box((classifier.describe(), classifier.weights(0).ok()));
    collect_answers(row_count, &mut |row| classifier.observe(&get_inputs(row), get_class(row)))
}

/// Returns the numbers in the model's JSON summary.
pub(crate) fn query_pipeline(path: &Path, _row_count: usize) -> Answers {
    let summary = Pipeline::from_file(&ModelFile::open(path)?)?.format_json().unwrap();
    Ok(summary.split([':', ',', '[', ']', '}']).filter_map(|token| token.parse().ok()).collect())
}

/// Every twentieth target is missing. Row 72 is an outlier, and a level shift starts at row 85.
pub(crate) fn observe_row<M: StreamModel>(stream: &mut Stream<M>, row: usize) -> Answers {
    let ((time, x), family) = (get_stream_inputs(row), stream.settings().family);
    let is_shifted = family != Family::Binomial && (row == 72 || row > 84);
    let y = get_target(family, row) + 50.0 * f64::from(is_shifted);
    let forecast = stream.observe_at(time, &x, (row % 20 != 15).then_some(y))?;
    Ok(vec![forecast.mean(), forecast.sd(), forecast.bounds.lower, forecast.bounds.upper])
}

pub(crate) fn query_stream<M: StreamModel>(path: &Path, row_count: usize) -> Answers {
    let mut stream = Stream::<M>::load(path)?;
    collect_answers(row_count, &mut |row| observe_row(&mut stream, row))
}

pub(crate) fn observe_class_row<M: StreamModel>(
    stream: &mut ClassStream<M>,
    row: usize,
) -> Answers {
    let (time, x) = get_stream_inputs(row);
    Ok(stream.observe_at(time, &x, Some(get_label(row)))?.probabilities)
}

pub(crate) fn query_class_stream<M: StreamModel>(path: &Path, row_count: usize) -> Answers {
    let mut stream = ClassStream::<M>::load(path)?;
    collect_answers(row_count, &mut |row| observe_class_row(&mut stream, row))
}

pub(crate) fn compute_squared_error<T: Real>(weights: &[T], row: usize, gradient: &mut [T]) -> f64 {
    let x = get_inputs(row);
    let fitted: f64 = weights.iter().zip(x).map(|(&weight, x)| weight.into() * x).sum();
    let error = fitted - get_target(Family::Gaussian, row);
    gradient.iter_mut().zip(x).for_each(|(entry, x)| *entry = T::of(error * x));
    0.5 * error * error
}

pub(crate) fn query_optimiser<T: Real>(path: &Path, row_count: usize) -> Answers {
    let mut optimiser = Optimiser::<T>::load(path)?;
    for row in 0..row_count {
        optimiser.observe(|weights, gradient| compute_squared_error(weights, row, gradient))?;
    }
    optimiser.set_limits(u64::MAX, optimiser.steps() + row_count as u64 / 2);
    if row_count > RECORDED_ROW_COUNT {
        optimiser.minimise(&Dataset::new(3000, compute_squared_error))?;
    }
    let upper_bounds = optimiser.intervals(0.9).into_iter().flatten().map(|bounds| bounds.upper);
    Ok(optimiser.solution().into_iter().map(Into::into).chain(upper_bounds).collect())
}

/// Returns the value, gradient and Hessian of Rosenbrock's function.
pub(crate) fn evaluate_rosenbrock(point: &[f64]) -> (f64, [f64; 2], [f64; 4]) {
    let (a, b) = (point[0], point[1]);
    let (first, second) = (b - a * a, 1.0 - a);
    let gradient = [-400.0 * a * first - 2.0 * second, 200.0 * first];
    let hessian = [2.0 + 800.0 * a * a - 400.0 * first, -400.0 * a, -400.0 * a, 200.0];
    (100.0 * first * first + second * second, gradient, hessian)
}

pub(crate) fn query_descent<M: FirstOrder>(path: &Path, row_count: usize) -> Answers {
    let mut search = Descent::<M>::load(path)?;
    collect_answers(row_count, &mut |_| {
        let (value, gradient, _) = evaluate_rosenbrock(&search.trial());
        search.tell(value, &gradient).map(|_| search.best().to_vec())
    })
}

pub(crate) fn query_newton(path: &Path, row_count: usize) -> Answers {
    let mut search = Newton::load(path)?;
    collect_answers(row_count, &mut |_| {
        let (value, gradient, hessian) = evaluate_rosenbrock(&search.trial());
        search.tell(value, &gradient, &hessian).map(|_| search.best().to_vec())
    })
}
