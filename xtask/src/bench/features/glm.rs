//! GLMs of every family and link.

use anyhow::Result;
use uq_glm::{Classifier, Data, Family, Glm, GlmBuilder, Link, Model, Penalty, StandardErrors};

use super::gp::table;
use super::machine::Cost;
use super::machine::Unit::{Call, Double, Streamed};
use super::{Bench, Job};
use crate::bench::data::Flat;

/// Rows whose targets suit a family, and a mean that every link can give.
pub(super) fn rows(count: usize, inputs: usize, family: Family) -> Flat {
    let mut all = table(count, inputs);
    for (row, y) in all.y.iter_mut().enumerate() {
        let even = (row as f64 * 0.618_033_988_75).fract().max(1e-9);
        let waited = -(4.0 + 0.3 * y.tanh()) * even.ln();
        *y = match family {
            Family::Gaussian => 4.0 + 0.3 * *y + even,
            Family::Binomial => f64::from(even < 0.4 + 0.05 * y.tanh()),
            Family::Gamma | Family::InverseGaussian => 0.1 + waited,
            Family::Tweedie { .. } => (waited - 1.0).max(0.0),
            _ => waited.floor(),
        };
    }
    all
}

/// A pass that gathers a Gram matrix. A row's terms take about three logarithms, roots or divisions.
pub(super) fn pass(rows: usize, inputs: usize) -> Cost {
    let p = inputs as f64 + 1.0;
    (Double * (0.5 * p * p + 5.0 * p + 100.0) + Streamed * (8.0 * p)) * rows as f64
        + Double * (p.powi(3) / 3.0)
        + Call * (5.0 * p)
}

/// `further` are the passes beyond Newton's, and `calls` those for each row's log likelihood.
fn fit(settings: GlmBuilder, all: Flat, further: f64, calls: f64) -> Result<Job> {
    let (steps, inputs) = (settings.fit(all.x()?, &all.y)?.statistics().steps, all.x()?.width());
    let cost = pass(all.y.len(), inputs) * (steps as f64 + 2.0 + further)
        + Call * (calls * all.y.len() as f64);
    Job::new(cost, move || anyhow::Ok(settings.fit(all.x()?, &all.y)?))
}

pub(super) fn run(bench: &mut Bench<'_>) -> Result<()> {
    use Link::{Cloglog, Identity, Inverse, Log, Logit, Probit, Sqrt};
    let families: [(_, &[Link], _, _); 7] = [
        (Family::Gaussian, &[Identity, Log, Inverse], 1.0, 0.0),
        (Family::Binomial, &[Logit, Probit, Cloglog, Log], 0.0, 0.0),
        (Family::Poisson, &[Log, Identity, Sqrt], 0.0, 0.0),
        // The search for α takes about ten passes.
        (Family::NegativeBinomial, &[Log], 10.0, 1.0),
        (Family::Gamma, &[Log, Inverse], 1.0, 1.0),
        (Family::InverseGaussian, &[Log], 1.0, 1.0),
        // Its density is a series of about 15 terms.
        (Family::Tweedie { power: 1.5 }, &[Log], 1.0, 15.0),
    ];
    for (family, links, further, calls) in families {
        for &link in links {
            bench.sized(format!("GLM, {family}, {link}: fit 5,003 x 11"), 5003, |count| {
                fit(Glm::builder(family).link(link), rows(count, 11, family), further, calls)
            })?;
        }
        bench.once(format!("GLM, {family}: predict one row of 11"), || {
            let all = rows(503, 11, family);
            let glm = Glm::builder(family).fit(all.x()?, &all.y)?;
            Job::new(Double * 200.0 + Call * 20.0, move || glm.predict_one(&[0.1; 11]))
        })?;
    }
    let logistic = Glm::builder(Family::Binomial);
    let ways = [
        ("1 input", 1, logistic.clone(), 0.0),
        ("100 inputs", 100, logistic.clone(), 0.0),
        ("ridge", 11, logistic.clone().penalty(Penalty::ridge(0.01)), 2.0),
        ("lasso", 11, logistic.clone().penalty(Penalty::lasso(0.002)), 2.0),
        ("Firth's correction", 11, logistic.clone().firth(true), 10.0),
        ("HC3 errors", 11, logistic.clone().standard_errors(StandardErrors::Hc3), 2.0),
        (
            "Newey-West errors",
            11,
            logistic.clone().standard_errors(StandardErrors::NeweyWest { lags: None }),
            2.0,
        ),
    ];
    for (name, inputs, settings, further) in ways {
        bench.sized(format!("logistic GLM, {name}: fit 5,003 rows"), 5003, |count| {
            fit(settings.clone(), rows(count, inputs, Family::Binomial), further, 0.0)
        })?;
    }
    let fitted = |count: usize, inputs: usize| {
        let all = rows(count, inputs, Family::Gaussian);
        anyhow::Ok((Glm::builder(Family::Gaussian).fit(all.x()?, &all.y)?, all))
    };
    for inputs in [1, 100] {
        bench.sized(format!("GLM, gaussian: predict 1,003 x {inputs}"), 1003, |count| {
            let ((glm, all), p) = (fitted(count, inputs)?, inputs as f64 + 1.0);
            Job::new((Double * (p * p + 5.0 * p) + Call * 2.0) * count as f64, move || {
                anyhow::Ok(glm.predict(all.x()?)?)
            })
        })?;
    }
    bench.sized("GLM: diagnostics of 5,003 x 11", 5003, |count| {
        let (glm, all) = fitted(count, 11)?;
        Job::new(pass(count, 11) * 3.0 + Call * (2.0 * count as f64), move || {
            anyhow::Ok(glm.diagnostics(&Data::new(all.x()?, &all.y))?)
        })
    })?;
    bench.sized("GLM: merge two models of 31 inputs", 31, |inputs| {
        let (glm, p) = (fitted(1003, inputs)?.0, inputs as f64);
        Job::new(Double * (7.0 * p.powi(3)) + Call * (30.0 * p), move || Glm::merge(&[&glm, &glm]))
    })?;
    classes(bench)
}

fn classes(bench: &mut Bench<'_>) -> Result<()> {
    let labelled = |count: usize| {
        let mut all = rows(count, 11, Family::Poisson);
        all.y.iter_mut().for_each(|y| *y %= 7.0);
        let glm = Glm::builder(Family::Binomial).fit_classes_data(&Data::new(all.x()?, &all.y))?;
        anyhow::Ok((glm, all))
    };
    bench.sized("GLM, 7 classes: fit 2,003 x 11", 2003, |count| {
        let (glm, all) = labelled(count)?;
        // A Gram matrix for each pair of classes.
        let cost = pass(count, 11) * (21.0 * (glm.statistics().steps as f64 + 1.0));
        Job::new(cost, move || {
            anyhow::Ok(
                Glm::builder(Family::Binomial).fit_classes_data(&Data::new(all.x()?, &all.y))?,
            )
        })
    })?;
    bench.once("GLM, 7 classes: predict one row of 11", || {
        let glm = labelled(2003)?.0;
        Job::new(super::machine::traffic(4.0 * 72.0 * 72.0, 4e4) + Call * 63.0, move || {
            glm.predict_one(&[0.1; 11])
        })
    })
}
