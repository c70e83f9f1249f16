//! Each layer and activation in training, and each method of finding the uncertainty.

use anyhow::Result;
use uq_nn::{Activation, Layer, Method, Model, Network, Shape};

use super::gp::table;
use super::machine::Unit::{Call, Single};
use super::machine::{Cost, traffic};
use super::{Bench, Job};

const EPOCHS: usize = 10;

/// A row's products and its values, each of which takes about 40 operations in an activation.
pub(super) fn forward(products: usize, values: usize) -> Cost {
    Single * (products + 40 * values) as f64
}

pub(super) fn run(bench: &mut Bench<'_>) -> Result<()> {
    let flat = |layers: String| (layers, Shape::Flat(13), [13 * 75 + 75 * 51 + 102, 126], 5000);
    let (signal, image) = (
        Shape::Signal { channels: 3, steps: 51 },
        Shape::Image { channels: 2, height: 15, width: 15 },
    );
    // The layers and their inputs; a row's products and values; and the parameters.
    let mut stacks: Vec<(String, Shape, [usize; 2], usize)> =
        Activation::ALL.map(|own| flat(format!("dense(75), {own}, dense(51), {own}"))).into();
    stacks.extend([
        flat("dense(75), relu, dropout(0.1), dense(51), relu".into()),
        ("dense(75), relu".into(), Shape::Flat(1), [3 * 75, 75], 300),
        ("dense(75), relu".into(), Shape::Flat(100), [102 * 75, 75], 7800),
        ("conv(12, 5), relu, maxpool(2)".into(), signal, [47 * 12 * 16, 47 * 12], 750),
        ("conv(12, 5, stride=2), relu, globalpool".into(), signal, [24 * 12 * 15, 24 * 12], 220),
        ("conv(12, 3, padding=1), relu, avgpool(3)".into(), image, [225 * 12 * 18, 225 * 12], 830),
    ]);
    for (layers, shape, [products, values], parameters) in stacks {
        bench.sized(format!("network: train {layers} on 503 rows of {shape}"), 503, |rows| {
            let all = table(rows, shape.size());
            let settings = Network::builder().shape(shape).layers(Layer::parse_all(&layers, None)?);
            let settings = settings.ensemble(1).epochs(EPOCHS).batch(64).held_out(0.0);
            // Each batch ends in a step of AdamW, and the fit in a prediction of every row.
            let step = Single * (50.0 * parameters as f64 / 64.0);
            let each =
                (forward(3 * products, 2 * values) + step + Call * 3.0) * (EPOCHS + 1) as f64;
            Job::new(each * rows as f64, move || anyhow::Ok(settings.fit(all.x()?, &all.y)?))
        })?;
    }
    for (name, method, passes) in [
        ("an ensemble", Method::ENSEMBLE, 6.0),
        ("dropout", Method::DROPOUT, 32.0),
        ("Laplace", Method::Laplace, 2.0),
    ] {
        let fitted = |rows: usize| {
            let (all, settings) =
                (table(rows, 13), Network::builder().dense([75, 51], Activation::Silu));
            anyhow::Ok((
                settings.method(method).epochs(2).fit(all.x()?.slice(0..203), &all.y[..203])?,
                all,
            ))
        };
        let row = (forward(13 * 75 + 75 * 51, 126) + Call * 2.0) * passes + Call * 5.0;
        bench.sized(format!("network, {name}: predict 503 rows"), 503, |rows| {
            let (network, all) = fitted(rows)?;
            Job::new(row * rows as f64, move || anyhow::Ok(network.predict(all.x()?)?))
        })?;
        bench.once(format!("network, {name}: predict one row"), || {
            let (network, weights) =
                (fitted(203)?.0, 2e4 * if passes > 6.0 { 1.0 } else { passes });
            Job::new(row + traffic(weights, weights), move || network.predict_one(&[0.1; 13]))
        })?;
    }
    Ok(())
}
