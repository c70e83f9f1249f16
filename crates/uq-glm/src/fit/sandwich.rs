//! Covariances that do not trust the family's variance: H⁻¹MH⁻¹, with M from the rows' own scores.

use std::collections::VecDeque;

use faer::Mat;
use uq_core::simd::add_scaled;
use uq_core::{Error, Result};
use uq_linalg::{Cholesky, Information, product};

use super::design::Block;
use super::problem::Problem;
use crate::StandardErrors;

/// `factor` is that of the information H. There are `count` observations.
pub(crate) fn covariance(
    problem: &Problem<'_>,
    at: &[f64],
    factor: &Cholesky,
    errors: StandardErrors,
    count: f64,
) -> Result<Mat<f64>> {
    let meat = match errors {
        StandardErrors::NeweyWest { lags } => {
            let usual = (4.0 * (count / 100.0).powf(2.0 / 9.0)) as usize;
            correlated(problem, at, lags.unwrap_or(usual))?
        }
        _ => independent(problem, at, factor, errors, count)?,
    };
    let whole = Mat::from_fn(at.len(), at.len(), |i, j| meat.gram()[(i.max(j), i.min(j))]);
    let bread = factor.inverse();
    product(bread.as_ref(), product(whole.as_ref(), bread.as_ref())?.as_ref())
}

fn independent(
    problem: &Problem<'_>,
    at: &[f64],
    factor: &Cholesky,
    errors: StandardErrors,
    count: f64,
) -> Result<Information> {
    let whitening = factor.inverse_lower();
    let (power, inflation) = match errors {
        StandardErrors::Hc1 => (0, count / (count - at.len() as f64).max(1e-100)),
        StandardErrors::Hc2 => (1, 1.0),
        StandardErrors::Hc3 => (2, 1.0),
        _ => (0, 1.0),
    };
    problem.design.gather(|block| {
        block.predict(at);
        block.terms(&problem.likelihood);
        for ((i, row), leverage) in block.rows.clone().enumerate().zip(block.leverages(&whitening)?) {
            // A row with a frequency is that many observations, each with its share.
            let copies = block.frequencies.get(i).map_or(1.0, |own| own.max(f64::MIN_POSITIVE));
            let free = 1.0 - leverage / copies;
            if free < 1e-9 {
                let requirement = "below 1 for sandwich errors; this row alone fixes a coefficient, so leave it out or use classical errors";
                return Err(Error::Row { what: "leverage", row, value: 1.0, requirement });
            }
            block.values[i] = block.slopes[i].abs() * (inflation / (copies * free.powi(power))).sqrt();
        }
        Ok(0.0)
    })
}

/// Bartlett's weights on the scores' products are the same as squaring their sums over a moving
/// window.
fn correlated(problem: &Problem<'_>, at: &[f64], lags: usize) -> Result<Information> {
    let (design, len) = (problem.design, at.len());
    let is_short = lags < design.table.source.row_count;
    uq_core::check::parameter(
        "the number of lags",
        lags as f64,
        is_short,
        "below the number of rows",
    )?;
    let (mut meat, mut block) = (Information::new(len), Block::default());
    let (mut window, mut inside) = (vec![0.0; len], VecDeque::from(vec![0.0; (lags + 1) * len]));
    let root = [(lags as f64 + 1.0).sqrt().recip(); 256];
    let mut slide = |scores: &mut [f64]| {
        for score in scores.chunks_exact_mut(len) {
            add_scaled(&mut window, 1.0, score);
            window.iter_mut().zip(inside.drain(..len)).for_each(|(sum, leaving)| *sum -= leaving);
            inside.extend(&*score);
            score.copy_from_slice(&window);
        }
        let roots = &root[..scores.len() / len];
        meat.add_rows(scores, roots, roots)
    };
    design.table.each(|data, _| {
        if data.frequencies.is_some() {
            return Err(Error::Conflict {
                name: "standard_errors",
                conflicts_with: "frequencies",
                advice: "Newey-West errors require one row per time step; omit the frequencies",
            });
        }
        (0..data.len()).step_by(256).try_for_each(|first| {
            block.load(data, design.basis, first..data.len().min(first + 256));
            block.predict(at);
            block.terms(&problem.likelihood);
            let rows = block.features.chunks_exact_mut(len).zip(&block.slopes);
            rows.for_each(|(x, slope)| x.iter_mut().for_each(|x| *x *= slope));
            slide(&mut block.features)
        })
    })?;
    vec![0.0; lags * len].chunks_mut(256 * len).try_for_each(slide)?;
    Ok(meat)
}
