//! A window that slides over a signal or an image, whose channels are innermost.

use std::ops::Range;

use crate::Shape;

/// Each pair is a height and a width.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub(crate) input: Shape,
    pub(crate) size: [usize; 2],
    stride: usize,
    padding: [usize; 2],
}

impl Window {
    /// A window that fits its input, or else the reason why not.
    pub(crate) fn new(
        input: Shape,
        size: usize,
        stride: usize,
        padding: usize,
    ) -> Result<Self, String> {
        let window = match input {
            Shape::Flat(_) => {
                return Err(
                    "its input is flat; give the rows a shape, and put dense layers last".into()
                );
            }
            Shape::Signal { .. } => Self { input, size: [1, size], stride, padding: [0, padding] },
            Shape::Image { .. } => Self { input, size: [size; 2], stride, padding: [padding; 2] },
        };
        if size == 0 || stride == 0 || size.max(stride) > crate::MAX_VALUES {
            Err("its size and stride must be from 1 to 4,194,304".into())
        } else if padding >= size {
            Err("its padding must be less than its size".into())
        } else if (0..2).any(|axis| window.size[axis] > window.padded()[axis]) {
            Err(format!(
                "its window is larger than its input, {input}; make it smaller, or pool less"
            ))
        } else {
            Ok(window)
        }
    }

    /// The one that covers all of its input.
    pub(crate) fn whole(input: Shape) -> Result<Self, String> {
        Ok(Self { size: input.extent(), ..Self::new(input, 1, 1, 0)? })
    }

    pub(crate) fn padded(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.input.extent()[axis] + 2 * self.padding[axis])
    }

    pub(crate) fn padded_size(&self) -> usize {
        self.input.with(self.input.channels(), self.padded()).size()
    }

    /// The values in one of its lines, and in one of the padded input's.
    pub(crate) fn lines(&self) -> [usize; 2] {
        [self.size[1], self.padded()[1]].map(|width| width * self.input.channels())
    }

    /// Where each line of the input is, once it is padded.
    fn inside(&self) -> impl Iterator<Item = Range<usize>> {
        let ([top, left], [height, width]) = (self.padding, self.input.extent());
        let (channels, stride) = (self.input.channels(), self.lines()[1]);
        (top..top + height)
            .map(move |y| y * stride + left * channels..y * stride + (left + width) * channels)
    }

    pub(crate) fn pad<'a>(&self, input: &'a [f32], room: &'a mut [f32]) -> &'a [f32] {
        if self.padding == [0; 2] {
            return input;
        }
        room[..self.padded_size()].fill(0.0);
        let lines = input.chunks_exact(input.len() / self.input.extent()[0]);
        self.inside().zip(lines).for_each(|(place, line)| room[place].copy_from_slice(line));
        room
    }

    pub(crate) fn unpad(&self, padded: &[f32], input: &mut [f32]) {
        let lines = input.chunks_exact_mut(input.len() / self.input.extent()[0]);
        self.inside().zip(lines).for_each(|(place, line)| line.copy_from_slice(&padded[place]));
    }

    pub(crate) fn output(&self, channels: usize) -> Shape {
        let stops = |axis: usize| (self.padded()[axis] - self.size[axis]) / self.stride + 1;
        self.input.with(channels, [0, 1].map(stops))
    }

    /// What it covers at one stop.
    pub(crate) fn patch(&self) -> Shape {
        self.input.with(self.input.channels(), self.size)
    }

    /// Calls `visit` with the number of each stop, and the padded input's position at its corner.
    #[inline(always)]
    pub(crate) fn each_stop(&self, mut visit: impl FnMut(usize, usize)) {
        let ([height, width], line) = (self.output(1).extent(), self.padded()[1]);
        for y in 0..height {
            for x in 0..width {
                visit(y * width + x, (y * line + x) * self.stride);
            }
        }
    }
}
