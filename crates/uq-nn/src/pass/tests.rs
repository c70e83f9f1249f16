//! Every layer's passes, against finite differences and against PyTorch.

use rand::{RngExt, SeedableRng};
use uq_opt::Generator;

use super::Pass;
use crate::scaling::Scaling;
use crate::stack::Stack;
use crate::{Activation, Layer, Weights};

fn stack(shape: &str, layers: &str, outputs: usize) -> Stack {
    Stack::new(shape.parse().unwrap(), &Layer::parse_all(layers, None).unwrap(), outputs).unwrap()
}

/// The outputs at `x`, and the gradient of their sum with weights `slopes`.
fn run(
    stack: &Stack,
    parameters: &[f32],
    x: &[f32],
    slopes: &[f32],
    keys: &[u32],
) -> (Vec<f32>, Vec<f32>) {
    let (mut pass, mut gradient) = (Pass::new(stack, true, 8), vec![0.0; parameters.len()]);
    let rows = x.chunks(stack.input().size());
    pass.inputs(rows.len()).zip(rows).for_each(|(into, row)| into.copy_from_slice(row));
    pass.keys.extend(keys);
    pass.forward(parameters, 0);
    let outputs = pass.outputs().flatten().copied().collect();
    pass.backward(parameters, &mut gradient, |row, _, own| {
        own.copy_from_slice(&slopes[row * own.len()..][..own.len()]);
        0.0
    });
    (outputs, gradient)
}

#[test]
fn every_layers_gradient_matches_finite_differences() {
    let mut cases: Vec<(&str, String)> =
        vec![("5", "dense(19), dense(3)".into()), ("5", "dense(40), dropout(0.4)".into())];
    cases.extend(Activation::ALL.map(|own| ("4", format!("dense(18), {own}"))));
    for shape in ["3x17", "2x7x9"] {
        // The first convolution has parameters whose gradient must pass through the layer on trial.
        for channels in [3, 4, 16] {
            let layers = [
                "conv(5, 3)",
                "conv(2, 4, 3, 2)",
                "maxpool(2)",
                "conv(5, 3), maxpool(2), silu",
                "maxpool(3, 1)",
                "avgpool(2, 3)",
                "avgpool(3, 2)",
                "globalpool",
                "dropout(0.3)",
            ];
            cases.extend(
                layers.map(|own| (shape, format!("conv({channels}, 2, padding=1), {own}"))),
            );
        }
    }
    let mut random = Generator::seed_from_u64(1);
    for (shape, layers) in cases {
        let stack = stack(shape, &layers, 2);
        let mut draw =
            |count: usize| (0..count).map(|_| random.random_range(-1.0..1.0)).collect::<Vec<f32>>();
        let (x, slopes, at) = (draw(3 * stack.input().size()), draw(6), draw(stack.parameters()));
        let gradient = run(&stack, &at, &x, &slopes, &[7, 8, 9]).1;
        let largest = gradient.iter().fold(0f32, |most, slope| most.max(slope.abs()));
        for (i, &expected) in gradient.iter().enumerate() {
            // A shorter step may be needed to stay clear of a kink.
            let errors = [1e-2, 2e-3, 4e-4, 1e-4].into_iter().map(|shift: f32| {
                let [below, above] = [-shift, shift].map(|shift| {
                    let mut moved = at.clone();
                    moved[i] += shift;
                    let outputs = run(&stack, &moved, &x, &slopes, &[7, 8, 9]).0;
                    outputs.iter().zip(&slopes).map(|(output, slope)| output * slope).sum::<f32>()
                });
                ((above - below) / (2.0 * shift) - expected).abs() / largest
            });
            assert!(
                errors.clone().any(|error| error < 5e-3),
                "{layers} on {shape}, parameter {i}: {:?}",
                errors.collect::<Vec<_>>()
            );
        }
    }
}

#[test]
fn both_passes_equal_pytorchs() {
    let dense = "dense(7), relu, dense(6), leaky-relu, dense(5), sigmoid, dense(17), tanh, dense(5), \
                 softplus, dropout(0.5), dense(6), silu, dense(4), gelu";
    for (name, stack) in [
        ("dense", stack("3", dense, 2)),
        (
            "signal",
            stack(
                "3x23",
                "conv(4, 4, 2, 1), tanh, maxpool(3, 2), conv(16, 3, 1, 2), avgpool(2)",
                1,
            ),
        ),
        (
            "image",
            stack(
                "2x13x10",
                "conv(16, 3, 1, 1), relu, maxpool(2), conv(3, 2, 2, 1), gelu, avgpool(2, 1)",
                3,
            ),
        ),
        ("global", stack("1x6x7", "conv(5, 3), silu, globalpool", 2)),
    ] {
        let load = |end: &str| {
            Weights::load(format!(
                "{}/tests/nn/pytorch/{name}{end}.safetensors",
                env!("CARGO_MANIFEST_DIR")
            ))
            .unwrap()
        };
        let (weights, theirs) = (load(""), load("-pass"));
        let (scaling, size): (Scaling, _) =
            (weights.scaling(&stack).unwrap(), stack.input().size());
        let mut x = vec![0.0; 5 * size];
        for (row, into) in theirs.tensors["x"].values.chunks(size).zip(x.chunks_mut(size)) {
            scaling.encode(row, 1e9, into);
        }
        let slopes: Vec<f32> =
            theirs.tensors["slopes"].values.iter().map(|&slope| slope as f32).collect();
        let (outputs, gradient) =
            run(&stack, &weights.parameters(&stack).unwrap(), &x, &slopes, &[]);

        let ours = Weights::of(&stack, &gradient, &scaling);
        let outputs: Vec<f64> = outputs.into_iter().map(f64::from).collect();
        for part in weights.tensors.keys().map(String::as_str).chain(["outputs"]) {
            let expected = &theirs.tensors[part].values;
            let found = if part == "outputs" { &outputs } else { &ours.tensors[part].values };
            let largest = expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
            assert!(found.len() == expected.len() && largest > 0.0, "{name}: {part}");
            for (found, expected) in found.iter().zip(expected) {
                assert!(
                    (found - expected).abs() < 1e-5 * largest,
                    "{name}: {part}: {found} against {expected}"
                );
            }
        }
    }
}
