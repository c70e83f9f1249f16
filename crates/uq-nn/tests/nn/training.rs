use std::ops::ControlFlow;

use uq_nn::opt::{Momentum, Rule};
use uq_nn::{Error, Family, Method, Model, Network, Optimiser, Rows};

use crate::{Data, METHODS, assert_within, column, normal, small};

#[test]
fn every_rule_trains_a_network() {
    let (train, test) = (Data::sine(500, 1, 0.2), Data::sine(1000, 2, 0.2));
    let plain = |rule, step| Optimiser::plain(rule, step).batch(32);
    for (name, optimiser) in [
        ("adaptive NAGD", Optimiser::builder()),
        ("averaged SGD", Optimiser::averaged_sgd()),
        ("SGD", plain(Rule::Sgd, 0.05)),
        (
            "Nesterov",
            plain(Rule::Nesterov { momentum: Momentum::Constant(0.9), restart: false }, 0.01),
        ),
        ("heavy ball", plain(Rule::Unified { momentum: 0.9, shift: 0.0 }, 0.01)),
        ("AC-SA", plain(Rule::AcSa, 1e-4)),
        ("AdamW", plain(Rule::adamw(0.0), 0.003)),
    ] {
        for method in [Method::Ensemble { members: 2 }, Method::DROPOUT] {
            let network = train.fit(small().method(method).optimiser(optimiser.clone()));
            assert_within(test.score(&network).rmse, [0.18, 0.27], (name, method));
        }
    }
}

#[test]
fn a_diverging_run_is_an_error() {
    let data = Data::draw(300, 1, |x, _| (x + 3.0).floor());
    for method in METHODS {
        let sgd = small().optimiser(Optimiser::plain(Rule::Sgd, 100.0).batch(32));
        for (name, settings) in
            [("SGD", sgd), ("Adam", small().step(30.0)), ("wild Adam", small().step(1e9))]
        {
            let settings = settings.method(method);
            let outcomes = [
                settings.fit(data.rows(), &data.y).err(),
                settings.clone().family(Family::Poisson).fit(data.rows(), &data.y).err(),
                settings.fit_classes(data.rows(), &data.classes()).err(),
            ];
            assert!(
                outcomes.iter().all(|own| matches!(own, Some(Error::Diverged { .. }))),
                "{name}, {method}: {outcomes:?}"
            );
        }
    }
}

#[test]
fn pure_noise_stops_early_with_honest_intervals() {
    let noise = Data::draw(300 * 11, 1, |_, random| normal(random)).y;
    let network =
        Network::builder().fit(Rows::new(&noise[300..], 10).unwrap(), &noise[..300]).unwrap();
    assert!(network.describe().training.iter().any(|own| own.epochs < 400.0));
    let fresh = Data::draw(1000 * 11, 2, |_, random| normal(random)).y;
    let predictions = network.predict(Rows::new(&fresh[1000..], 10).unwrap()).unwrap();
    let squares: f64 = predictions.iter().map(|own| own.mean().powi(2)).sum();
    assert_within((squares / 1000.0).sqrt(), [0.0, 0.4], "the noise that was learnt");
    let covered =
        predictions.iter().zip(&fresh).filter(|(own, y)| own.interval(0.95).unwrap().contains(**y));
    assert_within(covered.count() as f64, [910.0, 990.0], "the rows covered");
}

#[test]
fn repeated_rows_do_not_pass_for_skill() {
    let once = Data::draw(100 * 11, 1, |_, random| normal(random)).y;
    let network = small()
        .fit(Rows::new(&once[100..].repeat(4), 10).unwrap(), &once[..100].repeat(4))
        .unwrap();
    assert_within(network.predict_one(&[0.3; 10]).unwrap().sd(), [0.7, 1.6], "the sd");
}

#[test]
fn one_wild_cell_does_no_harm() {
    for (method, in_target) in
        METHODS.into_iter().flat_map(|method| [(method, true), (method, false)])
    {
        let mut data = Data::sine(500, 1, 0.1);
        (if in_target { &mut data.y } else { &mut data.x })[77] = 1e12;
        let network = data.fit(small().method(method));
        assert_eq!(network.describe().left_out, u64::from(in_target));
        assert_within(
            Data::sine(1000, 2, 0.1).score(&network).nll,
            [-1.0, -0.6],
            (method, in_target),
        );
    }
}

#[test]
fn a_cancelled_run_gives_its_best_so_far() {
    let (data, mut seen) = (Data::sine(300, 1, 0.1), Vec::new());
    let network = small().fit_with_progress(data.rows(), &data.y, |progress| {
        seen.push(progress.done);
        if 3 * progress.done > progress.most {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    assert!(seen.len() > 10 && seen[0] == 0 && seen.is_sorted());
    let network = network.unwrap();
    assert!(network.describe().training.iter().all(|own| own.cancelled && own.epochs < 75.0));
    assert!(data.score(&network).rmse < 0.2);
    let at_once =
        small().fit_with_progress(data.rows(), &data.y, |_| ControlFlow::Break(())).unwrap();
    assert!(data.score(&at_once).coverage > 0.9);
}

#[test]
fn settings_and_rows_that_make_no_model_are_refused() {
    let data = Data::sine(20, 1, 0.1);
    let settings = [
        small().family(Family::Gamma),
        small().family(Family::Poisson),
        small().ensemble(0),
        small().method(Method::Dropout { draws: 1 }),
        Network::builder().layers([]).method(Method::DROPOUT),
        small().dense([3000], uq_nn::Activation::Relu).method(Method::Laplace),
        small().epochs(0),
        small().batch(0),
        small().step(f64::NAN),
        small().held_out(0.9),
        small().noise_sd(1.0),
        small().optimiser(Optimiser::builder()).weight_decay(0.1),
    ];
    let mut errors = Vec::from(settings.map(|own| own.fit(data.rows(), &data.y).unwrap_err()));
    errors.push(small().fit(column(&[1.0, 2.0]), &[1.0, 2.0]).unwrap_err());
    errors.push(small().fit(data.rows(), &[1.0]).unwrap_err());
    errors.push(small().fit_classes(data.rows(), &[usize::MAX; 20]).unwrap_err());
    insta::assert_snapshot!(errors.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"));
}
