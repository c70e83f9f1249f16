//! The method and the layers that some settings come to, and the check that they go together.

use uq_core::{Error, Family, Result, check};

use crate::head::Head;
use crate::stack::Stack;
use crate::uncertainty::laplace::LastLayer;
use crate::{Layer, Method, NetworkBuilder, Shape};

impl NetworkBuilder {
    pub(crate) fn chosen_method(&self) -> Method {
        self.method.unwrap_or(if self.weights.is_some() {
            Method::Laplace
        } else {
            Method::ENSEMBLE
        })
    }

    /// The layers for rows of so many `inputs`, if all the settings go together.
    pub(crate) fn stack(&self, head: Head, inputs: usize) -> Result<Stack> {
        self.check(head)?;
        let shape = self.shape.unwrap_or(Shape::Flat(inputs));
        if shape.size() != inputs {
            let found = format!("{shape}, which has {} values", shape.size());
            return Err(Error::from_argument("shape", found, format!("the row length, {inputs}")));
        }
        check::names(self.names.as_ref(), inputs)?;
        let mut layers =
            self.layers.clone().unwrap_or_else(|| Layer::defaults(shape, self.activation));
        let drops = |layers: &[Layer]| {
            layers.iter().any(|layer| matches!(layer, Layer::Dropout(rate) if *rate > 0.0))
        };
        if matches!(self.chosen_method(), Method::Dropout { .. }) && !drops(&layers) {
            let rate = if head.classes().is_some() { 0.2 } else { 0.05 };
            let with_dropout = |layer: Layer| {
                [layer]
                    .into_iter()
                    .chain(matches!(layer, Layer::Activation(_)).then_some(Layer::Dropout(rate)))
            };
            layers = layers.into_iter().flat_map(with_dropout).collect();
            if !drops(&layers) {
                return Err(Error::Conflict {
                    name: "method",
                    conflicts_with: "layers",
                    advice: "MC dropout requires an activation or a dropout layer",
                });
            }
        }
        let stack = Stack::new(shape, &layers, head.outputs())?;
        let needed = self.chosen_method().networks() as u64 * stack.parameters() as u64 * 64;
        check::memory(needed, 8 << 30, "use fewer members or smaller layers")?;
        if self.chosen_method() == Method::Laplace {
            LastLayer::check(&stack)?;
        }
        Ok(stack)
    }

    fn check(&self, head: Head) -> Result<()> {
        self.chosen_method().check()?;
        self.prior_sd.map_or(Ok(()), |sd| {
            check::parameter(
                "the prior's sd",
                sd,
                (1e-20..=1e20).contains(&sd),
                "from 1e-20 to 1e20",
            )
        })?;
        self.noise_sd.map_or(Ok(()), |sd| check::positive("the noise's sd", sd))?;
        check::parameter("the number of epochs", 0.0, self.epochs != Some(0), "at least 1")?;
        let share = self.held_out.unwrap_or(0.0);
        check::parameter(
            "the held-out share",
            share,
            (0.0..=0.5).contains(&share),
            "from 0 to 0.5",
        )?;
        let (is_laplace, is_trained) =
            (self.chosen_method() == Method::Laplace, self.weights.is_some());
        let training_settings = [
            (self.epochs.is_some(), "epochs"),
            (self.batch.is_some(), "batch"),
            (self.step.is_some(), "step"),
            (self.weight_decay.is_some(), "weight_decay"),
            (self.held_out.is_some(), "held_out"),
            (self.optimiser.is_some(), "optimiser"),
        ];
        let training_setting =
            training_settings.into_iter().find_map(|(is_set, name)| is_set.then_some(name));
        check::conflicts(&[
            (
                is_trained && !is_laplace,
                "weights",
                "method",
                "imported weights require Laplace's method",
            ),
            (
                is_trained && training_setting.is_some(),
                "weights",
                training_setting.unwrap_or_default(),
                "imported weights are not trained again; omit the training settings",
            ),
        ])?;
        if is_trained && self.layers.is_none() {
            let expected = "the layers of the imported weights, whose file does not name activations or pooling layers";
            return Err(Error::from_argument("layers", "not set", expected));
        }
        check::conflicts(&[
            (
                !is_laplace && self.prior_sd.is_some(),
                "prior_sd",
                "method",
                "a prior sd requires Laplace's method",
            ),
            (
                !is_laplace && self.noise_sd.is_some(),
                "noise_sd",
                "method",
                "a noise sd requires Laplace's method",
            ),
            (
                self.noise_sd.is_some() && head.family() != Some(Family::Gaussian),
                "noise_sd",
                "family",
                "a noise sd requires a Gaussian target; omit it",
            ),
            (
                self.weight_decay.is_some() && self.optimiser.is_some(),
                "weight_decay",
                "optimiser",
                "only the default optimiser takes a weight decay",
            ),
        ])
    }
}
