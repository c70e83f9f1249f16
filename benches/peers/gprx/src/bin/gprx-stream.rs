//! Times gprx's online sparse GP: `gprx-stream FILE POINTS LENGTH NOISE_SD exact|fast`.
//!
//! FILE has a header and the target last. Its first POINTS rows become the inducing points; each
//! later row is forecast and then learnt. Prints microseconds per row and the RMSE.

use std::{error::Error, time::Instant};

use gprx::kernel::{KernelSpec, RbfKernel};
use gprx::{Fixed, GaussianLikelihood, KernelExp, Prediction, Sgpr};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [file, points, length, noise_sd, math] = &args[..] else {
        return Err("usage: gprx-stream FILE POINTS LENGTH NOISE_SD exact|fast".into());
    };
    let rows: Vec<Vec<f64>> = (std::fs::read_to_string(file)?.lines().skip(1))
        .map(|line| line.split(',').map(str::parse).collect())
        .collect::<Result<_, _>>()?;
    let (first, rest) = rows.split_at(points.parse()?);
    let (m, d) = (first.len(), first[0].len() - 1);
    let x: Vec<f64> = (0..d).flat_map(|j| first.iter().map(move |row| row[j])).collect();
    let y: Vec<f64> = first.iter().map(|row| row[d]).collect();

    let kernel = KernelSpec::from(RbfKernel::new(length.parse()?)?);
    let mut model = Sgpr::new(kernel, GaussianLikelihood::new(noise_sd.parse::<f64>()?.powi(2))?)
        .with_math(if math == "fast" { KernelExp::FastApprox } else { KernelExp::Accurate })
        .with_optimizer(Fixed)
        .factor(&x, m, d, &y, &x, m)
        .map_err(|(_, error)| error)?
        .into_online();

    let (mut forecast, mut squares) = (Prediction::default(), 0.0);
    let start = Instant::now();
    for row in rest {
        model.predict_into(&row[..d], 1, d, &mut forecast)?;
        squares += (forecast.mean[0] - row[d]).powi(2);
        model.insert(&row[..d], row[d])?;
    }
    let count = rest.len() as f64;
    println!("{} {}", start.elapsed().as_secs_f64() * 1e6 / count, (squares / count).sqrt());
    Ok(())
}
