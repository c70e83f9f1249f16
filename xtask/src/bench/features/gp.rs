//! Kernels, exact and sparse GPs, and the factors beneath them.

use anyhow::Result;
use uq_gp::{
    Approximation, ExactGp, Family, Kernel, Model, Selection, Solver, SparseGp, SparseGpBuilder,
    Subspace, kernel,
};
use uq_linalg::Cholesky;
use uq_linalg::faer::Mat;

use super::machine::Unit::{Call, Double};
use super::machine::{Cost, traffic};
use super::{Bench, Job};
use crate::bench::data::{self, Flat};

/// Each kernel, with its operations for each input and for the rest of a value.
const KERNELS: [(&str, [f64; 2]); 8] = [
    ("rbf", [3.0, 27.0]),
    ("matern12", [3.0, 42.0]),
    ("matern32", [3.0, 44.0]),
    ("matern52", [3.0, 46.0]),
    ("rational_quadratic", [3.0, 70.0]),
    ("periodic", [20.0, 27.0]),
    ("linear", [1.0, 2.0]),
    ("rbf * matern32 + linear", [7.0, 75.0]),
];

pub(super) fn table(rows: usize, inputs: usize) -> Flat {
    Flat::of(&data::generate(rows, inputs, 0.0, 0.0))
}

/// A row's RBF values at so many `points`, and so many triangular `solves` or products with them.
pub(super) fn row(inputs: usize, points: usize, solves: f64) -> Cost {
    Double * (points as f64 * (3.0 * inputs as f64 + 27.0 + 0.5 * solves * points as f64))
}

fn fixed(points: usize) -> SparseGpBuilder {
    let kernel = kernel::rbf().sd(1.0).length(2.0);
    SparseGp::builder().kernel(kernel).inducing(points).moving(false).selection(Selection::Uniform)
}

pub(super) fn run(bench: &mut Bench<'_>) -> Result<()> {
    kernels(bench)?;
    exact(bench)?;
    sparse(bench)?;
    factors(bench)
}

fn kernels(bench: &mut Bench<'_>) -> Result<()> {
    for ((text, [each, rest]), inputs) in KERNELS.into_iter().flat_map(|own| [(own, 1), (own, 100)])
    {
        let names: Vec<String> = (0..inputs).map(|i| format!("x{i}")).collect();
        let settings = ExactGp::builder().kernel(Kernel::parse(text, &names)?).max_evaluations(0);
        let value = each * inputs as f64 + rest;
        bench.sized(
            format!("{text}, {inputs} inputs: predict 1,003 rows from 37"),
            1003,
            |rows| {
                let all = table(rows, inputs);
                let gp = settings.fit(all.x()?.slice(0..37), &all.y[..37])?;
                Job::new((Double * (37.0 * (value + 22.0)) + Call * 1.0) * rows as f64, move || {
                    anyhow::Ok(gp.predict(all.x()?)?)
                })
            },
        )?;
        bench.once(
            format!("{text}, {inputs} inputs: evidence and gradient of 403 rows"),
            || {
                let (all, settings) = (table(403, inputs), settings.clone());
                Job::new(Double * (403f64.powi(2) * (1.5 * value + 0.5 * 403.0)), move || {
                    anyhow::Ok(settings.evidence(all.x()?, &all.y)?)
                })
            },
        )?;
    }
    Ok(())
}

fn exact(bench: &mut Bench<'_>) -> Result<()> {
    let settings = ExactGp::builder().kernel(kernel::rbf().sd(1.0).length(2.0)).noise_sd(0.1);
    let fitted = |rows: usize| {
        let all = table(rows, 5);
        anyhow::Ok((settings.fit(all.x()?, &all.y)?, 4.0 * (rows * rows) as f64))
    };
    bench.sized("exact GP: fit 151 rows, untuned", 151, |rows| {
        let (all, settings) = (table(rows, 5), settings.clone());
        Job::new(row(5, rows, 2.0 / 3.0) * (0.5 * rows as f64), move || {
            anyhow::Ok(settings.fit(all.x()?, &all.y)?)
        })
    })?;
    bench.sized("exact GP: predict one row from 151", 151, |rows| {
        let (gp, size) = fitted(rows)?;
        Job::new(row(5, rows, 0.0) + traffic(size, size) + Call * 10.0, move || {
            gp.predict_one(&[0.1; 5])
        })
    })?;
    bench.sized("exact GP: add a row to 151, and drop the oldest", 151, |rows| {
        let ((mut gp, size), mut next) = (fitted(rows)?, 0f64);
        // Three solves, and a rotation of the factor.
        Job::new(traffic(5.0 * size, size) + Call * (3.0 * rows as f64), move || {
            next += 1.0;
            gp.observe(&[1.0, 2.0, 3.0, 4.0, 5.0].map(|i| 2.0 * (i * next * next).sin()), 0.0)
                .and_then(|_| gp.remove(0))
        })
    })?;
    bench.sized("exact GP: leave each of 151 rows out", 151, |rows| {
        let gp = fitted(rows)?.0;
        Job::new(Double * ((rows as f64).powi(3) / 6.0) + Call * (2.0 * rows as f64), move || {
            gp.leave_one_out()
        })
    })?;
    bench.sized("exact GP: 20 joint draws at 101 rows", 101, |rows| {
        let (gp, all, n) = (fitted(151)?.0, table(rows, 5), rows as f64);
        let cost = row(5, 151, 1.0) * n
            + Double * (0.5 * n * n * (151.0 + 42.0 + n / 3.0 + 20.0))
            + Call * (20.0 * n);
        Job::new(cost, move || anyhow::Ok(gp.joint(all.x()?)?.samples(20, 0)?))
    })
}

