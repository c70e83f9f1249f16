//! Between PyTorch's named tensors and a stack's one vector of parameters.

use std::collections::BTreeMap;

use uq_core::{Error, Result, Scale, check};

use super::{SCALES, Tensor, Weights};
use crate::scaling::Scaling;
use crate::stack::{Stack, Stage};
use crate::{Activation, Layer, Shape};

fn to_weights_error(reason: String) -> Error {
    Error::Unsupported { operation: "use these weights", reason }
}

/// A tensor's dimensions, such as `[20, 24]`.
fn format_shape(shape: &[usize]) -> String {
    format!("[{}]", shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
}

impl Weights {
    /// The names of the modules that have weights, in order: `2` comes before `10`.
    fn owners(&self) -> Vec<&str> {
        let mut owners: Vec<&str> =
            self.tensors.keys().filter_map(|name| name.strip_suffix("weight")).collect();
        let number = |part: &str| (part.parse::<u64>().ok(), part.to_owned());
        owners.sort_by_cached_key(|owner| owner.split('.').map(number).collect::<Vec<_>>());
        owners
    }

    /// The number of outputs of the last module.
    pub(crate) fn outputs(&self) -> Option<usize> {
        self.tensors[&format!("{}weight", self.owners().last()?)].shape.first().copied()
    }

    pub(crate) fn parameters(&self, stack: &Stack) -> Result<Vec<f32>> {
        let (owners, refuse) = (self.owners(), |reason| Err(to_weights_error(reason)));
        let is_known = |name: &&String| {
            SCALES.contains(&name.as_str())
                || name.ends_with("weight")
                || name.strip_suffix("bias").is_some_and(|owner| owners.contains(&owner))
        };
        if let Some(name) = self.tensors.keys().find(|name| !is_known(name)) {
            return refuse(format!(
                "the tensor `{name}` belongs to no Linear, Conv1d or Conv2d; take its module out"
            ));
        }
        // Other names would leave the order to a guess.
        let stem = |owner: &str| owner.replace(|c: char| c.is_ascii_digit() || c == '.', "");
        if let Some(pair) = owners.windows(2).find(|pair| stem(pair[0]) != stem(pair[1])) {
            return refuse(format!(
                "the names `{}weight` and `{}weight` do not say which comes first; save an nn.Sequential of the modules",
                pair[0], pair[1]
            ));
        }
        let stages: Vec<_> =
            (1..).zip(&stack.stages).filter(|own| own.1.sums().is_some()).collect();
        if stages.len() != owners.len() {
            return refuse(format!(
                "the file has weights for {} layers, and the layers given need {}; describe every module but the last Linear",
                owners.len(),
                stages.len()
            ));
        }
        let mut parameters = vec![0.0; stack.parameters()];
        for (owner, (number, stage)) in owners.into_iter().zip(stages) {
            let own = &mut parameters[stage.parameters.clone()];
            for (part, shape, places) in layout(stage) {
                let Some(tensor) = self.tensors.get(&format!("{owner}{part}")) else { continue };
                if tensor.shape != shape {
                    let advice = if number == stack.stages.len() {
                        "check the layers, and that the outputs suit the family"
                    } else {
                        "check the layers and the inputs"
                    };
                    return refuse(format!(
                        "layer {number}, {}: it needs a {part} of shape {}, and `{owner}{part}` has {}; {advice}",
                        stage.layer,
                        format_shape(&shape),
                        format_shape(&tensor.shape)
                    ));
                }
                places
                    .into_iter()
                    .zip(&tensor.values)
                    .for_each(|(place, &value)| own[place] = value as f32);
            }
        }
        Ok(parameters)
    }

    pub(crate) fn scaling(&self, stack: &Stack) -> Result<Scaling> {
        let scales = |names: &[&str], count: usize| {
            let [centres, spreads] = [(names[0], 0.0), (names[1], 1.0)].map(|(name, usual)| {
                let values =
                    self.tensors.get(name).map_or(vec![usual; count], |own| own.values.clone());
                let reason = || format!("`{name}` needs {count} values, and has {}", values.len());
                if values.len() == count { Ok(values) } else { Err(to_weights_error(reason())) }
            });
            let scale = |(centre, spread)| Scale { centre, spread };
            Ok::<Vec<Scale>, Error>(centres?.into_iter().zip(spreads?).map(scale).collect())
        };
        let scaling = Scaling {
            inputs: scales(&SCALES[..2], stack.input().channels())?,
            target: scales(&SCALES[2..], 1)?[0],
        };
        scaling.validate().map(|()| scaling)
    }

    pub(crate) fn of(stack: &Stack, parameters: &[f32], scaling: &Scaling) -> Self {
        let (mut tensors, mut modules) = (BTreeMap::new(), Vec::new());
        for stage in &stack.stages {
            if matches!(stage.layer, Layer::Dense(_)) && !matches!(stage.input, Shape::Flat(_)) {
                modules.push("nn.Flatten()".into());
            }
            for (part, shape, places) in layout(stage) {
                let values = places
                    .into_iter()
                    .map(|place| parameters[stage.parameters.start + place].into());
                tensors.insert(
                    format!("{}.{part}", modules.len()),
                    Tensor { shape, values: values.collect() },
                );
            }
            modules.push(module(stage));
        }
        // The inputs' scales are shaped to broadcast over a batch.
        let shape = stack.input().with(scaling.inputs.len(), [1, 1]).sizes();
        for (names, scales, shape) in
            [(&SCALES[..2], &scaling.inputs[..], shape), (&SCALES[2..], &[scaling.target], vec![1])]
        {
            if scales.iter().any(|&scale| scale != Scale::IDENTITY) {
                // An input that never moved has no effect, as if its unit were vast.
                let spread =
                    |scale: &Scale| if scale.is_flat() { check::LARGEST } else { scale.spread };
                let (centres, spreads) =
                    scales.iter().map(|scale| (scale.centre, spread(scale))).unzip();
                tensors.insert(names[0].into(), Tensor { shape: shape.clone(), values: centres });
                tensors.insert(names[1].into(), Tensor { shape, values: spreads });
            }
        }
        Self { tensors, modules: Some(format!("nn.Sequential({})", modules.join(", "))) }
    }
}

/// A stage's tensors: each one's name, its shape, and the place of each value among the parameters.
fn layout(stage: &Stage) -> Vec<(&'static str, Vec<usize>, Vec<usize>)> {
    let Some(sums) = stage.sums() else { return Vec::new() };
    let outputs = stage.output.channels();
    let sizes =
        if matches!(stage.layer, Layer::Dense(_)) { vec![sums.size()] } else { sums.sizes() };
    let place = move |output: usize, input: usize| input * outputs + output;
    let weights =
        (0..outputs).flat_map(|output| sums.channels_last().map(move |input| place(output, input)));
    vec![
        ("weight", [vec![outputs], sizes].concat(), weights.collect()),
        ("bias", vec![outputs], (0..outputs).map(|output| place(output, sums.size())).collect()),
    ]
}

fn module(stage: &Stage) -> String {
    let axes = stage.input.sizes().len() - 1;
    match stage.layer {
        Layer::Dense(units) => format!("nn.Linear({}, {units})", stage.input.size()),
        Layer::Conv { channels, size, stride, padding } => {
            format!(
                "nn.Conv{axes}d({}, {channels}, {size}, {stride}, {padding})",
                stage.input.channels()
            )
        }
        Layer::MaxPool { size, stride } => format!("nn.MaxPool{axes}d({size}, {stride})"),
        Layer::AvgPool { size, stride } => format!("nn.AvgPool{axes}d({size}, {stride})"),
        Layer::GlobalPool => format!("nn.AdaptiveAvgPool{axes}d(1)"),
        Layer::Dropout(rate) => format!("nn.Dropout({rate})"),
        Layer::Activation(activation) => match activation {
            Activation::Relu => "nn.ReLU()",
            Activation::LeakyRelu => "nn.LeakyReLU()",
            Activation::Sigmoid => "nn.Sigmoid()",
            Activation::Tanh => "nn.Tanh()",
            Activation::Softplus => "nn.Softplus()",
            Activation::Silu => "nn.SiLU()",
            Activation::Gelu => "nn.GELU()",
        }
        .into(),
    }
}
