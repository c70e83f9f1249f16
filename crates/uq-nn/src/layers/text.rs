//! Layers as text: `conv(16, 5), relu, maxpool(2), dense(64), relu`.

use std::fmt;

use uq_core::{Error, Result};

use super::{Activation, Layer};

const KNOWN: &str = "use dense(UNITS), conv(CHANNELS, SIZE, stride=1, padding=0), maxpool(SIZE), \
    avgpool(SIZE), globalpool, dropout(RATE), relu, leaky-relu, sigmoid, tanh, softplus, silu or gelu";

impl Layer {
    /// Reads layers that are separated by commas, as they are displayed. A bare number is a dense
    /// layer followed by `activation`, so `96, 96` is two hidden layers. `none` is no layer at all.
    ///
    /// # Errors
    /// [`Error::Settings`] names the layer that cannot be read.
    pub fn parse_all(text: &str, activation: Option<Activation>) -> Result<Vec<Self>> {
        let (mut layers, mut inside) = (Vec::new(), false);
        let items = text.split(|c| {
            inside = c == '(' || inside && c != ')';
            c == ',' && !inside
        });
        for item in items.map(str::trim).filter(|&item| item != "none") {
            let refuse = |advice: &str| {
                let item: String = item.chars().take(60).collect();
                Error::Settings(format!("cannot read the layer `{item}`; {advice}"))
            };
            if let Ok(units) = item.parse() {
                let advice = "name its activation too, as in `dense(64), relu`";
                layers
                    .extend([Self::Dense(units), activation.ok_or_else(|| refuse(advice))?.into()]);
            } else {
                layers.push(Self::parse(&item.to_ascii_lowercase()).ok_or_else(|| refuse(KNOWN))?);
            }
        }
        Ok(layers)
    }

    fn parse(item: &str) -> Option<Self> {
        let Some((name, arguments)) = item.split_once('(') else {
            return if item == "globalpool" {
                Some(Self::GlobalPool)
            } else {
                item.parse().ok().map(Self::Activation)
            };
        };
        let arguments = arguments.strip_suffix(')')?;
        Some(match name.trim() {
            "dense" => Self::Dense(read(arguments, ["units"])?[0]?),
            "conv" => {
                let [channels, size, stride, padding] =
                    read(arguments, ["channels", "size", "stride", "padding"])?;
                let (stride, padding) = (stride.unwrap_or(1), padding.unwrap_or(0));
                Self::Conv { channels: channels?, size: size?, stride, padding }
            }
            name @ ("maxpool" | "avgpool") => {
                let [size, stride] = read(arguments, ["size", "stride"])?;
                let (size, stride) = (size?, stride.or(size)?);
                if name == "maxpool" {
                    Self::MaxPool { size, stride }
                } else {
                    Self::AvgPool { size, stride }
                }
            }
            "dropout" => Self::Dropout(arguments.trim().parse().ok()?),
            _ => return None,
        })
    }
}

/// Whole numbers, each given by its position or by its name.
fn read<const N: usize>(arguments: &str, names: [&str; N]) -> Option<[Option<usize>; N]> {
    let mut values = [None; N];
    for (position, argument) in arguments.split(',').enumerate() {
        let (position, value) = match argument.split_once('=') {
            Some((name, value)) => (names.iter().position(|&own| own == name.trim())?, value),
            None => (position, argument),
        };
        if values.get_mut(position)?.replace(value.trim().parse().ok()?).is_some() {
            return None;
        }
    }
    Some(values)
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unless = |name: &str, value: usize, usual: usize| {
            if value == usual { String::new() } else { format!(", {name}={value}") }
        };
        f.pad(&match *self {
            Self::Dense(units) => format!("dense({units})"),
            Self::Conv { channels, size, stride, padding } => {
                let (stride, padding) =
                    (unless("stride", stride, 1), unless("padding", padding, 0));
                format!("conv({channels}, {size}{stride}{padding})")
            }
            Self::MaxPool { size, stride } => {
                format!("maxpool({size}{})", unless("stride", stride, size))
            }
            Self::AvgPool { size, stride } => {
                format!("avgpool({size}{})", unless("stride", stride, size))
            }
            Self::GlobalPool => "globalpool".into(),
            Self::Activation(activation) => activation.to_string(),
            Self::Dropout(rate) => format!("dropout({rate})"),
        })
    }
}