fn sparse(bench: &mut Bench<'_>) -> Result<()> {
    let plain = fixed(101).noise_sd(0.1);
    // The products for each row of the pool, and then for each row of the table.
    let ways = [
        ("uniform points", plain.clone(), 0.0, 3.0),
        ("pivoted points", plain.clone().selection(Selection::Pivoted), 1.0, 3.0),
        ("randomly pivoted points", plain.clone().selection(Selection::RandomlyPivoted), 1.0, 3.0),
        (
            "points by information gain",
            plain.clone().selection(Selection::InformationGain),
            3.0,
            3.0,
        ),
        (
            "points by mean square",
            plain.clone().selection(Selection::MeanSquare { gap: 0.0 }),
            2.0 * 59.0,
            3.0,
        ),
        ("FITC", plain.clone().approximation(Approximation::Fitc), 0.0, 6.0),
        ("DTC", plain.clone().approximation(Approximation::Dtc), 0.0, 3.0),
        ("the QR solver", plain.clone().solver(Solver::Qr), 0.0, 6.0),
    ];
    for (name, settings, choosing, solves) in ways {
        bench.sized(format!("sparse GP: fit 5,003 rows to 101 points, {name}"), 5003, |rows| {
            let (all, settings) = (table(rows, 5), settings.clone());
            // Each point's choice reads the pool's factor so far. Relevance predicts 256 rows for each input.
            let pool = Double * (0.5 * choosing * 4096.0 * 101.0 * 101.0)
                + traffic(4.0 * choosing.min(3.0) * 4096.0 * 101.0 * 101.0, 3e6);
            let cost = (row(5, 101, solves) + row(5, 101, 0.0) + Call * 4.0) * rows as f64
                + pool
                + row(5, 101, 2.0) * 1536.0;
            Job::new(cost, move || anyhow::Ok(settings.fit(all.x()?, &all.y)?))
        })?;
    }
    bench.sized("sparse GP: fit 203 rows to a subspace of 37", 203, |rows| {
        let (all, settings, n) =
            (table(rows, 5), fixed(1).noise_sd(0.1).subspace(Subspace::Rank(37)), rows as f64);
        Job::new(Double * ((4.0 * n + 6.0 * n.min(256.0)) * n * (42.0 + 37.0)), move || {
            anyhow::Ok(settings.fit(all.x()?, &all.y)?)
        })
    })?;
    for family in [Family::Binomial, Family::Poisson] {
        bench.sized(
            format!("sparse GP: fit 2,003 {family} rows like a model of 101 points"),
            2003,
            |rows| {
                let mut all = table(rows, 5);
                all.y.iter_mut().for_each(|y| {
                    *y = if family == Family::Poisson {
                        y.exp().floor()
                    } else {
                        f64::from(y.sin() > 0.3)
                    }
                });
                let gp = fixed(101).family(family).fit(all.x()?.slice(0..500), &all.y[..500])?;
                // About seven Newton steps.
                let cost = (row(5, 101, 2.0) + Call * 3.0) * (7.0 * rows as f64)
                    + row(5, 101, 2.0) * 606.0;
                Job::new(cost, move || anyhow::Ok(gp.fit_like(all.x()?, &all.y)?))
            },
        )?;
    }
    let fitted = |points: usize| {
        let all = table(2003, 5);
        anyhow::Ok((
            fixed(points)
                .noise_sd(0.1)
                .kernel(kernel::rbf().sd(1.0).length(0.7))
                .fit(all.x()?, &all.y)?,
            all,
        ))
    };
    bench.sized("sparse GP: predict 2,003 rows from 51 points", 51, |points| {
        let (gp, all) = fitted(points)?;
        Job::new((row(5, points, 2.0) + Call * 1.0) * 2003.0, move || {
            anyhow::Ok(gp.predict(all.x()?)?)
        })
    })?;
    bench.sized("sparse GP: predict one row from 51 points", 51, |points| {
        let (gp, size) = (fitted(points)?.0, 8.0 * (points * points) as f64);
        Job::new(row(5, points, 0.0) + traffic(size, size) + Call * 10.0, move || {
            gp.predict_one(&[0.1; 5])
        })
    })?;
    bench.sized("sparse GP: merge two models of 51 points", 51, |points| {
        let (gp, m) = (fitted(points)?.0, points as f64);
        Job::new(
            Double * (1.2 * m.powi(3)) + row(5, points, 2.0) * (6.0 * m.min(256.0)),
            move || SparseGp::merge(&[&gp, &gp]),
        )
    })
}

fn factors(bench: &mut Bench<'_>) -> Result<()> {
    let matrix = |n: usize| Mat::from_fn(n, n, |i, j| 1.0 / (1.0 + i.abs_diff(j) as f64));
    bench.sized("Cholesky: factor 101 rows", 101, |n| {
        let matrix = matrix(n);
        Job::new(Double * ((n as f64).powi(3) / 6.0) + Call * (2.0 * n as f64), move || {
            Cholesky::new(matrix.as_ref())
        })
    })?;
    bench.sized("Cholesky: update and downdate 101 rows", 101, |n| {
        let (mut factor, x, size) =
            (Cholesky::new(matrix(n).as_ref())?, vec![0.01; n], 4.0 * (n * n) as f64);
        Job::new(traffic(5.0 * size, size) + Call * (4.0 * n as f64), move || {
            factor.update(&x).and_then(|()| factor.downdate(&x))
        })
    })
}
