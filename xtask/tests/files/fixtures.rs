//! The list of format-1 fixtures, grouped by the type that loads them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use uq_core::{Persist, Result};
use uq_glm::{Case, Glm, GlmClassifier, OnlineGlm, SgdGlm};
use uq_gp::{ExactGp, GpClassifier, OnlineGp, SparseGp, VariationalGp};
use uq_nn::{Network, NetworkClassifier, OnlineNetwork};
use uq_opt::{Descent, History, Newton, Optimiser, Steepest};
use uq_pipeline::Pipeline;
use uq_stream::{ClassStream, ConformalModel, Corrected, Stream};

use crate::queries::*;
use crate::user_types::{LinearModel, MovingAverage, UnitModel, build_custom_kernel};

pub(crate) const LIBRARY_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/files/format-1");
pub(crate) const COMMAND_DIRECTORY: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates/uq-cli/tests/command/format-1");

/// Loads the file at a path, and returns its answers on a number of rows.
type Query = fn(&Path, usize) -> Answers;

/// Loads the file at a path, and encodes the model in the current format.
type Resave = fn(&Path) -> Result<Vec<u8>>;

#[derive(Clone, Copy)]
pub(crate) struct Fixture {
    pub(crate) name: &'static str,
    directory: &'static str,
    pub(crate) query: Query,
    resave: Resave,
}

fn resave<T: Persist>(path: &Path) -> Result<Vec<u8>> {
    T::from_bytes(&fs::read(path).unwrap())?.to_bytes()
}

