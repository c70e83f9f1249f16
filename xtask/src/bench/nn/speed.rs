//! Training and one-row prediction beside PyTorch, on the jobs of `benches/peers/python/networks.py`.

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Context, Result};
use rand::RngExt;
use rand_distr::StandardNormal;
use uq_nn::opt::Rule;
use uq_nn::{Classifier, Layer, Method, Model, Network, Optimiser, Progress, Rows, Shape};

use crate::bench::data::{self, Flat};
use crate::bench::programs::Peers;
use crate::bench::report::Target;
use crate::bench::timing::{Race, Times};
use crate::bench::{Args, Report};

/// Each job and its layers; its rows, batch and epochs; and the speed-up to reach.
const JOBS: [(&str, &str, [usize; 3], f64); 3] = [
    ("8-50-1", "dense(50), relu", [8192, 64, 100], 10.0),
    ("8-256-256-1", "dense(256), relu, dense(256), relu", [8192, 256, 40], 2.0),
    ("conv", "conv(16, 5), relu, maxpool(2), conv(32, 5), relu, maxpool(2)", [2048, 64, 12], 2.0),
];

/// Seconds a row in training, the last training loss, and microseconds to predict one row.
type Figures = [f64; 3];

/// Pictures of noise, whose class is the brightest of ten bands.
fn pictures(rows: usize) -> Vec<data::Row> {
    let mut random = data::seeded();
    let picture = |row: usize| {
        let pixel = |at: usize| {
            random.sample::<f64, _>(StandardNormal) + 0.3 * f64::from(at / 79 == row % 10)
        };
        ((0..784).map(pixel).collect(), (row % 10) as f64)
    };
    (0..rows).map(picture).collect()
}

fn latency<T>(predict: impl Fn() -> uq_nn::Result<T>) -> Result<f64> {
    Ok(1e6
        * Times::of(0.02, || Ok(predict().map(|own| drop(std::hint::black_box(own)))?))?.median())
}

/// The time is the median over stretches of at least an epoch.
fn time(layers: &str, x: Rows<'_>, y: &[f64], [batch, epochs]: [usize; 2]) -> Result<Figures> {
    let adam = Optimiser::plain(Rule::adamw(0.0), 1e-3).batch(batch);
    let settings = Network::builder()
        .layers(Layer::parse_all(layers, None)?)
        .optimiser(adam)
        .epochs(epochs)
        .held_out(0.0);
    let (mut mark, mut times) = ((Instant::now(), 0), Times::default());
    let progress = |progress: &Progress| {
        // The rounds are not whole batches.
        let done = progress.done.next_multiple_of(batch);
        if done == 0 || done - mark.1 >= y.len() {
            if done > 0 {
                times.push(mark.0.elapsed().as_secs_f64() / (done - mark.1) as f64);
            }
            mark = (Instant::now(), done);
        }
        ControlFlow::Continue(())
    };
    let (loss, latency): (f64, f64) = if x.width() == 784 {
        let classes: Vec<usize> = y.iter().map(|&class| class as usize).collect();
        let settings = settings.shape(Shape::Image { channels: 1, height: 28, width: 28 });
        let network = settings.ensemble(1).fit_classes_with_progress(x, &classes, progress)?;
        let loss =
            network.predict(x)?.iter().zip(classes).map(|(own, class)| -own[class].ln()).sum();
        (loss, latency(|| network.predict_one(x.row(0)))?)
    } else {
        let network = settings.method(Method::Laplace).fit_with_progress(x, y, progress)?;
        let loss = network.predict(x)?.iter().zip(y).map(|(own, y)| (own.mean() - y).powi(2)).sum();
        (loss, latency(|| network.predict_one(x.row(0)))?)
    };
    Ok([times.median(), loss / y.len() as f64, latency])
}

pub(super) fn run(args: &Args, peers: Option<&Peers>, report: &mut Report) -> Result<()> {
    for (job, layers, [count, batch, epochs], ratio) in JOBS {
        let rows = if job == "conv" { pictures(count) } else { data::generate(count, 8, 0.0, 0.0) };
        let (flat, file) = (Flat::of(&rows), report.path("network.csv"));
        peers.map(|_| data::write(&file, &rows)).transpose()?;
        let latencies = [(); 2].map(|()| std::cell::Cell::new(f64::INFINITY));
        let noted = |who: usize, [time, loss, latency]: Figures| {
            latencies[who].update(|least| least.min(latency));
            (time, loss)
        };
        let ours = || Ok(noted(0, time(layers, flat.x()?, &flat.y, [batch, epochs])?));
        let theirs = |_: &str, threads| {
            Ok(noted(1, peers.context("no peers")?.pytorch(job, &file, [batch, epochs], threads)?))
        };
        let (name, rivals) =
            (format!("training {job}"), if peers.is_some() { &["PyTorch"][..] } else { &[] });
        Race {
            name,
            unit: ("µs a row", 1e6),
            figure: "loss",
            rivals,
            speed_up: Target::AtLeast(ratio),
        }
        .run(args, report, ours, theirs)?;
        for (who, latency) in ["", ", PyTorch"].iter().zip(latencies).take(1 + rivals.len()) {
            report.add(format!("{job}: µs to predict one row{who}"), latency.get(), Target::None);
        }
    }
    Ok(())
}
