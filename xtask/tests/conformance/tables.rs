//! Every model that is fitted to a table.

use std::path::Path;

use uq_core::{Family, Model, Result, Rows};
use uq_glm::{Glm, GlmClassifier};
use uq_gp::{Classifier, ExactGp, GpClassifier, SparseGp};
use uq_nn::{Activation, Method, Network, NetworkBuilder, NetworkClassifier};

use super::{FAMILIES, Row, moved, moved_back, on_threads, readings};

/// What the invariants need of a model. An answer is a mean and an sd, or two classes' probabilities.
trait Fitted: Sized + Send {
    fn answers(&self, rows: Rows<'_>) -> Result<Vec<[f64; 2]>>;
    fn answer(&self, x: &[f64]) -> Result<[f64; 2]>;
    fn reloaded(&self, path: &Path) -> Result<Self>;
}

macro_rules! fitted {
    ($($model:ty),+ => |$own:ident| $answer:expr) => {$(
        impl Fitted for $model {
            fn answers(&self, rows: Rows<'_>) -> Result<Vec<[f64; 2]>> {
                Ok(self.predict(rows)?.into_iter().map(|$own| $answer).collect())
            }

            fn answer(&self, x: &[f64]) -> Result<[f64; 2]> {
                self.predict_one(x).map(|$own| $answer)
            }

            fn reloaded(&self, path: &Path) -> Result<Self> {
                self.save(path).and_then(|()| Self::load(path))
            }
        }
    )+};
}

fitted!(ExactGp, SparseGp, Glm, Network => |own| [own.mean(), own.sd()]);
fitted!(GpClassifier, GlmClassifier, NetworkClassifier => |own| [own[0], own[2]]);

fn conform<M: Fitted>(
    family: Family,
    rows: &[Row],
    fit: impl Fn(Rows<'_>, &[f64]) -> Result<M> + Sync,
) {
    let fit_to = |rows: &[Row]| {
        let (x, y): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
        let x = Rows::from_arrays(&x)?;
        fit(x, &y).and_then(|model| Ok((model.answers(x)?, model)))
    };
    let ((answers, model), folder) =
        (on_threads(1, || fit_to(rows)).unwrap(), tempfile::tempdir().unwrap());
    assert!(on_threads(3, || fit_to(rows)).unwrap().0 == answers, "{family}: threads matter");

    let reloaded = model.reloaded(&folder.path().join("model")).unwrap();
    for ((x, _), answer) in rows.iter().zip(&answers).step_by(7) {
        assert_eq!(
            [model.answer(x).unwrap(), reloaded.answer(x).unwrap()],
            [*answer; 2],
            "{family}: batch mates or a reload"
        );
    }
    for (plain, other) in answers.iter().zip(fit_to(&moved(family, rows)).unwrap().0) {
        let other = moved_back(family, other);
        assert!(
            (0..2).all(|i| (plain[i] - other[i]).abs() < 1e-3 * (1.0 + plain[i].abs())),
            "{family}: units: {plain:?} {other:?}"
        );
    }

    for x in [[f64::NAN, 0.0], [0.0, f64::INFINITY], [1e200, 0.0]] {
        assert!(model.answer(&x).is_err(), "{family}: {x:?}");
    }
    assert!(
        model.answer(&[0.0]).is_err()
            && fit(Rows::from_arrays(&[[0.0; 2]; 20]).unwrap(), &[0.0]).is_err()
    );
    let is_sound = |answer: [f64; 2]| answer[0].is_finite() && answer[1] >= 0.0;
    for x in [1e100, -1e100, 1e30, -1e9, 5e-324] {
        assert!(
            [[x, 0.0], [0.0, x], [x, -x]].iter().all(|x| model.answer(x).ok().is_none_or(is_sound)),
            "{family}: {x}"
        );
    }
    // Rows that say next to nothing may be refused, but must not give NaN.
    for poor in [
        vec![rows[0]; 30],
        rows[..1].to_vec(),
        rows[..12].iter().map(|row| (row.0, rows[0].1)).collect(),
    ] {
        if let Ok((answers, model)) = fit_to(&poor) {
            assert!(answers.into_iter().all(is_sound), "{family}: {poor:?}");
            model.reloaded(&folder.path().join("model")).unwrap();
        }
    }
}

fn network(method: Method) -> NetworkBuilder {
    Network::builder().dense([16], Activation::Silu).epochs(20).method(method)
}

const METHODS: [Method; 3] = [Method::ENSEMBLE, Method::DROPOUT, Method::Laplace];

#[test]
fn the_exact_gp() {
    conform(Family::Gaussian, &readings(Family::Gaussian, 1, 150), |x, y| {
        ExactGp::builder().fit(x, y)
    });
}

#[test]
fn the_sparse_gp() {
    for family in FAMILIES {
        conform(family, &readings(family, 1, 600), |x, y| {
            SparseGp::builder().family(family).inducing(12).moving(false).fit(x, y)
        });
    }
}

#[test]
fn the_glm() {
    for family in FAMILIES {
        conform(family, &readings(family, 1, 5000), |x, y| Glm::builder(family).fit(x, y));
    }
}

#[test]
fn the_network() {
    for (family, method) in
        FAMILIES.into_iter().flat_map(|family| METHODS.map(|method| (family, method)))
    {
        conform(family, &readings(family, 1, 600), |x, y| network(method).family(family).fit(x, y));
    }
}

#[test]
fn the_classifiers() {
    let rows: Vec<Row> = readings(Family::Poisson, 1, 600)
        .into_iter()
        .map(|(x, y)| (x, (y / 2.0).floor().min(2.0)))
        .collect();
    // The last row is always of the last class, so that there are three.
    let classes = |y: &[f64]| {
        (0..y.len())
            .map(|row| if row + 1 == y.len() { 2 } else { y[row] as usize })
            .collect::<Vec<_>>()
    };
    let family = Family::Binomial;
    conform(family, &rows, |x, y| {
        SparseGp::builder().inducing(12).moving(false).fit_classes(x, &classes(y))
    });
    conform(family, &rows, |x, y| Glm::builder(family).fit_classes(x, &classes(y)));
    for method in METHODS {
        conform(family, &rows, |x, y| network(method).fit_classes(x, &classes(y)));
    }
}
