//! Times gprx's batch GPs: `gprx-batch JOB FILE ROWS SIZE`, with the jobs of `../python/batch_gp.py`.
//!
//! Prints the median seconds, with the faster of gprx's exponentials, and the job's check figure.

use std::{error::Error, time::Instant};

use gprx::kernel::{ConstantKernel, KernelSpec, RbfArdKernel};
use gprx::{Fixed, GaussianLikelihood, Gpr, KernelExp, Prediction, Sgpr};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn by_columns(rows: &[Vec<f64>]) -> Vec<f64> {
    (0..rows[0].len() - 1).flat_map(|j| rows.iter().map(move |row| row[j])).collect()
}

/// The median time of `work` over half a second and at least three runs, and its figure.
fn typical(mut work: impl FnMut(f64) -> Outcome<f64>) -> Outcome<(f64, f64)> {
    let (began, mut times, mut figure) = (Instant::now(), Vec::new(), 0.0);
    while times.len() < 3 || began.elapsed().as_secs_f64() < 0.5 {
        let start = Instant::now();
        // The parameters move a little, so that nothing is reused from the last run.
        figure = work(1e-12 * (times.len() + 1) as f64)?;
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok((times[(times.len() - 1) / 2], figure))
}

fn time(job: &str, rows: &[Vec<f64>], n: usize, size: usize, math: KernelExp) -> Outcome<(f64, f64)> {
    let d = rows[0].len() - 1;
    let (x, y): (_, Vec<f64>) = (by_columns(&rows[..n]), rows[..n].iter().map(|row| row[d]).collect());
    let kernel = KernelSpec::from(ConstantKernel::new(1.0)?) * KernelSpec::from(RbfArdKernel::new(&vec![2.0; d])?);
    let noise = GaussianLikelihood::new(0.01)?;
    let (mut logs, mut gradient) = (vec![0.0; d + 2], vec![0.0; d + 2]);
    let nudged = |logs: &[f64], by: f64| logs.iter().map(|log| log + by).collect::<Vec<_>>();
    if job == "bound" {
        let model = Sgpr::new(kernel, noise).with_math(math).with_optimizer(Fixed);
        let mut model = model.factor(&x, n, d, &y, &by_columns(&rows[..size]), size).map_err(|(_, error)| error)?;
        model.get_params(&mut logs)?;
        return typical(|by| Ok(-model.value_and_gradient_into(&nudged(&logs, by), &mut gradient)?));
    }
    let model = Gpr::new(kernel, noise).with_math(math).with_optimizer(Fixed);
    let mut model = model.factor(&x, n, d, &y).map_err(|(_, error)| error)?;
    if job == "evidence" {
        model.get_params(&mut logs)?;
        return typical(|by| Ok(-model.value_and_gradient_into(&nudged(&logs, by), &mut gradient)?));
    }
    let (queries, mut out) = (by_columns(&rows[n..n + size]), Prediction::default());
    typical(|_| {
        model.predict_into(&queries, size, d, &mut out)?;
        Ok(out.mean.iter().zip(&out.variance).map(|(mean, variance)| mean * mean + variance).sum())
    })
}

fn main() -> Outcome<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [job, file, n, size] = &args[..] else {
        return Err("usage: gprx-batch evidence|predict|bound FILE ROWS SIZE".into());
    };
    let rows: Vec<Vec<f64>> = (std::fs::read_to_string(file)?.lines().skip(1))
        .map(|line| line.split(',').map(str::parse).collect())
        .collect::<Result<_, _>>()?;
    let (accurate, figure) = time(job, &rows, n.parse()?, size.parse()?, KernelExp::Accurate)?;
    let (fast, _) = time(job, &rows, n.parse()?, size.parse()?, KernelExp::FastApprox)?;
    println!("{} {figure}", accurate.min(fast));
    Ok(())
}
