//! Finds what makes pumps fail, from logs of unequal length, and plans next month's spares:
//! `cargo run --release -p uq-glm --example counts_with_exposure`.

use uq_glm::{Case, ColumnNames, Data, Family, Glm, Prediction, Result, Rows};

/// Faults for each hour of running, which the fit has to discover.
fn true_rate([age, outdoors]: [f64; 2]) -> f64 {
    0.002 * 1.15f64.powf(age) * 1.8f64.powf(outdoors)
}

/// The next of a seeded sequence of numbers between 0 and 1, for making up data.
fn uniform(seed: &mut u64) -> f64 {
    *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    ((*seed >> 12) as f64 + 0.5) / 2f64.powi(52)
}

fn fit() -> Result<Glm> {
    let (mut pumps, mut hours, mut faults, mut seed) = (Vec::new(), Vec::new(), Vec::new(), 1);
    for _ in 0..120 {
        let pump = [12.0 * uniform(&mut seed), uniform(&mut seed).round()];
        let run = 200.0 + 3800.0 * uniform(&mut seed);
        let poisson = Prediction::count((true_rate(pump) * run).ln(), 0.0)?;
        faults.push(poisson.quantile(uniform(&mut seed))?);
        pumps.push(pump);
        hours.push(run);
    }

    let names = ColumnNames::new(["age", "outdoors"], "faults");
    let data = Data::new(Rows::from_arrays(&pumps)?, &faults).exposures(&hours);
    Glm::builder(Family::Poisson).names(names).fit_data(&data)
}

/// The faults of a pump that is ten years old and outdoors, in 720 hours.
fn next_month(glm: &Glm) -> Result<Prediction> {
    glm.predict_case(&[10.0, 1.0], Case::exposure(720.0))
}

fn main() -> Result<()> {
    let glm = fit()?;
    println!("{}", glm.summary());

    // Under the log link, a coefficient is the log of a factor on the rate.
    for coefficient in &glm.coefficients()[1..] {
        let (name, interval) = (&coefficient.name, coefficient.interval(0.95)?);
        let [factor, low, high] =
            [coefficient.estimate, interval.lower, interval.upper].map(f64::exp);
        println!("{name} multiplies the rate by {factor:.2} (95%: {low:.2} to {high:.2})");
    }

    let faults = next_month(&glm)?;
    println!("next month: {:.1} faults, in {}", faults.mean(), faults.interval(0.95)?);
    println!("{} spares are enough in 99 months of 100", faults.quantile(0.99)?);
    Ok(())
}

#[test]
fn the_true_factors_and_next_months_range_are_found() {
    let glm = fit().unwrap();
    for (found, factor) in glm.coefficients().iter().zip([0.002, 1.15, 1.8]) {
        let interval = found.interval(0.99).unwrap();
        assert!(interval.contains(f64::ln(factor)) && interval.width() < 0.5, "{found:?}");
    }
    // The true mean is 10.5, and Poisson's central 95% is then from 5 to 17.
    let range = next_month(&glm).unwrap().interval(0.95).unwrap();
    assert!((range.lower - 5.0).abs() <= 1.0 && (range.upper - 17.0).abs() <= 1.0, "{range}");
}
