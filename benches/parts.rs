//! The building blocks: vector `exp`, Cholesky updates and the weight posterior.

use std::hint::black_box;

use criterion::Criterion;
use uq_core::simd::InstructionSet;
use uq_linalg::faer::Mat;
use uq_linalg::{Cholesky, Result, WeightPosterior};

fn exp(criterion: &mut Criterion) {
    let inputs: Vec<f64> = (0..1024).map(|i| f64::from(i) / -50.0).collect();
    let mut values = inputs.clone();
    for instructions in InstructionSet::available() {
        criterion.bench_function(&format!("exp of 1024/{}", instructions.name()), |bencher| {
            bencher.iter(|| {
                values.copy_from_slice(&inputs);
                instructions.exp_in_place(black_box(&mut values));
            });
        });
    }
}

fn updates(criterion: &mut Criterion, n: usize) -> Result<()> {
    // Every shift of this matrix is the same, so a sliding window can run for ever.
    let entry = |i: usize, j: usize| (i.abs_diff(j) as f64 / -20.0).exp();
    let (matrix, x) = (Mat::from_fn(n, n, entry), vec![0.1; n]);
    let cross: Vec<f64> = (1..n).map(|i| entry(i, n)).collect();
    let (mut factor, mut posterior) = (Cholesky::new(matrix.as_ref())?, WeightPosterior::new(n)?);
    let mut time = |name: &str, work: &mut dyn FnMut() -> Result<()>| {
        criterion.bench_function(&format!("{name}/{n}"), |bencher| {
            bencher.iter(|| work().expect("valid input"))
        });
    };
    time("factor", &mut || Cholesky::new(black_box(matrix.as_ref())).map(drop));
    time("remove and append", &mut || factor.remove(0).and_then(|()| factor.append(&cross, 1.0)));
    time("update and downdate", &mut || factor.update(&x).and_then(|()| factor.downdate(&x)));
    time("observe", &mut || posterior.observe(&x, 1.0, 0.1).map(drop));
    Ok(())
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    exp(&mut criterion);
    [33, 128, 512].into_iter().try_for_each(|n| updates(&mut criterion, n))?;
    criterion.final_summary();
    Ok(())
}
