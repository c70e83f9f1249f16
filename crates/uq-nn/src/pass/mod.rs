//! A tile of rows on its way forward through a stack, and their slopes on the way back. It
//! allocates only when it is made.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::mem::{swap, take};

use crate::layers::conv::Conv;
use crate::layers::dropout;
use crate::stack::{Operation, Stack};

/// A prediction's dense layers always take this many rows at a time.
/// Products of other sizes would round differently, and a row's result would depend on its batch.
const TOGETHER: usize = 4;

/// About as many values as stay in a core's own cache.
const CACHED: usize = 1 << 17;

#[derive(Debug)]
pub(crate) struct Pass<'a> {
    stack: &'a Stack,
    is_training: bool,
    /// The most rows.
    pub(crate) capacity: usize,
    rows: usize,
    /// The inputs, and then the outputs of each stage. An activation works in place.
    values: Vec<Vec<f32>>,
    /// For each stage, which of those is its input.
    sources: Vec<usize>,
    /// What each stage's backward pass needs: slopes, a mask or winners. A convolution has its room
    /// to work here.
    memories: Vec<Vec<f32>>,
    /// The loss's slopes after a stage, and before it.
    slopes: [Vec<f32>; 2],
    /// Each convolution's tables, by its stage.
    convolutions: BTreeMap<usize, Conv>,
    /// What each row's dropout masks are made from. With none, nothing is dropped.
    pub(crate) keys: Vec<u32>,
}

impl<'a> Pass<'a> {
    pub(crate) fn for_training(stack: &'a Stack) -> Self {
        Self::new(stack, true, 256)
    }

    pub(crate) fn for_prediction(stack: &'a Stack, rows: usize) -> Self {
        Self::new(stack, false, rows.min(64))
    }

    fn new(stack: &'a Stack, is_training: bool, rows: usize) -> Self {
        let sizes = || stack.steps.iter().map(|stage| stage.output.size());
        let fitting = (CACHED / sizes().sum::<usize>()).max(1).next_power_of_two();
        let capacity = fitting.min(rows.max(1));
        let room = |size: usize| vec![0.0; size * capacity];
        // Rows past the last are room for a dense layer to work on.
        let slack = |size: usize| vec![0.0; size * capacity.next_multiple_of(TOGETHER)];
        let (mut values, mut sources) = (vec![slack(stack.input().size())], Vec::new());
        let (mut memories, mut convolutions) = (Vec::new(), BTreeMap::new());
        for stage in &stack.steps {
            sources.push(values.len() - 1);
            let size = stage.output.size();
            memories.push(match stage.operation {
                Operation::Activation(_) if is_training => room(size),
                Operation::Pool(_) | Operation::Dropout(_) => room(size),
                Operation::Conv(window, channels) => {
                    vec![
                        0.0;
                        convolutions
                            .entry(memories.len())
                            .or_insert(Conv::new(window, channels))
                            .room()
                    ]
                }
                _ => Vec::new(),
            });
            if !matches!(stage.operation, Operation::Activation(_)) {
                values.push(slack(size));
            }
        }
        let widest = if is_training { sizes().max().unwrap_or(0) } else { 0 };
        Self {
            stack,
            is_training,
            capacity,
            rows: 0,
            values,
            sources,
            memories,
            slopes: [room(widest), room(widest)],
            convolutions,
            keys: Vec::with_capacity(capacity),
        }
    }

    /// Starts on so many rows, and returns the places to put them.
    pub(crate) fn inputs(&mut self, rows: usize) -> impl Iterator<Item = &mut [f32]> {
        self.rows = rows;
        self.keys.clear();
        self.values[0].chunks_exact_mut(self.stack.input().size()).take(rows)
    }

