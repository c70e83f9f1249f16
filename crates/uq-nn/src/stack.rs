//! Layers whose shapes have been checked, and their places in one flat vector of parameters.

use std::ops::Range;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use uq_core::{Error, Result, check};

use crate::layers::dense::Dense;
use crate::layers::pool::Pool;
use crate::layers::window::Window;
use crate::{Activation, Layer, MAX_CLASSES, MAX_LAYERS, MAX_PARAMETERS, MAX_VALUES, Shape};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Dense(Dense),
    /// A window, and its number of channels.
    Conv(Window, usize),
    Pool(Pool),
    Activation(Activation),
    Dropout(f64),
}

#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub(crate) layer: Layer,
    pub(crate) operation: Operation,
    pub(crate) input: Shape,
    pub(crate) output: Shape,
    pub(crate) parameters: Range<usize>,
}

/// The hidden layers and the output layer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Outline", into = "Outline")]
pub(crate) struct Stack {
    pub(crate) stages: Vec<Stage>,
    /// The same in the order in which they run. A max pool goes before a rising activation, which
    /// gives the same result from fewer values.
    pub(crate) steps: Vec<Stage>,
}

/// The input's shape, the hidden layers and the number of outputs.
#[derive(Serialize, Deserialize)]
struct Outline(Shape, Vec<Layer>, usize);

impl Stage {
    fn new(layer: Layer, input: Shape, first: usize) -> Result<Self, String> {
        let pool = |window: Window, largest| {
            (Operation::Pool(Pool { window, largest }), window.output(input.channels()))
        };
        let (operation, output) = match layer {
            Layer::Dense(outputs) => {
                (Operation::Dense(Dense { inputs: input.size(), outputs }), Shape::Flat(outputs))
            }
            Layer::Conv { channels, size, stride, padding } => {
                let window = Window::new(input, size, stride, padding)?;
                if window.padded_size() > 4 * MAX_VALUES {
                    return Err("its padded input has over 16,777,216 values; pad less".into());
                }
                (Operation::Conv(window, channels), window.output(channels))
            }
            Layer::MaxPool { size, stride } => pool(Window::new(input, size, stride, 0)?, true),
            Layer::AvgPool { size, stride } => pool(Window::new(input, size, stride, 0)?, false),
            Layer::GlobalPool => pool(Window::whole(input)?, false),
            Layer::Activation(activation) => (Operation::Activation(activation), input),
            Layer::Dropout(rate) if (0.0..1.0).contains(&rate) => (Operation::Dropout(rate), input),
            Layer::Dropout(_) => return Err("its rate must be from 0 to below 1".into()),
        };
        if !(1..=MAX_VALUES).contains(&output.size()) {
            return Err(format!("it gives {output} values, and a layer may give 1 to 4,194,304"));
        }
        let mut stage = Self { layer, operation, input, output, parameters: first..first };
        let count =
            stage.sums().map_or(0, |sums| (sums.size() + 1).saturating_mul(output.channels()));
        stage.parameters.end = first.saturating_add(count);
        if stage.parameters.end > MAX_PARAMETERS {
            return Err(
                "it takes the network past 16,777,216 parameters; make it or its input smaller"
                    .into(),
            );
        }
        Ok(stage)
    }

    /// The shape of what each weighted sum runs over, if the layer has parameters.
    pub(crate) fn sums(&self) -> Option<Shape> {
        match self.operation {
            Operation::Dense(_) => Some(self.input),
            Operation::Conv(window, _) => Some(window.patch()),
            _ => None,
        }
    }
}

impl Stack {
    pub(crate) fn new(mut shape: Shape, hidden: &[Layer], outputs: usize) -> Result<Self> {
        if !(1..=MAX_VALUES).contains(&shape.size()) {
            return Err(Error::from_argument("shape", shape, "1 to 4,194,304 inputs"));
        }
        if hidden.len() > MAX_LAYERS {
            let found = format!("a list of {} layers", hidden.len());
            return Err(Error::from_argument("layers", found, "at most 1,024"));
        }
        let fits = outputs <= MAX_CLASSES;
        check::parameter("the number of outputs", outputs as f64, fits, "at most 1,024")?;
        let (mut stages, mut parameters, mut values) = (Vec::new(), 0, 0);
        for (number, &layer) in (1..).zip(hidden.iter().chain([&Layer::Dense(outputs)])) {
            let refuse = |reason| Error::Settings(format!("layer {number}, {layer}: {reason}"));
            let stage = Stage::new(layer, shape, parameters).map_err(refuse)?;
            (shape, parameters) = (stage.output, stage.parameters.end);
            values += shape.size();
            if values > 4 * MAX_VALUES {
                return Err(refuse(
                    "the layers up to it give over 16,777,216 values in all".into(),
                ));
            }
            stages.push(stage);
        }
        let mut steps = stages.clone();
        for at in 1..steps.len() {
            if let [
                Stage { layer: Layer::Activation(own), .. },
                Stage { layer: Layer::MaxPool { .. }, output, .. },
            ] = steps[at - 1..=at]
                && own.rises()
            {
                steps.swap(at - 1, at);
                (steps[at].input, steps[at].output) = (output, output);
            }
        }
        Ok(Self { stages, steps })
    }

    pub(crate) fn input(&self) -> Shape {
        self.stages[0].input
    }

    pub(crate) fn last(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }

    pub(crate) fn outputs(&self) -> usize {
        self.last().output.size()
    }

    pub(crate) fn parameters(&self) -> usize {
        self.last().parameters.end
    }

    /// The arithmetic operations that training takes for one row.
    pub(crate) fn work(&self) -> usize {
        self.stages.iter().map(|stage| 6 * stage.parameters.len() * stage.output.positions()).sum()
    }

    /// Random weights whose variance is about one over the number summed, and outputs near zero.
    pub(crate) fn start(&self, random: &mut impl RngExt) -> Vec<f32> {
        let mut parameters = Vec::with_capacity(self.parameters());
        for (index, stage) in self.stages.iter().enumerate() {
            let Some(inputs) = stage.sums().map(Shape::size) else { continue };
            let gain = if index + 1 == self.stages.len() { 0.1 } else { 1.7 };
            let reach = gain / (inputs as f32).sqrt();
            parameters.extend(stage.parameters.clone().map(|_| random.random_range(-reach..reach)));
        }
        parameters
    }
}

impl TryFrom<Outline> for Stack {
    type Error = Error;

    fn try_from(Outline(shape, hidden, outputs): Outline) -> Result<Self> {
        Self::new(shape, &hidden, outputs)
    }
}

impl From<Stack> for Outline {
    fn from(stack: Stack) -> Self {
        let hidden = &stack.stages[..stack.stages.len() - 1];
        Self(stack.input(), hidden.iter().map(|stage| stage.layer).collect(), stack.outputs())
    }
}
