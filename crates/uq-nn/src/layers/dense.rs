//! Weighted sums. The parameters are a matrix with a row for each output, stored column by column,
//! whose last column is the bias.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use uq_core::simd::vectorised;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Dense {
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
}

/// `values` as a matrix whose columns have so many entries.
fn columns(values: &[f32], height: usize) -> MatRef<'_, f32> {
    MatRef::from_column_major_slice(values, height, values.len() / height)
}

/// Writes or adds the product of `a` and `b` to the columns in `result`.
fn multiply(result: &mut [f32], how: Accum, a: MatRef<'_, f32>, b: MatRef<'_, f32>) {
    let result = MatMut::from_column_major_slice_mut(result, a.nrows(), b.ncols());
    matmul(result, how, a, b, 1.0, Par::Seq);
}

impl Dense {
    pub(crate) fn forward(self, parameters: &[f32], input: &[f32], output: &mut [f32]) {
        let (weights, bias) = parameters.split_at(self.inputs * self.outputs);
        fill_rows(output, bias);
        multiply(output, Accum::Add, columns(weights, self.outputs), columns(input, self.inputs));
    }

    /// Adds to the `gradient` of the parameters, given the loss's slopes in the outputs.
    pub(crate) fn learn(self, input: &[f32], slopes: &[f32], gradient: &mut [f32]) {
        let (weights, bias) = gradient.split_at_mut(self.inputs * self.outputs);
        let input = columns(input, self.inputs).transpose();
        multiply(weights, Accum::Add, columns(slopes, self.outputs), input);
        add_rows(bias, slopes);
    }

    /// Writes the loss's slopes in the inputs.
    pub(crate) fn backward(self, parameters: &[f32], slopes: &[f32], earlier: &mut [f32]) {
        let weights = columns(&parameters[..self.inputs * self.outputs], self.outputs);
        multiply(earlier, Accum::Replace, weights.transpose(), columns(slopes, self.outputs));
    }
}

/// Sets each of the `rows` to the `bias`.
pub(super) fn fill_rows(rows: &mut [f32], bias: &[f32]) {
    rows[..bias.len()].copy_from_slice(bias);
    // Doubling takes few copies, however short a row is.
    let mut filled = bias.len();
    while filled < rows.len() {
        rows.copy_within(..filled.min(rows.len() - filled), filled);
        filled *= 2;
    }
}

/// Adds each of the `rows` to the `sums`.
pub(super) fn add_rows(sums: &mut [f32], rows: &[f32]) {
    let width = sums.len();
    let (vectors, rest) = sums.as_chunks_mut::<16>();
    vectorised(
        #[inline(always)]
        || {
            for (index, vector) in vectors.iter_mut().enumerate() {
                let mut sums = *vector;
                for row in rows.chunks_exact(width) {
                    sums.iter_mut()
                        .zip(&row[16 * index..16 * index + 16])
                        .for_each(|(sum, value)| *sum += value);
                }
                *vector = sums;
            }
        },
    );
    for (sum, column) in rest.iter_mut().rev().zip((0..width).rev()) {
        *sum += rows.chunks_exact(width).map(|row| row[column]).sum::<f32>();
    }
}