    /// What the output layer sums, for each row.
    pub(crate) fn features(&self) -> impl Iterator<Item = &[f32]> {
        let features = &self.values[self.values.len() - 2];
        features.chunks_exact(self.stack.last().input.size()).take(self.rows)
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &[f32]> {
        self.values[self.values.len() - 1].chunks_exact(self.stack.outputs()).take(self.rows)
    }

    /// Runs the stages from the `first` on. To run again, start at one that is not an activation.
    pub(crate) fn forward(&mut self, parameters: &[f32], first: usize) {
        for (index, stage) in self.stack.steps.iter().enumerate().skip(first) {
            let (own, memory) = (&parameters[stage.parameters.clone()], &mut self.memories[index]);
            let (before, after) = self.values.split_at_mut(self.sources[index] + 1);
            let (input, output) = (&mut before[self.sources[index]], &mut after[0]);
            let (rows, inputs, outputs) = (self.rows, stage.input.size(), stage.output.size());
            match stage.operation {
                Operation::Dense(dense) => {
                    let group = if self.is_training { rows } else { TOGETHER };
                    let groups =
                        input.chunks(group * inputs).zip(output.chunks_mut(group * outputs));
                    groups
                        .take(rows.div_ceil(group))
                        .for_each(|(input, output)| dense.forward(own, input, output));
                }
                Operation::Conv(..) => {
                    self.convolutions[&index].forward(own, &input[..rows * inputs], output, memory)
                }
                Operation::Pool(pool) => pool.forward(&input[..rows * inputs], output, memory),
                Operation::Activation(activation) => {
                    let slopes = self.is_training.then_some(&mut memory[..]);
                    activation.forward(&mut input[..rows * inputs], slopes);
                }
                Operation::Dropout(rate) => {
                    output[..rows * outputs].copy_from_slice(&input[..rows * inputs]);
                    for (mask, &key) in memory.chunks_exact_mut(outputs).zip(&self.keys) {
                        dropout::fill(mask, rate, dropout::derive(key, index as u32));
                    }
                    dropout::scale(&mut output[..self.keys.len() * outputs], memory);
                }
            }
        }
    }

    /// Adds to the `gradient` of the rows' summed loss, and returns that loss. `loss` gets a row's
    /// number and outputs, and writes its slopes in them.
    pub(crate) fn backward(
        &mut self,
        parameters: &[f32],
        gradient: &mut [f32],
        mut loss: impl FnMut(usize, &[f32], &mut [f32]) -> f64,
    ) -> f64 {
        let ([mut later, mut spare], stages) = (take(&mut self.slopes), &self.stack.steps);
        let rows = self.outputs().zip(later.chunks_exact_mut(self.stack.outputs())).enumerate();
        let total = rows.map(|(row, (outputs, slopes))| loss(row, outputs, slopes)).sum();
        for (index, stage) in stages.iter().enumerate().rev() {
            let (own, gradient) =
                (&parameters[stage.parameters.clone()], &mut gradient[stage.parameters.clone()]);
            let input = &self.values[self.sources[index]][..self.rows * stage.input.size()];
            let (slopes, memory) =
                (&mut later[..self.rows * stage.output.size()], &mut self.memories[index]);
            match stage.operation {
                Operation::Dense(dense) => dense.learn(input, slopes, gradient),
                Operation::Conv(..) => {
                    self.convolutions[&index].learn(input, slopes, gradient, memory)
                }
                _ => {}
            }
            // Nothing is to be learnt before the first parameters.
            if stage.parameters.start == 0 {
                break;
            }
            let earlier = &mut spare[..input.len()];
            match stage.operation {
                Operation::Dense(dense) => dense.backward(own, slopes, earlier),
                Operation::Conv(..) => {
                    self.convolutions[&index].backward(own, slopes, earlier, memory)
                }
                Operation::Pool(pool) => pool.backward(memory, slopes, earlier),
                Operation::Dropout(_) if self.keys.is_empty() => continue,
                Operation::Activation(_) | Operation::Dropout(_) => {
                    dropout::scale(slopes, memory);
                    continue;
                }
            }
            swap(&mut later, &mut spare);
        }
        self.slopes = [later, spare];
        total
    }
}
