//! Weights in and out, as safetensors in PyTorch's layout.

mod layout;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use uq_core::{Error, Result, check, file};

use crate::MAX_PARAMETERS;

const SCALES: [&str; 4] = ["input_centre", "input_spread", "target_centre", "target_spread"];

/// The `state_dict` of a PyTorch `nn.Sequential`, whose last module is a `Linear`.
///
/// It may also have the tensors `input_centre` and `input_spread`, with an entry for each input or
/// channel, and `target_centre` and `target_spread`. The network then takes (x − centre)/spread, and
/// its first output stands for centre + spread·output. Networks trained here have them.
#[derive(Clone, Debug)]
pub struct Weights {
    pub(crate) tensors: BTreeMap<String, Tensor>,
    /// The modules, as Python would make them.
    modules: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tensor {
    shape: Vec<usize>,
    pub(crate) values: Vec<f64>,
}

impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        self.tensors == other.tensors
    }
}

impl Weights {
    /// Reads a file that `safetensors.torch.save_file` wrote, or [`save`](Self::save).
    ///
    /// # Errors
    /// If it cannot be read, or is not safetensors with finite `float32` or `float64` values.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(9 * MAX_PARAMETERS as u64).read_to_end(&mut bytes));
        read.map_err(|cause| Error::Io { path: path.into(), cause })?;
        Self::decode(&bytes).map_err(|reason| Error::File {
            path: path.into(),
            problem: file::FileProblem::Needs(reason),
        })
    }

    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let whole = SafeTensors::deserialize(bytes).map_err(|error| {
            format!(
                "not a safetensors file of up to 16,777,216 parameters ({error}); write one with \
                 safetensors.torch.save_file(model.state_dict(), path)"
            )
        })?;
        let mut tensors = BTreeMap::new();
        for (name, view) in whole.iter().collect::<BTreeMap<_, _>>() {
            let values: Vec<f64> = match view.dtype() {
                Dtype::F32 => view
                    .data()
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&own| f32::from_le_bytes(own).into())
                    .collect(),
                Dtype::F64 => {
                    view.data().as_chunks().0.iter().map(|&own| f64::from_le_bytes(own)).collect()
                }
                _ if name.ends_with("num_batches_tracked") => {
                    return Err(format!(
                        "`{name}` belongs to a BatchNorm; fuse that into the layer before it"
                    ));
                }
                other => return Err(format!("`{name}` holds {other}; save model.float() instead")),
            };
            let most = if SCALES.contains(&name) { check::LARGEST } else { f32::MAX.into() };
            if !values.iter().all(|value| value.abs() <= most) {
                return Err(format!(
                    "`{name}` has a value that is not finite; train the network again"
                ));
            }
            tensors.insert(name.into(), Tensor { shape: view.shape().into(), values });
        }
        Ok(Self { tensors, modules: None })
    }

    /// Writes them as safetensors.
    ///
    /// # Errors
    /// If the file cannot be written. Any previous file is left whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let encode = |(name, tensor): (&String, &Tensor)| match SCALES.contains(&name.as_str()) {
            true => {
                (Dtype::F64, tensor.values.iter().flat_map(|value| value.to_le_bytes()).collect())
            }
            false => (
                Dtype::F32,
                tensor.values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect(),
            ),
        };
        let data: Vec<(Dtype, Vec<u8>)> = self.tensors.iter().map(encode).collect();
        let views = self.tensors.iter().zip(&data).map(|((name, tensor), (dtype, bytes))| {
            TensorView::new(*dtype, tensor.shape.clone(), bytes).map(|view| (name, view))
        });
        let notes =
            self.modules.clone().map(|modules| HashMap::from([("modules".into(), modules)]));
        (views.collect::<Result<Vec<_>, _>>())
            .and_then(|views| safetensors::serialize(views, notes))
            .map_err(io::Error::other)
            .and_then(|bytes| file::replace(path.as_ref(), &bytes))
            .map_err(|cause| Error::Io { path: path.as_ref().into(), cause })
    }

    /// For the weights of a fitted model, the Python expression of the `nn.Sequential` that they fit.
    pub fn modules(&self) -> Option<&str> {
        self.modules.as_deref()
    }
}
