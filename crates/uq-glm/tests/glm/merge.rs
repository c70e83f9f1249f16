//! Fits in passes, and merged models, against one fit in memory.

use std::assert_matches;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

use uq_glm::{Data, Error, Glm, GlmClassifier, Penalty, StandardErrors, Visit};

use super::*;

fn part<'a>(x: &'a [f64], y: &'a [f64], range: Range<usize>) -> Data<'a> {
    Data::new(rows(x, x.len() / y.len()).slice(range.clone()), &y[range])
}

fn runs(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(size).map(move |first| first..len.min(first + size))
}

fn figures(glm: &Glm) -> Vec<f64> {
    let (fit, all) = (glm.statistics(), glm.coefficients());
    let measures = [
        fit.deviance,
        fit.null_deviance.unwrap(),
        fit.aic(),
        fit.observations,
        glm.likelihood().dispersion,
    ];
    let errors = all.iter().map(|own| own.std_error.unwrap_or(0.0));
    estimates(&all).into_iter().chain(errors).chain(measures).collect()
}

#[test]
fn passes_give_the_same_fit() {
    for (family, errors) in FAMILIES.into_iter().zip(
        [
            StandardErrors::NeweyWest { lags: Some(300) },
            StandardErrors::Hc3,
            StandardErrors::Classical,
        ]
        .into_iter()
        .cycle(),
    ) {
        let ((x, y), settings) =
            (draw(family, 1000, 1), Glm::builder(family).standard_errors(errors));
        let offsets: Vec<f64> = (0..1000).map(|i| f64::from(i % 3) / 10.0).collect();
        let data = |range: Range<usize>| part(&x, &y, range.clone()).offsets(&offsets[range]);
        let pass = |visit: Visit<'_>| {
            runs(1000, 170).chain([0..0, 5..5]).try_for_each(|range| visit(&data(range)))
        };
        let found = settings.fit_in_passes(pass, |_| ControlFlow::Continue(())).unwrap();
        assert_close(&figures(&found), &figures(&settings.fit_data(&data(0..1000)).unwrap()), 1e-6);
    }
}

#[test]
fn passes_that_differ_or_hold_a_bad_row_are_refused() {
    let ((x, mut y), passes) = (draw(Family::Poisson, 100, 1), AtomicUsize::new(0));
    let (settings, go_on) = (Glm::builder(Family::Poisson), |_: &_| ControlFlow::Continue(()));
    let shrinking =
        |visit: Visit<'_>| visit(&part(&x, &y, passes.fetch_add(1, Ordering::Relaxed)..100));
    assert_matches!(settings.fit_in_passes(shrinking, go_on), Err(Error::Length { .. }));
    y[77] = -1.0;
    let bad = |visit: Visit<'_>| runs(100, 30).try_for_each(|range| visit(&part(&x, &y, range)));
    assert_matches!(settings.fit_in_passes(bad, go_on), Err(Error::Target { row: 77, .. }));
}

/// No part could fit alone what they fit together: one input is constant within each, one is a time
/// stamp, one repeats another, and the last part has a single row.
#[test]
fn merged_gaussian_models_equal_one_fit() {
    let (plain, y) = draw(Family::Gaussian, 901, 2);
    let row = |(i, x): (usize, &[f64])| {
        [x[0], x[1], (i / 300).pow(2) as f64, 1.7e9 + i as f64, 2.0 * x[0] - 1.0]
    };
    let x: Vec<f64> = plain.chunks(2).enumerate().flat_map(row).collect();
    let weights: Vec<f64> = (0..901).map(|i| f64::from(1 + i % 4)).collect();
    let data = |range: Range<usize>| part(&x, &y, range.clone()).weights(&weights[range]);
    let usual = Glm::builder(Family::Gaussian);
    for settings in [
        usual.clone(),
        usual.clone().penalty(Penalty::elastic_net(0.05, 0.1)),
        usual.dispersion(2.0),
    ] {
        let first = settings.fit_data(&data(0..300)).unwrap();
        let [a, b, c] =
            [300..600, 600..900, 900..901].map(|range| first.fit_like_data(&data(range)).unwrap());
        let merged = Glm::merge(&[&Glm::merge(&[&c, &a]).unwrap(), &first, &b]).unwrap();
        assert_close(&figures(&merged), &figures(&settings.fit_data(&data(0..901)).unwrap()), 1e-6);
    }
}

