//! Fits in passes, and merged models, against one fit in memory.

use std::assert_matches;
use std::ops::ControlFlow;

use uq_gp::{Approximation, Classifier, Error, Family, GpClassifier, VariationalGp, Visit};

use super::*;

fn merged_from(first: &SparseGp, x: &[f64], y: &[f64], size: usize) -> SparseGp {
    let like = |(x, y)| first.fit_like(rows(x, 2), y).unwrap();
    let parts: Vec<SparseGp> = x.chunks(2 * size).zip(y.chunks(size)).map(like).collect();
    SparseGp::merge(&parts.iter().collect::<Vec<_>>()).unwrap()
}

#[test]
fn passes_give_the_same_fit() {
    let ((x, y), settings) = (table(1, 9000, 2), SparseGp::builder().inducing(24).tuning_rows(500));
    let pass = |visit: Visit<'_>| {
        x.chunks(1400).zip(y.chunks(700)).try_for_each(|(x, y)| visit(rows(x, 2), y))
    };
    let found = settings.fit_in_passes(pass, |_| ControlFlow::Continue(())).unwrap();
    let expected = settings.fit(rows(&x, 2), &y).unwrap();
    assert_same(
        found.predict_one(&[0.3, 1.0]).unwrap(),
        expected.predict_one(&[0.3, 1.0]).unwrap(),
        1e-8,
    );
    assert_eq!(found.rows(), 9000);
}

#[test]
fn merged_gaussian_models_equal_one_fit() {
    let (x, y) = table(2, 2001, 2);
    for approximation in [Approximation::Vfe, Approximation::Fitc, Approximation::Dtc] {
        let settings = SparseGp::builder().inducing(30).approximation(approximation);
        let first = settings.fit(rows(&x[..600], 2), &y[..300]).unwrap();
        let merged =
            SparseGp::merge(&[&merged_from(&first, &x[600..], &y[300..], 100), &first]).unwrap();
        let whole = first.fit_like(rows(&x, 2), &y).unwrap();
        for x in x.chunks(2).take(20) {
            assert_same(merged.predict_one(x).unwrap(), whole.predict_one(x).unwrap(), 1e-8);
        }
        assert_near(merged.log_evidence(), whole.log_evidence(), 1e-5);
        assert_eq!(merged.rows(), 2001);

        let other = settings.fit(rows(&x[..500], 2), &y[..250]).unwrap();
        let refusal = SparseGp::merge(&[&first, &other]);
        assert_matches!(refusal, Err(Error::Mismatch { model: 1, what: "hyperparameters" }));
    }
}

#[test]
fn counts_and_classes_merge_to_near_one_fit() {
    let ((x, latents), mut rng) = (table(3, 10_000, 2), seeded(3));
    for family in [Family::Poisson, Family::Binomial] {
        let draw = |&latent: &f64| match (family, family.link().mean(1.5 * latent)) {
            (Family::Poisson, rate) => rng.sample(rand_distr::Poisson::new(rate).unwrap()),
            (_, share) => f64::from(rng.random_bool(share)),
        };
        let y: Vec<f64> = latents.iter().map(draw).collect();
        let first = SparseGp::builder()
            .family(family)
            .inducing(30)
            .fit(rows(&x[..2000], 2), &y[..1000])
            .unwrap();
        let whole = first.fit_like(rows(&x, 2), &y).unwrap();
        for (size, most) in [(1000, 0.25), (100, 1.2)] {
            let merged = merged_from(&first, &x, &y, size);
            let apart = |x: &[f64]| {
                let [a, b] = [&merged, &whole].map(|gp| gp.latent(x).unwrap());
                ((a.mean() - b.mean()) / b.sd()).powi(2) / 200.0
            };
            let apart = x.chunks(2).take(200).map(apart).sum::<f64>().sqrt();
            assert!(apart < most, "{family}, parts of {size}: {apart} sds");
        }
    }
}

#[test]
fn classifiers_merge_though_a_part_lacks_a_class() {
    let (x, latents) = table(4, 1200, 2);
    let classes: Vec<usize> = latents.iter().map(|y| (y + 1.5).clamp(0.0, 2.0) as usize).collect();
    let first =
        SparseGp::builder().inducing(20).fit_classes(rows(&x[..800], 2), &classes[..400]).unwrap();
    let [few, rest] = [400..401, 401..1200]
        .map(|range| first.fit_like(rows(&x, 2).slice(range.clone()), &classes[range]).unwrap());
    let merged = GpClassifier::merge(&[&first, &few, &rest]).unwrap();
    let whole = first.fit_like(rows(&x, 2), &classes).unwrap();
    for x in x.chunks(2).take(30) {
        assert_all_near(&merged.predict_one(x).unwrap(), &whole.predict_one(x).unwrap(), 0.1);
    }
    assert!(first.fit_like(rows(&x[..2], 2), &[3]).is_err());
}

#[test]
fn a_variational_gp_tunes_itself_on_its_first_batch() {
    let (x, y) = table(5, 2500, 2);
    let y: Vec<f64> = y.iter().map(|y| 1000.0 + 50.0 * y).collect();
    let mut gp = VariationalGp::tuned(rows(&x[..800], 2), &y[..400], 64, 0).unwrap();
    x.chunks(800)
        .zip(y.chunks(400))
        .take(5)
        .for_each(|(x, y)| _ = gp.update(rows(x, 2), y).unwrap());
    let scores = score_model(&gp, &x[4000..], &y[2000..]);
    assert!(gp.rows() == 2000 && scores.rmse < 5.5 && scores.coverage > 0.92, "{scores:?}");
}
