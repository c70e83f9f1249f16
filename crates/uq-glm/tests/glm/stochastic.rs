//! Fits by the optimisers of `uq-opt`.

use uq_glm::opt::{Intervals, Rule};
use uq_glm::{Case, Data, Family, Glm, Optimiser, SgdGlm};

use crate::{FAMILIES, TRUTH, assert_close, draw, errors, estimates, rows};

#[test]
fn any_optimiser_ends_at_newtons_estimates_and_errors() {
    for family in FAMILIES {
        let (x, y) = draw(family, 5000, 0);
        let x: Vec<f64> = x.iter().map(|x| 1e6 + 1e3 * x).collect();
        let newton = Glm::builder(family).fit(rows(&x, 2), &y).unwrap();
        for optimiser in [Optimiser::builder(), Optimiser::plain(Rule::adamw(0.0), 0.003).batch(16)]
        {
            let glm = Glm::builder(family).optimiser(optimiser).fit(rows(&x, 2), &y).unwrap();
            assert_close(&estimates(&glm.coefficients()), &estimates(&newton.coefficients()), 1e-6);
            assert_close(&errors(&glm.coefficients()), &errors(&newton.coefficients()), 1e-6);
            assert!(glm.statistics().steps <= newton.statistics().steps);
        }
    }
}

#[test]
fn one_pass_is_stable_on_unscaled_inputs() {
    let x: Vec<f64> = (0..2000).map(|i| f64::from(1000 + 37 * i % 50)).collect();
    let y: Vec<f64> = x.iter().map(|x| 2.0 * x + 1.0).collect();
    let glm = Glm::builder(Family::Gaussian).one_pass(&Data::new(rows(&x, 1), &y)).unwrap();
    assert_close(&[glm.mean(&[1040.0], Case::default()).unwrap()], &[2081.0], 1e-4);
    assert!(
        Glm::builder(Family::Gaussian).one_pass(&Data::new(rows(&[7.0; 2000], 1), &y)).is_err()
    );
}

#[test]
fn one_pass_in_any_pieces_lands_near_the_full_fit_and_resumes_from_its_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for family in FAMILIES.into_iter().filter(|&family| family != Family::NegativeBinomial) {
        let (x, y) = draw(family, 50_000, 0);
        let part = |from: usize, to: usize| Data::new(rows(&x[2 * from..2 * to], 2), &y[from..to]);
        let mut glm = Glm::builder(family).one_pass(&part(0, 500)).unwrap();
        glm.save(file.path()).unwrap();
        let mut resumed = SgdGlm::load(file.path()).unwrap();
        for ends in [500, 501, 520, 7001, 50_000].windows(2) {
            [&mut glm, &mut resumed]
                .into_iter()
                .for_each(|glm| glm.learn(&part(ends[0], ends[1])).unwrap());
        }
        assert_eq!(glm.coefficients(), resumed.coefficients());
        for (found, full) in glm
            .coefficients()
            .iter()
            .zip(Glm::builder(family).fit_data(&part(0, 50_000)).unwrap().coefficients())
        {
            assert!(
                (found.estimate - full.estimate).abs() < 4.0 * full.std_error.unwrap(),
                "{family}: {found:?} {full:?}"
            );
        }
    }
}

#[test]
fn one_pass_intervals_cover() {
    let settings = Glm::builder(Family::Binomial)
        .optimiser(Optimiser::averaged_sgd().intervals(Intervals::PlugIn));
    let covered = |seed| {
        let (x, y) = draw(Family::Binomial, 10_000, seed);
        let x: Vec<f64> = x.iter().map(|x| 500.0 + 100.0 * x).collect();
        let intervals =
            settings.one_pass(&Data::new(rows(&x, 2), &y)).unwrap().intervals(0.9).unwrap();
        assert!(intervals[0].width() < 3e-3);
        (0..2).filter(|&i| intervals[i].contains(TRUTH[i + 1] / 100.0)).count()
    };
    let covered: usize = (0..200).map(covered).sum();
    assert!((342..=380).contains(&covered), "{covered} of 400");
}
