use serde::{Deserialize, Serialize};

/// Sums and products of leaves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Tree<T> {
    Leaf(T),
    Sum(Box<[Self; 2]>),
    Product(Box<[Self; 2]>),
}

impl<T> Tree<T> {
    /// The leaves from left to right.
    pub(super) fn leaves(&self) -> Vec<&T> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Sum(parts) | Self::Product(parts) => {
                parts.iter().flat_map(Self::leaves).collect()
            }
        }
    }

    pub(super) fn map<U>(&self, convert: &impl Fn(&T) -> U) -> Tree<U> {
        let both = |parts: &[Self; 2]| Box::new(parts.each_ref().map(|part| part.map(convert)));
        match self {
            Self::Leaf(leaf) => Tree::Leaf(convert(leaf)),
            Self::Sum(parts) => Tree::Sum(both(parts)),
            Self::Product(parts) => Tree::Product(both(parts)),
        }
    }

    /// The tree as text, with brackets where they are needed.
    pub(super) fn write(&self, leaf: &impl Fn(&T) -> String) -> String {
        let factor = |part: &Self| match part {
            Self::Sum(_) => format!("({})", part.write(leaf)),
            _ => part.write(leaf),
        };
        match self {
            Self::Leaf(value) => leaf(value),
            Self::Sum(parts) => format!("{} + {}", parts[0].write(leaf), parts[1].write(leaf)),
            Self::Product(parts) => format!("{} * {}", factor(&parts[0]), factor(&parts[1])),
        }
    }
}
