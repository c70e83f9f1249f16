//! Max and average pooling.

use std::array::from_fn;

use uq_core::simd::vectorised;

use super::window::Window;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    pub(crate) window: Window,
    /// Whether it takes the largest value, and not the mean.
    pub(crate) largest: bool,
}

/// Calls a method with as many channels to a vector as leave none over.
macro_rules! in_vectors {
    ($pool:ident.$method:ident($($argument:expr),*)) => {
        vectorised(
            #[inline(always)]
            || match $pool.window.input.channels().trailing_zeros() {
                4.. => $pool.$method::<16>($($argument),*),
                2.. => $pool.$method::<4>($($argument),*),
                _ => $pool.$method::<1>($($argument),*),
            },
        )
    };
}

impl Pool {
    /// `winners` gets how many positions each largest value is past its window's corner.
    pub(crate) fn forward(self, input: &[f32], output: &mut [f32], winners: &mut [f32]) {
        in_vectors!(self.reduce(input, output, winners));
    }

    pub(crate) fn backward(self, winners: &[f32], slopes: &[f32], earlier: &mut [f32]) {
        earlier.fill(0.0);
        in_vectors!(self.spread(winners, slopes, earlier));
    }

    /// Calls `visit` with the index of each vector of the output, and that of the input's vector at
    /// the corner of its window.
    #[inline(always)]
    fn each<const N: usize>(self, inputs: usize, mut visit: impl FnMut(usize, usize)) {
        let (input, vectors) = (self.window.input, self.window.input.channels() / N);
        let (positions, stops) = (input.positions(), self.window.output(1).positions());
        for row in 0..inputs / input.size() {
            self.window.each_stop(
                #[inline(always)]
                |stop, corner| {
                    let (to, from) = (row * stops + stop, row * positions + corner);
                    for vector in 0..vectors {
                        visit(to * vectors + vector, from * vectors + vector);
                    }
                },
            );
        }
    }

    #[inline(always)]
    fn reduce<const N: usize>(self, input: &[f32], output: &mut [f32], winners: &mut [f32]) {
        let ([height, width], line) = (self.window.size, self.window.padded()[1]);
        let (share, step) = (((height * width) as f32).recip(), self.window.input.channels() / N);
        let (output, winners) = (output.as_chunks_mut::<N>().0, winners.as_chunks_mut::<N>().0);
        let vectors = input.as_chunks::<N>().0;
        self.each::<N>(
            input.len(),
            #[inline(always)]
            |to, from| {
                let mut result = if self.largest { vectors[from] } else { [0.0; N] };
                let mut winner = [0.0; N];
                for y in 0..height {
                    for x in 0..width {
                        let place = (y * line + x) as u32 as f32;
                        let value = vectors[from + (y * line + x) * step];
                        if self.largest {
                            winner =
                                from_fn(|i| if value[i] > result[i] { place } else { winner[i] });
                            result =
                                from_fn(
                                    |i| if value[i] > result[i] { value[i] } else { result[i] },
                                );
                        } else {
                            result = from_fn(|i| result[i] + share * value[i]);
                        }
                    }
                }
                (output[to], winners[to]) = (result, winner);
            },
        );
    }

    #[inline(always)]
    fn spread<const N: usize>(self, winners: &[f32], slopes: &[f32], earlier: &mut [f32]) {
        let ([height, width], line) = (self.window.size, self.window.padded()[1]);
        let (share, step) = (((height * width) as f32).recip(), self.window.input.channels() / N);
        let (slopes, winners) = (slopes.as_chunks::<N>().0, winners.as_chunks::<N>().0);
        let (inputs, vectors) = (earlier.len(), earlier.as_chunks_mut::<N>().0);
        self.each::<N>(
            inputs,
            #[inline(always)]
            |to, from| {
                let (slope, winner) = (slopes[to], winners[to]);
                for y in 0..height {
                    for x in 0..width {
                        let place = (y * line + x) as u32 as f32;
                        let sum = &mut vectors[from + (y * line + x) * step];
                        *sum = if self.largest {
                            from_fn(|i| sum[i] + if winner[i] == place { slope[i] } else { 0.0 })
                        } else {
                            from_fn(|i| sum[i] + share * slope[i])
                        };
                    }
                }
            },
        );
    }
}
