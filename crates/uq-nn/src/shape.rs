use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use uq_core::{Error, Result};

/// How the values of a row are arranged. They come in PyTorch's order: all of the first channel,
/// line by line, and then all of the next.
///
/// As text it is `8`, `6x100` or `1x28x28`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// So many separate inputs.
    Flat(usize),
    /// A window of sensor channels.
    Signal {
        /// The number of channels.
        channels: usize,
        /// The readings of each.
        steps: usize,
    },
    /// A picture.
    Image {
        /// 1 for grey, 3 for colour.
        channels: usize,
        /// The number of lines.
        height: usize,
        /// The pixels in a line.
        width: usize,
    },
}

impl Shape {
    /// The number of values.
    pub fn size(self) -> usize {
        self.positions().saturating_mul(self.channels())
    }

    pub(crate) fn channels(self) -> usize {
        let (Self::Flat(channels) | Self::Signal { channels, .. } | Self::Image { channels, .. }) =
            self;
        channels
    }

    /// The height and the width.
    pub(crate) fn extent(self) -> [usize; 2] {
        match self {
            Self::Flat(_) => [1, 1],
            Self::Signal { steps, .. } => [1, steps],
            Self::Image { height, width, .. } => [height, width],
        }
    }

    pub(crate) fn positions(self) -> usize {
        self.extent()[0].saturating_mul(self.extent()[1])
    }

    /// A shape of the same kind.
    pub(crate) fn with(self, channels: usize, [height, width]: [usize; 2]) -> Self {
        match self {
            Self::Flat(_) => Self::Flat(channels),
            Self::Signal { .. } => Self::Signal { channels, steps: width },
            Self::Image { .. } => Self::Image { channels, height, width },
        }
    }

    /// Where each value goes inside a network, which keeps the channels of a position together.
    pub(crate) fn channels_last(self) -> impl Iterator<Item = usize> {
        let (channels, positions) = (self.channels(), self.positions());
        (0..channels).flat_map(move |channel| (0..positions).map(move |at| at * channels + channel))
    }

    /// Its sizes, as PyTorch lists them.
    pub(crate) fn sizes(self) -> Vec<usize> {
        match self {
            Self::Flat(inputs) => vec![inputs],
            Self::Signal { channels, steps } => vec![channels, steps],
            Self::Image { channels, height, width } => vec![channels, height, width],
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sizes().iter().map(usize::to_string).collect::<Vec<_>>().join("x"))
    }
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let size = |size: &str| size.trim().parse().ok().filter(|&size| size > 0);
        let sizes: Option<Vec<usize>> = text.split(['x', 'X', '×', ',']).map(size).collect();
        match sizes.as_deref() {
            Some(&[inputs]) => Ok(Self::Flat(inputs)),
            Some(&[channels, steps]) => Ok(Self::Signal { channels, steps }),
            Some(&[channels, height, width]) => Ok(Self::Image { channels, height, width }),
            _ => Err(Error::from_argument(
                "shape",
                format!("`{text}`"),
                "channels by steps, such as 6x100, or channels by height by width, such as 1x28x28",
            )),
        }
    }
}
