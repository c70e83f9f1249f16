//! Convolutional classifiers, and their doubt about classes that they have not seen.

use std::time::Instant;

use anyhow::{Context, Result};
use rand::seq::SliceRandom;
use uq_gp::ClassScores;
use uq_nn::{Classifier, Method, Network, NetworkClassifier, Shape};

use super::methods::METHODS;
use crate::bench::data::{self, Flat, Row};
use crate::bench::report::Target;
use crate::bench::{Args, Report};

/// Digits from this on are left out of training, to see whether they are found unfamiliar.
const UNSEEN: f64 = 7.0;

pub(super) fn run(args: &Args, report: &mut Report) -> Result<()> {
    let Some(folder) = &args.data else { return Ok(()) };
    let read = |name: &str| data::read_all(&folder.join("classification").join(name));
    let (train, test) = (read("basic_motions_train.csv")?, read("basic_motions_test.csv")?);
    let shape = Shape::Signal { channels: 6, steps: 100 };
    score("basic_motions", shape, [&train, &test], [Target::AtLeast(0.95), Target::None], report)?;
    if args.quick {
        return Ok(());
    }

    let (mut digits, shape) =
        (read("mnist_5k.csv.gz")?, Shape::Image { channels: 1, height: 28, width: 28 });
    digits.shuffle(&mut data::seeded());
    let (test, train) = digits.split_at(digits.len() / 5);
    score("mnist_5k", shape, [train, test], [Target::AtLeast(0.97), Target::AtMost(0.02)], report)?;

    let familiar: Vec<Row> = train.iter().filter(|row| row.1 < UNSEEN).cloned().collect();
    for (name, method) in METHODS {
        let found = fit(shape, method, &familiar)?.predict_with_uncertainty(Flat::of(test).x()?)?;
        for (part, noise) in [("ignorance", 0.0), ("whole variance", 1.0)] {
            let doubts = found.iter().map(|own| own.1.ignorance + noise * own.1.noise);
            let auroc = auroc(doubts.zip(test.iter().map(|row| row.1 >= UNSEEN)).collect());
            report.add(format!("unseen digits, {name}: AUROC of the {part}"), auroc, Target::None);
        }
    }
    Ok(())
}

fn fit(shape: Shape, method: Method, rows: &[Row]) -> Result<NetworkClassifier> {
    let classes: Vec<usize> = rows.iter().map(|row| row.1 as usize).collect();
    Ok(Network::builder().shape(shape).method(method).fit_classes(Flat::of(rows).x()?, &classes)?)
}

/// The `targets` are for the default method's accuracy and calibration error.
fn score(
    set: &str,
    shape: Shape,
    [train, test]: [&[Row]; 2],
    mut targets: [Target; 2],
    report: &mut Report,
) -> Result<()> {
    for (name, method) in METHODS {
        let (start, mut scores) = (Instant::now(), ClassScores::default());
        let classifier = fit(shape, method, train)?;
        let seconds = start.elapsed().as_secs_f64();
        for (probabilities, row) in classifier.predict(Flat::of(test).x()?)?.iter().zip(test) {
            scores.push(probabilities, row.1 as usize)?;
        }
        let scores = scores.summary().context("there are no test rows")?;
        let [accuracy, calibration] = std::mem::replace(&mut targets, [Target::None; 2]);
        report.add(format!("{set}, {name}: accuracy"), scores.accuracy, accuracy);
        report.add(format!("{set}, {name}: calibration error"), scores.ece, calibration);
        report.add(format!("{set}, {name}: NLL"), scores.nll, Target::None);
        report.add(format!("{set}, {name}: seconds a fit"), seconds, Target::None);
    }
    Ok(())
}

/// The chance that a marked row has a higher score than an unmarked one.
fn auroc(rows: Vec<(f64, bool)>) -> f64 {
    let (marked, others): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.1);
    let wins = |own: &(f64, bool)| {
        others
            .iter()
            .map(|other| f64::from(own.0 > other.0) + 0.5 * f64::from(own.0 == other.0))
            .sum::<f64>()
    };
    marked.iter().map(wins).sum::<f64>() / (marked.len() * others.len()) as f64
}