/// The functions for each type, and the names of its fixtures.
const GROUPS: &[(Query, Resave, &[&str])] = &[
    (
        query_exact_gp,
        resave::<ExactGp>,
        &["exact-gp", "exact-gp-cancelled", "exact-gp-known-noise", "exact-gp-updated"],
    ),
    (
        query_custom_exact_gp,
        |path| ExactGp::load_with(path, build_custom_kernel())?.to_bytes(),
        &["exact-gp-custom-kernel"],
    ),
    (
        query_sparse_gp,
        resave::<SparseGp>,
        &[
            "sparse-gp",
            "sparse-gp-binomial",
            "sparse-gp-dtc",
            "sparse-gp-fitc",
            "sparse-gp-gap",
            "sparse-gp-merged",
            "sparse-gp-overdispersed",
            "sparse-gp-regressors",
            "sparse-gp-subspace",
        ],
    ),
    (
        query_custom_sparse_gp,
        |path| SparseGp::load_with(path, build_custom_kernel())?.to_bytes(),
        &["sparse-gp-custom-kernel"],
    ),
    (query_gp_classifier, resave::<GpClassifier>, &["gp-classifier"]),
    (
        query_custom_gp_classifier,
        |path| GpClassifier::load_with(path, build_custom_kernel())?.to_bytes(),
        &["gp-classifier-custom-kernel"],
    ),
    (
        query_variational_gp,
        resave::<VariationalGp>,
        &["variational-gp", "variational-gp-empty", "variational-gp-tuned"],
    ),
    (
        |path, row_count| query_glm(path, row_count, Case::default()),
        resave::<Glm>,
        &[
            "glm",
            "glm-aliased",
            "glm-borrowed",
            "glm-cancelled",
            "glm-cloglog-hc1",
            "glm-elastic-net",
            "glm-firth",
            "glm-gamma-hc2",
            "glm-inverse-gaussian-newey-west",
            "glm-merged",
            "glm-negative-binomial",
            "glm-probit-hc0",
            "glm-sqrt-hc3",
            "glm-tweedie-newey-west",
        ],
    ),
    (
        |path, row_count| query_glm(path, row_count, Case::offset(0.3)),
        resave::<Glm>,
        &["glm-offset"],
    ),
    (
        |path, row_count| query_glm(path, row_count, Case::exposure(2.0)),
        resave::<Glm>,
        &["glm-exposure"],
    ),
    (
        |path, row_count| query_glm(path, row_count, Case::trials(5.0)),
        resave::<Glm>,
        &["glm-trials"],
    ),
    (
        query_glm_classifier,
        resave::<GlmClassifier>,
        &["glm-classifier", "glm-classifier-aliased", "glm-classifier-ridge"],
    ),
    (
        |path, row_count| query_online_glm(path, row_count, Case::default()),
        resave::<OnlineGlm>,
        &["online-glm", "online-glm-empty", "online-glm-gaussian", "online-glm-warm-up"],
    ),
    (
        |path, row_count| query_online_glm(path, row_count, Case::exposure(2.0)),
        resave::<OnlineGlm>,
        &["online-glm-exposure"],
    ),
    (query_sgd_glm, resave::<SgdGlm>, &["sgd-glm", "sgd-glm-elastic-net"]),
    (query_conformal_network, resave::<ConformalModel>, &["conformal", "conformal-absolute"]),
    (query_conformal_classifier, resave::<ConformalModel>, &["conformal-classifier"]),
    (
        query_network,
        resave::<Network>,
        &[
            "network",
            "network-cancelled",
            "network-convolutional",
            "network-laplace",
            "network-outlier",
            "network-overdispersed",
            "network-signal",
        ],
    ),
    (query_network_classifier, resave::<NetworkClassifier>, &["network-classifier"]),
    (
        query_stream::<OnlineGp>,
        resave::<Stream<OnlineGp>>,
        &[
            "streaming-gp",
            "streaming-gp-empty",
            "streaming-gp-fixed",
            "streaming-gp-hellinger",
            "streaming-gp-level-shift",
            "streaming-gp-oldest",
            "streaming-gp-pending",
            "streaming-gp-restart",
            "streaming-gp-seasonal",
            "streaming-gp-warm-up",
            "streaming-gp-weighted-kl",
        ],
    ),
    (
        query_stream::<OnlineGlm>,
        resave::<Stream<OnlineGlm>>,
        &[
            "streaming-glm",
            "streaming-glm-level-shift-pending",
            "streaming-glm-outliers",
            "streaming-glm-pending",
            "streaming-glm-rejected-target",
            "streaming-glm-sparse-targets",
        ],
    ),
    (
        query_stream::<OnlineNetwork>,
        resave::<Stream<OnlineNetwork>>,
        &["streaming-network", "streaming-network-untrained"],
    ),
    (query_stream::<MovingAverage>, resave::<Stream<MovingAverage>>, &["user-stream"]),
    (
        query_stream::<Corrected<UnitModel, OnlineGp>>,
        resave::<Stream<Corrected<UnitModel, OnlineGp>>>,
        &["corrected-stream"],
    ),
    (
        query_stream::<Corrected<LinearModel, OnlineGlm>>,
        resave::<Stream<Corrected<LinearModel, OnlineGlm>>>,
        &["corrected-stream-user-model"],
    ),
    (
        query_stream::<Corrected<Glm, OnlineGp>>,
        resave::<Stream<Corrected<Glm, OnlineGp>>>,
        &["corrected-stream-glm", "corrected-stream-logistic", "corrected-stream-poisson"],
    ),
    (
        query_stream::<Corrected<SparseGp, OnlineGp>>,
        resave::<Stream<Corrected<SparseGp, OnlineGp>>>,
        &["corrected-stream-sparse-gp"],
    ),
    (
        query_stream::<Corrected<VariationalGp, OnlineGp>>,
        resave::<Stream<Corrected<VariationalGp, OnlineGp>>>,
        &["corrected-stream-variational-gp"],
    ),
    (query_class_stream::<OnlineGp>, resave::<ClassStream<OnlineGp>>, &["streaming-gp-classifier"]),
    (
        query_class_stream::<OnlineGlm>,
        resave::<ClassStream<OnlineGlm>>,
        &["streaming-glm-classifier", "streaming-glm-classifier-pending"],
    ),
    (
        query_class_stream::<OnlineNetwork>,
        resave::<ClassStream<OnlineNetwork>>,
        &["streaming-network-classifier"],
    ),
    (
        query_class_stream::<Corrected<UnitModel, OnlineGp>>,
        resave::<ClassStream<Corrected<UnitModel, OnlineGp>>>,
        &["corrected-stream-classifier"],
    ),
    (
        query_class_stream::<Corrected<Glm, OnlineGp>>,
        resave::<ClassStream<Corrected<Glm, OnlineGp>>>,
        &["corrected-stream-classifier-glm"],
    ),
    (query_optimiser::<f32>, resave::<Optimiser<f32>>, &["optimiser-f32", "optimiser-f32-adamw"]),
    (
        query_optimiser::<f64>,
        resave::<Optimiser<f64>>,
        &[
            "optimiser-f64",
            "optimiser-f64-ac-sa",
            "optimiser-f64-angle-tests",
            "optimiser-f64-lasso",
            "optimiser-f64-narrow",
            "optimiser-f64-nesterov",
            "optimiser-f64-unified",
        ],
    ),
    (
        query_descent::<History>,
        resave::<Descent<History>>,
        &[
            "lbfgs",
            "lbfgs-converged",
            "lbfgs-invalid-start",
            "lbfgs-out-of-evaluations",
            "lbfgs-stalled",
        ],
    ),
    (query_descent::<Steepest>, resave::<Descent<Steepest>>, &["gradient-descent"]),
    (query_newton, resave::<Newton>, &["newton"]),
];

