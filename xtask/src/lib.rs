//! Runs the manual's Rust examples with the tests. Cargo runs doctests only in a library.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/streaming.md")]
#[doc = include_str!("../../docs/gaussian-processes.md")]
#[doc = include_str!("../../docs/sparse-gp.md")]
#[doc = include_str!("../../docs/optimisers.md")]
#[doc = include_str!("../../docs/glm.md")]
#[doc = include_str!("../../docs/calibration.md")]
#[doc = include_str!("../../docs/networks.md")]
#[doc = include_str!("../../docs/scale.md")]
#[doc = include_str!("../../docs/model-files.md")]
#[doc = include_str!("../../docs/pipeline.md")]
struct Manual;