/// The largest distance between two fits' coefficients in standard errors, and the largest share by
/// which those errors differ.
fn distance(found: &[Coefficient], expected: &[Coefficient]) -> [f64; 2] {
    found.iter().zip(expected).fold([0.0; 2], |[apart, ratio], (a, b)| {
        let (own, error) = (a.std_error.unwrap(), b.std_error.unwrap());
        [apart.max((a.estimate - b.estimate).abs() / error), ratio.max((own / error - 1.0).abs())]
    })
}

#[test]
fn other_families_merge_to_within_a_fraction_of_a_standard_error() {
    for family in FAMILIES {
        let (x, y) = draw(family, 10_000, 3);
        let first = Glm::builder(family).fit_data(&part(&x, &y, 0..1000)).unwrap();
        let whole = first.fit_like_data(&part(&x, &y, 0..10_000)).unwrap();
        for size in [1000, 10] {
            let like = |range| first.fit_like_data(&part(&x, &y, range)).unwrap();
            let parts: Vec<Glm> = runs(10_000, size).skip(1000 / size).map(like).collect();
            let merged = Glm::merge(&parts.iter().chain([&first]).collect::<Vec<_>>()).unwrap();
            let [apart, ratio] = distance(&merged.coefficients(), &whole.coefficients());
            assert!(apart < 0.3 && ratio < 0.05, "{family}, parts of {size}: {apart}, {ratio}");
            assert_close(&[merged.statistics().aic()], &[whole.statistics().aic()], 1e-3);
            let has_borrowed = parts.iter().any(|own| own.statistics().borrowed);
            assert!(family != Family::Binomial || has_borrowed == (size == 10));
        }
    }
}

#[test]
fn classifiers_merge_though_a_part_lacks_a_class() {
    let (x, counts) = draw(Family::Poisson, 6000, 4);
    let y: Vec<f64> = counts.iter().map(|count| (count / 2.0).floor().min(2.0)).collect();
    let settings = Glm::builder(Family::Binomial);
    let first = settings.fit_classes_data(&part(&x, &y, 0..1000)).unwrap();
    let parts = [1000..3000, 3000..3002, 3002..6000]
        .map(|range| first.fit_like_data(&part(&x, &y, range)).unwrap());
    assert!(parts[1].statistics().borrowed && !parts[0].statistics().borrowed);
    let merged = GlmClassifier::merge(&parts.iter().chain([&first]).collect::<Vec<_>>()).unwrap();
    let pass = |visit: Visit<'_>| runs(6000, 700).try_for_each(|range| visit(&part(&x, &y, range)));
    let whole =
        settings.fit_classes_in_passes(pass, |_| std::ops::ControlFlow::Continue(())).unwrap();
    let [apart, ratio] = distance(&merged.coefficients().concat(), &whole.coefficients().concat());
    assert!(apart < 0.3 && ratio < 0.05, "{apart}, {ratio}");
    assert_eq!(merged.statistics().observations, 6000.0);
}

#[test]
fn models_that_differ_are_refused() {
    let ((x, y), usual) = (draw(Family::Poisson, 100, 5), Glm::builder(Family::Poisson));
    let [first, other, robust] =
        [usual.clone(), usual.clone().intercept(false), usual.standard_errors(StandardErrors::Hc0)]
            .map(|settings| settings.fit(rows(&x, 2), &y).unwrap());
    assert_matches!(
        Glm::merge(&[&first, &first, &other]),
        Err(Error::Mismatch { model: 2, what: "intercept" })
    );
    assert!(Glm::merge(&[&robust, &robust]).is_err() && Glm::merge(&[]).is_err());
    assert!(first.fit_like_data(&Data::new(rows(&x[..100], 1), &y)).is_err());
}