/// Lists the files that the libraries wrote.
pub(crate) fn list_library_fixtures() -> impl Iterator<Item = Fixture> {
    GROUPS.iter().flat_map(|&(query, resave, names)| {
        names.iter().map(move |name| Fixture { name, directory: LIBRARY_DIRECTORY, query, resave })
    })
}

/// Lists the files that the command wrote. The command's tests compare their recorded outputs.
pub(crate) fn list_command_fixtures() -> impl Iterator<Item = Fixture> {
    list_model_names(COMMAND_DIRECTORY).into_iter().map(|name| Fixture {
        name: name.leak(),
        directory: COMMAND_DIRECTORY,
        query: query_pipeline,
        resave: resave::<Pipeline>,
    })
}

pub(crate) fn list_all_fixtures() -> impl Iterator<Item = Fixture> {
    list_library_fixtures().chain(list_command_fixtures())
}

/// Lists the stems of the `.uq` files in `directory`.
pub(crate) fn list_model_names(directory: &str) -> BTreeSet<String> {
    let names = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter_map(|name| Some(name.to_str()?.strip_suffix(".uq")?.to_owned())).collect()
}

/// Each library fixture twice: with its bytes in format 1, and in the current format.
pub(crate) fn list_files() -> impl Iterator<Item = (Fixture, Vec<u8>)> {
    list_library_fixtures()
        .flat_map(|fixture| [(fixture, fixture.read_bytes()), (fixture, fixture.migrate_bytes())])
}

impl Fixture {
    pub(crate) fn get_path(&self) -> PathBuf {
        Path::new(self.directory).join(format!("{}.uq", self.name))
    }

    pub(crate) fn read_bytes(&self) -> Vec<u8> {
        fs::read(self.get_path()).unwrap()
    }

    /// Runs the fixture's query on a file that contains `bytes`.
    pub(crate) fn query_bytes(&self, bytes: &[u8], row_count: usize) -> Answers {
        (self.query)(write_temporary_file(bytes).path(), row_count)
    }

    /// Loads `bytes` as the fixture's type, and encodes the model in the current format.
    pub(crate) fn resave_bytes(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        (self.resave)(write_temporary_file(bytes).path())
    }

    /// Returns the fixture's file in the current format.
    pub(crate) fn migrate_bytes(&self) -> Vec<u8> {
        (self.resave)(&self.get_path()).unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }
}

fn write_temporary_file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

/// Compares `actual` with the numbers in the file at `path`, one on each line.
#[track_caller]
pub(crate) fn assert_matches_recording(actual: &[f64], path: &Path) {
    let text = fs::read_to_string(path).unwrap();
    let expected: Vec<f64> = text.lines().map(|line| line.parse().unwrap()).collect();
    assert_close(actual, &expected, path);
}

/// The tolerance allows for networks, which compute in `f32`, on processors with other vector
/// instructions.
#[track_caller]
pub(crate) fn assert_close(actual: &[f64], expected: &[f64], path: &Path) {
    let is_close =
        |(a, b): (&f64, &f64)| a == b || (a - b).abs() < 1e-4 * (0.1 + a.abs().min(b.abs()));
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{}: expected {expected:?}, found {actual:?}",
        path.display()
    );
}
