//! Convolution. Its parameters are those of a dense layer over one patch.

use super::dense::{add_rows, fill_rows};
use super::gathered::Gathered;
use super::window::Window;

#[derive(Clone, Debug)]
pub(crate) struct Conv {
    window: Window,
    channels: usize,
    /// Where each patch starts in the padded input, and how far past that each of its values is.
    corners: Vec<usize>,
    taps: Vec<usize>,
    /// The same for each position's slopes in the output, and for each of its channels.
    stops: Vec<usize>,
    lanes: Vec<usize>,
}

impl Conv {
    pub(crate) fn new(window: Window, channels: usize) -> Self {
        let ([line, stride], mut corners) = (window.lines(), Vec::new());
        window.each_stop(|_, corner| corners.push(corner * window.input.channels()));
        Self {
            taps: (0..window.size[0]).flat_map(|y| y * stride..y * stride + line).collect(),
            stops: (0..corners.len()).map(|stop| stop * channels).collect(),
            lanes: (0..channels).collect(),
            window,
            channels,
            corners,
        }
    }

    /// The values that [`backward`](Self::backward) needs as room, which is enough for the others.
    pub(crate) fn room(&self) -> usize {
        self.window.padded_size() + self.taps.len() * self.channels
    }

    pub(crate) fn forward(
        &self,
        parameters: &[f32],
        input: &[f32],
        output: &mut [f32],
        room: &mut [f32],
    ) {
        let (width, (weights, bias)) =
            (self.channels, parameters.split_at(self.taps.len() * self.channels));
        let (starts, offsets, place) = (&self.corners[..], &self.taps[..], |stop| stop * width);
        for (row, sums) in input
            .chunks_exact(self.window.input.size())
            .zip(output.chunks_exact_mut(starts.len() * width))
        {
            fill_rows(sums, bias);
            let left = self.window.pad(row, room);
            Gathered { left, starts, offsets, right: weights, width, sums, place }.add();
        }
    }

    /// Adds to the `gradient` of the parameters, given the loss's slopes in the outputs.
    pub(crate) fn learn(
        &self,
        input: &[f32],
        slopes: &[f32],
        gradient: &mut [f32],
        room: &mut [f32],
    ) {
        let (width, (sums, bias)) =
            (self.channels, gradient.split_at_mut(self.taps.len() * self.channels));
        let (starts, offsets, place) = (&self.taps[..], &self.corners[..], |tap| tap * width);
        for (row, right) in input
            .chunks_exact(self.window.input.size())
            .zip(slopes.chunks_exact(offsets.len() * width))
        {
            let left = self.window.pad(row, room);
            Gathered { left, starts, offsets, right, width, sums, place }.add();
        }
        add_rows(bias, slopes);
    }

    /// Writes the loss's slopes in the inputs, one line of the window at a time.
    pub(crate) fn backward(
        &self,
        parameters: &[f32],
        slopes: &[f32],
        earlier: &mut [f32],
        room: &mut [f32],
    ) {
        let ([width, stride], channels) = (self.window.lines(), self.channels);
        let (sums, turned) = room[..self.room()].split_at_mut(self.window.padded_size());
        for (turned, weights) in
            turned.chunks_exact_mut(width * channels).zip(parameters.chunks(width * channels))
        {
            for (channel, turned) in turned.chunks_exact_mut(width).enumerate() {
                turned
                    .iter_mut()
                    .zip(weights.chunks_exact(channels))
                    .for_each(|(to, tap)| *to = tap[channel]);
            }
        }
        let (starts, offsets) = (&self.stops[..], &self.lanes[..]);
        for (left, earlier) in slopes
            .chunks_exact(starts.len() * channels)
            .zip(earlier.chunks_exact_mut(self.window.input.size()))
        {
            sums.fill(0.0);
            for (y, right) in turned.chunks_exact(width * channels).enumerate() {
                let place = |stop: usize| self.corners[stop] + y * stride;
                Gathered { left, starts, offsets, right, width, sums, place }.add();
            }
            self.window.unpad(sums, earlier);
        }
    }
}
