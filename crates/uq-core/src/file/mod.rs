//! Model files: versioned, checksummed, and replaced atomically.
//!
//! A saved kind implements [`Persist`] with [`encode`] and [`ModelFile::decode`], and gets its
//! inherent `save`, `load` and `from_file` from [`impl_file_methods!`](crate::impl_file_methods).
//! Its `migrate_v1_to_v2` function rewrites a format-1 body through [`ValueExt`].
//!
//! Deserialisation is strict for every derived struct, with no serde attribute: an unknown key and
//! a missing key are both errors. Do not use `serde(flatten)`, `untagged` or `tag` in a saved type:
//! serde buffers their contents, which bypasses those checks.

mod atomic;
mod container;
mod decoder;
mod embedded;
mod model_file;
mod persist;
mod value;

pub use atomic::{get_temp_file_prefix, replace};
pub use ciborium::Value;
pub use container::encode;
pub use decoder::count;
pub use embedded::{deserialize_model, migrate_model_file, serialize_model, wrap_format_1_body};
pub use model_file::{Migration, ModelFile};
pub use persist::{Persist, load, save, save_model};
pub use value::{ValueExt, to_value};

pub use crate::error::{FORMAT_VERSION as VERSION, FileProblem};
